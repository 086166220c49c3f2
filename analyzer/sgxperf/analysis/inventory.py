"""What a trace's small tables say about the machine, the enclaves and their interfaces."""

import signal
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from sgxperf.analysis.interfaces import Binding
from sgxperf.analysis.result import (
    EnclaveSummary,
    Environment,
    ImageSummary,
    InterfaceEntry,
    NotMeasured,
    SignalCount,
    SlotPressure,
    SourceLine,
    Usage,
)
from sgxperf.analysis.roles import is_from_sdk
from sgxperf.analysis.status import status_name
from sgxperf.edl.model import Location
from sgxperf.trace.page_touches import has_working_set
from sgxperf.trace.reading import Trace
from sgxperf.trace.selection import SelectedTrace

_TOPICS = {"aex": "asynchronous exits", "allow_lists": "allow lists", "working_set": "working set"}


def environment(trace: Trace) -> Environment:
    def distinct(values: Iterable[str | None]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, values)))

    processes = trace.processes.values()
    machine = trace.environment
    return Environment(
        recorded_at=machine.recorded_at,
        recorder_version=machine.recorder_version,
        executables=distinct(process.executable for process in processes),
        process_count=len(processes),
        runtime=", ".join(distinct(process.runtime for process in processes)) or None,
        runtime_version=", ".join(distinct(p.runtime_version for p in processes)) or None,
        mode=", ".join(distinct(process.mode for process in processes)) or None,
        cpu=machine.cpu,
        cpu_count=machine.cpu_count,
        microcode=machine.microcode,
        kernel=machine.kernel,
        load=machine.load,
    )


def not_measured(binding: Binding, selection: SelectedTrace) -> Iterator[NotMeasured]:
    trace = binding.trace
    # Where the recorder's reason is a flag to add, that flag would gain nothing in simulation.
    modes = {process.mode for process in trace.processes.values()} - {None}
    is_simulated = bool(modes) and modes <= {"simulation", "stand-in"}
    for measurement in trace.measurements.values():
        if measurement.method is None and not (
            measurement.topic == "allow_lists" and binding.interfaces
        ):
            topic = _TOPICS.get(measurement.topic, measurement.topic)
            reason = measurement.reason or "the trace gives no reason"
            is_absent = measurement.topic in ("aex", "paging") and is_simulated
            is_absent &= reason.startswith("record with")
            yield NotMeasured(topic, "only on SGX hardware" if is_absent else reason)
    if has_working_set(trace):
        yield NotMeasured("true timings", "the working-set estimator distorts them")
    enclaves = [trace.enclaves[id_] for id_ in selection.enclave_ids]
    if any(enclave.create_duration_ns is None for enclave in enclaves):
        yield NotMeasured("enclave creation", "the recorder did not time it")
    unbound = {e.image_id for e in enclaves if not e.status} - binding.interfaces.keys()
    functions = [f for f in trace.functions.values() if f.image_id in unbound]
    if any(function.name is None for function in functions):
        yield NotMeasured("call names", "the binary is stripped; give --edl")
    if functions:
        yield NotMeasured("pointer and buffer checks", "they need --edl")


def interface_entries(binding: Binding) -> dict[int, InterfaceEntry]:
    """By function id."""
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
        entries[function.id] = InterfaceEntry(
            id=function.id,
            kind=function.kind,
            index=function.call_index,
            name=function.label,
            is_public=is_public,
            allowed=allowed,
            from_sdk=is_from_sdk(function.label, imported_from),
            declaration=declaration,
            location=_source_line(declaration.location) if declaration else None,
        )
    return entries


def _source_line(location: Location) -> SourceLine:
    path, here = location.file, Path.cwd()
    return SourceLine(
        str(path.relative_to(here) if path.is_relative_to(here) else path), location.line
    )


def images(
    binding: Binding,
    selection: SelectedTrace,
    entries: Mapping[int, InterfaceEntry],
    usages: Mapping[int, Usage],
) -> tuple[ImageSummary, ...]:
    trace = binding.trace
    instances = Counter(trace.enclaves[id_].image_id for id_ in selection.enclave_ids)
    by_image = defaultdict(list)
    for function_id, entry in entries.items():
        by_image[trace.functions[function_id].image_id].append(entry)
    return tuple(
        ImageSummary(
            id=image.id,
            name=image.label,
            path=image.path,
            instances=instances[image.id],
            tcs_count=image.tcs_count,
            tcs_max=image.tcs_max,
            tcs_policy=image.tcs_policy,
            entries=tuple(by_image[image.id]),
            interface=binding.interfaces.get(image.id),
            usage=usages[image.id],
        )
        for image in trace.images.values()
        if image.id in instances
    )


def enclaves(
    selection: SelectedTrace, calls: Mapping[int, int], pressures: Mapping[int, SlotPressure]
) -> tuple[EnclaveSummary, ...]:
    trace = selection.trace
    return tuple(
        EnclaveSummary(
            id=enclave.id,
            image_id=enclave.image_id,
            pid=trace.processes[enclave.process_id].pid,
            path=trace.images[enclave.image_id].path,
            failure=status_name(enclave.status) if enclave.status else None,
            size_bytes=enclave.size_bytes,
            create_thread_id=enclave.create_thread_id,
            create_start_ns=enclave.create_start_ns and enclave.create_start_ns - trace.start_ns,
            create_ns=enclave.create_duration_ns,
            destroy_ns=enclave.destroy_duration_ns,
            calls=calls.get(enclave.id, 0),
            pressure=pressures.get(enclave.id),
        )
        for enclave in trace.enclaves.values()
        if enclave.id in selection.enclave_ids
    )


def signals(selection: SelectedTrace) -> tuple[SignalCount, ...]:
    trace = selection.trace
    tids = {trace.threads[id_].tid for id_ in selection.thread_ids}
    in_time = selection.in_windows(np.array([each.time_ns for each in trace.signals], np.int64))
    counts = Counter(
        (trace.processes[each.process_id].pid, each.number)
        for each, is_in_time in zip(trace.signals, in_time.tolist(), strict=True)
        if is_in_time
        and each.process_id in selection.process_ids
        and (each.tid in tids or not selection.selection.threads)
    )
    names = {known.value: known.name for known in signal.Signals}
    return tuple(
        SignalCount(pid, number, names.get(number, f"signal {number}"), count)
        for (pid, number), count in counts.most_common()
    )
