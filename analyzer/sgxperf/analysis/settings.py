"""The choices that the analysis needs before any rule runs. rules/weights.py has the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    longest_transition_ns: int
    longest_simulated_transition_ns: int
    short_sleep_ns: int
    burst_exits: int
    burst_window_ns: int
    # Either one projects the trace onto another machine.
    thrashing_loads: int
    transition_ns: int | None = None
    target: str | None = None
    epc_bytes: int | None = None
