"""Print the flags that build a program for `sgxperf record --methods`.

Such a build shows its control flow to the host. It is for development only.

steps:
  compile       for each file whose functions are to be profiled
  edl           for sgx_edger8r; the EDL needs: from "sgxperf_methods.edl" import *;
  link-enclave  for the enclave, after its objects and before the SDK's libraries
  link          for the enclave's host, or for a program with no enclave, after its objects

examples:
  sgxperf flags
  cc $(sgxperf flags compile --exclude-file /usr/include) app.c $(sgxperf flags link) -o app
"""

import argparse
import shlex

from sgxperf.commands.support.messages import close
from sgxperf.errors import InputError
from sgxperf.native import native_file

_STEPS = ("compile", "edl", "link-enclave", "link")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "step", nargs="?", choices=_STEPS, metavar="STEP", help="without one, all are listed"
    )
    for what, matched in (("file", "in files whose path"), ("function", "whose name")):
        parser.add_argument(
            f"--exclude-{what}",
            action="append",
            default=[],
            metavar="TEXT",
            help=f"leave out functions {matched} contains this (gcc only); may be repeated",
        )


def run(arguments: argparse.Namespace) -> int:
    if arguments.step:
        print(shlex.join(_flags(arguments.step, arguments)))
        return 0
    for step in _STEPS:
        print(f"{step + ':':<14}{shlex.join(_flags(step, arguments))}")
    print(f'{"in the EDL:":<14}from "sgxperf_methods.edl" import *;')
    close("sgxperf record --methods -- ./app", state="such a build is for development only")
    return 0


def _flags(step: str, arguments: argparse.Namespace) -> list[str]:
    if step == "edl":
        return ["--search-path", str(native_file("include"))]
    if step == "link-enclave":
        return [str(native_file("libsgxperf_tmethods.a"))]
    if step == "link":
        return [str(native_file("libsgxperf_methods.a")), "-ldl"]
    # Frame pointers tell exactly which calls a longjmp or an exception has left.
    flags = ["-finstrument-functions", "-fno-omit-frame-pointer", "-g"]
    for what in ("file", "function"):
        if parts := getattr(arguments, f"exclude_{what}"):
            if not all(parts):
                raise InputError(f"--exclude-{what} is empty, which would leave out everything")
            listed = ",".join(part.replace(",", "\\,") for part in parts)
            flags.append(f"-finstrument-functions-exclude-{what}-list={listed}")
    return [*flags, f"-I{native_file('include')}"]
