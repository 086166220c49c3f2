"""What one file may say. Where Intel's sgx_edger8r is at hand, it must agree with each case."""

import codecs
import itertools

import pytest

from sgxperf.edl import load_interface
from sgxperf.edl.model import Attributes, Enumerator, Include, Parameter, Type
from sgxperf.errors import InputError
from support.edl import also_with_edger8r, enclave, generate, needs_edger8r, refusal, write

EVERYTHING = """// A comment: 表示 é; with "quotes
enclave {
    include "types.h"
    struct blob { size_t length; [size=length] void *data; char tag[4][2]; };
    union either { int i; long double d; };
    enum colour { RED, GREEN = 5, BLUE = RED };
    enum { };
    trusted {
        include "inside.h"
        public unsigned long long *first(void) transition_using_threads;
        void /* a comment
        */ second([in, out, count=n, size=8] void *items, size_t n, [in] int grid[2][3]);
    };
    untrusted {
        include "outside.h"
        [cdecl, dllimport] int print([in, string] const char *text) allow(second, first)
            transition_using_threads propagate_errno;
        void other([in, isptr, readonly, size=FROM_HEADER] t h,
            [in] struct blob *b, enum colour c) allow();
    };
};
"""


def test_every_part_of_a_declaration_is_kept(tmp_path):
    interface = load_interface(write(tmp_path, {"all.edl": EVERYTHING}))
    first, second = interface.ecalls
    printer, other = interface.ocalls
    assert [(call.index, call.location.line) for call in (first, second, printer, other)] == [
        (0, 10),
        (1, 12),
        (0, 16),
        (1, 18),
    ]
    assert (first.public, first.transition_using_threads, first.parameters) == (True, True, ())
    assert first.return_type == Type("unsigned long long", 1)
    assert (second.public, second.transition_using_threads) == (False, False)
    assert second.parameters == (
        Parameter("items", Type("void", 1), (), Attributes(True, True, size=8, count="n")),
        Parameter("n", Type("size_t")),
        Parameter("grid", Type("int"), (2, 3), Attributes(copy_in=True)),
    )
    assert printer.declaration() == (
        "[cdecl, dllimport] int print([in, string] const char *text) allow(second, first)"
        " propagate_errno transition_using_threads;"
    )
    assert [parameter.is_pointer for parameter in other.parameters] == [True, True, False]
    assert interface.includes == (
        Include("types.h"),
        Include("inside.h", "trusted"),
        Include("outside.h", "untrusted"),
    )
    blob, either, colour, anonymous = interface.types
    assert [member.declaration() for member in blob.members + either.members] == [
        *("size_t length", "[size=length] void *data", "char tag[4][2]", "int i", "long double d")
    ]
    assert colour.enumerators == (
        Enumerator("RED"),
        Enumerator("GREEN", 5),
        Enumerator("BLUE", "RED"),
    )
    assert (anonymous.kind, anonymous.name, anonymous.location.line) == ("enum", "", 7)
    assert interface.warnings == ()


@pytest.mark.parametrize(
    "saved",
    [
        EVERYTHING.replace("\n", "\r\n").encode(),
        EVERYTHING.replace("\n", "\r").encode(),
        EVERYTHING.rstrip().encode(),
        EVERYTHING.encode("utf-8-sig"),
        EVERYTHING.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + EVERYTHING.encode("utf-16-be"),
        EVERYTHING.encode("shift-jis", "replace"),
        EVERYTHING.encode("latin-1", "replace"),
        EVERYTHING.replace("A comment", "\f\x85\u2028\x1c\0").encode(),
    ],
    ids=lambda saved: str(len(saved)),
)
@pytest.mark.parametrize("directive", ["", "\n#define UNUSED"], ids=["plain", "preprocessed"])
def test_the_way_a_file_is_saved_makes_no_difference(tmp_path, saved, directive):
    clean = load_interface(write(tmp_path, {"e.edl": EVERYTHING}))
    encoding = {b"\xff\xfe/\0": "utf-16-le", b"\xfe\xff\0/": "utf-16-be"}.get(saved[:4], "utf-8")
    assert load_interface(write(tmp_path, {"e.edl": saved + directive.encode(encoding)})) == clean


def ocall(text):
    return f"untrusted {{ {text} }};"


def parameter(text):
    return ocall(f"void f({text});")


DEEP = "struct s { size_t n; [size=n] void *p; }; "

REJECTED = [
    (ocall("void f()"), "Is a `;` missing after `)`"),
    (ocall("f();"), "needs a return type"),
    (ocall("public void f();"), "for ecalls only"),
    (ocall("void f() propagate_errno allow(root);"), "before any flag"),
    (ocall("void f() allow(root,);"), "last comma"),
    (ocall("void f() allow(roof);"), "Did you mean root?"),
    (ocall("void f() allow(f);"), "which is not an ecall"),
    (ocall("void f(); int f();"), "`f` is already declared at"),
    (ocall('void f(); include "a.h"'), "before the first function"),
    (ocall("int[2] f();"), "cannot return an array"),
    (ocall("const char *f();"), "`const` goes only"),
    (ocall("[cdecl, stdcall] void f();"), "conflicts"),
    (ocall("[inline] void f();"), "unknown function attribute `inline`"),
    (ocall("void f\u00a0();"), "U+00A0"),
    ("trusted { void f() propagate_errno; };", "for ocalls only"),
    ('include "a.h";', "takes no semicolon"),
    ("include <a.h>", "with quotes"),
    ('include "a.h', "Close the quotes"),
    ("typedef int t;", "no typedef"),
    ("/* open", "never ends"),
    ("enum e { A, };", "last comma"),
    ("enum e { A = -1 };", "plain decimal"),
    ("struct s { int a, b; };", "one member at a time"),
    ("struct s { int a : 1; };", "bit fields"),
    ("struct s { void a; };", "type void"),
    ("struct s { [in, size=1] int *a; };", "only size and count"),
    ("struct s { [size=1] int a; };", "plain value"),
    ("struct s { int a; }; struct s { int a; };", "already defined"),
    ("union u { [size=1] int *a; };", "has attributes"),
    (DEEP + parameter("struct s v"), "passed by value"),
    (DEEP + parameter("[out] struct s *v"), "`out` alone"),
    (DEEP + parameter("[in] s *v"), "Write `struct s`"),
    (parameter("int"), "needs a name"),
    (parameter("int from"), "`from` is a keyword"),
    (parameter("int linux"), "comes from a macro"),
    (parameter("signed int a"), "no `signed`"),
    (parameter("const int a"), "`const` goes only"),
    (parameter("int a, ..."), "variable arguments"),
    (parameter("void (*a)(int)"), "function pointer"),
    (parameter("void a"), "type void"),
    (parameter("int *a"), "no direction"),
    (parameter("[] int *a"), "Name an attribute"),
    (parameter("[in] int a"), "plain value"),
    (parameter("[in] int a[]"), "fixed decimal length"),
    (parameter("[in] int a[0]"), "length 0"),
    (parameter("[in] int a[0x10]"), "plain decimal"),
    (parameter(f"[in] int a[{'9' * 5000}]"), "too large"),
    (parameter("[in] int *a[2]"), "array of pointers"),
    (parameter("[in, size=n*2] int *a, int n"), "not an expression"),
    ("trusted { void f([in, size=n] int *a); };", "not a parameter of `f`"),
    ("trusted { void f([in, size] int *a); };", "has no value"),
    (parameter("[in, in] int *a"), "given twice"),
    (parameter("[inn] int *a"), "unknown attribute `inn`"),
    (parameter("[in, user_check] int *a"), "both a direction and user_check"),
    (parameter("[in] void *a"), "unknown size"),
    (parameter("[out] const int *a"), "read-only"),
    (parameter("[out, string] char *a"), "without `in`"),
    (parameter("[in, string] int *a"), "not a pointer to char"),
    (parameter("[in, isptr] int a"), "not a header's typedef"),
]


@pytest.mark.parametrize(("body", "cause"), REJECTED, ids=lambda text: text[:50])
@also_with_edger8r
def test_a_fault_gets_file_line_cause_and_hint(tmp_path, body, cause, asks_edger8r):
    path = write(tmp_path, {"e.edl": enclave(body)})
    message = refusal(path)
    assert message.startswith(f"{path}:2: ")
    assert cause in message
    if asks_edger8r:
        assert generate(path) is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", ":1: the file declares nothing"),
        (b"enclave {\n}\n", ":2: syntax error: the file ends where `;` should follow"),
        (b"enclave {};\n;", ":2: syntax error: expected the end of the file, found `;`"),
        (b"int main() {}", "Is this the right file?"),
        (b"enclave { \xff };", "found the byte 0xFF"),
        (b"enclave { \x1b[2J };", "found `\\x1b`"),
        (b"enclave {\n" + "};".encode("utf-16-le"), "partly UTF-16"),
        ("enclave {};".encode("utf-16")[:-1], "not valid utf-16-le"),
    ],
)
def test_a_file_that_is_no_edl_is_refused(tmp_path, content, cause):
    assert cause in refusal(write(tmp_path, {"e.edl": content}))


@needs_edger8r
def test_parameters_are_judged_as_edger8r_judges_them(tmp_path):
    extras = ["", "size=n", "count=2", "string", "wstring", "isptr", "isary", "isptr, readonly"]
    shapes = ["char *a", "void *a", "const wchar_t *a", "t a", "int a[2]", "int **a"]
    for direction, extra, shape in itertools.product(["in", "out", "user_check"], extras, shapes):
        text = f"[{', '.join(filter(None, [direction, extra]))}] {shape}, int n"
        path = write(tmp_path, {"e.edl": enclave(parameter(text))})
        try:
            accepted = bool(load_interface(path))
        except InputError:
            accepted = False
        assert accepted == (generate(path) is not None), text


def test_warnings(tmp_path):
    def warnings(text):
        interface = load_interface(write(tmp_path, {"e.edl": text}))
        return [(warning.location.line, warning.message) for warning in interface.warnings]

    private = "trusted { void hidden(); };"
    assert warnings(enclave(private)) == [(2, "no ocall allows the private ecall `hidden`")]
    assert warnings(enclave(private + ocall("void f() allow(hidden);"))) == []
    assert "no public ecall" in warnings(f"enclave {{ {private} }};")[0][1]
    assert "sizefunc" in warnings(enclave(parameter("[in, sizefunc=g] void *a")))[0][1]


@pytest.mark.parametrize(
    ("name", "prefix"), [("Enclave.edl", "Enclave"), ("my-app.v2.edl", "my_app_v2"), ("é", "__")]
)
@also_with_edger8r
def test_prefix(tmp_path, name, prefix, asks_edger8r):
    path = write(tmp_path, {name: enclave("")})
    assert load_interface(path).prefix == prefix
    if asks_edger8r:
        assert f"ocall_table_{prefix} " in generate(path)[1]
