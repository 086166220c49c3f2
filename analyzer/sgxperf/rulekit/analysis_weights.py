"""The weights that the analysis needs before any rule runs, and whichever rules there are."""

from sgxperf.rulekit.rule import Weight

SHORT_SLEEP = {
    "ssc.sleep_ns": Weight(50_000, "a sleep is short if the lock was held for less than this")
}
BURST = {
    "aex-burst.exits": Weight(8, "this many exits make a burst"),
    "aex-burst.window_ns": Weight(2_000_000, "if they fall within this time"),
}
THRASHING = {"paging.thrashing_loads": Weight(3, "a page that is loaded this often is thrashing")}
SLOW_REQUEST = {
    "slow-requests.factor": Weight(3, "a request is slow if it takes so many times the median")
}
LONGEST_TRANSITION = {
    "transition.longest_ns": Weight(
        15_000, "a longer interval is taken as work, not as a transition"
    ),
    "transition.longest_simulated_ns": Weight(5_000, "the same, in simulation mode"),
}
