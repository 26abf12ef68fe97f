# SPDX-License-Identifier: Apache-2.0
"""Each export, read back, has the counts and times that `events` and `stats` give."""

import math
from collections import Counter
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import BUILD, firmware, kernels, readers
from support.tool import by_name, bystander, execute, setting, table

NS = 20  # In a cycle of the reference SoC.
FORMATS = ["perfetto", "ctf", "vcd", "btf", "grasp", "cheddar"]
TASK = '=[exit 1]$x,"<a>&`\\{'
FUNCTION = "-f <script>[exit 1]$end,'é'`{" + "long" * 40
PROGRAM = kernels.PERIODIC.replace(
    '"middle"', '"' + TASK.replace("\\", "\\\\").replace('"', '\\"') + '"'
)
# In a function of its own, the line keeps code of its own under every compiler.
ADJUST = """volatile int level; volatile float gain[3];
__attribute__((noipa)) static void adjust(int n) {
    level = level - 7;
    gain[n] = gain[n] + 0.25f;
}
"""
PROGRAM = ADJUST + PROGRAM.replace("        work(", "        adjust(n);\n        work(")
LINE = (kernels.PRELUDE + PROGRAM).splitlines().index("    level = level - 7;") + 1
SPAN = "level..work@exit"
WATCHED = ["work", "kernel_*", "level@rw", "gain", f"main.c:{LINE}", SPAN]


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    return kernels.build(folder, PROGRAM, "-g3", "-DLOCK=1", "-DCYCLES=200000")


@pytest.fixture(scope="module")
def trace(elf):
    path = elf.with_suffix(".trace")
    bystander("observe", elf, "-w", *WATCHED, "--set=interrupts=7000", "-o", path)
    return path


def export(trace, to, *options, status=0):
    bystander("export", trace, "--to", to, "-o", to, "--force", *options, status=status)
    return to


def plain(name):
    return name.removeprefix("'")  # CSV guards what could be a formula.


def listed(trace, *kinds, status=0):
    """(name, cycle, value) of those events."""
    rows = (row for row in table("events", trace, status=status) if row["kind"] in kinds)
    return [(plain(r["name"]), int(r["cycle"]), r["value"] and float(r["value"])) for r in rows]


def lengths(trace, kind="exit", status=0):
    rows = listed(trace, kind, status=status)
    assert rows
    return Counter((name, cycle - int(value), cycle) for name, cycle, value in rows)


def whole(slices, track, unit=1):
    """The slices of the tracks whose names end so, where both ends were seen."""
    seen = (s for s in slices if s.track.endswith(track) and s[4:] == ("seen", "seen"))
    return Counter((s.name, Fraction(s.start, unit), Fraction(s.end, unit)) for s in seen)


def values(points, *kinds, unit=1):
    found = (p for p in points if p.kind in kinds)
    return [
        (p.name, Fraction(p.time, unit), float(p.value) if p.value else p.value == 0 and 0)
        for p in found
    ]


def jobs(trace):
    """By name: how many jobs finished, and their longest response."""
    rows = [row for row in table("stats", "--tasks", trace) if row["response_max"]]
    assert len(rows) >= 5
    return {
        plain(r["name"]): (int(r["jobs"]) - int(r["unfinished"]), int(r["response_max"]))
        for r in rows
    }


def jobs_in(slices, unit=1):
    found = {}
    for s in slices:
        if s[4:] in [("seen", "seen"), ("continued", "seen")]:
            found.setdefault(s.name, []).append((s.end - s.start) // unit)
    return {name: (len(times), max(times)) for name, times in found.items()}


def assert_jobs(trace, slices, unit=1):
    """A switch may cut an interrupt in two, so only its count has a bound."""
    found = jobs_in(slices, unit)
    for row in table("stats", "--tasks", trace):
        name = plain(row["name"])
        if row["kind"] == "task" and row["response_max"]:
            assert found[name] == jobs(trace)[name]
        elif row["kind"] == "interrupt":
            assert sum((s.end - s.start) // unit for s in slices if s.name == name) == int(
                row["cycles"]
            )


def schedule(slices):
    named = [s._replace(name=s.track[:-5]) for s in slices if s.name == "job"]
    return named + [s for s in slices if s.track == "interrupts"]


def test_perfetto(trace):
    slices, points = readers.perfetto(export(trace, "perfetto"))
    assert whole(slices, " calls", NS) == lengths(trace)
    assert whole(slices, SPAN, NS) == lengths(trace, "span")
    assert {s.track for s in slices if s.name == "work"} == {
        f"{n} calls" for n in ("fast", TASK, "slow")
    }
    for kind in ("read", "write", "hit"):
        expected = [(name, cycle, value or 0) for name, cycle, value in listed(trace, kind)]
        assert values(points, kind, unit=NS) == expected != []
    on_cpu = [(s.name, s.start // NS, "") for s in slices if s.track == "CPU"]
    assert on_cpu[1:] == listed(trace, "switch")
    assert any(s.name == "blocked" for s in slices)
    assert_jobs(trace, schedule(slices), NS)


def test_ctf(trace):
    slices, points, discarded = readers.ctf(export(trace, "ctf"))
    assert whole(slices, " calls") == lengths(trace) and discarded == 0
    for kind in ("read", "write", "hit", "span"):
        assert values(points, kind) == [(n, c, v or 0) for n, c, v in listed(trace, kind)]
    assert [p[1:3] for p in points if p.kind == "switch"][1:] == [
        e[:2] for e in listed(trace, "switch")
    ]
    assert_jobs(trace, schedule(slices))


def steps(wave, step):
    return [time for (_, old), (time, new) in pairwise(wave) if new - old == step]


def test_vcd(trace):
    unit, waves = readers.vcd(export(trace, "vcd"))
    assert unit == Fraction(1, 10**8)
    calls = {path: wave for path, wave in waves.items() if path[0] == "calls"}
    entries = Counter((path[2], t // 2) for path, wave in calls.items() for t in steps(wave, 1))
    assert entries == Counter(e[:2] for e in listed(trace, "enter"))
    exits = Counter((path[2], t // 2) for path, wave in calls.items() for t in steps(wave, -1))
    assert not Counter(e[:2] for e in listed(trace, "exit")) - exits
    assert ("calls", TASK, "work") in waves
    for name in ("level", "gain[1]"):
        wanted = [(2 * c, v % 2**32) for n, c, v in listed(trace, "write") if n == name]
        assert set(wanted) <= set(waves["variables", name])
        assert steps(waves["writes", name], 1) == [time for time, _ in wanted]
    assert steps(waves["lines", f"main.c:{LINE}"], 1) == [
        2 * cycle for name, cycle, _ in listed(trace, "hit") if name == f"main.c:{LINE}"
    ]
    assert (
        {(2 * c, v) for _, c, v in listed(trace, "span")}
        >= {change for change in waves["spans", SPAN] if change[1] is not None}
        != set()
    )
    assert steps(waves["running", TASK], 1) == [
        2 * c for n, c, _ in listed(trace, "switch") if n == TASK
    ]
    assert len(steps(waves["jobs", "fast"], 1)) == int(
        by_name(table("stats", "--tasks", trace))["fast"]["jobs"]
    )


def test_btf(trace):
    unit, slices, points = readers.btf(export(trace, "btf"))
    assert unit == Fraction(1, 10**9)
    assert whole(slices, "R", NS) == lengths(trace)
    assert values(points, "read", "write", unit=NS) == listed(trace, "read", "write")
    triggers = [p for p in points if p.value != "unfinished"]
    assert values(triggers, "trigger", unit=NS) == [
        (n, c, v or 0) for n, c, v in listed(trace, "hit", "span")
    ]
    assert_jobs(trace, [s for s in slices if s.track != "R"], NS)
    assert all(
        f",{action}\n" in Path("btf").read_text() for action in ("wait", "release", "suspend")
    )


def test_grasp(trace):
    slices, points = readers.grasp(export(trace, "grasp"))
    hits = Counter((name, cycle, cycle) for name, cycle, _ in listed(trace, "hit"))
    assert whole(slices, "f") == lengths(trace) + hits
    known = [p for p in points if p.value != "unfinished"]
    assert values(known, "value") == listed(trace, "read", "write", "span")
    assert_jobs(trace, [s for s in slices if s.track == "t"])


@pytest.mark.parametrize("by_id", [False, True])
def test_cheddar_agrees_with_sched(trace, by_id):
    quoted = '"' + TASK.replace('"', '""') + '"'
    rows = [f"{name},9000,90000" for name in ("main", "fast", quoted, "slow")]
    Path("tasks.csv").write_text("\n".join(["task,wcet,period", *rows]))
    export(trace, "cheddar", "--unit=100", "--start=20000", *["--tasks=tasks.csv"] * by_id)
    execute("xmllint", "--noout", "cheddar")
    options = ("sched", "tasks.csv", "--trace", trace, "--events=cheddar", "--start=20000")
    assert table(*options, "--unit=100") == []
    assert table(*options, "--unit=90", status=1) != []


def test_cheddar_counts_and_times(trace):
    switches = listed(trace, "switch")
    slices, _, _ = readers.ctf(export(trace, "ctf"))
    export(trace, "cheddar", "--unit=1", "--start=20000", "--end=50000")
    releases = [s.start for s in slices if s.name == "job" and 20000 <= s.start <= 50000]
    nodes = list(ElementTree.parse("cheddar").getroot())
    events = [
        (e[0].text, e[1].text, int(t.text) + min(releases))
        for t, e in zip(nodes[::2], nodes[1::2], strict=True)
    ]
    assert [time for kind, _, time in events if kind == "TASK_ACTIVATION"] == sorted(releases)
    ran = [
        (name, cycle)
        for (name, start, _), (_, end, _) in pairwise(switches)
        for cycle in range(max(start, min(releases)), min(end, 50000))
        if name in ("main", "fast", TASK, "slow")
    ]
    assert [e[1:] for e in events if e[0] == "RUNNING_TASK"] == ran != []


@pytest.mark.parametrize(("first", "last"), [(47001, 91003), (61000, 61000), (150000, 10**9)])
def test_a_window_cuts_what_is_open_at_its_edges(trace, first, last):
    def cut(s, unit):
        start, end = max(s.start, first * unit), min(s.end, last * unit)
        edges = ("cut" if start != s.start else s[4], "cut" if end != s.end else s[5])
        return readers.Slice(s.track, s.name, start, end, *edges)

    window = (f"--start={first}", f"--end={last * NS}ns")
    readings = {
        "perfetto": (lambda path: readers.perfetto(path)[0], NS),
        "ctf": (lambda path: readers.ctf(path)[0], 1),
        "btf": (lambda path: [s for s in readers.btf(path)[1] if s.track == "R"], NS),
    }
    for to, (read, unit) in readings.items():
        everything = [s for s in read(export(trace, to)) if s.track != "CPU"]
        inside = (s for s in everything if s.end >= first * unit and s.start <= last * unit)
        found = Counter(s for s in read(export(trace, to, *window)) if s.track != "CPU")
        assert found == Counter(cut(s, unit) for s in inside)
        assert any("cut" in s[4:] for s in found)
    _, waves = readers.vcd(export(trace, "vcd", *window))
    level = [v for n, c, v in listed(trace, "write") if n == "level" and c < first][-1]
    assert (2 * first, level % 2**32) in waves["variables", "level"]
    assert all(2 * first <= time <= 2 * last for wave in waves.values() for time, _ in wave)
    readers.grasp(export(trace, "grasp", *window))


def test_loss_is_marked(elf):
    bystander("observe", elf, "-w", *WATCHED, *setting(slow_link=150), "-o", "t", status=1)
    gaps = [(cycle, count) for _, cycle, count in listed("t", "lost", status=1)]
    calls = lengths("t", status=1)
    for to in FORMATS:
        export("t", to, status=1)
    slices, points = readers.perfetto("perfetto")
    assert [e[1:] for e in values(points, "lost", unit=NS)] == gaps != []
    assert whole(slices, " calls", NS) == calls
    slices, points, discarded = readers.ctf("ctf")
    assert [e[1:] for e in values(points, "lost")] == gaps and whole(slices, " calls") == calls
    assert discarded == sum(count for _, count in gaps)
    _, waves = readers.vcd("vcd")
    assert steps(waves["loss", "gaps"], 1) == [2 * cycle for cycle, _ in gaps]
    assert waves["loss", "records"][-1][1] == discarded
    _, slices, points = readers.btf("btf")
    assert [
        e[1:] for e in values([p for p in points if p.name == "(lost)"], "trigger", unit=NS)
    ] == gaps
    assert whole(slices, "R", NS) == calls
    assert [p.time for p in readers.grasp("grasp")[1] if p.kind == "lost"] == [c for c, _ in gaps]
    assert Path("cheddar").read_text().count("<!-- lost") == len(gaps)


@pytest.mark.parametrize("hertz", [48_000_000, 32_768, 80_000_000, 3_000_000_007])
def test_any_clock_and_any_name(tmp_path, hertz):
    source = """
        __attribute__((noipa)) int odd(int n) { return n ? odd(n - 1) ^ odd(n - 1) : 1; }
        int main(void) { return odd(5); }"""
    elf = firmware.build(tmp_path, {"main.c": source}, "-O1")
    execute(f"{firmware.PREFIX}objcopy", "--strip-debug", f"--redefine-sym=odd={FUNCTION}", elf)
    text = next((BUILD / "lib/bystander").rglob("reference.platform")).read_text()
    Path("p.platform").write_text(text.replace("clock = 50MHz", f"clock = {hertz}Hz"))
    late = setting(first_cycle=2**32 - 500)
    bystander("observe", elf, "-w", "*f *", "--platform=p.platform", *late, "-o", "t")
    calls = lengths("t")
    assert {name for name, _, _ in calls} == {FUNCTION}

    def scaled(unit):
        def time(cycle):
            return math.floor(Fraction(cycle, hertz) / unit + Fraction(1, 2))

        return Counter((name, time(start), time(end)) for name, start, end in calls.elements())

    assert whole(readers.perfetto(export("t", "perfetto"))[0], " calls") == scaled(
        Fraction(1, 10**9)
    )
    assert whole(readers.ctf(export("t", "ctf"))[0], " calls") == calls
    assert f"freq = {hertz};" in Path("ctf/metadata").read_text()
    assert whole(readers.grasp(export("t", "grasp"))[0], "f") == calls
    unit, slices, _ = readers.btf(export("t", "btf"))
    assert whole(slices, "R") == scaled(unit)
    unit, waves = readers.vcd(export("t", "vcd"))
    assert unit == Fraction(1, 10**10 if hertz == 80_000_000 else 10**12)
    ends = sorted(end for _, _, end in scaled(unit).elements())
    assert steps(waves["calls", "(main)", FUNCTION], -1) == ends
    execute("xmllint", "--noout", export("t", "cheddar"))


def test_refusals_leave_files_alone(trace):
    def refusal(*options):
        return bystander("export", trace, *options, status=2).stderr

    Path("mine").mkdir()
    Path("mine/notes").write_text("kept")
    assert "perfetto" in refusal("--to=perfeto") and "perfetto" in refusal()
    assert "--force" in refusal("--to=vcd", "-o", "mine/notes")
    assert "folder of its own" in refusal("--to=ctf", "-o", "mine", "--force")
    assert "uses" in refusal("--to=vcd", "-o", trace, "--force")
    assert "--end is before" in refusal("--to=vcd", "--start=9", "--end=8")
    for to in FORMATS:
        assert "before the window" in refusal("--to", to, "-o", "new", "--start=1s")
    assert [path.name for path in Path().rglob("*")] == ["mine", "notes"]
    assert Path("mine/notes").read_text() == "kept"
    assert bystander("export", trace, "--to=btf").stdout == Path(export(trace, "btf")).read_text()
