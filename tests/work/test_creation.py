"""The time that it takes to create and destroy enclaves."""

import pytest

from support.analysis import analysed, said
from support.traces import ORIGIN_NS, TraceBuilder

MS = 1_000_000


@pytest.fixture
def trace(tmp_path):
    return TraceBuilder(tmp_path / "trace.db")


def created(trace, duration_ns):
    start_ns = ORIGIN_NS + trace.main.now_ns
    return {"create_thread_id": 1, "create_start_ns": start_ns, "create_duration_ns": duration_ns}


@pytest.mark.parametrize(
    ("size_mib", "creation_ms", "work_ms", "fires"),
    [(512, 900, 100, True), (8, 900, 100, False), (512, 90, 10, False), (512, 900, 4_000, False)],
)
def test_a_large_enclave(trace, size_mib, creation_ms, work_ms, fires):
    with trace:
        trace.update("enclaves", 1, size_bytes=size_mib << 20, **created(trace, creation_ms * MS))
        trace.ecall("ecall_join", work_ms * MS, at_ns=creation_ms * MS)
    result = analysed(trace)
    assert [f["stake_ns"] for f in result.findings("enclave-creation")] == [900 * MS] * fires
    assert said(result).startswith("Creating and destroying the enclave takes 90%") == fires
    assert "work inside the enclave" in said(result) or not fires


@pytest.mark.parametrize(
    ("stack_mib", "names"), [(32, "HeapMaxSize and StackMaxSize"), (8, "HeapMaxSize")]
)
def test_each_large_part_of_an_enclave_is_named(trace, stack_mib, names):
    with trace:
        trace.update("enclaves", 1, size_bytes=1 << 30, **created(trace, 900 * MS))
        settings = {"HeapMaxSize": 512 << 20, "StackMaxSize": stack_mib << 20, "TCSNum": 8}
        for name, value in settings.items():
            trace.insert("image_settings", image_id=trace.main_image.id, name=name, value=value)
        trace.ecall("ecall_join", 100 * MS, at_ns=900 * MS)
    title = analysed(trace).finding("enclave-creation")["title"]
    assert title == f"Lower {names} to what the enclave needs"


def test_a_slow_start_follows_work_that_takes_longer(trace):
    with trace:
        trace.update("enclaves", 1, size_bytes=512 << 20, **created(trace, 450 * MS))
        trace.ecall("ecall_join", 550 * MS, at_ns=450 * MS)
    result = analysed(trace)
    assert "55% of the run goes to work inside the enclave" in result["verdict"]["headline"]
    assert "Then lower HeapMaxSize" in said(result)


def test_the_best_fix_to_the_calls_follows_a_slow_start(trace):
    with trace:
        trace.update("enclaves", 1, size_bytes=512 << 20, **created(trace, 900 * MS))
        trace.ecall("ecall_add", 4_000, at_ns=900 * MS)
        with trace.repeat(1_000):
            trace.ecall("ecall_add", 4_000)
    words = said(analysed(trace))
    assert words.index("First, lower HeapMaxSize") < words.index("Then batch the calls of")


@pytest.mark.parametrize("in_turn", [True, False])
def test_an_enclave_for_each_task(trace, in_turn):
    with trace:
        for count in [1] * 20 if in_turn else [20]:
            made = []
            for _ in range(count):
                made.append(trace.enclave(trace.main_image, **created(trace, 5 * MS)))
                trace.main.now_ns += 5 * MS
            for enclave in made:
                trace.ecall("ecall_task", MS, enclave=enclave)
    findings = analysed(trace).findings("enclave-creation")
    assert [f["title"] for f in findings] == ["Keep one enclave and reuse it"] * in_turn
    assert [f["saving_ns"] for f in findings] == [pytest.approx(95 * MS, rel=0.05)] * in_turn


def test_destroying_a_large_enclave_is_no_second_cause(trace):
    with trace:
        ending = {"destroy_start_ns": ORIGIN_NS + 910 * MS, "destroy_duration_ns": 50 * MS}
        row = {**created(trace, 900 * MS), **ending, "destroy_thread_id": 1}
        trace.update("enclaves", 1, size_bytes=512 << 20, **row)
        trace.ecall("ecall_join", 10 * MS, at_ns=900 * MS)
    assert analysed(trace)["verdict"]["details"] == [
        "First, lower HeapMaxSize to what the enclave needs: up to 950 ms is at stake."
    ]
