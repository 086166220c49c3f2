"""Commands to run next, which keep the user's view of the traces."""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.support.messages import Word, typed

if TYPE_CHECKING:
    from sgxperf.analysis.topics import Analysis
    from sgxperf.diagnosis.result import Report

# Each flag, and where its value is kept. `check` takes all that `analyze` does.
_OF_ANALYZE = {
    "--edl": "edl",
    "-I": "search_path",
    "-D": "defines",
    "--from": "from_ns",
    "--to": "to_ns",
    "--phase": "phase",
    "--pid": "pid",
    "--thread": "thread",
    "--enclave": "enclave",
    "--call": "call",
    "--config": "config",
    "--weight": "weight",
    "--target": "target",
    "--transition-ns": "transition_ns",
    "--epc-size": "epc_size",
}
_FLAGS = {
    "analyze": {**_OF_ANALYZE, "--per": "per"},
    "check": {**_OF_ANALYZE, "--per": "per", "--no-timings": "no_timings"},
}


def repeating(arguments: argparse.Namespace, command: str, *words: Word) -> str:
    return typed("sgxperf", command, *words, *_given(arguments, _FLAGS[command]))


def baseline_step(traces: Sequence[Word], arguments: argparse.Namespace) -> str:
    writing = repeating(arguments, "check", "--write-baseline", "baseline.json", *traces)
    return f"{writing}  # to hold this state in CI"


def doctor_step(command: Sequence[str]) -> str:
    """`env` only starts the program that matters."""
    started = filter(shutil.which, command[1:] if Path(command[0]).name == "env" else ())
    return typed("sgxperf", "doctor", next(started, command[0]))


def step_after_report(
    report: Report, trace: Path, arguments: argparse.Namespace, recording: Sequence[str] = ()
) -> str:
    """`recording` is what `record` would be given to make the trace again, if that is known."""
    analysis = report.analysis
    # Without it `check` refuses the trace, such as that of a server which Ctrl-C has ended.
    allowing = () if analysis.run.completeness.is_complete else ("--allow-incomplete",)
    leading = (*report.to_fix, *report.findings)
    if rule := next((finding.rule.name for finding in leading if not finding.minor), None):
        if report.is_fatal:
            return f"sgxperf explain {rule}"
        new = "newer.db" if trace.name == "new.db" else "new.db"
        again = typed("sgxperf", "record", "-o", new, *(recording or _like_the_trace(analysis)))
        comparing = repeating(arguments, "check", trace, new, *allowing)
        return f"sgxperf explain {rule}  # after the fix: {again}; {comparing}"
    if not (analysis.calls.functions or analysis.memory.working_set or analysis.functions):
        return doctor_step(recording[recording.index("--") + 1 :] if recording else ["./app"])
    return baseline_step([trace, *allowing], arguments)


def _like_the_trace(analysis: Analysis) -> list[str]:
    """Each of these slows the program, so the two sides of a comparison must have the same."""
    results = {
        "--stacks": analysis.stacks,
        "--methods": analysis.functions,
        "--working-set": analysis.memory.working_set,
    }
    return [*(flag for flag, result in results.items() if result), "--", "./app"]


def _given(arguments: argparse.Namespace, flags: dict[str, str]) -> Iterator[str]:
    for flag, name in flags.items():
        given = getattr(arguments, name, None)
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                yield flag
            elif value is not None and value is not False:
                yield from (flag, f"{value}ns" if flag in ("--from", "--to") else str(value))
