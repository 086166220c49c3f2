"""Decides which EDL belongs to which enclave image, and names functions from it.

An EDL numbers its calls, so a stale one would misname them silently. Whatever the trace knows
(names, counts, flags, and which ecalls the enclave let in) is therefore compared first, and a match
that is not the only one is refused.
"""

import dataclasses
import enum
import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sgxperf import edl, units
from sgxperf.errors import InputError
from sgxperf.grouping import grouped
from sgxperf.runtimes.runtime import Kind
from sgxperf.trace.call_names import folded, without_shared_names
from sgxperf.trace.entry_attempts import EntryAttempt, contradiction, entry_attempts
from sgxperf.trace.model import Function, Image
from sgxperf.trace.reading import Trace

_KINDS: tuple[Kind, ...] = ("ecall", "ocall")
_Conflicts = Iterator[tuple[object, str]]  # the place in the EDL, and what differs
_STALE = "Give the EDL and search path that the enclave was built from."


@dataclass(frozen=True)
class Binding:
    """`trace` has the EDLs' names, flags and allow lists, and a function for each declaration."""

    trace: Trace
    interfaces: Mapping[int, edl.Interface] = field(default_factory=dict)  # by image id
    declarations: Mapping[int, edl.Function] = field(default_factory=dict)  # by function id
    notes: tuple[str, ...] = ()  # for the user: what could not be checked, or differs harmlessly


class Evidence(enum.IntEnum):
    """How well a match is supported, once nothing contradicts it."""

    SHAPE = 0
    HOST_NAMES = 1  # the EDL's base name, or its own ocalls; enclaves often share those
    ECALL_NAMES = 2


def bind_interfaces(
    trace: Trace, edls: Sequence[edl.Interface | tuple[str, edl.Interface]]
) -> Binding:
    """Each EDL may come with the enclave file that it is for. Raises InputError."""
    binding = _bound(trace, edls)
    functions = without_shared_names(binding.trace.functions)
    notes = binding.notes
    if labels := [function.label for function in folded(functions, trace.images)]:
        notes += (
            f"the linker folded the identical bridges of {units.listed(labels)}, so their names"
            " are lost; --edl tells them apart",
        )
    return dataclasses.replace(binding, trace=binding.trace.with_functions(functions), notes=notes)


def _bound(trace: Trace, edls: Sequence[edl.Interface | tuple[str, edl.Interface]]) -> Binding:
    matcher = Matcher(trace)
    # A trace without calls has a more useful thing to say than that an EDL does not fit.
    if not edls or not matcher.functions:
        return Binding(trace)
    loose = {}
    for entry in edls:
        if isinstance(entry, tuple):
            matcher.bind_to_file(*entry)
        else:
            loose[entry.path.resolve()] = entry
    matcher.bind_by_evidence(list(loose.values()))
    return _apply(trace, matcher.bound, matcher.functions)


def _declared(interface: edl.Interface, kind: Kind) -> tuple[edl.Function, ...]:
    return interface.ecalls if kind == "ecall" else interface.ocalls


def _declaration(interface: edl.Interface, function: Function) -> edl.Function | None:
    declared = _declared(interface, function.kind)
    return declared[function.call_index] if 0 <= function.call_index < len(declared) else None


def _lacks_ecall_names(functions: Iterable[Function]) -> bool:
    return not any(function.name and function.kind == "ecall" for function in functions)


class Matcher:
    """Compares EDLs with the images of one trace."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.bound: dict[int, edl.Interface] = {}
        in_order = sorted(trace.functions.values(), key=lambda f: (f.kind, f.call_index))
        self.functions = grouped((function.image_id, function) for function in in_order)
        # An enclave that was never created or called says nothing about its interface.
        self.images = [image for image in trace.images.values() if image.id in self.functions]

    def bind_to_file(self, file: str, interface: edl.Interface) -> None:
        images = [image for image in self.trace.images.values() if _is_named(image, file)]
        if not images:
            listing = ", ".join(map(self.title, self.trace.images.values()))
            raise InputError(
                f"{self.trace.path}: no enclave is named {file}", f"It has: {listing}."
            )
        if len({image.path for image in images}) > 1:
            raise self._ambiguous(interface, images)
        for image in images:
            if conflict := next(self.conflicts(interface, image), None):
                raise InputError(conflict, _STALE)
            self._bind(interface, image)

    def bind_by_evidence(self, interfaces: list[edl.Interface]) -> None:
        """The best-supported matches go first, which may leave the others only one choice."""
        fits = {
            interface.path: {
                image: self.evidence(interface, image)
                for image in self.images
                if not any(self.conflicts(interface, image))
            }
            for interface in interfaces
        }
        given = {interface.path.resolve() for interface in self.bound.values()}
        waiting = [interface for interface in interfaces if interface.path.resolve() not in given]
        while waiting:
            choices = [(each, *self._best(fits[each.path])) for each in waiting]
            choices.sort(key=lambda choice: (-choice[1], len(choice[2])))
            interface, evidence, images = choices[0]
            if not images:
                self._bind_to_uncalled(interface, list(fits[interface.path]))
            elif len(images) > 1 and evidence < Evidence.ECALL_NAMES:
                raise self._ambiguous(interface, images)
            for image in images:
                rivals = [each for each, rank, own in choices if rank == evidence and own == images]
                if len(rivals) > 1:
                    raise self._contested(image, rivals[0], rivals[1])
                self._bind(interface, image)
            waiting.remove(interface)

    def _best(self, fits: Mapping[Image, Evidence]) -> tuple[int, list[Image]]:
        free = {image: rank for image, rank in fits.items() if image.id not in self.bound}
        best = max(free.values(), default=-1)
        return best, [image for image, rank in free.items() if rank == best]

    def _bind(self, interface: edl.Interface, image: Image) -> None:
        earlier = self.bound.setdefault(image.id, interface)
        if earlier.path.resolve() != interface.path.resolve():
            raise self._contested(image, earlier, interface)

    def _bind_to_uncalled(self, interface: edl.Interface, taken: list[Image]) -> None:
        """An EDL that is left over is an error, unless an enclave was created but never called."""
        unbound = [image for image in self.images if image.id not in self.bound]
        created = {e.image_id for e in self.trace.enclaves.values() if e.status == 0}
        if not unbound and created - {image.id for image in self.images}:
            return
        if taken and not unbound:
            raise self._contested(taken[0], self.bound[taken[0].id], interface)
        conflicts = [list(self.conflicts(interface, image)) for image in unbound or self.images]
        hint = _STALE
        if len(self.images) > 1 and not taken:
            hint = f"It matches no other enclave of the trace either. {hint}"
        raise InputError(min(conflicts, key=len)[0], hint)

    def conflicts(self, interface: edl.Interface, image: Image) -> Iterator[str]:
        for compare in (self._compare_names, self._compare_counts, self._compare_entries):
            for where, what in compare(interface, image):
                yield f"{where}: does not match {self.title(image)} in {self.trace.path}: {what}"

    def _compare_names(self, interface: edl.Interface, image: Image) -> _Conflicts:
        functions = self.functions.get(image.id, [])
        uses = Counter(function.name for function in functions)
        for function in functions:
            declaration = _declaration(interface, function)
            if not declaration:
                continue
            where, what = declaration.location, f"{function.kind} {function.call_index}"
            if function.name:
                # A linker that folds identical bridges gives several functions one name.
                is_folded = uses[function.name] > 1 and interface.find(function.name)
                if not (is_folded or _same(function, image, declaration, interface)):
                    there = repr(function.name)
                    yield where, f"{what} is {declaration.name} here, but {there} in the trace"
            elif function.is_private == declaration.public:
                here, there = ("public", "private") if declaration.public else ("private", "public")
                yield where, f"{what}, {declaration.name}, is {here} here, but {there} in the trace"

    def _compare_counts(self, interface: edl.Interface, image: Image) -> _Conflicts:
        for kind, count in zip(_KINDS, (image.ecall_count, image.ocall_count), strict=True):
            declared = _declared(interface, kind)
            where = declared[-1].location if declared else f"{interface.path}:1"
            here = f"the number of {kind}s is {len(declared)} here, with imports"
            if count is None:
                for function in self.functions.get(image.id, []):
                    if function.kind == kind and self._exists_beyond(function, len(declared)):
                        yield where, f"{here}, but the trace has {kind} {function.call_index}"
            elif count != len(declared):
                if 0 <= count < len(declared):
                    where = declared[count].location
                yield where, f"{here}, but {count} in the trace"

    def _compare_entries(self, interface: edl.Interface, image: Image) -> _Conflicts:
        if not _lacks_ecall_names(self.functions.get(image.id, [])):
            return
        for each in self._entry_attempts:
            ecall = _declaration(interface, each.ecall)
            ocall = _declaration(interface, each.ocall) if each.ocall else None
            is_declared = each.ecall.image_id == image.id and (ocall or not each.ocall)
            if ecall and is_declared and (cause := contradiction(each, ecall, ocall)):
                yield (ocall or ecall).location, cause

    @functools.cached_property
    def _entry_attempts(self) -> list[EntryAttempt]:
        return list(entry_attempts(self.trace))

    def _exists_beyond(self, function: Function, count: int) -> bool:
        """A program may try an index that its enclave lacks, but cannot succeed."""
        if not count <= function.call_index < self.trace.runtime.first_reserved_index:
            return False
        return bool(function.name) or function.kind == "ocall" or function.id in self._succeeded

    @functools.cached_property
    def _succeeded(self) -> set[int]:
        chunks = (np.unique(c.function_id[c.status == 0]).tolist() for c in self.trace.calls())
        return set(itertools.chain.from_iterable(chunks))

    def evidence(self, interface: edl.Interface, image: Image) -> Evidence:
        named = [
            declaration
            for function in self.functions[image.id]
            if function.name and (declaration := _declaration(interface, function))
        ]
        if sum(each.kind == "ecall" for each in named) == len(interface.ecalls) > 0:
            return Evidence.ECALL_NAMES
        own = any(each.location.file == interface.path for each in named)
        return Evidence.HOST_NAMES if own or image.interface == interface.prefix else Evidence.SHAPE

    def title(self, image: Image) -> str:
        """The shortest name that `--edl NAME=EDL` takes for this image alone."""
        for name in filter(None, [image.label, image.path]):
            if sum(_is_named(other, name) for other in self.trace.images.values()) == 1:
                return name
        return f"image#{image.id}"

    def _ambiguous(self, interface: edl.Interface, images: list[Image]) -> InputError:
        titles = [self.title(image) for image in images]
        return InputError(
            f"{interface.path}: fits more than one enclave of {self.trace.path}: "
            + ", ".join(titles),
            f"Say which, as in --edl {titles[0]}={interface.path}",
        )

    def _contested(self, image: Image, first: edl.Interface, second: edl.Interface) -> InputError:
        return InputError(
            f"{first.path} and {second.path} both fit {self.title(image)} in {self.trace.path}",
            f"Give one EDL for each enclave, as in --edl {self.title(image)}={first.path}",
        )


def _is_named(image: Image, file: str) -> bool:
    """By the end of its path, since a trace is often read on another machine."""
    ending = "/" + file.removeprefix("./").lstrip("/")
    return file == f"image#{image.id}" or f"/{image.path}".endswith(ending)


def _same(function: Function, image: Image, other: edl.Function, interface: edl.Interface) -> bool:
    """Whole bridge names are compared too: for sgx-perf's traces, the prefix is a guess."""
    bridge = f"{image.interface}_{function.name}"
    return function.name == other.name or (
        function.kind == "ocall" and bridge == f"{interface.prefix}_{other.name}"
    )


def _apply(
    trace: Trace, bound: Mapping[int, edl.Interface], recorded: Mapping[int, list[Function]]
) -> Binding:
    functions, declarations, notes = dict(trace.functions), {}, []
    new_ids = itertools.count(max(functions) + 1)
    for image_id, interface in bound.items():
        image = trace.images[image_id]
        known = {(f.kind, f.call_index): f for f in recorded.get(image_id, [])}
        indices = {ecall.name: ecall.index for ecall in interface.ecalls}
        if image.ecall_count is None and _lacks_ecall_names(known.values()):
            notes.append(
                f"{interface.path}: the ecall names could not be checked, as the trace has neither"
                f" the names nor the number of the ecalls of {image.label}"
            )
        for declaration in (*interface.ecalls, *interface.ocalls):
            kind, index = declaration.kind, declaration.index
            function = known.get((kind, index)) or Function(
                next(new_ids), image_id, kind, index, None, None, None
            )
            if function.is_private == declaration.public:
                notes.append(
                    f"{declaration.location}: {declaration.name} was"
                    f" {'private' if function.is_private else 'public'} when the trace was recorded"
                )
            functions[function.id] = _described(function, declaration, indices)
            declarations[function.id] = declaration
    return Binding(trace.with_functions(functions), dict(bound), declarations, tuple(notes))


def _described(
    function: Function, declaration: edl.Function, ecall_indices: Mapping[str, int]
) -> Function:
    """What was recorded stands; the EDL fills the gaps."""
    is_private, allowed = function.is_private, function.allowed_ecall_indices
    if function.kind == "ecall" and is_private is None:
        is_private = not declaration.public
    if function.kind == "ocall" and allowed is None:
        allowed = tuple(sorted({ecall_indices[name] for name in declaration.allow}))
    return dataclasses.replace(
        function,
        name=declaration.name,
        is_private=is_private,
        is_switchless=function.is_switchless or declaration.transition_using_threads,
        allowed_ecall_indices=allowed,
    )
