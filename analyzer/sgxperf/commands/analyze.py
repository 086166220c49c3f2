"""Say where a recorded run's time went, what to fix first and what that will gain.

examples:
  sgxperf analyze trace.db --edl enclave.edl
  sgxperf analyze trace.db --target skylake --format json
  sgxperf analyze login.db search.db --edl enclave.edl --fix-edl | patch -p0
  sgxperf analyze trace.db --fix-config Enclave/Enclave.config.xml | patch -p0
"""

import argparse
from pathlib import Path

from sgxperf.commands.options.failing import chosen_from, exit_status
from sgxperf.commands.options.output import add_format_flag, add_output_flag
from sgxperf.commands.options.report import DEFAULT_REPORT, REPORT_ENDINGS, add_report_flags
from sgxperf.commands.options.selection import DEFAULT_TRACE
from sgxperf.commands.support.config_fixing import fix_config
from sgxperf.commands.support.edl_fixing import fix_edl
from sgxperf.commands.support.messages import close, typed
from sgxperf.commands.support.next_steps import step_after_report
from sgxperf.commands.support.reporting import Reporter
from sgxperf.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [TRACE] [--edl EDL] [options]"
    parser.add_argument(
        "traces",
        nargs="*",
        type=Path,
        metavar="TRACE",
        help=f"the trace (default: {DEFAULT_TRACE}); --fix-edl and --fix-config take several",
    )
    add_output_flag(parser, REPORT_ENDINGS, f"{DEFAULT_REPORT}, with --format text")
    add_format_flag(parser, ["json", "sarif", "github-sarif"])
    add_report_flags(parser)
    parser.add_argument(
        "--fix-edl",
        action="store_true",
        help="print only a diff that makes ecalls private and trims allow lists",
    )
    parser.add_argument(
        "--fix-config",
        type=Path,
        metavar="FILE",
        help="print only a diff that sizes the heap, stacks and thread slots in the enclave's "
        "configuration",
    )


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.diagnosis.config import load_config

    config = load_config(arguments.config, arguments.weight, arguments.target)
    traces = arguments.traces or [DEFAULT_TRACE]
    if arguments.fix_config or arguments.fix_edl:
        _check_diff_comes_alone(arguments)
        return (fix_config if arguments.fix_config else fix_edl)(traces, arguments, config.weights)
    fail_on = chosen_from(arguments)
    if edl := next((path for path in traces if path.suffix.lower() == ".edl"), None):
        raise InputError(f"{edl}: this is an EDL, not a trace", f"Give it as --edl {typed(edl)}.")
    if len(traces) > 1:
        raise InputError(
            f"{len(traces)} traces were given, but only --fix-edl and --fix-config take several",
            "Analyse them one at a time.",
        )
    reporter = Reporter(traces[0], arguments, config)
    report = reporter.diagnose()
    written = reporter.deliver(report)
    status = exit_status(report, fail_on, arguments.allow_incomplete)
    if written or arguments.format == "text":
        state = "could not write the report" if reporter.outputs else ""
        close(step_after_report(report, traces[0], arguments), written, state)
    return status


def _check_diff_comes_alone(arguments: argparse.Namespace) -> None:
    if arguments.fix_config and arguments.fix_edl:
        raise InputError("--fix-config and --fix-edl each print a diff", "Give one at a time.")
    flag = "--fix-edl" if arguments.fix_edl else "--fix-config"
    if arguments.fail_on:
        raise InputError(f"{flag} prints a diff, and judges nothing", "Leave --fail-on out.")
    if arguments.output or arguments.format != "text":
        raise InputError(f"{flag} prints a diff, and no report or JSON", "Redirect it with >.")
