"""Intel's SGX SDK, on which Teaclave's Rust SDK is built too."""

import re

from sgxperf.runtimes.intel import bridges, own_calls, own_code, statuses
from sgxperf.runtimes.intel.configuration import IntelConfiguration
from sgxperf.runtimes.intel.library_work import WORK
from sgxperf.runtimes.runtime import LinkedIn, LinkStub, Runtime, Terms

SDK_HEADER = "include/sgx_urts.h"

RUNTIME = Runtime(
    libraries={
        "libsgx_urts.so": "Intel's runtime, in hardware mode",
        "libsgx_urts_sim.so": "Intel's runtime, in simulation mode",
        "libsgx_urts_standin.so": "the stand-in runtime",
    },
    linked_in=LinkedIn("Intel's runtime", functions=(), mark=b"14EnclaveCreator\0"),
    link_stub=LinkStub(
        b"Please use the correct uRTS library from PSW package",
        "Install Intel's package libsgx-urts, and keep the SDK's lib64 out of LD_LIBRARY_PATH and "
        "the program's run path. Or build with SGX_MODE=SIM.",
    ),
    entry_symbol="sgx_ecall",
    enclave_section=".note.sgxmeta",
    statuses=statuses.STATUSES,
    no_free_slot=statuses.OUT_OF_TCS,
    ecall_not_allowed=statuses.ECALL_NOT_ALLOWED,
    own_role=own_calls.own_role,
    waits_on_condition=own_calls.waits_on_condition,
    thread_ocalls=own_calls.THREAD_OCALLS,
    timed_sleeps=own_calls.TIMED_SLEEPS,
    sleeping_functions=own_calls.SLEEPING_FUNCTIONS,
    is_own_call=own_calls.is_own_call,
    edl_dialect="intel",
    usual_folders=("/opt/intel/sgxsdk", "/opt/sgxsdk"),
    ecall_bridge_prefix="sgx_",
    own_functions=own_code.FUNCTIONS,
    own_runners=own_code.RUNNERS,
    host_worker_loop="uworker_process_calls",
    wait_for_worker="sgx_ocall_switchless",
    own_sources=own_code.SOURCES,
    constructors=own_code.CONSTRUCTORS,
    work=WORK,
    generated_endings=("_t.c", "_u.c"),
    copied_parameters=bridges.copied_parameters,
    first_reserved_index=0x7FFFFFFE,  # Teaclave enters its own runtime through the two highest
    without_switchless=re.compile(r"1\.|2\.[01]\."),
    with_hidden_workers=re.compile(r"2\.[2-7]\."),
    first_switchless_version="2.2",
    # An ecall must also find a thread slot. Published for hardware, and measured on SDK 2.26.
    ecall_to_ocall={"hardware": 1.15, "simulation": 1.6},
    simulated_ocall_ns=800,
    configuration=IntelConfiguration(),
    terms=Terms(
        lock="sgx_thread_mutex_lock",
        try_lock="sgx_thread_mutex_trylock",
        spin_lock="sgx_spin_lock",
        flush_file="sgx_fflush",
        is_outside_enclave="sgx_is_outside_enclave",
        worker_counts={"ecall": "num_tworkers", "ocall": "num_uworkers"},
        worker_sides={"ecall": "trusted", "ocall": "untrusted"},
        worker_patience="retries_before_sleep",
        switchless_setting="the switchless feature",
        create_enclave="sgx_create_enclave(...);",
        create_switchless_enclave=(
            "sgx_create_enclave_ex(..., SGX_CREATE_ENCLAVE_EX_SWITCHLESS, features);"
        ),
    ),
)
