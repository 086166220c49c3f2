"""The probes of EPC paging need root, and the recorded program should not have it."""

import argparse
import os
import pwd
import socket
import subprocess
import warnings

from sgxperf.commands.options.values import is_switched_on
from sgxperf.errors import InputError
from sgxperf.native import native_file


def drop(arguments: argparse.Namespace, environment: dict[str, str]) -> None:
    """Starts the probes if they are wanted, and then becomes the user who is to run the program."""
    is_on = is_switched_on(environment, "SGXPERF_PAGING")
    sudoer = environment.get("SUDO_USER") if is_on and os.geteuid() == 0 else None
    name = arguments.user or sudoer
    user = _find_user(name) if name else None
    if user is None or user.pw_uid == os.geteuid():
        return
    if os.geteuid() != 0:
        raise InputError(f"only root can run a program as {user.pw_name}", "Use sudo.")
    if is_on:
        source = environment.get("SGXPERF_PAGING_SOURCE", "").lower()
        environment["SGXPERF_PAGING_SOCKET"] = _start_recorder(
            source if source in ("bpf", "module") else "auto", user
        )
    environment.update(HOME=user.pw_dir, USER=user.pw_name, LOGNAME=user.pw_name)
    _become(user)


def _find_user(name: str) -> pwd.struct_passwd:
    try:
        return pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
    except (KeyError, OverflowError):
        raise InputError(f"there is no user {name!r}", "Name one with --user.") from None


def _start_recorder(source: str, user: pwd.struct_passwd) -> str:
    """Returns the name of its socket. It lives as long as we do, or as a recording needs it."""
    _, lifeline = os.pipe()  # our end closes when we exit
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind("")  # the kernel picks an abstract name
        listener.listen()
        command = [native_file("sgxperf-paging"), "serve", source]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ResourceWarning)  # it is not waited for
            subprocess.Popen(
                [*map(str, command), str(user.pw_uid), str(user.pw_gid)],
                stdin=listener.fileno(),
                stdout=lifeline,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        os.close(lifeline)
        return os.fsdecode(listener.getsockname()[1:])


def _become(user: pwd.struct_passwd) -> None:
    logger = native_file("liblogger.so")
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    if not os.access(logger, os.R_OK):
        raise InputError(
            f"{user.pw_name} cannot read {logger}",
            "Install sgxperf where that user can, or add --user root.",
        )
