"""Evaluates the expression of an `#if`, after macro expansion, in C's 64-bit arithmetic.

pcpp's own evaluator groups `?:` from the left, divides in floating point, and tries to compute
`1 << 99999999999`. A wrong branch would renumber the calls, so it is not used.
"""

import operator
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sgxperf.edl.source import MAX_NESTING, quoted

_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda left, right: left - right * _quotient(left, right),
}
_INTEGER = re.compile(
    r"(?:(?P<prefixed>0x[\da-f]{1,32}|0b[01]{1,64})|(?P<octal>0[0-7]{0,32})|[1-9]\d{0,19})"
    r"(?P<suffix>ul{0,2}|l{1,2}u?|)",
    re.ASCII | re.IGNORECASE,
)


class _Value(NamedTuple):
    number: int
    unsigned: bool = False


def _wrapped(number: int, unsigned: bool) -> _Value:
    return _Value(number % 2**64 if unsigned else (number + 2**63) % 2**64 - 2**63, unsigned)


def evaluate(words: Sequence[str]) -> bool:
    """Raises ValueError with the cause. Names count as 0."""
    expression = _Expression(words)
    value = expression.conditional(live=True, depth=0)
    expression.expect("")
    return bool(value.number)


class _Expression:
    """Precedence climbing. In a branch that is not `live`, division by zero is no error."""

    def __init__(self, words: Sequence[str]) -> None:
        self._ahead = ["", *reversed(words)]

    def expect(self, word: str) -> None:
        if self._ahead[-1] != word:
            raise self._unexpected()
        self._ahead.pop()

    def _unexpected(self) -> ValueError:
        word = self._ahead[-1]
        return ValueError(f"unexpected {quoted(word)}" if word else "it is incomplete")

    def conditional(self, live: bool, depth: int) -> _Value:
        test = self._binary(0, live, depth)
        if self._ahead[-1] != "?":
            return test
        self._ahead.pop()
        yes = self.conditional(live and bool(test.number), depth + 1)
        self.expect(":")
        no = self.conditional(live and not test.number, depth + 1)
        return _wrapped((yes if test.number else no).number, yes.unsigned or no.unsigned)

    def _binary(self, lowest: int, live: bool, depth: int) -> _Value:
        left = self._operand(live, depth)
        while (level := _PRECEDENCE.get(self._ahead[-1], -1)) >= lowest:
            sign = self._ahead.pop()
            decided = sign == ("||" if left.number else "&&")
            left = _apply(
                sign, left, self._binary(level + 1, live and not decided, depth + 1), live
            )
        return left

    def _operand(self, live: bool, depth: int) -> _Value:
        if depth > 2 * MAX_NESTING:
            raise ValueError("it is nested too deeply")
        word = self._ahead[-1]
        if word == "(":
            self._ahead.pop()
            value = self.conditional(live, depth + 1)
            self.expect(")")
            return value
        if word in ("+", "-", "~", "!"):
            self._ahead.pop()
            number, unsigned = self._operand(live, depth + 1)
            if word == "!":
                return _Value(int(not number))
            return _wrapped({"+": number, "-": -number, "~": ~number}[word], unsigned)
        if match := _INTEGER.fullmatch(word):
            number = int(word[: match.start("suffix")], 8 if match["octal"] else 0)
            value = _wrapped(number, "u" in match["suffix"].lower() or number >= 2**63)
        elif re.fullmatch(r"'[ -\[\]-~]'", word):
            value = _Value(ord(word[1]))
        elif word.isidentifier():
            value = _Value(0)
        else:
            raise self._unexpected()
        self._ahead.pop()
        return value


def _apply(sign: str, left: _Value, right: _Value, live: bool) -> _Value:
    if sign in ("&&", "||"):
        return _Value(int((all if sign == "&&" else any)([left.number, right.number])))
    if sign in ("<<", ">>"):
        # gcc shifts the other way for a negative count.
        count = min(abs(right.number), 64)
        leftwards = (sign == "<<") == (right.number >= 0)
        return _wrapped(left.number << count if leftwards else left.number >> count, left.unsigned)
    unsigned = left.unsigned or right.unsigned
    first, second = (_wrapped(value.number, unsigned).number for value in (left, right))
    if sign in _COMPARISONS:
        return _Value(int(_COMPARISONS[sign](first, second)))
    if sign in "/%" and not second:
        if live:
            raise ValueError("division by zero")
        return _Value(0, unsigned)
    return _wrapped(_ARITHMETIC[sign](first, second), unsigned)
