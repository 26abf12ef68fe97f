# SPDX-License-Identifier: Apache-2.0
"""The on-chip statistics, rules and triggers, against what the host makes of a trace."""

import random
import re
from collections import Counter

import numpy as np
import pytest

from support import BUILD, ROOT, firmware, kernels, seeds, simulator
from support.tool import by_name, bystander, execute, setting, table, watching

TAPS = ("bus", "retire")
LATENCY_CYCLES = 5
PATIENT_LATENCY_CYCLES = 256
FUNCTIONS = [f"f{index}" for index in range(12)]
SPANS = ["f0..level@w", "level@w..f0@exit", "f0@exit..f0", "count@w..count@w"]
DRIVER = {name: (firmware.TARGET / name).read_text() for name in ("on_chip.c", "on_chip_table.c")}
HEAD = """
#include "soc.h"
#define APART __attribute__((noipa))
typedef enum { IDLE, BUSY, DONE } phase;
volatile int level = 5, sink;
volatile unsigned count;
volatile float ratio = 0.5f;
volatile phase state;
volatile struct { short pad; signed char small; char rest; } __attribute__((aligned(4))) box = {1};
"""


def random_source(seed):
    """Calls, tail calls and pointers that form no cycle; a timer's handler shares f11."""
    dice = random.Random(seed)
    text = HEAD + "".join(f"APART void {name}(int);\n" for name in FUNCTIONS)
    text += "void (*volatile pointer)(int) = f10;\n"
    for index, name in enumerate(FUNCTIONS):
        body = [f"for (int i = n & {dice.choice((1, 3, 7))}; i > 0; i--) sink = i;"]
        for callee in dice.sample(FUNCTIONS[index + 1 :], min(2, 11 - index) * (index < 10)):
            body.append(f"if (n & {1 << dice.randrange(4)}) {callee}(n * 5 + {index} >> 1);")
        if index < 9 and dice.random() < 0.3:
            body.append("if (n & 2) pointer(n);")
        dice.shuffle(body)
        if index == 0:
            body[:0] = ["level = n - 8;", "box.small = 3 * n - 20;", "state = n % 3;"]
        text += f"APART void {name}(int n) {{ {' '.join(body)} }}\n"
    calls = "".join(
        f"count++; f0({dice.randrange(16)}); ratio = {dice.uniform(-2, 2):.2f}f;"
        f" {dice.choice(FUNCTIONS[1:])}({dice.randrange(16)});\n"
        for _ in range(10)
    )
    return f"""{text}
SOC_HANDLER void soc_timer_handler(void) {{ soc_set_timer(soc_time() + 1500); f11(sink); }}
int main(void) {{
    soc_set_timer(900);
    SOC_CSR_SET(mie, SOC_MIE_TIMER);
    {calls}
    return 0;
}}"""


def random_run(folder, seed, tap):
    elf = firmware.build(folder, {"main.c": random_source(seed)}, ("-O2", "-Os", "-O0")[seed % 3])
    chosen = setting(interrupts=70001, wait_states=seed % 3, cache=("off", "on")[seed // 2 % 2])
    return elf, ["--tap", tap, *chosen]


def bucket_of(cycles):
    step = 1 << max(cycles.bit_length() - 4, 0)
    return cycles // step * step, cycles // step * step + step - 1


def lengths_in(trace):
    """Each function's elapsed times, from the events."""
    stacks, lengths = {}, Counter()
    for row in table("events", trace):
        if row["kind"] == "enter":
            stacks.setdefault(row["name"], []).append(int(row["cycle"]))
        elif row["kind"] == "exit":
            lengths[row["name"], *bucket_of(int(row["cycle"]) - stacks[row["name"]].pop())] += 1
    return lengths


def assert_same_statistics(elf, names, *options):
    traced = by_name(table("observe", elf, *watching(*names), *options, "-o", "t", "--force"))
    kept = by_name(table("observe", elf, *watching(*names), *options, "--on-chip"))
    assert len(kept) == len(names) and sum(int(row["calls"]) for row in kept.values()) > 0
    for name, row in kept.items():
        for column in ("calls", "unfinished", "min", "mean", "max"):
            assert row[column] == traced[name][column], (name, column)


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("seed", seeds(4, 60))
def test_statistics_equal_a_traces(tmp_path, seed, tap):
    elf, options = random_run(tmp_path, seed, tap)
    assert_same_statistics(elf, [*FUNCTIONS, "soc_timer_handler", *SPANS], *options)
    rows = table("observe", elf, *watching(*FUNCTIONS), *options, "--on-chip", "--histogram")
    kept = {(row["name"], int(row["from"]), int(row["to"])): int(row["count"]) for row in rows}
    assert kept == {key: n for key, n in lengths_in("t").items() if key[0] in FUNCTIONS}


def assert_same_verdicts(elf, rules, *options):
    path = elf.with_name("test.rules")
    path.write_text("".join(f"r{index}: {rule}\n" for index, rule in enumerate(rules)))
    bystander("observe", elf, "--rules", path, *options, "-o", "t", "--force", status=None)
    host = table("check", path, "t", status=None)
    chip = table("observe", elf, "--rules", path, *options, "--on-chip", status=None)
    assert len(host) == len(chip) == len(rules)
    for ours, theirs in zip(chip, host, strict=True):
        for column in ("verdict", "cycle", "triggers"):
            assert ours[column] == theirs[column], (ours, theirs)
    return [row["verdict"] for row in chip]


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("seed", seeds(4, 60))
def test_verdicts_agree_around_each_limit(tmp_path, seed, tap):
    elf, options = random_run(tmp_path, seed, tap)
    names = ("f0", "f11", "level@w..f0@exit", "count@w..count@w")
    seen = by_name(table("observe", elf, *watching(*names), *options))
    span, period = seen[names[2]], seen[names[3]]
    limits = [
        ("elapsed(f0) <= {}", seen["f0"]["max"], 1),
        ("elapsed(f0) >= {}", seen["f0"]["min"], -1),
        ("exec(f0) <= {}", seen["f0"]["exec_max"], 1),
        ("exec(f0) >= {}", seen["f0"]["exec_min"], -1),
        ("exec(f11) <= {}", seen["f11"]["exec_max"], 1),
        ("elapsed(level@w..f0@exit) <= {}", span["max"], 1),
        ("write level -> exit f0 within {}", span["max"], 1),
        ("write level -> exit f0 within {}..1s", span["min"], -1),
        ("period(write count) >= {}", period["min"], -1),
    ]
    for group in (limits[:5], limits[5:]):
        rules = [form.format(int(at) + way * by) for form, at, way in group for by in (-1, 0, 1)]
        assert assert_same_verdicts(elf, rules, *options) == ["fail", "pass", "pass"] * len(group)


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("seed", seeds(4, 60))
def test_verdicts_agree_on_random_rules(tmp_path, seed, tap):
    elf, options = random_run(tmp_path, seed, tap)
    dice = random.Random(seed)

    def event():
        code = f"{dice.choice(('enter', 'exit'))} {dice.choice(FUNCTIONS)}"
        return dice.choice((code, code, "write level", "read count"))

    def condition():
        relation = dice.choice(("<", "<=", "==", "!=", ">=", ">"))
        return dice.choice(
            (
                f"level {relation} {dice.randrange(-9, 9)}",
                f"box.small {relation} {dice.randrange(-22, 27)}",
                f"ratio {relation} {dice.uniform(-2, 2):.2f}",
                f"state {relation} {dice.choice(('IDLE', 'BUSY', 'DONE'))}",
                f"{dice.randrange(-9, 0)} <= level <= {dice.randrange(9)}",
                f"(count < {dice.randrange(5)} or count > {dice.randrange(4, 12)})",
            )
        )

    def time():
        return int(2 ** dice.uniform(5, 14))

    rules = [
        *(f"always {condition()}" for _ in range(3)),
        *(f"{condition()} -> {condition()} within {time()}" for _ in range(3)),
        *(f"period({event()}) <= {time()}" for _ in range(2)),
        f"{event()} -> {condition()} within {time()}",
        f"{condition()} -> {event()} within {dice.randrange(9)}..{time()}",
        f"enter {dice.choice(FUNCTIONS)} -> {event()} within {time()}",
        f"never enter {dice.choice(FUNCTIONS)} before {event()}",
        f"{event()} -> {condition()}",
        f"{condition()} -> {condition()}",
        f"never {event()}",
        f"exec({dice.choice(FUNCTIONS)}) <= {time()}",
    ]
    assert "fail" in assert_same_verdicts(elf, rules, *options, "--for", dice.randrange(3000, 9000))


COUNTING = """
#include <setjmp.h>
volatile int x, table[4];
volatile long long wide;
jmp_buf back;
__attribute__((noipa)) void step(int n) {
    x = n;
}
__attribute__((noipa)) int deep(int n) { return n < 2 ? x : deep(n - 1) * deep(n - 2); }
__attribute__((noipa)) void leave(void) { longjmp(back, 1); }
int main(void) {
    for (int i = 1; i <= STEPS; i++) step(i);
#ifdef WILD
    *(volatile char *)&x = 1;
    if (!setjmp(back)) leave();
#endif
    return wide + table[0];
}
"""


def counting(folder, steps=700, *flags):
    return firmware.build(folder, {"main.c": COUNTING}, "-O1", f"-DSTEPS={steps}", *flags)


def test_ghdl_agrees(tmp_path):
    elf = counting(tmp_path, 5)
    (tmp_path / "r").write_text("small: always x < 4\nquick: exec(step) <= 2\n")
    options = ("observe", elf, "-w", "step", "--rules", "r", "--on-chip", "--tap", "retire")
    fast, slow = (bystander(*options, "--sim", sim, status=1) for sim in ("verilator", "ghdl"))
    assert "small failed" in fast.stdout and (fast.stdout, fast.stderr) == (
        slow.stdout,
        slow.stderr,
    )


def test_a_line_is_an_event_on_the_retire_tap(tmp_path):
    assert_same_statistics(
        counting(tmp_path, 50),
        ["main.c:7..main.c:7"],
        "--tap",
        "retire",
        *setting(interrupts=300007),
    )


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("waits", (0, 9))
def test_triggers_and_the_flight_recorder_keep_their_part_of_the_trace(tmp_path, tap, waits):
    elf = counting(tmp_path)

    def writes(*options):
        chosen = ("--tap", tap, *setting(wait_states=waits))
        bystander("observe", elf, "-w", "x", *chosen, *options, "-o", "t", "--force")
        return [
            (row["cycle"], row["value"]) for row in table("events", "t") if row["kind"] == "write"
        ]

    whole = writes()
    assert writes("--start", "x == 300") == whole[300:]
    assert writes("--start", "x == 300", "--stop", "x >= 310") == whole[300:311]
    assert writes("--last", 512) == whole[-512:]
    assert writes("--last", 7, "--stop", "x == 600") == whole[594:601]
    assert writes("--last", 100, "--stop", "x == 3") == whole[:4]
    early = bystander("observe", elf, "-w", "x", "--start", "x == 9", "--stop", "x == 3")
    assert early.stderr.count("too early to count") == 1
    never = bystander("observe", elf, "-w", "x", "--start", "x < 0", status=1)
    assert "the start trigger never fired" in never.stderr


def test_a_failing_rule_freezes_the_flight_recorder(tmp_path):
    (tmp_path / "r").write_text("small: always x < 400\n")
    options = ("--rules", "r", "--stop-on-fail", "--last", 3, "-o", "t")
    bystander("observe", counting(tmp_path), *options, status=1)
    assert [row["value"] for row in table("events", "t")][1:] == ["398", "399", "400"]


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("waits", (0, 7))
@pytest.mark.parametrize(
    "rule", ("always x < 4", "elapsed(step) <= 2", "never exit step", "exec(step) <= 2")
)
def test_the_pin_rises_after_a_fixed_time_and_no_cycle_changes(tmp_path, tap, waits, rule):
    elf = counting(tmp_path, 60)
    (tmp_path / "r").write_text(f"r: {rule}\n")
    options = ("observe", elf, "--rules", "r", "--tap", tap, *setting(wait_states=waits))
    (row,) = table(*options, "--on-chip", status=1, env=simulator.logging_to("log"))
    monitored = simulator.read_log("log")
    patient = tap == "retire" and rule.startswith("exec")
    latency = PATIENT_LATENCY_CYCLES if patient else LATENCY_CYCLES
    assert np.argmax(monitored["alarm"]) == int(row["cycle"]) + latency
    simulator.run(elf, "verilator", log="log", wait_states=waits)
    plain = simulator.read_log("log")
    for column in ("haddr", "hready", "pc_rdata"):
        assert np.array_equal(monitored[column], plain[column])


VECTORED = """
#include "soc.h"
volatile int x;
__attribute__((noipa)) void step(int n) { while (n--) x = x / 3 + n; }
__attribute__((noipa)) void nap(void) { __asm__ volatile("wfi"); }
__attribute__((interrupt, aligned(4))) void tick(void) { soc_set_timer(soc_time() + PERIOD); }
int main(void) {
    __asm__ volatile("csrw mtvec, %0" : : "r"(tick));
    soc_set_timer(soc_time() + 300);
    SOC_CSR_SET(mie, SOC_MIE_TIMER);
    for (int i = 0; i < 150; i++) step(i % 4);
    nap();
    nap();
    return 0;
}
"""


def vectored(folder, period=701):
    return firmware.build(folder, {"main.c": VECTORED}, "-O2", f"-DPERIOD={period}")


@pytest.mark.parametrize("waits", (0, 3))
def test_the_retire_taps_traps_count_in_their_own_cycle(tmp_path, waits):
    elf, options = vectored(tmp_path), ("--tap", "retire", *setting(wait_states=waits))
    spans = ["tick..tick", "step@exit..step", "tick..step@exit", "tick..x@w"]
    assert_same_statistics(elf, ["tick", "step", "nap", *spans], *options)
    seen = by_name(table("observe", elf, *watching("step", "nap", "tick", spans[0]), *options))
    limits = [(f"exec({name})", seen[name]["exec_max"]) for name in ("step", "nap", "tick")]
    limits.append(("period(enter tick)", seen[spans[0]]["max"]))
    rules = [f"{what} <= {int(most) + by}" for what, most in limits for by in (-1, 0)]
    assert assert_same_verdicts(elf, rules, *options) == ["fail", "pass"] * len(limits)
    rules = [f"exit step -> enter tick within {n}..1s" for n in (0, 1, 9)]
    assert_same_verdicts(elf, [*rules, "write x -> enter tick within 500"], *options)


@pytest.mark.parametrize("rule", ("exec(nap) <= 100", "exec(step) <= 41", "never enter tick"))
def test_the_pin_does_not_wait_for_a_retirement(tmp_path, rule):
    """In turn: a core that sleeps, one that divides, and one that enters a handler."""
    elf = vectored(tmp_path, 2000)
    (tmp_path / "r").write_text(f"r: {rule}\n")
    options = ("observe", elf, "--rules", "r", "--tap", "retire", *setting(wait_states=1))
    bystander(*options, "-o", "t", status=1)
    (row,) = table("check", "r", "t", status=1)
    bystander(*options, "--on-chip", status=1, env=simulator.logging_to("log"))
    alarm = simulator.read_log("log")["alarm"]
    assert np.argmax(alarm) == int(row["cycle"]) + PATIENT_LATENCY_CYCLES


def test_a_trap_that_shows_too_late_gives_no_false_failure_and_no_alarm(tmp_path):
    elf = vectored(tmp_path, 30011)
    options = ("--tap", "retire", *setting(wait_states=150))
    most = table("observe", elf, "-w", "step", *options)[0]["exec_max"]
    (tmp_path / "r").write_text(f"r: exec(step) <= {most}\n")
    words = ("observe", elf, "--rules", "r", "--on-chip", *options)
    (row,) = table(*words, status=1, env=simulator.logging_to("log"))
    assert row["verdict"] == "inconclusive" and "could not tell when" in row["reason"]
    assert not simulator.read_log("log")["alarm"].any()


def test_a_failure_during_a_long_fetch_raises_the_pin_with_the_next_retirement(tmp_path):
    elf, options = counting(tmp_path, 2), ("--tap", "retire", *setting(wait_states=255))
    (tmp_path / "r").write_text("r: exec(step) <= 0\n")
    words = ("observe", elf, "--rules", "r", *options)
    bystander(*words, "-o", "t", status=1)
    (row,) = table(*words, "--on-chip", status=1, env=simulator.logging_to("log"))
    assert (row["verdict"], row["cycle"]) == (
        "fail",
        table("check", "r", "t", status=1)[0]["cycle"],
    )
    log, cycle = simulator.read_log("log"), int(row["cycle"])
    retirement = cycle + np.argmax(log["valid"][cycle:])
    assert cycle + PATIENT_LATENCY_CYCLES < np.argmax(log["alarm"]) <= retirement + 6


def test_a_handler_that_never_returns_raises_the_pin(tmp_path):
    source = VECTORED.replace("interrupt, ", "").replace(
        "soc_set_timer(soc_time() + PERIOD)", "for (;;)"
    )
    elf = firmware.build(tmp_path, {"main.c": source}, "-O2")
    options = ("--tap", "retire", "--for", 5000)
    assert assert_same_verdicts(elf, ["never enter tick"], *options) == ["fail"]


TASKS = """
#include "kernel.h"
#include "on_chip.h"
static kernel_mutex mutex;
volatile int level;
#define APART __attribute__((noipa))
APART void quick(int n) { level = n; work(100 + n % 7); }
APART void locked(int n) { kernel_lock(&mutex); work(900 + n); kernel_unlock(&mutex); }
APART void long_one(int n) { locked(n); work(1500); kernel_yield(); }
APART void nap(uint64_t due) { kernel_sleep_until(due); level++; }
APART void fast(void *unused) {
    for (int n = 1;; n++) { nap(n * 9001); quick(n); }
}
APART void middle(void *unused) {
    for (int n = 1;; n++) {
        kernel_sleep_until(n * 23003);
        kernel_lock(&mutex); work(300); kernel_unlock(&mutex);
    }
}
APART void slow(void *unused) { for (int n = 0; n < 9; n++) long_one(n); level = -1; }
APART void brief(void *unused) { work(50); level = 0; }
int main(void) {
    static kernel_task self, tasks[4];
    kernel_start(&self, "main", 9);
    int unmonitored = bystander_chip_start(SOC_OBSERVER);
    kernel_create(&tasks[0], "fast", 3, fast, 0, stacks[0], sizeof *stacks);
    kernel_create(&tasks[1], "middle", 2, middle, 0, stacks[1], sizeof *stacks);
    kernel_create(&tasks[2], "slow", 1, slow, 0, stacks[2], sizeof *stacks);
    for (int n = 1; n < 4; n++) {
        kernel_create(&tasks[3], "brief", 4, brief, 0, stacks[3], sizeof *stacks);
        kernel_sleep_until(n * 50000);
    }
    if (unmonitored) return 0;
    return bystander_chip_acknowledge(SOC_OBSERVER) | bystander_chip_doubted(SOC_OBSERVER) << 4;
}
"""


def with_tasks(folder, *flags):
    return kernels.build(folder, TASKS, *(firmware.TARGET / name for name in DRIVER), *flags)


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize("seed", seeds(2, 24))
def test_functions_are_timed_across_task_switches(tmp_path, seed, tap):
    elf = with_tasks(tmp_path, ("-O2", "-Os", "-O1")[seed % 3])
    options = ("--tap", tap, *setting(interrupts=20011 + 977 * seed, wait_states=seed % 2))
    names = ["quick", "locked", "long_one", "nap"]
    assert_same_statistics(elf, [*names, "fast", "quick..nap@exit", "kernel_on_timer"], *options)
    seen = by_name(table("stats", "t"))
    assert int(seen["locked"]["max"]) > int(seen["locked"]["exec_max"]) + 500
    rules = [
        f"{form}({name}) <= {int(seen[name][column]) + by}"
        for name in names
        for form, column in (("exec", "exec_max"), ("elapsed", "max"))
        for by in (-1, 0)
    ]
    verdicts = assert_same_verdicts(elf, rules, *options)
    assert verdicts[::2] == ["fail"] * 8 and verdicts[1:4:2] == ["pass"] * 2


def test_firmware_starts_the_monitors_from_within_a_task(tmp_path):
    elf = with_tasks(tmp_path)
    (tmp_path / "r").write_text("a: exec(locked) <= 100\nb: exec(locked) <= 1ms\n")
    bystander("embed", elf, "--rules", "r", "-o", "out.elf")
    assert "status 1" in bystander("observe", "out.elf", "-w", "locked", status=3).stderr


def test_tasks_that_cannot_be_followed_give_no_number(tmp_path):
    elf = with_tasks(tmp_path)

    def refusal(image, name, *options, status):
        return bystander("observe", image, "--on-chip", "-w", name, *options, status=status).stderr

    assert "could not follow" in refusal(elf, "quick", "--kernel", "none", status=1)
    assert "is refused" in refusal(elf, "kernel_sleep_until", status=1)
    unknown = with_tasks(tmp_path / "b", "-Dkernel_current=running")
    message = "quick does not fit on the chip: kernel_resume may switch tasks"
    assert message in refusal(unknown, "quick", status=2)


def test_a_tally_that_falls_behind_is_exact_or_refused(tmp_path):
    names = [
        f"{a}..{b}" for a in ("step", "x@w", "step@exit") for b in ("step", "x@w", "step@exit")
    ]
    options = setting(wait_states=0)
    assert_same_statistics(counting(tmp_path, 60), names, *options)
    done = bystander(
        "observe",
        counting(tmp_path / "b", 3000),
        *watching(*names),
        *options,
        "--on-chip",
        status=1,
    )
    assert "faster than the chip can tally" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-w", "deep"], "deep does not fit on the chip: deep is recursive"),
        (["-w", "x"], "x does not fit on the chip"),
        (["-w", "main.c:7..step"], "use --tap retire"),
        (["-w", "step", "-o", "t"], "--on-chip makes no trace"),
        (["a: always wide < 3"], "a does not fit on the chip: wide is no aligned"),
        (["a: always x < table[0]"], "one range of one variable"),
        (["a: elapsed(step) <= 100s"], "its bounds must be below"),
        (["a: at most 1 of 3 (exec(step) <= 9) fail"], "a does not fit"),
        (["".join(f"r{n}: never enter step\n" for n in range(21))], "r20 does not fit"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(tmp_path, words, message):
    if len(words) == 1:
        (tmp_path / "r").write_text(words[0])
        words = ["--rules", "r"]
    assert message in bystander("observe", counting(tmp_path), "--on-chip", *words, status=2).stderr


def test_a_monitor_that_gives_up_gives_no_number_and_no_pass(tmp_path):
    elf = counting(tmp_path, 9, "-DWILD")
    for name, reason in (("leave", "longjmp"), ("step..step@exit", "longjmp")):
        done = bystander("observe", elf, "--on-chip", "-w", name, "--format", "csv", status=1)
        assert reason in done.stderr and len(done.stdout.splitlines()) == 1
    crowded = bystander(
        "observe", counting(tmp_path / "b"), "--on-chip", "-w", "step..main@exit", status=1
    )
    assert "open at once" in crowded.stderr
    (tmp_path / "r").write_text("torn: always x < 100\n")
    (row,) = table("observe", elf, "--on-chip", "--rules", "r", status=1)
    assert row["verdict"] == "inconclusive" and "part of its variable" in row["reason"]


SELF_SERVING = """
#include "on_chip.h"
#include "soc.h"
#include <stdio.h>
volatile int x = 50;
__attribute__((noipa)) void step(int n) { while (n-- > 0) x = n; }
int main(void) {
    x = 0;
    int status = bystander_chip_start(SOC_OBSERVER);
    for (int i = 0; i < 6; i++) step(i);
    unsigned early = bystander_chip_acknowledge(SOC_OBSERVER);
    x = 99;
    bystander_chip_stop(SOC_OBSERVER);
    bystander_chip_statistics s = bystander_chip_read(SOC_OBSERVER, 0);
    unsigned late = bystander_chip_acknowledge(SOC_OBSERVER);
    printf("%d %u %u %u %u %u %u %u", status, early, late, (unsigned)s.count,
           (unsigned)s.min_cycles, (unsigned)s.max_cycles, (unsigned)s.sum_cycles,
           (unsigned)bystander_chip_bucket(SOC_OBSERVER, 0, s.min_cycles));
}
"""


@pytest.mark.parametrize(
    ("tap", "sim"), [("bus", "verilator"), ("retire", "verilator"), ("bus", "ghdl")]
)
def test_firmware_sets_and_reads_the_monitors_with_no_host(tmp_path, tap, sim):
    files = {"main.c": SELF_SERVING, **DRIVER}
    elf = firmware.build(tmp_path, files, "-O2", "-DPICOLIBC_INTEGER_PRINTF_SCANF")
    (tmp_path / "r").write_text("small: always x < 10\n")
    options = (elf, "step", "--rules", "r", "--tap", tap)
    assert [row["name"] for row in table("embed", *options, "-o", "out.elf")] == ["step", "small"]
    (row,) = table("observe", "out.elf", "-w", "step", "--tap", tap)
    expected = f"0 0 2 6 {row['min']} {row['max']} {row['total']} 1"
    assert simulator.run("out.elf", f"{sim}-chip").stdout == expected
    if sim == "ghdl":
        return
    assert simulator.run(elf, "verilator-chip").stdout.startswith("1 ")
    bystander("embed", *options, "-o", "out.elf", status=2)

    bystander("embed", *options, "-o", "table.c")
    files["on_chip_table.c"] = (tmp_path / "table.c").read_text()
    flags = ("-O2", "-DPICOLIBC_INTEGER_PRINTF_SCANF")
    assert (
        simulator.run(firmware.build(tmp_path, files, *flags), "verilator-chip").stdout == expected
    )
    files["main.c"] = SELF_SERVING.replace("x = 0;", "x = 0;" * 20)
    assert simulator.run(firmware.build(tmp_path, files, *flags), "verilator-chip").stdout[0] == "2"
    files["on_chip_table.c"] = files["on_chip_table.c"].replace("0x42594100", "0x42594200")
    assert simulator.run(firmware.build(tmp_path, files, *flags), "verilator-chip").stdout[0] == "6"


def test_firmware_cannot_start_a_comparison_behind_a_cache(tmp_path):
    elf = firmware.build(tmp_path, {"main.c": SELF_SERVING, **DRIVER}, "-O2")
    text = (BUILD / "lib/bystander/platforms/reference.platform").read_text()
    (tmp_path / "p.platform").write_text(
        "data_cache = write-through\n" + re.sub("(?m)^data_cache.*", "", text)
    )
    words = ("embed", elf, "--rules", "r", "--platform", "p.platform", "-o", "out.elf")
    (tmp_path / "r").write_text("small: always x < 10\n")
    assert "a cache hides" in bystander(*words, status=2).stderr
    (tmp_path / "r").write_text("still: never write x\n")
    bystander(*words)


def test_the_drone_recovers_only_with_its_monitor(tmp_path):
    folder = ROOT / "target" / "examples" / "drone"
    elf = firmware.build(tmp_path, {"drone.c": (folder / "drone.c").read_text(), **DRIVER}, "-O2")
    lost = bystander("observe", elf, "-w", "control", status=3)
    assert "no alarm" in lost.stderr
    bystander("embed", elf, "--rules", folder / "drone.rules", "-o", "guarded.elf")
    assert "recovered" in simulator.run("guarded.elf", "verilator-chip").stdout


def test_rtl_gives_monitors_to_a_users_soc(tmp_path):
    options = ("rtl", "--language", "verilog", "--monitors", 2, "--retire", "full")
    bystander(*options, "--bus", "ahb-lite", "-o", "out")
    (path,) = tmp_path.glob("out/*.v")
    assert "chip_monitor" in path.read_text()
    execute("yosys", "-q", "-p", f"read_verilog {path.name}", cwd=path.parent)
    assert "ahb-lite" in bystander(*options, "--bus", "wishbone", "-o", "other", status=2).stderr
