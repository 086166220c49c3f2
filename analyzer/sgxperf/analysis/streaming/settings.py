"""What the analysis needs before any rule runs. diagnosis/weights.py has the defaults."""

from dataclasses import dataclass

from sgxperf.targets import Target


@dataclass(frozen=True)
class Settings:
    longest_transition_ns: int
    longest_simulated_transition_ns: int
    short_sleep_ns: int
    burst_exits: int
    burst_window_ns: int
    thrashing_loads: int
    slow_factor: float
    # Either of these two projects the trace onto another machine.
    transition_ns: int | None = None
    target: Target | None = None
    epc_bytes: int | None = None
    per: str | None = None  # the call that is made once in each request
