"""The ways in which the scenario `shut_in` confines itself, as variables for it."""

import functools
import os
import re
import subprocess

import pytest

from support.manual import text_of
from support.recording import PRELOAD

# What the scenario itself, libc and the runtimes need.
_PROGRAMS_CALLS = """clone clone3 wait4 exit_group write close brk getrandom rseq set_robust_list
    futex mmap munmap mprotect rt_sigprocmask rt_sigaction getpid gettid prctl arch_prctl"""
STARTING_PROGRAMS = "execve execveat socket socketpair"
USING_PATHS = f"""{STARTING_PROGRAMS} open openat openat2 creat stat lstat newfstatat statx access
    faccessat faccessat2 readlink readlinkat linkat unlinkat pipe pipe2 dup memfd_create"""

_needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give up root")
WAYS = [
    "allow",
    "deny",
    "descriptors",
    pytest.param("chroot", marks=_needs_root),
    pytest.param("user", marks=_needs_root),
]


@functools.cache
def _numbers():
    macros = subprocess.check_output(
        ["cc", "-E", "-dM", "-include", "asm/unistd.h", "-"], input=b""
    )
    return dict(re.findall(r"__NR_(\w+) (\d+)", macros.decode()))


def _documented_calls(manual_page, when):
    section = text_of(manual_page).partition("\n## Sandboxes\n")[2].partition("\n## ")[0]
    return " ".join(
        re.findall(r"`(\w+)`", "".join(re.findall(rf"^\| (?:{when}).*", section, re.M)))
    )


def shut_in_by(way, manual_page=None, denied=USING_PATHS, when="Always"):
    """With "allow", the logger may make only the calls that the manual lists under `when`."""
    names = (
        f"{_PROGRAMS_CALLS} {_documented_calls(manual_page, when)}" if way == "allow" else denied
    )
    if way in ("allow", "deny") and "asan" in PRELOAD:
        pytest.skip("the sanitizer makes system calls of its own")
    return {"SHUT_IN": way, "SYSTEM_CALLS": " ".join(_numbers()[name] for name in names.split())}
