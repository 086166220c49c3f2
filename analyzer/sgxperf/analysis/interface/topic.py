"""Lists each image's ecalls and ocalls, from its EDL where there is one."""

from collections import Counter

from sgxperf.analysis.interface.result import ImageSummary, InterfaceEntry, Interfaces, SourceLine
from sgxperf.analysis.interface.usage import UsageCounter
from sgxperf.analysis.streaming import Accumulator
from sgxperf.analysis.streaming.roles import PROFILER_OCALL
from sgxperf.edl.model import Location
from sgxperf.file_names import from_here
from sgxperf.grouping import grouped
from sgxperf.trace.edl_binding import Binding


class InterfaceTopic(Accumulator[Interfaces]):
    needs = (UsageCounter,)

    def result(self) -> Interfaces:
        trace, binding, selection = self.trace, self.scope.binding, self.scope.selection
        entries, usages = _entries(binding), self.results.of(UsageCounter)
        instances = Counter(trace.enclaves[id_].image_id for id_ in selection.enclave_ids)
        by_image = grouped((trace.functions[id_].image_id, e) for id_, e in entries.items())
        images = tuple(
            ImageSummary(
                **vars(image),
                instances=instances[image.id],
                entries=tuple(by_image[image.id]),
                edl=binding.interfaces.get(image.id),
                usage=usages[image.id],
            )
            for image in trace.images.values()
            if image.id in instances
        )
        unselected = frozenset(trace.functions) - selection.function_ids
        return Interfaces(images, entries, unselected, binding.notes)


def _entries(binding: Binding) -> dict[int, InterfaceEntry]:
    functions = binding.trace.functions.values()
    ecall_names = {(f.image_id, f.call_index): f.label for f in functions if f.kind == "ecall"}
    entries = {}
    for function in sorted(functions, key=lambda f: (f.kind, f.call_index)):
        declaration = binding.declarations.get(function.id)
        is_public = None if function.is_private is None else not function.is_private
        allowed = None
        if function.allowed_ecall_indices is not None:
            allowed = tuple(
                ecall_names.get((function.image_id, index), f"ecall#{index}")
                for index in function.allowed_ecall_indices
            )
        imported_from = None
        if declaration:
            # The EDL may be newer than the trace, and it is what the user can edit.
            is_ecall = function.kind == "ecall"
            is_public = declaration.public if is_ecall else None
            allowed = None if is_ecall else declaration.allow
            is_own = declaration.location.file == binding.interfaces[function.image_id].path
            imported_from = "" if is_own else declaration.location.file.name
        if not binding.trace.runtime.has_nested_ecalls:
            is_public, allowed = (True, None) if function.kind == "ecall" else (None, ())
        entries[function.id] = InterfaceEntry(
            id=function.id,
            kind=function.kind,
            index=function.call_index,
            name=function.label,
            is_public=is_public,
            allowed=allowed,
            from_sdk=function.label == PROFILER_OCALL
            or binding.trace.runtime.is_own_call(function.label, imported_from),
            declaration=declaration,
            location=_source_line(declaration.location) if declaration else None,
        )
    return entries


def _source_line(location: Location) -> SourceLine:
    return SourceLine(str(from_here(location.file)), location.line)
