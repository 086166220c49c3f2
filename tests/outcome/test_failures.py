"""One refused call leads, and the rest of the run is still judged."""

import pytest

from support.mishaps import program, ran, result_of, rules, urgent_rules
from support.paths import ROOT
from support.programs import ON_INTEL_SDK, build_program, require_sdk
from support.recording import run_traced


def test_a_nested_ecall_that_is_not_allowed(tmp_path):
    result = ran(tmp_path, "enters_again")
    assert result["verdict"]["headline"] == (
        "ecall_ping was refused in 1 of its 10,001 calls: add allow(ecall_ping) to ocall_report."
    )
    assert result.finding("failed-call")["change"]["after"].endswith(" allow(ecall_ping);")
    assert "sisc" in rules(result)


def test_a_buffer_that_the_heap_cannot_hold(tmp_path):
    run_traced([program().app, "large_blob"], tmp_path)
    result = result_of(tmp_path / "trace.db")
    assert (
        result["verdict"]["headline"] == "ecall_store ran out of enclave memory in its only call."
    )
    assert "HeapMaxSize" in result.finding("failed-call")["advice_details"][0]["text"]


def test_slots_that_are_kept_by_threads_outside(tmp_path):
    run_traced([program().app, "keeps_slots"], tmp_path)
    result = result_of(tmp_path / "trace.db")
    assert result["verdict"]["headline"].endswith("inside at a time: set TCSPolicy to 1.")
    finding = result.finding("tcs-exhausted")
    assert (finding["advice"][0], finding["change"]["after"]) == (
        "unbind",
        "<TCSPolicy>1</TCSPolicy>",
    )


@pytest.mark.skipif(not ON_INTEL_SDK, reason="the stand-in has no pthread library")
@pytest.mark.parametrize(("threads", "started"), [(3, 3), (5, 3)])
def test_threads_that_the_enclave_cannot_start(tmp_path, threads, started):
    require_sdk(2, 8, feature="the pthread library")
    folder = ROOT / "tests" / "outcome" / "programs" / "spawns"
    app = build_program(
        folder, ENCLAVE_LDFLAGS="-Wl,--whole-archive -lsgx_pthread -Wl,--no-whole-archive"
    ).app
    assert run_traced([app, threads], tmp_path).stdout == f"{started}\n"
    result = result_of(tmp_path / "trace.db")
    assert urgent_rules(result) == ["thread-refused"] * (threads > started)
    failure = "pthread_create failed 2 of 5 times in ecall_fan_out, for lack of thread slots."
    assert (result["verdict"]["headline"] == failure) == (threads > started)
