"""Real projects' files, against the numbering that sgx_edger8r gave them."""

import pytest

from support.edl import CORPUS_ANSWERS, load_from_corpus, numbering
from support.paths import needs_shared

pytestmark = needs_shared


@pytest.mark.parametrize("name", CORPUS_ANSWERS)
def test_numbering_and_locations(name):
    interface, expected = load_from_corpus(name), CORPUS_ANSWERS[name]
    if "rejected" in expected:
        assert "ecall_pointer_sizefunc" in numbering(interface)[0]
        assert any("sizefunc" in warning.message for warning in interface.warnings)
    else:
        assert numbering(interface) == (expected["ecalls"], expected["ocalls"])
    lines = {file: file.read_bytes().splitlines() for file in interface.files}
    for call in (*interface.ecalls, *interface.ocalls):
        assert call.name.encode() in lines[call.location.file][call.location.line - 1]
