"""Print a script with which a shell completes commands, flags, rule names and files.

The script starts no Python, so it answers at once; write it again after an upgrade.

examples:
  sgxperf completion bash > ~/.local/share/bash-completion/completions/sgxperf
  sgxperf completion zsh > ~/.zfunc/_sgxperf
"""

import argparse
import importlib
import re
import sys

from sgxperf.commands import COMMANDS, parser_of
from sgxperf.commands.support.messages import close

# The value's name in the help says whether it is a path.
_FILE = re.compile(r"FILE|PATH|TRACE|PROGRAM")
# shtab knows no command's name in bash. It takes what a function with "_file" in its name gives
# for files, and so quotes them.
_BASH_PROGRAM = """
_sgxperf_files_or_commands() {
  compgen -f -- "$1"
  if [[ ${COMP_WORDS[COMP_CWORD-1]} == -- && $1 && $1 != */* ]]; then compgen -c -- "$1"; fi
}
"""
_PLACES = {
    "bash": "~/.local/share/bash-completion/completions/sgxperf  # or source it in ~/.bashrc",
    "zsh": "~/.zfunc/_sgxperf  # with that folder in fpath before compinit",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_PLACES, help="the shell that will read the script")


def run(arguments: argparse.Namespace) -> int:
    import shtab

    script = shtab.complete(_whole_parser(), arguments.shell)
    if arguments.shell == "bash":  # zsh loads one function from a file
        script += "\n" + shtab.complete(_described(parser_of("analyze", "sgxperf-analyze")), "bash")
    # For zsh, shtab describes a list of words as one optional word, so only the first completes.
    print(script.replace('"(*)::', '"*:'))
    # A start-up file may run this for every new shell, and must not get a line each time.
    if sys.stdout.isatty():
        close(f"sgxperf completion {arguments.shell} > {_PLACES[arguments.shell]}")
    return 0


def _whole_parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(prog="sgxperf")
    whole.add_argument("--version", action="version", help="show the version")
    commands = whole.add_subparsers()
    for name, summary in COMMANDS.items():
        parser = commands.add_parser(name, help=summary)
        importlib.import_module(f"{__package__}.{name}").add_arguments(parser)
        _described(parser)
    return whole


def _described(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """It never parses, so its choices need not be all that is accepted."""
    words = _words_by_destination()
    for action in parser._actions:
        if action.dest in words:
            action.choices = words[action.dest]
        elif not action.choices and action.nargs != 0:
            _offer_paths(action)
    return parser


def _words_by_destination() -> dict[str, list[str]]:
    from sgxperf.bench.modules import built_in_modules
    from sgxperf.commands.explain import TOPICS
    from sgxperf.diagnosis.weights import WEIGHTS
    from sgxperf.gate.acceptance import FAIL_ON_WORDS
    from sgxperf.monitor.settings import SOURCE_GROUPS
    from sgxperf.rules import RULES
    from sgxperf.targets import TARGETS

    return {
        "rule": [*RULES, *TOPICS],
        "fail_on": list(FAIL_ON_WORDS),
        "sources": list(SOURCE_GROUPS),
        "weight": list(WEIGHTS),
        "target": list(TARGETS),
        "modules": list(built_in_modules()),
    }


def _offer_paths(action: argparse.Action) -> None:
    import shtab

    # Positionals that are hidden from the help are traces, or a program with its arguments.
    if action.help == argparse.SUPPRESS and not action.option_strings:
        action.help, action.metavar = action.dest, "FILE"
    if action.nargs == argparse.REMAINDER:
        vars(action)["complete"] = {
            "bash": "_sgxperf_files_or_commands",
            "zsh": "_normal",
            "preamble": {"bash": _BASH_PROGRAM},
        }
    elif str(action.metavar).endswith("EDL"):
        vars(action)["complete"] = shtab.glob("*.edl")
    elif action.metavar == "DIR":
        vars(action)["complete"] = shtab.DIRECTORY
    elif _FILE.search(str(action.metavar)):
        vars(action)["complete"] = shtab.FILE
