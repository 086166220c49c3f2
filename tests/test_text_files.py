"""Every file that people write gives the clean file's result, however it was saved."""

import codecs
import json
import subprocess

import pytest

from sgxperf.bench.modules import find_module
from sgxperf.diagnosis.config import load_config
from sgxperf.edl import load_interface
from sgxperf.edl.rewrite import rewrite_interface
from sgxperf.errors import InputError
from sgxperf.gate.baseline import read_baseline
from sgxperf.gate.inputs import is_baseline
from sgxperf.targets import find_target
from sgxperf.text_files import parse_toml
from support.gate import EDL, run_check, service
from support.paths import sgxperf

SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "two marks": lambda text: codecs.BOM_UTF8 + text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "ctrl-z": lambda text: text.replace("\n", "\r\n").encode() + b"\x1a",
    "wide ctrl-z": lambda text: f"{text}\x1a".encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
}
PROFILE = {"format": "sgxperf-machine", "version": 1, "ecall_ns": 7, "ocall_ns": 6, "by": "Jörg"}
READERS = {
    "e.edl": (f"// Größe…\n{EDL}", load_interface),
    "sgxperf.toml": ("# Größe…\n[weights]\nssc.share = 0.5\n", load_config),
    "machine.json": (
        json.dumps(PROFILE, indent=1, ensure_ascii=False),
        lambda path: find_target.__wrapped__(str(path)),
    ),
    "mine.c": ('//! summary = "Mine"\n// Größe…\n//! threads = 2\n', lambda p: find_module(str(p))),
}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return service(tmp_path_factory.mktemp("trace") / "trace.db", requests=2)


@pytest.fixture(scope="module")
def baseline(trace):
    run_check("--write-baseline", trace.with_name("baseline"), trace)
    return trace.with_name("baseline")


@pytest.mark.parametrize("name", READERS)
def test_the_way_of_saving_makes_no_difference(tmp_path, name):
    (text, read), path = READERS[name], tmp_path / name
    path.write_bytes(text.encode())
    clean = read(path)
    for saving, save in SAVINGS.items():
        path.write_bytes(save(text))
        assert read(path) == clean, saving


@pytest.mark.parametrize("name", READERS)
def test_half_a_character_is_refused_with_its_place(tmp_path, name):
    (text, read), path = READERS[name], tmp_path / name
    path.write_bytes(text.encode("utf-16")[:21])
    with pytest.raises(InputError, match=f"{name}: this is not valid utf-16-le: at byte 20"):
        read(path)


@pytest.mark.parametrize("name", READERS)
def test_a_lone_surrogate_is_refused(tmp_path, name):
    (text, read), path = READERS[name], tmp_path / name
    path.write_bytes(f"\ud880{text}".encode("utf-16", "surrogatepass"))
    with pytest.raises(InputError, match=f"{name}: this UTF-16 text holds half a character"):
        read(path)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"])
def test_utf_32_and_unmarked_utf_16_are_refused_by_name(tmp_path, name, encoding):
    (text, read), path = READERS[name], tmp_path / name
    path.write_bytes(text.encode(encoding))
    with pytest.raises(InputError, match=f"{name}: this is binary, UTF-32, or UTF-16 with no"):
        read(path)


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_baseline_is_known_read_protected_and_renewed(tmp_path, trace, baseline, saving):
    path = tmp_path / "saved"
    path.write_bytes(SAVINGS[saving](baseline.read_text()))
    assert is_baseline(path)
    assert read_baseline(path) == read_baseline(baseline)
    with pytest.raises(InputError, match="would overwrite a baseline"):
        run_check(trace, trace, "--format", "json", "-o", path)
    run_check("--write-baseline", path, trace)
    assert read_baseline(path) == read_baseline(baseline)


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_merge_conflict_is_named(tmp_path, saving):
    (tmp_path / "b.json").write_bytes(SAVINGS[saving]("{\n<<<<<<< HEAD\n"))
    with pytest.raises(InputError, match="merge conflict"):
        read_baseline(tmp_path / "b.json")


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_fixed_edl_is_saved_as_before(tmp_path, monkeypatch, saving):
    monkeypatch.chdir(tmp_path)
    path, text = tmp_path / "e.edl", READERS["e.edl"][0]
    path.write_bytes(SAVINGS[saving](text))
    diff = rewrite_interface(load_interface(path), ["ecall_sign"], {}).diff
    subprocess.run(["patch", "-s", "-p0"], input=diff, check=True)
    fixed = text.replace("public void ecall_sign", "void ecall_sign")
    assert path.read_bytes() == SAVINGS[saving](fixed)


@pytest.mark.parametrize("separator", ["\\", "\\\\"])
def test_backslashes_separate_folders(tmp_path, separator):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "a.edl").write_text("enclave { trusted { public void a(void); }; };")
    (tmp_path / "sub" / "b.h").write_text("untrusted { void b(void); };")
    text = 'enclave {\nfrom "./sub/a.edl" import *;\n#include "sub/b.h"\n};'
    (tmp_path / "e.edl").write_text(text.replace("/", separator))
    interface = load_interface(tmp_path / "e.edl")
    assert [call.name for call in (*interface.ecalls, *interface.ocalls)] == ["a", "b"]


def test_a_query_from_a_file(tmp_path, trace):
    (tmp_path / "q.sql").write_bytes(SAVINGS["powershell"]("-- all\nSELECT count(*) n FROM calls"))
    with (tmp_path / "q.sql").open("rb") as query:
        result = sgxperf("query", trace, "-", "--format", "json", stdin=query)
    assert json.loads(result.stdout) == [{"n": 25}]


@pytest.mark.parametrize("part", ["a", '"a.\\""', " 'a' "])
@pytest.mark.parametrize(
    "line",
    ["{} = 1", "[{}]", "[[{}]]", "x = {{ {} = 1 }}", 'x = ["""#"""", {{ y = "#", {} = 1 }}]'],
)
def test_a_dotted_key_has_at_most_16_parts(line, part):
    assert parse_toml(line.format(".".join([part] * 16)))
    for count in (17, 100_000):
        with pytest.raises(ValueError, match=r"more than 16 parts, the limit \(at line 2\)"):
            parse_toml("# it's\n" + line.format(".".join([part] * count)))


@pytest.mark.parametrize("value", ["1 # {}", '"\\"{}"', "'{}'", '"""\n""{}"""', "'''\n'{}'''"])
def test_dots_in_texts_and_comments_are_no_key(value):
    assert list(parse_toml("x = " + value.format("a." * 100))) == ["x"]


def test_the_error_names_the_file_with_the_long_key(tmp_path):
    (tmp_path / "sgxperf.toml").write_text("[weights]\n" + "a." * 5_000 + "a = 1")
    with pytest.raises(InputError, match=r"sgxperf\.toml: .*more than 16 parts.*line 2"):
        load_config(tmp_path / "sgxperf.toml")
