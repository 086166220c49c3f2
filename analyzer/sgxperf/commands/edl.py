"""Show the ecalls and ocalls of an EDL file, numbered as sgx_edger8r numbers them.

Imports are sought in the -I folders, beside FILE, in the working directory, beside the
importing file, and in $SGX_SDK/include.

example:
  sgxperf edl Enclave/Enclave.edl -I /opt/intel/sgxsdk/include
"""

import argparse
import json
import sys

from sgxperf.edl import load_interface
from sgxperf.edl.listing import as_json, as_text, warning_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the enclave's top EDL file")
    parser.add_argument(
        "-I",
        "--search-path",
        action="append",
        default=[],
        metavar="DIR",
        help="a folder with imported files, or several joined by colons; may be repeated",
    )
    parser.add_argument(
        "--format", choices=["text", "json"], default="text", help="the default is text"
    )


def run(arguments: argparse.Namespace) -> int:
    interface = load_interface(arguments.file, arguments.search_path)
    for line in warning_lines(interface):
        print(f"sgxperf: warning: {line}", file=sys.stderr)
    if arguments.format == "json":
        print(json.dumps(as_json(interface), indent=2))
    else:
        print(as_text(interface))
    return 0
