"""Builds the benchmark in a cache, with the recipe that the examples use."""

import contextlib
import fcntl
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sgxperf.bench.modules import Module, built_in_modules
from sgxperf.bench.plan import Case
from sgxperf.bench.sources import packaged_sources
from sgxperf.errors import InputError, printable

_ERROR_LINES = 25
# make could not read a dependency on such a path.
_UNSAFE_IN_PATH = re.compile(r'["\\:;=%|\n]')
# A user's shell, or a make that runs us, may set these for another purpose.
_RECIPE_VARIABLES = ("MAKEFLAGS", "MFLAGS", "CONFIG", "VARIANT", "SHARED", "EDGER8R_FLAGS", "CI")
_CONFIG = """<EnclaveConfiguration>
  <StackMaxSize>0x40000</StackMaxSize>
  <StackMinSize>0x40000</StackMinSize>
  <HeapMaxSize>{heap:#x}</HeapMaxSize>
  <HeapInitSize>{heap:#x}</HeapInitSize>
  <HeapMinSize>{heap:#x}</HeapMinSize>
  <TCSNum>{slots}</TCSNum>
  <TCSPolicy>1</TCSPolicy>
</EnclaveConfiguration>
"""


@dataclass(frozen=True)
class Built:
    app: Path
    enclave: Path


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sgxperf")


class Builder:
    """All built-in modules share one program, so choosing among them builds nothing."""

    def __init__(self, cache: Path, compiler: str, bearssl: Sequence[Path]) -> None:
        self._has_bearssl = bool(bearssl)
        self._files = packaged_sources() | {f"bearssl/{f.name}": f.read_bytes() for f in bearssl}
        self._sdk = os.environ.get("SGX_SDK") and str(Path(os.environ["SGX_SDK"]).absolute())
        sdk_files = sorted(Path(self._sdk).glob("lib64/*.a")) if self._sdk else []
        # An SDK is often upgraded in place.
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime) for file in sdk_files]
        key = _digest(compiler, self._sdk, os.environ.get("SGX_MODE"), stamps, self._files)
        self._root = cache.absolute() / f"bench-{key}"

    def build(self, cases: Sequence[Case]) -> list[Built]:
        """One for each case."""
        with self._locked_tree():
            programs: dict[Path | None, list[Case]] = {}
            for case in cases:
                programs.setdefault(case.module.own_file, []).append(case)
            for sharing in programs.values():
                self._make(sharing)
        return [Built(self._out(c.module) / "app", self._enclave(c)) for c in cases]

    @contextlib.contextmanager
    def _locked_tree(self) -> Iterator[None]:
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            lock = (self._root / "lock").open("w")
        except OSError as error:
            raise InputError(
                printable(f"{self._root}: cannot write the cache: {error.strerror}"),
                "Name another folder with --cache.",
            ) from error
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for name, content in self._files.items():
                _keep(self._root / name, content)
            yield

    def _out(self, module: Module) -> Path:
        name = f"own-{_digest(module.own_file)}" if module.own_file else "built-in"
        return self._root / "build" / name

    def _enclave(self, case: Case) -> Path:
        return self._out(case.module) / f"sized-{case.heap_bytes}-{_slots(case)}.so"

    def _sources(self, module: Module) -> dict[str, Module]:
        if not module.own_file:
            usable = (
                m for m in built_in_modules().values() if self._has_bearssl or not m.needs_bearssl
            )
            return {f"modules/{each.name}.c": each for each in usable}
        if _UNSAFE_IN_PATH.search(str(module.own_file)):
            raise InputError(
                printable(f"{module.own_file}: make cannot follow this path"),
                'Move the module to a folder without " \\ : ; = % or | in its path.',
            )
        # Included, not copied, so that errors name the user's file and its headers are found.
        wrapper = self._out(module) / f"{module.name}.c"
        _keep(wrapper, b'#include "%s"\n' % bytes(module.own_file))
        return {self._relative(wrapper): module}

    def _relative(self, path: Path) -> str:
        """make cannot name a path that has a space, as the cache's may."""
        return f"../{path.relative_to(self._root)}"

    def _make(self, cases: Sequence[Case]) -> None:
        module = cases[0].module
        sources = self._sources(module)
        for case in cases:
            config = _CONFIG.format(heap=case.heap_bytes, slots=_slots(case))
            _keep(self._enclave(case).with_suffix(".xml"), config.encode())
        targets = dict.fromkeys([self._out(module) / "app", *map(self._enclave, cases)])
        variables = {
            "OUT": self._relative(self._out(module)),
            "MODULES": " ".join(path for path, m in sources.items() if m.loop == "inside"),
            "HOST_MODULES": " ".join(path for path, m in sources.items() if m.loop != "inside"),
            "BEARSSL": "../bearssl" if self._has_bearssl else "",
            "STANDIN_PYTHON": '"$$SGXPERF_PYTHON"',
            "SGX_SDK": self._sdk or "",
            "SGX_MODE": os.environ.get("SGX_MODE") or "SIM",
        }
        environment = {k: v for k, v in os.environ.items() if k not in _RECIPE_VARIABLES}
        command = ["make", "-s", "-j2", *map("=".join, variables.items())]
        result = subprocess.run(
            [*command, *map(self._relative, targets)],
            cwd=self._root / "workloads",
            env=environment | {"SGXPERF_PYTHON": sys.executable},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if result.returncode != 0:
            lines = result.stdout.decode(errors="replace").splitlines()[:_ERROR_LINES]
            what = module.own_file or "the benchmark"
            raise InputError(
                "\n".join(map(printable, [f"cannot build {what}:", *lines])),
                "A module can use only what an enclave has." if module.own_file else None,
            )


def _slots(case: Case) -> int:
    """Each thread may have a switchless worker, and the main thread enters too."""
    return 2 * case.threads + 1


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def _keep(path: Path, content: bytes) -> None:
    """Leaves a file that is already right untouched, so that make does nothing."""
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
