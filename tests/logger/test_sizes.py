"""Many threads, deep nesting and many enclaves: every call, under its true parent."""

import pytest

from support import stress
from support.recording import assert_whole, rows, run_traced, value

PARENTS = """SELECT c.name, p.name, count(*) FROM calls c LEFT JOIN calls p ON p.id = c.parent_id
             GROUP BY 1, 2"""


def recorded(workload, folder):
    run_traced(workload.command, folder)
    assert_whole(folder / "trace.db", workload.counts)
    assert value(folder / "trace.db", "SELECT count(*) FROM calls WHERE duration_ns IS NULL") == 0
    return folder / "trace.db"


def test_64_threads_at_once(tmp_path):
    trace = recorded(stress.threads(64, 300), tmp_path)
    assert rows(trace, "SELECT count(*) FROM calls GROUP BY tid") == [(600,)] * 64


# The logger watches the stack frames of the outer 31 calls; 16 levels are the first to pass them.
@pytest.mark.parametrize("levels", [15, 16, 17, 40, 5_000])
def test_calls_on_the_way_back_from_deep_nesting_keep_their_parents(tmp_path, levels):
    trace = recorded(stress.nesting(levels, 2), tmp_path)
    assert set(rows(trace, PARENTS)) == {
        ("ecall_nest", None, 2),
        ("ecall_nest", "ocall_nest", 2 * levels - 2),
        ("ocall_nest", "ecall_nest", 2 * levels),
        ("ocall_empty", "ecall_nest", 2 * levels),
    }
    parents = "SELECT count(DISTINCT parent_id) FROM calls WHERE name = 'ocall_empty'"
    assert value(trace, parents) == 2 * levels


@pytest.mark.parametrize("lives", ["together", "successive"])
def test_1000_enclaves_keep_their_own_calls(tmp_path, lives):
    trace = recorded(stress.enclaves(1_000, 3, lives), tmp_path)
    assert rows(trace, "SELECT count(*) FROM calls GROUP BY enclave_id") == [(6,)] * 1_000
    ends = "SELECT count(destroy_start_ns), count(DISTINCT image_id) FROM enclaves"
    assert rows(trace, ends) == [(1_000, 1)]
    strays = """SELECT count(*) FROM calls c JOIN enclaves e ON e.id = c.enclave_id
                LEFT JOIN calls p ON p.id = c.parent_id WHERE p.enclave_id != e.id
                OR c.start_ns NOT BETWEEN e.create_start_ns AND e.destroy_start_ns"""
    assert value(trace, strays) == 0
