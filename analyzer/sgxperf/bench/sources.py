"""The C sources that the package carries: the workloads, the build recipe and the stand-in."""

import functools
import tarfile

from sgxperf.native import native_file

TEMPLATE = "workloads/template.c"


@functools.cache
def packaged_sources() -> dict[str, bytes]:
    """By their paths in a checkout."""
    with tarfile.open(native_file("bench-sources.tar")) as archive:
        return {
            member.name: file.read() for member in archive if (file := archive.extractfile(member))
        }
