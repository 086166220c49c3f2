"""Every threshold of the rules, by the name that --weight and sgxperf.toml use."""

import re
from collections.abc import Mapping

from sgxperf.analysis.settings import Settings
from sgxperf.errors import InputError, suggestion

Weights = Mapping[str, float]

# The short, edge and successive groups are equations 1 to 3 of the sgx-perf paper.
WEIGHTS: dict[str, tuple[float, str]] = {
    "short.under_1us": (0.35, "a function is short if this share of its calls last under 1 µs"),
    "short.under_5us": (0.50, "or this share under 5 µs"),
    "short.under_10us": (0.65, "or this share under 10 µs"),
    "edge.within_10us": (1.00, "weight of a call 0-10 µs from its parent's start or end"),
    "edge.within_20us": (0.75, "weight of one 10-20 µs from it"),
    "edge.threshold": (0.50, "weighted share of the function's calls that must be there"),
    "successive.share": (0.35, "share of a function's calls that must follow the same call"),
    "successive.within_1us": (1.00, "weight of a gap of 0-1 µs"),
    "successive.within_5us": (0.75, "weight of a gap of 1-5 µs"),
    "successive.within_10us": (0.50, "weight of a gap of 5-10 µs"),
    "successive.within_20us": (0.35, "weight of a gap of 10-20 µs"),
    "successive.threshold": (0.35, "weighted share of those gaps that is needed"),
    "findings.min_calls": (10, "fewer calls than this draw no performance finding"),
    "findings.minor_share": (0.01, "a finding that saves less of the run is minor"),
    "ssc.sleep_ns": (50_000, "a sleep is short if the lock was held for less than this"),
    "ssc.share": (0.35, "share of the sleeps that must be short"),
    "long-lock.share": (0.10, "share of thread time that one ecall must spend in longer sleeps"),
    "aex-burst.exits": (8, "this many exits make a burst"),
    "aex-burst.window_ns": (2_000_000, "if they fall within this time"),
    "paging.min_page_ins": (10, "fewer page-ins during ecalls draw no finding"),
    "paging.thrashing_loads": (3, "a page that is loaded this often is thrashing"),
    "paging.neighbour_share": (0.5, "other programs are to blame above this share of evictions"),
    "switchless.call_ns": (320, "cost of a served switchless call; published for a Core i9-9900K"),
    "switchless.min_rate": (2_000, "calls a second that keep a worker awake"),
    "switchless.min_gain": (0.01, "share of the callers' time that a worker must save"),
    "switchless-fallback.share": (0.10, "share of the switchless calls that fell back"),
    "large-copy.bytes": (16_384, "a copied buffer of this size is large"),
    "transition.longest_ns": (15_000, "a longer interval is taken as work, not as a transition"),
    "transition.longest_simulated_ns": (5_000, "the same, in simulation mode"),
}
DEFAULT_WEIGHTS: Weights = {name: default for name, (default, _) in WEIGHTS.items()}
_LARGEST = 10**12
_SHARE = re.compile(r"short\..*|.*(share|min_gain)")


def checked_weight(name: str, value: object, where: str) -> float:
    if name not in WEIGHTS:
        raise InputError(
            f"{where}: there is no weight {name!r}",
            suggestion(name, WEIGHTS, "`sgxperf explain weights` lists them."),
        )
    most = 1 if _SHARE.fullmatch(name) else _LARGEST
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise InputError(
            f"{where}: {name} must be a number from 0 to {most:g}, not {value!r}",
            f"Its default is {DEFAULT_WEIGHTS[name]}.",
        )
    return value


def analysis_settings(
    weights: Weights,
    transition_ns: int | None = None,
    target: str | None = None,
    epc_bytes: int | None = None,
) -> Settings:
    return Settings(
        longest_transition_ns=int(weights["transition.longest_ns"]),
        longest_simulated_transition_ns=int(weights["transition.longest_simulated_ns"]),
        short_sleep_ns=int(weights["ssc.sleep_ns"]),
        burst_exits=int(weights["aex-burst.exits"]),
        burst_window_ns=int(weights["aex-burst.window_ns"]),
        thrashing_loads=int(weights["paging.thrashing_loads"]),
        transition_ns=transition_ns,
        target=target,
        epc_bytes=epc_bytes,
    )
