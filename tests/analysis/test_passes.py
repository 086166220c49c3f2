"""The topics share one pass over the calls, and a second look costs one more."""

from sgxperf.analysis.streaming import Accumulator
from sgxperf.analysis.topics import analyse
from sgxperf.diagnosis.report import build_report
from sgxperf.diagnosis.weights import DEFAULT_WEIGHTS, analysis_settings
from sgxperf.trace.edl_binding import bind_interfaces
from sgxperf.trace.reading import open_trace
from sgxperf.trace.selection import SelectedTrace
from support.reports import everything_trace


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


def test_passes_over_the_calls(tmp_path):
    with open_trace(everything_trace(tmp_path / "trace.db")) as trace:
        selection, settings = CountedPasses(trace), analysis_settings(DEFAULT_WEIGHTS)
        analysis = analyse(bind_interfaces(trace, []), selection, settings, with_pictures=True)
        assert build_report(analysis).findings
        assert selection.passes == 1
        for _ in range(2):
            assert analysis.results.of(CallCount) == trace.call_count
            assert selection.passes == 2
