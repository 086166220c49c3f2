"""Show the ecalls and ocalls of an EDL file, numbered as its SDK's generator numbers them.

Imports are sought in the -I folders, beside FILE, in the working directory, beside the
importing file, and in the SDK's include folder ($SGX_SDK, $OE_SDK).

example:
  sgxperf edl Enclave/Enclave.edl -I /opt/intel/sgxsdk/include
"""

import argparse
import json

from sgxperf.commands.options.output import add_format_flag
from sgxperf.commands.options.selection import DEFAULT_TRACE, add_import_flags
from sgxperf.commands.support.messages import close, say, typed
from sgxperf.edl import load_interface
from sgxperf.edl.listing import as_json, as_text, warning_lines
from sgxperf.edl.model import DIALECTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="EDL", help="the enclave's top EDL file")
    parser.add_argument(
        "--dialect",
        choices=DIALECTS,
        help="whose EDL it is (default: openenclave if FILE names one of its files, else intel)",
    )
    add_import_flags(parser)
    add_format_flag(parser, ["json"])


def run(arguments: argparse.Namespace) -> int:
    interface = load_interface(
        arguments.file, arguments.search_path, dialect=arguments.dialect, defines=arguments.defines
    )
    for line in warning_lines(interface):
        say(f"warning: {line}")
    if arguments.format == "json":
        print(json.dumps(as_json(interface), indent=2))
        return 0
    print(as_text(interface))
    flags = [word for folder in arguments.search_path for word in ("-I", folder)]
    flags += [f"-D{name}" for name in arguments.defines]
    close(typed("sgxperf", "analyze", DEFAULT_TRACE, "--edl", arguments.file, *flags))
    return 0
