"""The report in headless Chromium. Every test also fails on a console error or a request."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.methods import record
from support.paths import sgxperf
from support.profiles import StackWriter
from support.programs import build_example
from support.reports import HOSTILE, everything_trace, talos_sized_trace, write_report
from support.traces import TraceBuilder

OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LIGHT, DARK = "rgb(246, 247, 249)", "rgb(15, 19, 24)"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "chromium is not on PATH; `make test-system` installs it"
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to start as root.
        yield playwright.chromium.launch(
            executable_path=executable, args=OFFLINE_FLAGS, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    traces = [
        everything_trace(folder / "everything.db"),
        everything_trace(folder / "hostile.db", HOSTILE),
        talos_sized_trace(folder / "talos.db"),
        TraceBuilder(folder / "empty.db").close(),
        record([build_example("block_driver").app], folder)[0].rename(folder / "functions.db"),
    ]
    traces.append(sampled_trace(folder / "stacks.db", {"parse:2": 100, "gone:3": 100}))
    later = sampled_trace(folder / "later.db", {"parse:2": 300})
    sgxperf("check", traces[-1], later, "-o", folder / "difference.html")
    pages = {trace.stem: write_report(trace).as_uri() for trace in traces}
    return {**pages, "difference": (folder / "difference.html").as_uri()}


def sampled_trace(path, samples):
    with TraceBuilder(path) as trace:
        stacks, ecall = StackWriter(trace), trace.ecall("ecall_run", 10**9)
        stacks.samples(ecall, "ecall_run:1 mix+:4 memcpy", 50, quality="guessed")
        for frames, count in samples.items():
            stacks.samples(ecall, f"ecall_run:1 {frames}", count)
    return path


@pytest.fixture
def visit(browser, reports):
    problems, contexts = [], []

    def open_report(name, fragment="", **options):
        def check_request(request):
            if not request.url.startswith((reports[name], "data:")):
                problems.append(request.url)

        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", check_request)
        page.goto(reports[name] + fragment)
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert problems == []


def listed_calls(page):
    return page.locator("#statistics tbody tr:visible td:first-child")


def test_the_first_screen_says_what_matters(visit):
    page = visit("everything", viewport={"width": 1280, "height": 900})
    for selector in ("h1:visible", ".subject .badge", "#time .whole", ".ranking li:first-child"):
        expect(page.locator(f"#summary {selector}").first).to_be_in_viewport(ratio=1)
    page.locator(".ranking a").first.click()
    expect(page.locator("#finding-1")).to_be_in_viewport()


def test_tables_sort_by_value_with_the_unmeasured_last(visit):
    page = visit("everything")
    median = page.locator("#statistics").get_by_role("button", name="Median")
    median.click()
    slowest = listed_calls(page).all_inner_texts()[:3]
    assert set(slowest) == {"ecall_consume", "ecall_produce", "ecall_insert"}
    median.press("Enter")
    names = listed_calls(page).all_inner_texts()
    assert names[0] == "ocall_lseek"  # 700 ns comes before 4.30 µs
    assert set(names[-2:]) == {"ecall_refused", "ecall_hang"}
    page.locator("#statistics").get_by_role("button", name="Name").click()
    assert listed_calls(page).all_inner_texts() == sorted(names)


def test_tables_filter(visit):
    page = visit("talos")
    page.locator("#statistics input").fill("OCALL write")
    expect(listed_calls(page)).to_have_text(["ocall_write"])
    expect(page.locator("#statistics output")).to_have_text("1 of 260 rows")
    page.locator("#statistics input").fill("")
    expect(listed_calls(page)).to_have_count(260)


@pytest.mark.parametrize("scripts", [True, False])
def test_a_call_has_its_own_page_and_back_returns(visit, scripts):
    page = visit("everything", java_script_enabled=scripts)
    link = page.locator("#statistics").get_by_role("link", name="ocall_write")
    link.click()
    expect(page.locator("h1:visible")).to_contain_text("ocall_write")
    expect(page.locator("h1:visible")).to_be_in_viewport()
    expect(page.locator("img:visible")).to_have_count(2)
    expect(page.locator("img:visible").last).to_have_js_property("naturalWidth", 960)
    page.go_back()
    expect(link).to_be_in_viewport()


def test_a_link_to_a_folded_finding_unfolds_it(visit):
    page = visit("talos")
    finding = page.locator("#minor article").last
    expect(finding).to_be_hidden()
    page.goto(f"{page.url}#{finding.get_attribute('id')}")
    expect(finding).to_be_in_viewport()


def test_the_call_graph_folds_zooms_focuses_and_links(visit):
    page = visit("talos")
    graph = page.locator("#call-graph")
    nodes, drawing = graph.locator(".viewport .node"), graph.locator(".viewport svg")
    expect(nodes).to_have_count(20)
    assert nodes.first.bounding_box()["height"] >= 30
    graph.locator("select").select_option(label="All 260 functions")
    expect(nodes.locator("rect")).to_have_count(200)
    expect(nodes.locator("ellipse")).to_have_count(60)
    width = drawing.bounding_box()["width"]
    graph.get_by_role("button", name="Zoom in").click()
    assert drawing.bounding_box()["width"] > width

    graph.locator("input").fill("ssl_write")
    neighbours = ["ecall_BIO_int_ctrl", "ocall_write", "ecall_SSL_shutdown", "ecall_SSL_get_error"]
    expect(nodes.locator(".label")).to_have_text(["ecall_SSL_write", *neighbours])
    expect(drawing.locator(".edge.solid")).to_have_count(1)
    expect(drawing.locator(".edge.dashed")).to_have_count(3)
    nodes.filter(has_text="ocall_write").click()
    expect(page.locator("h1:visible")).to_contain_text("ocall_write")
    page.get_by_role("link", name="Show in the call graph").click()
    expect(graph.locator(".centre .label")).to_have_text("ocall_write")
    nodes.filter(has_text="ecall_SSL_write").press("Enter")
    expect(page.locator("h1:visible")).to_contain_text("ecall_SSL_write")


def test_the_timeline_zooms_pans_and_links(visit):
    page = visit("everything")
    timeline = page.locator(".timeline")
    shown, lane = timeline.locator("output"), timeline.locator(".lanes canvas").first
    states = []

    def assert_moved():
        assert shown.inner_text() not in [text for text, _ in states]
        states.append((shown.inner_text(), lane.evaluate("canvas => canvas.toDataURL()")))
        assert len({picture for _, picture in states}) == len(states)

    assert_moved()
    timeline.get_by_role("button", name="Zoom in").click()
    assert_moved()
    timeline.locator(".lanes").press("ArrowRight")
    assert_moved()
    lane.drag_to(lane, source_position={"x": 100, "y": 9}, target_position={"x": 400, "y": 9})
    assert_moved()
    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    page.keyboard.up("Control")
    expect(shown).not_to_have_text(states[-1][0])
    assert_moved()
    timeline.locator(".lanes").press("0")
    expect(shown).to_have_text(states[0][0])

    timeline.locator("select").select_option(label="query")
    slow_call = {"x": lane.bounding_box()["width"] * 0.8, "y": 12}
    lane.hover(position=slow_call)
    expect(timeline.locator(".tip")).to_contain_text("ecall_lookup2.00 ms")
    lane.click(position=slow_call)
    expect(page.locator("h1:visible")).to_contain_text("ecall_lookup")


@pytest.mark.parametrize(
    ("system", "first", "second"), [("light", LIGHT, DARK), ("dark", DARK, LIGHT)]
)
def test_the_theme_follows_the_system_until_it_is_switched(visit, system, first, second):
    page = visit("everything", color_scheme=system)
    expect(page.locator("body")).to_have_css("background-color", first)
    page.get_by_role("button", name="Dark theme").press("Space")
    expect(page.locator("body")).to_have_css("background-color", second)
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("color", "rgb(23, 28, 36)")


def test_hostile_names_are_shown_as_text(visit):
    page = visit("hostile")
    for name in HOSTILE:
        page.locator("#call-graph input").fill(name)
        expect(page.locator("#call-graph .centre title")).to_have_text(name)
        page.locator("#statistics").get_by_role("link", name=name, exact=True).click()
        expect(page.locator("h1:visible .name")).to_have_text(name)
        page.go_back()
    expect(page.locator(".lanes b").nth(1)).to_have_text(f"{HOSTILE[1]} (101)")
    expect(page.locator("#thread-graph .node title").first).to_contain_text(HOSTILE[1])
    assert page.title() != "hacked"
    expect(page.locator("img[src='x']")).to_have_count(0)


@pytest.mark.parametrize("name", ["everything", "hostile", "talos", "empty"])
def test_nothing_overflows_a_narrow_window(visit, name):
    for fragment in ("", "#call-1"):
        page = visit(name, fragment, viewport={"width": 360, "height": 700})
        expect(page.locator("h1:visible")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_flame_graph_zooms_and_searches(visit):
    page = visit("functions", "#functions")
    frames, matches = page.locator(".flame-rows button"), page.locator("#flames .matches")
    ocalls = page.locator(".flame-rows .flame-ocall")
    expect(ocalls).to_have_count(2)
    frames.get_by_text("submit", exact=True).click()
    expect(ocalls).to_have_count(1)
    expect(page.locator(".flame-details")).to_contain_text("50,000 calls")
    chosen, area = frames.get_by_text("submit", exact=True), page.locator(".flame-rows")
    assert chosen.bounding_box()["width"] == pytest.approx(area.bounding_box()["width"], abs=1)
    page.keyboard.press("Escape")
    expect(ocalls).to_have_count(2)

    page.get_by_label("Search functions and calls").fill("GETPID")
    expect(page.locator(".flame-match")).to_have_count(2)
    expect(matches).to_contain_text("of the time, on 2 paths")
    page.get_by_label("Search functions and calls").fill("no such name")
    expect(matches).to_have_text("No match")


def test_a_sampled_flame_graph_marks_what_is_inlined_guessed_and_uncertain(visit):
    page = visit("stacks", "#functions")
    expect(page.locator(".flame-rows .flame-inlined")).to_have_text(["mix"])
    expect(page.locator(".flame-rows .flame-guessed")).to_have_text(["mix", "memcpy"])
    page.locator(".flame-rows").get_by_text("parse").hover()
    expect(page.locator(".flame-details")).to_contain_text("own 400 ms ±61.0 ms (40.0% ±6.1%)")


def test_the_flame_graph_of_a_difference_has_the_paths_of_both_sides(visit):
    page = visit("difference", "#functions")
    expect(page.locator(".flame-rows .flame-slower").last).to_have_text("parse")
    expect(page.locator(".flame-rows .flame-same")).to_have_text(["mix", "memcpy"])
    expect(page.locator(".flame-rows .flame-faster")).to_have_count(0)
    page.get_by_label("Whose widths").select_option(label="Widths of BASE")
    page.locator(".flame-rows .flame-faster").hover()
    expect(page.locator(".flame-details")).to_contain_text("gone (enclave): 400 ms ±78 ms → under")


def test_a_long_table_shows_its_first_rows_and_sorts_and_filters_them_all(browser, tmp_path):
    with TraceBuilder(tmp_path / "wide.db") as trace:
        for number in range(400):
            trace.ecall(f"ecall_{number:03}", 1_000, status=1)
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(write_report(trace.path).as_uri())
        table = page.locator("#statistics")
        shown = table.locator("tbody tr:visible")
        expect(shown).to_have_count(300)
        expect(table.locator("output")).to_have_text("400 rows; the first 300 are shown")
        for _ in range(2):
            table.get_by_role("button", name="Name").click()
        expect(shown.first).to_contain_text("ecall_399")
        table.locator("input").fill("ecall_000")
        expect(shown).to_have_count(1)
        table.locator("input").fill("")
        table.get_by_role("button", name="Show all").click()
        expect(shown).to_have_count(400)
