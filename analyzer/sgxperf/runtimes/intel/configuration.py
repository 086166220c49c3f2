"""How the settings of Enclave.config.xml depend on each other, as sgx_sign and the runtime see it.

Each resource has three: what stays with EDMM, what is loaded, and what EDMM can grow it to. Without
EDMM an enclave has what is loaded.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import ClassVar, NamedTuple

from sgxperf.errors import InputError
from sgxperf.runtimes.configuration import PAGE_BYTES, Configuration, Limit, Setting, Values
from sgxperf.runtimes.intel import config_file

_SMALLEST_STACK_BYTES = 0x2000


class _Steps(NamedTuple):
    least: str
    loaded: str
    most: str


_STEPS: dict[Setting, _Steps] = {
    "heap": _Steps("HeapMinSize", "HeapInitSize", "HeapMaxSize"),
    "stack": _Steps("StackMinSize", "StackMaxSize", "StackMaxSize"),
    "slots": _Steps("TCSMinPool", "TCSNum", "TCSMaxNum"),
    "reserved": _Steps("ReservedMemMinSize", "ReservedMemInitSize", "ReservedMemMaxSize"),
}
# Where the file leaves one of these out, it equals the other.
_FOLLOWS = {
    "HeapInitSize": "HeapMaxSize",
    "TCSMaxNum": "TCSNum",
    "ReservedMemInitSize": "ReservedMemMaxSize",
}


class IntelConfiguration(Configuration):
    names: ClassVar[Mapping[Setting, str]] = {
        "heap": "HeapMaxSize",
        "stack": "StackMaxSize",
        "slots": "TCSNum",
        "reserved": "ReservedMemMaxSize",
        "slot-policy": "TCSPolicy",
    }
    defaults: ClassVar[Values] = {
        "HeapMaxSize": 0x1000000,
        "HeapMinSize": 0x1000,
        "StackMaxSize": 0x40000,
        "StackMinSize": _SMALLEST_STACK_BYTES,
        "ReservedMemMaxSize": 0,
        "ReservedMemMinSize": 0,
        "TCSNum": 1,
        "TCSMinPool": 1,
        "TCSPolicy": 1,
        "ProdID": 0,
        "MiscSelect": 0,
        "MiscMask": 0xFFFFFFFF,
    }
    file_ending = ".xml"
    telltale = re.compile(f"<{config_file.ROOT}")

    def line(self, name: str, value: int) -> str:
        return config_file.line(name, value)

    def read(self, text: str, path: object) -> dict[str, int]:
        stated = config_file.ConfigFile(text, path).values
        if fault := next(_faults(self.complete(stated)), None):
            raise InputError(
                f"{path}: sgx_sign refuses this file: {fault}",
                "Give the file that the enclave was signed with.",
            )
        return stated

    def edited(self, text: str, changes: Values) -> str:
        return config_file.ConfigFile(text).edited(changes)

    def complete(self, stated: Values) -> dict[str, int]:
        return _with_followers(super().complete(stated))

    def limits(self, values: Values, has_edmm: bool) -> dict[Setting, Limit]:
        values = _with_followers(values)
        limits = super().limits(values, has_edmm)
        for setting in limits.keys() & _STEPS.keys():
            steps = _STEPS[setting]
            loaded, most = values[steps.loaded], values[steps.most]
            name = steps.most if has_edmm else steps.loaded
            is_dynamic = _has_dynamic_slots(values) if setting == "slots" else loaded < most
            limits[setting] = Limit(
                name=self.names[setting] if loaded == most else name,
                amount=values[name],
                initial=values.get(steps.least, loaded) if has_edmm else 0,
                is_on_demand=has_edmm and is_dynamic,
                ignored=(steps.most, most) if values[name] < most else None,
            )
        return limits

    def changes(
        self,
        values: Values,
        has_edmm: bool,
        wanted: Mapping[Setting, int],
        stated: Collection[str] = (),
    ) -> dict[str, int]:
        old = _with_followers(values)
        new = dict(old)
        for setting, amount in wanted.items():
            if setting in _STEPS:
                new |= _resized(setting, old, has_edmm, amount)
            else:
                new[self.names[setting]] = amount
        return {
            name: value
            for name, value in new.items()
            if value != old[name]
            and (name in stated or name not in _FOLLOWS or old[name] != old[_FOLLOWS[name]])
        }

    def differences(self, stated: Values, signed: Values) -> list[str]:
        # Older SDKs have a smaller default for this one.
        found = super().differences(stated, signed)
        is_old = signed.get("StackMinSize") == PAGE_BYTES and "StackMinSize" not in stated
        return [name for name in found if not (is_old and name == "StackMinSize")]

    def caveats(self, stated: Values, changes: Values) -> Iterator[str]:
        values = self.complete(stated)
        sizes = changes.keys() - {self.names["slot-policy"]}
        if "ELRangeSize" in stated and any(changes[name] > values[name] for name in sizes):
            yield "the enclave grows, and must still fit in its ELRangeSize"
        if self.names["slot-policy"] in changes:
            yield "with TCSPolicy 1, thread-local data is reset by each ecall"


def _with_followers(values: Values) -> dict[str, int]:
    followers = {name: values[leader] for name, leader in _FOLLOWS.items() if leader in values}
    return {**values, **{name: value for name, value in followers.items() if name not in values}}


def _has_dynamic_slots(values: Values) -> bool:
    """With EDMM, the pool and one more slot stay loaded."""
    return values["TCSMaxNum"] > min(values.get("TCSMinPool", 1) + 1, values["TCSNum"])


def _resized(setting: Setting, values: Values, has_edmm: bool, amount: int) -> dict[str, int]:
    steps = _STEPS[setting]
    loaded, most = values[steps.loaded], values[steps.most]
    if loaded == most:
        new = {steps.loaded: amount, steps.most: amount}
    elif has_edmm:
        new = {steps.loaded: min(loaded, amount), steps.most: amount}
    else:
        new = {steps.loaded: amount, steps.most: max(most, amount)}
    if (least := values.get(steps.least)) is None:
        return new
    # What is fixed stays fixed: with MiscSelect, one dynamic part can make an enclave need SGX2.
    is_fixed = least == most
    if setting == "slots":
        is_fixed = bool(values.get("MiscSelect", 0) & 1) and not _has_dynamic_slots(values)
    if is_fixed and loaded == most:
        new[steps.least] = max(least + amount - most, 0)
    elif new[steps.loaded] < loaded or new[steps.most] < most:
        new[steps.least] = min(least, amount)
    return new


def _faults(values: Values) -> Iterator[str]:
    """Those of sgx_sign's checks that concern these settings."""
    for setting, steps in _STEPS.items():
        for name in steps if setting != "slots" else ():
            if values[name] % PAGE_BYTES:
                yield f"{name} is not a multiple of {PAGE_BYTES:#x}"
        above_least = steps.most if setting == "slots" else steps.loaded
        for lower, upper in (steps.loaded, steps.most), (steps.least, above_least):
            if values[lower] > values[upper]:
                yield f"{lower} exceeds {upper}"
    if not values["TCSNum"]:
        yield "TCSNum is 0"
    if values["TCSPolicy"] > 1:
        yield "TCSPolicy is neither 0 nor 1"
