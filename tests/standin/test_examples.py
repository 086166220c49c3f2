"""Each example computes the right result, before and after its fix."""

import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from support.programs import build_example

WORD = (1 << 64) - 1


def mix(value, rounds=1):
    for _ in range(rounds):
        value = (value + 0x9E3779B97F4A7C15) & WORD
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & WORD
        value = (value ^ value >> 27) * 0x94D049BB133111EB & WORD
        value ^= value >> 31
    return value


def store(updates):
    balances = {1 + update % 4000: mix(update) % 100000 for update in range(updates)}
    return f"store opened\ncustomer 1 has {balances[1]}\ntotal balance: {sum(balances.values())}\n"


def bignum(products):
    numbers = [sum(mix(8 * n + i) << 64 * i for i in range(8)) for n in range(2 * products)]
    total = sum(a * b for a, b in zip(numbers[::2], numbers[1::2], strict=True))
    return f"sum of products: 0x{total:0272x}\n"


def allocation(users):
    checksum = 0
    for user in range(users):
        state = 0x5EC2E7 ^ user
        for _ in range(128):
            state = mix(state)
            checksum = (checksum * 31 + b"0123456789abcdef"[state % 16]) & WORD
    return f"checksum of the tokens: {checksum}\n"


def locks(ballots):
    votes = Counter(mix(ballot, 100) % 4 for ballot in range(ballots))
    return "".join(f"candidate {candidate}: {votes[candidate]}\n" for candidate in range(4))


def output(name, variant, size):
    result = build_example(name, variant).run(size)
    assert re.fullmatch(r"workload: \d+\.\d{6} s\n", result.stderr)
    return result.stdout


@pytest.mark.parametrize("variant", ["original", "fixed"])
@pytest.mark.parametrize(
    ("model", "size"), [(store, 4321), (bignum, 150), (allocation, 40), (locks, 501)]
)
def test_the_result_is_right(model, size, variant):
    assert output(model.__name__, variant, size) == model(size)


def test_sqlite_writes_the_same_ordinary_database_with_and_without_the_fix(tmp_path):
    files = {variant: tmp_path / f"{variant}.sqlite" for variant in ("original", "fixed")}
    for variant, file in files.items():
        assert "all 5 rows right" in build_example("sqlite", variant).run(5, file).stdout
    assert files["original"].read_bytes() == files["fixed"].read_bytes()
    with closing(sqlite3.connect(files["fixed"])) as database:
        rows = database.execute("SELECT * FROM commits").fetchall()
    assert rows == [(n, f"{mix(n):016x} Change number {n}") for n in range(1, 6)]


def test_sqlite_leaves_an_existing_file_alone(tmp_path):
    (file := tmp_path / "mine").write_text("precious")
    assert str(file) in build_example("sqlite").run(5, file, status=1).stderr
    assert file.read_text() == "precious"


def test_permissive_signs_the_same_through_the_narrow_interface():
    original = output("permissive", "original", 3)
    assert original == output("permissive", "fixed", 3) != output("permissive", "original", 2)


def test_well_designed_counts_the_primes():
    assert output("well_designed", "original", 1_000_000).endswith("below 1000000: 78498\n")
    assert output("well_designed", "original", 3).endswith("below 3: 1\n")


def test_the_fixed_variant_has_its_own_edl():
    assert "ocall_lseek_write" not in build_example("store").edl.read_text()
    assert "ocall_lseek_write" in build_example("store", "fixed").edl.read_text()


@pytest.mark.parametrize("size", ["0", "-5", "ten", "", "9" * 20])
def test_a_bad_size_gets_the_usage(size):
    assert "number of updates" in build_example("store").run(size, status=2).stderr
