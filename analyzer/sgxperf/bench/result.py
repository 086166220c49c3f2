"""What a benchmark found, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass

from sgxperf.bench.estimates import Estimate, geometric_mean, paired_ratio
from sgxperf.bench.machine import Environment
from sgxperf.bench.plan import Case, Method, case_name
from sgxperf.bench.program import Outcome, Sample, enters_each_time
from sgxperf.bench.values import Value


@dataclass(frozen=True)
class Timing:
    """One side of a case."""

    operation_ns: Estimate  # as one thread sees it
    operations_per_second: float  # of all threads together
    bytes_per_second: float | None
    samples_ns: tuple[float, ...]  # one for each repeat
    own_samples_ns: tuple[float, ...]  # the same without preemption, where that is known
    thread_operations: tuple[int, ...]  # over all repeats
    cpu_share: float  # how much of the time its threads were on a processor


@dataclass(frozen=True)
class CaseResult:
    """A case that failed has no figures."""

    name: str
    module: str
    parameters: dict[str, Value]
    threads: int
    mode: str
    failure: str | None = None
    native: Timing | None = None
    enclave: Timing | None = None
    ratio: Estimate | None = None  # of the enclave's time to the native one
    fallback_share: float | None = None  # of switchless calls


@dataclass(frozen=True)
class Benchmark:
    started: str
    environment: Environment
    method: Method
    summaries: dict[str, str]  # by module
    results: tuple[CaseResult, ...]
    unfinished: tuple[str, ...]  # the cases that an interruption prevented
    notes: tuple[str, ...]

    @property
    def failures(self) -> list[CaseResult]:
        return [result for result in self.results if result.failure]

    def of_module(self, module: str) -> list[CaseResult]:
        return [result for result in self.results if result.module == module]


def results_of(case: Case, outcome: Outcome, method: Method, mode: str) -> Iterator[CaseResult]:
    """The case's result, then one for each of its phases."""
    values = case.values | ({"ecalls": "each"} if enters_each_time(case, method) else {})
    module, samples = case.module.name, outcome.native + outcome.enclave
    if outcome.failure:
        name = case_name(module, values, case.threads)
        yield CaseResult(name, module, values, case.threads, mode, outcome.failure)
        return
    phases = [p for p in samples[0].phases_ns if all(p in sample.phases_ns for sample in samples)]
    for phase in (None, *phases):
        parameters = values | ({"phase": phase} if phase else {})
        size = 0 if phase else case.module.bytes.of(case.values)
        native, enclave = (_timing(side, phase, size) for side in (outcome.native, outcome.enclave))
        yield CaseResult(
            name=case_name(module, parameters, case.threads),
            module=module,
            parameters=parameters,
            threads=case.threads,
            mode=mode,
            native=native,
            enclave=enclave,
            ratio=paired_ratio(enclave.samples_ns, native.samples_ns),
            fallback_share=outcome.fallback_share,
        )


def _timing(samples: list[Sample], phase: str | None, operation_bytes: int) -> Timing:
    times_ns = tuple(sample.operation_ns(phase) for sample in samples)
    typical_ns, threads = geometric_mean(times_ns), len(samples[0].counts)
    rate = threads * 1e9 / typical_ns.value
    elapsed_ns = threads * sum(sample.elapsed_ns for sample in samples)
    return Timing(
        operation_ns=typical_ns,
        operations_per_second=rate,
        bytes_per_second=rate * operation_bytes or None,
        samples_ns=times_ns,
        own_samples_ns=tuple(sample.own_operation_ns(phase) for sample in samples),
        thread_operations=tuple(map(sum, zip(*(s.counts for s in samples), strict=True))),
        cpu_share=min(sum(sample.cpu_ns for sample in samples) / max(elapsed_ns, 1), 1),
    )
