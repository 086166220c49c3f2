"""Reads where the debug information says that a program's source files were."""

from sgxperf.trace import tables
from sgxperf.trace.methods import Method
from sgxperf.trace.reading import Trace


def ecall_source_files(trace: Trace) -> dict[int, list[str]]:
    """By image id, the files that define those of its ecalls that a stack or a hook has seen."""
    with trace.connection() as connection:
        methods = tables.rows_if_stored(connection, "methods", Method)
    ecalls = {(f.image_id, f.name) for f in trace.functions.values() if f.kind == "ecall"}
    return {
        id_: sorted(
            {
                each.file
                for each in methods
                if each.file and each.name and each.image_id == id_ and (id_, each.name) in ecalls
            }
        )
        for id_ in trace.images
    }
