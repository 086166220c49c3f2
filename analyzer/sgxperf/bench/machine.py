"""What the benchmark runs on: the machine, the runtime and the compiler."""

import hashlib
import os
import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sgxperf.bench.plan import Limits
from sgxperf.errors import InputError


@dataclass(frozen=True)
class Environment:
    """None is "not known"."""

    mode: str  # hardware, simulation or stand-in
    sdk: str | None
    runtime_library: str | None  # its name and digest, which tell two builds of one SDK apart
    cpu: str | None
    cpu_count: int
    microcode: str | None
    aes_ni: bool
    epc_bytes: int | None
    governor: str | None
    kernel: str
    compiler: str
    sgxperf: str


def chosen_mode() -> str:
    """As examples/sgx.mk chooses it."""
    sdk, mode = os.environ.get("SGX_SDK"), os.environ.get("SGX_MODE") or "SIM"
    if mode not in ("SIM", "HW"):
        raise InputError(f"SGX_MODE is {mode!r}", "Set it to SIM or HW.")
    if not sdk and mode == "HW":
        raise InputError("SGX_MODE is HW, but SGX_SDK is not set", "Source the SDK's environment.")
    return "stand-in" if not sdk else "hardware" if mode == "HW" else "simulation"


def limits(mode: str) -> Limits:
    available_kib = _fact(_text(Path("/proc/meminfo")), "MemAvailable") or str(1 << 20)
    free = [int(available_kib.split()[0]) << 10]
    # A container's limit, in either version of cgroups.
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        if (limit := _text(Path("/sys/fs/cgroup", name))).isdigit():
            free.append(int(limit))
    return Limits(min(free) // 2, _epc_bytes() if mode == "hardware" else None)


def describe(
    mode: str, enclave_file: Path, runtime_file: Path | None, compiler: str
) -> Environment:
    cpu = _text(Path("/proc/cpuinfo"))
    library = None
    if runtime_file:
        content = runtime_file.read_bytes()
        library = f"{runtime_file.name} (SHA-256 {hashlib.sha256(content).hexdigest()[:12]})"
    return Environment(
        mode=mode,
        sdk=_sdk_versions(enclave_file, runtime_file),
        # The stand-in is rebuilt for each cache, with that folder's name in it.
        runtime_library=None if mode == "stand-in" else library,
        cpu=_fact(cpu, "model name"),
        cpu_count=len(os.sched_getaffinity(0)),
        microcode=_fact(cpu, "microcode"),
        aes_ni={"aes", "pclmulqdq"} <= set((_fact(cpu, "flags") or "").split()),
        epc_bytes=_epc_bytes(),
        governor=_text(Path("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")) or None,
        kernel=platform.release(),
        compiler=compiler,
        sgxperf=version("sgxperf"),
    )


def _sdk_versions(*files: Path | None) -> str | None:
    """The trusted libraries and the untrusted runtime each carry theirs, and may differ."""
    marker = re.compile(rb"SGX_(?:URTS|TRTS|TSTDC)_VERSION_([0-9.]+)")
    found = [match for file in files if file for match in marker.findall(file.read_bytes())]
    return b" / ".join(dict.fromkeys(found)).decode() or None


def _epc_bytes() -> int | None:
    sizes = map(_text, Path("/sys/devices/system/node").glob("node*/x86/sgx_total_bytes"))
    return sum(int(size) for size in sizes if size.isdigit()) or None


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _fact(text: str, key: str) -> str | None:
    found = re.search(rf"^{key}\s*: *(.+)$", text, re.MULTILINE)
    return found[1] if found else None
