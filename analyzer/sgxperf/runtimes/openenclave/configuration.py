"""The file of `Name=value` lines that oesign takes.

A setting that it leaves out keeps the value that the enclave's code gives with OE_SET_ENCLAVE_SGX.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import ClassVar, NoReturn

from sgxperf.errors import InputError
from sgxperf.runtimes.configuration import PAGE_BYTES, Configuration, Setting, Values

_MOST_SLOTS, _MOST_SLOTS_BEFORE_0_18 = 1024, 32
# oesign takes blanks in place of the sign, too.
_SETTING = re.compile(r"^([ \t]*(\w+)[ \t=]+)([^ \t=\r\n][^\r\n]*?)(?=[ \t\r]*$)", re.MULTILINE)
_NUMBER = re.compile(r"\+?[0-9]{1,19}")


class OpenEnclaveConfiguration(Configuration):
    names: ClassVar[Mapping[Setting, str]] = {
        "heap": "NumHeapPages",
        "stack": "NumStackPages",
        "slots": "NumTCS",
    }
    unit_bytes: ClassVar[Mapping[Setting, int]] = {"heap": PAGE_BYTES, "stack": PAGE_BYTES}
    file_ending = ".conf"
    telltale = re.compile(rf"^[ \t]*({'|'.join(names.values())})\b", re.MULTILINE)

    def line(self, name: str, value: int) -> str:
        return f"{name}={value}"

    def read(self, text: str, path: object) -> dict[str, int]:
        stated: dict[str, int] = {}
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip()[:1] in ("", "#"):
                continue
            if not (found := _SETTING.match(line)):
                _refuse(f"{path}:{number}", f"{line.strip()[:40]!r} is not Name=value")
            _, name, value = found.groups()
            if name in stated:
                _refuse(f"{path}:{number}", f"it states {name} twice")
            if name in self.names.values():
                if not _NUMBER.fullmatch(value):
                    _refuse(f"{path}:{number}", f"{name} is {value[:40]!r}, not a decimal number")
                stated[name] = int(value)
        return stated

    def edited(self, text: str, changes: Values) -> str:
        present = {found[2] for found in _SETTING.finditer(text)}
        text = _SETTING.sub(lambda found: f"{found[1]}{changes.get(found[2], found[3])}", text)
        newline = "\r\n" if "\r\n" in text else "\n"
        added = "".join(self.line(n, v) + newline for n, v in changes.items() if n not in present)
        if added and text and not text.endswith("\n"):
            text += newline
        return text + added

    def changes(
        self,
        values: Values,
        has_edmm: bool,
        wanted: Mapping[Setting, int],
        stated: Collection[str] = (),
    ) -> dict[str, int]:
        signable = {s: min(n, _MOST_SLOTS) if s == "slots" else n for s, n in wanted.items()}
        return super().changes(values, has_edmm, signable, stated)

    def caveats(self, stated: Values, changes: Values) -> Iterator[str]:
        if changes.get("NumTCS", 0) > _MOST_SLOTS_BEFORE_0_18 >= stated.get("NumTCS", 0):
            yield (
                f"NumTCS can be at most {_MOST_SLOTS_BEFORE_0_18} before release 0.18, "
                f"and {_MOST_SLOTS:,} since"
            )


def _refuse(place: str, cause: str) -> NoReturn:
    raise InputError(
        f"{place}: this is not a configuration for oesign: {cause}",
        "Give the file that oesign takes with -c, with lines such as NumHeapPages=1024.",
    )
