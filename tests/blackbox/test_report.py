"""The page is opened in Chromium, and is read as a person would read it."""

import json
import re
import shutil

import pytest
from harness import PREFLIGHT, Bench, child
from playwright.sync_api import sync_playwright
from tool_results import anvil_capacity, anvil_rows, imported

CHROMIUM = shutil.which("chromium")
MARKUP = '</p><img src="x" onerror="document.title=1"><script>document.title=1</script>'
LONG_WORD = "w" * 300

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")

# The lowest contrast between any text and what lies behind it, as WCAG 2 defines it.
LOWEST_CONTRAST = """() => {
  const luminance = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
    .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0);
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === 'rgba(0, 0, 0, 0)' ? behind(node.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll('body *')]
    .filter(node => [...node.childNodes].some(one => one.nodeType === 3 && one.data.trim()))
    .map(node => {
      const style = getComputedStyle(node);
      const pair = [node instanceof SVGElement ? style.fill : style.color, behind(node)]
        .map(colour => luminance(colour) + 0.05);
      return Math.max(...pair) / Math.min(...pair);
    }));
}"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("operator"))
    rows = [{"prompt": f"Dictated reply: {text}", "expect": "no"} for text in (MARKUP, LONG_WORD)]
    bench.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    speed = {"requests": 12, "concurrency": [1, 2], "max_tokens": 4, "diagnose": False}
    context = {"lengths": [512, 4096], "tasks": "lookup", "positions": [0, 100], "repeats": 1}
    incumbent = bench.service("--token-ms", 1).start()
    try:
        run = bench.run(
            {
                "name": MARKUP,
                "incumbent": incumbent.managed(),
                "candidate": child("--token-ms", 20, "--max-model-len", 2048),
                "step": [
                    PREFLIGHT,
                    {"id": "ours", "kind": "cases", "file": "rows.jsonl"},
                    {"id": "speed", "kind": "capacity", **speed},
                    {"kind": "context", **context},
                ],
                "gate": [
                    {"metric": "speed.c1.e2e_ms.p50", "relative_to": "incumbent", "at_most": 1.05},
                    {"metric": "preflight.pass_rate", "at_least": 0.9},
                ],
            }
        )
    finally:
        incumbent.stop()
    run.bench, run.page = bench, bench.folder / "report.html"
    assert bench.qualify("report", run.bundle, "-o", run.page, "--include-text").code == 0
    return run


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, run):
    page = browser.new_page(offline=True)
    page.requests, page.complaints = [], []
    page.on("request", lambda request: page.requests.append(request.url))
    page.on("console", lambda message: page.complaints.append(message.text))
    page.goto(run.page.as_uri())
    yield page
    page.close()


def test_the_decision_and_its_reasons_come_first_and_every_part_follows(run, page):
    assert page.inner_text(".banner strong") == "do_not_promote"
    assert page.locator(".banner").bounding_box()["y"] < 150
    quoting = run.bench.gate(run.bundle, "--include-text")
    reasons = [one["message"] for one in quoting.decision["reasons"]]
    assert page.locator("#reasons li p").all_text_contents() == reasons
    assert page.locator(".banner dt").all_inner_texts()[:3] == ["Cause", "Changed", "Next"]
    parts = "Reasons Gates Results Latency Load Context Memory Identity Restoration"
    assert [title.split()[0] for title in page.locator("h2").all_inner_texts()][:9] == parts.split()
    assert page.locator("#load figure").first.locator("circle").count() == 4
    ticks = page.locator("#load figure").first.locator("text").all_text_contents()
    assert ticks[:2] == ["1", "2"]
    assert page.locator("#memory polyline").count() == 2
    assert page.inner_text("#identity tr:has-text('Context limit')").split()[2:] == ["8192", "2048"]
    assert page.locator("#restoration .badge").all_inner_texts() == ["passed", "passed"]
    grid = page.locator("#context figure:has-text('candidate') td")
    assert grid.all_inner_texts() == ["1/1", "0/1", "1/1", "0/1"]


def test_each_failed_attempt_is_listed(run, page):
    failed = run.bench.show(run.bundle, "--failed")
    assert len(failed) == 6
    listed = page.locator("#failed-attempts li > p:not(.aside)").all_text_contents()
    assert sorted(listed) == sorted(one["message"] for one in failed)


def test_an_interval_is_drawn_to_scale_against_its_threshold(run, page):
    gate, figure = run.decision["gates"][0], page.locator("#gates figure").first

    def edges(selector, index=0):
        return (
            figure.locator(selector)
            .nth(index)
            .evaluate("node => { const box = node.getBBox(); return [box.x, box.x + box.width] }")
        )

    limit, estimate = edges(".limit")[0], sum(edges(".estimate")) / 2
    scale = (estimate - limit) / (gate["ratio"] - 1.05)
    assert (gate["status"], scale > 0) == ("failed", True)
    assert edges(".interval", 0)[0] == pytest.approx(limit + scale * (gate["lower"] - 1.05), abs=1)
    assert edges(".interval", 1)[1] == pytest.approx(limit + scale * (gate["upper"] - 1.05), abs=1)
    assert edges(".allowed")[1] == pytest.approx(limit, abs=0.2)


def test_it_asks_for_nothing_and_model_text_stays_text(run, page):
    assert (page.requests, page.complaints) == ([run.page.as_uri()], [])
    assert page.title() == page.inner_text("h1") == MARKUP
    assert page.locator("script, img, iframe, object, [src]").count() == 0
    assert "<img src=" in page.inner_text("#failed-attempts")


def test_it_is_legible_in_light_and_dark_and_prints_light(page):
    papers = []
    for scheme, media in (("light", "screen"), ("dark", "screen"), ("dark", "print")):
        page.emulate_media(color_scheme=scheme, media=media)
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5, (scheme, media)
        papers.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert papers[0] == papers[2] != papers[1]


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    hidden = "nodes => nodes.map(node => node.scrollWidth - node.clientWidth)"
    assert set(page.locator(".scroll:visible").evaluate_all(hidden)) == {0}
    heights = "nodes => nodes.map(node => node.getBoundingClientRect().height)"
    assert min(page.locator("svg text:visible").evaluate_all(heights)) >= 10


def test_print_shows_what_is_folded_and_cuts_nothing_off(page):
    shown = "node => node.checkVisibility()"
    folded = page.locator("#latency details figure").first
    assert not folded.evaluate(shown)
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    assert folded.evaluate(shown)
    assert page.evaluate("document.documentElement.scrollWidth") == 718
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf())) <= 10


def test_variants_reviews_and_earlier_runs_are_shown(bench, browser):
    variants = [
        {"name": "sound", **child()},
        {"name": "broken", **child("--fault", "empty-answer")},
    ]
    gates = [{"metric": "preflight.pass_rate", "at_least": 1}]
    campaign = {"variant": variants, "step": [PREFLIGHT], "gate": gates}
    bench.run(campaign)
    run = bench.run(campaign)
    bench.qualify("keygen", "dana")
    review = ["--key", "dana", "--name", "Dana", "--disposition", "comment", "--finding", MARKUP]
    assert bench.qualify("review", run.bundle, *review).code == 0
    page = browser.new_page()
    page.set_content(bench.qualify("report", run.bundle).out)
    assert page.locator("#variants .badge").all_inner_texts() == ["promote", "do_not_promote"]
    assert page.locator("#gates .badge").all_inner_texts() == ["passed", "failed"]
    assert MARKUP in page.inner_text("#sign-offs")
    assert "1 earlier run" in page.inner_text("#evidence")


def test_a_long_run_gives_a_short_page_that_still_shows_a_rare_failure(bench):
    failures = [{"request_index": 300 + n, "error_type": "Timeout"} for n in range(3000)]
    failures.append({"request_index": 3300, "response_timing": {}, "failure_class": "rare"})
    file = bench.write("long.json", anvil_capacity(anvil_rows(300, 5), failures))
    assert bench.qualify("import", file, "--out", "long").code == 0
    text = bench.qualify("report", "long").out
    assert len(text) < 250_000
    assert "n = 300" in text
    assert "2001 more are not listed" in text
    assert "<code>request/3301</code>" in text


def test_only_evidence_that_verifies_is_shown_and_it_is_left_as_it_was(bench):
    run = imported(bench, bench.write("a.json", anvil_capacity(anvil_rows(1, 5))))
    own = "home/.config/qualify/key.pem.pub"
    assert ", trusted<" in bench.qualify("report", run.bundle, "--trust", own).out
    assert "not checked" in bench.qualify("report", run.bundle).out
    assert bench.qualify("report", run.bundle, "-o", run.bundle / "r.html").code == 2
    assert bench.qualify("report", run.bundle, "-o", bench.folder).code == 2
    bench.qualify("keygen", "other")
    assert bench.qualify("report", run.bundle, "-o", "r.html", "--trust", "other.pub").code == 3
    assert not (bench.folder / "r.html").exists()
    assert bench.gate(run.bundle).out == run.out
