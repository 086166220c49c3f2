"""Diagnoses one trace, writes its report files, and prints the result."""

from __future__ import annotations

import argparse
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.options.output import output_files
from sgxperf.commands.options.report import DEFAULT_REPORT, REPORT_ENDINGS
from sgxperf.commands.options.selection import edl_named_by
from sgxperf.commands.support.analysing import analysed
from sgxperf.commands.support.messages import say
from sgxperf.errors import InputError

if TYPE_CHECKING:
    from sgxperf.analysis.topics import Analysis
    from sgxperf.diagnosis.config import Config
    from sgxperf.diagnosis.result import Report
    from sgxperf.source_code import SourceCode


class Reporter:
    """Making one checks the flags, and needs no trace yet."""

    def __init__(self, trace: Path, arguments: argparse.Namespace, config: Config) -> None:
        from sgxperf.gate.policy import policy_from

        self._trace, self._arguments = trace, arguments
        self._weights, self._policy = config.weights, policy_from(config)
        self.outputs = _outputs(trace, arguments)
        self._has_page = "html" in self.outputs.values()
        self._source = _source_code(trace, arguments, self._has_page)

    def diagnose(self, look: Callable[[Analysis], None] = lambda _: None) -> Report:
        """`look` is called while the trace is still open."""
        from sgxperf.diagnosis.report import build_report
        from sgxperf.gate.acceptance import accepter

        arguments, weights = self._arguments, self._weights
        with analysed(
            self._trace, arguments, weights, self._has_page, arguments.per, warns_of_edits=True
        ) as analysis:
            accepts = accepter(self._policy, analysis)
            look(analysis)
            return build_report(analysis, weights, arguments.min_count, accepts)

    def deliver(self, report: Report) -> list[Path]:
        """Returns the files that were written."""
        from sgxperf.render.formats import report_as

        arguments, outputs = self._arguments, self.outputs
        rendered = functools.cache(functools.partial(report_as, report, source=self._source))
        # Files come first, so that `| head` cannot prevent them; but their failure hides nothing.
        try:
            return [path for path in outputs if _write(rendered, path, outputs[path], arguments)]
        finally:
            if arguments.format == "text":
                from sgxperf.render.terminal.report import show_report

                show_report(report, arguments.all)
            else:
                sys.stdout.buffer.write(rendered(arguments.format))


def _outputs(trace: Path, arguments: argparse.Namespace) -> dict[Path, str]:
    from sgxperf.render.output_file import protect_inputs

    defaults = [] if arguments.no_report else [DEFAULT_REPORT]
    outputs = output_files(arguments, REPORT_ENDINGS, defaults, otherwise="html")
    if arguments.no_report and outputs:
        raise InputError("--no-report and -o contradict each other", "Leave one out.")
    for path in outputs:
        protect_inputs(path, [trace, *(edl for _, edl in map(edl_named_by, arguments.edl))])
    return outputs


def _source_code(trace: Path, arguments: argparse.Namespace, has_page: bool) -> SourceCode | None:
    if not (arguments.source or arguments.source_dir):
        return None
    if not has_page:
        raise InputError(
            "source lines go only into the HTML report, and none is written",
            "Add -o report.html, or leave out --source and --source-dir.",
        )
    from sgxperf.source_code import SourceCode

    return SourceCode(arguments.source_dir, trace)


def _write(
    rendered: Callable[[str], bytes], path: Path, format_name: str, arguments: argparse.Namespace
) -> bool:
    """Only a file that the user named must be written: a read-only folder is no error."""
    from sgxperf.render.output_file import write_file

    try:
        write_file([rendered(format_name)], path, "the report")
    except InputError as error:
        if arguments.output:
            raise
        say(f"warning: {error}. {error.hint}")
        return False
    return True
