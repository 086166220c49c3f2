"""Budgets, accepted findings and settings in sgxperf.toml."""

import re

import pytest

from sgxperf.errors import InputError
from support.gate import ECALLS, EDL, check, runs
from support.manual import blocks


@pytest.mark.parametrize(
    ("subject", "key", "exact"),
    [
        ("ocall_write", "count", 1000),
        ("ecall_sign", "median_ns", 100_000),
        ("ecall_sign", "p99_ns", 100_000),
        ("ecall_request", "nested", 1000),
        ("(run)", "duration_ns", 125_000_000),
    ],
)
def test_a_budget_holds_up_to_its_limit(base, configure, subject, key, exact):
    configure(f'[budgets."{subject}"]\n{key} = {exact + (subject == "(run)") * 100_000}')
    assert check(base, base).having("pass") == [("budget", subject)]
    configure(f'[budgets."{subject}"]\n{key} = {exact - 1}')
    for flags in ([], ["--no-timings"]):
        assert check(base, base, *flags).failed == [("budget", subject)]


def test_a_count_budget_is_per_unit_of_work(base, configure):
    configure('[check]\nper = "ecall_request"\n[budgets]\nocall_write.count = 9.5')
    assert "calls 10 per ecall_request, over its budget of 9.5" in check(base, base).text


def test_a_timing_budget_forgives_one_bad_run_but_a_count_budget_does_not(tmp_path, configure):
    side = runs(tmp_path / "runs", sign_ns=[100_000, 900_000, 100_000], writes=[10, 11, 10])
    configure("[budgets]\necall_sign.median_ns = 100_000\nocall_write.count = 1000")
    assert check(side, side).failed == [("budget", "ocall_write")]


def test_a_budget_for_a_call_that_was_not_made(base, configure):
    configure("[budgets.ocall_notify]\ncount = 0\np99_ns = 5")
    outcome = check(base, base)
    assert [each["status"] for each in outcome["checks"]] == ["warn", "pass"]
    assert "p99 not measured" in outcome.text


def accept(rule, calls=None):
    return f'[[accept]]\nrule = "{rule}"\nreason = "Agreed."\n' + f"calls = {calls}\n" * bool(calls)


def test_an_accepted_regression_passes_with_its_reason(base, new, configure):
    configure(accept("more-calls", ["ocall_*"]) + accept("wider-interface", ["ecall_debug"]))
    outcome = check(base, new(writes=12, ecalls=[*ECALLS, "ecall_debug", "ecall_other"]))
    assert outcome.failed == [("wider-interface", "ecall_other")]
    assert [c["reason"] for c in outcome["checks"] if c["status"] == "accepted"] == ["Agreed."] * 2


@pytest.mark.parametrize("rule", ["user-check", "wider-interface"])
def test_a_new_unchecked_pointer_can_be_accepted(tmp_path, base, edl, configure, rule):
    (tmp_path / "wider.edl").write_text(EDL.replace("[in, size=4]", "[user_check]"))
    configure(accept(rule, ["ecall_request"]))
    outcome = check(base, base, "--base-edl", edl, "--edl", "wider.edl")
    assert (outcome.failed, outcome.having("accepted")) == ([], [("user-check", "ecall_request")])


def test_an_acceptance_that_matches_nothing_is_pointed_out(base, new, configure):
    configure(accept("more-calls", ["ocall_wirte"]))
    outcome = check(base, new(writes=12))
    assert outcome.failed
    assert "the accepted more-calls of ocall_wirte matches nothing" in outcome.text


def test_settings_and_weights_reach_the_gate(base, new, configure):
    configure("[check]\ncount_increase = 0.25")
    assert check(base, new(writes=12)).failed == []
    configure("[check]\nfinding_share = 0.0001")
    assert check(base, new(sign_ns=7_000, requests=100)).failed == [("short-call", "ecall_sign")]
    configure("[check]\nfinding_share = 0.0001\n[weights]\nfindings.min_calls = 101")
    assert check(base, new(sign_ns=7_000)).failed == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[budget.ecall_sign]\ncount = 1", r"unknown key 'budget'.*\[budgets\]"),
        ("[[acept]]", r"Did you mean \[\[accept\]\]"),
        ("[check]\ncount_increse = 1", "Did you mean count_increase"),
        ("[check]\ncount_increase = '10%'", "must be a number from 0 to 1000.*default is 0.1"),
        ("[check]\nsignificance = 0", "significance must be a number"),
        ("[check]\nper = 3", "per must name a call"),
        ("[check]\nscheduled = [1]", "must be a list of names"),
        ("[budgets.ecall_sing]\ncount = 1", "no such call.*Did you mean ecall_sign"),
        ("[budgets.ecall_sign]\np99 = 1", "Did you mean p99_ns"),
        ("[budgets.ecall_sign]\np99_ns = '20us'", "must be a number"),
        ("[budgets.ecall_sign]\ncount = nan", "must be a number"),
        ("[budgets.ecall_sign]\ncount = true", "must be a number"),
        ("[budgets.ecall_sign]\nduration_ns = 1", "no duration_ns for ecall_sign.*median_ns"),
        ("[budgets.ecall_sign]", "must be a table of limits"),
        ("[budgets]\necall_sign = 5", "must be a table of limits"),
        ("[accept]\nrule = 'sisc'", r"Begin each with \[\[accept\]\]"),
        ("[[accept]]\nrule = 'sisc'", "gives no reason"),
        ("[[accept]]\nrule = 'sisc'\nreason = ' '", "gives no reason"),
        ("[[accept]]\nreason = 'x'", "names no rule"),
        ("[[accept]]\nrule = 'sics'\nreason = 'x'", "Did you mean sisc"),
        ("[[accept]]\nrule = 'incomplete'\nreason = 'x'", "unknown rule"),
        ("[[accept]]\nrule = 'sisc'\nreason = 'x'\ncall = 'a'", "Did you mean calls"),
        ("[[accept]]\nrule = 'sisc'\nreason = 'x'\ncalls = []", "calls is empty"),
    ],
)
def test_a_mistake_is_an_error(base, configure, text, message):
    configure(text)
    with pytest.raises(InputError, match=r"sgxperf\.toml") as error:
        check(base, base)
    assert re.search(message, f"{error.value} {error.value.hint}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_reads_the_same(tmp_path, base, new, encoding):
    text = accept("more-calls").replace("Agreed", "Geprüft").replace("\n", "\r\n")
    (tmp_path / "sgxperf.toml").write_bytes(text.encode(encoding))
    assert check(base, new(writes=12))["checks"][0]["reason"] == "Geprüft."


def test_the_documented_file_works(base, configure):
    (text,) = blocks("ci.md", "toml")
    configure(text.replace("ecall_handle_request", "ecall_request"))
    assert ("budget", "ocall_write") in check(base, base).failed
