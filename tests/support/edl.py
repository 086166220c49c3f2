"""EDL files for tests, and Intel's sgx_edger8r as their judge."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from sgxperf.edl import load_interface
from sgxperf.errors import InputError
from support.paths import SHARED

EDGER8R = Path(os.environ.get("SGX_SDK", "/nonexistent"), "bin/x64/sgx_edger8r")
needs_edger8r = pytest.mark.skipif(not EDGER8R.exists(), reason="SGX_SDK names no Intel SDK")
# Runs a test twice: by itself, and with Intel's tool as a second judge. Without the tool, the
# second run is reported as skipped.
also_with_edger8r = pytest.mark.parametrize(
    "asks_edger8r",
    [pytest.param(False, id="alone"), pytest.param(True, id="edger8r", marks=needs_edger8r)],
)

CORPUS = SHARED / "edl"
CORPUS_ANSWERS = json.loads((CORPUS / "expected.json").read_text()) if CORPUS.is_dir() else {}


def load_from_corpus(name, root=CORPUS):
    folders = CORPUS_ANSWERS[name]["search_path"]
    return load_interface(root / name, [root / folder for folder in folders])


def write(folder, files):
    """Write {name: text or bytes}, and return the first one's path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files))


def enclave(body):
    """`body` starts on line 2, and there is a public ecall after it."""
    return f"enclave {{\n{body}\ntrusted {{ public void root(void); }};\n}};\n"


def numbering(interface):
    return [call.name for call in interface.ecalls], [call.name for call in interface.ocalls]


def refusal(path, search_path=()):
    """The message and the hint, as one text."""
    with pytest.raises(InputError) as caught:
        load_interface(path, search_path)
    assert caught.value.hint
    return f"{caught.value}\n{caught.value.hint}"


def generate(path, search_path=()):
    """The trusted and the untrusted C source, or None if sgx_edger8r rejects the file."""
    folders = ":".join(map(str, search_path or [path.parent]))
    with tempfile.TemporaryDirectory() as output:
        command = [EDGER8R, "--search-path", folders, path]
        if subprocess.run(command, cwd=output, capture_output=True, timeout=60).returncode:
            return None
        return [Path(output, f"{path.stem}_{side}.c").read_text() for side in "tu"]


def real_tables(path, search_path=()):
    """Ecall names, ocall names, the private ecalls and each ocall's allowed set; or None."""
    sources = generate(path, search_path)
    if sources is None:
        return None
    trusted, untrusted = sources
    entries = re.findall(r"\{\(void\*\)\(uintptr_t\)sgx_(\w+), (\d)", trusted)
    ecalls = [name for name, _ in entries]
    prefix, table = re.search(r"\} ocall_table_(\w+) = (.*?)\};", untrusted, re.DOTALL).groups()
    ocalls = re.findall(rf"\(void\*\){prefix}_(\w+)", table)
    rows = re.findall(r"\{((?:[01], )+)\}", trusted.partition("g_dyn_entry_table")[2])
    allowed = [{e for e, bit in zip(ecalls, row[::3], strict=True) if bit == "1"} for row in rows]
    return ecalls, ocalls, {name for name, private in entries if private == "1"}, allowed


def tables(interface):
    """Our counterpart of `real_tables`."""
    private = {ecall.name for ecall in interface.ecalls if not ecall.public}
    return *numbering(interface), private, [set(ocall.allow) for ocall in interface.ocalls]
