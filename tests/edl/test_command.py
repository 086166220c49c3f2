import json
import subprocess
import sys

from support.edl import enclave, write
from support.paths import sgxperf

FILES = {
    "e.edl": enclave('from "io.edl" import *;\ntrusted { void nested(int n); };'),
    "lib/io.edl": "enclave { untrusted {\nint put([in, size=4] void *p) allow(nested);\n}; };",
}


def test_text(tmp_path):
    write(tmp_path, FILES)
    result = sgxperf("edl", "e.edl", "-I", "absent:lib", cwd=tmp_path)
    assert result.stderr == "sgxperf: Next: sgxperf analyze trace.db --edl e.edl -I absent:lib\n"
    assert result.stdout.splitlines() == [
        "e.edl: 2 ecalls (1 public), 1 ocall",
        "",
        "ecalls in e.edl",
        "  index   line  declaration",
        "      0      3  void nested(int n);",
        "      1      4  public void root(void);",
        "",
        "ocalls in lib/io.edl",
        "  index   line  declaration",
        "      0      2  int put([in, size=4] void *p) allow(nested);",
    ]


def test_json(tmp_path):
    write(tmp_path, FILES)
    shown = json.loads(sgxperf("edl", "e.edl", "-Ilib", "--format", "json", cwd=tmp_path).stdout)
    assert [(e["name"], e["public"]) for e in shown["ecalls"]] == [
        ("nested", False),
        ("root", True),
    ]
    assert shown["files"] == ["e.edl", "lib/io.edl"]
    (put,) = shown["ocalls"]
    assert (put["index"], put["file"], put["line"], put["allow"]) == (
        0,
        "lib/io.edl",
        2,
        ["nested"],
    )
    assert put["parameters"] == [
        {"name": "p", "type": "void *", "array_bounds": [], "attributes": {"in": True, "size": 4}}
    ]


def test_bad_input_exits_with_2_and_prints_no_result(tmp_path):
    write(tmp_path, FILES)
    for file, cause in [("e.edl", "e.edl:2: cannot find"), ("x", "No such"), ("lib", "directory")]:
        result = sgxperf("edl", file, status=2, cwd=tmp_path)
        assert cause in result.stderr
        assert result.stdout == ""


def test_warnings_go_to_stderr_and_odd_file_names_stay_text(tmp_path):
    path = write(tmp_path, {"\x1b[2J\udcff.edl": "enclave {};"})
    result = sgxperf("edl", path)
    assert "\\x1b[2J\\udcff.edl: 0 ecalls" in result.stdout
    assert "\\x1b[2J\\udcff.edl:1: no public ecall" in result.stderr
    assert json.loads(sgxperf("edl", path, "--format=json").stdout)["file"] == str(path)


def test_a_pipe_can_be_read():
    assert "root" in sgxperf("edl", "/dev/stdin", input=enclave("#define A")).stdout


def test_the_dialect_of_a_pipe_is_told_and_then_decides_what_a_backslash_does():
    text = 'enclave { include "openenclave/a.h" untrusted { // a \\\n void kept(); }; };'
    result = sgxperf("edl", "/dev/stdin", "--format=json", input=text)
    listing = json.loads(result.stdout)
    assert (listing["dialect"], listing["warnings"]) == ("openenclave", [])
    assert [ocall["name"] for ocall in listing["ocalls"]] == ["kept"]


def test_the_model_and_the_help_do_not_import_the_parser():
    program = "import sys, sgxperf.edl.model, sgxperf.commands.edl; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"lark", "pcpp"} & set(modules)
