"""The reader and the EDL binding, on what the logger really writes."""

import shutil
import subprocess
from collections import Counter

import pytest

import sgxperf as package
from support.paths import sgxperf
from support.programs import SDK_INCLUDE, build_example


def record(program, folder, stripped):
    folder.mkdir()
    files = [shutil.copy(file, folder) for file in (program.app, program.enclave)]
    if stripped:
        subprocess.run(["strip", *files], check=True)
    sgxperf("record", "--", "./app", cwd=folder)
    return folder / "trace.db"


def names(trace):
    return Counter(call.name for call in trace.calls())


def test_a_stripped_program_gets_from_its_edl_what_symbols_would_give(tmp_path):
    program = build_example("permissive")
    with package.open(record(program, tmp_path / "whole", False)) as trace:
        expected = names(trace)
        assert expected == Counter(row["name"] for row in trace.query("SELECT name FROM calls"))
        interface = {
            (f.label, f.is_private, f.allowed_ecall_indices)
            for f in trace.tables.functions.values()
        }

    path = record(program, tmp_path / "stripped", True)
    assert "ecall#0" in names(package.open(path))
    with package.open(path, program.edl, SDK_INCLUDE) as trace:
        assert (names(trace), trace.notes) == (expected, ())
        functions = trace.tables.functions.values()
        assert {(f.label, f.is_private, f.allowed_ecall_indices) for f in functions} == interface
    with pytest.raises(package.InputError, match=r"enclave.edl:\d+: does not match"):
        package.open(path, build_example("store").edl, SDK_INCLUDE)
