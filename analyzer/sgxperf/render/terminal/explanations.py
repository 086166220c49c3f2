"""What `sgxperf explain` prints."""

from collections.abc import Mapping

from sgxperf import units
from sgxperf.diagnosis.weights import WEIGHTS
from sgxperf.render.terminal.screen import Screen
from sgxperf.rulekit import Weight
from sgxperf.rules import RULES
from sgxperf.targets import TARGETS


def show_rules() -> None:
    _show_terms(Screen(), {name: rule.paragraphs[0] for name, rule in RULES.items()})


def show_rule(name: str) -> None:
    screen = Screen()
    summary, *paragraphs = RULES[name].paragraphs
    screen.line((f"{name}: {summary}", "bold"))
    for paragraph in paragraphs:
        screen.line()
        screen.line(paragraph)
    if weights := RULES[name].weights:
        screen.heading("Weights", "(change one with --weight NAME=VALUE)")
        _show_weights(screen, weights)


def show_weights() -> None:
    _show_weights(Screen(), WEIGHTS)


def show_targets() -> None:
    _show_terms(
        Screen(),
        {
            name: f"ecall {units.duration(target.ecall_ns)}, "
            f"ocall {units.duration(target.ocall_ns)}: {target.description}"
            for name, target in TARGETS.items()
        },
    )


def _show_weights(screen: Screen, weights: Mapping[str, Weight]) -> None:
    _show_terms(screen, {f"{name} = {w.default}": w.meaning for name, w in weights.items()})


def _show_terms(screen: Screen, meanings: Mapping[str, str]) -> None:
    width = min(max(map(len, meanings)), screen.width // 2)
    for term, meaning in meanings.items():
        screen.line(meaning, label=(f"{term:<{width}}  ", "cyan"))
