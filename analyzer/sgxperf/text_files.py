"""Decodes the text files that people write, however their editor or shell saved them."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgxperf.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_BYTE_ORDER_MARK = "\ufeff"
_CTRL_Z = "\x1a"  # DOS's end of file, which `copy a+b` still appends


@dataclass(frozen=True)
class SavedText:
    """A file's text, with what it takes to save a changed one in the same way."""

    text: str  # line endings as saved; bytes that are not UTF-8 as surrogates
    encoding: str
    before: str
    after: str

    def encode(self, text: str) -> bytes:
        return (self.before + text + self.after).encode(self.encoding, "surrogateescape")

    @property
    def plain(self) -> str:
        """For those who only read. All our syntaxes are ASCII, so a legacy code page can be only
        in comments and remarks, where U+FFFD does no harm."""
        text = self.text.encode(errors="surrogateescape").decode(errors="replace")
        return text.replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes, name: object) -> SavedText:
    """`name` says in an error where the bytes are from."""
    # It goes by the byte order mark, or else by the zeros around a first ASCII character.
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data[0] == 0xFF else "-be"
    try:
        whole = data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name}: this is not valid {encoding}: at byte {error.start:,}, {error.reason}",
            "Check that it is the right file and is whole, and save it as UTF-8.",
        ) from None
    unmarked = whole.lstrip(_BYTE_ORDER_MARK)
    text = unmarked.rstrip(_CTRL_Z)
    return SavedText(text, encoding, whole[: len(whole) - len(unmarked)], unmarked[len(text) :])


def read_text(path: Path, what: str, most_mib: int) -> str:
    """`what` is such as "a baseline". It opens the file once, so that may be a pipe."""
    with path.open("rb") as file:
        data = file.read((most_mib << 20) + 1)
    if len(data) > most_mib << 20:
        raise InputError(
            f"{path}: larger than {most_mib} MiB, the limit for {what}",
            "Check that it is the right file.",
        )
    return decode(data, path).plain


def start_of(path: Path) -> str:
    """Enough of any file's text to tell what kind it is; empty if it is no text."""
    with path.open("rb") as file:
        data = file.read(2048)
    try:
        return decode(data, path).plain
    except InputError:
        return ""


def parse_json(text: str) -> Any:
    """Raises ValueError."""
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
