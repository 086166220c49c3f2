"""Finds the user's own function in a single stack."""

from collections.abc import Sequence

from sgxperf.analysis.functions.own_code import OwnCode
from sgxperf.analysis.functions.result import Line
from sgxperf.analysis.functions.stack_paths import as_written
from sgxperf.analysis.outcome.result import Place, Stack
from sgxperf.trace.single_stacks import Step


def stack_of(steps: Sequence[Step], own_code: OwnCode) -> Stack:
    places = tuple(
        Place(
            own_code.frame_of(as_written(method)),
            Line(frame.file, frame.line) if frame.file else None,
        )
        for method, frame in steps
    )
    own: Place | None = None
    for place in reversed(places):
        if place.frame.owner == "closed" and own:
            break
        # Below a function with debug information, one without it comes from a prebuilt library.
        if place.frame.owner == "user" and (place.frame.file or not (own and own.frame.file)):
            own = place
    return Stack(places, own)
