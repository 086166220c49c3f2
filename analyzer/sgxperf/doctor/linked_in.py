"""Whether the logger can redirect a runtime that is linked into a file, by its own criteria."""

import mmap
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from sgxperf.runtimes import RUNTIMES
from sgxperf.runtimes.runtime import LinkedIn, Runtime

_PATIENCE_S = 60
# Every runtime sets up signal handlers. A signing tool may have a runtime's mark, but does not.
_RUNTIMES_IMPORT = b"sigdelset\0"
# The logger's two steps, on a page of the child's own. A seccomp filter may kill it for either.
_TRIAL = """
import ctypes, mmap, os
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
address = ctypes.addressof(ctypes.c_char.from_buffer(page))
if ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), 4096, mmap.PROT_READ | mmap.PROT_EXEC) == 0:
    os.write(1, b"x")
    os.pwrite(os.open("/proc/thread-self/mem", os.O_WRONLY), b"1", address)
    os.write(1, b"w")
"""


class Copy(NamedTuple):
    runtime: Runtime
    title: str
    obstacle: tuple[str, str] | None  # the reason, and its remedy
    is_stripped: bool


def copy_in(path: Path) -> Copy | None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        for runtime in RUNTIMES.values():
            linked = runtime.linked_in
            # Most files hold neither text, and need not be parsed.
            has_mark = content.find(linked.mark) >= 0
            has_entry = linked.oldest_release and content.find(runtime.entry_symbol.encode()) >= 0
            if not (has_mark or has_entry):
                continue
            elf = ELFFile(file)
            is_stripped = not any(elf.iter_sections("SHT_SYMTAB"))
            defined = _defined_among(elf, {runtime.entry_symbol, *linked.functions})
            if runtime.entry_symbol in defined:
                obstacle = _obstacle(linked, defined, content)
            elif has_mark and content.find(_RUNTIMES_IMPORT) >= 0:
                obstacle = "it is stripped", "Keep its symbols, or link it with -rdynamic."
            else:
                continue
            return Copy(runtime, linked.title, obstacle, is_stripped)
    return None


def _obstacle(linked: LinkedIn, defined: set[str], content: mmap.mmap) -> tuple[str, str] | None:
    if linked.oldest_release and content.find(linked.oldest_release[1]) < 0:
        return f"its release is older than {linked.oldest_release[0]}", f"Upgrade {linked.title}."
    if absent := [name for name in linked.functions if name not in defined]:
        return f"{absent[0]} is not among the file's symbols", "Keep that symbol when stripping."
    trial = [sys.executable, "-I", "-S", "-c", _TRIAL]
    done = subprocess.run(trial, capture_output=True, timeout=_PATIENCE_S, check=False).stdout
    if not done:
        remedy = "Lift MemoryDenyWriteExecute, PR_SET_MDWE or the seccomp rule for the recording."
        return "this process may not make memory executable", remedy
    if not done.endswith(b"w"):
        remedy = "Lift the seccomp rule or proc_mem.force_override for the recording."
        return "this process may not write to /proc/self/mem", remedy
    return None


def _defined_among(elf: ELFFile, names: set[str]) -> set[str]:
    found = set()
    for section in elf.iter_sections():
        # Parsing a large table is slow, so its names are searched first.
        if not isinstance(section, SymbolTableSection):
            continue
        strings = section.stringtable.data()
        for name in (name for name in names if f"{name}\0".encode() in strings):
            if any(s["st_shndx"] != "SHN_UNDEF" for s in section.get_symbol_by_name(name) or ()):
                found.add(name)
    return found
