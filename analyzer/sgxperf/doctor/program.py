"""Whether the preload will see a program's calls. The program is read, and never run."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from sgxperf.doctor.fact import Fact
from sgxperf.errors import InputError
from sgxperf.runtimes import RUNTIMES

_LOADER = "/lib64/ld-linux-x86-64.so.2"
_PATIENCE_S = 60
_IF_LOADED_LATER = "unless that uses RTLD_DEEPBIND or dlmopen. Record it to find out."


def examine_program(name: str) -> Fact:
    path = Path(name if "/" in name or Path(name).is_file() else shutil.which(name) or name)
    if not path.is_file():
        reason = "it is not a regular file" if path.exists() else "there is no such program"
        raise InputError(f"{name}: {reason}", "Name the program that creates the enclave.")
    with path.open("rb") as file:
        if file.read(2) == b"#!":
            remedy = f"Name the program that it starts. That is seen too, {_IF_LOADED_LATER}"
            return Fact("program", "unknown", f"{name} is a script", remedy)
        try:
            obstacle = _obstacle(path, ELFFile(file))
        except (ELFError, ValueError, OverflowError, OSError, AssertionError):
            raise InputError(
                f"{name}: it is neither a script nor a whole ELF file",
                "Name the program that creates the enclave.",
            ) from None
    if obstacle:
        return _unseen(name, *obstacle)
    return _by_libraries(name, path)


def _unseen(name: str, reason: str, remedy: str) -> Fact:
    return Fact("program", "missing", f"the preload will not see {name}: {reason}", remedy)


def _obstacle(path: Path, elf: ELFFile) -> tuple[str, str] | None:
    """The reason, and its remedy."""
    if elf["e_machine"] != "EM_X86_64" or elf.elfclass != 64:
        return "it is not an x86-64 program", "Build it for x86-64."
    if any(elf.get_section_by_name(runtime.enclave_section) for runtime in RUNTIMES.values()):
        return "it is an enclave", "Name the host program that loads it."
    is_dynamic = any(elf.iter_segments("PT_INTERP")) or any(
        tag.entry.d_tag == "DT_NEEDED"
        for segment in elf.iter_segments()
        if isinstance(segment, DynamicSegment)
        for tag in segment.iter_tags()
    )
    if not is_dynamic:
        libraries = " or ".join(runtime.library_to_link for runtime in RUNTIMES.values())
        return "it is linked statically", f"Link it with the shared libc and {libraries}."
    if privilege := _gained_privilege(path):
        return f"it {privilege}, so the loader ignores LD_PRELOAD", "Record a plain copy of it."
    libraries_by_entry = {each.entry_symbol: each.library_to_link for each in RUNTIMES.values()}
    defined = _defined_among(elf, {*libraries_by_entry, "oe_create_enclave"})
    if "oe_create_enclave" in defined:
        return "it uses Open Enclave", "Only programs on Intel's SDK or Teaclave can be recorded."
    if defined:
        library = libraries_by_entry[defined.pop()]
        return "the SGX runtime is linked into it", f"Link it with the shared {library}."
    return None


def _gained_privilege(path: Path) -> str | None:
    status = path.stat()
    if status.st_mode & stat.S_ISUID and status.st_uid != os.getuid():
        return "is set-uid"
    if status.st_mode & stat.S_ISGID and status.st_gid != os.getgid():
        return "is set-gid"
    try:
        os.getxattr(path, "security.capability")
    except OSError:
        return None
    return "has file capabilities" if os.getuid() != 0 else None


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


def _by_libraries(name: str, path: Path) -> Fact:
    """The system's loader finds them as it would at the start, and runs none of their code."""
    environment = dict(os.environ, LD_TRACE_LOADED_OBJECTS="1", LD_PRELOAD="", LC_ALL="C")
    listing = subprocess.run(
        [_LOADER, path.resolve()],
        env=environment,
        capture_output=True,
        timeout=_PATIENCE_S,
        check=False,
    )
    libraries = re.findall(r"^\t(\S+)(?: => (not found))?", os.fsdecode(listing.stdout), re.M)
    if absent := [library for library, is_absent in libraries if is_absent]:
        remedy = "Add the folder to LD_LIBRARY_PATH, as the SDK's `environment` does."
        return Fact("program", "missing", f"{name} cannot start without {absent[0]}", remedy)
    known = [entry for runtime in RUNTIMES.values() for entry in runtime.libraries.items()]
    for library, _ in libraries:
        for prefix, runtime in known:
            if Path(library).name.startswith(prefix):
                return Fact("program", "ok", f"the preload will see {name}: it uses {runtime}")
    remedy = (
        f"If it loads one later, or starts a program that has one, it is seen, {_IF_LOADED_LATER}"
    )
    return Fact("program", "unknown", f"{name} is linked to no runtime of the SGX SDK", remedy)
