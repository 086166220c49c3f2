"""A benchmark's result and the machine profile as JSON. Both are stored, and read again."""

from sgxperf.bench.calibration import MachineProfile
from sgxperf.bench.estimates import Estimate
from sgxperf.bench.machine import Environment
from sgxperf.bench.result import Benchmark, CaseResult, Timing
from sgxperf.file_kinds import BENCH_FORMAT
from sgxperf.gate.bench_results import BENCH_VERSION
from sgxperf.render.json.document import Object, as_json
from sgxperf.targets import PROFILE_FORMAT, PROFILE_VERSION


def render_json(benchmark: Benchmark) -> bytes:
    method = benchmark.method
    document = {
        "format": BENCH_FORMAT,
        "version": BENCH_VERSION,
        "started": benchmark.started,
        "environment": _environment(benchmark.environment),
        "method": {
            "warm_up_ns": method.warm_up_ns,
            "duration_ns": method.duration_ns,
            "repeats": method.repeats,
            "iterations": method.iterations,
            "ecall_per_operation": method.ecall_per_operation,
        },
        "summaries": benchmark.summaries,
        "results": [_result(result) for result in benchmark.results],
        "unfinished": benchmark.unfinished,
        "notes": benchmark.notes,
    }
    return f"{as_json(document)}\n".encode()


def render_profile(profile: MachineProfile) -> bytes:
    document = {
        "format": PROFILE_FORMAT,
        "version": PROFILE_VERSION,
        "ecall_ns": profile.ecall_ns,
        "ocall_ns": profile.ocall_ns,
        "switchless_ecall_ns": profile.switchless_ecall_ns,
        "switchless_ocall_ns": profile.switchless_ocall_ns,
        "started": profile.started,
        "environment": _environment(profile.environment),
    }
    return f"{as_json(document)}\n".encode()


def _environment(machine: Environment) -> Object:
    return {
        "mode": machine.mode,
        "sdk": machine.sdk,
        "runtime_library": machine.runtime_library,
        "cpu": machine.cpu,
        "cpu_count": machine.cpu_count,
        "microcode": machine.microcode,
        "aes_ni": machine.aes_ni,
        "epc_bytes": machine.epc_bytes,
        "governor": machine.governor,
        "kernel": machine.kernel,
        "compiler": machine.compiler,
        "sgxperf": machine.sgxperf,
    }


def _result(result: CaseResult) -> Object:
    return {
        "name": result.name,
        "module": result.module,
        "parameters": result.parameters,
        "threads": result.threads,
        "mode": result.mode,
        "failure": result.failure,
        "native": result.native and _timing(result.native),
        "enclave": result.enclave and _timing(result.enclave),
        "ratio": result.ratio and _estimate(result.ratio),
        "fallback_share": result.fallback_share,
    }


def _timing(timing: Timing) -> Object:
    return {
        "operation_ns": _estimate(timing.operation_ns),
        "operations_per_second": timing.operations_per_second,
        "bytes_per_second": timing.bytes_per_second,
        "samples_ns": timing.samples_ns,
        "own_samples_ns": timing.own_samples_ns,
        "thread_operations": timing.thread_operations,
        "cpu_share": timing.cpu_share,
    }


def _estimate(estimate: Estimate) -> Object:
    return {"value": estimate.value, "low": estimate.low, "high": estimate.high}
