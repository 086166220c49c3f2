"""Results of `sgxperf bench` as a side: a case is a subject, and a repeat is a run."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sgxperf import units
from sgxperf.errors import InputError
from sgxperf.gate.measures import NATIVE_OPERATION, OPERATION
from sgxperf.gate.metric_changes import relative_change
from sgxperf.gate.profile import BENCHMARK_SELECTION, Profile
from sgxperf.gate.result import Check
from sgxperf.gate.sides import Sides

BENCH_VERSION = 1
_TOPICS = {
    "mode": "mode",
    "sdk": "SDK",
    "runtime_library": "runtime library",
    "cpu": "CPU",
    "cpu_count": "CPU count",
    "microcode": "microcode",
    "governor": "frequency governor",
    "kernel": "kernel",
    "compiler": "compiler",
}


def baseline_fields(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """What a baseline with the same content would hold. Its reader checks the values."""
    hint = "Write it again with `sgxperf bench -o FILE.json`."
    if document.get("version") != BENCH_VERSION:
        raise InputError(f"{path}: not a bench result of version {BENCH_VERSION}", hint)
    try:
        results, facts = document["results"], document["environment"]
        missed = len(document["unfinished"])
        gap = f"{path.name} was interrupted, with {units.counted(missed, 'case')} not measured"
        timed = [result for result in results if not result["failure"]]
        return {
            "runs": document["method"]["repeats"],
            "selection": BENCHMARK_SELECTION,
            "incomplete": [gap] if missed else [],
            "environment": {t: str(facts[key]) for key, t in _TOPICS.items() if facts[key]},
            "interface": {},
            "findings": [],
            "metrics": {
                "count": {},
                "failed": {str(r["name"]): 1 for r in results if r["failure"]},
                # Two benchmarks are disturbed differently, so preemption is left out.
                OPERATION: {str(r["name"]): r["enclave"]["own_samples_ns"] for r in timed},
                NATIVE_OPERATION: {str(r["name"]): r["native"]["own_samples_ns"] for r in timed},
            },
        }
    except (KeyError, TypeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a value has a wrong type"
        raise InputError(f"{path}: not a valid bench result: {cause}", hint) from None


def against_native(check: Check, sides: Sides) -> Check:
    """The native runs are the control: a change that they share is the machine's, not SGX's."""
    if check.measure != OPERATION or not (check.base and check.new):
        return check
    base, new = (side.typical(NATIVE_OPERATION, check.calls[0]) for side in (sides.base, sides.new))
    if not (base and new):
        return check
    rest = (check.new / check.base) / (new / base)
    is_rise = check.new > check.base
    if (rest if is_rise else 1 / rest) > 1 + sides.policy.timing_increase / 2:
        return check
    message = f"{check.message}; but natively too ({relative_change(base, new)})"
    return replace(check, status="warn" if is_rise else "pass", message=message)


def uncompared_notes(base: Profile, new: Profile) -> Iterator[str]:
    """Raises InputError if the benchmarks share no case, rather than pass on nothing."""
    if not new.is_benchmark:
        return
    if not base.subjects() & new.subjects():
        raise InputError(
            "the two benchmarks have no case in common",
            "Run `sgxperf bench` with the same modules and parameters on both sides.",
        )
    compared = base.metrics.get(OPERATION, {}).keys() & new.metrics.get(OPERATION, {}).keys()
    if left := sorted((base.subjects() | new.subjects()) - compared if new.has_timings() else ()):
        yield f"Not timed on both sides, so not compared: {units.listed(list(map(str, left)))}."
