"""The command line: finds the subcommand, and turns errors into exit statuses.

A subcommand is a module of this package with `add_arguments(parser)` and `run(arguments) -> int`.
Its docstring, with an example, is its help. Only the chosen one is imported, so help starts fast.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import re
import signal
import sys

from sgxperf.commands.support.messages import silence, tell
from sgxperf.errors import EXIT_BAD_INPUT, InputError, printable, suggestion

TYPE_CHECKING = False  # importing typing would take a tenth of the time that --help needs
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

# At Python's usual 700, a fifth of the start-up goes to searching the imported modules for garbage.
_OBJECTS_PER_COLLECTION = 50_000

COMMANDS = {
    "run": "record a program and print the diagnosis; start here",
    "record": "run a program and record its ecalls and ocalls",
    "mark": "begin a named phase in a running recording",
    "pause": "pause a running recording",
    "resume": "resume a paused recording",
    "snapshot": "write what a running recording holds now as a trace",
    "analyze": "say where the time went and what to fix; write report.html",
    "explain": "give the reasoning behind a rule",
    "check": "compare two runs, and fail on a regression",
    "bench": "measure what SGX costs on this machine, and calibrate the forecasts",
    "export": "write a Perfetto timeline, folded stacks, DOT or CSV",
    "query": "run read-only SQL on a trace",
    "flags": "print the flags that build a program for record --methods",
    "edl": "show the numbered interface of an EDL file",
    "monitor": "serve live metrics to Prometheus",
    "top": "show live calls, paging and system calls by process",
    "doctor": "say what this machine can measure, and how to get the rest",
    "completion": "print the script that completes these commands in bash or zsh",
}

_EXAMPLE = """examples:
  sgxperf run -- ./app

  sgxperf record --stacks -- ./app  # the same in two steps
  sgxperf analyze trace.db --edl enclave.edl"""


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"sgxperf {version('sgxperf')}")
        parser.exit()


class _Parser(argparse.ArgumentParser):
    """Refuses bad words as every other bad input is refused, not with a page of usage."""

    def __init__(self, program_name: str, description: str | None) -> None:
        super().__init__(
            prog=program_name,
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.hints: dict[str, str] = {}  # by a flag that only other commands take

    def error(self, message: str) -> NoReturn:
        hint = f"`{self.prog} --help` has the options and an example."
        if unknown := re.match(r"unrecognized arguments: (?:.* )??(--[^ =]+)", message):
            flag = unknown[1]
            hint = self.hints.get(flag) or suggestion(flag, self._option_string_actions, hint)
        raise InputError(printable(message), hint)


def parser_of(command: str, program_name: str | None = None) -> argparse.ArgumentParser:
    module = importlib.import_module(f"{__name__}.{command}")
    parser = _Parser(program_name or f"sgxperf {command}", module.__doc__)
    parser.hints = getattr(module, "HINTS", {})
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    if words and words[0] in COMMANDS:
        return _run(parser_of(words[0]), words[1:])
    listing = "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items())
    parser = _Parser("sgxperf", f"A profiler for Intel SGX enclaves.\n\ncommands:\n{listing}")
    parser.usage, parser.epilog = "sgxperf [-h] [--version] COMMAND ...", _EXAMPLE
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    if not words:
        parser.print_help(sys.stderr)
        return EXIT_BAD_INPUT
    if words[0].startswith("-"):
        parser.parse_args(words[:1])
    raise InputError(
        f"there is no command {words[0]!r}",
        suggestion(words[0], COMMANDS, "`sgxperf --help` lists them."),
    )


def _run(parser: argparse.ArgumentParser, words: list[str]) -> int:
    arguments = parser.parse_args(words)
    return int(arguments.run(arguments))


def _stand_in_for_closed_streams() -> None:
    """Python has None for them. A recorded program does not inherit these."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))


def _status_of(work: Callable[[], int]) -> int:
    _stand_in_for_closed_streams()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        status = work()
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), error.hint)
    except BrokenPipeError:
        # The reader has seen enough (`| head`).
        silence(sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), None)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("SGXPERF_DEBUG"):
            raise
        return _fail(
            f"internal error: {type(error).__name__}: {error}",
            "Please report it, with the traceback that SGXPERF_DEBUG=1 prints.",
        )
    return status


def _fail(message: str, hint: str | None) -> int:
    tell(message, hint)
    return EXIT_BAD_INPUT


def main() -> int:
    return _status_of(lambda: _dispatch(sys.argv[1:]))


def main_analyze() -> int:
    return _status_of(lambda: _run(parser_of("analyze", "sgxperf-analyze"), sys.argv[1:]))
