"""What the analyzer asks about the configuration that an enclave is signed with.

The analysis decides how much of each resource an enclave should have. An SDK's subclass of
`Configuration` knows which settings that takes, and how its file states them.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

PAGE_BYTES = 4096

# Amounts are in bytes, or in thread slots.
Resource = Literal["heap", "stack", "slots", "reserved"]
# The policy is 0 where a thread keeps its slot, and 1 where it gives it back after each ecall.
Setting = Resource | Literal["slot-policy"]
# By the SDK's own names, and in its own units.
Values = Mapping[str, int]


@dataclass(frozen=True)
class Limit:
    """How much of a resource an enclave had in a run."""

    name: str  # of the setting that decides it
    amount: int
    initial: int = 0  # what the runtime touches when it makes a stack, if it makes any
    is_on_demand: bool = False  # what is not used takes no memory
    # A setting that promises more than `amount`, but counts only with EDMM, and its amount.
    ignored: tuple[str, int] | None = None


class Configuration(ABC):
    """The methods that are not abstract suit an SDK with one setting for each resource."""

    names: ClassVar[Mapping[Setting, str]]  # the main setting of each
    unit_bytes: ClassVar[Mapping[Setting, int]] = {}  # of those that count pages
    defaults: ClassVar[Values] = {}
    # These tell its files from the others that lie beside a program.
    file_ending: ClassVar[str]
    telltale: ClassVar[re.Pattern[str]]

    @abstractmethod
    def line(self, name: str, value: int) -> str:
        """As the file states it."""

    @abstractmethod
    def read(self, text: str, path: object) -> dict[str, int]:
        """The values that the file states. Raises InputError for a malformed or foreign one."""

    @abstractmethod
    def edited(self, text: str, changes: Values) -> str:
        """The text of a file that `read` accepts, with nothing else changed."""

    def complete(self, stated: Values) -> dict[str, int]:
        """What the signing tool makes of a file that states these."""
        return {**self.defaults, **stated}

    def stating(self, amounts: Mapping[Setting, int]) -> dict[str, int]:
        return {
            self.names[setting]: -(-amount // self.unit_bytes.get(setting, 1))
            for setting, amount in amounts.items()
            if setting in self.names
        }

    def limits(self, values: Values, has_edmm: bool) -> dict[Setting, Limit]:
        """Those that `values` tell, in a run with or without EDMM."""
        return {
            setting: Limit(name, values[name] * self.unit_bytes.get(setting, 1))
            for setting, name in self.names.items()
            if name in values
        }

    def changes(
        self,
        values: Values,
        has_edmm: bool,
        wanted: Mapping[Setting, int],
        stated: Collection[str] = (),
    ) -> dict[str, int]:
        """What to write so that the limits become `wanted`, and the enclave can still be signed.

        `stated` names the settings that the file has. Others may follow without being written.
        """
        return {
            name: value for name, value in self.stating(wanted).items() if value != values[name]
        }

    def differences(self, stated: Values, signed: Values) -> list[str]:
        """The settings that show that an enclave was not signed with this file."""
        values = self.complete(stated)
        return [name for name, value in signed.items() if values.get(name, value) != value]

    def caveats(self, stated: Values, changes: Values) -> Iterator[str]:
        """What the user must check before signing with these changes."""
        return iter(())
