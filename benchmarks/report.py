"""What the report adds to an analysis, and how large it gets.

.venv/bin/python benchmarks/report.py [CALLS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import at_most, run, support
from sgxperf.analysis.streaming.accumulator import Results
from sgxperf.analysis.streaming.scope import BATCH_ROWS, Scope
from sgxperf.analysis.timeline.lanes import TimelineAccumulator
from sgxperf.analysis.timeline.plots import PlotAccumulator
from sgxperf.analysis.topics import analyse
from sgxperf.diagnosis.report import build_report
from sgxperf.diagnosis.weights import DEFAULT_WEIGHTS, analysis_settings
from sgxperf.render.html.report import MAX_BYTES, render_report
from sgxperf.trace.edl_binding import bind_interfaces
from sgxperf.trace.reading import Trace, open_trace
from sgxperf.trace.selection import SelectedTrace, Selection

TARGET_NS_PER_CALL = 100
TARGET_USUAL_RENDER_S = 2


def gathering_ns_per_call(trace: Trace) -> float:
    binding, settings = bind_interfaces(trace, []), analysis_settings(DEFAULT_WEIGHTS)
    results = Results(Scope(binding, SelectedTrace(trace), settings, BATCH_ROWS))
    accumulators = (PlotAccumulator(results), TimelineAccumulator(results))
    spent_ns = 0
    for batch in results.batches():
        started_ns = time.thread_time_ns()
        for accumulator in accumulators:
            accumulator.add(batch)
        spent_ns += time.thread_time_ns() - started_ns
    return spent_ns / trace.call_count


def show_rendering(label: str, trace: Trace, most_s: float | None = None) -> None:
    binding = bind_interfaces(trace, [])
    settings = analysis_settings(DEFAULT_WEIGHTS, None, None)
    selection = SelectedTrace(binding.trace, Selection())
    report = build_report(analyse(binding, selection, settings, with_pictures=True))
    started_s = time.process_time()
    size_mb = len(render_report(report)) / 1e6
    spent_s = time.process_time() - started_s
    timing = f"{spent_s:.1f} s {at_most(spent_s, most_s)}" if most_s else f"{spent_s:.1f} s"
    print(f"  {label}: {timing}, {size_mb:.1f} MB", at_most(size_mb, MAX_BYTES / 1e6))


def main() -> None:
    call_count = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    scenarios = support("reports")
    wide: dict[str, Callable[[Path], Path]] = {
        "260 functions": scenarios.talos_sized_trace,
        "3,500 functions, 10,000 threads, long names": scenarios.enormous_trace,
    }
    with tempfile.TemporaryDirectory() as folder:
        with open_trace(scenarios.long_trace(Path(folder, "long.db"), call_count)) as trace:
            print(f"gathering plots and the timeline from {trace.call_count:,} calls")
            call_ns = gathering_ns_per_call(trace)
            print(f"  {call_ns:.0f} ns a call", at_most(call_ns, TARGET_NS_PER_CALL))
            print("rendering the report, in processor time")
            show_rendering("those calls", trace, TARGET_USUAL_RENDER_S)
        for index, (label, write_trace) in enumerate(wide.items()):
            with open_trace(write_trace(Path(folder, f"{index}.db"))) as trace:
                show_rendering(label, trace)


if __name__ == "__main__":
    run(main)
