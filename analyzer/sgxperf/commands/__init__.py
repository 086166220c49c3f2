"""The command line: finds the subcommand, and turns errors into exit statuses.

A subcommand is a module of this package with `add_arguments(parser)` and `run(arguments) -> int`.
Its docstring, with an example, is its help. Only the chosen one is imported, so help starts fast.
"""

import argparse
import importlib
import os
import signal
import sys

from sgxperf.errors import InputError

EXIT_BAD_INPUT = 2

COMMANDS = {
    "record": "run a program and record its ecalls and ocalls",
    "mark": "begin a named phase in a running recording",
    "pause": "pause a running recording",
    "resume": "resume a paused recording",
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
}

_EXAMPLE = """example:
  sgxperf record -- ./app
  sgxperf analyze trace.db --edl enclave.edl"""


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"sgxperf {version('sgxperf')}")
        parser.exit()


def _choose_command(words: list[str]) -> str:
    listing = "\n".join(f"  {name:<9} {summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="sgxperf",
        usage="sgxperf [-h] [--version] COMMAND ...",
        description=f"A profiler for Intel SGX enclaves.\n\ncommands:\n{listing}",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    if not words:
        parser.print_help(sys.stderr)
        parser.exit(EXIT_BAD_INPUT)
    return str(parser.parse_args(words[:1]).command)


def _run(command: str, program_name: str, words: list[str]) -> int:
    module = importlib.import_module(f"{__name__}.{command}")
    parser = argparse.ArgumentParser(
        prog=program_name,
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    try:
        status = int(module.run(parser.parse_args(words)))
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), error.hint)
    except BrokenPipeError:
        # The reader has seen enough (`| head`). Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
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
    print(f"sgxperf: {message}", file=sys.stderr)
    if hint:
        print(f"  {hint}", file=sys.stderr)
    return EXIT_BAD_INPUT


def main() -> int:
    command = _choose_command(sys.argv[1:])
    return _run(command, f"sgxperf {command}", sys.argv[2:])


def main_analyze() -> int:
    return _run("analyze", "sgxperf-analyze", sys.argv[1:])
