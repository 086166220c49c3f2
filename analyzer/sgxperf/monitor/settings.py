"""What to monitor, and within which limits."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

SOURCE_GROUPS = ("calls", "system", "epc")
MOST_FILTER_VALUES = 16  # of each kind, as in system_counts.h
COMMAND_BYTES = 15  # the kernel keeps no more of a name


@dataclass(frozen=True)
class Settings:
    groups: tuple[str, ...] = SOURCE_GROUPS
    metrics_folder: Path = Path("/dev/shm")
    # A process must match one value of each kind that is given.
    pids: tuple[int, ...] = ()
    commands: tuple[bytes, ...] = ()
    cgroups: tuple[PurePosixPath, ...] = ()
    by_pid: bool = False
    most_series: int = 4000
    forget_after_s: float = 120
    syscall_parts: int = 1  # system calls are counted for one of this many parts of the time

    def wants(self, pid: int, command: bytes, cgroup: PurePosixPath | None) -> bool:
        return (
            (not self.pids or pid in self.pids)
            and (not self.commands or command.partition(b"\0")[0] in self.commands)
            and (not self.cgroups or bool(cgroup and any(map(cgroup.is_relative_to, self.cgroups))))
        )
