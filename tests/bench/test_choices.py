"""Modules, parameters, estimates and profiles: all that needs no build."""

import json
import math
import random

import pytest

from sgxperf.bench.estimates import paired_ratio, student_t
from sgxperf.bench.modules import find_module
from sgxperf.bench.plan import Limits, make_plan
from sgxperf.bench.session import Session
from sgxperf.diagnosis.config import load_config
from sgxperf.errors import InputError
from sgxperf.targets import find_target
from support.paths import sgxperf

MIB = 1 << 20


def planned(modules, *settings, threads=None, memory_mib=8192, epc_mib=None):
    limits = Limits(memory_mib * MIB, epc_mib and epc_mib * MIB)
    return make_plan([*map(find_module, modules.split())], settings, threads, limits)


def names(plan):
    return [case.name for case in plan.cases]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sha265", "Did you mean sha256?"),
        ("rsa-sign -p bits=1000", "one of 1024, 2048, 3072, 4096"),
        ("empty --repeats 0", "from 1 to 1,000"),
        ("empty --duration nan", "not a number of seconds"),
        ("empty -o absent/r.csv", "cannot write absent/r.csv: its folder does not exist"),
        ("empty -o trace.db", "cannot tell which format"),
        ("memory -p size=4000G", "half of the available memory"),
        ("--calibrate --warm-up 0", "chooses its own"),
    ],
)
def test_the_impossible_is_refused_before_anything_is_built(tmp_path, words, message):
    assert message in sgxperf("bench", "--cache=c", *words.split(), status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "setting",
    ["size", "size=", "size=0", "size=-1", "size=1.5", "size=2G", "sise=1", "dna.size=64"],
)
def test_bad_settings(setting):
    with pytest.raises(InputError, match=f"^-p {setting}: "):
        planned("sha256", setting)


def test_sweeps_multiply_and_a_module_can_have_its_own():
    plan = planned("sha256 dna", "size=1.5k, 1536,1MiB", "dna.size=64", threads="1,3")
    assert names(plan) == [
        "sha256 size=1536",
        "sha256 size=1M",
        "sha256 size=1536 threads=3",
        "sha256 size=1M threads=3",
        "dna pattern=20 distance=3 size=64",
        "dna pattern=20 distance=3 size=64 threads=3",
    ]
    assert plan.cases[3].heap_bytes > 3 * MIB
    with pytest.raises(InputError, match="from 1 to 256"):
        planned("empty", threads="1,257")


def test_the_memory_sweep_passes_the_epc_if_memory_allows():
    assert "memory order=random size=768M" in names(planned("memory", epc_mib=512))
    plan = planned("memory", "order=random", epc_mib=512, memory_mib=1024)
    assert names(plan)[-1] == "memory order=random size=256M"
    assert "size=768M needs 1.5 GiB" in plan.notes[0]


def test_without_bearssl_the_default_run_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setenv("SGXPERF_BEARSSL", str(tmp_path))
    plan = Session(tmp_path, 1).plan([])
    modules = {case.module.name for case in plan.cases}
    assert "dna" in modules and "ecdh" not in modules
    assert "ecdh" in plan.notes[-1] and "libbearssl-dev" in plan.notes[-1]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("summary = oops", "line 2"),
        ("sumary = 'x'", "'sumary' is none of"),
        ("parameters = 3", "must be a table"),
        ("parameters.n = {}", "needs a default"),
        ("parameters.n = { default = 9, most = 8 }", "from 0 to 8"),
        ("parameters.n = { choices = ['a b'] }", "neither a whole number nor a word"),
        ("parameters.threads = { default = 1 }", "cannot be named"),
        ("heap = '2 * absent'", "heap must be"),
        ("threads = 0", "from 1 to 256"),
        ("loop = 'under'", "loop must be"),
    ],
)
def test_a_bad_description(tmp_path, header, message):
    (tmp_path / "m.c").write_text(f"/* first */\n//! {header}\n")
    with pytest.raises(InputError, match=message):
        find_module(str(tmp_path / "m.c"))


def test_a_description_as_windows_saves_it(tmp_path):
    (tmp_path / "m.c").write_bytes(
        b"\xef\xbb\xbf//! heap = '2K'\r\n/* caf\xe9 */\r\n//! threads = 3"
    )
    module = find_module(str(tmp_path / "m.c"))
    assert (module.heap.of({}), module.threads) == (2048, 3)


@pytest.mark.parametrize(("freedom", "tabled"), [(1, 12.706), (2, 4.303), (5, 2.571), (999, 1.962)])
def test_students_t(freedom, tabled):
    assert student_t(freedom) == pytest.approx(tabled, abs=1e-3)


def test_the_interval_holds_the_true_ratio_95_times_in_100_despite_drift():
    generator, hits = random.Random(1), 0
    for _ in range(1000):
        native, enclave = (
            [factor * 1.5**run * math.exp(generator.gauss(0, 0.05)) for run in range(6)]
            for factor in (1, 3)
        )
        ratio = paired_ratio(enclave, native)
        assert ratio.high / ratio.low < 1.5
        hits += ratio.low <= 3 <= ratio.high
    assert 930 <= hits <= 970


PROFILE = {"format": "sgxperf-machine", "version": 1, "ecall_ns": 7000, "ocall_ns": 6000}


def test_a_profile_sets_the_cost_of_switchless_calls_unless_the_user_does(tmp_path):
    path = tmp_path / "Machine.json"
    path.write_text(json.dumps(PROFILE | {"switchless_ocall_ns": 777}), encoding="utf-16")
    assert find_target(str(path)).ocall_ns == 6000
    assert load_config(None, [], str(path)).weights["switchless.call_ns"] == 777
    given = load_config(None, ["switchless.call_ns=5"], str(path))
    assert given.weights["switchless.call_ns"] == 5


@pytest.mark.parametrize(
    "change",
    [
        {"format": "other"},
        {"version": 2},
        {"ecall_ns": None},
        {"ocall_ns": -1},
        {"ecall_ns": math.nan},
    ],
)
def test_a_bad_profile(tmp_path, change):
    (tmp_path / "m.json").write_text(json.dumps(PROFILE | change))
    with pytest.raises(InputError, match="not a machine profile"):
        find_target(str(tmp_path / "m.json"))


def test_an_unknown_target_names_both_kinds():
    message = sgxperf("analyze", "--target=skylark", status=2).stderr
    assert "skylake" in message and "--calibrate" in message
