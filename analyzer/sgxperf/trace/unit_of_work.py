"""Finds the call that --per names."""

from collections.abc import Collection

from sgxperf.errors import InputError, printable, suggestion
from sgxperf.trace.reading import Trace


def functions_named(trace: Trace, name: str, called_ids: Collection[int]) -> list[int]:
    """`NAME` is that call of every enclave, and `ENCLAVE_FILE:NAME` that of one."""
    called = [trace.functions[id_] for id_ in called_ids]
    found = [
        f.id for f in called if name in (f.label, f"{trace.images[f.image_id].label}:{f.label}")
    ]
    if not found:
        raise InputError(
            printable(f"{trace.path}: --per {name}: no such call was recorded, or selected"),
            suggestion(name, [function.label for function in called], "Choose a call of this run."),
        )
    return found
