"""Each enclave file with its ecalls and ocalls, as plain data."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from sgxperf.edl.model import Function as Declaration
from sgxperf.edl.model import Interface
from sgxperf.runtimes.runtime import Kind
from sgxperf.trace.model import Image


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class InterfaceEntry:
    """An ecall or ocall of an image, called or not. The EDL tells, else the enclave's symbols."""

    id: int
    kind: Kind
    index: int
    name: str
    is_public: bool | None
    allowed: tuple[str, ...] | None  # the ecalls that an ocall allows
    from_sdk: bool  # imported from an EDL that the user cannot change
    declaration: Declaration | None
    location: SourceLine | None


@dataclass(frozen=True)
class Usage:
    """How the whole run, whatever is selected, called the ecalls of one image. By name."""

    root_ecalls: set[str] = field(default_factory=set)  # called outside the enclave's own ocalls
    nested_ecalls: dict[str, Counter[str]] = field(default_factory=dict)  # counts, by ocall
    # Called from inside another enclave's ocall, so deep that one of its own may have been open.
    untraceable_ecalls: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class ImageSummary(Image):
    """An enclave file, with what it declares and how the run used it."""

    instances: int
    entries: tuple[InterfaceEntry, ...]
    edl: Interface | None = field(repr=False)
    usage: Usage


@dataclass(frozen=True)
class Interfaces:
    images: tuple[ImageSummary, ...]  # of the selected enclaves
    entries: Mapping[int, InterfaceEntry]  # of every image, by function id
    unselected_function_ids: frozenset[int]  # left out by --call
    warnings: tuple[str, ...]  # from matching the EDLs to the trace

    @property
    def selected_entries(self) -> list[tuple[ImageSummary, InterfaceEntry]]:
        """Those of the selected enclaves, each with its image."""
        return [(image, entry) for image in self.images for entry in image.entries]
