"""A profile as a JSON file to commit: sorted, a line for each fact, and no path or date."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

from sgxperf.analysis.functions.result import FrameKind
from sgxperf.errors import InputError, printable
from sgxperf.file_kinds import BASELINE_FORMAT, BENCH_FORMAT
from sgxperf.gate.bench_results import baseline_fields
from sgxperf.gate.call_trees import DEEPEST, Estimate, Source, Step, StepPath, TreeSummary
from sgxperf.gate.measures import MEASURES
from sgxperf.gate.profile import BENCHMARK_SELECTION, Entry, KnownFinding, Metrics, Profile, Values
from sgxperf.gate.subjects import OF_THE_RUN, Subject, SubjectKind
from sgxperf.text_files import parse_json, read_text

# Raised when a key changes its meaning. A new measure needs no new version.
VERSION = 1
MAX_RUNS = 1000
_LARGEST_VALUE = 1 << 63
# One call for each 2**63 of another; below it, a ratio of two values could overflow or vanish.
_SMALLEST_VALUE = 1 / _LARGEST_VALUE
_HOW_TO_WRITE = "Write one with `sgxperf check --write-baseline FILE TRACE`."
_LEVELS = {"metrics": 2, "profile": 2}
_TYPE_WORDS = {dict: "an object", list: "a list", str: "text", int: "an integer", bool: "a boolean"}

_T = TypeVar("_T")


class _Malformed(Exception):
    pass


def encode_baseline(profile: Profile) -> bytes:
    document = {
        "format": BASELINE_FORMAT,
        "version": VERSION,
        "runs": profile.runs,
        "selection": profile.selection,
        "incomplete": list(profile.incomplete),
        **_known(periods=list(profile.periods) or None, window=profile.is_window or None),
        **_known(busy=profile.was_busy or None),
        "environment": profile.environment,
        "interface": {
            call.label: _known(
                kind=entry.kind, public=entry.public, allow=entry.allow, user_check=entry.user_check
            )
            for call, entry in sorted(profile.interface.items())
        },
        "findings": [
            _known(
                rule=finding.rule,
                category=finding.category,
                calls=[call.label for call in finding.calls],
                title=finding.title,
                significant=finding.significant,
                remark=finding.remark,
            )
            for finding in profile.findings
        ],
        "metrics": {
            measure: {
                s.label: each[0] if len(set(each)) == 1 else each for s, each in values.items()
            }
            for measure, values in profile.metrics.items()
        },
    }
    if profile.tree:
        document["profile"] = _tree_fields(profile.tree)
    members = (
        f"  {json.dumps(key)}: {_laid_out(value, _LEVELS.get(key, 1), '  ')}"
        for key, value in document.items()
    )
    return ("{\n" + ",\n".join(members) + "\n}\n").encode()


def _tree_fields(tree: TreeSummary) -> dict[str, object]:
    """A row ends in kind, name, time and margin. A path's begins with its depth, from 1."""
    return {
        "source": tree.source,
        "floor_ns": tree.floor_ns,
        "functions": [[*step, *time] for step, time in sorted(tree.functions.items())],
        "paths": [[len(path), *path[-1], *time] for path, time in sorted(tree.paths.items())],
    }


def _known(**facts: object) -> dict[str, object]:
    return {key: value for key, value in facts.items() if value is not None}


def _laid_out(value: object, levels: int, indent: str) -> str:
    """The first `levels` levels have a member a line."""
    if not (levels and value and isinstance(value, dict | list)):
        return json.dumps(value)
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{json.dumps(k)}: {_laid_out(v, levels - 1, inner)}" for k, v in value.items()]
    else:
        lines = [_laid_out(member, levels - 1, inner) for member in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def read_baseline(path: Path) -> tuple[Profile, list[str]]:
    """The profile, and the measures in the file that this version does not know."""
    text = read_text(path, "a baseline", most_mib=64)
    try:
        document = parse_json(text)
    except ValueError as error:
        if "\n<<<<<<< " in "\n" + text:
            raise InputError(f"{path}: has an unresolved merge conflict", _HOW_TO_WRITE) from None
        raise InputError(f"{path}: not a valid baseline: {error}", _HOW_TO_WRITE) from None
    if isinstance(document, dict) and document.get("format") == BENCH_FORMAT:
        document = baseline_fields(document, path) | {"format": BASELINE_FORMAT, "version": VERSION}
    if not isinstance(document, dict) or document.get("format") != BASELINE_FORMAT:
        raise InputError(f"{path}: this JSON is not a baseline", _HOW_TO_WRITE)
    try:
        if (version := _member(document, "version", int)) != VERSION:
            raise InputError(
                f"{path}: a baseline of version {version}; this sgxperf reads version {VERSION}",
                "Upgrade sgxperf, or write the baseline again.",
            )
        return _profile(document), [name for name in document["metrics"] if name not in MEASURES]
    except _Malformed as error:
        message = printable(f"{path}: not a valid baseline: {error}")
        raise InputError(message, _HOW_TO_WRITE) from None


def _profile(document: dict[str, Any]) -> Profile:
    runs = _member(document, "runs", int)
    if not 1 <= runs <= MAX_RUNS:
        raise _Malformed(f"runs must be from 1 to {MAX_RUNS}")
    environment = _member(document, "environment", dict)
    interface = _member(document, "interface", dict)
    selection = _optional(document, "selection", str)
    # The file gives no kinds, but it lists every call under "interface".
    known = {subject.label: subject for subject in (*map(Subject, interface), *OF_THE_RUN)}
    other_kind: SubjectKind = "benchmark case" if selection == BENCHMARK_SELECTION else "function"

    def subject_of(label: str) -> Subject:
        return known.get(label) or Subject(label, other_kind)

    return Profile(
        runs=runs,
        selection=selection,
        environment={topic: _member(environment, topic, str) for topic in environment},
        incomplete=_names(document, "incomplete"),
        interface={Subject(name): _entry(_member(interface, name, dict)) for name in interface},
        findings=tuple(_findings(_member(document, "findings", list))),
        metrics=_metrics(_member(document, "metrics", dict), runs, subject_of),
        tree=_tree(_member(document, "profile", dict)) if "profile" in document else None,
        periods=_names(document, "periods") if "periods" in document else (),
        is_window=bool(_optional(document, "window", bool)),
        was_busy=bool(_optional(document, "busy", bool)),
    )


def _tree(fields: dict[str, Any]) -> TreeSummary:
    if fields.get("source") not in get_args(Source):
        raise _Malformed("the source of the profile must be stacks or methods")
    paths: dict[StepPath, Estimate] = {}
    path: StepPath = ()
    for row in _member(fields, "paths", list):
        step, time = _timed_step(_typed(row, list, "each path")[1:])
        if not 1 <= _typed(row[0], int, "the depth of a path") <= min(len(path) + 1, DEEPEST):
            raise _Malformed(f"the path to {step.name} has an impossible depth")
        path = (*path[: row[0] - 1], step)
        paths[path] = time
    functions = dict(map(_timed_step, _member(fields, "functions", list)))
    return TreeSummary(fields["source"], _time_ns(fields.get("floor_ns")), paths, functions)


def _timed_step(row: Any) -> tuple[Step, Estimate]:
    if len(_typed(row, list, "each function")) != 4 or row[0] not in get_args(FrameKind):
        raise _Malformed("each row of the profile must have a kind, a name, a time and a margin")
    return Step(row[0], _typed(row[1], str, "a name")), Estimate(*map(_time_ns, row[2:]))


def _time_ns(value: object) -> int:
    if type(value) is not int or not 0 <= value <= _LARGEST_VALUE:
        raise _Malformed("each time of the profile must be an integer, 0 or more")
    return value


def _entry(fields: dict[str, Any]) -> Entry:
    if fields.get("kind") not in ("ecall", "ocall"):
        raise _Malformed("the kind of a call must be ecall or ocall")
    allow, user_check = (
        _names(fields, k) if k in fields else None for k in ("allow", "user_check")
    )
    return Entry(fields["kind"], _optional(fields, "public", bool), allow, user_check)


def _findings(items: list[Any]) -> Iterator[KnownFinding]:
    for item in items:
        fields = _typed(item, dict, "each finding")
        rule, category, title = (_member(fields, k, str) for k in ("rule", "category", "title"))
        significant = _member(fields, "significant", bool)
        calls = tuple(map(Subject, _names(fields, "calls")))
        remark = _optional(fields, "remark", str)
        # Earlier baselines lack the key. What they stored as the title can no longer change.
        if not remark and calls and title.startswith(f"{calls[0]} fails with "):
            remark = f"it{title.removeprefix(calls[0].label)}"
        yield KnownFinding(rule, category, calls, title, significant, remark)


def _metrics(tables: dict[str, Any], runs: int, subject_of: Callable[[str], Subject]) -> Metrics:
    return {
        measure: {
            subject_of(label): _values(value, runs, measure, label)
            for label, value in _member(tables, measure, dict).items()
        }
        for measure in MEASURES
        if measure in tables or measure in ("count", "failed")
    }


def _values(value: Any, runs: int, measure: str, subject: str) -> Values:
    values = tuple(value) if isinstance(value, list) else (value,) * runs
    if len(values) != runs:
        raise _Malformed(f"{measure} of {subject} has {len(values)} values for {runs} runs")
    numbers = [v for v in values if type(v) in (int, float) and 0 <= v <= _LARGEST_VALUE]
    if any(0 < number < _SMALLEST_VALUE for number in numbers):
        raise _Malformed(f"{measure} of {subject} is impossibly small")
    unmeasured = values.count(None) if MEASURES[measure].kind == "timing" else 0
    if len(numbers) + unmeasured != runs:
        raise _Malformed(f"{measure} of {subject} must be a number, 0 or more")
    return values


def _typed(value: object, wanted: type[_T], what: str) -> _T:
    if type(value) is not wanted:
        raise _Malformed(f"{what} must be {_TYPE_WORDS[wanted]}")
    return value


def _member(fields: dict[str, Any], key: str, wanted: type[_T]) -> _T:
    if key not in fields:
        raise _Malformed(f"{key} is missing")
    return _typed(fields[key], wanted, key)


def _optional(fields: dict[str, Any], key: str, wanted: type[_T]) -> _T | None:
    return None if fields.get(key) is None else _member(fields, key, wanted)


def _names(fields: dict[str, Any], key: str) -> tuple[str, ...]:
    return tuple(_typed(name, str, f"each of {key}") for name in _member(fields, key, list))
