"""What is suggested after which run, and that the report, the rules and the diff agree."""

import codecs
import contextlib
import sqlite3
from pathlib import Path

import pytest

from sgxperf import InputError
from sgxperf.commands import main
from support.analysis import analysed, said
from support.configurations import INTEL, PAGE, as_xml, fix, values_in
from support.traces import ORIGIN_NS, TraceBuilder

MS = 1_000_000
PLAIN = {"HeapMaxSize": 1000 * PAGE, "StackMaxSize": 64 * PAGE, "TCSNum": 4}
EDMM = {**PLAIN, "HeapInitSize": 100 * PAGE, "TCSMaxNum": 8, "MiscSelect": 1}
OUT_OF_MEMORY, OUT_OF_TCS, STACK_OVERRUN = 0x3, 0x1003, 0x1009
STACK_TOP = 1063  # that of the first slot


def sign(trace, image, stated, has_edmm=False):
    """Gives it 1,000 pages of heap, and four stacks. With EDMM, all but the first are dynamic."""
    for name, value in INTEL.complete(stated).items():
        trace.insert("image_settings", image_id=image.id, name=name, value=value)
    regions = [(0, 1000, "heap", None), *((1000 + 64 * n, 64, "stack", n) for n in range(4))]
    for first, count, kind, slot in regions:
        row = {"first_page": first, "page_count": count, "kind": kind, "slot": slot}
        trace.insert("image_regions", image_id=image.id, is_dynamic=has_edmm and slot != 0, **row)


def run(path, touches=None, stated=PLAIN, has_edmm=False, status=0, threads=0, windows=()):
    """A hundred calls in 100 ms. `touches` gives the pages that are touched at each millisecond."""
    with TraceBuilder(path) as trace:
        sign(trace, trace.main_image, stated, has_edmm)
        with trace.repeat(100):
            trace.ecall("ecall_work", MS)
        if status:
            trace.ecall("ecall_work", 100, status=status)
        for _ in range(threads):
            trace.thread().ecall("ecall_work", 100, status=OUT_OF_TCS)
        if touches:
            trace.measurement("working_set", "page faults")
            trace.update("enclaves", 1, size_bytes=1256 * PAGE)
            for ms, cause in [(0, "start"), *windows]:
                trace.insert(
                    "page_windows", enclave_id=1, start_ns=ORIGIN_NS + ms * MS, cause=cause
                )
        for ms, pages in (touches or {}).items():
            for page in pages:
                trace.insert("page_touches", enclave_id=1, time_ns=ORIGIN_NS + ms * MS, page=page)
    return trace


def suggestions(result):
    (sizing,) = result["working_set"]["sizing"]
    return {s["setting"]: (s["suggested"], s["reason"]) for s in sizing["suggestions"]}


def test_a_negative_setting_is_damage(tmp_path):
    trace = run(tmp_path / "trace.db", {0: [0]}, stated={**PLAIN, "HeapMaxSize": -1})
    with pytest.raises(InputError, match="corrupt: a row of image_settings"):
        analysed(trace)


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs --fix-config in this process, on a file that states these values."""
    monkeypatch.chdir(tmp_path)

    def fix_config(stated, *words, status=0):
        Path("c.xml").write_text(as_xml(**stated))
        monkeypatch.setattr("sys.argv", ["sgxperf", "analyze", *words, "--fix-config", "c.xml"])
        assert main() == status
        diff, message = capfd.readouterr()
        added = "".join(line[1:] for line in diff.splitlines() if line.startswith("+ "))
        return values_in(f"<a>{added}</a>"), message

    return fix_config


@pytest.mark.parametrize(
    ("touches", "pages", "reason", "words"),
    [
        ({1: range(100)}, 160, "headroom", ""),
        ({1: range(99), 99: [99]}, 160, "headroom", ""),
        ({ms: [ms] for ms in range(100)}, 1000, "growing", "was still growing"),
        ({ms: [ms] for ms in range(100)}, 1000, "growing", "shrink. If this was the largest input"),
        ({ms: [5 * ms] for ms in range(100)}, 1000, "growing", "at 1.9 MiB of 3.9 MiB"),
        ({1: range(50), 60: range(50, 100)}, 1000, "growing", "was still growing"),
        ({1: [0, 799]}, 1200, "headroom", ""),
        ({1: [0, 989]}, 2000, "full", "is full, at 3.9 MiB of 3.9 MiB. The real peak is unknown"),
    ],
)
def test_the_heap_shrinks_only_once_it_has_settled(
    tmp_path, command, touches, pages, reason, words
):
    result = analysed(run(tmp_path / "trace.db", touches))
    assert suggestions(result)["HeapMaxSize"] == (pages * PAGE, reason)
    changes, message = command(PLAIN)
    assert changes.get("HeapMaxSize", 1000 * PAGE) == pages * PAGE
    assert words in said(result)
    is_far_below = reason == "growing" and "1.9 MiB" not in words
    assert ("lower it by hand" in said(result)) == is_far_below
    assert words in message


def test_growth_before_a_long_wait_is_seen(tmp_path):
    touches = {**{ms: [ms] for ms in range(100)}, 9000: [STACK_TOP]}
    assert suggestions(analysed(run(tmp_path / "t.db", touches)))["HeapMaxSize"][1] == "growing"


@pytest.mark.parametrize("touches", [None, {1: [0, STACK_TOP]}])
@pytest.mark.parametrize(
    ("status", "stated", "has_edmm", "grown"),
    [
        (OUT_OF_MEMORY, PLAIN, False, {"HeapMaxSize": 2000 * PAGE}),
        (OUT_OF_MEMORY, EDMM, False, {"HeapInitSize": 208 * PAGE}),
        (OUT_OF_MEMORY, EDMM, True, {"HeapMaxSize": 2000 * PAGE}),
        (STACK_OVERRUN, PLAIN, False, {"StackMaxSize": 128 * PAGE}),
    ],
)
def test_what_ran_out_grows_and_nothing_shrinks(
    tmp_path, command, touches, status, stated, has_edmm, grown
):
    result = analysed(run(tmp_path / "trace.db", touches, stated, has_edmm, status))
    assert command(stated)[0] == grown
    finding, ((name, value),) = result.finding("failed-call"), grown.items()
    assert finding["change"]["after"] == INTEL.line(name, value)
    assert name in finding["advice_details"][0]["text"]
    assert result["verdict"]["headline"] == finding["headline"]
    if touches:
        assert suggestions(result)[name] == (value, "ran-out")
        own = result["working_set"]["sizing"][0]["suggestions"]
        assert [each["peak"] for each in own if each["setting"] == name] == [None]


@pytest.mark.parametrize(
    ("has_edmm", "slots", "grown"),
    [(False, 4, {"TCSNum": 15, "TCSMaxNum": 15}), (True, 8, {"TCSMaxNum": 19})],
)
def test_slots_are_raised_by_the_setting_that_counts(tmp_path, command, has_edmm, slots, grown):
    """One of the twelve threads got in, so the other slots were held by unseen ones."""
    result = analysed(run(tmp_path / "trace.db", None, EDMM, has_edmm, threads=11))
    assert f"has {slots} thread slots for 12 threads" in result["verdict"]["headline"]
    after = result.finding("tcs-exhausted")["change"]["after"]
    assert values_in(f"<a>{after}</a>") == command(EDMM)[0] == grown


def test_slots_that_are_only_kept_change_the_policy(tmp_path, command):
    run(tmp_path / "trace.db", None, {**PLAIN, "TCSPolicy": 0}, threads=5)
    changes, message = command({**PLAIN, "TCSPolicy": 0})
    assert changes == {"TCSPolicy": 1}
    assert "thread-local data is reset" in message
    assert "record again" in message


def test_more_slots_are_only_a_lower_bound(tmp_path, command):
    run(tmp_path / "trace.db", threads=5)
    message = command(PLAIN)[1]
    assert "record again" in message
    assert "thread-local" not in message


def altered(trace_path, script):
    with contextlib.closing(sqlite3.connect(trace_path)) as database:
        database.executescript(script)


def test_a_failed_run_is_not_offered_as_a_baseline(tmp_path, command):
    run(tmp_path / "trace.db", {1: [0, STACK_TOP]})
    altered(tmp_path / "trace.db", "UPDATE processes SET exit_status = 1")
    changes, message = command(PLAIN)
    assert not changes
    assert "the run failed" in message
    assert "baseline" not in message


@pytest.mark.parametrize(("first", "peak", "reason"), [(15, 1, "not-measured"), (0, 16, "full")])
def test_the_user_region_does_not_fill_the_reserved_memory(tmp_path, first, peak, reason):
    """The 16 pages of reserved memory and the user region after them make one region."""
    stated = {**EDMM, "ReservedMemMaxSize": 16 * PAGE}
    trace = run(tmp_path / "t.db", {1: range(1256 + first, 1300)}, stated, True)
    altered(
        tmp_path / "t.db",
        f"""UPDATE enclaves SET size_bytes = {1304 * PAGE};
        INSERT INTO image_regions (image_id, first_page, page_count, kind, is_dynamic)
        VALUES (1, 1256, 48, 'reserved', 1)""",
    )
    reserved = analysed(trace)["working_set"]["sizing"][0]["suggestions"][-1]
    assert (reserved["peak"], reserved["reason"]) == (peak * PAGE, reason)


def test_a_loaded_stack_that_grows_on_demand_has_a_peak(tmp_path):
    trace = run(tmp_path / "t.db", {1: [STACK_TOP]}, EDMM, True)
    altered(
        tmp_path / "t.db",
        """UPDATE image_regions SET page_count = 62, is_dynamic = 1 WHERE slot = 0;
        INSERT INTO image_regions (image_id, first_page, page_count, kind, slot, is_dynamic)
        VALUES (1, 1062, 2, 'stack', 0, 0)""",
    )
    _, stack, slots = analysed(trace)["working_set"]["sizing"][0]["suggestions"]
    assert (stack["peak"], slots["peak"]) == (PAGE, 1)


@pytest.mark.parametrize(
    ("has_edmm", "name", "expected"),
    [
        (False, "HeapInitSize", (100 * PAGE, "capped")),
        (True, "HeapMaxSize", (1000 * PAGE, "on-demand")),
    ],
)
def test_a_heap_that_edmm_grows_is_left(tmp_path, has_edmm, name, expected):
    result = analysed(run(tmp_path / "t.db", {1: [0]}, EDMM, has_edmm))
    assert suggestions(result)[name] == expected
    assert ("the heap is HeapInitSize (400 KiB)" in said(result)) != has_edmm


@pytest.mark.parametrize(("initial_pages", "peak"), [(2, 11 * PAGE), (64, None)])
def test_a_stack_that_the_runtime_touched_is_no_peak(tmp_path, initial_pages, peak):
    made = range(STACK_TOP + 65 - initial_pages, STACK_TOP + 65)
    stated = {**EDMM, "StackMinSize": initial_pages * PAGE}
    result = analysed(run(tmp_path / "t.db", {1: [STACK_TOP - 10, *made]}, stated, True))
    _, stack, slots = result["working_set"]["sizing"][0]["suggestions"]
    assert (stack["peak"], slots["current"]) == (peak, 8)
    assert stack["suggested"] == (24 if peak else 64) * PAGE


def test_the_headline_leaves_out_start_up_and_shutdown(tmp_path):
    touches = {1: range(200), 11: range(108), 21: range(109), 31: range(110), 41: range(167)}
    windows = [(ms, "period") for ms in (10, 20, 30, 40)]
    result = analysed(run(tmp_path / "t.db", touches, windows=windows))
    assert result["verdict"]["headline"] == "The steady working set is 109 pages (436 KiB)."
    (enclave,) = result["working_set"]["enclaves"]
    assert (enclave["steady_pages"], enclave["last_pages"]) == (109, 167)


def test_several_traces_get_the_most_that_any_needs(tmp_path, command):
    run(tmp_path / "a.db", {1: [99, STACK_TOP - 19]})
    run(tmp_path / "b.db", {1: [199, STACK_TOP]})
    expected = {"HeapMaxSize": 304 * PAGE, "StackMaxSize": 40 * PAGE, "TCSNum": 2}
    assert command(PLAIN, "a.db", "b.db")[0] == expected


def test_a_plain_trace_in_which_nothing_ran_out(tmp_path, command):
    run(tmp_path / "trace.db")
    changes, message = command(PLAIN)
    assert not changes
    assert "record --working-set" in message
    assert "no selection" in command(PLAIN, "--call", "ecall_work", status=2)[1]


def test_the_file_is_matched_to_its_own_enclave(tmp_path, command):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        sign(trace, trace.main_image, PLAIN)
        trace.ecall("ecall_work", MS)
        for name, stated in ("twin.so", PLAIN), ("other.so", {**PLAIN, "ProdID": 7}):
            image = trace.image(f"/opt/{name}")
            sign(trace, image, stated)
            trace.ecall("ecall_put", MS, enclave=trace.enclave(image), status=OUT_OF_MEMORY)
    grown = {"HeapMaxSize": 2000 * PAGE}
    assert command({**PLAIN, "ProdID": 7})[0] == grown
    assert "--enclave FILE" in command(PLAIN, status=2)[1]
    assert command(PLAIN, "--enclave", "twin.so")[0] == grown
    assert command(PLAIN, "--enclave", "enclave.signed.so")[0] == {}
    assert "<ProdID>7</ProdID>" in command(PLAIN, "--enclave", "other.so", status=2)[1]
    stale = command({**PLAIN, "TCSNum": 5}, status=2)[1]
    assert "it has <TCSNum>4</TCSNum>, and the file has <TCSNum>5</TCSNum>" in stale


def test_the_diff_applies_to_the_file_as_it_was_saved(tmp_path):
    def saved(stated):
        text = as_xml(**stated).replace("\n", "\r\n").rstrip()
        return codecs.BOM_UTF8 + b"<!-- gr\xf6\xdfer -->" + text.encode()

    run(tmp_path / "trace.db", status=OUT_OF_MEMORY)
    config = tmp_path / "my config.xml"
    config.write_bytes(saved(PLAIN))
    assert "patch -p0 --binary" in fix(config)
    assert config.read_bytes() == saved({**PLAIN, "HeapMaxSize": 2000 * PAGE})
