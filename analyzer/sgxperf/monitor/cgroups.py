"""Finds a process's cgroup (version 2), and the container that it stands for."""

import contextlib
import functools
import os
import re
from pathlib import Path, PurePosixPath

_USUAL_ROOTS = (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified"))
# docker-ID.scope, cri-containerd-ID.scope, crio-ID.scope, libpod-ID.scope, or just ID.
_CONTAINER_ID = re.compile(r"(?<!conmon)[/-]([0-9a-f]{12})[0-9a-f]{52}(?:\.scope)?(?=/|$)")


def container_of(cgroup: PurePosixPath | None) -> str:
    """The innermost container's id, shortened as `docker ps` does; empty outside containers."""
    return str(["", *_CONTAINER_ID.findall(str(cgroup))][-1])


def cgroup_in(proc_cgroup_text: str) -> PurePosixPath | None:
    match = re.search(r"^0::(/.*)$", proc_cgroup_text, re.MULTILINE)
    return PurePosixPath(match[1]) if match else None


@functools.cache
def root() -> Path | None:
    return next((path for path in _USUAL_ROOTS if (path / "cgroup.controllers").exists()), None)


def id_of(cgroup: PurePosixPath) -> int | None:
    """The kernel's id of a cgroup is the inode of its folder."""
    folder = (top := root()) and top / cgroup.relative_to("/")
    return folder.stat().st_ino if folder and folder.is_dir() else None


class CgroupPaths:
    """Turns the ids that eBPF reports into paths. It searches at most once in a round."""

    def __init__(self) -> None:
        self._paths: dict[int, PurePosixPath] = {}
        self._has_searched = False

    def begin_round(self) -> None:
        self._has_searched = False

    def find(self, cgroup_id: int) -> PurePosixPath | None:
        if cgroup_id not in self._paths and not self._has_searched and (top := root()):
            self._has_searched = True
            self._paths = {}
            for folder, _, _ in os.walk(top):
                with contextlib.suppress(OSError):
                    path = PurePosixPath("/", Path(folder).relative_to(top))
                    self._paths[Path(folder).stat().st_ino] = path
        return self._paths.get(cgroup_id)
