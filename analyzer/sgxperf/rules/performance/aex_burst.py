"""Ecalls slowed by bursts of asynchronous exits (AEX).

Every interrupt throws a thread out of the enclave and flushes its TLB. The timer causes 100 to
1,000 exits a second; a burst is far denser, and points to device interrupts, other threads on the
same core, or page faults.

Pin the enclave's threads to cores that handle no interrupts. The forecast is how much longer the
ecalls with a burst took than the same function's other calls. It needs `sgxperf record --aex`;
with `count`, only a burst that fills most of its ecall shows.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.rulekit import Advice, Change, Context, Proposal, Rule
from sgxperf.rulekit.analysis_weights import BURST

RULE = Rule(
    __name__,
    order=100,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights=BURST,
    needs_measurement="aex",
    main_problem="bursts of interrupts during ecalls",
)

_PIN = Advice(
    "pin",
    "Pin the enclave's threads to cores of their own, and steer interrupts to other cores.",
    "Page faults cause exits too, and pinning does not stop those.",
)


def find(context: Context) -> Iterator[Proposal]:
    for call in context.calls.values():
        if not (call.aex and call.aex.burst_calls):
            continue
        evidence = [
            f"{call.aex.burst_calls:,} of its {units.counted(call.count, 'call')} had a burst, "
            f"with up to {call.aex.most_in_one_call:,} exits in one call."
        ]
        if call.aex.burst_delay_ns:
            delay = units.duration(call.aex.burst_delay_ns / call.aex.burst_calls)
            evidence.append(f"They took {delay} longer than its other calls, on average.")
        finding = context.about_calls(
            RULE,
            [call],
            title=f"Shield {call.name} from bursts of interrupts",
            evidence=tuple(evidence),
            advice=(_PIN,),
            change=Change("./app", "taskset -c 2,3 ./app"),
        )
        yield Proposal(finding, saves_ns={call.id: call.aex.burst_delay_ns})
