"""One line of the doctor's answer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fact:
    topic: str
    state: Literal["ok", "missing", "unknown"]
    text: str
    remedy: str | None = None
