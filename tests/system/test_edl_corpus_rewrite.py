"""Real projects' interfaces, narrowed and then given to Intel's sgx_edger8r."""

import shutil
import subprocess

from sgxperf.edl.rewrite import rewrite_interface
from support.edl import (
    CORPUS,
    CORPUS_ANSWERS,
    load_from_corpus,
    needs_edger8r,
    numbering,
    real_tables,
    tables,
)
from support.paths import needs_shared


@needs_shared
@needs_edger8r
def test_edger8r_accepts_every_enclave_after_a_rewrite(tmp_path, monkeypatch):
    shutil.copytree(CORPUS, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in (tmp_path, *filter(lambda path: path.is_dir(), tmp_path.rglob("*"))):
        folder.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    rewritten = 0
    for name, expected in CORPUS_ANSWERS.items():
        before = load_from_corpus(name, tmp_path)
        public = [ecall.name for ecall in before.ecalls if ecall.public]
        if len(public) < 2 or "rejected" in expected:
            continue
        allow = {ocall.name: [*ocall.allow[1:], public[-1]] for ocall in before.ocalls[:2]}
        allow |= {ocall.name: ocall.allow[1:] for ocall in before.ocalls[2:] if ocall.allow}
        rewrite = rewrite_interface(before, public[1:], allow)
        assert not rewrite.skipped, name

        originals = {file: file.read_bytes() for file in before.files}
        subprocess.run(["patch", "-sp0"], input=rewrite.diff, check=True)
        ecalls, ocalls, private, allowed = real = real_tables(before.path, before.search_path)
        assert real == tables(load_from_corpus(name, tmp_path)), name
        assert (ecalls, ocalls) == numbering(before)
        assert set(ecalls) - private == {public[0]}
        assert allowed == [set(allow.get(ocall, ())) for ocall in ocalls]
        for file, content in originals.items():
            file.write_bytes(content)
        rewritten += 1
    print(f"{rewritten} interfaces rewritten")
    assert rewritten > 50
