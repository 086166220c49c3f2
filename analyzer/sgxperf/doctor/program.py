"""Whether the preload will see a program's calls. The program is read, and never run."""

import contextlib
import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from sgxperf.doctor.fact import Fact
from sgxperf.doctor.linked_in import Copy, copy_in
from sgxperf.errors import InputError
from sgxperf.runtimes import RUNTIMES

_LOADER = "/lib64/ld-linux-x86-64.so.2"
# Its name, and its file unless the name is a path.
_LISTED_LIBRARY = re.compile(r"^\t(.+?)(?: => (.+?))?(?: \(0x\w+\))?$", re.MULTILINE)
_PATIENCE_S = 60
_UNREADABLE = (ELFError, ValueError, OverflowError, OSError, AssertionError)
_IF_LOADED_LATER = "unless that uses RTLD_DEEPBIND or dlmopen. Record it to find out."


def examine_program(name: str) -> list[Fact]:
    """Whether it will be seen, and then what will not work on it."""
    path = Path(name if "/" in name or Path(name).is_file() else shutil.which(name) or name)
    if not path.is_file():
        reason = "it is not a regular file" if path.exists() else "there is no such program"
        raise InputError(f"{name}: {reason}", "Name the program that creates the enclave.")
    with path.open("rb") as file:
        if file.read(2) == b"#!":
            remedy = f"Name the program that it starts. That is seen too, {_IF_LOADED_LATER}"
            return [Fact("program", "unknown", f"{name} is a script", remedy)]
        try:
            obstacle = _obstacle(path, ELFFile(file))
            copy = None if obstacle else copy_in(path)
        except _UNREADABLE:
            raise InputError(
                f"{name}: it is neither a script nor a whole ELF file",
                "Name the program that creates the enclave.",
            ) from None
    if obstacle:
        return [_unseen(name, *obstacle)]
    libraries = libraries_of(path)
    if absent := [library for library, file in libraries if file == "not found"]:
        remedy = "Add the folder to LD_LIBRARY_PATH, as the SDK's `environment` does."
        return [Fact("program", "missing", f"{name} cannot start without {absent[0]}", remedy)]
    if copy:
        return _of_copy(name, copy, "")
    if fact := _by_shared_runtime(name, libraries):
        return [fact]
    for file_path in (Path(file or library) for library, file in libraries):
        # The loader has read its headers, but no more.
        with contextlib.suppress(*_UNREADABLE):
            if file_path.is_absolute() and (copy := copy_in(file_path)):
                return _of_copy(name, copy, f" in {file_path}")
    remedy = (
        f"If it loads one later, or starts a program that has one, it is seen, {_IF_LOADED_LATER}"
    )
    return [Fact("program", "unknown", f"{name} is linked to no runtime of an SGX SDK", remedy)]


def _of_copy(name: str, copy: Copy, place: str) -> list[Fact]:
    if copy.obstacle:
        reason, remedy = copy.obstacle
        return [_unseen(name, f"it has {copy.title}{place}, but {reason}", remedy)]
    text = f"the preload will see {name}: it has {copy.title} linked in"
    names = "It is stripped, so give --edl to name its ocalls." if copy.is_stripped else None
    refused = copy.runtime.refused_options.items()
    return [
        Fact("program", "ok", f"{text},{place}" if place else text, names),
        *(Fact("option", "missing", f"`record {flag}`: {reason}") for flag, reason in refused),
    ]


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
        return "it is linked statically", "Link it with the shared libc."
    if privilege := _gained_privilege(path):
        return f"it {privilege}, so the loader ignores LD_PRELOAD", "Record a plain copy of it."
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


def libraries_of(path: Path) -> list[tuple[str, str]]:
    """The system's loader finds them as it would at the start, and runs none of their code."""
    environment = dict(os.environ, LD_TRACE_LOADED_OBJECTS="1", LD_PRELOAD="", LC_ALL="C")
    listing = subprocess.run(
        [_LOADER, path.resolve()],
        env=environment,
        capture_output=True,
        timeout=_PATIENCE_S,
        check=False,
    )
    return _LISTED_LIBRARY.findall(os.fsdecode(listing.stdout))


def _by_shared_runtime(name: str, libraries: list[tuple[str, str]]) -> Fact | None:
    known = [(each, *entry) for each in RUNTIMES.values() for entry in each.libraries.items()]
    for library, file in libraries:
        for runtime, prefix, description in known:
            if not Path(library).name.startswith(prefix):
                continue
            found, stub = Path(file or library), runtime.link_stub
            if stub and stub.telltale in found.read_bytes():
                text = f"{name} can create no enclave: it would load the SDK's link stub, {found}"
                return Fact("program", "missing", text, stub.remedy)
            return Fact("program", "ok", f"the preload will see {name}: it uses {description}")
    return None
