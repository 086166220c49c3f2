"""Which EDL and configuration `run` takes in each layout, and what it says where it takes none."""

import argparse
import os
import shutil
from pathlib import Path

import pytest

from sgxperf.commands.support.discovering import find_files
from sgxperf.discovery import neighbourhood
from support.configurations import INTEL, as_xml
from support.traces import TraceBuilder

EDL = "enclave { trusted { public void ecall_put(int n); }; untrusted { void ocall_log(void); }; };"
STALE_EDL = EDL.replace("ecall_put", "ecall_store")
IMPORTING = 'enclave { from "%s" import *; trusted { public void ecall_put(int n); }; };'
LIBRARY = "enclave { untrusted { void ocall_log(void); }; };"
SIGNED = {"HeapMaxSize": 0x100000, "TCSNum": 4}
CONFIG, STALE_CONFIG = as_xml(**SIGNED), as_xml(**SIGNED | {"TCSNum": 5})


class Project:
    """A repository, which is the current folder, and a trace of a program in it."""

    def __init__(self, top, capsys):
        self.top, self._capsys = top, capsys

    def write(self, files):
        for name, text in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def record(self, *enclaves, source=None, caller=None, has_names=True, signed=None, **process):
        """Each enclave is its file and its EDL's base name. `source` has the first one's ecall."""
        (self.top / "trace.db").unlink(missing_ok=True)
        rows = [
            {"file": str(self.top / file), "interface": name, "ecall_count": 1, "ocall_count": 1}
            for file, name in enclaves or [("enclave.signed.so", "Enclave")]
        ]
        with TraceBuilder(self.top / "trace.db", **rows[0]) as trace:
            app = Path(rows[0]["file"]).with_name("app")
            trace.update("processes", 1, executable=str(app), **process)
            for enclave in [
                trace.main_enclave,
                *(trace.enclave(trace.image(**r)) for r in rows[1:]),
            ]:
                for name, value in (signed or INTEL.complete(SIGNED)).items():
                    trace.insert(
                        "image_settings", image_id=enclave.image.id, name=name, value=value
                    )
                with trace.ecall("ecall_put" if has_names else 0, enclave=enclave):
                    trace.ocall("ocall_log" if has_names else 0, 1000)
            if source:
                row = {"module": "e", "address": 1, "name": "ecall_put"}
                trace.insert("methods", image_id=1, file=str(self.top / source), **row)
            if caller:
                trace.insert("call_sites", module="app", address=1, file=str(self.top / caller))

    def find(self, *edl):
        """The EDLs and the configurations. `said` and `search_path` have the rest."""
        given = argparse.Namespace(edl=list(edl), search_path=[], defines=[])
        arguments, configurations = find_files(self.top / "trace.db", given)
        self.said, self.search_path = self._capsys.readouterr().err, arguments.search_path
        return arguments.edl, [str(path) for path in configurations.values()]


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SGX_SDK", raising=False)
    return Project(tmp_path, capsys)


def test_the_layout_of_intels_samples(project):
    project.write({"Enclave/Enclave.edl": EDL, "Enclave/Enclave.config.xml": CONFIG})
    project.write({"Enclave/config.01.xml": STALE_CONFIG, "Enclave/config.02.xml": CONFIG})
    project.record()
    assert project.find() == (["Enclave/Enclave.edl"], ["Enclave/Enclave.config.xml"])
    assert project.said == (
        "sgxperf: enclave.signed.so matches Enclave/Enclave.edl and Enclave/Enclave.config.xml\n"
    )


@pytest.mark.parametrize("clue", ["source", "caller", "cmake", None])
def test_a_build_folder_far_from_its_source(project, monkeypatch, clue):
    project.write({"src/idl/Enclave.edl": EDL, "src/trusted/e.xml": CONFIG, "src/host/a.c": ""})
    project.write({"out/.git": "", "out/bin/app": ""})
    if clue == "cmake":
        project.write({"out/CMakeCache.txt": f"CMAKE_HOME_DIRECTORY:INTERNAL={project.top}/src\n"})
    clues = {"source": "src/trusted/e.c", "caller": "src/host/a.c"}
    project.record(("out/bin/e.so", "Enclave"), **{clue: clues[clue]} if clue in clues else {})
    monkeypatch.chdir("out")
    expected = [f"{project.top}/src/idl/Enclave.edl"], [f"{project.top}/src/trusted/e.xml"]
    assert project.find() == (expected if clue else ([], []))
    assert clue or "no EDL is used for e.so: no matching one was found near" in project.said


@pytest.mark.parametrize("clue", ["source", "caller", "cmake"])
@pytest.mark.parametrize(
    ("built", "inner"), [("", "Enclave/"), ("build/", "Enclave/"), ("a/b/c/d/", "")]
)
def test_a_copy_of_a_built_project_has_its_own_files(project, clue, built, inner):
    own = [f"{inner}Enclave.edl"], [f"{inner}e.xml"]
    files = {own[0][0]: EDL, own[1][0]: CONFIG, f"{inner}e.c": "", "a.c": "", "CMakeLists.txt": ""}
    cache = f"CMAKE_HOME_DIRECTORY:INTERNAL={project.top}/first\n" if clue == "cmake" else ""
    project.write({f"first/{name}": text for name, text in files.items()})
    project.write({f"first/{built}CMakeCache.txt": cache})
    shutil.copytree("first", "second")
    clues = {"source": {"source": f"first/{inner}e.c"}, "caller": {"caller": "first/a.c"}}
    for tree in ("first", "second"):
        project.record((f"{tree}/{built}e.so", "Enclave"), **clues.get(clue, {}))
        assert project.find() == tuple([f"{tree}/{name}"] for (name,) in own)
    project.write({f"second/{inner}Enclave.edl": STALE_EDL, f"second/{inner}e.xml": STALE_CONFIG})
    assert project.find() == ([], [])


def test_a_source_file_of_the_same_name_does_not_make_a_copy(project, monkeypatch):
    project.write({"src/main.c": "", "src/Enclave.edl": EDL, "out/main.c": "", "out/.git": ""})
    monkeypatch.chdir("out")
    project.record(("out/e.so", "Enclave"), source="src/main.c")
    assert project.find()[0] == [f"{project.top}/src/Enclave.edl"]
    project.write({"out/Enclave.edl": STALE_EDL})
    project.record(("out/e.so", "Enclave"), source="src/main.c", caller="out/main.c")
    assert project.find()[0] == [f"{project.top}/src/Enclave.edl"]


def test_the_layout_of_open_enclaves_samples(project):
    project.write({"hello.edl": EDL, "enclave/hello.conf": "Debug=1\nNumTCS=2\n"})
    project.write({"empty.conf": "", "openssl.conf": "[req]\nprompt=no\n"})
    settings = {"NumTCS": 2, "NumHeapPages": 64}
    project.record(("enclave/enclave.signed", "hello"), signed=settings, runtime="openenclave")
    assert project.find() == (["hello.edl"], ["enclave/hello.conf"])
    project.write({"enclave/hello.conf": "NumTCS=3\n"})
    assert project.find() == (["hello.edl"], [])
    assert "it has NumTCS=2, and the file has NumTCS=3" in project.said


def test_files_that_have_changed_are_not_replaced_by_a_neighbours(project):
    project.write({"a/Enclave/Enclave.edl": STALE_EDL, "a/Enclave/Enclave.xml": STALE_CONFIG})
    project.write({"b/Enclave/Enclave.edl": EDL, "b/Enclave/Enclave.xml": CONFIG})
    project.record(("a/e.so", "Enclave"))
    assert project.find() == ([], [])
    assert "ecall 0 is ecall_store here, but 'ecall_put' in the trace" in project.said
    assert "not signed with a/Enclave/Enclave.xml: it has <TCSNum>4</TCSNum>" in project.said


def test_a_configuration_beside_another_edl_is_that_enclaves(project):
    project.write({"a/Enclave.edl": EDL, "b/Enclave.edl": STALE_EDL, "b/Enclave.xml": CONFIG})
    project.record(("a/e.so", "Enclave"))
    assert project.find() == (["a/Enclave.edl"], [])
    assert "b/Enclave.xml has its settings, but lies beside another EDL" in project.said


def test_a_refused_edl_does_not_hide_that_a_configuration_was_found(project):
    project.write({"Enclave/Enclave.edl": STALE_EDL, "Enclave/e.xml": CONFIG, "build/app": ""})
    project.record(("build/e.so", "Enclave"))
    assert project.find() == ([], [])
    assert "Enclave/e.xml has its settings, but without the EDL nothing ties" in project.said
    assert "was found" not in project.said


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        ({}, "Name it with --edl"),
        (
            {"a/Enclave.edl": EDL, "b/Enclave.edl": EDL.replace("int", "long")},
            "Name one with --edl",
        ),
        ({"Enclave.edl": STALE_EDL}, "If it has changed, build the program again"),
        ({"Enclave.edl": IMPORTING % "absent.edl"}, "Pass its folder with -I"),
        ({"Enclave.edl": "enclave { /*"}, "Close it with */"),
    ],
)
def test_each_refusal_has_the_remedy_that_helps(project, files, remedy):
    project.write(files)
    project.record()
    assert project.find()[0] == []
    assert remedy in project.said
    assert ("--edl" in project.said) == ("--edl" in remedy)


def test_without_an_edl_only_the_programs_own_folders_have_its_configuration(project):
    project.write({"other/e.xml": CONFIG, "a/bank/bank.edl": EDL, "a/bank/e.xml": CONFIG})
    project.record(("a/e.so", "Enclave"))
    assert project.find() == ([], [])
    project.write({"a/signing/e.xml": CONFIG})
    assert project.find() == ([], ["a/signing/e.xml"])


@pytest.mark.parametrize("name", ["log.edl", "logging/log.edl"])
def test_the_copy_of_an_import_that_matches_gives_the_search_path(project, name):
    project.write({"app/Enclave.edl": IMPORTING % name})
    project.record(("app/e.so", "Enclave"))
    assert project.find()[0] == []
    assert f'cannot find "{name}"' in project.said
    project.write({f"app/old/{name}": LIBRARY.replace("log", "print"), f"include/{name}": LIBRARY})
    assert (project.find()[0], project.search_path) == (["app/Enclave.edl"], ["include"])


def test_several_enclaves_with_the_same_calls_and_settings(project):
    project.write({"bank.edl": EDL, "shop.edl": EDL, "bank.xml": CONFIG, "shop.xml": CONFIG})
    project.record(("libbank.so", "bank"), ("libshop.so", "shop"))
    flags = ["libbank.so=bank.edl", "libshop.so=shop.edl"]
    assert project.find() == (flags, ["bank.xml", "shop.xml"])
    Path("shop.xml").unlink()
    assert project.find() == (flags, ["bank.xml"])
    assert "bank.xml has its settings, but is named for another enclave" in project.said
    project.write({"shop.xml": STALE_CONFIG, "mine/shop.edl": EDL})
    by_hand = "libshop.so=mine/shop.edl"
    assert project.find(by_hand) == ([by_hand, flags[0]], ["bank.xml"])


def test_imports_that_one_search_path_cannot_serve(project):
    """The folder that the second needs would hide the first one's own file."""
    project.write({"bank/bank.edl": IMPORTING % "log.edl", "bank/log.edl": LIBRARY})
    project.write({"shop/shop.edl": EDL.replace("{", '{ from "log.edl" import *;', 1)})
    project.write({"shop/include/log.edl": "enclave { };"})
    project.record(("bank/bank.so", "bank"), ("shop/shop.so", "shop"))
    assert (project.find()[0], project.search_path) == ([], [])
    assert "no EDL is used for bank.so: bank/bank.edl" in project.said


def test_rivals_are_used_only_if_they_say_the_same(project):
    project.write({"a/Enclave.edl": EDL, "b/Enclave.edl": f"// a copy\n{EDL}"})
    in_other_words = as_xml(TCSPolicy=INTEL.defaults["TCSPolicy"], **SIGNED)
    project.write({"a/debug.xml": CONFIG, "a/other.xml": in_other_words, "a/release.xml": CONFIG})
    project.record(signed=SIGNED)
    assert project.find() == (["a/Enclave.edl"], ["a/debug.xml"])
    assert "b/Enclave.edl would do as well as a/Enclave.edl" in project.said
    assert "a/other.xml and a/release.xml would do as well as a/debug.xml" in project.said
    project.write({"a/other.xml": as_xml(StackMaxSize=0x80000, **SIGNED)})
    assert project.find() == (["a/Enclave.edl"], [])
    assert "a/debug.xml, a/other.xml and a/release.xml fit equally well, but differ" in project.said
    project.write({"b/Enclave.edl": EDL.replace("int n", "[user_check] int *n")})
    assert project.find()[0] == []
    assert "a/Enclave.edl and b/Enclave.edl fit equally well, but differ" in project.said


def test_a_stripped_host_needs_the_enclaves_names(project):
    project.write({"a.edl": STALE_EDL, "b.edl": EDL})
    project.record(("e.so", None))
    assert project.find()[0] == ["b.edl"]
    project.record(("e.so", None), has_names=False)
    assert project.find()[0] == []
    assert "a.edl may fit, but the binaries lack the names to confirm it" in project.said


def test_damaged_candidates_are_passed_over(project):
    project.write({"a/Enclave.edl": "enclave {", "b/Enclave.edl": b"\0\xff", "pom.xml": "<a/>"})
    project.write({"a.xml": "<EnclaveConfiguration>", "b.xml": b"\0\xff", "c.xml": " " * (2 << 20)})
    os.mkfifo("Enclave.edl")
    os.mkfifo("Enclave.xml")
    Path("loop").symlink_to(".")
    Path("loop.xml").symlink_to("loop.xml")
    Path("unreadable.xml").symlink_to("/proc/self/mem")
    project.record()
    assert project.find() == ([], [])
    assert "a/Enclave.edl:1" in project.said and "a.xml:1: this is not well-formed" in project.said
    project.write({"z/Enclave.edl": EDL, "z/z.xml": CONFIG})
    assert project.find() == (["z/Enclave.edl"], ["z/z.xml"])


def test_the_search_is_bounded_and_takes_the_nearest_folders_first(project, monkeypatch):
    project.write({f"a{outer}/b{inner}/file": "" for outer in range(10) for inner in range(30)})
    project.write({"z/Enclave.edl": EDL})
    project.record()
    listed, scan = [], os.scandir
    monkeypatch.setattr(neighbourhood, "_MOST_FOLDERS", 20)
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scan(folder))
    assert project.find() == (["z/Enclave.edl"], [])
    assert len(listed) == len(set(listed)) <= 40


def test_the_search_does_not_climb_into_the_home_folder(project, monkeypatch):
    project.write({"other/Enclave.edl": EDL, "mine/app": ""})
    project.record(("mine/e.so", "Enclave"))
    monkeypatch.chdir("mine")
    assert project.find()[0] == [f"{project.top}/other/Enclave.edl"]
    monkeypatch.setenv("HOME", str(project.top))
    assert project.find()[0] == []


@pytest.mark.parametrize("start", [".", "v1"])
@pytest.mark.parametrize("build_file", ["Makefile", "README"])
@pytest.mark.parametrize("built", ["", "bin/"])
def test_outside_a_repository_a_neighbour_is_left_alone(
    project, monkeypatch, start, build_file, built
):
    (project.top / ".git").rmdir()
    for tree in ("v1", "v2"):
        project.write({f"{tree}/{build_file}": "", f"{tree}/{built}e.so": ""})
        project.write({f"{tree}/Enclave/Enclave.edl": EDL, f"{tree}/Enclave/e.xml": CONFIG})
    project.record((f"v1/{built}e.so", "Enclave"))
    monkeypatch.chdir(start)
    assert [Path(name).resolve().parts[-3] for (name,) in project.find()] == ["v1", "v1"]
    (project.top / "v1/Enclave/Enclave.edl").unlink()
    edls, configurations = project.find()
    assert edls == [] and "v2" not in project.said
    assert len(configurations) == (0 if built else 1)


@pytest.mark.parametrize("built", ["build", "build/debug", "App"])
@pytest.mark.parametrize("source", ["src/Enclave", "Enclave"])
def test_a_project_needs_no_build_file_at_its_top(project, monkeypatch, built, source):
    (project.top / ".git").rmdir()
    project.write({f"p/{source}/Enclave.edl": EDL, f"p/{source.split('/')[0]}/Makefile": ""})
    project.write({f"p/{built}/app": "", "q/Makefile": "", "q/Enclave.edl": EDL})
    project.record((f"p/{built}/e.so", "Enclave"))
    monkeypatch.chdir(f"p/{built}")
    assert project.find()[0] == [f"{project.top}/p/{source}/Enclave.edl"]
    (project.top / f"p/{source}/Enclave.edl").unlink()
    assert project.find()[0] == []


def test_outside_a_repository_a_project_ends_at_its_highest_build_file(project, monkeypatch):
    (project.top / ".git").rmdir()
    project.write({"p/Makefile": "", "p/src/host/Makefile": "", "p/idl/Makefile": ""})
    project.write({"p/idl/Enclave.edl": EDL})
    project.record(("p/src/host/e.so", "Enclave"))
    monkeypatch.chdir("p/src/host")
    assert project.find()[0] == [f"{project.top}/p/idl/Enclave.edl"]


@pytest.mark.parametrize("text", ["<Encl", "", b"\0\xff"])
def test_a_malformed_configuration_is_named(project, text):
    project.write({"Enclave.edl": EDL, "pom.xml": text})
    project.record()
    project.find()
    assert "pom.xml" not in project.said
    project.write({"Enclave.config.xml": text})
    project.find()
    assert "no configuration is used for enclave.signed.so: Enclave.config.xml" in project.said
