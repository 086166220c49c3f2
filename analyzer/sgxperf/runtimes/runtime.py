"""What the analyzer asks of an SDK."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from sgxperf.runtimes.work import LibraryWork

Kind = Literal["ecall", "ocall"]
# What a call is known to do. "runtime" is housekeeping, which every statistic leaves out.
Role = Literal[
    "sleep",
    "wake",
    "clock",
    "allocation",
    "print",
    "protected-file",
    "identity",
    "runtime",
    "ordinary",
]
LOCK_ROLES = ("sleep", "wake")
# Why a thread sleeps in the runtime. "lock" is a mutex or a condition variable, where the trace
# cannot tell which.
SleepKind = Literal["mutex", "condition", "lock", "thread-start", "join"]
# After "fatal" the enclave has crashed. One that is "lost" is gone through no fault of its own.
Meaning = Literal["fatal", "lost", "no-free-slot", "no-memory", "no-device"]
Setting = Literal["heap", "stack", "slots", "slot-policy"]


@dataclass(frozen=True)
class Status:
    """How a call, or the creation of an enclave, failed."""

    name: str
    remedy: str | None = None
    meaning: Meaning | None = None


@dataclass(frozen=True)
class Terms:
    """The SDK's own names for what advice tells the user to call or set."""

    lock: str
    try_lock: str
    spin_lock: str
    flush_file: str
    is_outside_enclave: str
    worker_counts: Mapping[Kind, str]
    worker_patience: str
    create_enclave: str
    create_switchless_enclave: str


@dataclass(frozen=True)
class Runtime:
    libraries: Mapping[str, str]  # what each is, by the start of its file name
    library_to_link: str
    entry_symbol: str  # a program that defines it has the runtime linked in
    enclave_section: str  # only an enclave's file has it

    statuses: Mapping[int, Status]
    no_free_slot: int
    ecall_not_allowed: int

    own_role: Callable[[Kind, str], Role | None]  # None for a call that it does not know
    waits_on_condition: Callable[[str], bool]
    # The ocalls with which the enclave starts threads and waits for them. They concern no lock.
    thread_ocalls: frozenset[str]
    timed_sleeps: frozenset[str]  # the ocalls in which a lock's sleep may end by a time-out
    sleeping_functions: Mapping[str, SleepKind]  # those that tell the kind of a sleep by its stack
    # By a call's name, and the name of the EDL that declares it where that is known.
    is_own_call: Callable[[str, str | None], bool]
    ecall_bridge_prefix: str
    own_functions: re.Pattern[str]  # those of its libraries that never call the user's code
    own_runners: re.Pattern[str]  # those that do, and may have none of the user's above them
    host_worker_loop: str  # the function in which a switchless worker spins on the host
    wait_for_worker: str  # and that in which the enclave spins until its ocall is served
    own_sources: re.Pattern[str]  # found in the paths of its headers and sources
    constructors: re.Pattern[str]  # starts the names of those that run global constructors
    work: LibraryWork
    generated_endings: tuple[str, ...]  # the files of the bridges are the EDL's name with these
    first_reserved_index: int  # no EDL declares the ecalls from here on

    # These match the versions of which they are true.
    without_switchless: re.Pattern[str]
    with_hidden_workers: re.Pattern[str]  # its switchless workers look like any other thread
    first_switchless_version: str

    ecall_to_ocall: Mapping[str, float]  # the cost of an empty ecall over an ocall's, by mode
    simulated_ocall_ns: int

    settings: Mapping[Setting, str]  # their names in the enclave's configuration
    setting_line: Callable[[Setting, int], str]
    terms: Terms

    def status(self, code: int) -> Status:
        return self.statuses.get(code) or Status(f"status {code:#06x}")
