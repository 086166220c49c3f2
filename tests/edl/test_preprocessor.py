"""Directives and macros, judged by the gcc that sgx_edger8r would run."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sgxperf.edl import load_interface
from sgxperf.edl.condition import evaluate
from sgxperf.edl.predefined import FOREIGN_MACROS, MACROS, VERSION_MACROS
from support.edl import enclave, numbering, refusal, write


def gcc(*words, text=None):
    command = ["cc", "-x", "c", "-E", "-P", "-w", *words]
    return subprocess.run(command, input=text, capture_output=True, check=True).stdout


def ocalls(body):
    return enclave(f"untrusted {{\n{body}\n}};")


def either(condition):
    return f"{condition}\nvoid yes();\n#else\nvoid no();\n#endif"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (either("#ifdef __linux__"), "yes"),
        (either("#if defined(__x86_64__) && !defined _WIN32 && __SIZEOF_POINTER__ == 8"), "yes"),
        (either("#if _MSC_VER > 1900 || __cplusplus"), "no"),
        (either("#if 1 ? 0 : 0 ? 1 : 1"), "no"),
        (either("#if 0 /* two\nlines */ || \\\n 1 // why"), "yes"),
        (either('#if __has_include("calls.h") && !__has_include(<no/such.h>)'), "yes"),
        (either("#define SET defined(linux)\n#if SET"), "yes"),
        (either("#define A\n#undef A\n  #  ifndef A"), "yes"),
        (either("#if 0\ndon't /* \n#bogus\n#pragma\n#if\n#endif\n#elif 1"), "yes"),
        (either("#if 0\n#elifdef linux"), "yes"),
        (either("#if 0\n#elifndef linux"), "no"),
        ("#define PAIR(n) void n##_a(); void n ## _b();\nPAIR(x) PAIR(\ny)", "x_a x_b y_a y_b"),
        ("#define F(n, ...) void n(__VA_ARGS__);\nF(a) F(b, int x, int y)", "a b"),
        ("#define ID(x) x\nID(void a(); void b();)", "a b"),
        ("#define N f\n#define f(x) g(int x)\nvoid N(v);", "g"),
        ("#define self self\nvoid self();", "self"),
        ("#define P(a, b) a##b\nvoid P(,x)(); void P(y,)();", "x y"),
        ("#define P(a, b) void a##b();\nP(x,) P(,y)", "x y"),
        ("#define P(a, b) a##b\n#define Q(a, b) P(a, b)\nvoid Q(f, __COUNTER__)();", "f0"),
        ("#define LONG void a(); \\\n void b();\nLONG vo\\\nid c();", "a b c"),
        ("#define F\\\n(n) void n();\nF(a)", "a"),
        ("#define ID(x) x\n#define self ID(self)\nvoid self();", "self"),
        ("// ??/\nvoid a();", "a"),
        ('#include "calls.h"\n#include "./calls.h"\nvoid NAME();', "included named"),
        ("#define S(x) #x\n#include S(calls.h)", "included"),
        ('# 7 "other.c"\n#line 9\n#\nvoid a();', "a"),
    ],
)
def test_gives_what_gcc_gives(tmp_path, body, expected):
    header = "#pragma once\n#define NAME named\nvoid included();"
    path = write(tmp_path, {"e.edl": ocalls(body), "calls.h": header})
    interface = load_interface(path)
    assert numbering(interface)[1] == expected.split()
    assert interface.warnings == ()
    if "#elifdef" not in body and "#elifndef" not in body:  # gcc has these only from version 12
        by_gcc = load_interface(write(tmp_path, {"by_gcc.edl": gcc(path)}))
        assert [o.declaration() for o in interface.ocalls] == [
            o.declaration() for o in by_gcc.ocalls
        ]


def test_file_and_line_are_the_true_ones(tmp_path):
    body = '#define F(n) \\\n void n();\n#include "sub/a.h"\n/*\n*/ F(made)\nvoid\nplain();'
    files = {"e.edl": ocalls(body), "sub/a.h": '#include "b.h"', "sub/b.h": "\n\nvoid inner();"}
    interface = load_interface(write(tmp_path, files))
    assert [str(ocall.location) for ocall in interface.ocalls] == [
        f"{tmp_path}/{place}" for place in ("sub/b.h:3", "e.edl:7", "e.edl:9")
    ]
    assert interface.files == tuple(tmp_path / name for name in files)


def test_macros_do_not_cross_an_import(tmp_path):
    library = f"enclave {{ untrusted {{\n{either('#ifdef SET')}\n}}; }};"
    files = {"e.edl": enclave('#define SET\nfrom "l.edl" import *;'), "l.edl": library}
    assert numbering(load_interface(write(tmp_path, files)))[1] == ["no"]


def test_predefined_macros_are_those_of_gcc():
    lines = gcc("-dM", "-", text=b"").decode().splitlines()
    real = dict([*line.split(" ", 2), ""][1:3] for line in lines)
    ours = {n: v for n, v in MACROS.items() if n not in (*VERSION_MACROS, "__has_include")}
    assert ours == {name: real.get(name) for name in ours}
    assert not FOREIGN_MACROS & real.keys()


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        (either("#if __GNUC__ >= 5"), "__GNUC__ is taken as 12"),
        (either("#ifdef __GNUC__"), None),
        (either("#ifdef __PIE__"), "__PIE__ is taken as undefined"),
        (either("#ifdef __APPLE__"), None),
        ("#ifndef __GUARD__\n#define __GUARD__\n#endif", None),
        ("#warning take care", "#warning take care"),
    ],
)
def test_a_guess_is_never_silent(tmp_path, body, warning):
    warnings = load_interface(write(tmp_path, {"e.edl": ocalls(body)})).warnings
    assert [(w.location.line, warning in w.message) for w in warnings] == [(3, True)] * bool(
        warning
    )


def test_a_shift_jis_comment_can_swallow_a_line_as_in_gcc(tmp_path):
    path = write(tmp_path, {"e.edl": ocalls("// 表\nvoid lost();\nvoid kept();").encode("sjis")})
    interface = load_interface(path)
    assert b"lost" not in gcc(path)
    assert numbering(interface)[1] == ["kept"]
    assert "ends in a backslash" in interface.warnings[0].message


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("#error no such platform", 3, "#error no such platform"),
        ('#include "absent.h"', 3, 'cannot find the file of #include "absent.h"'),
        ("#include", 3, "#include needs"),
        ("#include e.edl", 3, "#include needs"),
        ("#ifdef A", 3, "unterminated #ifdef A"),
        ("#endif", 3, "misplaced #endif"),
        ("#if 1\n#else\n#else\n#endif", 5, "#else after #else"),
        ("#if\n#endif", 3, "incomplete"),
        ("#if 1 +\n#endif", 3, "incomplete"),
        ("#if 1 / 0\n#endif", 3, "division by zero"),
        ("#if UNKNOWN(1)\n#endif", 3, "unexpected `(`"),
        ("#if defined\n#endif", 3, "malformed defined"),
        ("#if defined(A\n#endif", 3, "malformed defined"),
        ("#ifdef\n#endif", 3, "malformed preprocessor directive"),
        ("#ifdef 3\n#endif", 3, "not a macro name"),
        ("#define", 3, "malformed preprocessor directive"),
        ("#define F(a\nF(1)", 3, "missing ')'"),
        ("#define F(a) a\n\nF(1, 2)", 5, "requires 1 arguments"),
        ('#pragma push_macro("A")', 3, "unsupported directive"),
        ("#defin A", 3, "unsupported directive `#defin A`"),
    ],
)
def test_a_bad_directive_is_refused(tmp_path, body, line, cause):
    path = write(tmp_path, {"e.edl": ocalls(body)})
    message = refusal(path)
    assert message.startswith(f"{path}:{line}: ")
    assert cause in message


OPERATORS = ["||", "&&", "|", "^", "&", "==", "!=", "<", ">", "<=", ">=", "<<", ">>", "+", "-", "*"]
EXPRESSIONS = st.recursive(
    st.sampled_from(["0", "1", "2", "7u", "010", "0x7fffffffffffffff", "64LL", "'a'", "NAME"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("{} {} {}".format, inner, st.sampled_from("/%"), st.sampled_from(["3", "- 2"])),
        st.builds("{} ( {} )".format, st.sampled_from("+-~!"), inner),
        st.builds("{} ? {} : {}".format, inner, inner, inner),
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.lists(EXPRESSIONS, min_size=10, max_size=10))
def test_conditions_have_the_value_that_gcc_gives_them(expressions):
    tests = [f"( {e} ) {probe}" for e in expressions for probe in ("", "< 0", "& 1", "% 3 == 1")]
    text = "".join(f"#if {test}\n1\n#else\n0\n#endif\n" for test in tests)
    answers = [answer == b"1" for answer in gcc("-", text=text.encode()).split()]
    assert [(t, evaluate(t.split())) for t in tests] == list(zip(tests, answers, strict=True))
