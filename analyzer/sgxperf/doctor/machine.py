"""What this machine has, and what can be measured with that."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from sgxperf import units
from sgxperf.doctor.fact import Fact
from sgxperf.errors import InputError
from sgxperf.native import native_file
from sgxperf.runtimes.intel import SDK_HEADER

_DEVICES = ("dev/isgx", "dev/sgx_enclave", "dev/sgx/enclave")
_USUAL_SDK = "opt/intel/sgxsdk"
_PATIENCE_S = 120
_INSTALL_MODULE = (
    'sudo dkms install "$(sgxperf record --print-path module)" && sudo modprobe sgxperf_paging'
)


def examine_machine(root: Path = Path("/")) -> Iterator[Fact]:
    """`root` holds proc, sys, dev and opt."""
    device = next((root / name for name in _DEVICES if (root / name).exists()), None)
    yield _processor(root)
    yield _driver(root, device)
    yield _epc(root)
    yield _sdk(root)
    yield _privileges(root)
    yield _btf(root)
    yield (calls := _calls())
    yield _stacks(root, calls, has_device=device is not None)
    if device:
        yield Fact("AEX", "ok", "`sgxperf record --aex count`, on a program in hardware mode")
    else:
        yield Fact("AEX", "missing", "asynchronous exits happen only on SGX hardware")
    yield _paging()
    yield _compiler()


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _run_native(name: str, *words: str) -> tuple[int | None, str]:
    """The exit status, if it ran to its end, and what it said."""
    try:
        result = subprocess.run(
            [native_file(name), *words], capture_output=True, timeout=_PATIENCE_S, check=False
        )
    except (InputError, OSError, subprocess.TimeoutExpired) as error:
        return None, str(error)
    return result.returncode, os.fsdecode(result.stdout or result.stderr).strip()


def _processor(root: Path) -> Fact:
    line = re.search(r"^flags\s*:(.*)", _text(root / "proc/cpuinfo"), re.MULTILINE)
    flags = line[1].split() if line else []
    if "sgx" in flags:
        control = "with" if "sgx_lc" in flags else "without"
        return Fact("processor", "ok", f"SGX, {control} flexible launch control")
    # A kernel before 5.11 lists no such flag.
    if _epc_bytes(root):
        return Fact("processor", "ok", "SGX, though the kernel does not list it")
    where = "the virtual machine's settings" if "hypervisor" in flags else "the firmware"
    remedy = f"If it has SGX, turn that on in {where}. Simulation mode needs none."
    return Fact("processor", "missing", "no SGX", remedy)


def _driver(root: Path, device: Path | None) -> Fact:
    if not device:
        remedy = (
            "Linux has one since 5.11, for processors with flexible launch control; others need "
            "Intel's isgx. A container needs --device /dev/sgx_enclave."
        )
        return Fact("driver", "missing", "no SGX device", remedy)
    is_dcap = (root / "sys/module/intel_sgx").exists()
    name = "isgx" if device.name == "isgx" else "DCAP" if is_dcap else "the kernel's own"
    text = f"{name}, at /{device.relative_to(root)}"
    if os.access(device, os.R_OK | os.W_OK):
        return Fact("driver", "ok", text)
    return Fact("driver", "missing", f"{text}, which you cannot open", "Join the device's group.")


def _epc_bytes(root: Path) -> int:
    sizes = map(_text, root.glob("sys/devices/system/node/node*/x86/sgx_total_bytes"))
    with contextlib.suppress(ValueError):
        return sum(map(int, sizes)) or int(_run_native("sgxperf-paging", "epc-size")[1])
    return 0


def _epc(root: Path) -> Fact:
    if size_bytes := _epc_bytes(root):
        return Fact("EPC", "ok", f"{units.size(size_bytes)}, shared by all enclaves")
    return Fact("EPC", "missing", "neither the kernel nor the processor reports any")


def _sdk(root: Path) -> Fact:
    chosen = os.environ.get("SGX_SDK")
    folder = Path(chosen) if chosen else root / _USUAL_SDK
    if (folder / SDK_HEADER).is_file():
        remedy = None if chosen else f"To build with it: source {folder}/environment"
        return Fact("SDK", "ok", f"at {folder}", remedy)
    text = f"SGX_SDK names {folder}, which holds none" if chosen else "Intel's is not installed"
    remedy = "Recording needs none. To build with it, install it and source its `environment`."
    return Fact("SDK", "missing", text, remedy)


def _privileges(root: Path) -> Fact:
    lockdown = _text(root / "sys/kernel/security/lockdown")
    if "[confidentiality]" in lockdown:
        text = "the kernel's lockdown forbids probes, even to root"
        return Fact("privileges", "missing", text, "Boot with lockdown=integrity.")
    is_locked = "[integrity]" in lockdown
    note = "; the kernel is locked down, so modules must be signed" if is_locked else ""
    if os.geteuid() == 0:
        return Fact("privileges", "ok", f"root{note}")
    remedy = "Only paging, and the kernel's metrics in monitor and top, need it: use sudo."
    return Fact("privileges", "missing", f"not root{note}", remedy)


def _btf(root: Path) -> Fact:
    if (root / "sys/kernel/btf/vmlinux").exists():
        return Fact("BTF", "ok", "the kernel describes its types, as eBPF needs")
    return Fact("BTF", "missing", "eBPF cannot run here", f"Use the module: {_INSTALL_MODULE}")


def _calls() -> Fact:
    _, usage = _run_native("sgxperf-collector")
    try:
        native_file("liblogger.so")
    except InputError as error:
        return Fact("calls", "missing", str(error), error.hint)
    if "attach" not in usage:
        return Fact("calls", "missing", usage, "Install sgxperf again.")
    return Fact("calls", "ok", "`sgxperf run -- ./app`, in hardware or simulation mode")


def _stacks(root: Path, calls: Fact, has_device: bool) -> Fact:
    if calls.state != "ok":
        return Fact("stacks", "missing", "they need the logger and the collector, as calls do")
    command = "`sgxperf record --stacks -- ./app`"
    if has_device and not os.access(root / "proc/self/mem", os.R_OK):
        text = "an enclave in hardware mode is read through /proc/self/mem, which is closed here"
        return Fact("stacks", "missing", text, f"Mount /proc. In simulation mode, {command} works.")
    return Fact("stacks", "ok", f"{command}, in simulation mode or on a debug enclave")


def _paging() -> Fact:
    """Attaches the real probes for a moment."""
    status, answer = _run_native("sgxperf-paging", "check", "auto")
    if status == 0:
        name, *gaps = answer.splitlines()
        source = "eBPF" if name == "bpf" else "the kernel module"
        text = f"`sudo sgxperf record --paging -- ./app`, through {source}"
        return Fact("paging", "ok", f"{text}; not measured: {', '.join(gaps)}" if gaps else text)
    remedy = f"To install the module: {_INSTALL_MODULE}" if "modprobe" in answer else None
    return Fact("paging", "missing", answer, remedy)


def _compiler() -> Fact:
    compiler = (os.environ.get("CC", "").split() or ["cc"])[0]
    uses = "`sgxperf bench`, and building a program for `record --methods`"
    if absent := [program for program in (compiler, "make") if not shutil.which(program)]:
        remedy = f"Only these need one: {uses}. Install gcc and make."
        return Fact("compiler", "missing", f"cannot find {' or '.join(absent)}", remedy)
    return Fact("compiler", "ok", f"for {uses}")
