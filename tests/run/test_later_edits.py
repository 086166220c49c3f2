"""An EDL that was edited after the build still matches, so it draws a warning."""

import os

import pytest

from sgxperf.discovery.later_edits import warnings_of_edits
from sgxperf.edl import load_interface
from sgxperf.trace.edl_binding import bind_interfaces
from sgxperf.trace.reading import open_trace
from support.paths import sgxperf
from support.traces import TraceBuilder

EDL = 'enclave { from "log.edl" import *; trusted { public void ecall_put([%s] int *row); }; };'
LOG = "enclave { untrusted { void ocall_log([%s] int *row); }; };"
# In the form that sgx_edger8r writes.
GENERATED = """#define CHECK_UNIQUE_POINTER(ptr, siz)
static sgx_status_t SGX_CDECL sgx_ecall_put(void* pms)
{
\tint* _tmp_row = __in_ms.ms_row;
}

sgx_status_t SGX_CDECL ocall_log(int* row)
{
\tsize_t _len_row = sizeof(int);

\tms->ms_row = NULL;
}
"""


def build(folder, ecall="user_check", ocall="in"):
    (folder / "e.edl").write_text(EDL % ecall)
    (folder / "log.edl").write_text(LOG % ocall)
    (folder / "e.so").touch()
    image = {"file": str(folder / "e.so"), "interface": "e", "ecall_count": 1, "ocall_count": 1}
    with TraceBuilder(folder / "trace.db", **image) as trace, trace.ecall("ecall_put"):
        trace.ocall("ocall_log", 1000)


def warnings_in(folder):
    with open_trace(folder / "trace.db") as trace:
        binding = bind_interfaces(trace, [load_interface(folder / "e.edl")])
        return " ".join(warnings_of_edits(binding))


@pytest.mark.parametrize("name", ["e.edl", "log.edl"])
def test_a_newer_file_warns_unless_it_is_newer_by_moments(tmp_path, name):
    build(tmp_path)
    built_s = (tmp_path / "e.so").stat().st_mtime
    os.utime(tmp_path / name, (built_s + 1, built_s + 1))
    assert warnings_in(tmp_path) == ""
    os.utime(tmp_path / name, (built_s + 60, built_s + 60))
    assert f"{name} is newer than e.so" in warnings_in(tmp_path)
    (tmp_path / "e.so").unlink()
    assert warnings_in(tmp_path) == ""


def test_the_generated_code_shows_an_edit_of_any_age(tmp_path):
    build(tmp_path, ocall="user_check")
    (tmp_path / "e_t.c").write_text(GENERATED)
    assert "row of ocall_log is user_check here, but copied in" in warnings_in(tmp_path)
    (tmp_path / "log.edl").write_text(LOG % "in")
    (tmp_path / "e.so").touch()
    assert warnings_in(tmp_path) == ""
    (tmp_path / "e.edl").write_text(EDL % "in")
    result = sgxperf("analyze", "--edl", "e.edl", "-o", "-", cwd=tmp_path)
    assert "warning: e.edl:1: row of ecall_put is copied here, but user_check in" in result.stderr
