"""Write a trace's calls in another tool's format.

formats:
  perfetto  a timeline with nested calls and wake-up arrows, for ui.perfetto.dev
  folded    own time by call stack, for flame graphs; with functions, if they were recorded
  pprof     the same, with source lines, for `go tool pprof`
  dot       the call graph, for Graphviz
  csv       one row per call, safe to open in a spreadsheet

examples:
  sgxperf export trace.db -o trace.pftrace --from 2s --to 3s
  sgxperf export trace.db --format dot | dot -Tsvg > calls.svg
"""

from __future__ import annotations

import argparse
import itertools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.options.output import STDOUT, add_output_flag, format_of
from sgxperf.commands.options.selection import (
    DEFAULT_TRACE,
    add_edl_flags,
    add_selection_flags,
    open_selected,
)
from sgxperf.commands.support.messages import close, say, typed
from sgxperf.commands.support.periods import EARLIER_ROWS, say_period
from sgxperf.errors import InputError

if TYPE_CHECKING:
    from sgxperf.analysis.functions.result import FunctionProfile
    from sgxperf.trace.edl_binding import Binding
    from sgxperf.trace.selection import SelectedTrace

# The formats that are not text.
_DEFAULT_FILES = {"perfetto": Path("trace.pftrace"), "pprof": Path("trace.pprof")}
_PROFILES = ("folded", "pprof")
_ENDINGS = {
    ".pftrace": "perfetto",
    ".perfetto-trace": "perfetto",
    ".folded": "folded",
    ".pprof": "pprof",
    ".dot": "dot",
    ".gv": "dot",
    ".csv": "csv",
}
_NEXT_STEPS = {
    "perfetto": "xdg-open https://ui.perfetto.dev  # and open {} there",
    "folded": "flamegraph.pl --countname ns {} > flames.svg  # or open it in speedscope",
    "pprof": "go tool pprof -top {}",
    "dot": "dot -Tsvg -O {}",
    "csv": "xdg-open {}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [TRACE] [--format FORMAT] [-o FILE] [options]"
    parser.add_argument(
        "trace",
        nargs="?",
        type=Path,
        default=DEFAULT_TRACE,
        metavar="TRACE",
        help="the trace (default: %(default)s)",
    )
    parser.add_argument(
        "--format", choices=_NEXT_STEPS, help="what goes to stdout, or to -o whatever its ending"
    )
    add_output_flag(parser, _ENDINGS, "trace.pftrace or trace.pprof for those, else stdout")
    add_edl_flags(parser)
    add_selection_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.render.output_file import protect_inputs, write_file
    from sgxperf.render.terminal.screen import progress

    usual = _DEFAULT_FILES.get(arguments.format or "perfetto", STDOUT)
    if STDOUT in arguments.output and not arguments.format:
        raise InputError("-o -: cannot tell which format to print", "Give --format.")
    outputs = {
        path: arguments.format or format_of(path, _ENDINGS) for path in arguments.output or [usual]
    }
    if outputs.get(STDOUT) in _DEFAULT_FILES and sys.stdout.isatty():
        what = "a Perfetto timeline" if outputs[STDOUT] == "perfetto" else "a pprof profile"
        raise InputError(f"{what} is not text", "Name a file with -o.")
    files = [path for path in outputs if path != STDOUT]
    with open_selected(arguments.trace, arguments) as (binding, selected):
        trace = binding.trace
        profile = _profile(selected) if {*outputs.values()} & {*_PROFILES} else None
        for path in files:
            protect_inputs(
                path, (file for edl in binding.interfaces.values() for file in edl.files)
            )
            with progress(trace.call_count) as advance:
                write_file(
                    _export(outputs[path], binding, selected, profile, advance), path, "the export"
                )
        if STDOUT in outputs:
            sys.stdout.buffer.writelines(
                _export(outputs[STDOUT], binding, selected, profile, lambda _: None)
            )
    has_rows = {"perfetto", "csv"} & set(outputs.values())
    say_period(selected.period, *([EARLIER_ROWS] if has_rows else []))
    for applies, note in [
        (
            not trace.call_count and not profile,
            "the trace holds no calls; `sgxperf analyze` gives likely reasons",
        ),
        (not trace.is_finished, "the recording has not finished; this is the trace so far"),
        (trace.lost_events, f"the trace is incomplete: {trace.lost_events:,} events were lost"),
    ]:
        if applies:
            say(f"note: {note}")
    if files:
        close(_NEXT_STEPS[outputs[files[0]]].format(typed(files[0])), files)
    return 0


def _profile(selected: SelectedTrace) -> FunctionProfile | None:
    """None if it would hold no more than the calls tell."""
    from sgxperf.analysis.functions.hooked import profile_methods
    from sgxperf.analysis.functions.sampled import profile_stacks
    from sgxperf.analysis.functions.topic import main_profile
    from sgxperf.render.terminal.screen import progress
    from sgxperf.render.text import function_words

    with progress(selected.trace.call_count) as advance:
        profile = main_profile(profile_methods(selected), profile_stacks(selected, advance))
    if not profile or not (profile.methods or profile.is_sampled):
        return None
    for note in function_words.notes(profile):
        say(f"note: {note}")
    return profile


def _export(
    format_name: str,
    binding: Binding,
    selected: SelectedTrace,
    profile: FunctionProfile | None,
    advance: Callable[[int], None],
) -> Iterator[bytes]:
    from sgxperf.analysis.calls.stacks import own_time_by_stack
    from sgxperf.analysis.calls.table import ROWS_AT_A_TIME, Call, CallTable
    from sgxperf.analysis.timeline.events import events, page_moves, wake_ups
    from sgxperf.analysis.topics import analyse_calls
    from sgxperf.diagnosis.weights import DEFAULT_WEIGHTS, analysis_settings
    from sgxperf.render.export.dot import render_dot
    from sgxperf.render.export.folded import render_folded, render_folded_profile
    from sgxperf.render.export.perfetto import render_perfetto
    from sgxperf.render.export.pprof import render_pprof, render_pprof_of_calls
    from sgxperf.render.export.rows import render_safe_csv, spreadsheet_safe
    from sgxperf.render.text import function_words

    if format_name == "folded" and profile:
        return render_folded_profile(profile)
    if format_name == "pprof" and profile:
        notes = [function_words.basis(profile), *function_words.notes(profile)]
        return render_pprof(profile, notes)
    if format_name in _PROFILES:
        render = render_folded if format_name == "folded" else render_pprof_of_calls
        return render(binding.trace, own_time_by_stack(selected, advance=advance))
    if format_name == "dot":
        settings = analysis_settings(DEFAULT_WEIGHTS)
        return render_dot(
            binding.trace, analyse_calls(binding, selected, settings, advance), selected.period
        )
    calls = selected.calls(ROWS_AT_A_TIME, advance)
    if format_name == "csv":
        rows = map(CallTable(binding.trace, spreadsheet_safe).rows, calls)
        return render_safe_csv(Call._fields, itertools.chain.from_iterable(rows))
    pairs, exits = wake_ups(selected, ROWS_AT_A_TIME), selected.aex_events(ROWS_AT_A_TIME)
    return render_perfetto(selected, calls, events(selected), pairs, exits, page_moves(selected))
