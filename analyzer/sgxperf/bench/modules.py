"""Finds modules, and reads what each says of itself in its `//!` lines."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from sgxperf.bench.sources import packaged_sources
from sgxperf.bench.values import Value, parse_value, show_value
from sgxperf.errors import InputError, printable, suggestion
from sgxperf.text_files import decode, parse_toml, read_text

# These three are in workloads/harness/setup.h too.
MAX_THREADS = 256
_MAX_PARAMETERS = 8
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,62}")

_LARGEST = 1 << 62
_KEYS = ("summary", "parameters", "bytes", "heap", "threads", "loop", "bearssl", "past_epc")
_LOOPS = ("inside", "outside", "own")
# Every result has these beside its parameters.
_RESERVED = ("threads", "phase", "ecalls")
_TEMPLATE_HINT = "`sgxperf bench --new-module NAME.c` writes a module to start from."

_T = TypeVar("_T")


@dataclass(frozen=True)
class Parameter:
    defaults: tuple[Value, ...]
    choices: tuple[Value, ...]  # if there are none, it is a number
    least: int
    most: int

    def allows(self, value: Value) -> bool:
        if self.choices:
            return value in self.choices
        return isinstance(value, int) and self.least <= value <= self.most

    def describe(self, name: str) -> str:
        if self.choices:
            return "one of " + ", ".join(show_value(name, choice) for choice in self.choices)
        return f"from {show_value(name, self.least)} to {show_value(name, self.most)}"


@dataclass(frozen=True)
class Amount:
    """A number of bytes, which may be a multiple of a parameter."""

    factor: int
    parameter: str | None

    def of(self, values: dict[str, Value]) -> int:
        return self.factor * (int(values[self.parameter]) if self.parameter else 1)


@dataclass(frozen=True)
class Module:
    name: str
    summary: str
    parameters: dict[str, Parameter]
    bytes: Amount  # that an operation processes
    heap: Amount  # that a thread allocates
    threads: int
    loop: str
    needs_bearssl: bool
    past_epc: str | None  # the parameter whose sweep should pass the EPC's size
    own_file: Path | None  # None for a built-in one


def built_in_modules() -> dict[str, Module]:
    return {
        Path(path).stem: _module(Path(path), decode(source, path).plain, is_own=False)
        for path, source in sorted(packaged_sources().items())
        if path.startswith("workloads/modules/") and path.endswith(".c")
    }


def find_module(word: str) -> Module:
    """A built-in module's name, or the path of the user's own source."""
    if not word.endswith(".c"):
        known = built_in_modules()
        if word not in known:
            raise InputError(
                f"there is no module {word!r}",
                f"{suggestion(word, known)} --list shows them; name your own by its .c file.",
            )
        return known[word]
    path = Path(word)
    check_own_name(path)
    if not path.is_file():
        raise InputError(printable(f"{path}: no such file"), _TEMPLATE_HINT)
    return _module(path, read_text(path, "a module", most_mib=16), is_own=True)


def check_own_name(path: Path) -> None:
    if path.suffix != ".c" or not NAME.fullmatch(path.stem):
        raise InputError(
            printable(f"{path}: not a name for a module"),
            "Use letters, digits, - and _, and end it in .c",
        )
    if path.stem in built_in_modules():
        raise InputError(printable(f"{path}: a built-in module has this name"), "Choose another.")


def _module(path: Path, source: str, is_own: bool) -> Module:
    lines = [line.strip() for line in source.split("\n")]
    # Other lines stay as empty ones, so that an error gives the right line number.
    header = "\n".join(line[3:] if line.startswith("//!") else "" for line in lines)
    try:
        fields = parse_toml(header)
        _check_keys(fields, _KEYS)
        tables: dict[str, Any] = _field(fields, "parameters", {})
        if len(tables) > _MAX_PARAMETERS:
            raise ValueError(f"a module has at most {_MAX_PARAMETERS} parameters")
        parameters = {name: _parameter(name, _field(tables, name, {})) for name in tables}
        numbers = [n for n, p in parameters.items() if all(type(c) is int for c in p.choices)]
        module = Module(
            name=path.stem,
            summary=_field(fields, "summary", ""),
            parameters=parameters,
            bytes=_amount(fields, "bytes", numbers),
            heap=_amount(fields, "heap", numbers),
            threads=_field(fields, "threads", 1),
            loop=_field(fields, "loop", "inside"),
            needs_bearssl=_field(fields, "bearssl", False),
            past_epc=_field(fields, "past_epc", "") or None,
            own_file=path.absolute() if is_own else None,
        )
        if module.loop not in _LOOPS:
            raise ValueError(f"loop must be one of {', '.join(_LOOPS)}")
        if not 1 <= module.threads <= MAX_THREADS:
            raise ValueError(f"threads must be from 1 to {MAX_THREADS}")
        if module.past_epc not in (None, *numbers):
            raise ValueError("past_epc must name a numeric parameter")
    except ValueError as error:
        raise InputError(printable(f"{path}: in its //! lines: {error}"), _TEMPLATE_HINT) from None
    return module


def _check_keys(fields: dict[str, Any], known: tuple[str, ...]) -> None:
    for key in fields.keys() - known:
        raise ValueError(f"the key {key!r} is none of {', '.join(known)}")


def _field(fields: dict[str, Any], key: str, default: _T) -> _T:
    value: _T = fields.get(key, default)
    if type(value) is not type(default):
        kinds = {dict: "a table", str: "text", int: "a whole number", bool: "true or false"}
        raise ValueError(f"{key} must be {kinds[type(default)]}")
    return value


def _values(fields: dict[str, Any], key: str) -> tuple[Value, ...]:
    given = fields.get(key, [])
    values = tuple(parse_value(str(v)) for v in (given if isinstance(given, list) else [given]))
    for value in values:
        if isinstance(value, str) and not NAME.fullmatch(value):
            raise ValueError(f"{key} holds {value!r}, which is neither a whole number nor a word")
    return tuple(dict.fromkeys(values))


def _parameter(name: str, fields: dict[str, Any]) -> Parameter:
    if name in _RESERVED or not NAME.fullmatch(name):
        raise ValueError(f"a parameter cannot be named {name!r}")
    _check_keys(fields, ("default", "choices", "least", "most"))
    choices = _values(fields, "choices")
    least, most = (*_values(fields, "least"), 0)[0], (*_values(fields, "most"), _LARGEST)[0]
    if isinstance(least, str) or isinstance(most, str):
        raise ValueError(f"least and most of {name} must be numbers")
    parameter = Parameter(_values(fields, "default") or choices, choices, least, most)
    if not parameter.defaults or not all(map(parameter.allows, parameter.defaults)):
        raise ValueError(f"{name} needs a default that is {parameter.describe(name)}")
    return parameter


def _amount(fields: dict[str, Any], key: str, numbers: list[str]) -> Amount:
    *factors, last = (parse_value(word.strip()) for word in str(fields.get(key, 0)).split("*", 1))
    factor = factors[0] if factors else 1
    if isinstance(factor, str) or (isinstance(last, str) and last not in numbers):
        raise ValueError(f'{key} must be a size, a numeric parameter, or such as "2 * size"')
    return Amount(factor, last) if isinstance(last, str) else Amount(factor * last, None)
