"""What the terminal and the report both say, so that they say it alike."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from sgxperf.analysis import units
from sgxperf.analysis.method_profile import MethodProfile
from sgxperf.analysis.result import Analysis, Completeness, Environment
from sgxperf.rules.finding import Finding

_LEADING_FAILURES = 2
_MODES = {"simulation": "simulation mode", "stand-in": "stand-in runtime"}


def mode(name: str) -> str:
    return _MODES.get(name, name)


def programs(analysis: Analysis) -> list[str]:
    paths = analysis.environment.executables
    return list(dict.fromkeys(PurePosixPath(path).name for path in paths))


def speedup(factor: float) -> str:
    return f"{factor:.{2 if factor < 2 else 1 if factor < 10 else 0}f}×"


def completeness(state: Completeness) -> str:
    if state.is_complete:
        return "The trace is complete."
    return f"The trace is incomplete: {'; '.join(_gaps(state))}."


def _gaps(state: Completeness) -> Iterator[str]:
    if state.live:
        yield "the program is still running"
    if state.lost_events:
        yield f"{units.counted(state.lost_events, 'event')} lost"
    if state.lost_function_calls:
        yield f"{units.counted(state.lost_function_calls, 'function call')} lost"
    if state.unfinished_calls:
        yield f"{units.counted(state.unfinished_calls, 'call')} never returned"
    if state.killed_pids:
        pids = units.listed([str(pid) for pid in state.killed_pids], 3)
        yield f"process {pids} was not seen to exit (a signal, exec, or a raw exit such as Go's)"
    if state.paused_ns:
        yield f"recording was paused for {units.duration(state.paused_ns)}"


def projection(analysis: Analysis) -> str:
    cost, run = units.duration(analysis.transition.ecall_ns), units.duration(analysis.run_ns)
    return f"Projection, not a measurement: at {cost} an ecall, the run would take {run}."


def transition_cost(analysis: Analysis) -> str:
    cost = analysis.transition
    each = units.duration(cost.ecall_ns)
    has_ocalls = any(call.kind == "ocall" for call in analysis.calls)
    if has_ocalls and units.duration(cost.ocall_ns) != each:
        each += f" for an ecall and {units.duration(cost.ocall_ns)} for an ocall"
    note = f"A transition costs {cost.qualifier}{each}, {cost.basis}."
    if cost.is_projection:
        note += f" It replaces {units.duration(cost.recorded_ecall_ns)}, {cost.recorded_basis}."
    elif analysis.environment.mode == "simulation":
        note += " Hardware is slower: --target skylake projects the run onto it."
    return note


def busy_machine(environment: Environment) -> str:
    return (
        f"The machine was busy, with a load of {environment.load} on "
        f"{units.counted(environment.cpu_count or 0, 'CPU')}. Waiting for one counts as work, "
        "and lock contention differs: record on an idle machine."
    )


def hook_cost(profile: MethodProfile) -> str:
    clock = profile.clock.replace("tsc", "TSC").replace("counter", "counter thread")
    each = units.duration(profile.hook_cost_ns or 0)
    is_inside = any(method.frame.kind == "enclave" for method in profile.methods)
    remains = ", but not out of the ecalls' durations" * is_inside
    return (
        f"{units.counted(profile.calls, 'function call')}, timed by the {clock}. The hooks' cost, "
        f"{each} a call and {units.duration(profile.hooks_ns)} in all, "
        f"is taken out of these times{remains}."
    )


def is_creation_untimed(analysis: Analysis) -> bool:
    return all(enclave.create_ns is None for enclave in analysis.enclaves)


def to_fix(findings: Sequence[Finding]) -> list[Finding]:
    """The findings that lead. Many failures matter more than slow calls, but leave them room."""
    main = [f for f in findings if not f.minor and f.category != "security"]
    urgent = [finding for finding in main if finding.urgent]
    others = [finding for finding in main if not finding.urgent]
    return [*urgent[:_LEADING_FAILURES], *others, *urgent[_LEADING_FAILURES:]]
