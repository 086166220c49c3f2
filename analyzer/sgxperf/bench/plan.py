"""Turns the user's choices into cases, and refuses what cannot run before anything does."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sgxperf import units
from sgxperf.bench.modules import MAX_THREADS, Module
from sgxperf.bench.values import Value, parse_value, show_value
from sgxperf.errors import InputError, printable, suggestion

_MIB = 1 << 20
_SPARE_HEAP_BYTES = 4 * _MIB
_MAX_CASES = 10_000
_EPC_SHARES = (0.5, 1.5)


@dataclass(frozen=True)
class Method:
    warm_up_ns: int
    duration_ns: int
    repeats: int
    iterations: int | None = None  # for each thread, in place of the duration
    ecall_per_operation: bool = False


@dataclass(frozen=True)
class Case:
    module: Module
    values: dict[str, Value]
    threads: int

    @property
    def heap_bytes(self) -> int:
        """A module that creates enclaves gives their heap; others give what a thread needs."""
        size = self.module.heap.of(self.values)
        if self.module.loop == "own" and size:
            return math.ceil(size / 4096) * 4096
        # Rounded coarsely, so that few enclaves need signing.
        return (1 + math.ceil(size * self.threads / _SPARE_HEAP_BYTES)) * _SPARE_HEAP_BYTES

    @property
    def memory_bytes(self) -> int:
        """Both sides are prepared at once."""
        return 2 * self.heap_bytes * (self.threads if self.module.loop == "own" else 1)

    @property
    def name(self) -> str:
        return case_name(self.module.name, self.values, self.threads)


def case_name(module: str, values: dict[str, Value], threads: int) -> str:
    words = [f"{name}={show_value(name, value)}" for name, value in values.items()]
    return " ".join([module, *words, *[f"threads={threads}"] * (threads > 1)])


@dataclass(frozen=True)
class Limits:
    memory_bytes: int  # what one case may take
    epc_bytes: int | None  # on hardware, where it is known


@dataclass(frozen=True)
class Plan:
    cases: tuple[Case, ...]
    notes: tuple[str, ...]


def make_plan(
    modules: Sequence[Module], settings: Sequence[str], threads: str | None, limits: Limits
) -> Plan:
    """A setting is `[MODULE.]NAME=VALUE,VALUE`; the last one for a parameter holds."""
    chosen: dict[str, dict[str, tuple[Value, ...]]] = {module.name: {} for module in modules}
    for setting in settings:
        for module, name, values in _applied(setting, modules):
            chosen[module.name][name] = values
    thread_counts = None if threads is None else _thread_counts(threads)
    cases: list[Case] = []
    notes = []
    for module in modules:
        given = chosen[module.name]
        sweeps = {n: given.get(n) or _defaults(module, n, limits) for n in module.parameters}
        counts = thread_counts or [module.threads]
        if len(cases) + len(counts) * math.prod(map(len, sweeps.values())) > _MAX_CASES:
            raise InputError(f"more than {_MAX_CASES:,} cases, the limit", "Sweep fewer values.")
        for count, values in itertools.product(counts, itertools.product(*sweeps.values())):
            case = Case(module, dict(zip(sweeps, values, strict=True)), count)
            if case.memory_bytes <= limits.memory_bytes:
                cases.append(case)
                continue
            fault = (
                f"{case.name} needs {units.size(case.memory_bytes)}, "
                f"more than half of the available memory ({units.size(limits.memory_bytes)})"
            )
            if module.heap.parameter in given or thread_counts:
                raise InputError(fault, "Choose a smaller size, or fewer threads.")
            notes.append(f"Not measured: {fault}.")
    if not cases:
        raise InputError(" ".join(dict.fromkeys(notes)), "Choose a smaller size with -p.")
    return Plan(tuple(cases), tuple(notes))


def _defaults(module: Module, name: str, limits: Limits) -> tuple[Value, ...]:
    parameter = module.parameters[name]
    if name != module.past_epc or not limits.epc_bytes:
        return parameter.defaults
    around = [math.ceil(limits.epc_bytes * share / _MIB) * _MIB for share in _EPC_SHARES]
    return tuple(sorted({*map(int, parameter.defaults), *filter(parameter.allows, around)}))


def _applied(
    setting: str, modules: Sequence[Module]
) -> Iterator[tuple[Module, str, tuple[Value, ...]]]:
    where = printable(f"-p {setting}")
    key, equals, text = setting.partition("=")
    if not equals:
        raise InputError(f"{where}: gives no value", "For example: -p size=1K,64K")
    module_name, _, name = key.strip().rpartition(".")
    values = _listed_values(text)
    owners = [m for m in modules if name in m.parameters and module_name in ("", m.name)]
    if not owners:
        known = {f"{m.name}.{n}" if module_name else n for m in modules for n in m.parameters}
        hint = "Use --threads." if name == "threads" else suggestion(key, known)
        raise InputError(f"{where}: no chosen module has this parameter", hint)
    for module in owners:
        parameter = module.parameters[name]
        if not all(map(parameter.allows, values)):
            raise InputError(
                f"{where}: {name} of {module.name} must be {parameter.describe(name)}",
                f"Set one module's with -p MODULE.{name}=..." if len(owners) > 1 else None,
            )
        yield module, name, values


def _listed_values(text: str) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(parse_value(word.strip()) for word in text.split(",")))


def _thread_counts(text: str) -> list[int]:
    values = _listed_values(text)
    counts = [value for value in values if isinstance(value, int) and 1 <= value <= MAX_THREADS]
    if len(counts) < len(values):
        raise InputError(
            printable(f"--threads {text}: each must be a whole number from 1 to {MAX_THREADS}"),
            "For example: --threads 1,2,4",
        )
    return counts
