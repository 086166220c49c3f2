"""Machines whose transition costs have been published."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    ecall_ns: int
    ocall_ns: int
    description: str


_PAPER = "the sgx-perf paper (Middleware 2018)"
_BENCHMARK = "mesalock-linux/rust-sgx-benchmark"

TARGETS = {
    "skylake": Target(4205, 3808, f"Xeon E3-1230 v5, calls through the SDK; {_PAPER}"),
    "skylake-unpatched": Target(2130, 2130, f"Xeon E3-1230 v5, bare entry and exit; {_PAPER}"),
    "skylake-spectre": Target(
        3850, 3850, f"Xeon E3-1230 v5 with the Spectre fixes, bare entry and exit; {_PAPER}"
    ),
    "skylake-l1tf": Target(
        4890,
        4890,
        f"Xeon E3-1230 v5 with the Spectre and L1TF fixes, bare entry and exit; {_PAPER}",
    ),
    "i9-9900k": Target(2320, 1980, f"Core i9-9900K, SDK 2.5; {_BENCHMARK}"),
    "xeon-e-2186g": Target(3090, 2720, f"Xeon E-2186G, SDK 2.5; {_BENCHMARK}"),
    "xeon-e-2174g": Target(3430, 2890, f"Xeon E-2174G, SDK 2.4; {_BENCHMARK}"),
}
