import subprocess

import pytest

from support.analysis import analysed
from support.paths import sgxperf
from support.traces import TraceBuilder

EDL = """enclave {
    trusted {
        public void ecall_main(void);
        public void ecall_back(void); // stays
        public void ecall_other(void);
    };
    untrusted {
        void ocall_ask(void) allow(ecall_back, ecall_other);
    };
};
"""


def reenter(trace, name="ecall_back", **options):
    with trace.ecall("ecall_main"), trace.ocall("ocall_ask"):
        trace.ecall(name, 100, **options)


def rules(result):
    return {finding["rule"]: finding["calls"] for finding in result["findings"]}


def test_what_the_run_did_not_use(trace):
    with trace:
        reenter(trace)
    result = analysed(trace, EDL)
    assert rules(result) == {
        "private-ecall": ["ecall_back"],
        "unused-allow": ["ocall_ask", "ecall_other"],
        "unused-ecall": ["ecall_other"],
    }
    assert result.finding("private-ecall")["change"]["after"] == "void ecall_back(void);"
    assert "ocall_ask must allow it" in result.finding("private-ecall")["advice_details"][0]["text"]
    assert result.finding("unused-allow")["change"]["after"].endswith("allow(ecall_back);")
    assert all("workload" in f["advice_details"][0]["caveat"] for f in result["findings"])


@pytest.mark.parametrize("select", [{}, {"to_ns": 50}])
def test_one_use_is_enough_even_outside_the_selection(trace, select):
    with trace:
        reenter(trace)
        reenter(trace, "ecall_other")
        trace.ecall("ecall_back", 100)
        trace.ecall("ecall_other", 100)
    assert rules(analysed(trace, EDL, select=select)) == {}


def test_a_trace_without_calls_says_nothing_about_use(trace):
    with trace:
        trace.main_image.allow("ocall_ask", "ecall_back")
    assert analysed(trace)["findings"] == []


@pytest.mark.parametrize(
    ("select", "found"), [({"enclaves": ["1"]}, ["user-check"]), ({"calls": ["ecall_main"]}, [])]
)
def test_selecting_an_enclave_keeps_its_uncalled_functions(trace, select, found):
    with trace:
        trace.ecall("ecall_main", 100)
    ecalls = "public void ecall_main(void); public void ecall_raw([user_check] void *data);"
    result = analysed(trace, f"enclave {{ trusted {{ {ecalls} }}; }};", select=select)
    assert [finding["rule"] for finding in result["findings"]] == found


def test_without_an_edl_or_symbols_the_smallest_list_is_stated(trace):
    with trace:
        reenter(trace)
        trace.database.execute("UPDATE functions SET is_private = NULL, name = NULL")
    advice = analysed(trace).finding("unused-allow")["advice_details"][0]
    assert advice["text"] == "This run needs allow(ecall#1)."


def test_an_ecall_from_another_enclaves_ocall_must_stay_public(trace):
    with trace:
        reenter(trace, enclave=trace.enclave())
    assert rules(analysed(trace)) == {}


def test_an_ecall_that_returns_through_another_enclave_stays_allowed(trace):
    with trace, trace.ecall("ecall_main"), trace.ocall("ocall_ask"):
        other = trace.enclave(trace.image("/other.so"))
        with trace.ecall("ecall_relay", enclave=other), trace.ocall("ocall_relay"):
            trace.ecall("ecall_back", 100, enclave=trace.main_enclave)
    assert rules(analysed(trace, EDL))["unused-allow"] == ["ocall_ask", "ecall_other"]


@pytest.mark.parametrize(
    ("ecall", "ocall", "rule"),
    [
        ("[user_check] void *p", "void", "user-check"),
        ("void", "[user_check] char *p", "user-check"),
        ("[in] int *p", "[in, size=64] char *p", None),
        ("[in] uint64_t p[2048]", "void", "large-copy"),
        ("[in, size=4096, count=4] void *p", "void", "large-copy"),
        ("[in] uint64_t p[2047]", "void", None),
        ("void", "[in, size=n] char *p, size_t n", "unbounded-buffer"),
        ("void", "[in, string] char *p", "unbounded-buffer"),
        ("[in, size=n] char *p, size_t n", "void", None),
    ],
)
def test_pointers_and_buffers(trace, ecall, ocall, rule):
    with trace:
        trace.ecall("ecall_main", 100)
    edl = f"""enclave {{ trusted {{ public void ecall_main({ecall}); }};
              untrusted {{ void ocall_send({ocall}); }}; }};"""
    assert list(rules(analysed(trace, edl))) == [rule] * bool(rule)


@pytest.mark.parametrize(
    ("file", "name", "is_reported"),
    [
        ("sgx_tprotected_fs.edl", "u_sgxprotectedfs_fclose", False),
        ("vendored.edl", "u_sgxprotectedfs_fclose", False),
        ("sgx_mem.edl", "u_free_ocall", False),
        ("sgx_tae_service.edl", "close_session_ocall", False),
        ("mine.edl", "close_session_ocall", True),
        ("sgx_mine.edl", "u_free_ocall", True),
        ("sgx_mine.edl", "ocall_mine", True),
        ("sgx_socket.edl", "ocall_mine", True),
    ],
)
def test_what_the_sdk_declares_is_not_reported(trace, tmp_path, file, name, is_reported):
    (tmp_path / file).write_text(
        f"enclave {{ untrusted {{ void {name}([user_check] void *p); }}; }};"
    )
    with trace:
        trace.ecall("ecall_main", 100)
    edl = f'enclave {{ from "{file}" import *; trusted {{ public void ecall_main(void); }}; }};'
    assert bool(rules(analysed(trace, edl))) == is_reported


def test_fix_edl_keeps_what_any_of_several_traces_needs(tmp_path):
    ecalls = ["ecall_main", "ecall_back", "ecall_other"]
    with TraceBuilder(tmp_path / "a.db", ecalls=ecalls) as trace:
        reenter(trace)
        reenter(trace, "ecall_other")
    with TraceBuilder(tmp_path / "b.db", ecalls=ecalls, ocalls=["ocall_ask"]) as trace:
        trace.ecall("ecall_other", 100)
    (tmp_path / "enclave.edl").write_text(EDL)
    words = ["analyze", "a.db", "b.db", "--edl", "enclave.edl", "--fix-edl"]
    diff = sgxperf(*words, cwd=tmp_path).stdout
    subprocess.run(["patch", "-sp0"], input=diff, text=True, cwd=tmp_path, check=True)
    expected = EDL.replace("public void ecall_back", "void ecall_back")
    assert (tmp_path / "enclave.edl").read_text() == expected
    again = sgxperf(*words, cwd=tmp_path)
    assert again.stdout == "" and "nothing to narrow" in again.stderr


def test_fix_edl_edits_a_file_that_two_enclaves_import_once_and_for_both(trace, tmp_path):
    shared = EDL.replace("        public void ecall_main(void);\n", "")
    (tmp_path / "shared.edl").write_text(shared)
    with trace:
        for name in ("a", "b"):
            own = f"trusted {{ public void ecall_{name}(void); }};"
            text = f'enclave {{ from "shared.edl" import *; {own} }};'
            (tmp_path / f"{name}.edl").write_text(text)
            ecalls = [f"ecall_{name}", "ecall_back", "ecall_other"]
            enclave = trace.enclave(trace.image(f"/{name}.so", ecalls))
            with trace.ecall(f"ecall_{name}", enclave=enclave), trace.ocall("ocall_ask"):
                trace.ecall("ecall_back" if name == "a" else "ecall_other", 100)
        trace.ecall("ecall_other", 100, enclave=enclave)
    diff = sgxperf("analyze", "--edl", "a.edl", "--edl", "b.edl", "--fix-edl", cwd=tmp_path).stdout
    subprocess.run(["patch", "-Nsp0"], input=diff, text=True, cwd=tmp_path, check=True)
    expected = shared.replace("public void ecall_back", "void ecall_back")
    assert (tmp_path / "shared.edl").read_text() == expected
