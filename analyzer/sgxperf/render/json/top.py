"""What `sgxperf top` shows, as JSON."""

from sgxperf.monitor.rates import CallRates, ProcessRates, Rates
from sgxperf.render.json.document import Object, as_json


def render_json(rates: Rates) -> str:
    return as_json(
        {
            "interval_s": rates.interval_s,
            "epc_size_bytes": rates.epc_size_bytes,
            "epc_free_bytes": rates.epc_free_bytes,
            "unavailable": rates.unavailable,
            "processes": [_process(row) for row in rates.processes],
            "calls": [_call(row) for row in rates.calls],
        }
    )


def _process(row: ProcessRates) -> Object:
    return {
        "command": row.command,
        "pid": row.pid,
        "container": row.container,
        "ecalls_per_s": row.ecalls_per_s,
        "ocalls_per_s": row.ocalls_per_s,
        "lock_sleeps_per_s": row.lock_sleeps_per_s,
        "enclaves": row.enclaves,
        "epc_added_per_s": row.epc_added_per_s,
        "epc_evicted_per_s": row.epc_evicted_per_s,
        "epc_loaded_per_s": row.epc_loaded_per_s,
        "syscalls_per_s": row.syscalls_per_s,
        "top_syscall": row.top_syscall,
        "context_switches_per_s": row.context_switches_per_s,
        "page_faults_per_s": row.page_faults_per_s,
        "page_cache_operations_per_s": row.page_cache_operations_per_s,
        "llc_misses_per_s": row.llc_misses_per_s,
    }


def _call(row: CallRates) -> Object:
    return {
        "command": row.command,
        "pid": row.pid,
        "enclave": row.enclave,
        "kind": row.kind,
        "name": row.name,
        "count": row.count,
        "calls_per_s": row.calls_per_s,
        "failures_per_s": row.failures_per_s,
        "mean_ns": row.mean_ns,
        "p99_at_most_ns": row.p99_at_most_ns,
    }
