# SPDX-License-Identifier: Apache-2.0
"""`report`: what its pages show in a real browser, and what it gives to gnuplot."""

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ROOT, firmware, kernels, suites
from support.browser import Browser
from support.tool import by_name, bystander, parse_csv, table, watching

HOSTILE = [
    "</title><script>console.error(1)</script>",
    "a'`touch ran`@x ~0~ \\$x{}%,_^",
    '=1+1 <img src=x onerror="console.error(2)">',
]

PROGRAM = """
#define APART __attribute__((noipa))
volatile int level; volatile float gain; volatile unsigned sink;
APART void spin(int n) { while (n--) sink = n; }
APART void step(int i) { spin(i == 1234 ? 900 : i % 7); level = i == 2345 ? -77777 : i % 50; }
APART void never(void) { sink = 0; }
int main(void) {
    for (int i = 0; i < 3000; i++) step(i);
    gain = 0.5f; gain = __builtin_nanf(""); gain = __builtin_inff(); gain = 3e38f;
    if (sink == 99) never();
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Browser(tmp_path_factory.mktemp("profile"))
    yield chromium
    chromium.close()


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trace")
    elf = firmware.build(folder, {"main.c": PROGRAM}, "-O2")
    names = watching("main", "step", "spin", "never", "level", "gain")
    bystander("observe", elf, *names, "--flow", "-o", folder / "run.trace")
    return folder / "run.trace"


def show(browser, source, *options, status=0, **more):
    """Writes r.html and parts/, and opens the page, which must ask for nothing and log nothing."""
    words = ("-o", "r.html", "--parts", "parts", "--force")
    bystander("report", source, *words, *options, status=status, **more)
    browser.open("r.html")
    assert (browser.complaints, browser.requests) == ([], [])
    for svg in Path("parts").glob("*.svg"):
        assert ElementTree.parse(svg).getroot().tag == "{http://www.w3.org/2000/svg}svg"


def facts(browser):
    return dict(zip(browser.texts("dt"), browser.texts("dd"), strict=True))


@pytest.fixture
def spy(tmp_path):
    """An environment in which gnuplot's input is also kept, in gnuplot.in."""
    script = tmp_path / "spy/gnuplot"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\ntee gnuplot.in | {shutil.which("gnuplot")} "$@"\n')
    script.chmod(0o755)
    return {"PATH": f"{script.parent}:{os.environ['PATH']}"}


def plotted(browser, title):
    """The layers that gnuplot was given for a plot, each as rows of numbers."""
    index = browser.texts("figure:has(svg) figcaption b").index(title)
    script = Path("gnuplot.in").read_text().split("reset\n")[index + 1]
    layers = re.split(r"^plot .*\n", script, flags=re.M)[1].split("e\n")[:-1]
    return [[[*map(float, row.split())] for row in rows.split("\n") if row] for rows in layers]


def heights(layer):
    return [row[1] for row in layer]


def test_the_browser_notices_errors_and_requests(browser):
    Path("bad.html").write_text("<img src=missing.png><script>missing()</script>")
    browser.open("bad.html")
    assert browser.complaints
    assert browser.requests == [Path("missing.png").resolve().as_uri()]


def test_a_trace_keeps_every_peak(browser, trace, spy):
    show(browser, trace, env=spy)
    stats = by_name(table("stats", trace))
    assert {
        "Platform": "reference, simulated",
        "Tap": "bus",
        "Clock": "50 MHz",
        "Loss": "none",
    }.items() <= facts(browser).items()
    longest = int(stats["step"]["max"])
    assert any(
        f"step once took {longest:,} cycles" in line for line in browser.texts(".warning li")
    )
    *_, dots, ring = plotted(browser, "step: time per call")
    assert (min(heights(dots)), max(heights(dots))) == (int(stats["step"]["min"]), longest)
    assert len(dots) < 1100
    exits = [e for e in table("events", trace) if (e["kind"], e["name"]) == ("exit", "step")]
    assert ring == [[pytest.approx(int(exits[1234]["cycle"]) / 50e3), longest]]
    (bars,) = plotted(browser, "step: histogram")
    assert heights(bars) == [2999, 1]
    (values,) = plotted(browser, "level over time")
    assert (min(heights(values)), max(heights(values))) == (-77777, 49)
    assert any("Not drawn" in text and "2 values" in text for text in browser.texts("figure p"))
    tips = browser.texts("svg title")
    for name in "main", "step", "spin":
        assert any(tip.startswith(f"{name}: {int(stats[name]['total']):,} cycles") for tip in tips)
    assert by_name(parse_csv(Path("parts/statistics-in-cycles.csv").read_text())) == stats
    for form, suffix in ("markdown", "md"), ("tex", "tex"), ("dataref", "dref.tex"):
        printed = bystander("stats", trace, "--format", form).stdout
        assert Path(f"parts/statistics-in-cycles.{suffix}").read_text() == printed


def test_tables_sort_and_buttons_save(browser, trace):
    show(browser, trace)
    for heading, first in ("calls", "level step spin"), ("max time", "main step spin"):
        browser.evaluate(
            f"[...document.querySelectorAll('th')].find(e => e.textContent == '{heading}').click()"
        )
        assert set(browser.texts("td:first-child")[:3]) == set(first.split())
    assert browser.texts("td:first-child")[:3] == ["main", "step", "spin"]
    browser.evaluate(
        "HTMLAnchorElement.prototype.click = () => {};"
        "URL.createObjectURL = blob => { window.saved = blob; return '' }"
    )
    save = "document.querySelector('[data-file=\"{}\"]').click(), saved.text()"
    name = "statistics-in-cycles.tex"
    assert browser.evaluate(save.format(name)) == Path("parts", name).read_text()
    assert "spin" in "".join(
        ElementTree.fromstring(browser.evaluate(save.format("flame-graph.svg"))).itertext()
    )
    assert browser.complaints == []


def test_rules_and_the_worst_case(browser, trace, spy):
    Path("r.rules").write_text("fast: exec(step) <= 1000\nsane: always level < 50\n")
    show(browser, trace, "--rules", "r.rules", "--wcet", "step", status=1, env=spy)
    cycle = table("check", "r.rules", trace, status=1)[0]["cycle"]
    assert browser.texts(".findings li")[0].startswith(f"The rule fast failed at cycle {cycle} ")
    figures = {row["method"]: row["cycles"] for row in table("wcet", trace, "step")}
    curve, *_, maximum, hybrid = plotted(browser, "step: exceedance curve")
    assert curve[-2] == [int(figures["observed"]), pytest.approx(1 / 3000)]
    assert (maximum[0][0], hybrid[0][0]) == (int(figures["observed"]), int(figures["hybrid"]))
    path = parse_csv(Path("parts/step-the-worst-path.csv").read_text())
    assert path == table("wcet", trace, "step", "--show", "path")


def test_what_was_not_checked_does_not_pass(trace):
    def report(option, text, *more, status):
        Path("given").write_text(text)
        words = ("report", trace, option, "given", *more, "-o", "r.html", "--force")
        return bystander(*words, status=status).stderr

    assert "never triggered" in report("--rules", "r: elapsed(never) <= 9", status=1)
    report("--rules", "optional r: elapsed(never) <= 9", status=0)
    elf = trace.with_name("fw.elf")
    for options, hint in (
        (["--flow", "-w", "*"], "--wcet"),
        (["-w", "spin"], "--flow"),
    ):
        trace = "other"
        bystander("observe", elf, *options, "--for=1ms", "-o", trace, "--force")
        assert hint in report("--annotations", "loop spin max 2", status=2)
    bystander("observe", elf, "-w", "spin", "--flow", "--for=100us", "-o", trace, "--force")
    report("--annotations", "loop spin max 6", status=0)
    assert "at most 2" in report("--annotations", "loop spin max 2", status=1)
    assert "spn" in report("--annotations", "loop spn max 2", status=2)


def test_deadlines(tmp_path):
    bystander("observe", kernels.periodic(tmp_path, cycles=100_000), "--tasks", "-o", "t")
    longest = int(by_name(table("stats", "t", "--tasks"))["fast"]["response_max"])
    for column, cycles, status in (
        ("deadline", longest, 0),
        ("deadline", longest - 1, 1),
        ("wcet", 1, 2),
    ):
        Path("d.csv").write_text(f"task,{column}\nfast,{cycles}\n")
        bystander("stats", "t", "--deadlines=d.csv", status=status)
        bystander("report", "t", "--deadlines=d.csv", "-o", f"{status}.html", status=status)
    assert "fast missed its deadline" in Path("1.html").read_text()


def test_damage_leads_the_page(browser, trace):
    content = bytearray(trace.read_bytes())
    content[-20000] ^= 0xFF
    Path("d.trace").write_bytes(content)
    show(browser, "d.trace", status=1)
    assert browser.texts(".failure li")[0].startswith("The trace is incomplete")
    assert "1 gap" in facts(browser)["Loss"]
    assert "rgb(246, 201, 197)" in Path("parts/step-time-per-call.svg").read_text()


def test_a_broken_limit_and_its_timeline(browser, spy):
    bystander("run", ROOT / "target/examples/latency/inversion.suite", "-o", "out", status=1)
    show(browser, "out")
    assert "variant=plain: max is" in browser.texts(".failure li")[1]
    path = max(Path("out").glob("*/*.trace"))
    show(browser, path, env=spy)
    assert browser.texts(".warning li")[0].startswith("Priority inversion: while main waited")
    main = by_name(table("stats", path, "--tasks"))["main"]
    _, blocked, _, _, start, end = plotted(browser, "The worst job of main")
    assert (end[0][0] - start[0][0]) * 50 == pytest.approx(int(main["response_max"]))
    assert (blocked[1][0] - blocked[0][0]) * 50 == pytest.approx(
        int(main["blocking_max"]), rel=0.01
    )


def test_a_sweep_of_variants(browser, spy):
    variants = "".join(
        f"begin variant {n}|flags=-DWORK={w}|end variant|"
        for n, w in (("flat", "50"), ("steep", "N*M"))
    )
    source = suites.SPIN + "void benchmarked_code(void) { spin(WORK + N * 0 + M * 0); }"
    suites.write(source, variants + "warmup=1|metric each = mean / N|M=1..5:exe|N=4..24,4:exe")
    rows = suites.run()

    def means(variant, m):
        return [float(r["mean"]) for r in rows if (r["variant"], r["M"]) == (variant, m)]

    for options, m in ((), "5"), (("--fix", "M=2", "--relative-to", "steep"), "2"):
        show(browser, "out", *options, env=spy)
        _, flat, _, steep = plotted(browser, "s.0: time by N")
        assert (heights(flat), heights(steep)) == (means("flat", m), means("steep", m))
    ratios = [a / b for a, b in zip(means("flat", "2"), means("steep", "2"), strict=True)]
    assert heights(plotted(browser, "s.0: relative to steep, by N")[0]) == pytest.approx(ratios)
    assert heights(plotted(browser, "s.0: each by N")[1])[0] == means("flat", "2")[0] / 4
    (cells,) = plotted(browser, "s.0: maximum of steep by N and M")
    assert [c[2] for c in cells] == [int(r["max"]) for r in rows if r["variant"] == "steep"]
    best = parse_csv(next(Path("parts").glob("*least-mean.csv")).read_text())
    assert [row["M=5"].split()[0] for row in best] == ["steep"] * 2 + ["flat"] * 4
    measured, baseline, _ = plotted(browser, "s.0: each iteration")
    assert heights(measured)[-1] - heights(baseline)[-1] == float(rows[-1]["normalized"])
    assert bystander("report", "out", "-o", "x.html", "--fix", "M=9", status=2).stderr.count("M=9")


def test_a_large_sweep_keeps_its_peak(browser, spy):
    source = suites.SPIN + "void benchmarked_code(void) { spin(N == 7777 ? 500 : N % 3); }"
    suites.write(source, "loops=1|N=1..15000:exe")
    peak = max(int(row["max"]) for row in suites.run())
    show(browser, "out", env=spy)
    band = plotted(browser, "s.0: time by N")[0]
    assert len(band) <= 256
    assert [row[:2] for row in band if row[1] == peak] == [[7777, peak]]
    assert 1000 < len(browser.texts("td:first-child")) < 15000
    assert "7777" in browser.texts("td:first-child")


def test_hostile_text_stays_text(browser, spy):
    source = suites.SPIN + "void benchmarked_code(void) { spin(N + (int)strlen(TEXT)); }"
    values = ",".join(f"'{text}'" if '"' in text else f'"{text}"' for text in HOSTILE)
    suites.write(source, f"TEXT string {{{values}}}|N=1..4:exe")
    suites.run()
    show(browser, "out", "--title", HOSTILE[0] + "\udcff\x1b", env=spy)
    assert browser.texts("h1") == [HOSTILE[0] + "\ufffd\\x1b"]
    assert len(browser.texts("script, img")) == 1
    assert set(HOSTILE) <= set(browser.texts("td"))
    assert f"TEXT={HOSTILE[1]}" in browser.texts("svg text")
    given = Path("gnuplot.in").read_text()
    assert not re.search(r"script|touch|img|TEXT|[`@$\\]", given)
    assert not Path("ran").exists()
    assert "'=1+1" in Path("parts/summary-in-cycles.csv").read_text()


def test_refusals_leave_files_alone(trace):
    Path("r.html").write_text("mine")
    assert "--force" in bystander("report", trace, "-o", "r.html", status=2).stderr
    bystander("report", trace, "-o", trace, "--force", status=2)
    bystander("report", trace, "-o", "x.html", "--parts", ".", status=2)
    bystander("report", trace, "-o", "x.html", "--plot", "stop", status=2)
    bystander("report", ".", "-o", "x.html", status=2)
    missing = bystander("report", trace, "-o", "r.html", "--force", env={"PATH": "/none"}, status=3)
    assert "gnuplot-nox" in missing.stderr
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("r.html", "mine")]
