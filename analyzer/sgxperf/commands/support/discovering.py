"""Finds the files that `run` was not given, and tells the user which are used, or why none is."""

import argparse
from pathlib import Path
from typing import NamedTuple

from sgxperf import units
from sgxperf.commands.options.selection import interfaces_from
from sgxperf.commands.support.messages import say, typed
from sgxperf.discovery import edls
from sgxperf.discovery.choice import Choice
from sgxperf.discovery.configurations import ConfigurationFinder
from sgxperf.discovery.neighbourhood import Neighbourhood
from sgxperf.errors import InputError
from sgxperf.trace.edl_binding import Matcher, bind_interfaces
from sgxperf.trace.reading import Trace, open_trace


class Found(NamedTuple):
    arguments: argparse.Namespace  # with the --edl and -I that the user could have given
    configurations: dict[int, Path]  # by image id


def find_files(path: Path, arguments: argparse.Namespace) -> Found:
    with open_trace(path) as trace:
        given = bind_interfaces(trace, interfaces_from(arguments, trace.runtime.edl_dialect))
        near = Neighbourhood(trace, [edls.ENDING, trace.runtime.configuration.file_ending])
        arguments, interfaces = _with_edls(trace, near, arguments, set(given.interfaces))
        interfaces |= {id_: Choice(each.path) for id_, each in given.interfaces.items()}
        finder, configurations = ConfigurationFinder(trace, near), {}
        for id_, image in trace.images.items():
            choices = {"EDL": interfaces[id_]} if id_ in interfaces else {}
            if finder.knows(image):
                edl = interfaces.get(id_, Choice()).path
                choices["configuration"] = choice = finder.choose(image, edl)
                if choice.path:
                    configurations[id_] = choice.path
            _say_choices(trace.file_labels[id_], choices)
    return Found(arguments, configurations)


def _with_edls(
    trace: Trace, near: Neighbourhood, arguments: argparse.Namespace, given: set[int]
) -> tuple[argparse.Namespace, dict[int, Choice]]:
    finder = edls.EdlFinder(trace, near, arguments.search_path, arguments.defines)
    matcher = Matcher(trace)
    choices = {each.id: finder.choose(each) for each in matcher.images if each.id not in given}
    flags = [
        f"{matcher.title(trace.images[id_])}={path}" if len(trace.images) > 1 else str(path)
        for id_, choice in choices.items()
        if (path := choice.path)
    ]
    changes = {"edl": [*arguments.edl, *flags], "search_path": finder.search_path}
    completed = argparse.Namespace(**vars(arguments) | changes)
    # All share one search path, so what suits one EDL may spoil another.
    if len(completed.edl) > 1:
        try:
            bind_interfaces(trace, interfaces_from(completed, trace.runtime.edl_dialect))
        except InputError as error:
            remedy = "Analyse one enclave at a time, with its own --edl and -I."
            refusal = Choice(refusal=f"{error}. All EDLs share one search path. {remedy}")
            refused = {id_: refusal for id_, choice in choices.items() if choice.path}
            return arguments, choices | refused
    return completed, choices


def _say_choices(enclave: str, choices: dict[str, Choice]) -> None:
    if used := [typed(choice.path) for choice in choices.values() if choice.path]:
        say(f"{enclave} matches {units.listed(used)}")
    for kind, choice in choices.items():
        if not choice.path:
            say(f"no {kind} is used for {enclave}: {choice.refusal}")
        elif choice.twins:
            twins = units.listed(list(map(typed, choice.twins)))
            say(f"note: {twins} would do as well as {typed(choice.path)}")
