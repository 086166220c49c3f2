"""Every threshold of the rules, by the name that --weight and sgxperf.toml use."""

from sgxperf.analysis.streaming.settings import Settings
from sgxperf.errors import InputError, checked_number, suggestion
from sgxperf.rulekit import Weight
from sgxperf.rulekit.analysis_weights import (
    BURST,
    LONGEST_TRANSITION,
    SHORT_SLEEP,
    SLOW_REQUEST,
    THRASHING,
)
from sgxperf.rulekit.context import Weights
from sgxperf.rulekit.equations import EDGE, SHORT, SUCCESSIVE
from sgxperf.rules import RULES
from sgxperf.targets import find_target

WEIGHTS = {
    **(SHORT | EDGE | SUCCESSIVE),
    **{name: weight for rule in RULES.values() for name, weight in rule.weights.items()},
    "findings.min_calls": Weight(10, "fewer calls than this draw no performance finding"),
    "findings.minor_share": Weight(
        0.01, "a finding that saves less of the run is minor", is_share=True
    ),
    "findings.minor_stake": Weight(
        0.10, "so is one with no forecast, and less of the run at stake", is_share=True
    ),
    **(SHORT_SLEEP | BURST | THRASHING | SLOW_REQUEST | LONGEST_TRANSITION),
}
DEFAULT_WEIGHTS: Weights = {name: weight.default for name, weight in WEIGHTS.items()}
_LARGEST = 10**12


def checked_weight(name: str, value: object, where: str) -> float:
    if name not in WEIGHTS:
        raise InputError(
            f"{where}: there is no weight {name!r}",
            suggestion(name, WEIGHTS, "`sgxperf explain weights` lists them."),
        )
    most = 1 if WEIGHTS[name].is_share else _LARGEST
    default = f"Its default is {DEFAULT_WEIGHTS[name]}."
    return checked_number(value, 0, most, f"{where}: {name}", default)


def analysis_settings(
    weights: Weights,
    transition_ns: int | None = None,
    target: str | None = None,
    epc_bytes: int | None = None,
    per: str | None = None,
) -> Settings:
    return Settings(
        longest_transition_ns=int(weights["transition.longest_ns"]),
        longest_simulated_transition_ns=int(weights["transition.longest_simulated_ns"]),
        short_sleep_ns=int(weights["ssc.sleep_ns"]),
        burst_exits=int(weights["aex-burst.exits"]),
        burst_window_ns=int(weights["aex-burst.window_ns"]),
        thrashing_loads=int(weights["paging.thrashing_loads"]),
        slow_factor=weights["slow-requests.factor"],
        transition_ns=transition_ns,
        target=find_target(target) if target else None,
        epc_bytes=epc_bytes,
        per=per,
    )
