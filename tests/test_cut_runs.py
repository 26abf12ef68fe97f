# SPDX-License-Identifier: Apache-2.0
"""A tap shows some events only after the cycle that they bear. A run that is cut in between must
not fail a rule that the whole run passes."""

from pathlib import Path

import numpy as np
import pytest

from support import BUILD, LONG, firmware, kernels, simulator, waves
from support.tool import by_name, bystander, execute, link_bytes, parse_csv, setting, table

PROGRAM = """
#include "soc.h"
volatile int x, ticks;
__attribute__((noipa)) void nap(void) {
    x = 1;
    __asm__ volatile("wfi");
}
__attribute__((noipa)) void work(void) { ticks++; }
__attribute__((interrupt, aligned(4))) void tick(void) { soc_set_timer(-1); work(); }
int main(void) {
    __asm__ volatile("csrw mtvec, %0" : : "r"(tick));
    soc_set_timer(soc_time() + 2000);
    SOC_CSR_SET(mie, SOC_MIE_TIMER);
    nap();
    return 0;
}
"""
SMALL = ["-Wl,--defsym=__ram_size=64K", "-Wl,--defsym=__stack_size=8K"]


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return firmware.build(tmp_path_factory.mktemp("fw"), {"main.c": PROGRAM}, "-O1", *SMALL)


def last_cycle(events, kind, name):
    return max(int(e["cycle"]) for e in events if (e["kind"], e["name"]) == (kind, name))


def verdicts(*command):
    bystander(*command, "--rules", "r", "-o", "t", "--force", status=None)
    return [row["verdict"] for row in table("check", "r", "t", status=None)]


@pytest.mark.parametrize(
    ("tap", "kind", "name"),
    [("retire", "enter", "tick"), ("bus", "write", "x"), ("retire", "write", "x")],
)
def test_no_cut_fails_what_the_whole_run_passes(elf, tap, kind, name):
    run = ("observe", elf, "--tap", tap, *setting(wait_states=5))
    bystander(*run, "-w", "nap", name, "-o", "whole")
    events = table("events", "whole")
    asked, answered = last_cycle(events, "enter", "nap"), last_cycle(events, kind, name)
    rule = f"enter nap -> {kind} {name} within"
    Path("r").write_text(f"met: {rule} {answered - asked}\nmissed: {rule} {answered - asked - 1}\n")
    cuts = [verdicts(*run, "--for", answered + more) for more in (1, 2, 3, 5, 8, 13, 21, 60)]
    assert cuts[0][0] == "inconclusive"
    assert all(met != "fail" and missed != "pass" for met, missed in cuts)
    assert cuts[-1] == ["pass", "fail"]


def test_a_line_before_a_sleep_is_not_missed_on_the_bus(elf):
    """It has run, but no jump has shown that yet."""
    Path("r").write_text("met: enter nap -> hit main.c:6 within 100\nslow: elapsed(nap) <= 100\n")
    bystander("observe", elf, "-w", "nap", "-o", "whole")
    asked = last_cycle(table("events", "whole"), "enter", "nap")
    assert verdicts("observe", elf) == ["pass", "fail"]
    assert verdicts("observe", elf, "--for", asked + 1000) == ["inconclusive", "fail"]


@pytest.mark.parametrize("platform", ["reference", "vexriscv-min"])
def test_a_line_that_may_have_run_is_unfinished_and_passes_no_rule(platform):
    simulator.require(platform)
    source = """volatile int x, z = 3;
    __attribute__((noipa)) void other(void) {
        x = 0;
    }
    __attribute__((noipa)) void fault(void) {
        x = 1;
        __asm__ volatile(".rept 200; addi zero, zero, 1; .endr");
    }
    int main(void) { other(); fault(); }"""
    elf = firmware.build("fw", {"main.c": source}, "-O0", *SMALL, platform=platform)
    run = ("observe", elf, "--platform", platform, "--tap", "bus")
    bystander(*run, "-w", "main.c:6", "-o", "whole")
    run = (*run, "--for", last_cycle(table("events", "whole"), "hit", "main.c:6") + 100)
    rows = table(*run, "-w", "main.c:6", "main.c:6..other", "main.c:3", "fault")
    counts = {row["name"]: (row["calls"], row["unfinished"]) for row in rows}
    assert counts == {
        "main.c:6": ("0", "1"),
        "main.c:6..other": ("0", "1"),
        "main.c:3": ("1", "0"),
        "fault": ("1", "1"),
    }
    Path("r").write_text("a: never hit main.c:6\nb: enter fault -> hit main.c:3 within 50\n")
    unrelated = "fail" if platform == "reference" else "inconclusive"
    assert verdicts(*run) == ["inconclusive", unrelated]


SLOW = """#include "soc.h"
volatile long long big;
volatile char flag;
__attribute__((noipa)) void ask(void) {
    flag = 1;
    big = -1;
}
int main(void) { SOC_REG(SOC_WAIT_STATES) = 20; ask(); }
"""


@pytest.mark.parametrize("tap", ["bus", "retire"])
@pytest.mark.parametrize("name", ["flag", "big"])
def test_no_cut_fails_a_slow_write_or_times_half_of_one(name, tap):
    run = ("observe", firmware.build("fw", {"main.c": SLOW}, "-O1", *SMALL), "--tap", tap)
    span = f"ask..{name}@w"
    cycles = table(*run, "-w", span, "-o", "whole")[0]["max"]
    written = last_cycle(table("events", "whole"), "span", span)
    Path("r").write_text(
        f'a: enter ask -> write {name} within {cycles}..{cycles}\nb: elapsed("{span}") = {cycles}\n'
    )
    for more in (-10, 10, 18):
        assert verdicts(*run, "--for", written + more) == ["inconclusive"] * 2
        assert by_name(table("stats", "t"))[span]["min"] == ""
    assert verdicts(*run, "--for", written + 100) == ["pass"] * 2


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_a_cut_in_a_stall_of_any_length_leaves_only_that_access_open(tap):
    """The slave holds the write for far longer than the platform's wait states."""
    source = """volatile int flag, other;
    __attribute__((noipa)) void ask(void) { flag = 1; other = 1; }
    int main(void) { ask(); }"""
    elf = firmware.build("fw", {"main.c": source}, "-O1", *SMALL)
    bystander("observe", elf, "--tap", tap, "-w", "ask", "flag", "-o", "whole")
    events = table("events", "whole")
    asked, written = last_cycle(events, "enter", "ask"), last_cycle(events, "write", "flag")
    simulator.run(elf, log="log")
    log = simulator.read_log("log")
    stall = log[written + 1].copy()
    stall["hready"] = stall["valid"] = 0
    log = np.insert(log, written + 1, [stall] * 300)
    Path("own.platform").write_text(
        f"isa = rv32imc\nclock = 50MHz\ntaps = {tap}\nmarks_jumps = yes\nquiet_faults = no\n"
        "retire_port = pc\n[setting wait_states]\nrange = 0..1\ndefault = 0\n"
    )

    def cut(cycles, rule):
        part = log[:cycles]
        Path("w.vcd").write_text(waves.dump(waves.ahb(part) | waves.retire(part)))
        Path("r").write_text(f"r: {rule}\n")
        return verdicts("replay", "w.vcd", elf, "--platform", "own.platform")[0]

    met = f"enter ask -> write flag within {written - asked}"
    assert [cut(written + more, met) for more in (1, 250, 301)] == ["inconclusive"] * 3
    assert "before the tap could show" in bystander("check", "r", "t", status=1).stdout
    assert cut(written + 302, met) == "pass"
    assert cut(written + 250, f"enter ask -> write flag within {written - asked - 2}") == "fail"
    if tap == "bus":
        assert cut(written + 250, "enter ask -> write other within 100") == "fail"


def test_a_late_call_that_never_ends_leaves_no_margin():
    source = """__attribute__((noipa)) void spin(volatile int n) { while (n--) {} }
    int main(void) { spin(30); spin(-1); }"""
    elf = firmware.build("fw", {"main.c": source}, "-O1", *SMALL)
    Path("r").write_text("r: elapsed(spin) <= 10\n")
    assert verdicts("observe", elf, "--for", 5000) == ["fail"]
    (row,) = table("check", "r", "t", status=1)
    assert (row["failures"], row["margin"]) == ("2", "")


def damaged_copies(trace, count):
    """Each lacks one frame."""
    content, stream = trace.read_bytes(), link_bytes(trace)
    for n in range(count):
        place = content.index(stream) + len(stream) * (n + 1) // (count + 2)
        Path("gap").write_bytes(content[:place] + b"?" + content[place + 2 :])
        yield "gap"


NESTED = """volatile int x;
__attribute__((noipa)) void inner(void) { x = 1; }
__attribute__((noipa)) void outer(void) {
    volatile int count;
    for (int i = 0; i < 20; i++) { inner(); count = i; }
}
int main(void) { for (int i = 0; i < 150; i++) { outer(); for (x = 200; x > 1; x--) {} } }
"""


@pytest.mark.parametrize(
    ("event", "end"), [("exit outer", "outer@exit"), ("write outer::count", "outer::count@w")]
)
def test_a_call_that_was_open_across_a_gap_fails_no_rule(event, end):
    elf = firmware.build("fw", {"main.c": NESTED}, "-O1", *SMALL)
    span = f"inner..{end}"
    most = by_name(table("observe", elf, "-w", span))[span]["max"]
    Path("r").write_text(
        f'a: enter inner -> {event} within {most}\nb: elapsed("{span}") <= {most}\n'
        "c: elapsed(inner) <= 1\n"
    )
    assert verdicts("observe", elf) == ["pass", "pass", "fail"]
    for gap in damaged_copies(Path("t"), 6):
        rows = table("check", "r", gap, status=1)
        assert [row["verdict"] for row in rows] == ["inconclusive", "inconclusive", "fail"]
        assert int(by_name(table("stats", gap, status=1))[span]["max"]) <= int(most)


def test_a_job_that_was_open_across_a_gap_fails_no_rule():
    elf = kernels.periodic("fw", *SMALL, cycles=3_000_000 if LONG else 1_500_000)
    Path("r").write_text(
        "a: switch slow -> complete slow within 60000\n"
        "b: switch middle -> complete middle within 20000\n"
    )
    assert "fail" not in verdicts("observe", elf, "-w", "work")
    for gap in damaged_copies(Path("t"), 6):
        assert [row["verdict"] for row in table("check", "r", gap, status=1)] == [
            "inconclusive"
        ] * 2


HEIR = """
#include "kernel.h"
static kernel_task self, slot;
static void run(void *rounds) { work((int)rounds); }
volatile int noise;
static void fill(void) { for (int i = 0; i < 1500; i++) noise = i; }
__attribute__((noipa)) void start(const char *name, int rounds) {
    kernel_create(&slot, name, 2, run, (void *)rounds, stacks[0], sizeof *stacks);
}
static void serve(void *unused) { for (;;) { kernel_wait(1); work(900); } }
__attribute__((noipa)) void wake(void) { kernel_signal(&slot, 1); }
int main(void) {
    kernel_start(&self, "main", 1);
    start("brief", 10);
    fill();
    kernel_create(&slot, "heir", 2, serve, 0, stacks[0], sizeof *stacks);
    fill();
    for (int i = 0; i < 4; i++) wake();
}
"""


def each_gap(path):
    """Writes the trace `gap`, with one frame after another lost."""
    content, stream = path.read_bytes(), link_bytes(path)
    for place in range(20, len(stream), len(stream) // 12):
        damaged = bytearray(content)
        damaged[content.index(stream) + place] ^= 1
        Path("gap").write_bytes(damaged)
        yield


@pytest.mark.parametrize("first", ["brief", "slot"])
def test_no_task_gets_the_jobs_of_one_whose_creation_was_lost(first):
    """The first task may bear the name of its structure."""
    elf = kernels.build("fw", HEIR.replace("brief", first), *SMALL)
    bystander("observe", elf, "-w", "noise", "-o", "t")
    whole = by_name(table("stats", "--tasks", "t"))
    notes = set()
    for _ in each_gap(Path("t")):
        rows = by_name(table("stats", "--tasks", "gap", status=1))
        if rows.get(first, {}).get("priority"):
            for column in "jobs", "cycles", "exec_max":
                assert int(rows[first][column] or 0) <= int(whole[first][column])
        notes |= {row["note"].split(";")[0] for row in rows.values() if row["jobs"] == "4"}
    assert f"after a gap, this is {first} or a later task in its structure" in notes


def test_a_priority_from_before_a_gap_judges_no_job():
    """The tasks have no names, so they keep their rows. The gap may hide the change."""
    source = HEIR.replace('start("brief", 10);', "").replace(
        "fill();\n    for", "fill(); self.base_priority = 7; fill();\n    for"
    )
    source = source.replace('"main"', "0").replace('"heir"', "0")
    bystander("observe", kernels.build("fw", source, *SMALL), "-w", "noise", "-o", "t")
    assert by_name(table("stats", "--tasks", "t"))["slot"]["worst_job"].startswith("preempted")
    verbs = set()
    for _ in each_gap(Path("t")):
        row = by_name(table("stats", "--tasks", "gap", status=1))["slot"]
        if int(row["exec_max"] or 0) > 2000:  # A job from after the change.
            verbs.add(row["worst_job"].split(" ")[0])
        assert row["blocking_max"] == "" or not row["worst_job"].startswith("delayed")
    assert "delayed" in verbs and "blocked" not in verbs


def test_a_task_whose_creation_was_lost_fails_no_rule_by_its_name():
    """`heir` takes over the structure of `brief`. Each frame is lost in turn."""
    Path("r").write_text(
        "brief: response(task brief) <= 2000\n"
        "firm: at most 1 of 3 brief fail\n"
        "heir: enter wake -> switch heir within 2000\n"
        "early: exec(task brief) <= 1\n"
    )
    elf = kernels.build("fw", HEIR, *SMALL)
    assert verdicts("observe", elf, "-w", "noise") == ["pass", "pass", "pass", "fail"]
    early = set()
    for _ in each_gap(Path("t")):
        rows = table("check", "r", "gap", status=1)
        assert [row["verdict"] for row in rows[:3]] == ["inconclusive"] * 3
        early.add((rows[3]["verdict"], rows[3]["failures"]))
    assert early == {("inconclusive", "0"), ("fail", "1")}


def test_a_task_may_fail_by_its_structure_or_if_no_name_was_left_out():
    run = ("observe", kernels.build("fw", HEIR, *SMALL), "-w", "main", "wake", "--tasks")
    for options, name in ((("--start", "enter wake"), "slot"), (("--start", "enter main"), "heir")):
        bystander(*run, *options, "-o", "t", "--force")
        Path("r").write_text(f"r: response(task {name}) <= 2000\n")
        assert table("check", "r", "t", status=1)[0]["verdict"] == "fail"


RESUMED = """
#include "kernel.h"
static kernel_task self, high, late;
volatile int noise;
static void fill(void *unused) {
    for (int i = 0; i < 1500; i++) noise = i;
}
__attribute__((noipa)) void begin(void *unused) { noise = 1; }
__attribute__((noipa)) void spawn(void) {
    kernel_create(&late, "late", 2, begin, 0, stacks[1], sizeof *stacks);
}
static void serve(void *unused) { kernel_wait(1); fill(0); }
int main(void) {
    kernel_start(&self, "main", 1);
    kernel_create(&high, "high", 2, serve, 0, stacks[0], sizeof *stacks);
    fill(0);
    SOC_CSR_CLEAR(mstatus, SOC_MSTATUS_MIE);
    kernel_signal_from_interrupt(&high, 1);
    work(9);
    __asm__ volatile("csrsi mstatus, 8; .globl spot; spot: nop");
    fill(0);
    kernel_yield();
    spawn();
    for (int i = 0; i < 1000; i++) __asm__ volatile("");
}
"""


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_a_task_that_first_runs_after_a_gap_neither_adds_nor_hides_an_arrival(tap):
    """`main` is preempted just at `spot`, and `late` starts at `begin`."""
    elf = kernels.build("fw", RESUMED, *SMALL)
    symbols = execute(f"{firmware.PREFIX}nm", elf).stdout.split()
    spot = "0x" + symbols[symbols.index("spot") - 2]
    Path("r").write_text(
        f"once: enter work -> hit {spot} within 100000\n"
        "start: enter spawn -> enter begin within 2000\n"
    )
    assert verdicts("observe", elf, "--tap", tap, "-w", "noise") == ["pass"] * 2

    def hits(trace):
        return {e["cycle"] for e in table("events", trace, status=None) if e["kind"] == "hit"}

    for gap in damaged_copies(Path("t"), 14):
        assert hits(gap) <= hits("t")
        assert "fail" not in [row["verdict"] for row in table("check", "r", gap, status=1)]


LOOP = """volatile int x;
__attribute__((noipa)) void ask(void) { x = 1; }
__attribute__((noipa)) void answer(int n) {
    if (n > 0)
        x = x / n;
}
int main(void) { for (int i = 0; i < 20; i++) { ask(); answer(3); } }
"""


@pytest.mark.parametrize("tap", ["bus", "retire"])
@pytest.mark.parametrize("platform", ["reference", "picorv32"])
def test_rules_with_no_margin_fail_at_no_cut(platform, tap):
    simulator.require(platform)
    elf = firmware.build("fw", {"main.c": LOOP}, "-O0", "-march=rv32im", *SMALL, platform=platform)
    run = ("observe", elf, "--platform", platform, "--tap", tap, *setting(wait_states=2))
    spans = [f"ask@exit..{end}" for end in ("answer", "main.c:5", "x@w", "answer@exit")]
    rows = table(*run, "-w", "ask", "answer", *spans, "-o", "whole")
    Path("r").write_text(
        "".join(f'r{n}: elapsed("{row["name"]}") <= {row["max"]}\n' for n, row in enumerate(rows))
    )
    assert verdicts(*run) == ["pass"] * 6
    ends = {int(e["cycle"]) for e in table("events", "whole")[-8:]}
    for cut in {end + more for end in ends for more in (range(1, 30) if LONG else (1, 3))}:
        assert "fail" not in verdicts(*run, "--for", cut), cut


def test_a_core_that_is_busy_asleep_still_times_out(elf):
    Path("r").write_text("a: exec(nap) <= 100\nb: enter nap -> enter tick within 100\n")
    bystander("observe", elf, "-w", "nap", "-o", "whole")
    asked = last_cycle(table("events", "whole"), "enter", "nap")
    assert verdicts("observe", elf, "--tap", "retire", "--for", asked + 1000) == ["fail", "fail"]


class EarlySleeper:
    """The run as a core would show it that retires wfi before it sleeps."""

    def __init__(self, elf):
        simulator.run(elf, log="log")
        self.elf, self.log = elf, simulator.read_log("log")
        retired = np.flatnonzero(self.log["valid"])
        for sleep in np.flatnonzero(np.diff(retired) > 100):
            self.asleep, self.awake = retired[sleep] + 1, retired[sleep + 1]
            for column in ("valid", "pc_rdata"):
                self.log[column][self.asleep] = self.log[column][self.awake]
            self.log["valid"][self.awake] = 0
        Path("own.platform").write_text(
            "isa = rv32imc\nclock = 50MHz\ntaps = retire\nretire_port = pc\nquiet_faults = no\n"
        )

    def replay(self, cycles=None):
        part = self.log[:cycles]
        Path("w.vcd").write_text(waves.dump(waves.retire(part) | waves.ahb(part)))
        return ("replay", "w.vcd", self.elf, "--platform", "own.platform")


def test_a_cut_in_a_hidden_sleep_fails_no_exec(elf):
    core = EarlySleeper(elf)
    Path("r").write_text("r: exec(nap) <= 100\n")
    assert verdicts(*core.replay(core.asleep + 1000)) == ["inconclusive"]


def test_a_hidden_sleep_is_not_given_to_the_handler(elf):
    core = EarlySleeper(elf)
    words = ("-w", "nap", "tick", "work", "tick..work", "nap..tick", "--format", "csv")
    done = bystander(*core.replay(), *words, status=1)
    assert "when the core woke" in done.stderr and "sleep_shows" in done.stderr
    rows, true = (
        by_name(parse_csv(done.stdout)),
        by_name(table("observe", elf, "--tap", "retire", *words[:4])),
    )
    assert rows["tick"]["calls"] == rows["tick"]["unfinished"] == "1"
    assert [rows[name]["max"] for name in ("tick", "tick..work", "nap..tick")] == ["", "", ""]
    assert rows["nap"]["exec_max"] == ""
    assert [rows[name]["max"] for name in ("nap", "work")] == [
        true[name]["max"] for name in ("nap", "work")
    ]


def test_no_command_gives_a_hidden_sleep_to_the_interrupt(elf):
    core = EarlySleeper(elf)
    bystander(*core.replay(), "-w", "tick", "work", "main.c:9", "-o", "whole", status=1)
    entries = [e for e in table("events", "whole", status=1) if e["name"] in ("tick", "main.c:9")]
    assert [e["cycle"] for e in entries] == ["", ""]
    lines = bystander("export", "whole", "--to", "btf", status=1).stdout.splitlines()
    times_ns = [int(line.split(",")[0]) for line in lines if ",tick,0," in line]
    assert min(times_ns) >= 20 * core.awake
    tick = by_name(table("stats", "whole", "--tasks", status=1))["tick"]
    assert [tick[key] for key in ("jobs", "unfinished", "cycles", "response_max")] == [
        "1",
        "1",
        "",
        "",
    ]
    Path("r").write_text(
        "a: hit main.c:9 -> enter work within 500\nb: interrupt -> enter work within 9000\n"
    )
    rows = table("check", "r", "whole", status=1)
    assert [(row["verdict"], row["margin"]) for row in rows] == [("inconclusive", "")] * 2


def test_tasks_that_a_hidden_sleep_precedes_keep_their_true_times_or_none():
    elf = kernels.periodic("fw", *SMALL, cycles=45_000)
    bystander(*EarlySleeper(elf).replay(), "-w", "work", "-o", "early", status=1)
    bystander("observe", elf, "--tap", "retire", "-w", "work", "-o", "true")
    rows, true = table("stats", "early", "--tasks", status=1), table("stats", "true", "--tasks")
    for row, truth in zip(rows, true, strict=True):
        assert row["cycles"] == row["exec_max"] == ""
        if row["kind"] == "task":
            assert row["response_max"] == truth["response_max"] != ""
            assert all(cell in ("", truth[key]) for key, cell in row.items())
        elif row["kind"] == "interrupt":
            assert row["jobs"] == truth["jobs"] and row["unfinished"] == "1"
            assert int(row["response_max"]) <= int(truth["response_max"])
    assert "unfin." in bystander("stats", "early", "--tasks", status=1).stdout
    bystander("report", "early", "-o", "r.html", "--parts", "parts", status=1)
    assert parse_csv(next(Path("parts").glob("jobs-*.csv")).read_text()) == rows
    assert "when the core woke" in Path("r.html").read_text()


def test_the_chip_refuses_to_time_what_a_hidden_sleep_could_change(elf):
    text = (BUILD / "lib/bystander/platforms/reference.platform").read_text()
    Path("own.platform").write_text(text.replace("sleep_shows = yes", ""))
    run = ("observe", elf, "--platform", "own.platform", "--tap", "retire", "--on-chip", "-w")
    assert "sleep_shows" in bystander(*run, "tick", status=2).stderr
    assert table(*run, "work")[0]["calls"] == "1"
