"""The ecalls and ocalls that come with the SDK or with Teaclave."""

import re

from sgxperf.runtimes.runtime import Kind, Role, SleepKind

_RUNTIME_ECALLS = {"sl_init_switchless", "sl_run_switchless_tworker"}
_LOCK_OCALLS: dict[str, Role] = {
    "sgx_thread_wait_untrusted_event_ocall": "sleep",
    "sgx_thread_setwait_untrusted_events_ocall": "sleep",
    "sgx_thread_set_untrusted_event_ocall": "wake",
    "sgx_thread_set_multiple_untrusted_events_ocall": "wake",
    "pthread_wait_timeout_ocall": "sleep",
    "pthread_wakeup_ocall": "wake",
    "pthread_create_ocall": "wake",
    # Teaclave's standard library
    "u_thread_wait_event_ocall": "sleep",
    "u_thread_setwait_events_ocall": "sleep",
    "u_thread_set_event_ocall": "wake",
    "u_thread_set_multiple_events_ocall": "wake",
}
# Intel's libraries make these under these very names, whichever file declares them.
_SDK_CALL = re.compile(
    r"sgx_oc_cpuidex|u_sgxprotectedfs_\w+|u_sgxssl\w+"
    r"|sgx_ra_(get_ga|proc_msg2_trusted|get_msg3_trusted)|sgx_dcap_[mu]?ra_\w+_trusted"
    r"|sgx_tls_(get_(qe_target_info|quote|quote_size|supplemental_data_size)|verify_quote)_ocall"
    r"|(sgx_tvl_verify_qve|tee_verify_qae)_report_and_identity"
    r"|t_(global_init|global_exit|signal_handler)_ecall"
)
# Programs name their own ocalls in these styles too, so the file must be the library's as well.
_TEACLAVE_OCALL = re.compile(r"u_\w+_ocall")
_TEACLAVE_EDL = re.compile(
    r"sgx_(asyncio|backtrace|cpuid|env|fd|file|fs|mem|msbuf|net|net_switchless|pipe|process"
    r"|signal|socket|stdio|sync|sys|thread|time|tstd)\.edl"
)
_PLATFORM_SERVICE_OCALL = re.compile(
    r"(create_session|exchange_report|close_session|invoke_service)_ocall"
)
THREAD_OCALLS = frozenset(name for name in _LOCK_OCALLS if name.startswith("pthread_"))
TIMED_SLEEPS = frozenset({"u_thread_wait_event_ocall", "u_thread_setwait_events_ocall"})
SLEEPING_FUNCTIONS: dict[str, SleepKind] = {
    "sgx_thread_cond_wait": "condition",
    "sgx_thread_mutex_lock": "mutex",
    "sgx_thread_rwlock_rdlock": "mutex",
    "sgx_thread_rwlock_wrlock": "mutex",
}
# The bridge of one of them, whose prefix tells the name of the program's EDL.
SDK_BRIDGE = re.compile(r"(.+?)_(sgx_oc_cpuidex|sgx_thread_\w+_untrusted_events?_ocall)")


def own_role(kind: Kind, name: str) -> Role | None:
    if kind == "ecall":
        return "runtime" if name in _RUNTIME_ECALLS else None
    return "protected-file" if name.startswith("u_sgxprotectedfs_") else _LOCK_OCALLS.get(name)


def waits_on_condition(name: str) -> bool:
    """Only a wait on a condition variable wakes one thread and sleeps in a single ocall."""
    return name in _LOCK_OCALLS and "_setwait_" in name


def is_own_call(name: str, edl_file_name: str | None) -> bool:
    if name in _RUNTIME_ECALLS or name in _LOCK_OCALLS or _SDK_CALL.fullmatch(name):
        return True
    if _TEACLAVE_OCALL.fullmatch(name):
        return edl_file_name is None or bool(_TEACLAVE_EDL.fullmatch(edl_file_name))
    return edl_file_name == "sgx_tae_service.edl" and bool(_PLATFORM_SERVICE_OCALL.fullmatch(name))
