"""Write a trace's calls in another tool's format.

formats:
  perfetto  a timeline with nested calls and wake-up arrows, for ui.perfetto.dev
  folded    own time by call stack, for flame graphs; with functions, if they were recorded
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

from sgxperf.commands.selection_flags import add_edl_flags, add_selection_flags, open_selected
from sgxperf.errors import InputError

if TYPE_CHECKING:
    from sgxperf.analysis.interfaces import Binding
    from sgxperf.trace.selection import SelectedTrace

_STDOUT = Path("-")
_DEFAULT_TIMELINE = Path("trace.pftrace")
_SUFFIXES = {
    ".pftrace": "perfetto",
    ".perfetto-trace": "perfetto",
    ".folded": "folded",
    ".dot": "dot",
    ".gv": "dot",
    ".csv": "csv",
}
_NEXT_STEPS = {
    "perfetto": "open it at https://ui.perfetto.dev",
    "folded": "give it to flamegraph.pl --countname ns, or to speedscope",
    "dot": "draw it with dot -Tsvg -O",
    "csv": "open it in a spreadsheet",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [TRACE] [--format FORMAT] [-o FILE] [options]"
    parser.add_argument(
        "trace", nargs="?", type=Path, default="trace.db", metavar="TRACE", help="default: trace.db"
    )
    parser.add_argument(
        "--format", choices=_NEXT_STEPS, help="default: by the suffix of -o; without -o, perfetto"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=f"default: {_DEFAULT_TIMELINE} for perfetto, else stdout (-)",
    )
    add_edl_flags(parser)
    add_selection_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.render.console import progress
    from sgxperf.render.output_file import protect_inputs, write_file
    from sgxperf.trace.methods import has_methods

    format_name = arguments.format or _format_of(arguments.output or _DEFAULT_TIMELINE)
    output = arguments.output or (_DEFAULT_TIMELINE if format_name == "perfetto" else _STDOUT)
    if output == _STDOUT and format_name == "perfetto" and sys.stdout.isatty():
        raise InputError("a Perfetto timeline is not text", "Name a file with -o.")
    with open_selected(arguments.trace, arguments) as (binding, selected):
        trace = binding.trace
        has_functions = format_name == "folded" and has_methods(trace)
        if output == _STDOUT:
            sys.stdout.buffer.writelines(_export(format_name, binding, selected, lambda _: None))
        else:
            protect_inputs(
                output, (file for edl in binding.interfaces.values() for file in edl.files)
            )
            with progress(trace.call_count) as advance:
                write_file(_export(format_name, binding, selected, advance), output, "the export")
    for applies, note in [
        (
            not trace.call_count and not has_functions,
            "the trace holds no calls; `sgxperf analyze` gives likely reasons",
        ),
        (not trace.is_finished, "the recording has not finished; this is the trace so far"),
        (trace.lost_events, f"the trace is incomplete: {trace.lost_events:,} events were lost"),
    ]:
        if applies:
            print(f"sgxperf: note: {note}", file=sys.stderr)
    if output != _STDOUT:
        print(f"sgxperf: wrote {output}. Next: {_NEXT_STEPS[format_name]}", file=sys.stderr)
    return 0


def _format_of(output: Path) -> str:
    if output.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"{output}: the name does not tell the format",
            f"Give --format, or end the name with one of {', '.join(_SUFFIXES)}.",
        )
    return _SUFFIXES[output.suffix.lower()]


def _export(
    format_name: str, binding: Binding, selected: SelectedTrace, advance: Callable[[int], None]
) -> Iterator[bytes]:
    from sgxperf.analysis.call_table import ROWS_AT_A_TIME, Call, CallTable
    from sgxperf.analysis.methods import profile_methods
    from sgxperf.analysis.moments import moments, wake_ups
    from sgxperf.analysis.run import analyse
    from sgxperf.analysis.stacks import own_time_by_stack
    from sgxperf.render.export.graphs import render_dot, render_folded, render_folded_methods
    from sgxperf.render.export.perfetto import render_perfetto
    from sgxperf.render.export.rows import render_safe_csv, spreadsheet_safe
    from sgxperf.rules.weights import DEFAULT_WEIGHTS, analysis_settings

    if format_name == "folded":
        if (profile := profile_methods(selected)) and profile.methods:
            for note in profile.notes:
                print(f"sgxperf: note: {note}", file=sys.stderr)
            return render_folded_methods(profile)
        return render_folded(binding.trace, own_time_by_stack(selected, advance=advance))
    if format_name == "dot":
        settings = analysis_settings(DEFAULT_WEIGHTS)
        return render_dot(binding.trace, analyse(binding, selected, settings, advance=advance))
    calls = selected.calls(ROWS_AT_A_TIME, advance)
    if format_name == "csv":
        rows = map(CallTable(binding.trace, spreadsheet_safe).rows, calls)
        return render_safe_csv(Call._fields, itertools.chain.from_iterable(rows))
    pairs, exits = wake_ups(selected, ROWS_AT_A_TIME), selected.aex_events(ROWS_AT_A_TIME)
    return render_perfetto(selected, calls, moments(selected), pairs, exits)
