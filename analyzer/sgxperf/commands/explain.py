"""Give the reasoning behind a rule. Without one, list the rules.

examples:
  sgxperf explain sdsc
  sgxperf explain weights
"""

import argparse
import difflib

from sgxperf.errors import InputError

_TOPICS = ("weights", "targets")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rule",
        nargs="?",
        type=str.lower,
        metavar="RULE",
        help="a rule; or `weights`, or `targets`, to list those",
    )


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.render import explanations
    from sgxperf.rules.registry import RULES

    name = arguments.rule
    if name is None:
        explanations.show_rules()
    elif name == "weights":
        explanations.show_weights()
    elif name == "targets":
        explanations.show_targets()
    elif name in RULES:
        explanations.show_rule(name)
    else:
        close = difflib.get_close_matches(name, [*RULES, *_TOPICS], n=1)
        raise InputError(
            f"there is no rule {name!r}",
            f"Did you mean {close[0]}?" if close else "`sgxperf explain` lists them.",
        )
    return 0
