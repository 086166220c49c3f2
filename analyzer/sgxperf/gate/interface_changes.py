"""Finds where the interface of NEW lets the host do more than that of BASE."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from sgxperf import units
from sgxperf.gate.measures import USER_CHECK, WIDER_INTERFACE
from sgxperf.gate.profile import Entry
from sgxperf.gate.result import Check, Status
from sgxperf.gate.subjects import Subject
from sgxperf.rulekit.rule import InterfaceAspect

Interface = Mapping[Subject, Entry]

_INHERITED = "like the calls that it replaces"


def judge_interface(base: Interface, new: Interface) -> Iterator[Check]:
    for kind in ("ecall", "ocall"):
        yield from _added_and_removed(kind, base, new)
    gone = [entry for name, entry in base.items() if name not in new]
    were_allowed = {ecall for entry in gone for ecall in entry.allow or ()}
    come = [entry for name, entry in new.items() if name not in base]
    has_new_pointers = {
        kind: bool(_pointers(kind, come) - _pointers(kind, gone)) for kind in ("ecall", "ocall")
    }
    for name, entry in sorted(new.items()):
        # A new call starts from nothing; its being there at all is judged above.
        earlier = base.get(name, Entry(entry.kind, allow=(), user_check=()))
        if earlier.public is not None and entry.public not in (None, earlier.public):
            words = "public" if entry.public else "private"
            yield _check(name, "fail" if entry.public else "improved", f"is now {words}")
        if added := _beyond(entry.allow, earlier.allow):
            if name not in base and were_allowed.issuperset(entry.allow or ()):
                yield _check(name, "warn", f"allows {added}, {_INHERITED}")
            else:
                yield _check(name, "fail", f"now allows {added}")
        if removed := _beyond(earlier.allow, entry.allow):
            yield _check(name, "improved", f"no longer allows {removed}")
        # By number, since renaming a parameter changes nothing.
        if entry.user_check is not None and earlier.user_check is not None:
            if len(entry.user_check) > len(earlier.user_check):
                pointers = _beyond(entry.user_check, earlier.user_check)
                words = f"takes {pointers} as user_check"
                if name in base or has_new_pointers[entry.kind]:
                    yield _check(name, "fail", f"now {words}", USER_CHECK)
                else:
                    yield _check(name, "warn", f"{words}, {_INHERITED}", USER_CHECK)
            elif len(entry.user_check) < len(earlier.user_check):
                pointers = _beyond(earlier.user_check, entry.user_check)
                yield _check(name, "improved", f"no longer takes {pointers} as user_check")


def _pointers(kind: str, entries: Iterable[Entry]) -> Counter[str]:
    """By name: nothing else shows that a new call took its pointer over from a removed one."""
    return Counter(name for each in entries if each.kind == kind for name in each.user_check or ())


def _added_and_removed(kind: str, base: Interface, new: Interface) -> Iterator[Check]:
    added = {n: e for n, e in sorted(new.items()) if e.kind == kind and n not in base}
    removed = {n: e for n, e in sorted(base.items()) if e.kind == kind and n not in new}

    def public_count(entries: Interface) -> int:
        return sum(entry.public is not False for entry in entries.values())

    is_wider = len(added) > len(removed) or public_count(added) > public_count(removed)
    for name, entry in added.items():
        what = {True: "public ", False: "private ", None: ""}[entry.public] + kind
        if is_wider:
            yield _check(name, "fail", f"is a new {what}")
        else:
            replaced = units.listed(list(map(str, removed)))
            yield _check(name, "warn", f"is a new {what}, in place of {replaced}")
    for name in removed if not added else ():
        yield _check(name, "improved", "is no longer in the interface")


def _beyond(names: tuple[str, ...] | None, others: tuple[str, ...] | None) -> str:
    if names is None or others is None:
        return ""
    return units.listed([name for name in names if name not in others])


def _check(name: Subject, status: Status, words: str, rule: str = WIDER_INTERFACE) -> Check:
    return Check(rule, (name,), status, f"{name} {words}")


def unknown_aspects(base: Interface, new: Interface) -> list[str]:
    """What could not be compared, because a side does not know it."""
    shared = [(base[name], new[name]) for name in base.keys() & new.keys()]
    aspects: tuple[tuple[str, InterfaceAspect, str | None], ...] = (
        ("private ecalls", "public", "ecall"),
        ("allow lists", "allow", "ocall"),
        ("user_check pointers", "parameters", None),
    )
    return [
        words
        for words, aspect, kind in aspects
        if any(not e.knows(aspect) for pair in shared for e in pair if kind in (e.kind, None))
    ]
