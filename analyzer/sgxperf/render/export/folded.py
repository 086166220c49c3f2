"""Folded stacks, for flame graphs."""

from collections.abc import Iterable, Iterator

from sgxperf.analysis.functions.result import FunctionProfile
from sgxperf.render.export.frames import call_names, frame_name, with_stacks
from sgxperf.trace.reading import Trace


def render_folded(trace: Trace, stacks: Iterable[tuple[list[int], int]]) -> Iterator[bytes]:
    # The format has no way to escape its separator.
    frames = {id_: name.replace(";", ":") for id_, name in call_names(trace).items()}
    for function_ids, own_ns in stacks:
        yield f"{';'.join(frames[id_] for id_ in function_ids)} {own_ns}\n".encode()


def render_folded_profile(profile: FunctionProfile) -> Iterator[bytes]:
    for path, stack in with_stacks(profile, lambda frame: frame_name(frame).replace(";", ":")):
        guessed_ns = sum(time_ns for spot, time_ns in path.spots.items() if spot.is_guessed)
        if certain_ns := path.figures.own_ns - guessed_ns:
            yield f"{';'.join(stack)} {certain_ns}\n".encode()
        if guessed_ns:
            yield f"{';'.join([*stack[:-1], '[guessed]', stack[-1]])} {guessed_ns}\n".encode()
