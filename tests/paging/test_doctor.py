"""`sgxperf doctor`, on real programs and on the files of machines that we do not have."""

import json
import os
import shutil
import subprocess

import pytest

from sgxperf.doctor.machine import examine_machine
from sgxperf.doctor.program import examine_program
from support.paths import sgxperf
from support.recording import scenarios


def compiled(folder, source, *flags):
    (folder / "main.c").write_text(source)
    subprocess.run(["cc", "main.c", "-o", "app", *flags], cwd=folder, check=True)
    return str(folder / "app")


def facts_of(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return {fact.topic: fact for fact in examine_machine(root)}


def test_a_machine_with_everything(tmp_path, monkeypatch):
    monkeypatch.delenv("SGX_SDK", raising=False)
    nodes = "sys/devices/system/node/node{}/x86/sgx_total_bytes"
    files = {
        "proc/cpuinfo": "flags\t\t: fpu sgx sgx_lc\n",
        "dev/sgx_enclave": "",
        nodes.format(0): f"{32 << 30}\n",
        nodes.format(1): f"{32 << 30}\n",
        "sys/kernel/btf/vmlinux": "",
        "opt/intel/sgxsdk/include/sgx_urts.h": "",
    }
    facts = facts_of(tmp_path, files)
    assert {facts[t].state for t in ("processor", "driver", "EPC", "SDK", "BTF", "AEX")} == {"ok"}
    assert facts["EPC"].text.startswith("64 GiB")
    assert facts["driver"].text == "the kernel's own, at /dev/sgx_enclave"


def test_an_old_locked_down_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("SGX_SDK", str(tmp_path))
    lockdown = "none integrity [confidentiality]\n"
    facts = facts_of(tmp_path, {"dev/isgx": "", "sys/kernel/security/lockdown": lockdown})
    assert facts["driver"].text.startswith("isgx")
    assert [facts[t].state for t in ("SDK", "privileges", "BTF")] == ["missing"] * 3
    assert "dkms" in facts["BTF"].remedy


def test_a_missing_compiler_is_named_with_what_needs_it(tmp_path, monkeypatch):
    assert facts_of(tmp_path, {})["compiler"].state == "ok"
    monkeypatch.setenv("CC", "no-such-cc -O2")
    fact = facts_of(tmp_path, {})["compiler"]
    assert (fact.state, fact.text) == ("missing", "cannot find no-such-cc")
    assert "bench" in fact.remedy and "--methods" in fact.remedy


def test_an_sdk_program_is_seen():
    facts = json.loads(sgxperf("doctor", scenarios().app, "--format", "json").stdout)
    states = {fact["topic"]: fact["state"] for fact in facts}
    assert (states["program"], states["calls"]) == ("ok", "ok")


def test_a_static_program_fails_the_command(tmp_path):
    app = compiled(tmp_path, "int main(void) {}", "-static")
    assert "statically" in sgxperf("doctor", app, status=1).stdout


@pytest.mark.parametrize(
    ("source", "state", "words"),
    [
        ('char mark[] = "14EnclaveCreator"; void sgx_ecall(void) {}', "ok", "linked in"),
        ("void sgx_ecall(void) {}", "unknown", "no runtime"),  # as in Gramine
        ("void oe_create_enclave(void) {}", "missing", "older than 0.12"),
        ("void my_sgx_ecall(void) {}", "unknown", "no runtime"),
    ],
)
def test_other_runtimes(tmp_path, source, state, words):
    fact = examine_program(compiled(tmp_path, source + " int main(void) {}"))[0]
    assert fact.state == state
    assert words in fact.text


def test_a_missing_library_is_named_and_nothing_is_run(tmp_path):
    source = '#include <stdio.h>\n__attribute__((constructor)) void f(void) { fopen("%s", "w"); }'
    compiled(tmp_path, source % (tmp_path / "ran"), "-shared", "-fPIC")
    library = (tmp_path / "app").rename(tmp_path / "libgone.so")
    flags = ["-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lgone"]
    app = compiled(tmp_path, "int main(void) {}", *flags)
    assert examine_program(app)[0].state == "unknown"
    assert not (tmp_path / "ran").exists()
    library.unlink()
    assert "cannot start without libgone.so" in examine_program(app)[0].text


@pytest.mark.parametrize(
    ("says", "state"),
    [("Please use the correct uRTS library from PSW package.", "missing"), ("", "ok")],
)
def test_the_link_stub_is_not_taken_for_the_runtime(tmp_path, monkeypatch, says, state):
    source = f'const char *sgx_create_enclave(void) {{ return "{says}"; }}'
    compiled(tmp_path, source, "-shared", "-fPIC", "-Wl,-soname,libsgx_urts.so.2")
    (tmp_path / "my sdk").mkdir()
    library = (tmp_path / "app").rename(tmp_path / "my sdk" / "libsgx_urts.so.2")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent))
    app = compiled(tmp_path, "int main(void) {}", "-Wl,--no-as-needed", library)
    fact = examine_program(app)[0]
    assert (fact.state, f"link stub, {library}" in fact.text) == (state, state == "missing")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_set_uid_matters_only_for_another_user(tmp_path):
    app = shutil.copy(scenarios().app, tmp_path)
    for owner, state in ((0, "ok"), (1, "missing")):
        os.chown(app, owner, -1)
        (tmp_path / "app").chmod(0o4700)
        assert examine_program(app)[0].state == state


def test_what_is_not_a_host_program(tmp_path):
    assert "is an enclave" in examine_program(str(scenarios().enclave))[0].text
    (tmp_path / "script").write_text("#!/bin/sh\n")
    assert examine_program(str(tmp_path / "script"))[0].state == "unknown"
    (tmp_path / "cut").write_bytes(scenarios().app.read_bytes()[:200])
    for name in ("cut", "absent", "."):
        assert "Name the program" in sgxperf("doctor", tmp_path / name, status=2).stderr
