"""Notices an EDL that was edited after its enclave was built.

A trace has the calls' names, but not their parameters, so such an EDL still matches it.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from sgxperf.edl import Interface
from sgxperf.file_names import from_here
from sgxperf.runtimes.runtime import Runtime
from sgxperf.trace.edl_binding import Binding

# A copy or a checkout writes a project's files moments apart, in any order.
_SLACK_S = 2
_MOST_SOURCE_BYTES = 16 << 20
_REMEDY = "Findings on parameters follow the EDL, not the enclave, so build and record again."


def warnings_of_edits(binding: Binding) -> Iterator[str]:
    """At most one for each enclave, and none for one whose file is not on this machine."""
    runtime = binding.trace.runtime
    for id_, interface in binding.interfaces.items():
        if path := binding.trace.images[id_].path:
            signs = (check(interface, Path(path), runtime) for check in (_differences, _newer))
            with contextlib.suppress(OSError):
                if sign := next((each for found in signs for each in found), None):
                    yield f"{sign}. {_REMEDY}"


def _differences(interface: Interface, enclave: Path, runtime: Runtime) -> Iterator[str]:
    """The generated code shows an edit whatever the files' times are."""
    name = f"{interface.path.stem}{runtime.generated_endings[0]}"
    places = (folder / name for folder in (enclave.parent, interface.path.parent))
    source = next(filter(Path.is_file, places), None)
    if not (source and runtime.copied_parameters and enclave.is_file()):
        return
    with source.open(errors="replace", encoding="utf-8") as file:
        copied = runtime.copied_parameters(file.read(_MOST_SOURCE_BYTES))
    for call in (*interface.ecalls, *interface.ocalls):
        for parameter in (each for each in call.parameters if each.is_pointer):
            is_unchecked = parameter.attributes.user_check
            if copied.get((call.name, parameter.name)) == is_unchecked:
                here, there = ("user_check", "copied") if is_unchecked else ("copied", "user_check")
                yield (
                    f"{call.location}: {parameter.name} of {call.name} is {here} here, "
                    f"but {there} in the generated {from_here(source)}"
                )


def _newer(interface: Interface, enclave: Path, runtime: Runtime) -> Iterator[str]:
    """The SDK's own files are left out, since installing it again renews them."""
    calls = (*interface.ecalls, *interface.ocalls)
    own = (c.location.file for c in calls if not runtime.is_own_call(c.name, c.location.file.name))
    built_s = enclave.stat().st_mtime
    for file in dict.fromkeys([interface.path, *own]):
        if file.stat().st_mtime > built_s + _SLACK_S:
            yield f"{file} is newer than {enclave.name}, and may have changed since the build"
