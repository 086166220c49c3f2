"""Where the enclave let each ecall in, and where it refused one. That can disprove an EDL."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sgxperf import edl
from sgxperf.trace.columns import crosses, mask_by_id
from sgxperf.trace.model import Dispatch, Function
from sgxperf.trace.reading import Trace


@dataclass(frozen=True)
class EntryAttempt:
    ecall: Function
    ocall: Function | None  # None outside any call
    was_let_in: bool


def entry_attempts(trace: Trace) -> Iterator[EntryAttempt]:
    """Each distinct attempt, of the ecalls that have no name."""
    unnamed = mask_by_id(trace.functions, lambda f: f.kind == "ecall" and not f.name)
    is_ocall = mask_by_id(trace.functions, lambda f: f.kind == "ocall")
    # A call whose parent went unrecorded only seems to be outside any call, or in an outer one.
    if trace.lost_events or any(mark.kind == "pause" for mark in trace.marks):
        return
    seen: set[int] = set()
    size = len(unnamed)
    for calls in trace.calls():
        in_own_ocall = is_ocall[calls.parent_function_id] & crosses(calls.parent_dispatch)
        in_own_ocall &= calls.parent_enclave_id == calls.enclave_id
        rows = unnamed[calls.function_id] & (calls.dispatch == Dispatch.ORDINARY.value)
        rows &= (calls.depth == 0) | in_own_ocall
        rows &= np.isin(calls.status, (0, trace.runtime.ecall_not_allowed))
        pairs = calls.parent_function_id * size + calls.function_id
        seen.update(np.unique((pairs * 2 + (calls.status == 0))[rows]).tolist())
    for key in sorted(seen):
        ocall_id, ecall_id = divmod(key // 2, size)
        yield EntryAttempt(trace.functions[ecall_id], trace.functions.get(ocall_id), bool(key % 2))


def contradiction(
    attempt: EntryAttempt, ecall: edl.Function, ocall: edl.Function | None
) -> str | None:
    """Why these cannot be the declarations of the attempt's calls."""
    if attempt.was_let_in == (ecall.name in ocall.allow if ocall else ecall.public):
        return None
    outcome = "succeeded" if attempt.was_let_in else "was refused"
    if ocall:
        declared = f"{'not allowed' if attempt.was_let_in else 'allowed'} in {ocall.name}"
        place = f"inside ocall {ocall.index}"
    else:
        declared, place = "public" if ecall.public else "private", "outside any ocall"
    return f"ecall {ecall.index}, {ecall.name}, is {declared} here, but it {outcome} {place}"
