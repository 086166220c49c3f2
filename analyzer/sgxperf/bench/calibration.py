"""The machine profile: what a transition costs here, for `analyze --target`."""

import statistics
from dataclasses import dataclass

from sgxperf.bench.machine import Environment
from sgxperf.bench.plan import Method
from sgxperf.bench.result import Benchmark, CaseResult
from sgxperf.bench.session import Progress, Session
from sgxperf.errors import InputError

# Many runs of a millisecond or two, so that enough of them escape other programs. The ecall around
# a run of ocalls adds one part in 400.
_ORDINARY = Method(warm_up_ns=100_000, duration_ns=0, repeats=300, iterations=400)
# Bounded by time, because a call can take milliseconds while its worker waits for a core.
_SWITCHLESS = Method(warm_up_ns=2_000_000, duration_ns=5_000_000, repeats=40)
_MOST_FALLBACKS = 0.1


@dataclass(frozen=True)
class MachineProfile:
    """Each is the time of one round trip."""

    ecall_ns: int
    ocall_ns: int
    # None if the workers did not keep up, or a transition was quicker.
    switchless_ecall_ns: int | None
    switchless_ocall_ns: int | None
    started: str
    environment: Environment


def calibrate(session: Session, progress: Progress) -> MachineProfile:
    def measure(calls: str, method: Method) -> Benchmark:
        plan = session.plan(["ecall", "ocall"], [f"calls={calls}"])
        benchmark = session.run(plan, method, progress)
        if benchmark.unfinished:
            raise KeyboardInterrupt
        return benchmark

    ordinary = measure("ordinary", _ORDINARY)
    ecall_ns, ocall_ns = map(_undisturbed_ns, ordinary.results)
    ecall, ocall = measure("switchless", _SWITCHLESS).results
    return MachineProfile(
        ecall_ns=ecall_ns,
        ocall_ns=ocall_ns,
        switchless_ecall_ns=_served_ns(ecall, ecall_ns),
        switchless_ocall_ns=_served_ns(ocall, ocall_ns),
        started=ordinary.started,
        environment=ordinary.environment,
    )


def _undisturbed_ns(result: CaseResult) -> int:
    """Disturbances only ever add, so this is the lowest decile of the runs, without preemption."""
    if not result.enclave:
        raise InputError(f"cannot calibrate: {result.name}: {result.failure}")
    return round(statistics.quantiles(result.enclave.own_samples_ns, n=10)[0])


def _served_ns(result: CaseResult, transition_ns: int) -> int | None:
    cost_ns = _undisturbed_ns(result)
    was_served = (result.fallback_share or 0) <= _MOST_FALLBACKS and cost_ns < transition_ns
    return cost_ns if was_served else None
