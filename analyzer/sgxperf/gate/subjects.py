"""What the gate's measures are of: a call, one of the program's functions, or the run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

SubjectKind = Literal["call", "function", "run", "benchmark case"]


@dataclass(frozen=True, order=True)
class Subject:
    # As budgets, baselines and every output write it. A call whose name two enclaves share is
    # `ENCLAVE_FILE:NAME`, and one of a stripped binary is `ecall#3`.
    label: str
    kind: SubjectKind = field(default="call", compare=False)

    def __str__(self) -> str:
        return self.label

    @property
    def name(self) -> str:
        """Without its enclave file."""
        return self.label if self.kind == "function" else self.label.rpartition(":")[2]

    @property
    def is_unnamed(self) -> bool:
        return self.kind == "call" and "#" in self.name

    def is_called(self, name: str) -> bool:
        return name in (self.label, self.name)

    def matches(self, globs: Iterable[str]) -> bool:
        return any(fnmatchcase(self.label, g) or fnmatchcase(self.name, g) for g in globs)


RUN = Subject("(run)", "run")
CREATION = Subject("(enclave creation)", "run")
WORKERS = Subject("(switchless workers)", "run")
OF_THE_RUN = (RUN, CREATION, WORKERS)


def function_subject(name: str) -> Subject:
    """A C name gets the brackets that a C++ name has, so that it differs from its ecall's."""
    has_parameters = re.fullmatch(r".+\(.*\)( const)?( &&?)?", name, re.DOTALL)
    return Subject(name if has_parameters else f"{name}()", "function")
