"""Creating and destroying enclaves takes much of the run.

Each page of an enclave is added before its first ecall, so the time grows with the heap and the
stacks, used or not. A program that creates the same enclave again and again pays it each time.

Keep one enclave and reuse it; the forecast is the time of all but the first. Or make it smaller.
That has no forecast, since only `record --working-set` shows how small it can be. A program that
mostly waits for requests is left alone: it pays once, before anyone waits.
"""

from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.run.result import EnclaveSummary
from sgxperf.grouping import grouped
from sgxperf.rulekit import Advice, Context, Finding, Proposal, Rule, Weight
from sgxperf.rulekit.sizes import name_of, sizing_of

RULE = Rule(
    __name__,
    order=66,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights={
        "enclave-creation.share": Weight(
            0.25, "share of the run that creating and destroying must hold", is_share=True
        ),
        "enclave-creation.least_ns": Weight(
            100_000_000, "a few creations that take less are not reported"
        ),
    },
    gated_as="warning",
    is_one_per_run=True,
    prices_start_up=True,
)

_LARGE_BYTES = 32 << 20
_PART_NAMED = 0.2  # of the enclave
_FEW = 3
_NOUNS = {"heap": "heap", "stack": "stacks", "reserved": "reserved memory"}
_REUSE = Advice(
    "keep",
    "Create it once, and use it for all the work.",
    "Whatever one piece of work leaves in the enclave is then still there for the next.",
)


def find(context: Context) -> Iterator[Proposal]:
    run, time_ns = context.run, context.waits.breakdown.creation_ns
    share = min(time_ns / context.busy_ns, 0.995)
    if run.selection or run.is_window or not run.created_enclaves:
        return
    if share < context.weights["enclave-creation.share"]:
        return
    # No process can use another's enclave, not even its parent's.
    alike = grouped(((e.row.process_id, e.row.image_id), e) for e in run.created_enclaves)
    instances = max(alike.values(), key=_time_ns)
    own_ns = time_ns * _time_ns(instances) / max(_time_ns(run.created_enclaves), 1)
    whole = "busy time" if context.analysis.is_often_idle else "run"
    takes = f"takes {units.percent(share)} of the {whole}"
    is_long = own_ns >= context.weights["enclave-creation.least_ns"]
    if _come_in_turn(instances, context) and (is_long or len(instances) > _FEW):
        yield _repeated(instances, takes, own_ns)
    elif is_long and not context.analysis.is_often_idle:
        yield from _large(instances[0], takes, own_ns, context)


def _time_ns(enclaves: Sequence[EnclaveSummary]) -> int:
    rows = (enclave.row for enclave in enclaves)
    return sum((row.create_duration_ns or 0) + (row.destroy_duration_ns or 0) for row in rows)


def _come_in_turn(instances: Sequence[EnclaveSummary], context: Context) -> bool:
    """Those that are all made before the work begins hold a state each, so one cannot do."""
    image_id, calls = instances[0].row.image_id, context.calls.values()
    first_call_ns = min((c.span_ns[0] for c in calls if c.image_id == image_id), default=0)
    later = sum((enclave.create_start_ns or 0) > first_call_ns for enclave in instances)
    return 2 * later >= len(instances) > 1


def _finding(title: str, headline: str, evidence: str, advice: Advice) -> Finding:
    return Finding(RULE, title, (), (), (evidence,), (advice,), headline=headline)


def _repeated(instances: Sequence[EnclaveSummary], takes: str, time_ns: float) -> Proposal:
    count = len(instances)
    finding = _finding(
        "Keep one enclave and reuse it",
        f"Creating and destroying enclaves {takes}: the same one is created {count:,} times.",
        f"Each costs {units.duration(_time_ns(instances) / count)}.",
        _REUSE,
    )
    return Proposal(finding, other_saving_ns=time_ns * (count - 1) / count, other_stake_ns=time_ns)


def _large(
    enclave: EnclaveSummary, takes: str, time_ns: float, context: Context
) -> Iterator[Proposal]:
    limits = sizing_of(enclave.row.image_id, context).signing.limits
    threads = limits["slots"].amount if "slots" in limits else 1
    parts = [
        (limit.amount * (threads if setting == "stack" else 1), _NOUNS[setting], limit.name)
        for setting, limit in limits.items()
        if setting in _NOUNS and not limit.is_on_demand
    ]
    if "heap" not in limits:  # the trace lacks the layout
        heap = name_of("heap", enclave.row.image_id, context)
        parts.append((enclave.row.size_bytes or 0, "address space", heap))
    least_bytes = max(_LARGE_BYTES, _PART_NAMED * sum(size for size, _, _ in parts))
    if not (parts := sorted((part for part in parts if part[0] >= least_bytes), reverse=True)):
        return
    name = units.listed([name for _, _, name in parts])
    sizes = units.listed([f"{units.size(size)} of {noun}" for size, noun, _ in parts])
    how = (
        "`sgxperf run --working-set -- ./app` shows how much it needs, and gives the command for "
        "a patch of the configuration."
        if context.runtime.has_working_set
        else f"Halve {name} for as long as the program's largest input still runs."
    )
    finding = _finding(
        f"Lower {name} to what the enclave needs",
        f"Creating and destroying the enclave {takes}: it has {sizes}.",
        "Every page is added, whether or not it is used. That is paid once for each start, and "
        "was measured once: a first start can take three times as long as the next.",
        Advice("shrink", how, "Size it for the largest input that it will meet."),
    )
    yield Proposal(finding, other_stake_ns=time_ns)
