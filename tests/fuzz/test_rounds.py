"""A few rounds of the fuzzers, the same each time. Those of spools run with the logger's tests."""

import pytest

from fuzz.rounds import FUZZERS, input_of_round

ROUNDS = {"edl": 40, "configuration": 30, "results": 20, "counters": 20, "traces": 8}


@pytest.mark.parametrize("name", ROUNDS)
def test_rounds(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    fuzzer = FUZZERS[name](tmp_path)
    accepted = [fuzzer.check(input_of_round(fuzzer, number)) for number in range(ROUNDS[name])]
    assert any(accepted), "no input gets past the reader's first checks"
