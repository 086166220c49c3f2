"""The ecalls and ocalls that come with the SDK or with Teaclave."""

import re

from sgxperf.runtimes.runtime import Kind, Role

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
_SDK_OCALL = re.compile(r"sgx_oc_cpuidex|u_sgxprotectedfs_\w+|u_sgxssl\w+|u_\w+_ocall")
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
    if name in _RUNTIME_ECALLS or name in _LOCK_OCALLS:
        return True
    if edl_file_name is not None:
        return edl_file_name.startswith("sgx_")
    return bool(_SDK_OCALL.fullmatch(name)) or name.startswith(("sgx_ra_", "t_global_"))
