"""`record`'s options for EPC paging, and for the user who runs the program."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--paging",
        action="store_true",
        help="record EPC page-ins and page-outs; needs root [SGXPERF_PAGING=1]",
    )
    parser.add_argument(
        "--paging-source",
        choices=["auto", "bpf", "module"],
        help="auto tries eBPF, then the kernel module; implies --paging [SGXPERF_PAGING_SOURCE]",
    )
    parser.add_argument(
        "--user",
        metavar="NAME",
        help="run the program as this user (default for --paging under sudo: the one who ran sudo)",
    )


def apply(arguments: argparse.Namespace, environment: dict[str, str]) -> None:
    """Adds to the program's environment."""
    if arguments.paging_source:
        environment["SGXPERF_PAGING_SOURCE"] = arguments.paging_source
    if arguments.paging or arguments.paging_source:
        environment["SGXPERF_PAGING"] = "1"
