"""A batched or merged call may keep what the calls that it replaces permitted, and no more."""

import pytest

from sgxperf.gate.interface_changes import judge_interface
from sgxperf.gate.profile import Entry
from support.gate import check, service


def statuses(base, new):
    return {check.status for check in judge_interface(base, new)}


@pytest.mark.parametrize(
    ("pointers", "fails"), [(("item",), False), (("item", "out"), True), (("key",), True)]
)
def test_unchecked_pointers(pointers, fails):
    base = {"ecall_put": Entry("ecall", public=True, user_check=("item",))}
    new = {"ecall_put_batch": Entry("ecall", public=True, user_check=pointers)}
    assert statuses(base, new) == ({"warn", "fail"} if fails else {"warn"})


def test_an_ocall_s_pointer_does_not_excuse_an_ecall_s():
    base = {
        "ecall_put": Entry("ecall", public=True, user_check=()),
        "ocall_log": Entry("ocall", allow=(), user_check=("text",)),
    }
    assert "fail" in statuses(
        base, {"ecall_set": Entry("ecall", public=True, user_check=("text",))}
    )


@pytest.mark.parametrize(("allow", "fails"), [(("a", "b"), False), (("a", "c"), True)])
def test_allow_lists(allow, fails):
    base = {f"ocall_{name}": Entry("ocall", allow=(name,), user_check=()) for name in "ab"}
    new = {"ocall_a_b": Entry("ocall", allow=allow, user_check=())}
    assert statuses(base, new) == ({"warn", "fail"} if fails else {"warn"})


@pytest.mark.parametrize(
    ("requests", "batch_ns", "fails"),
    [(20, 400_000, False), (20, 4_000_000, True), (2, 400_000, True)],
    ids=["batched", "batched but slower", "a shorter workload"],
)
def test_fewer_and_longer_calls_under_the_same_name(tmp_path, requests, batch_ns, fails):
    def side(name, requests, count, duration_ns):
        def add(trace):
            with trace.repeat(count):
                trace.ecall("ecall_add", duration_ns, gap_ns=50_000)

        for run in range(5):
            service(tmp_path / name / f"{run}.db", requests=requests, also=add)
        return tmp_path / name

    outcome = check(side("base", 20, 2_000, 2_000), side("new", requests, 10, batch_ns))
    assert (("slower-calls", "ecall_add") in outcome.failed) == fails
    assert "2,000 -> 10 (1/200)" in outcome.text
