"""What `sgxperf explain` prints."""

from collections.abc import Mapping

from sgxperf.analysis import units
from sgxperf.analysis.targets import TARGETS
from sgxperf.render.console import Screen
from sgxperf.rules.registry import RULES, explanation
from sgxperf.rules.weights import WEIGHTS


def show_rules() -> None:
    _show_terms(Screen(), {name: explanation(name).partition("\n")[0] for name in RULES})


def show_rule(name: str) -> None:
    screen = Screen()
    summary, *paragraphs = explanation(name).split("\n")
    screen.line((f"{name}: {summary}", "bold"))
    for paragraph in paragraphs:
        screen.line(paragraph)
    if groups := RULES[name].WEIGHT_GROUPS:
        screen.heading("Weights", "(change one with --weight NAME=VALUE)")
        _show_weights(screen, [w for w in WEIGHTS if w.partition(".")[0] in groups])


def show_weights() -> None:
    _show_weights(Screen(), list(WEIGHTS))


def show_targets() -> None:
    _show_terms(
        Screen(),
        {
            name: f"ecall {units.duration(target.ecall_ns)}, "
            f"ocall {units.duration(target.ocall_ns)}: {target.description}"
            for name, target in TARGETS.items()
        },
    )


def _show_weights(screen: Screen, names: list[str]) -> None:
    _show_terms(screen, {f"{name} = {WEIGHTS[name][0]}": WEIGHTS[name][1] for name in names})


def _show_terms(screen: Screen, meanings: Mapping[str, str]) -> None:
    width = min(max(map(len, meanings)), screen.width // 2)
    for term, meaning in meanings.items():
        screen.line(meaning, label=(f"{term:<{width}}  ", "cyan"))
