"""Analyses a trace as the flags ask."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.options.selection import open_selected
from sgxperf.commands.support.messages import say

if TYPE_CHECKING:
    from sgxperf.analysis.topics import Analysis
    from sgxperf.rulekit.context import Weights


@contextlib.contextmanager
def analysed(
    path: Path,
    arguments: argparse.Namespace,
    weights: Weights,
    with_pictures: bool = False,
    per: str | None = None,
    *,
    warns_of_edits: bool = False,
) -> Iterator[Analysis]:
    """The trace stays open in the block, so that rules can read it again."""
    from sgxperf.analysis.topics import analyse
    from sgxperf.diagnosis.weights import analysis_settings
    from sgxperf.discovery.later_edits import warnings_of_edits
    from sgxperf.render.terminal.screen import progress

    settings = analysis_settings(
        weights, arguments.transition_ns, arguments.target, arguments.epc_size, per
    )
    with open_selected(path, arguments) as (binding, selection):
        for warning in warnings_of_edits(binding) if warns_of_edits else ():
            say(f"warning: {warning}")
        with progress(binding.trace.call_count) as advance:
            yield analyse(
                binding, selection, settings, with_pictures=with_pictures, advance=advance
            )
