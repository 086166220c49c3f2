"""All that the analyzer knows of each SDK. An SDK is a folder here that defines `RUNTIME`."""

import importlib
import pkgutil

from sgxperf.runtimes.runtime import Runtime

RUNTIMES: dict[str, Runtime] = {
    found.name: importlib.import_module(f"{__name__}.{found.name}").RUNTIME
    for found in pkgutil.iter_modules(__path__)
    if found.ispkg
}


def runtime_named(name: str | None) -> Runtime:
    """By the name in a trace, which is that of its folder. Any other is taken to act as Intel's."""
    return RUNTIMES.get(name or "", RUNTIMES["intel"])
