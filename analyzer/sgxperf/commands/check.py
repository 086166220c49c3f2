"""Compare two runs, and exit with 1 if the second is a regression.

Each side is a trace, a folder or quoted glob of traces of repeated runs, or a baseline.
Two JSON results of `sgxperf bench` can be compared too.
Counts, failures, findings and the interface are compared from one run a side; timings from five.

examples:
  sgxperf check before.db after.db
  sgxperf check --write-baseline baseline.json runs/ --edl enclave.edl
  sgxperf check baseline.json runs/ --edl enclave.edl -o summary.md -o junit.xml
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.options.failing import add_incomplete_flag
from sgxperf.commands.options.output import (
    STDOUT,
    add_all_flag,
    add_format_flag,
    add_output_flag,
    output_files,
)
from sgxperf.commands.options.rules import add_rule_flags
from sgxperf.commands.options.selection import add_edl_flags, add_selection_flags, selection_from
from sgxperf.commands.support.analysing import analysed
from sgxperf.commands.support.messages import close, say, typed
from sgxperf.commands.support.next_steps import baseline_step, repeating
from sgxperf.errors import InputError

if TYPE_CHECKING:
    from sgxperf.gate.policy import Policy
    from sgxperf.gate.profile import Profile
    from sgxperf.gate.result import Comparison
    from sgxperf.rulekit.context import Weights

_FORMATS = {".md": "markdown", ".xml": "junit", ".json": "json", ".html": "html"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s BASE NEW [options]\n"
        "       %(prog)s --base TRACE... --new TRACE... [options]\n"
        "       %(prog)s --write-baseline FILE TRACE... [options]"
    )
    parser.add_argument("sides", nargs="*", help=argparse.SUPPRESS)
    for side in ("base", "new"):
        parser.add_argument(
            f"--{side}",
            nargs="+",
            action="extend",
            metavar="TRACE",
            help=f"the runs of {side.upper()}, one by one",
        )
    parser.add_argument(
        "--write-baseline", type=Path, metavar="FILE", help="compare nothing; write a baseline"
    )
    parser.add_argument("--per", metavar="CALL", help="take figures per call of this function")
    parser.add_argument(
        "--no-timings",
        action="store_true",
        help="leave timings out of the baseline or the comparison; budgets still hold",
    )
    add_incomplete_flag(parser)
    add_format_flag(parser, _FORMATS.values())
    add_output_flag(parser, _FORMATS)
    add_all_flag(parser)
    parser.add_argument(
        "--base-edl",
        action="append",
        default=[],
        metavar="[ENCLAVE_FILE=]EDL",
        help="the EDL that BASE's traces were built from; --edl is NEW's",
    )
    add_edl_flags(parser)
    add_selection_flags(parser)
    add_rule_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from dataclasses import replace

    from sgxperf.diagnosis.config import load_config
    from sgxperf.gate.comparison import compare
    from sgxperf.gate.inputs import files_of
    from sgxperf.gate.policy import policy_from
    from sgxperf.render.formats import comparison_as
    from sgxperf.render.output_file import protect_inputs, write_file
    from sgxperf.render.terminal.comparison import show_comparison

    config = load_config(arguments.config, arguments.weight, arguments.target)
    policy = policy_from(config)
    loader = _Loader(arguments, config.weights, policy)
    if arguments.write_baseline:
        return _write_baseline(arguments, loader)
    words = _sides(arguments)
    base_files, new_files = map(files_of, words)
    outputs = output_files(arguments, _FORMATS)
    for path in outputs:
        protect_inputs(path)
    comparison = compare(
        loader.load_base(base_files),
        loader.load(new_files, arguments.edl),
        replace(policy, per=arguments.per or policy.per),
        labels=(_label(words[0]), _label(words[1])),
        allow_incomplete=arguments.allow_incomplete,
        with_timings=not arguments.no_timings,
        notes=loader.notes,
    )
    # The files come first, so that `| head` cannot prevent them; but their failure hides nothing.
    try:
        for path, format_name in outputs.items():
            write_file([comparison_as(comparison, format_name)], path, "the comparison")
    finally:
        if arguments.format == "text":
            show_comparison(comparison, arguments.all)
        else:
            sys.stdout.buffer.write(comparison_as(comparison, arguments.format))
    if outputs or arguments.format == "text":
        close(_next_step(comparison, words, base_files[0], new_files[0], arguments), list(outputs))
    return 1 if comparison.failures else 0


def _next_step(
    comparison: Comparison,
    words: Sequence[list[str]],
    base_file: Path,
    new_file: Path,
    arguments: argparse.Namespace,
) -> str:
    from sgxperf.gate.inputs import is_baseline

    if is_baseline(new_file):
        again = repeating(arguments, "check", *words[0], *words[1], "-o", "comparison.html")
        return f"{again}  # the two sides in full"
    if comparison.failures or is_baseline(base_file):
        return f"{repeating(arguments, 'analyze', new_file)}  # what to fix"
    return baseline_step(words[1], arguments)


class _Loader:
    def __init__(self, arguments: argparse.Namespace, weights: Weights, policy: Policy) -> None:
        self._arguments, self._weights, self._policy = arguments, weights, policy
        self.notes: list[str] = []

    def load_base(self, files: Sequence[Path]) -> Profile:
        """NEW's EDL would hide any widening, so BASE gets it only if it has no names of its own."""
        from sgxperf.gate.inputs import is_baseline

        edls, base_edls = self._arguments.edl, self._arguments.base_edl
        profile = self.load(files, base_edls)
        is_stripped = any(subject.is_unnamed for subject in profile.subjects())
        if is_stripped and edls and not base_edls and not is_baseline(files[0]):
            self.notes.append("--edl named the stripped BASE too. If it changed, give --base-edl.")
            return self.load(files, edls)
        return profile

    def load(self, files: Sequence[Path], edls: list[str]) -> Profile:
        from sgxperf.gate.baseline import read_baseline
        from sgxperf.gate.inputs import is_baseline
        from sgxperf.gate.profile import joined

        if not is_baseline(files[0]):
            return joined([self._summarise(file, edls) for file in files])
        profile, unknown = read_baseline(files[0])
        if selection_from(self._arguments).describe() not in ("", profile.selection):
            raise InputError(
                f"{files[0]}: was written with another selection, and cannot be selected from",
                "Give the selection that the baseline was written with, or write it again.",
            )
        self.notes += [f"{files[0]}: the unknown measure {n} was not compared." for n in unknown]
        return profile

    def _summarise(self, path: Path, edls: list[str]) -> Profile:
        from sgxperf.diagnosis.report import build_report
        from sgxperf.gate.summary import summarise
        from sgxperf.render.text import period_words, run_words

        arguments = argparse.Namespace(**{**vars(self._arguments), "edl": edls})
        with analysed(path, arguments, self._weights) as analysis:
            # Findings that a crash had hidden would look resolved, or new.
            report = build_report(analysis, self._weights, withhold=False)
            if not analysis.calls.functions and not (
                analysis.functions and analysis.functions.calls
            ):
                raise InputError(
                    f"{path}: holds no calls, so there is nothing to compare",
                    "`sgxperf analyze` gives the likely reasons.",
                )
            run = analysis.run
            gap = (
                None
                if run.completeness.is_complete
                else f"{path.name}: {run_words.completeness(run)}"
            )
            period = f"{path.name}: {period_words.period(run.period)}" if run.period else None
            return summarise(report, self._policy.finding_share, gap, period)


def _sides(arguments: argparse.Namespace) -> tuple[list[str], list[str]]:
    from sgxperf.gate.inputs import is_baseline

    words, base, new = arguments.sides, arguments.base, arguments.new
    if base or new:
        if not (words and base and new) and (base or words) and (new or words):
            return base or words, new or words
    elif len(words) == 2 or (len(words) > 2 and is_baseline(Path(words[0]))):
        return words[:1], words[1:]
    elif len(words) > 2 and is_baseline(Path(words[-1])):
        return words[:-1], words[-1:]
    raise InputError(
        "cannot tell BASE from NEW" if len(words) > 2 else "check needs two sides, BASE and NEW",
        "Give two traces, folders or baselines, or --base TRACE... --new TRACE...",
    )


def _label(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{words[0]} and {len(words) - 1} more"


def _write_baseline(arguments: argparse.Namespace, loader: _Loader) -> int:
    from sgxperf import units
    from sgxperf.gate.baseline import encode_baseline
    from sgxperf.gate.inputs import files_of
    from sgxperf.render.output_file import protect_inputs, write_file

    path: Path = arguments.write_baseline
    protect_inputs(path, renews=("baseline", "bench result"))
    others = (arguments.base, arguments.new, arguments.base_edl, arguments.output)
    if not arguments.sides or any(others) or arguments.format != "text":
        raise InputError(
            "--write-baseline takes the traces of one side, and writes nothing else",
            "For example: sgxperf check --write-baseline baseline.json trace.db",
        )
    profile = loader.load(files_of(arguments.sides), arguments.edl)
    if profile.incomplete and not arguments.allow_incomplete:
        raise InputError(profile.incomplete[0], "Record it again, or give --allow-incomplete.")
    for period in profile.periods:
        say(f"note: {period}")
    if arguments.no_timings:
        profile = profile.without_timings()
    if path == STDOUT:
        sys.stdout.buffer.write(encode_baseline(profile))
        return 0
    write_file([encode_baseline(profile)], path, "the baseline")
    runs = units.counted(profile.runs, "run")
    later = f"{repeating(arguments, 'check', path, 'new.db')}  # after sgxperf record -o new.db ..."
    close(later, state=f"wrote {typed(path)} from {runs}")
    return 0
