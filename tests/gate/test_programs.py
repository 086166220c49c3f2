"""The gate on recorded programs, in the respects that do not depend on the machine's load."""

import json
from pathlib import Path

import pytest

from support.gate import check, run_check
from support.programs import SDK_INCLUDE, build_example
from support.recording import run_traced


def recorded(folder, program, *arguments):
    folder.mkdir()
    run_traced([program.app, *arguments], folder)
    return folder


def without_findings(outcome):
    return [each for each in outcome.failed if each[0] in ("more-calls", "wider-interface")]


def test_a_larger_workload_is_more_calls_but_not_per_unit(tmp_path):
    store = build_example("store")
    base, new = (recorded(tmp_path / str(size), store, size) for size in (5000, 6000))
    assert without_findings(check(base, new)) == [
        ("more-calls", name) for name in ("ecall_put_batch", "ocall_lseek", "ocall_write")
    ]
    assert without_findings(check(base, new, "--per", "ecall_put_batch")) == []


@pytest.mark.parametrize(
    ("name", "size", "rule"), [("store", 2000, "more-calls"), ("permissive", 3, "wider-interface")]
)
def test_an_examples_fix_passes_and_undoing_it_fails(tmp_path, name, size, rule):
    for variant in ("original", "fixed"):
        program = build_example(name, variant)
        folder = recorded(tmp_path / variant, program, size)
        edl_flags = ["--edl", program.edl, "-I", SDK_INCLUDE]
        run_check("--write-baseline", f"{variant}.json", folder, *edl_flags)
    assert without_findings(check("original.json", "fixed.json")) == []
    assert rule in dict(without_findings(check("fixed.json", "original.json")))


def test_a_recording_gives_each_call_a_net_mean(tmp_path):
    run_check(
        "--write-baseline", "base.json", recorded(tmp_path / "run", build_example("store"), 2000)
    )
    metrics = json.loads(Path("base.json").read_text())["metrics"]
    assert metrics["net_mean_ns"].keys() == metrics["mean_ns"].keys()
    assert all(0 <= ns <= metrics["mean_ns"][name] for name, ns in metrics["net_mean_ns"].items())
