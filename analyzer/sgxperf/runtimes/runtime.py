"""What the analyzer asks of an SDK."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sgxperf.runtimes.configuration import Configuration, Resource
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
Meaning = Literal["fatal", "lost", "no-free-slot", "no-memory"]


@dataclass(frozen=True)
class Status:
    """How a call, or the creation of an enclave, failed."""

    name: str
    remedy: str | None = None
    meaning: Meaning | None = None
    is_stack_overflow: bool = False
    creation_remedy: str | None = None  # `remedy` is for calls, and would mislead there

    @property
    def lacking(self) -> Resource | None:
        """What an ecall that fails so has run out of."""
        by_meaning: dict[Meaning | None, Resource] = {"no-memory": "heap", "no-free-slot": "slots"}
        return "stack" if self.is_stack_overflow else by_meaning.get(self.meaning)


@dataclass(frozen=True)
class Terms:
    """The SDK's own names for what advice tells the user to call or set."""

    lock: str
    try_lock: str
    spin_lock: str
    flush_file: str
    is_outside_enclave: str
    worker_counts: Mapping[Kind, str]
    worker_sides: Mapping[Kind, str]  # as in "a trusted worker"
    worker_patience: str | None  # None if no setting keeps a worker awake for longer
    switchless_setting: str
    create_enclave: str
    create_switchless_enclave: str


@dataclass(frozen=True)
class LinkStub:
    """A library that has the runtime's name and functions, and is only there to link against."""

    telltale: bytes  # no real runtime's file holds this
    remedy: str


@dataclass(frozen=True)
class LinkedIn:
    """What the logger asks of a file that has the runtime linked in, before it redirects that."""

    title: str
    functions: tuple[str, ...]  # it needs the symbol of each
    mark: bytes  # by which a stripped file shows that it has the runtime
    # The oldest that can be recorded, and a text that no older one has. Where any can be, the
    # `mark` alone tells this runtime from others with functions of the same names.
    oldest_release: tuple[str, bytes] | None = None


@dataclass(frozen=True)
class OcallBuffer:
    """Holds an ocall's arguments on the host. For larger ones, two more ocalls lend the room."""

    size_bytes: int
    allocating_ocall: str
    freeing_ocall: str
    allocate: str  # what the user's code calls for such memory


@dataclass(frozen=True)
class LibraryOcall:
    """One that the SDK makes on behalf of the user's code."""

    made_by: str  # the functions that the user calls, as in "it comes from ..."
    remedy: str | None = None  # how to get by with fewer


@dataclass(frozen=True)
class Runtime:
    libraries: Mapping[str, str]  # what each is, by the start of its file name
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
    edl_dialect: str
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

    configuration: Configuration
    terms: Terms
    linked_in: LinkedIn
    link_stub: LinkStub | None = None
    # From the text of the trusted bridges: whether each parameter of each call is copied.
    copied_parameters: Callable[[str], Mapping[tuple[str, str], bool]] | None = None

    usual_folders: tuple[str, ...] = ()  # of the SDK, where the EDL reader does not look itself
    has_nested_ecalls: bool = True  # without them, there are no private ecalls or allow lists
    constructs_in_first_ecall: bool = True  # or else while the enclave is created
    simulates_by_system_calls: bool = False  # so hardware need not be slower
    # The housekeeping ecalls of whichever thread creates or destroys an enclave. It is no worker.
    lifecycle_ecalls: frozenset[str] = frozenset()
    ocall_buffer: OcallBuffer | None = None
    library_ocalls: Mapping[str, LibraryOcall] = field(default_factory=dict)
    # A switchless ocall whose worker is asleep makes this ocall and waits, and does not fall back.
    worker_waking_ocall: str | None = None
    # The last that an enclave makes, if it aborts without a fault.
    aborting_ocall: str | None = None
    refused_options: Mapping[str, str] = field(default_factory=dict)  # of `record`, with reasons

    @property
    def has_working_set(self) -> bool:
        return "--working-set" not in self.refused_options

    def status(self, code: int) -> Status:
        return self.statuses.get(code) or Status(f"status {code:#06x}")
