"""Chooses the configuration file that each enclave was signed with.

Many enclaves have the same settings, so a match alone does not make a file this enclave's.
"""

import filecmp
from pathlib import Path
from typing import NamedTuple

from sgxperf.diagnosis.config_patch import differences_from, read_configuration
from sgxperf.discovery import edls
from sgxperf.discovery.choice import NONE_FOUND, Choice, one_of
from sgxperf.discovery.neighbourhood import Neighbourhood, Ring
from sgxperf.edl import Interface
from sgxperf.errors import InputError
from sgxperf.file_names import from_here
from sgxperf.runtimes.configuration import Configuration, Values
from sgxperf.trace.layout import read_layouts
from sgxperf.trace.model import Image
from sgxperf.trace.reading import Trace
from sgxperf.trace.signing import Signing, read_signings

_MOST_READINGS = 100  # in each ring
_REMEDY = "Name the right one to `sgxperf analyze --fix-config`."


class _Candidate(NamedTuple):
    path: Path
    rank: tuple[bool, bool, int]  # the lowest is the likeliest
    is_named: bool  # as this enclave's would be, so that damage to it is worth telling
    doubt: str | None  # why it is not taken even if it matches


class ConfigurationFinder:
    def __init__(self, trace: Trace, near: Neighbourhood) -> None:
        self._near, self._configuration = near, trace.runtime.configuration
        self._images = trace.images
        self._signings = read_signings(trace, read_layouts(trace))

    def knows(self, image: Image) -> bool:
        """Whether the trace has the settings to compare a file with."""
        return bool(self._signings[image.id].values)

    def choose(self, image: Image, edl: Path | None) -> Choice:
        refusals, unproven = list[str](), list[str]()
        signing, ending = self._signings[image.id], self._configuration.file_ending
        for ring in self._near.rings(image, ending, [edl] if edl else []):
            # One that has changed since the signing must not be replaced by another project's.
            if refusals and not ring.is_own:
                break
            matching: dict[_Candidate, Values] = {}
            for each in self._candidates(image, edl, ring):
                try:
                    values = _matching_values(each, signing, self._configuration)
                except InputError as error:
                    if not each.doubt:
                        refusals.append(f"{error}.")
                    continue
                if values is not None and each.doubt:
                    unproven.append(f"{each.path} has its settings, but {each.doubt}.")
                elif values is not None:
                    matching[each] = values
            if matching:
                best = min(each.rank for each in matching)
                return one_of({c.path: v for c, v in matching.items() if c.rank == best}, _REMEDY)
        return Choice(refusal=[*refusals, *unproven, f"{NONE_FOUND}."][0])

    def _candidates(self, image: Image, edl: Path | None, ring: Ring) -> list[_Candidate]:
        """The likeliest first."""
        own_names = _names(image)
        other_names = set().union(*map(_names, self._images.values())) - own_names
        candidates = []
        for path, depth in ring.depths.items():
            doubt = None
            if self._lies_with_another_edl(path, image, edl):
                doubt = "lies beside another EDL"
            elif _is_named_for(path, other_names):
                doubt = "is named for another enclave"
            elif not (edl or ring.is_own):
                doubt = "without the EDL nothing ties it to this enclave"
            rank = bool(doubt), not _is_named_for(path, own_names), depth
            is_named = _is_named_for(path, own_names) or ".config." in path.name.lower()
            candidates.append(_Candidate(from_here(path), rank, is_named, doubt))
        return sorted(candidates, key=lambda each: each.rank)[:_MOST_READINGS]

    def _lies_with_another_edl(self, path: Path, image: Image, edl: Path | None) -> bool:
        def may_be_own(other: Path) -> bool:
            if edl is None:
                return image.interface in (None, Interface(other).prefix)
            try:
                return filecmp.cmp(other, edl, shallow=False)
            except OSError:
                return False

        beside = [each for each in self._near.files_in(path.parent) if each.suffix == edls.ENDING]
        return bool(beside) and not any(map(may_be_own, beside))


def _matching_values(
    candidate: _Candidate, signing: Signing, configuration: Configuration
) -> Values | None:
    """None for a file of another kind. Raises InputError for one that is not this enclave's."""
    path = candidate.path
    try:
        text = read_configuration(path).text
    except InputError:
        if candidate.is_named:
            raise
        return None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not configuration.telltale.search(text):
        if candidate.is_named:
            configuration.read(text, path)  # raises what is wrong with it
        return None
    stated = configuration.read(text, path)
    if difference := next(differences_from(signing, stated, configuration), None):
        raise InputError(f"it was not signed with {path}: {difference}")
    return configuration.complete(stated)


def _names(image: Image) -> set[str]:
    """Such as `wallet` for libwallet.signed.so."""
    stem = image.label.partition(".")[0].lower()
    return {stem, stem.removeprefix("lib"), (image.interface or stem).lower()}


def _is_named_for(path: Path, names: set[str]) -> bool:
    return path.name.partition(".")[0].lower().removesuffix("_config") in names
