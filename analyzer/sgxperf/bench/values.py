"""A parameter's value, a whole number or a word, as people write it."""

import re
from fractions import Fraction

Value = int | str

_FACTORS = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10, "": 1}
_NUMBER = re.compile(r"([0-9]{1,18}(?:\.[0-9]{1,9})?) ?(?:([KMG])(?:iB)?)?", re.IGNORECASE)


def parse_value(text: str) -> Value:
    """4096, 4K and 4KiB are one number. Anything else is a word."""
    if found := _NUMBER.fullmatch(text):
        number = Fraction(found[1]) * _FACTORS[(found[2] or "").upper()]
        if number.denominator == 1:
            return int(number)
    return text


def show_value(name: str, value: Value) -> str:
    """As `parse_value` reads it. Keys are known by their plain number of bits."""
    if isinstance(value, str) or not value or name == "bits":
        return str(value)
    return next(f"{value // step}{unit}" for unit, step in _FACTORS.items() if value % step == 0)
