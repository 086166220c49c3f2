"""Tells when the hooks' cost drowns a profile, and which functions to leave out.

That cost is taken out as an average, so a fraction of it stays as an error in every time. The
hooks also keep the optimiser from inlining small functions.
"""

import re
from collections import Counter
from collections.abc import Sequence

from sgxperf.analysis.functions import cpp_names
from sgxperf.analysis.functions.own_code import OwnCode
from sgxperf.analysis.functions.result import CallPath, Drowning, Frame, MethodStats

# A function is small if its own time is under this many times the cost of its hooks.
_SMALL_FACTOR = 8
# Their hooks drown one side of a thread if they cost this share of its functions' time.
_DROWNING_SHARE = 0.2
# Less than either of these is a corner that does not matter. The share is of all that side's time.
_LEAST_HOOKS_NS, _LEAST_SHARE = 1_000_000, 0.02
_CULPRIT_SHARE = 0.005  # of the calls of small functions
_PLAIN_NAME = re.compile(r"[\w:]+")  # it needs no quotes in a shell or a Makefile


def find_drowning(
    methods: Sequence[MethodStats], paths: Sequence[CallPath], cost_ns: int, own_code: OwnCode
) -> Drowning | None:
    # A function that leads to an ecall or ocall tells where that comes from, so it has to stay.
    crossing: set[CallPath | None] = set()
    for path in reversed(paths):
        if path.frame.is_call or path in crossing:
            crossing.add(path.parent)
    needed = {path.frame for path in crossing if path}
    small = [
        method
        for method in methods
        if method.figures.own_ns < _SMALL_FACTOR * cost_ns * _calls(method)
        and method.frame not in needed
    ]
    if not _is_drowned(methods, small, cost_ns):
        return None
    least_calls = _CULPRIT_SHARE * sum(map(_calls, small))
    small.sort(key=_calls, reverse=True)
    culprits = [small[0], *(method for method in small[1:] if _calls(method) >= least_calls)]
    calls = sum(map(_calls, culprits))
    frames = tuple(method.frame for method in culprits)
    # The function whose time is drowned may look small too, so only the culprits may be left out.
    kept = {method.frame for method in methods} - set(frames)
    return Drowning(frames, calls, calls * cost_ns, *_exclusions(frames, kept, own_code))


def _calls(method: MethodStats) -> int:
    return method.figures.calls or 0


def _is_drowned(methods: Sequence[MethodStats], small: Sequence[MethodStats], cost_ns: int) -> bool:
    """Each thread and side is judged alone: one that only waits would dilute the others."""
    own_ns: Counter[tuple[int, str]] = Counter()
    hooks_ns: Counter[tuple[int, str]] = Counter()
    for method in methods:
        for thread_id, figures in method.by_thread.items():
            own_ns[thread_id, method.frame.kind] += figures.own_ns
    for method in small:
        for thread_id, figures in method.by_thread.items():
            hooks_ns[thread_id, method.frame.kind] += (figures.calls or 0) * cost_ns
    for side in ("enclave", "host"):
        threads = [key for key in own_ns if key[1] == side]
        drowned_ns = sum(hooks_ns[k] for k in threads if hooks_ns[k] >= _DROWNING_SHARE * own_ns[k])
        if drowned_ns >= max(_LEAST_HOOKS_NS, _LEAST_SHARE * sum(own_ns[k] for k in threads)):
            return True
    return False


def _exclusions(
    culprits: Sequence[Frame], kept: set[Frame], own_code: OwnCode
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[Frame, ...]]:
    """The texts for files and for functions, and the culprits that neither can single out."""
    kept_names = [cpp_names.qualified(frame.name) for frame in kept if frame.owner == "user"]
    files, names, to_mark = [], [], []
    for frame in culprits:
        name = cpp_names.qualified(frame.name)
        if name not in frame.name:  # gcc spells a template's arguments, which then lie between
            name = "::" + name.rpartition("::")[2]
        is_plain = frame.is_named and _PLAIN_NAME.fullmatch(name)
        if folder := frame.file and own_code.library_folder(frame.file):
            files.append(folder)
        elif is_plain and not any(name in other for other in kept_names):
            names.append(name)
        else:
            to_mark.append(frame)
    return tuple(dict.fromkeys(files)), tuple(dict.fromkeys(names)), tuple(to_mark)
