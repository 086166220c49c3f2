"""What `check` makes of the profiles of its two sides."""

import json
import random
from importlib.resources import files

import jsonschema
import pytest

from sgxperf.gate.call_trees import summarise_tree, tree_difference
from support.paths import sgxperf
from support.profiles import TICK_NS, StackWriter, stack_profile
from support.traces import TraceBuilder

SCHEMA = json.loads(files("sgxperf.render.json").joinpath("check.schema.json").read_text("utf-8"))


def write(path, samples, ecalls=1):
    with TraceBuilder(path) as trace:
        stacks = StackWriter(trace) if samples else None
        for _ in range(ecalls):
            ecall = trace.ecall("ecall_run", 10**9)
            for frames, count in samples.items():
                stacks.samples(ecall, f"ecall_run:1 {frames}", count)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")
    base = {"parse:2": 200, "sort:3 swap:4": 100, "gone:5": 80}
    write(folder / "base.db", base)
    write(folder / "twice.db", base, ecalls=2)
    write(folder / "new.db", {"parse:2": 215, "sort:3 swap:4": 300, "<b>new:6": 90})
    write(folder / "plain.db", {})
    sgxperf("check", "--write-baseline", "base.json", "base.db", cwd=folder)
    return folder


def check(folder, *words):
    result = json.loads(sgxperf("check", *words, "--format", "json", cwd=folder).stdout)
    jsonschema.validate(result, SCHEMA)
    return result


def changes(rows):
    return {row["name"]: row["change"] for row in rows if row["change"]}


def test_a_baseline_shows_the_same_changes_as_its_trace_and_they_fail_nothing(folder):
    result = check(folder, "base.db", "new.db")
    assert result["checks"] == []
    functions = {"swap": "slower", "<b>new": "slower", "gone": "faster"}
    assert changes(result["profile"]["functions"]) == functions
    assert changes(result["profile"]["paths"]) == {
        **functions,
        "sort": "slower",
        "ecall_run": "slower",
    }
    assert check(folder, "base.json", "new.db")["profile"] == result["profile"]


def test_every_output_has_them(folder):
    outputs = ["-o", "check.html", "-o", "check.md"]
    words = " ".join(sgxperf("check", "base.json", "new.db", *outputs, cwd=folder).stdout.split())
    assert "swap slower 400 ms ±78 ms 1.20 s ±140 ms +800 ms" in words and "parse" not in words
    assert "| swap | slower |" in (folder / "check.md").read_text()
    page = (folder / "check.html").read_text()
    assert 'id="flames"' in page and "<b>new" not in page


def test_times_are_taken_per_unit_of_work(folder):
    assert not changes(
        check(folder, "base.db", "twice.db", "--per", "ecall_run")["profile"]["paths"]
    )


def test_a_baseline_without_a_profile_still_compares(folder):
    sgxperf("check", "--write-baseline", "plain.json", "plain.db", cwd=folder)
    result = check(folder, "plain.json", "new.db")
    assert (result["passed"], result["profile"]) == (True, None)
    assert any("BASE has none" in note for note in result["notes"])


def test_a_baseline_without_timings_holds_no_samples(folder):
    text = sgxperf("check", "--write-baseline", "-", "base.db", "--no-timings", cwd=folder).stdout
    assert "profile" not in json.loads(text)


def test_sampling_noise_is_no_change(tmp_path):
    chance, trees = random.Random(3), []
    stacks, weights = [f"f{n % 5}:2 g{n}:3" for n in range(40)], [1 / n for n in range(1, 41)]
    for run in range(12):
        drawn = chance.choices(stacks, weights, k=300)
        path = write(tmp_path / f"{run}.db", {stack: drawn.count(stack) for stack in stacks})
        trees.append(summarise_tree(stack_profile(path)))
    differences = [tree_difference(base, new, 1, 1) for base in trees for new in trees]
    found = [c for each in differences for c in (*each.paths.values(), *each.functions.values())]
    assert max(change.added_ns for change in found) > 15 * TICK_NS
    assert not [change for change in found if change.direction]


@pytest.mark.parametrize(
    "damage",
    [
        {"source": "guess"},
        {"floor_ns": None},
        {"paths": [[2, "enclave", "f", 1, 1]]},
        {"paths": [[]]},
        {"functions": [["enclave", "f", -1, 1]]},
        {"functions": [[[], "f", 1, 1]]},
    ],
)
def test_a_damaged_profile_in_a_baseline_is_refused(folder, tmp_path, damage):
    document = json.loads((folder / "base.json").read_text())
    document["profile"].update(damage)
    (tmp_path / "bad.json").write_text(json.dumps(document))
    said = sgxperf("check", tmp_path / "bad.json", folder / "new.db", status=2).stderr
    assert "not a valid baseline" in said
