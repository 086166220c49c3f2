"""Say where a recorded run's time went, what to fix first and what that will gain.

examples:
  sgxperf analyze trace.db --edl enclave.edl
  sgxperf analyze trace.db --target skylake --format json
  sgxperf analyze login.db search.db --edl enclave.edl --fix-edl | patch -p0
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.fail_flags import add_fail_flags, chosen_from, exit_status
from sgxperf.commands.rule_flags import add_rule_flags, whole_number
from sgxperf.commands.selection_flags import (
    add_edl_flags,
    add_selection_flags,
    open_selected,
    selection_from,
)
from sgxperf.errors import InputError

if TYPE_CHECKING:
    from sgxperf.analysis.result import Analysis
    from sgxperf.rules.finding import Report
    from sgxperf.rules.weights import Weights

_DEFAULT_TRACE = Path("trace.db")
_DEFAULT_REPORT = Path("report.html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [TRACE] [--edl EDL] [options]"
    parser.add_argument(
        "traces",
        nargs="*",
        type=Path,
        metavar="TRACE",
        help=f"the trace (default: {_DEFAULT_TRACE}); --fix-edl takes several",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=f"the report (default: {_DEFAULT_REPORT})"
    )
    parser.add_argument(
        "--format",
        choices=["text", "json", "sarif"],
        default="text",
        help="what goes to stdout; json and sarif write no report unless -o is given",
    )
    parser.add_argument("--no-report", action="store_true", help="print the summary only")
    parser.add_argument("--all", action="store_true", help="print every finding, call and thread")
    parser.add_argument(
        "--min-count",
        type=whole_number,
        default=0,
        metavar="N",
        help="neither list nor advise on the speed of calls made fewer than N times",
    )
    parser.add_argument(
        "--fix-edl",
        action="store_true",
        help="print only a diff that makes ecalls private and trims allow lists",
    )
    add_edl_flags(parser)
    add_selection_flags(parser)
    add_rule_flags(parser)
    add_fail_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.gate.acceptance import accepter
    from sgxperf.gate.policy import policy_from
    from sgxperf.rules.config import load_config
    from sgxperf.rules.report import build_report

    config = load_config(arguments.config, arguments.weight, arguments.target)
    weights, policy, fail_on = config.weights, policy_from(config), chosen_from(arguments)
    traces = arguments.traces or [_DEFAULT_TRACE]
    if arguments.fix_edl:
        return _fix_edl(traces, arguments, weights)
    if len(traces) > 1:
        raise InputError(
            f"{len(traces)} traces were given, but only --fix-edl takes several",
            "Analyse them one at a time.",
        )
    output = _report_path(traces[0], arguments)
    analysis = _analyse(traces[0], arguments, weights, with_pictures=output is not None)
    report = build_report(analysis, weights, arguments.min_count, accepter(policy, analysis))
    # The report comes first, so that `| head` cannot prevent it; but its failure hides no summary.
    try:
        output = output and _write_report(report, output, is_named=bool(arguments.output))
    finally:
        if arguments.format == "json":
            from sgxperf.render.json_report import render_json

            print(render_json(report))
        elif arguments.format == "sarif":
            from sgxperf.render.sarif import render_sarif

            print(render_sarif(report))
        else:
            from sgxperf.render.terminal import show_report

            show_report(report, arguments.all)
        sys.stdout.flush()
    if arguments.format == "text":
        from sgxperf.render.terminal import show_next_steps

        show_next_steps(report, output)
    return exit_status(report, fail_on, arguments.allow_incomplete)


def _write_report(report: Report, path: Path, is_named: bool) -> Path | None:
    """Only a report that the user named must be written: a read-only folder is no error."""
    from sgxperf.render.html import write_report

    try:
        write_report(report, path)
    except InputError as error:
        if is_named:
            raise
        print(f"sgxperf: warning: {error}. {error.hint}", file=sys.stderr)
        return None
    return path


def _report_path(trace: Path, arguments: argparse.Namespace) -> Path | None:
    from sgxperf.render.output_file import protect_inputs

    if arguments.no_report and arguments.output:
        raise InputError("--no-report and -o contradict each other", "Leave one out.")
    if arguments.no_report or (arguments.format != "text" and not arguments.output):
        return None
    output: Path = arguments.output or _DEFAULT_REPORT
    if output.suffix == ".sarif":
        raise InputError(f"{output}: -o names the HTML report", f"Use --format sarif > {output}")
    protect_inputs(output, [trace, *(Path(edl.rpartition("=")[2]) for edl in arguments.edl)])
    return output


def _analyse(
    path: Path, arguments: argparse.Namespace, weights: Weights, with_pictures: bool = False
) -> Analysis:
    from sgxperf.analysis.run import analyse
    from sgxperf.render.console import progress
    from sgxperf.rules.weights import analysis_settings

    settings = analysis_settings(
        weights, arguments.transition_ns, arguments.target, arguments.epc_size
    )
    with (
        open_selected(path, arguments) as (binding, selection),
        progress(binding.trace.call_count) as advance,
    ):
        return analyse(binding, selection, settings, with_pictures=with_pictures, advance=advance)


def _fix_edl(traces: list[Path], arguments: argparse.Namespace, weights: Weights) -> int:
    from sgxperf.edl.source import printable
    from sgxperf.rules.narrowing import narrowed_interfaces

    if not arguments.edl:
        raise InputError("--fix-edl needs the file to fix", "Name it with --edl.")
    if selection_from(arguments).describe():
        raise InputError(
            "--fix-edl takes no selection: the interface must allow all that the program does",
            "Leave the selection out.",
        )
    if arguments.output or arguments.format != "text":
        raise InputError("--fix-edl prints a diff, and no report or JSON", "Redirect it with >.")
    analyses = [_analyse(path, arguments, weights) for path in traces]
    if not any(analysis.calls for analysis in analyses):
        raise InputError(
            f"{traces[0]}: holds no calls, so it cannot tell what the interface needs",
            "Analyse it without --fix-edl to see the likely reasons.",
        )
    notes = [
        f"{analysis.trace_path} is incomplete, so it may have missed a use"
        for analysis in analyses
        if not analysis.completeness.is_complete
    ]
    rewrites = list(narrowed_interfaces(analyses))
    for rewrite in rewrites:
        sys.stdout.buffer.write(rewrite.diff)
        notes += [f"{each.function.name} stays as it is: {each.reason}" for each in rewrite.skipped]
    if any(rewrite.diff for rewrite in rewrites):
        notes.append("this depends on the workload: review it, then apply it with `patch -p0`")
    else:
        notes.append("there is nothing to narrow")
    for note in notes:
        print(f"sgxperf: {printable(note)}", file=sys.stderr)
    return 0
