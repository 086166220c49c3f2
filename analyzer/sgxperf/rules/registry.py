"""The rules. Each is a module with `find`, `WEIGHT_GROUPS`, and a docstring that explains it."""

import inspect
from collections.abc import Iterator
from typing import Protocol

from sgxperf.rules import (
    aex_burst,
    failed_call,
    large_copy,
    long_lock,
    paging,
    private_ecall,
    sdsc,
    short_call,
    sisc,
    snc,
    ssc,
    switchless_fallback,
    switchless_wait,
    tcs_exhausted,
    unbounded_buffer,
    unused_allow,
    unused_ecall,
    user_check,
)
from sgxperf.rules.context import Context, Proposal


class Rule(Protocol):
    @property
    def WEIGHT_GROUPS(self) -> tuple[str, ...]: ...

    def find(self, context: Context) -> Iterator[Proposal]: ...


# Findings with equal savings keep this order.
RULES: dict[str, Rule] = {
    "sisc": sisc,
    "sdsc": sdsc,
    "snc": snc,
    "short-call": short_call,
    "ssc": ssc,
    "long-lock": long_lock,
    "paging": paging,
    "switchless-fallback": switchless_fallback,
    "switchless-wait": switchless_wait,
    "aex-burst": aex_burst,
    "large-copy": large_copy,
    "tcs-exhausted": tcs_exhausted,
    "failed-call": failed_call,
    "unbounded-buffer": unbounded_buffer,
    "private-ecall": private_ecall,
    "unused-allow": unused_allow,
    "user-check": user_check,
    "unused-ecall": unused_ecall,
}


def explanation(name: str) -> str:
    """One line for each paragraph, with a blank line between. The first is a summary."""
    paragraphs = (inspect.getdoc(RULES[name]) or "").split("\n\n")
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
