"""Counts system calls for one part in N of the time, and scales them up.

Most of the cost of counting is the kernel's own, for as long as anything is attached to the
tracepoint. So we detach between short windows. The eBPF program times each window itself, which
keeps the time that attaching takes, and any lateness of ours, out of the counts.
"""

import ctypes
import random
import threading
import time
from typing import ClassVar

from sgxperf.monitor.bpf import BpfObject, UnavailableError

# Attaching and detaching interrupt every CPU and visit every thread, so they must be rare.
WINDOW_S = 0.02
# A window opens this long after we ask for it, when we have left the CPU to the programs again.
_LEAD_S = 0.001
_NEVER_NS, _AT_NEXT_SYSCALL = 2**63, 0
_PROGRAM = "on_sampled_syscall"


class SamplingWindow(ctypes.Structure):
    """struct sampling_window of system_counts.h."""

    _fields_: ClassVar = [
        (name, ctypes.c_uint64) for name in ("start_ns", "lead_ns", "length_ns", "weight")
    ]


class SyscallSampler:
    def __init__(self, bpf: BpfObject, window: SamplingWindow, parts: int) -> None:
        self._bpf, self._window, self._parts = bpf, window, parts
        self.problem = ""  # why the latest window was missed
        self._covered_until_s = time.monotonic()
        window.start_ns = _NEVER_NS
        window.lead_ns, window.length_ns = round(_LEAD_S * 1e9), round(WINDOW_S * 1e9)

    def start(self) -> None:
        """Raises UnavailableError if the tracepoint cannot be used."""
        self._bpf.detach(self._bpf.attach(_PROGRAM))
        threading.Thread(target=self._run, name="syscall sampler", daemon=True).start()

    def _run(self) -> None:
        """The gaps are random, so no program's rhythm can fall in step with ours. None is very
        short, because the kernel makes us wait if we attach soon after detaching."""
        while True:
            time.sleep(random.uniform(0.5, 1.5) * (self._parts - 1) * WINDOW_S)
            try:
                self._count_one_window()
                self.problem = ""
            except UnavailableError as error:
                self.problem = str(error)

    def _count_one_window(self) -> None:
        """It stands for all the time since the one before, however late we are."""
        self._window.start_ns = _NEVER_NS
        links = self._bpf.attach(_PROGRAM)
        self._window.weight = weight = int((time.monotonic() - self._covered_until_s) / WINDOW_S)
        self._covered_until_s += weight * WINDOW_S
        self._window.start_ns = _AT_NEXT_SYSCALL
        time.sleep(_LEAD_S + WINDOW_S)
        self._bpf.detach(links)
