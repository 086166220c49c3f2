"""Every recording says what each page of its enclaves is for."""

import contextlib
import sqlite3

import pytest

from sgxperf.errors import InputError
from sgxperf.trace.layout import PAGE_BYTES, read_layouts
from sgxperf.trace.reading import open_trace
from support.programs import build_example
from support.recording import run_traced


@pytest.fixture
def recorded(tmp_path):
    run_traced([build_example("well_designed").app], tmp_path)
    return tmp_path / "trace.db"


def layouts_after(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    with open_trace(path) as trace:
        return read_layouts(trace)


def test_regions_follow_the_configuration(recorded):
    with open_trace(recorded) as trace:
        (enclave,) = trace.enclaves.values()
        layout = read_layouts(trace)[enclave.image_id]
    page_count = layout.regions[-1].end_page
    assert page_count * PAGE_BYTES == enclave.size_bytes
    sizes = {region.label: region.page_count * PAGE_BYTES for region in layout.regions}
    assert sizes["heap"] == 0x400000
    assert {sizes[f"stack {slot}"] for slot in range(10)} == {0x40000}
    assert "stack 10" not in sizes
    assert not any(region.is_dynamic for region in layout.regions)
    assert [region.label for region in layout.regions[-8:]] == [
        *("guard", "stack 9", "guard", "TCS 9", "SSA 9", "guard", "thread data 9", "padding")
    ]

    kinds = {layout.region_at(symbol.first_page).kind for symbol in layout.symbols}
    assert kinds == {"code", "data"}
    assert layout.symbol_at(layout.symbols[0].first_page) == layout.symbols[0]
    assert layout.symbol_at(page_count - 1) is None
    assert layout.region_at(page_count) is None


def test_a_trace_may_lack_the_tables(recorded):
    assert layouts_after(recorded, "DROP TABLE image_regions; DROP TABLE image_symbols") == {}


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM image_regions WHERE kind = 'heap'",
        "UPDATE image_regions SET page_count = page_count + 1 WHERE kind = 'heap'",
    ],
)
def test_damage_is_refused(recorded, damage):
    with pytest.raises(InputError, match="corrupt"):
        layouts_after(recorded, damage)
