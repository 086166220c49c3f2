"""What the gate compares. A metric is one measure of one subject, with a value for each run.

To compare something new, add its measure here and its values in summary.py. The baseline, the
budgets, the noise test and every output follow from its kind.
"""

from dataclasses import dataclass
from typing import Literal

from sgxperf import units

# count: the same in every run. scheduled: a count that depends on scheduling, judged as a timing.
# A subject that is absent has a count of 0, but a timing that was not measured.
Kind = Literal["count", "scheduled", "timing"]

# The names of the gate's own checks. Some share the name of a rule, which then accepts them too.
MORE_CALLS = "more-calls"
SLOWER_CALLS = "slower-calls"
FAILED_CALL = "failed-call"
PAGING = "paging"
WIDER_INTERFACE = "wider-interface"
USER_CHECK = "user-check"

# A call's mean without its waits for a CPU and for the runtime's locks, which the machine's load
# decides. So it shows a slow tail long before the plain mean can be trusted to.
NET_MEAN = "net_mean_ns"
CPU_WAIT = "cpu_wait_ns"
BLOCKED = "blocked_ns"
TRANSITION = "transition_ns"

# The measures of `sgxperf bench`, whose subjects are its cases.
OPERATION = "operation_ns"
NATIVE_OPERATION = "native_operation_ns"


@dataclass(frozen=True)
class Measure:
    kind: Kind
    words: str
    # The rule that a rise breaks. Without one, only a budget judges it.
    rule: str | None = None
    # Whether it is a sum of wall-clock time, which grows whenever the program is preempted.
    is_exposed: bool = False
    # The optional measurement that gives it. A side that has the measure took that measurement.
    measurement: str | None = None

    def show(self, value: float | None) -> str:
        if value is None:
            return "not measured"
        if self.kind == "timing":
            return units.duration(value)
        return f"{value:,.0f}" if value == round(value) or value >= 1000 else f"{value:.4g}"


MEASURES = {
    "count": Measure("count", "calls", MORE_CALLS),
    "failed": Measure("count", "failures", FAILED_CALL),
    "nested": Measure("count", "calls made inside it"),
    "scheduled_count": Measure("scheduled", "calls", MORE_CALLS),
    "fallbacks": Measure("scheduled", "switchless fallbacks", MORE_CALLS),
    "page_ins": Measure("scheduled", "page-ins", PAGING, measurement="paging"),
    "median_ns": Measure("timing", "median", SLOWER_CALLS),
    NET_MEAN: Measure("timing", "net mean", SLOWER_CALLS),
    "mean_ns": Measure("timing", "mean", SLOWER_CALLS, is_exposed=True),
    "p90_ns": Measure("timing", "p90"),
    "p95_ns": Measure("timing", "p95"),
    "p99_ns": Measure("timing", "p99"),
    CPU_WAIT: Measure("timing", "wait for a CPU in a call"),
    BLOCKED: Measure("timing", "blocked time in a call"),
    TRANSITION: Measure("timing", "transition"),  # of an ocall
    "duration_ns": Measure("timing", "duration", SLOWER_CALLS, is_exposed=True),
    "own_ns": Measure("timing", "own time a call", SLOWER_CALLS, is_exposed=True),
    "total_ns": Measure("timing", "total time a call"),
    OPERATION: Measure("timing", "one operation", SLOWER_CALLS),
    NATIVE_OPERATION: Measure("timing", "one native operation"),
}
