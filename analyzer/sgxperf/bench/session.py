"""One use of the benchmark: checks the choices, builds, and measures case after case."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from sgxperf import units
from sgxperf.bench import machine, program, toolchain
from sgxperf.bench.building import Builder
from sgxperf.bench.modules import Module, built_in_modules, find_module
from sgxperf.bench.plan import Method, Plan, make_plan
from sgxperf.bench.result import Benchmark, CaseResult, results_of
from sgxperf.errors import InputError

# Told what is being done, and how many of how many timed runs are over.
Progress = Callable[[str, int, int], None]


class Session:
    def __init__(self, cache: Path, patience_s: float) -> None:
        self._cache, self._patience_s = cache, patience_s
        self._mode = machine.chosen_mode()
        self._compiler = toolchain.compiler_version()
        self._bearssl = toolchain.bearssl_files()

    def plan(
        self, words: Sequence[str], settings: Sequence[str] = (), threads: str | None = None
    ) -> Plan:
        """No words means all the built-in modules that can be built."""
        modules = _distinct([*map(find_module, words)] or [*built_in_modules().values()])
        lacking = [m.name for m in modules if m.needs_bearssl and not self._bearssl]
        fault = f"BearSSL was not found, which {units.listed(lacking, 9)} cannot run without"
        if lacking and words:
            raise InputError(fault, toolchain.BEARSSL_REMEDY)
        usable = [module for module in modules if module.name not in lacking]
        plan = make_plan(usable, settings, threads, machine.limits(self._mode))
        notes = [f"{fault}. {toolchain.BEARSSL_REMEDY}"] if lacking else []
        return replace(plan, notes=(*plan.notes, *notes))

    def run(self, plan: Plan, method: Method, progress: Progress) -> Benchmark:
        """After Ctrl-C, it returns the cases that were finished."""
        per_case = 2 * method.repeats
        total = per_case * len(plan.cases)
        progress("Building", 0, total)
        builds = Builder(self._cache, self._compiler, self._bearssl).build(plan.cases)
        _, smallest = min(zip(plan.cases, builds, strict=True), key=lambda pair: pair[0].heap_bytes)
        runtime_file = program.runtime_file(smallest, max(self._patience_s, 60))
        environment = machine.describe(self._mode, smallest.enclave, runtime_file, self._compiler)
        started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        finished: list[list[CaseResult]] = []
        done = 0

        def advance() -> None:
            nonlocal done
            done += 1
            progress(plan.cases[len(finished)].name, done, total)

        with contextlib.suppress(KeyboardInterrupt):
            for case, built in zip(plan.cases, builds, strict=True):
                done = per_case * len(finished)
                progress(case.name, done, total)
                outcome = program.measure(case, built, method, self._patience_s, advance)
                finished.append(list(results_of(case, outcome, method, self._mode)))
        return Benchmark(
            started=started,
            environment=environment,
            method=method,
            summaries={c.module.name: c.module.summary for c in plan.cases[: len(finished)]},
            results=tuple(result for results in finished for result in results),
            unfinished=tuple(case.name for case in plan.cases[len(finished) :]),
            notes=plan.notes,
        )


def _distinct(modules: Sequence[Module]) -> list[Module]:
    by_name: dict[str, Module] = {}
    for module in modules:
        if by_name.setdefault(module.name, module) != module:
            raise InputError(f"two modules are named {module.name}", "Rename one of the files.")
    return list(by_name.values())
