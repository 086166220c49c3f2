"""Measure what SGX costs on this machine: run modules natively and in an enclave, in turn.

With SGX_SDK set it uses Intel's SDK (SGX_MODE=SIM or HW); without it, the stand-in.
It exits with 1 if a module gave a wrong result.

examples:
  sgxperf bench
  sgxperf bench sha256 aes-gcm -p size=64,4K,1M --threads 1,2 -o crypto.csv
  sgxperf bench --new-module mine.c && sgxperf bench mine.c
  sgxperf bench --calibrate && sgxperf analyze trace.db --target machine.json
"""

from __future__ import annotations

import argparse
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sgxperf.commands.options.output import (
    add_format_flag,
    add_output_flag,
    check_writable,
    output_files,
)
from sgxperf.commands.options.values import seconds, whole_number
from sgxperf.commands.support.messages import close, say, typed
from sgxperf.errors import InputError

if TYPE_CHECKING:
    from sgxperf.bench.session import Session

_FORMATS = {".json": "json", ".csv": "csv", ".html": "html"}
_DEFAULT_OUTPUTS = [Path("bench.json"), Path("bench.html")]
_DEFAULT_PROFILE = Path("machine.json")
_DEFAULTS = {"duration": 0.05, "warm_up": 0.01, "repeats": 6}
_DAY_S = 86_400
_INTERRUPTED = 128 + signal.SIGINT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [MODULE ...] [-p NAME=VALUES] [options]"
    add = parser.add_argument
    add("modules", nargs="*", metavar="MODULE", help="a name, or your own .c file (default: all)")
    add(
        "-p",
        "--parameter",
        action="append",
        default=[],
        metavar="[MODULE.]NAME=VALUES",
        help="the values to sweep, such as size=64,4K; may be repeated",
    )
    add_output_flag(parser, _FORMATS, "bench.json and bench.html, with --format text")
    add_format_flag(parser, ["csv", "json"])
    add("--cache", type=Path, metavar="DIR", help="where to build (default: ~/.cache/sgxperf)")

    add = (
        parser.add_argument_group("instead of a benchmark")
        .add_mutually_exclusive_group()
        .add_argument
    )
    add("--list", action="store_true", help="show the modules and their parameters")
    add("--new-module", type=Path, metavar="FILE.c", help="write a module to start from")
    add(
        "--calibrate",
        action="store_true",
        help=f"write a profile for `analyze --target` (-o; default: {_DEFAULT_PROFILE})",
    )

    method = parser.add_argument_group("method")
    add = method.add_mutually_exclusive_group().add_argument
    add(
        "--duration",
        type=seconds(0.001, _DAY_S),
        metavar="SECONDS",
        help=f"the length of a timed run (default: {_DEFAULTS['duration']})",
    )
    add(
        "--iterations",
        type=whole_number(1, 10**15),
        metavar="N",
        help="instead, the operations of each thread in a run",
    )
    add = method.add_argument
    add(
        "--warm-up",
        type=seconds(0, _DAY_S),
        metavar="SECONDS",
        help=f"before each timed run (default: {_DEFAULTS['warm_up']})",
    )
    add(
        "--repeats",
        type=whole_number(1, 1000),
        metavar="N",
        help=f"timed runs of each side (default: {_DEFAULTS['repeats']})",
    )
    add("--threads", metavar="N,N", help="the numbers of threads to sweep (default: 1; lock: 2)")
    add("--ecall-per-operation", action="store_true", help="include a transition in each operation")
    add(
        "--timeout",
        type=seconds(0.1, _DAY_S),
        default=300,
        metavar="SECONDS",
        help="fail a case whose run is this long overdue (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    from sgxperf.bench.building import default_cache
    from sgxperf.bench.modules import built_in_modules, find_module
    from sgxperf.bench.session import Session
    from sgxperf.render.terminal.benchmark import show_modules

    if arguments.list:
        show_modules([*map(find_module, arguments.modules)] or built_in_modules().values())
        close("sgxperf bench MODULE -p NAME=VALUES")
        return 0
    if arguments.new_module:
        return _write_template(arguments.new_module)
    session = Session(arguments.cache or default_cache(), arguments.timeout)
    return _calibrate(session, arguments) if arguments.calibrate else _measure(session, arguments)


def _measure(session: Session, arguments: argparse.Namespace) -> int:
    from sgxperf.bench.plan import Method
    from sgxperf.render.formats import benchmark_as
    from sgxperf.render.terminal.benchmark import progress, show_benchmark

    plan = session.plan(arguments.modules, arguments.parameter, arguments.threads)
    chosen = _DEFAULTS | {key: v for key in _DEFAULTS if (v := vars(arguments)[key]) is not None}
    method = Method(
        warm_up_ns=round(chosen["warm_up"] * 1e9),
        duration_ns=0 if arguments.iterations else round(chosen["duration"] * 1e9),
        repeats=int(chosen["repeats"]),
        iterations=arguments.iterations,
        ecall_per_operation=arguments.ecall_per_operation,
    )
    outputs = _outputs(arguments, _DEFAULT_OUTPUTS, _FORMATS)
    with progress() as advance:
        benchmark = session.run(plan, method, advance)
    if not benchmark.results:
        outputs.clear()
    # The files come first, so that `| head` cannot prevent them; but their failure hides nothing.
    try:
        for path, format_name in outputs.items():
            _write(benchmark_as(benchmark, format_name), path, arguments)
    finally:
        if arguments.format == "text":
            show_benchmark(benchmark)
        else:
            sys.stdout.buffer.write(benchmark_as(benchmark, arguments.format))
            for result in benchmark.failures:
                say(f"{result.name}: {result.failure}")
            for note in benchmark.notes:
                say(note)
    if outputs or arguments.format == "text":
        close(_step_after(outputs), list(outputs))
    return _INTERRUPTED if benchmark.unfinished else 1 if benchmark.failures else 0


def _step_after(outputs: dict[Path, str]) -> str:
    for path, format_name in outputs.items():
        if format_name == "json":
            return (
                f"sgxperf check {typed(path)} new.json  # after a change and a run with -o new.json"
            )
    return "sgxperf bench --calibrate  # fits the forecasts to this machine"


def _calibrate(session: Session, arguments: argparse.Namespace) -> int:
    from sgxperf.bench.calibration import calibrate
    from sgxperf.render.json.benchmark import render_profile
    from sgxperf.render.terminal.benchmark import progress, show_profile

    choices = [vars(arguments)[key] for key in (*_DEFAULTS, "iterations", "threads")]
    flags = [arguments.modules, arguments.parameter, arguments.ecall_per_operation]
    if any(flags) or choices.count(None) < len(choices) or arguments.format == "csv":
        raise InputError(
            "--calibrate chooses its own modules and method, and writes JSON",
            "For example: sgxperf bench --calibrate -o machine.json",
        )
    outputs = _outputs(arguments, [_DEFAULT_PROFILE], {".json": "json"})
    with progress() as advance:
        profile = calibrate(session, advance)
    for path in outputs:
        _write(render_profile(profile), path, arguments)
    if arguments.format == "json":
        sys.stdout.buffer.write(render_profile(profile))
    else:
        show_profile(profile)
    if files := list(outputs):
        close(typed("sgxperf", "analyze", "--target", files[0]), files)
    return 0


def _outputs(
    arguments: argparse.Namespace, defaults: list[Path], endings: dict[str, str]
) -> dict[Path, str]:
    from sgxperf.render.output_file import protect_inputs

    outputs = output_files(arguments, endings, defaults)
    for path in outputs:
        protect_inputs(path, renews=["bench result"])
        check_writable(path)
    return outputs


def _write(content: bytes, path: Path, arguments: argparse.Namespace) -> None:
    from sgxperf.render.output_file import write_file

    # The earlier result may be of an SDK or a microcode that is gone.
    if not arguments.output and path.suffix == ".json" and path.is_file():
        write_file([path.read_bytes()], path.with_name(f"{path.name}.old"), "the earlier result")
    write_file([content], path, "the result")


def _write_template(path: Path) -> int:
    from sgxperf.bench.modules import check_own_name
    from sgxperf.bench.sources import TEMPLATE, packaged_sources

    check_own_name(path)
    if path.exists():
        raise InputError(f"{path}: already exists", "Name a new file.")
    path.write_bytes(packaged_sources()[TEMPLATE].replace(b"THIS_FILE.c", path.name.encode()))
    close(f"sgxperf bench {typed(path)}  # once you have edited it", [path])
    return 0
