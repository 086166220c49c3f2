"""How each process ended, and what failed on the way."""

from collections.abc import Iterator

from sgxperf.analysis.functions.own_code import OwnCode
from sgxperf.analysis.outcome.crashes import find_crashes
from sgxperf.analysis.outcome.failures import FailureFinder
from sgxperf.analysis.outcome.open_calls import OpenCallFinder
from sgxperf.analysis.outcome.places import stack_of
from sgxperf.analysis.outcome.result import STOPS, Ending, OpenThread, Outcome, ProcessEnd
from sgxperf.analysis.streaming import Accumulator
from sgxperf.grouping import grouped
from sgxperf.trace.mishaps import read_failed_starts
from sgxperf.trace.model import Process
from sgxperf.trace.single_stacks import read_ocall_stacks


class OutcomeTopic(Accumulator[Outcome]):
    needs = (OpenCallFinder, FailureFinder)

    def result(self) -> Outcome:
        trace, selection = self.trace, self.scope.selection
        failures = self.results.of(FailureFinder)
        threads = grouped((thread.process_id, thread) for thread in self._open_threads())
        ends = []
        for process in map(trace.processes.__getitem__, sorted(selection.process_ids)):
            end_ns = self._end_ns(process)
            if self._is_selected(end_ns):
                ending = self._ending(process)
                ends.append(
                    ProcessEnd(
                        process_id=process.id,
                        pid=process.pid,
                        ending=ending,
                        signal=process.killed_by if ending in ("stopped", "killed") else None,
                        exit_status=process.exit_status,
                        at_ns=end_ns and end_ns - trace.start_ns,
                        threads=tuple(threads[process.id]),
                    )
                )
        crashes = find_crashes(trace, ends, failures.first_fatal)
        return Outcome(
            ends=tuple(ends),
            crashes=tuple(sorted(crashes, key=lambda crash: crash.at_ns or 0)),
            refusals=failures.refusals,
            ended_by_destruction=failures.ended_by_destruction,
            failed_starts=tuple(
                each
                for each in read_failed_starts(trace, selection.windows)
                if each.thread_id in selection.thread_ids
                and each.enclave_id in selection.enclave_ids
                and not selection.function_ids.isdisjoint({each.function_id, each.ecall_id})
            ),
        )

    def _end_ns(self, process: Process) -> int | None:
        return min(filter(None, [process.gone_ns, self.trace.cut_ns]), default=None)

    def _is_selected(self, end_ns: int | None) -> bool:
        """A selection of earlier times is how to study what went before a crash."""
        selection = self.scope.selection
        if not (selection.selection.phases or selection.selection.to_ns):
            return True
        return end_ns is not None and any(a <= end_ns <= b for a, b in selection.windows)

    def _ending(self, process: Process) -> Ending:
        if self.trace.cut_ns and self._end_ns(process) != process.gone_ns:
            return "running"
        if process.end_ns:
            return "failed" if process.exit_status else "exited"
        if process.killed_ns:
            return "stopped" if process.killed_by in STOPS else "killed"
        return "unknown"

    def _open_threads(self) -> Iterator[OpenThread]:
        trace, found, own_code = self.trace, self.results.of(OpenCallFinder), OwnCode(self.trace)
        steps = read_ocall_stacks(trace, (each.calls[-1].id for each in found.values()))
        for thread_id, (calls, last_event_ns) in found.items():
            thread = trace.threads[thread_id]
            end_ns = self._end_ns(trace.processes[thread.process_id])
            ecall = next((c for c in reversed(calls) if self.scope.is_ecall[c.function_id]), None)
            yield OpenThread(
                thread_id=thread_id,
                tid=thread.tid,
                process_id=thread.process_id,
                enclave_id=calls[-1].enclave_id,
                calls=tuple(trace.functions[call.function_id] for call in calls),
                ecall=trace.functions[ecall.function_id] if ecall else None,
                ecall_start_ns=(ecall or thread).start_ns - trace.start_ns,
                quiet_since_ns=last_event_ns - trace.start_ns,
                quiet_ns=end_ns and max(end_ns - last_event_ns, 0),
                stack=stack_of(steps.get(calls[-1].id, ()), own_code),
            )
