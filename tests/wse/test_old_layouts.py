"""Metadata as older SDKs write it. The file is read even though the runtime refuses it."""

import struct
import subprocess

import pytest

from sgxperf.trace.layout import PAGE_BYTES, read_layouts
from sgxperf.trace.reading import open_trace
from support.programs import compile_c
from support.recording import run_scenario

HEADER = struct.Struct("<QIIII16xQ1832xII")
RECORD = struct.Struct("<HHIQ8xQ")
FIRST_IDS = {"heap": 1, "tcs": 2, "thread_data": 3, "ssa": 4, "stack": 5, "group": 6, "guard": 7}
LATER_IDS = {"heap": 2, "tcs": 4, "thread_data": 5, "ssa": 6, "stack": 8, "group": 9, "guard": 10}
HEAP_START, HEAP_PAGES, SLOT_COUNT, ENCLAVE_PAGES = 100, 256, 3, 1024
SLOT = [
    *[("guard", 1), ("stack", 64), ("guard", 1)],
    *[("tcs", 1), ("ssa", 2), ("guard", 1), ("thread_data", 1)],
]
SLOT_PAGES = sum(pages for _, pages in SLOT)
PADDING_PAGES = ENCLAVE_PAGES - HEAP_START - HEAP_PAGES - SLOT_COUNT * SLOT_PAGES


def metadata(minor_version, ids):
    def record(kind, pages, first_page):
        attributes, flags = {"guard": (0, 0), "tcs": (3, 0x100)}.get(kind, (3, 0x203))
        return RECORD.pack(ids[kind], attributes, pages, first_page * PAGE_BYTES, flags)

    layout, page = b"", HEAP_START
    for kind, pages in [("heap", HEAP_PAGES), *SLOT]:
        layout += record(kind, pages, page)
        page += pages
    group = 0x1000 | ids["group"]
    layout += RECORD.pack(group, len(SLOT), SLOT_COUNT - 1, SLOT_PAGES * PAGE_BYTES, 0)
    layout += record("guard", PADDING_PAGES, ENCLAVE_PAGES - PADDING_PAGES)
    header = HEADER.pack(
        *(0x86A80294635D0E4C, minor_version, 1, HEADER.size + len(layout), 1),
        *(ENCLAVE_PAGES * PAGE_BYTES, HEADER.size, len(layout)),
    )
    return struct.pack("<III", 13, len(header + layout), 1) + b"sgx_metadata\0" + header + layout


@pytest.mark.parametrize(
    ("minor_version", "ids"),
    [(3, FIRST_IDS), (4, FIRST_IDS), (4, LATER_IDS)],
    ids=["SDK 1.6", "SDK 1.9", "SDK 2.0"],
)
def test_each_numbering_gives_the_same_regions(tmp_path, minor_version, ids):
    image, note = tmp_path / "refused.so", tmp_path / "note"
    note.write_bytes(metadata(minor_version, ids) + bytes(3))
    compile_c("-shared", "-x", "c", "/dev/null", "-o", image)
    subprocess.run(["objcopy", "--add-section", f".note.sgxmeta={note}", image], check=True)
    run_scenario(tmp_path, "create_refused")
    with open_trace(tmp_path / "trace.db") as trace:
        ((image_id, layout),) = read_layouts(trace).items()
        assert trace.images[image_id].tcs_count == SLOT_COUNT
    assert [(r.kind, r.page_count) for r in layout.regions if r.first_page >= HEAP_START] == [
        ("heap", HEAP_PAGES),
        *SLOT * SLOT_COUNT,
        ("padding", PADDING_PAGES),
    ]
    assert [r.slot for r in layout.regions if r.kind == "stack"] == [0, 1, 2]
