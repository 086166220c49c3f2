"""Say what this machine can measure, and how to get the rest.

Given a program, also say whether the preload will see it, and exit with 1 if it will not.

example:
  sgxperf doctor ./app
"""

import argparse
import json

from sgxperf.commands.options.output import add_format_flag
from sgxperf.commands.support.messages import close, typed

_EXIT_UNSEEN = 1
_STYLES = {"ok": "green", "missing": "red", "unknown": "yellow"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs="?", metavar="PROGRAM", help="it is read, and not run")
    add_format_flag(parser, ["json"])


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.doctor.machine import examine_machine

    about_program = []
    if arguments.program is not None:
        from sgxperf.doctor.program import examine_program

        about_program = examine_program(arguments.program)
    is_unseen = any(fact.state == "missing" for fact in about_program[:1])
    facts = [*examine_machine(), *about_program]
    if arguments.format == "json":
        rows = [
            {"topic": f.topic, "state": f.state, "text": f.text, "remedy": f.remedy} for f in facts
        ]
        print(json.dumps(rows, indent=2))
    else:
        from sgxperf.render.terminal.screen import Screen

        screen = Screen()
        for fact in facts:
            label = f"{fact.state:<8}{fact.topic:<12}"
            screen.line(fact.text, label=(label, _STYLES[fact.state]))
            if fact.remedy:
                screen.line((fact.remedy, "dim"), indent=len(label))
        if arguments.program is None:
            close("sgxperf doctor ./app  # whether that program can be recorded")
        elif is_unseen:
            close(f"sgxperf doctor {typed(arguments.program)}  # once that is mended")
        else:
            close(typed("sgxperf", "run", "--", arguments.program))
    return _EXIT_UNSEEN if is_unseen else 0
