"""Runs workloads/harness/app.c, a process for each case, and reads what it reports."""

import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sgxperf.bench.building import Built
from sgxperf.bench.plan import Case, Method
from sgxperf.errors import InputError, printable

_LAST_WORDS_BYTES = 300


@dataclass(frozen=True)
class Sample:
    """One timed run of one side."""

    counts: tuple[int, ...]  # of operations, for each thread
    elapsed_ns: int
    cpu_ns: int
    sleeps: int  # how often a thread gave up its processor by itself
    phases_ns: dict[str, int]  # summed over the threads

    def operation_ns(self, phase: str | None = None) -> float:
        """As one thread sees it."""
        total_ns = self.phases_ns[phase] if phase else self.elapsed_ns * len(self.counts)
        return max(total_ns, 1) / sum(self.counts)

    def own_operation_ns(self, phase: str | None = None) -> float:
        """Without the time that other programs took, which is known only if no thread slept."""
        share = self.cpu_ns / max(self.elapsed_ns * len(self.counts), 1)
        is_known = not (self.sleeps or phase) and 0 < share < 1
        return self.operation_ns(phase) * (share if is_known else 1)


@dataclass
class Outcome:
    native: list[Sample] = field(default_factory=list)
    enclave: list[Sample] = field(default_factory=list)
    fallback_share: float | None = None
    failure: str | None = None


class _Failure(Exception):
    pass


def runtime_file(built: Built, patience_s: float) -> Path | None:
    """The runtime that really loads. Raises InputError if it cannot create an enclave."""
    try:
        reports = dict(_reports([str(built.app), str(built.enclave)], patience_s))
    except _Failure as failure:
        raise InputError(
            f"cannot start an enclave: {failure}",
            "SGX_MODE=HW needs SGX, its driver and Intel's platform software; SIM needs none.",
        ) from None
    return Path(reports["runtime"]) if "runtime" in reports else None


def measure(
    case: Case, built: Built, method: Method, patience_s: float, on_sample: Callable[[], None]
) -> Outcome:
    """After a failure at any point, no sample is kept."""
    loop = "per-ecall" if enters_each_time(case, method) else case.module.loop
    words = [built.app, built.enclave, case.module.name, loop, case.threads, method.repeats]
    words += [method.warm_up_ns, method.duration_ns, method.iterations or 0]
    words += [word for pair in case.values.items() for word in pair]
    patience_s += (method.warm_up_ns + method.duration_ns) / 1e9
    outcome = Outcome()
    counts: list[int] = []
    phases_ns: dict[str, int] = {}
    try:
        for topic, rest in _reports(list(map(str, words)), patience_s):
            fields = rest.split()
            if topic == "count":
                counts.append(int(rest))
            elif topic == "phase":
                phases_ns[" ".join(fields[:-1])] = int(fields[-1])
            elif topic == "sample":
                samples = outcome.native if fields[0] == "native" else outcome.enclave
                elapsed_ns, cpu_ns, sleeps = map(int, fields[1:])
                samples.append(Sample(tuple(counts), elapsed_ns, cpu_ns, sleeps, phases_ns))
                counts, phases_ns = [], {}
                on_sample()
            elif topic == "switchless" and (total := int(fields[0]) + int(fields[1])):
                outcome.fallback_share = int(fields[1]) / total
    except _Failure as failure:
        return Outcome(failure=str(failure))
    return outcome


def enters_each_time(case: Case, method: Method) -> bool:
    return method.ecall_per_operation and case.module.loop == "inside"


def _reports(command: list[str], patience_s: float) -> Iterator[tuple[str, str]]:
    # In a session of its own, it does not get the terminal's Ctrl-C and seem to have crashed.
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdout
        try:
            topic = ""
            for line in _lines(process.stdout.fileno(), patience_s):
                topic, _, rest = line.partition(" ")
                if topic == "failure":
                    raise _Failure(printable(rest))
                yield topic, rest
            if (status := process.wait()) != 0 or topic != "done":
                errors.seek(max(errors.tell() - _LAST_WORDS_BYTES, 0))
                last_words = errors.read().decode(errors="replace").strip().splitlines()[-1:]
                ending = f"it ended early, with status {status}"
                if status < 0:
                    ending = f"it was ended by a signal: {signal.strsignal(-status)}"
                raise _Failure(printable("; ".join([ending, *last_words])))
        finally:
            process.kill()


def _lines(descriptor: int, patience_s: float) -> Iterator[str]:
    pending = b""
    while select.select([descriptor], [], [], patience_s)[0]:
        if not (data := os.read(descriptor, 1 << 16)):
            return
        *lines, pending = (pending + data).split(b"\n")
        yield from map(os.fsdecode, lines)
    raise _Failure(f"no progress in {patience_s:.3g} s; --timeout allows more")
