"""The topics share one pass over the calls, and a second look costs one more."""

import pytest

from sgxperf.analysis.streaming import Accumulator
from sgxperf.analysis.topics import analyse
from sgxperf.diagnosis.report import build_report
from sgxperf.diagnosis.weights import DEFAULT_WEIGHTS, analysis_settings
from sgxperf.trace.edl_binding import bind_interfaces
from sgxperf.trace.reading import open_trace
from sgxperf.trace.selection import SelectedTrace
from support.reports import everything_trace
from support.traces import TraceBuilder


class CountedPasses(SelectedTrace):
    passes = 0

    def masked_calls(self, *arguments):
        self.passes += 1
        return super().masked_calls(*arguments)


class CallCount(Accumulator):
    count = 0

    def add(self, batch):
        self.count += len(batch.calls)

    def result(self):
        return self.count


def one_thread(path):
    with TraceBuilder(path) as trace, trace.repeat(100):
        trace.ecall("ecall_add", 4_000)
    return path


# The critical path through several threads is known only after the first pass.
@pytest.mark.parametrize(("build", "passes"), [(one_thread, 1), (everything_trace, 2)])
def test_passes_over_the_calls(tmp_path, build, passes):
    with open_trace(build(tmp_path / "trace.db")) as trace:
        selection, settings = CountedPasses(trace), analysis_settings(DEFAULT_WEIGHTS)
        analysis = analyse(bind_interfaces(trace, []), selection, settings, with_pictures=True)
        assert build_report(analysis).findings
        assert selection.passes == passes
        for _ in range(2):
            assert analysis.results.of(CallCount) == trace.call_count
            assert selection.passes == passes + 1
