# SPDX-License-Identifier: Apache-2.0
"""`compare` and its gate, on traces, result folders and baseline files."""

import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ROOT, firmware, suites
from support.tool import BYSTANDER, bystander, execute, table

# The image is the same size in every build, so only the times that are meant to change do.
PROGRAM = """
#define APART __attribute__((noipa))
volatile const int extra = EXTRA, relief = RELIEF, with_rare = RARE, hang = HANG, status = STATUS;
APART void step(int longer, int forever) {
    __asm__ volatile(".option norvc; beqz %0, 1f; nop; nop; nop; 1: bnez %1, 1b; .option rvc"
                     :: "r"(longer), "r"(forever));
}
APART void spin(int n) { while (n--) __asm__ volatile(""); }
APART void rare(void) { spin(1); }
APART void work(int n) { spin(n); }
int main(void) {
    for (int i = 0; i < 100; i++) work(i == 7 ? 20 + extra : i == 8 ? 20 - relief : 20);
    if (with_rare) rare();
    step(0, 0);
    step(0, hang);
    return status;
}
"""


def run(name, *options, status=0, **macros):
    macros = {"EXTRA": 0, "RELIEF": 0, "RARE": 1, "HANG": 0, "STATUS": 0, **macros}
    flags = [f"-D{key}={value}" for key, value in macros.items()]
    elf = firmware.build(f"{name}.build", {"main.c": PROGRAM}, "-O1", *flags)
    bystander("observe", elf, "-w", "work", "rare", "step", "-o", name, *options, status=status)
    return name


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return run(tmp_path_factory.mktemp("compare") / "old")


def changes(*arguments, status):
    rows = table("compare", *arguments, status=status)
    return {(r["name"], r["statistic"]): r for r in rows if r["verdict"] != "same"}


def verdicts(*arguments, status):
    return {key: row["verdict"] for key, row in changes(*arguments, status=status).items()}


def test_identical_runs_pass(old):
    assert changes(old, run("new"), "--max-regress=0%", status=0) == {}
    assert "Nothing changed" in bystander("compare", old, "new").stdout


def test_one_cycle_trips_a_gate_of_nothing():
    source = 'void benchmarked_code(void) { __asm__ volatile(".option norvc; %s"); }'
    for name, code in (("old", ""), ("same", ""), ("new", "nop;")):
        suites.write(source % code, "loops=5")
        suites.run(out=name)
    assert changes("old", "same", "--max-regress=0%", status=0) == {}
    rows = changes("old", "new", "--max-regress=0%", status=1)
    assert [(row["change"], row["verdict"]) for row in rows.values()] == [("1", "regressed")] * 2
    assert set(verdicts("old", "new", "--max-regress=1cycles", status=0).values()) == {"slower"}
    assert set(verdicts("new", "old", "--max-regress=0%", status=0).values()) == {"faster"}
    bystander("compare", "old", "new", "--max-regress=19ns", status=1)
    bystander("compare", "old", "new")


def test_the_maximum_is_judged_as_well_as_the_mean(old):
    new = run("new", EXTRA=10, RELIEF=10)
    assert verdicts(old, new, "--max-regress=5%", status=1) == {("work", "max"): "regressed"}
    new = run("newer", EXTRA=10)
    rows = list(changes(old, new, status=0).values())
    assert [row["statistic"] for row in rows] == ["max", "mean"]
    assert float(rows[0]["change"]) == pytest.approx(100 * float(rows[1]["change"]))


def test_the_limit_is_exact(old):
    def save(name, total, samples):
        series = {"name": "=<script>`|", "samples": samples, "sum": total, "max": 10**7}
        baseline["runs"][0]["series"] = [series]
        Path(name).write_text(json.dumps(baseline))

    bystander("compare", old, "--save", "base")
    baseline = json.loads(Path("base").read_text())
    save("a", 10**18, 10**12)
    save("b", 3 * 1025 * 10**15, 3 * 10**12)
    save("c", 3 * 1025 * 10**15 + 1, 3 * 10**12)
    bystander("compare", "a", "b", "--max-regress", "2.5%")
    options = ("compare", "a", "c", "--max-regress", "2.5 %")
    text = bystander(*options, "--format=markdown", "--junit=j.xml", status=1).stdout
    assert text.startswith("**Timing check failed") and "<script>" not in text
    case = ElementTree.parse("j.xml").find(".//testcase")
    assert case.get("name") == "=<script>`|" and "mean" in case.find("failure").get("message")
    assert table(*options, status=1)[0]["name"].startswith("'=")


def test_what_vanishes_hangs_or_fails_does_not_pass(old):
    gate = "--max-regress=50%"
    assert verdicts(old, run("gone", RARE=0), gate, status=1) == {("rare", "max"): "vanished"}
    assert verdicts("gone", old, gate, status=0) == {("rare", "max"): "appeared"}
    hung = verdicts(old, run("hung", "--for=1ms", HANG=1), gate, status=1)
    assert hung == {("step", "unfinished"): "regressed", ("step", "samples"): "count"}
    run("failed", STATUS=4, status=3)
    run("lossy", "--set=slow_link=500", "--flow", status=1)
    Path("short").write_bytes(Path(old).read_bytes()[:-20])
    for bad in ("failed", "lossy", "short"):
        for pair in ((old, bad), (bad, old), (bad, bad)):
            assert verdicts(*pair, gate, "--junit=j", "--force", status=1) == {("", ""): "failed"}
            assert ElementTree.parse("j").find(".//error") is not None
        bystander("compare", bad, "--save=base", status=1)
    assert not Path("base").exists()
    run("early", "--for=10")
    assert "nothing was timed" in bystander("compare", "early", "early", gate, status=1).stderr


def test_unlike_runs_are_refused(old):
    assert (
        "tap was bus, and is retire"
        in bystander("compare", old, run("new", "--tap=retire"), status=2).stderr
    )
    assert "tap was" in bystander("compare", old, "new", "--allow-unlike").stderr
    bystander("compare", old, "--save=base")
    for was, now in (('"reference"', '"other"'), ("50000000", "48000000")):
        Path("edited").write_text(Path("base").read_text().replace(was, now))
        assert "not alike" in bystander("compare", "edited", old, status=2).stderr
    run("late", "--start=enter rare")
    assert "triggered was" in bystander("compare", old, "late", status=2).stderr


def test_other_settings_cannot_hide_a_regression(old):
    run("slow", "--set=wait_states=1")
    for name, sweep in (("slow-results", "N=5|wait_states=1"), ("results", "N=6|warmup=2")):
        suites.write(suites.LINEAR, sweep)
        suites.run(out=name)
    bystander("compare", "slow-results", "--save=base")
    for pair in (("slow", old), ("slow-results", "results"), ("base", "results")):
        gate = ("compare", *pair, "--max-regress=0%")
        assert "not alike: wait_states was 1, and is 0" in bystander(*gate, status=2).stderr
        notes = bystander(*gate, "--allow-unlike").stderr
        assert "wait_states was 1, and is 0" in notes
    assert "N was 5, and is 6" in notes and "warmup was" in notes


def test_configurations_are_matched_by_their_parameters(old):
    def folder(name, sweep, source=suites.LINEAR, status=0):
        suites.write(source, sweep)
        suites.run(out=name, status=status)

    folder("two", "N={5,9}:exe")
    folder("three", "N={9,1,5}:exe")
    folder("limited", "N={5,9}:exe|max < 2", status=1)
    folder("trapped", "N={5,9}", "void benchmarked_code(void) { if (N == 9) abort(); }", status=3)

    def found(*pair, status):
        rows = table("compare", *pair, "--max-regress=900%", status=status)
        return [
            (r["configuration"], r["verdict"])
            for r in rows
            if r["verdict"] not in ("same", "faster")
        ]

    bystander("compare", "two", "--save=base")
    assert found("base", "three", status=0) == [("s.0 N=1", "appeared")]
    assert found("three", "base", status=1) == [("s.0 N=1", "vanished")]
    assert found("base", "trapped", status=1) == [("s.0 N=9", "failed")]
    assert {verdict for _, verdict in found("base", "limited", status=1)} == {"limit"}
    assert "two of a kind" in bystander("compare", old, "two", status=2).stderr
    Path("two/configurations.jsonl").unlink()
    assert "unfinished" in bystander("compare", "base", "two", status=2).stderr


def test_bad_input(old):
    bystander("compare", old, "--save=base")
    text = Path("base").read_text()
    assert "--force" in bystander("compare", old, "--save=base", status=2).stderr
    Path("saved").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert changes("saved", old, "--max-regress=0", status=0) == {}
    broken = [text[:-9], "[]", "", text.replace('"version": 1', '"version": 2')]
    broken += [text.replace(f'"{key}"', '"x"') for key in ("sum", "series", "status", "targets")]
    for content in broken:
        Path("bad").write_text(content)
        assert "bad" in bystander("compare", "bad", old, status=2).stderr
    for limit in ("-1%", "2,5%", "1us%", "%", "fast"):
        assert (
            "--max-regress"
            in bystander("compare", old, old, "--max-regress", limit, status=2).stderr
        )


def test_the_recipes_in_the_manual():
    yaml = pytest.importorskip("yaml")
    page = (ROOT / "docs/gating.md").read_text()
    github, gitlab = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", page, re.S))
    steps = [step.get("run", "") for step in github["jobs"]["timing"]["steps"]]
    bystander("init", "bench")
    bystander("run", "bench/bench.suite", "-o", "first")
    bystander("compare", "first", "--save", "bench/baseline.json")
    env = {"PATH": f"{BYSTANDER.parent}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary.md"}
    baseline = Path("bench/baseline.json").read_text()
    for script in (steps, gitlab["timing"]["script"]):
        shutil.rmtree("results", ignore_errors=True)
        for status, text in enumerate((baseline, re.sub(r'"max": \d+', '"max": 1', baseline))):
            Path("bench/baseline.json").write_text(text)
            Path("timing.xml").unlink(missing_ok=True)
            lines = [line for line in script if line.startswith("bystander ")][status:]
            execute("bash", "-ec", "\n".join(lines), env=env, status=status)
            assert (ElementTree.parse("timing.xml").find(".//failure") is None) == (status == 0)
    assert (
        "passed" in Path("summary.md").read_text() and "regressed" in Path("summary.md").read_text()
    )
