"""Record a program with stacks, print the diagnosis, and write report.html.

The enclave's EDL and configuration are found near the program, and used if they match it. End a
server with Ctrl-C. The exit status is the program's. If stdout is a file, the diagnosis goes to
stderr. Other options of `record` and `analyze` work here too.

examples:
  sgxperf run -- ./app --rows 1000
  sgxperf run --edl idl/store.edl -o store.db -o store.html -- ./server
"""

from __future__ import annotations

import argparse
import contextlib
import os
import select
import stat
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.options import recording
from sgxperf.commands.options.combinations import rival_of
from sgxperf.commands.options.failing import chosen_from, exit_status, warn_of_missing_edl
from sgxperf.commands.options.live import trace_path
from sgxperf.commands.options.output import STDOUT, add_output_flag, check_writable, format_of
from sgxperf.commands.options.report import DEFAULT_REPORT, REPORT_ENDINGS, add_report_flags
from sgxperf.commands.options.selection import DEFAULT_TRACE, edl_named_by
from sgxperf.commands.options.values import is_switched_on
from sgxperf.commands.support import launching, recorder
from sgxperf.commands.support.config_fixing import fixing_steps
from sgxperf.commands.support.messages import close, say, tell, typed
from sgxperf.commands.support.next_steps import repeating, step_after_report
from sgxperf.commands.support.reporting import Reporter
from sgxperf.errors import EXIT_BAD_INPUT, InputError

if TYPE_CHECKING:
    from sgxperf.diagnosis.config import Config

_ENDINGS = {".db": "trace", **REPORT_ENDINGS}
# The flags of `record` and `analyze` that `run` lacks, and what to do instead.
HINTS = {
    "--format": "Name a file in that format, as in -o FILE.json or -o FILE.sarif.",
    "--fix-edl": "Give it to `sgxperf analyze` after the run.",
    "--fix-config": "Give it to `sgxperf analyze` after the run.",
    "--metrics-only": "Give it to `sgxperf record`.",
    "--print-path": "Give it to `sgxperf record`.",
}
_IN_HELP = {"help", "output", "no_stacks", "symbols", "working_set", "source", "all", "edl"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_flag(parser, _ENDINGS, f"{DEFAULT_TRACE} and {DEFAULT_REPORT}")
    parser.add_argument("--no-stacks", action="store_true", help="record the calls alone")
    recording.add_recording_flags(parser)
    add_report_flags(parser)
    parser.set_defaults(metrics_only=None, format="text")
    # The parser keeps every flag. Only the groups, from which help is made, lose the rarer ones.
    for group in parser._action_groups:
        group._group_actions[:] = [each for each in group._group_actions if each.dest in _IN_HELP]
        group.description = None


def run(arguments: argparse.Namespace) -> int:
    command = recording.program_from(arguments, "run")
    for_recording, for_report = _split_outputs(arguments)
    environment = _environment(for_recording)
    with launching.signals_held():
        config = _checked_config(trace_path(environment), for_report)
    ending, trace, unfinished = recorder.record(command, for_recording, environment)
    if trace is None:
        if arguments.fail_on:
            say("failed: Nothing was recorded, so nothing was checked.")
        recorder.close_without_trace(command, ending)
        return launching.end_like(ending) or (1 if arguments.fail_on else 0)
    if unfinished:
        say(unfinished)
    try:
        for_recording.stacks = "1" if is_switched_on(environment, "SGXPERF_STACKS") else None
        again = [*recording.flags_given(for_recording), "--", *command]
        status = _diagnose(trace, for_report, config, again)
    except InputError as error:
        tell(str(error), error.hint)
        close(typed("sgxperf", "analyze", trace), [trace])
        status = EXIT_BAD_INPUT
    except KeyboardInterrupt:
        close(repeating(for_report, "analyze", trace), [trace])
        raise
    return launching.end_like(ending) or status


def _split_outputs(arguments: argparse.Namespace) -> tuple[argparse.Namespace, argparse.Namespace]:
    """The flags as `record` would have them, and as `analyze` would."""
    files = [path for path in arguments.output if path != STDOUT]
    traces = [path for path in files if format_of(path, _ENDINGS) == "trace"]
    if len(traces) > 1:
        raise InputError(f"-o names {len(traces)} traces, and a run has one", "Leave one out.")
    reports = [path for path in arguments.output if path not in traces]
    return (
        argparse.Namespace(**vars(arguments) | {"output": str(traces[0]) if traces else None}),
        argparse.Namespace(**vars(arguments) | {"output": reports}),
    )


def _environment(arguments: argparse.Namespace) -> dict[str, str]:
    """Stacks are taken unless the user has decided, or has chosen an option that excludes them."""
    environment = launching.own_environment()
    if is_switched_on(environment, "SGXPERF_METRICS_ONLY"):
        raise InputError("SGXPERF_METRICS_ONLY leaves no trace to diagnose", "Unset it.")
    if arguments.no_stacks:
        if arguments.stacks:
            raise InputError("--stacks and --no-stacks contradict each other", "Leave one out.")
        environment["SGXPERF_STACKS"] = "0"
    recording.apply(arguments, environment)
    if not environment.get("SGXPERF_STACKS"):
        if rival := rival_of("--stacks", arguments, environment):
            say(f"note: no stacks are taken with {rival}")
        else:
            environment["SGXPERF_STACKS"] = "1"
    return environment


def _checked_config(trace: Path, arguments: argparse.Namespace) -> Config:
    """A mistake in the flags of the analysis must not cost a whole run."""
    from sgxperf.diagnosis.config import load_config
    from sgxperf.gate.acceptance import chosen_to_fail

    config = load_config(arguments.config, arguments.weight, arguments.target)
    chosen_to_fail(arguments.fail_on, has_edl=True)
    for _, edl in map(edl_named_by, arguments.edl):
        if not edl.is_file():
            raise InputError(
                f"--edl {edl}: there is no such file", "Leave it out to have it found."
            )
    for report in Reporter(trace, arguments, config).outputs:
        if arguments.output:
            check_writable(report)
    return config


def _diagnose(trace: Path, given: argparse.Namespace, config: Config, again: list[str]) -> int:
    from sgxperf.commands.support.discovering import find_files

    arguments, configurations = find_files(trace, given)
    reporter, fixes = Reporter(trace, arguments, config), list[str]()
    report = reporter.diagnose(lambda each: fixes.extend(fixing_steps(trace, each, configurations)))
    with contextlib.redirect_stdout(sys.stdout if _stdout_has_reader() else sys.stderr):
        with contextlib.suppress(OSError):  # the files must be written whatever befalls stdout
            print()  # the program's last line may lack its end
        written = reporter.deliver(report)
    chosen = chosen_from(arguments)
    if not arguments.edl:
        warn_of_missing_edl(chosen)
    status = exit_status(report, chosen, arguments.allow_incomplete)
    if arguments.edl != given.edl:
        say(f"to analyse this run again: {repeating(arguments, 'analyze', trace)}")
    *others, last = fixes or [step_after_report(report, trace, arguments, again)]
    for step in others:
        say(f"for another enclave: {step}")
    close(last, [trace, *written])
    return status


def _stdout_has_reader() -> bool:
    """After `> out.bin` the diagnosis would spoil the program's output. After `> /dev/null` it
    would be lost, as it would once Ctrl-C has ended a `| tee` too."""
    if stat.S_IFMT(os.fstat(sys.stdout.fileno()).st_mode) not in (stat.S_IFIFO, stat.S_IFSOCK):
        return sys.stdout.isatty()
    hang_ups = select.poll()
    hang_ups.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return not hang_ups.poll(0)
