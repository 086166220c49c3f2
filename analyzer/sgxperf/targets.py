"""Machines whose transition costs have been published, or measured by `bench --calibrate`."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sgxperf.errors import InputError
from sgxperf.text_files import parse_json, read_text

PROFILE_FORMAT = "sgxperf-machine"
PROFILE_VERSION = 1
_MAX_COST_NS = 10**9
_HOW_TO_WRITE = "`sgxperf bench --calibrate` writes a profile."


@dataclass(frozen=True)
class Target:
    ecall_ns: int
    ocall_ns: int
    description: str
    is_measured: bool = False
    switchless_ns: int | None = None
    name: str = ""  # as find_target was asked for it


_PAPER = "the sgx-perf paper (Middleware 2018)"
_BENCHMARK = "mesalock-linux/rust-sgx-benchmark"

TARGETS = {
    "skylake": Target(4205, 3808, f"Xeon E3-1230 v5, calls through the SDK; {_PAPER}"),
    "skylake-unpatched": Target(2130, 2130, f"Xeon E3-1230 v5, bare entry and exit; {_PAPER}"),
    "skylake-spectre": Target(
        3850, 3850, f"Xeon E3-1230 v5 with the Spectre fixes, bare entry and exit; {_PAPER}"
    ),
    "skylake-l1tf": Target(
        4890,
        4890,
        f"Xeon E3-1230 v5 with the Spectre and L1TF fixes, bare entry and exit; {_PAPER}",
    ),
    "i9-9900k": Target(2320, 1980, f"Core i9-9900K, SDK 2.5; {_BENCHMARK}"),
    "xeon-e-2186g": Target(3090, 2720, f"Xeon E-2186G, SDK 2.5; {_BENCHMARK}"),
    "xeon-e-2174g": Target(3430, 2890, f"Xeon E-2174G, SDK 2.4; {_BENCHMARK}"),
}


@functools.cache
def find_target(word: str) -> Target:
    """A published machine's name, or a profile's path. Cached, as a pipe can be read only once."""
    if word.lower() in TARGETS:
        return replace(TARGETS[word.lower()], name=word.lower())
    if not word or not Path(word).exists():
        raise InputError(
            f"--target {word!r} is neither a published machine nor a file",
            f"Choose from {', '.join(TARGETS)}; or {_HOW_TO_WRITE}",
        )
    try:
        profile = parse_json(read_text(Path(word), "a machine profile", most_mib=1))
        return replace(_measured(profile), name=word)
    except ValueError as error:
        raise InputError(f"{word}: not a machine profile: {error}", _HOW_TO_WRITE) from None


def _measured(profile: Any) -> Target:
    if not isinstance(profile, dict) or profile.get("format") != PROFILE_FORMAT:
        raise ValueError(f'its "format" is not "{PROFILE_FORMAT}"')
    if profile.get("version") != PROFILE_VERSION:
        raise ValueError(f"this sgxperf reads only version {PROFILE_VERSION}")

    def cost_ns(key: str) -> int:
        value: float = profile.get(key, -1)
        if type(value) not in (int, float) or not 0 <= value <= _MAX_COST_NS:
            raise ValueError(f"{key} must be a number from 0 to {_MAX_COST_NS}")
        return round(value)

    # Advice takes one figure for both directions, so the dearer one keeps it on the safe side.
    keys = [key for key in ("switchless_ecall_ns", "switchless_ocall_ns") if profile.get(key)]
    facts = profile["environment"] if isinstance(profile.get("environment"), dict) else {}
    forms = {"cpu": "{}", "mode": "{} mode", "sdk": "SDK {}"}
    words = [form.format(facts[key]) for key, form in forms.items() if facts.get(key)]
    return Target(
        cost_ns("ecall_ns"),
        cost_ns("ocall_ns"),
        ", ".join(words) or "an unnamed machine",
        is_measured=True,
        switchless_ns=max(map(cost_ns, keys), default=None),
    )
