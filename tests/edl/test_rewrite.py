"""Diffs that narrow an interface, applied by the real tools."""

import random
import subprocess

import pytest

from sgxperf.edl import load_interface
from sgxperf.edl.rewrite import rewrite_interface
from sgxperf.errors import InputError
from support.edl import also_with_edger8r, enclave, real_tables, tables, write

PATCH = ["patch", "-sp0"]
TOOLS = pytest.mark.parametrize("tool", [PATCH, ["git", "apply"]], ids=["patch", "git"])
ECALLS = "trusted { public void a(); public void b(); public void c(); };"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fix(path, private="", tool=PATCH, **allow):
    lists = {ocall: names.split() for ocall, names in allow.items()}
    rewrite = rewrite_interface(load_interface(path), private.split(), lists)
    if rewrite.diff:
        subprocess.run(tool, input=rewrite.diff, cwd=rewrite.folder, check=True)
    return rewrite


def reasons(rewrite):
    return {skipped.function.name: skipped.reason for skipped in rewrite.skipped}


def test_the_diff_and_what_it_reports(tmp_path):
    text = "enclave { trusted {\n  public void a();\n  public void b();\n}; };\n"
    path = write(tmp_path, {"sub/e.edl": text})
    rewrite = rewrite_interface(load_interface(path), ["b"], {})
    assert rewrite.diff.decode().splitlines() == [
        *("--- ./sub/e.edl", "+++ ./sub/e.edl", "@@ -1,4 +1,4 @@", " enclave { trusted {"),
        *("   public void a();", "-  public void b();", "+  void b();", " }; };"),
    ]
    assert [function.declaration() for function in rewrite.changed] == ["void b(void);"]
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        (" allow(a, b, c);", "b c", " allow(b, c);"),
        (" allow(a, b, c);", "c a", " allow(a, c);"),
        (" allow(a, b, c);", "a", " allow(a);"),
        (" allow( a,b,c );", "b", " allow( b );"),
        (" allow(a, b, a);", "a", " allow(a);"),
        (" allow(a, b);", "", ";"),
        (" allow (a) propagate_errno;", "", " propagate_errno;"),
        ("\n    allow(a,\n      b);", "", ";"),
        (" // why\n    allow(a);", "", " // why\n    ;"),
        ("\n    allow(a)\n    propagate_errno;", "", "\n    propagate_errno;"),
        (" allow(\n  a,\n  b,\n  c\n);", "a c", " allow(\n  a,\n  c\n);"),
        (" allow(\n  a,\n  b,\n  c\n);", "b", " allow(\n  b\n);"),
        (" allow(a, /* b, */ b, c);", "a c", " allow(a, /* b, */ c);"),
        (" allow(a, // one\n  b); // two", "a", " allow(a // one\n  ); // two"),
        (" allow(a /* ) */);", "", " /* ) */;"),
        (" allow(a, \\\n  b);", "b", " allow(\\\n  b);"),
        (" propagate_errno;", "b a", " allow(a, b) propagate_errno;"),
        (" allow();", "a", " allow(a);"),
        (" allow(c, b);", "a c", " allow(c, a);"),
        (" allow(a);", "b", " allow(b);"),
    ],
)
@also_with_edger8r
def test_allow_lists(tmp_path, before, wanted, after, asks_edger8r):
    path = write(tmp_path, {"e.edl": enclave(f"{ECALLS} untrusted {{ void f(){before}\n}};")})
    assert not fix(path, f=wanted).skipped
    assert path.read_text() == enclave(f"{ECALLS} untrusted {{ void f(){after}\n}};")
    if asks_edger8r:
        assert real_tables(path) == tables(load_interface(path))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\tpublic\t int a();", "\tint a();"),
        ("  public\n  int a();", "  int a();"),
        ("/* public */ public /* public */ int a();", "/* public */ /* public */ int a();"),
        ("pub\\\nlic int a();", "int a();"),
        ("#define N 2\npublic int a([in] int p[N]);", "#define N 2\nint a([in] int p[N]);"),
        ("#if 0\npublic a\n#endif\npublic int a();", "#if 0\npublic a\n#endif\nint a();"),
    ],
)
@also_with_edger8r
def test_private_ecalls(tmp_path, before, after, asks_edger8r):
    path = write(tmp_path, {"e.edl": enclave(f"trusted {{\n{before}\n}};")})
    fix(path, "a")
    assert path.read_text() == enclave(f"trusted {{\n{after}\n}};")
    if asks_edger8r:
        assert real_tables(path) == tables(load_interface(path))


@TOOLS
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "shift-jis", "utf-16"])
def test_all_other_bytes_stay(tmp_path, tool, newline, encoding):
    def saved(public, allowed):
        text = (
            f"// 日本語 \f\nenclave {{ trusted {{ /* 日本 */ {public}void a(); {public}void b();\n"
            f"public void c(); }};  \nuntrusted {{ void f() allow(\n{allowed}b\n); }}; }};"
        )
        return text.replace("\n", newline).encode(encoding)

    path = write(tmp_path, {"e.edl": saved("public ", "a,\n")})
    fix(path, "a b", tool, f="b")
    assert path.read_bytes() == saved("", "")


@TOOLS
@pytest.mark.parametrize("working_folder", [".", "top", "elsewhere"])
def test_imports_includes_links_and_odd_names(tmp_path, monkeypatch, tool, working_folder):
    files = {
        "top/e.edl": enclave('from "link.edl" import *;\n#include "../é\tx.h"'),
        'my "lib"/real.edl': f"enclave {{ {ECALLS} }};",
        "é\tx.h": "untrusted { void f() allow(a, b); };\n",
        "elsewhere/empty": "",
    }
    path = write(tmp_path, files)
    (tmp_path / "top/link.edl").symlink_to('../my "lib"/real.edl')
    monkeypatch.chdir(working_folder)
    rewrite = fix(path, "a", tool, f="a")
    assert rewrite.folder == tmp_path
    assert rewrite.diff.startswith(b"---" if working_folder == "." else b"Apply with")
    assert tables(load_interface(path))[2:] == ({"a"}, [{"a"}])
    assert (tmp_path / "top/link.edl").is_symlink()


def test_nothing_to_change_gives_no_diff(tmp_path):
    text = enclave("trusted { void a(); void b(); }; untrusted { void f() allow(a, b); };")
    rewrite = fix(write(tmp_path, {"e.edl": text}), "a", f="b a")
    assert (rewrite.diff, rewrite.changed, rewrite.skipped) == (b"", (), ())


@also_with_edger8r
def test_one_ecall_stays_public(tmp_path, asks_edger8r):
    path = write(tmp_path, {"e.edl": enclave(ECALLS)})
    assert reasons(fix(path, "a b c root")) == {"a": "an enclave needs at least one public ecall"}
    assert tables(load_interface(path))[2] == {"b", "c", "root"}
    if asks_edger8r:
        assert real_tables(path) == tables(load_interface(path))


def test_what_comes_from_macros_is_skipped(tmp_path):
    body = """#define EXPORT public
        #define ECALL(name) public void name();
        #define BOTH a, b
        trusted { EXPORT void a(); ECALL(b) public void c(); public void d(); };
        untrusted { void f() allow(BOTH); void g() allow(a
        #ifdef _WIN32
        , b
        #endif
        , c); };"""
    path = write(tmp_path, {"e.edl": enclave(body)})
    assert reasons(fix(path, "a b c d", f="a d", g="c")) == {
        **dict.fromkeys("abf", "its declaration comes from a macro"),
        "d": "`f` would have to allow it, and cannot be edited",
        "g": "its allow list holds a macro or a preprocessor directive",
    }
    assert path.read_text() == enclave(body.replace("public void c", "void c"))


@pytest.mark.parametrize("named_by", ["SGX_SDK", "its header"])
def test_the_sdks_files_are_skipped(tmp_path, monkeypatch, named_by):
    files = {
        "e.edl": enclave('from "sdk/include/sgx_x.edl" import *;'),
        "sdk/include/sgx_x.edl": f"enclave {{ {ECALLS} }};",
    }
    path = write(tmp_path, files)
    if named_by == "SGX_SDK":
        monkeypatch.setenv("SGX_SDK", str(tmp_path / "sdk"))
    else:
        (tmp_path / "sdk/include/sgx_edger8r.h").touch()
    rewrite = fix(path, "a")
    assert reasons(rewrite) == {"a": "it is declared in one of the SDK's own files"}
    assert rewrite.diff == b""


@also_with_edger8r
def test_an_edit_that_would_break_the_interface_is_skipped(tmp_path, asks_edger8r):
    top = enclave(f'from "x/l.edl" import *; from "y/l.edl" import *; {ECALLS}')
    copy = "enclave { trusted { public void twin(); }; };"
    path = write(tmp_path, {"e.edl": top, "x/l.edl": copy, "y/l.edl": copy})
    assert list(reasons(fix(path, "twin a"))) == ["twin"]
    assert tables(load_interface(path))[2] == {"a"}
    if asks_edger8r:
        assert real_tables(path) == tables(load_interface(path))


def test_unknown_names_and_changed_files_are_refused(tmp_path):
    interface = load_interface(write(tmp_path, {"e.edl": enclave(ECALLS)}))
    with pytest.raises(InputError, match="cannot change `z`"):
        rewrite_interface(interface, ["z"], {})
    write(tmp_path, {"e.edl": enclave("")})
    with pytest.raises(InputError, match="changed while"):
        rewrite_interface(interface, ["a"], {})


def test_any_layout_is_edited_and_keeps_its_comments(tmp_path):
    words = "trusted { public void a ( ) ; public void b ( ) ; void c ( ) ; } ; untrusted {"
    words += " void f ( ) allow ( a , b , c ) ; void g ( ) allow ( c ) propagate_errno ; } ;"
    gaps = [" ", " ", "\t", "\n", "\r\n  ", "/*@*/", " /*@\n*/ ", " //@\n", " \\\n", "\n\n"]
    for seed in range(150):
        generator = random.Random(seed)
        text = enclave("".join(word + generator.choice(gaps) for word in words.split()))
        path = write(tmp_path, {"e.edl": text})
        f, g = (generator.sample("abc", generator.randint(0, 3)) for _ in "fg")
        assert not fix(path, "a b", f=" ".join(f), g=" ".join(g)).skipped, seed
        assert tables(load_interface(path))[2:] == (set("abc"), [set(f), set(g)])
        assert path.read_text().count("@") == text.count("@")
