"""Tells sleeps on a mutex from those on a condition variable, where their stacks were taken."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sgxperf.analysis.functions.result import FunctionProfile
from sgxperf.analysis.locks.result import SleepGroup, Synchronisation
from sgxperf.runtimes.runtime import Runtime, SleepKind

_ByEcall = dict[int | None, Counter[SleepKind]]


def sleep_groups(
    locks: Synchronisation, profile: FunctionProfile | None, runtime: Runtime
) -> tuple[SleepGroup, ...]:
    counts: _ByEcall = defaultdict(Counter)
    times_ns: _ByEcall = defaultdict(Counter)
    for path in profile.paths if profile and locks.sleeps else ():
        name = path.frame.name
        if locks.roles.get(path.function_id or 0) != "sleep" or name in runtime.thread_ocalls:
            continue
        if runtime.waits_on_condition(name):
            continue
        kinds = (runtime.sleeping_functions.get(each.frame.name) for each in path.outwards())
        kind: SleepKind = next(filter(None, kinds), "lock")
        counts[path.ecall_id][kind] += path.figures.calls or 0
        times_ns[path.ecall_id][kind] += path.figures.total_ns
    groups = (
        part
        for group in locks.groups
        for part in _split(group, counts[group.ecall_id], times_ns[group.ecall_id])
    )
    return _added_up(groups)


def _split(
    group: SleepGroup, counts: Counter[SleepKind], times_ns: Counter[SleepKind]
) -> Iterator[SleepGroup]:
    if group.kind != "lock" or not (counts.total() and times_ns.total()):
        yield group
        return
    for kind, count in counts.items():
        share, time_share = count / counts.total(), times_ns[kind] / times_ns.total()
        yield SleepGroup(
            kind, group.ecall_id, round(group.count * share), round(group.slept_ns * time_share)
        )


def _added_up(groups: Iterable[SleepGroup]) -> tuple[SleepGroup, ...]:
    whole: dict[tuple[SleepKind, int | None], SleepGroup] = {}
    for group in groups:
        known = whole.get(key := (group.kind, group.ecall_id), replace(group, count=0, slept_ns=0))
        count, slept_ns = known.count + group.count, known.slept_ns + group.slept_ns
        whole[key] = replace(known, count=count, slept_ns=slept_ns)
    return tuple(sorted((g for g in whole.values() if g.count), key=lambda g: -g.slept_ns))
