"""Recognises, by name, the calls whose purpose is known."""

import re

from sgxperf.analysis.result import Kind, Role

LOCK_ROLES = ("sleep", "wake")

_RUNTIME_ECALLS = {"sl_init_switchless", "sl_run_switchless_tworker"}
_OUR_OCALL = "sgxperf_methods_attach"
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
_WORDS: dict[Role, re.Pattern[str]] = {
    "clock": re.compile(r"clock|(get)?time(ofday|stamp)?|now|rdtscp?"),
    "allocation": re.compile(r"(m|c|re|de)?alloc(ate)?|free|memalign|sbrk"),
    "identity": re.compile(r"get(p?pid|e?[ug]id|pagesize)"),
    "print": re.compile(r"v?f?print(f|ln)?|f?puts|putchar|perror|(sys)?log"),
}
# `ocall_set_time`, `ocall_free_space` and `ocall_sync_log` do something else.
_OTHER_WORDS = {"set", "sleep", "nanosleep", "wait", "space", "read", "open", "close", "sync"}
_SDK_OCALL = re.compile(r"sgx_oc_cpuidex|u_sgxprotectedfs_\w+|u_sgxssl\w+|u_\w+_ocall")


def role_of(kind: Kind, name: str) -> Role:
    if kind == "ecall":
        return "runtime" if name in _RUNTIME_ECALLS else "ordinary"
    if name == _OUR_OCALL:
        return "runtime"
    if name in _LOCK_OCALLS:
        return _LOCK_OCALLS[name]
    if name.startswith("u_sgxprotectedfs_"):
        return "protected-file"
    words = _words(name)
    if _OTHER_WORDS.isdisjoint(words):
        for role, pattern in _WORDS.items():
            if any(map(pattern.fullmatch, words)):
                return role
    return "ordinary"


def waits_on_condition(name: str) -> bool:
    """Only a wait on a condition variable wakes one thread and sleeps in a single ocall."""
    return name in _LOCK_OCALLS and "_setwait_" in name


def frees_memory(name: str) -> bool:
    """Of the allocation ocalls, those that give memory back."""
    return any(word.startswith(("free", "dealloc")) for word in _words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_from_sdk(name: str, edl_file_name: str | None) -> bool:
    """Whether a call comes with the SDK or Teaclave, so that the user cannot change it."""
    if name in _RUNTIME_ECALLS or name in _LOCK_OCALLS or name == _OUR_OCALL:
        return True
    if edl_file_name is not None:
        return edl_file_name.startswith("sgx_")
    return bool(_SDK_OCALL.fullmatch(name)) or name.startswith(("sgx_ra_", "t_global_"))
