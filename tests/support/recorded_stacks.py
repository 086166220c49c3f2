"""Records the program with known stacks, and reads the stacks back with plain SQLite."""

from collections import Counter
from dataclasses import dataclass

from support.paths import ROOT
from support.programs import build_program
from support.recording import meta, rows, run_traced

SOURCES = ROOT / "tests" / "stacks" / "programs"
WITH_STACKS = {"SGXPERF_STACKS": 1}


@dataclass(frozen=True)
class Taken:
    """A sample, or the stack at an ocall."""

    call: str | None
    side: str
    quality: str
    weight: int
    stack_id: int | None
    path: tuple[str | None, ...]  # the functions' names, the outermost first


def known_program():
    return build_program(SOURCES / "known")


def record(folder, *words, app=None, env=None):
    result = run_traced(
        [app or known_program().app, *words], folder, env={**WITH_STACKS, **(env or {})}
    )
    assert result.stderr == ""
    trace = folder / "trace.db"
    assert (meta(trace)["state"], meta(trace)["lost_events"]) == ("finished", 0)
    assert rows(trace, "PRAGMA foreign_key_check") == []
    return trace


def frames_by_stack(trace, columns="m.name"):
    frames = {None: ()}
    for stack_id, parent_id, *values in rows(
        trace,
        f"""SELECT s.id, parent_id, {columns} FROM stacks s JOIN stack_frames f ON f.id = frame_id
            JOIN methods m ON m.id = method_id ORDER BY s.id""",
    ):
        frames[stack_id] = (*frames[parent_id], values[0] if len(values) == 1 else tuple(values))
    return frames


def _taken(trace, sql):
    paths = frames_by_stack(trace)
    return [Taken(*row, paths[row[-1]]) for row in rows(trace, sql)]


def samples(trace):
    return _taken(
        trace,
        """SELECT name, side, quality, weight_ns, stack_id
           FROM samples LEFT JOIN calls ON id = call_id ORDER BY time_ns""",
    )


def ocall_stacks(trace):
    return _taken(
        trace,
        """SELECT name, 'enclave', quality, weight, stack_id
           FROM ocall_stacks JOIN calls ON id = call_id ORDER BY id""",
    )


def weights_by_path(taken):
    weights = Counter()
    for each in taken:
        weights[each.path] += each.weight
    return weights


def gaps(trace):
    return [reason for (reason,) in rows(trace, "SELECT reason FROM stack_gaps")]
