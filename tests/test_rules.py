# SPDX-License-Identifier: Apache-2.0
"""`check` and `observe --rules` on real firmware, against the figures of `events` and `stats`."""

import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from support import ROOT, firmware, suites
from support.tool import by_name, bystander, parse_csv, table

SOURCE = r"""
#define CALL __attribute__((noipa))
volatile int thrust = 7, altitude, pwm, idle = -3;
volatile float gain = 0.1f;
volatile enum { PARKED, FLYING } mode;
volatile struct { short id; signed char state; } motors[3];
volatile unsigned spins;
volatile unsigned long long big = -2;
CALL void spin(int n) { while (n--) spins++; }
CALL void init(void) { mode = FLYING; }
CALL void send(void) { motors[2].state = -2; }
CALL void panic(void) { for (;;) {} }
CALL void control(int i) {
    spin(i % 4 == 3 ? 60 : 20);
    altitude += 15;
    thrust = altitude >= 150 ? 0 : 100 * i; // line 16
    pwm = i;
}
int main(void) {
    init();
    for (int i = 0; i < ROUNDS; i++) { control(i); send(); }
    if (idle == 0) panic();
    return 0;
}
"""
WATCHED = ["control", "init", "send", "panic", "thrust", "altitude", "pwm", "idle", "gain", "mode"]


@pytest.fixture(scope="module", name="run")
def run_fixture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    elf = firmware.build(folder, {"main.c": SOURCE}, "-O1", "-DROUNDS=12")
    trace = folder / "run.trace"
    options = ["--set", "interrupts=50000", "-o", trace]
    bystander(
        "observe", elf, *options, "-w", *WATCHED, "big", "motors", "main.c:16", "control..pwm@w"
    )
    return elf, trace


def rules(text):
    path = Path("test.rules")
    path.write_text(text)
    return path


def check(trace, text, status):
    return {row["rule"]: row for row in table("check", rules(text), trace, status=status)}


def cycles(trace, kind, name):
    events = table("events", trace)
    return [int(e["cycle"]) for e in events if (e["kind"], e["name"]) == (kind, name)]


def test_each_form(run):
    expected = {
        "exec(control) <= 800us": "pass",
        "elapsed(control..pwm@w) <= 800us": "pass",
        "elapsed(interrupt) <= 3": "fail",
        "period(enter control) = 30us +- 29us": "pass",
        "enter control -> write pwm within 1us..200us": "pass",
        "enter control -> write pwm within 100us..200us": "fail",
        "always 0 <= thrust <= 800": "pass",
        "always 0 <= thrust < 800": "fail",
        "altitude >= 120 -> thrust == 0 within 10ms": "pass",
        "altitude >= 120 -> thrust == 0 within 1us": "fail",
        "never enter send before exit init": "pass",
        "never enter init before exit send": "fail",
        "enter send -> (not enter control) since[0,5ms] write pwm": "pass",
        "hit main.c:16 -> previous write altitude": "pass",
        "enter panic -> false": "vacuous",
        "always 18446744073709551613 < big < 0xffffffffffffffff": "pass",
        "never enter panic": "pass",
        "always idle == -3 and gain == 0.1": "pass",
        "enter control -> mode == FLYING": "pass",
        "exit send -> motors[2].state == -2 and motors[1].state == 0": "pass",
        "exit send -> enter control within 1s": "inconclusive",
    }
    rows = check(run[1], "".join(f"r{i}: {text}\n" for i, text in enumerate(expected)), 1)
    assert dict(zip(expected, (row["verdict"] for row in rows.values()), strict=True)) == expected


def test_bounds_at_the_limit(run):
    trace = run[1]
    stats = by_name(table("stats", trace))["control"]
    longest, most = int(stats["max"]), int(stats["exec_max"])
    assert most < longest
    text = "".join(
        f"e{d}: elapsed(control) <= {longest + d}\nx{d}: exec(control) <= {most + d}\n"
        for d in (-1, 0, 1)
    )
    text += f"slow: exec(control) < {most * 3 // 4}\n"  # Every fourth call is.
    rows = check(trace, text + "one: at most 1 of 4 slow fail\ntwo: at most 1 of 5 slow fail", 1)
    verdicts = [(row["verdict"], row["margin"]) for row in rows.values()]
    assert verdicts[:6] == [("fail", "-1")] * 2 + [("pass", "0")] * 2 + [("pass", "1")] * 2
    assert (rows["one"]["verdict"], rows["two"]["verdict"]) == ("pass", "fail")
    calls = zip(cycles(trace, "enter", "control"), cycles(trace, "exit", "control"), strict=True)
    assert int(rows["e-1"]["cycle"]) == next(b for a, b in calls if b - a == longest)
    assert rows["x0"]["triggers"] == "12"


def test_a_failure_is_explained_and_saved(run):
    path = rules(
        "range: always thrust < 800\nok: exec(init) < 1ms\noptional idle: exec(panic) < 1\n"
    )
    text = bystander("check", path, run[1], "--junit", "out.xml", status=1).stdout
    assert "thrust = 800" in text and "write thrust = 700" in text and "test.rules:1" in text
    suite = ET.parse("out.xml").getroot().find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.find("testcase/failure").text.startswith("  test.rules:1: always thrust < 800")
    assert "--force" in bystander("check", path, run[1], "--junit", "out.xml", status=2).stderr
    bystander("check", path, run[1], "--junit", path, "--force", status=2)
    assert path.read_text().startswith("range")
    bystander("points", run[0], "control", "-o", "points.cfg")
    clash = ("--points", "points.cfg", "--rules", path, "--junit", "points.cfg", "--force")
    assert "uses points.cfg already" in bystander("observe", run[0], *clash, status=2).stderr


def test_a_vacuous_rule_is_undecided_unless_optional(run):
    done = bystander("check", rules("idle: exec(panic) < 1"), run[1], status=1)
    assert "'optional idle:'" in done.stderr
    assert check(run[1], "Optional idle: exec(panic) < 1", 0)["idle"]["verdict"] == "vacuous"
    assert check(run[1], "optional : exec(panic) < 1", 1)["optional"]["verdict"] == "vacuous"
    check(run[1], "optional slow: exec(init) < 1", 1)


def test_a_cut_trace_never_passes(run):
    Path("cut.trace").write_bytes(run[1].read_bytes()[:-200])
    rows = check("cut.trace", "a: exec(init) < 1ms\nb: never enter panic", 1)
    assert {row["verdict"] for row in rows.values()} == {"inconclusive"}


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_live_agrees_with_offline(run, tap):
    path = rules(
        "a: exec(control) < 300\nb: always thrust < 700\nc: never enter send before exit init"
    )
    options = ["--rules", path, "--tap", tap, "-o", "live.trace", "--junit", "live.xml"]
    live = bystander("observe", run[0], *options, status=1).stdout
    assert live.endswith(bystander("check", path, "live.trace", status=1).stdout)
    assert "a failed at cycle" in live and "b failed at cycle" in live
    assert len(ET.parse("live.xml").findall(".//failure")) == 2


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_stop_at_the_first_failure(tmp_path, tap):
    elf = firmware.build(tmp_path, {"main.c": SOURCE}, "-O1", "-DROUNDS=2000000000")
    path = rules("a: exit control -> pwm < 5")
    options = ["--rules", path, "--tap", tap, "--for", "1h", "--stop-on-fail", "-o", "run.trace"]
    assert "stopped" in bystander("observe", elf, *options, status=1).stderr
    row = table("check", path, "run.trace", status=1)[0]
    assert int(row["cycle"]) == cycles("run.trace", "exit", "control")[5]


def test_a_call_that_never_returns_times_out(tmp_path):
    source = SOURCE.replace("idle = -3", "idle = 0")
    elf = firmware.build(tmp_path, {"main.c": source}, "-O1", "-DROUNDS=0")
    path = rules("a: exec(panic) <= 1000\nb: exec(panic) <= 1s")
    bystander("observe", elf, "--rules", path, "--for", "1ms", "-o", "run.trace", status=1)
    late, waiting = table("check", path, "run.trace", status=1)
    assert int(late["cycle"]) == cycles("run.trace", "enter", "panic")[0] + 1001
    assert waiting["verdict"] == "inconclusive"


def test_lost_events_never_pass(tmp_path):
    elf = firmware.build(tmp_path, {"main.c": SOURCE}, "-O1", "-DROUNDS=300")
    path = rules("a: exec(control) < 1ms\nb: always spins < 100000\nc: never enter panic")
    bystander("observe", elf, "--rules", path)
    slow = ["--set", "slow_link=64", "-o", "run.trace"]
    assert "were lost" in bystander("observe", elf, "--rules", path, *slow, status=1).stdout
    assert {row["verdict"] for row in table("check", path, "run.trace", status=1)} == {
        "inconclusive"
    }


def test_locals_and_raw_addresses(tmp_path):
    source = """
    __attribute__((noipa)) int step(int n) { volatile int gain = 2 * n; return gain; }
    int main(void) { for (int i = 0; i < 5; i++) *(volatile char *)0x10000000 = 'a' + step(i); }
    """
    elf = firmware.build(tmp_path, {"main.c": source}, "-O1")
    path = rules("a: always step::gain <= 9\nb: exit step -> write 0x10000000 within 1us")
    bystander("observe", elf, "--rules", path, "-o", "run.trace")
    local, raw = table("check", path, "run.trace")
    assert (local["triggers"], local["margin"], raw["triggers"]) == ("5", "1", "5")


def test_tasks_agree_with_stats():
    suite = ROOT / "target/examples/latency/inversion.suite"
    bystander("run", suite, "-o", "out", status=1)
    trace = min(Path("out").glob("*/*.trace"))
    tasks = by_name(table("stats", "--tasks", trace))
    middle, timer = tasks["middle"], tasks["soc_timer_handler"]
    longest = {
        "response(task middle)": middle["response_max"],
        "exec(task middle)": middle["exec_max"],
        "elapsed(interrupt irq12)": tasks["irq12"]["response_max"],
    }
    for measure, most in longest.items():
        rows = check(trace, f"under: {measure} < {most}\nat: {measure} <= {most}", 1)
        assert (rows["under"]["verdict"], rows["at"]["failures"]) == ("fail", "0")
        assert rows["at"]["margin"] == "0"
    rows = check(trace, "a: resume soc_timer_handler -> true\nb: interrupt -> true", 0)
    assert rows["a"]["triggers"] == timer["jobs"]
    assert int(rows["b"]["triggers"]) == int(timer["jobs"]) + int(tasks["irq12"]["jobs"])


def test_rules_in_a_suite():
    source = "volatile int level; void benchmarked_code(void) { level = N; }"
    suites.write(source, "rules=test.rules|N=1..4")
    rules("low: always level < 3\nquick: exec(benchmarked_code) < 1ms")
    rows = [row for row in suites.run(status=1) if row["name"] == "benchmarked_code"]
    assert [row["status"] for row in rows] == ["ok", "ok", "limit", "limit"]
    assert "rule low failed" in rows[2]["note"]
    stored = max(Path("out").glob("*/*.rules.csv"))
    trace = stored.with_suffix("").with_suffix(".trace")
    assert parse_csv(stored.read_text()) == table("check", "test.rules", trace, status=1)
    done = bystander("run", "s.suite", "-o", "short", "-j1", "--stop-on-fail", status=1)
    assert "rule low failed" in done.stderr and len(list(Path("short").glob("*/*.trace"))) == 3
    rules("low: always level < 9")
    bystander("run", "s.suite", "-o", "short", "--resume", status=2)


def test_files_as_people_save_them(run):
    text = "# limits\na: exec(control) <= 800us\n\nb: always thrust <= 800\n"
    clean = bystander("check", rules(text), run[1]).stdout
    typed = "# µs\n\ta :EXEC (control)≤ 800\u00a0µs  # x\n\nb: Always thrust <= 0x320"
    for encoding in ("utf-8-sig", "utf-16"):
        Path("saved.rules").write_bytes(typed.replace("\n", "\r\n").encode(encoding))
        assert bystander("check", "saved.rules", run[1]).stdout == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1:1: there is no rule"),
        ("\n  a: exec(control <= 5", ":2:19: expected ')'"),
        ("exec(control) <= 5", ":1:5: write 'NAME: RULE'"),
        ("a: true\na: true", ":2:1: line 1 has a rule 'a' too"),
        ("a: exec(control) <= 5kg", ":1:21: '5kg' is not a time"),
        ("a: always thrust <= 5ms", ":1:21: a variable is compared with a plain number"),
        ("a: always thrust <= 1.5", "is an integer"),
        ("a: always control <= 1", ":1:11: "),
        ("a: exec(thrust) <= 1", "is a variable"),
        ("a: always motors > 0", "is not one number"),
        ("a: always mode == FLYNG", ":1:19: "),
        ("a: exec(contrl) <= 1", "control"),
        ("a: exec(spin) <= 1", ":1:9: the trace did not watch 'spin'"),
        ("a: never read thrust", "did not watch reads of 'thrust'"),
        ("a: response(task sine) <= 1", "the trace has no task 'sine'"),
        ("a: enter init -> exit init within 9..3", "put the lower one first"),
        ("a: at most 1 of 2 b fail", ":1:19: no rule is called 'b'"),
        ("a: at most 1 of 2 a fail", "counts failures itself"),
        pytest.param("a: " + "(" * 100000, "nested more than 64", id="deep"),
        pytest.param("a: true" + " or true" * 100000, "more than 256 terms", id="long"),
    ],
)
def test_bad_rules(run, text, message):
    done = bystander("check", rules(text), run[1], status=2)
    assert message in done.stderr and not done.stdout
