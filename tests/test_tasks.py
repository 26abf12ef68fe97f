# SPDX-License-Identifier: Apache-2.0
"""Tasks, jobs and interrupts, against the core's retirement log; and `sched --trace`."""

from pathlib import Path

import pytest

from support import ROOT, firmware, kernels, simulator
from support.tool import by_name, bystander, execute, setting, table

NAMES = ["fast", "middle", "slow"]


def observe(elf, *options, **more):
    arguments = ("observe", elf, "-w", "work", "-o", "run.trace", "--force", *options)
    return by_name(table(*arguments, **more))["work"]


def tasks(*options, status=0):
    return by_name(table("stats", "--tasks", "run.trace", *options, status=status))


def deadlines(text, status):
    Path("tasks.csv").write_text(f"task,deadline\n{text}")
    return tasks("--deadlines=tasks.csv", status=status)


def check_against_log(elf, names, *options):
    work = observe(elf, "--tap=retire", *options, env=simulator.logging_to("log"))
    log = simulator.read_log("log")
    cycles, execs = kernels.witness(elf, log, names)
    rows = tasks()
    handlers = [row for row in rows.values() if row["kind"] == "interrupt"]
    assert sum(int(row["cycles"]) for row in handlers) == cycles["interrupts"]
    assert {name: int(rows[name]["cycles"]) for name in names} == {n: cycles[n] for n in names}
    assert sum(int(row["cycles"]) for row in rows.values()) == len(log)
    assert int(work["calls"]) - int(work["unfinished"]) == len(execs) > 5
    found = (int(work["exec_min"]), int(work["exec_max"]), int(work["self_total"]))
    assert found == (min(execs), max(execs), sum(execs))
    return rows


@pytest.mark.parametrize("options", [(), ("--flow", "--set=wait_states=1")])
def test_every_cycle_has_one_owner(tmp_path, options):
    elf = kernels.periodic(tmp_path, lock=1)
    rows = check_against_log(elf, NAMES, *setting(interrupts=20000), *options)
    assert [rows[name]["priority"] for name in NAMES] == ["3", "2", "1"]
    assert {"irq12", "soc_timer_handler", "idle", "main"} <= set(rows)


def test_jobs_on_the_bus_tap(tmp_path):
    work = observe(kernels.periodic(tmp_path))
    rows = tasks()
    assert [rows[name]["jobs"] for name in NAMES] == ["17", "9", "5"]  # One more, at creation.
    assert work["unfinished"] == "0"
    assert int(work["max"]) > int(work["exec_max"]) + 4000
    slow = rows["slow"]
    delays = {w[2]: int(w[4]) for w in map(str.split, slow["worst_job"].split("; "))}
    assert set(delays) == {"fast", "middle", "soc_timer_handler"}
    assert sum(delays.values()) == int(slow["response_max"]) - int(slow["exec_max"])
    assert rows["fast"]["preemptions"] == "0" != slow["preemptions"]
    switched = [row["name"] for row in table("events", "run.trace") if row["kind"] == "switch"]
    assert switched[:5] == [*NAMES, "idle", "fast"]

    Path("tasks.csv").write_text("task,deadline\nfast,20000\nslow,20000\n")
    rows = tasks("--deadlines", "tasks.csv", status=1)
    assert (rows["fast"]["misses"], rows["slow"]["misses"]) == ("0", "4")


def test_sched_against_a_trace(tmp_path):
    observe(kernels.periodic(tmp_path))

    def sched(text, *options, status):
        Path("tasks.csv").write_text(text)
        return table("sched", "tasks.csv", "--trace", "run.trace", *options, status=status)

    periods = "task,period,wcet\nfast,20000,{}\nmiddle,40000,\nslow,80000,\n"
    for row in sched(periods.format(""), status=0):
        assert row["model"] == "holds"
        assert int(row["observed"]) <= int(row["response"]) < 2 * int(row["observed"])
    assert "wcet is 100" in sched(periods.format(100), status=1)[0]["note"]
    assert "early" in sched("task,period\nfast,40000\n", status=1)[0]["note"]
    assert "before 'fast'" in sched("task,period\nslow,80000\nfast,20000\n", status=1)[0]["note"]
    Path("tasks.csv").write_text("task,period\nfats,9\n")
    assert "'fast'" in bystander("sched", "tasks.csv", "--trace=run.trace", status=2).stderr


@pytest.mark.parametrize("policy", ["fp", "edf"])
def test_added_load_misses_nothing_in_a_cheddar_set(tmp_path, policy):
    observe(kernels.periodic(tmp_path), *setting(interrupts=2000))
    Path("tasks.csv").write_text("task,period\nslow,80000\n")
    command = ("sched", "tasks.csv", "--trace=run.trace", "--policy", policy, "--force")
    (first,) = table(*command, "-o", "set.xmlv3")
    (again,) = table("sched", "set.xmlv3")
    assert (again["task"], again["response"]) == ("slow", first["response"])
    assert ("only load" in bystander(*command, "--unit=10", "-o", "set.xmlv3").stderr) == (
        policy == "edf"
    )
    if policy == "fp":
        text = Path("set.xmlv3").read_text().replace("<!--added load-->", "")
        Path("plain.xmlv3").write_text(text)
        assert len(table("sched", "plain.xmlv3", "--unit=10")) > 3


def test_cheddar_event_table(tmp_path):
    observe(kernels.periodic(tmp_path))
    Path("tasks.csv").write_text("task,period\nfast,20000\nmiddle,40000\nslow,80000\n")

    def compare(schedule, status):
        events = [
            f"<time_unit>{unit}</time_unit><time_unit_event><type_of_event>RUNNING_TASK"
            f'</type_of_event><running_task ref="id_{4 + "fms".index(task)}"/></time_unit_event>'
            for unit, task in enumerate(schedule)
        ]
        Path("table.xml").write_text(f"<event_table>{''.join(reversed(events))}</event_table>")
        options = ("--trace=run.trace", "--events=table.xml", "--unit=5000", "--start=20000")
        return table("sched", "tasks.csv", *options, status=status)

    assert compare("fmmsfss", 0) == []
    assert [list(row.values()) for row in compare("fssmfss", 1)] == [
        ["1", "2", "slow", "middle"],
        ["3", "3", "middle", "slow"],
    ]


def test_without_dwarf_calls_are_still_timed(tmp_path):
    elf = kernels.periodic(tmp_path)
    whole = observe(elf)
    execute(f"{firmware.PREFIX}strip", "--strip-debug", elf)
    assert observe(elf) == whole
    unnamed = [row for row in tasks().values() if row["kind"] == "task"]
    assert len(unnamed) == 5
    assert all(row["jobs"] == "" and "no jobs" in row["note"] for row in unnamed)
    assert int(observe(elf, "--kernel=none", status=1)["unfinished"]) > 0


def test_a_damaged_trace_loses_no_cycle(tmp_path):
    observe(kernels.periodic(tmp_path, cycles=3_000_000))
    whole = tasks()
    content = bytearray(Path("run.trace").read_bytes())
    content[-3000] ^= 0xFF
    Path("run.trace").write_bytes(content)
    rows = tasks(status=1)
    assert int(rows["(unknown)"]["cycles"]) > 0
    assert sum(int(r["cycles"]) for r in rows.values()) == sum(
        int(r["cycles"]) for r in whole.values()
    )
    for name in NAMES:
        assert int(rows[name]["response_max"]) <= int(whole[name]["response_max"])
    later = [row for row in deadlines("fast,20000\n", 1).values() if "this is fast" in row["note"]]
    assert [(row["misses"], "not judged" in row["note"]) for row in later] == [("", True)]
    Path("tasks.csv").write_text("task,period\nfast,20000\n")
    assert table("sched", "tasks.csv", "--trace=run.trace", status=1)[0]["model"] == "unsure"


# A kernel that switches by a call, inside its timer interrupt too, as Zephyr and RTEMS do.
PROMOTED = """
#include "kernel.h"
static kernel_task self, other;
static void run(void *unused) { for (;;) { kernel_wait(1); work(9); } }
int main(void) {
    kernel_start(&self, "main", 1);
    kernel_create(&other, "other", 2, run, 0, stacks[0], sizeof *stacks);
    for (int i = 0; i < 20; i++) {
        if (i == 10) other.base_priority = other.priority = 7;
        kernel_signal(&other, 1);
    }
}
"""


@pytest.mark.parametrize("enums", ["-fno-short-enums", "-fshort-enums"])
def test_a_priority_is_the_latest_and_a_state_may_be_a_byte(tmp_path, enums):
    observe(kernels.build(tmp_path, PROMOTED, enums))
    row = tasks()["other"]
    assert (row["priority"], row["jobs"]) == ("7", "21")


TRADED = """
#include "kernel.h"
static kernel_task self, a, b;
static void run(void *unused) { for (;;) { kernel_wait(1); work(300); } }
int main(void) {
    kernel_start(&self, "main", 9);
    kernel_create(&a, "a", 1, run, 0, stacks[0], sizeof *stacks);
    kernel_create(&b, "b", 1, run, 0, stacks[1], sizeof *stacks);
    for (int i = 0; i < 8; i++) {
        kernel_sleep_until(soc_time() + 9000);
        a.base_priority = a.priority = 2 + i % 2;
        b.base_priority = b.priority = 3 - i % 2;
        kernel_signal(&a, 1);
        kernel_signal(&b, 1);
    }
    kernel_sleep_until(soc_time() + 9000);
}
"""


def test_a_job_is_not_judged_by_a_later_priority(tmp_path):
    """The two trade priorities between jobs, and the more urgent always runs first."""
    observe(kernels.build(tmp_path, TRADED))
    rows = tasks()
    assert [(rows[name]["priority"], rows[name]["blocking_max"]) for name in "ab"] == [
        ("3", "0"),
        ("2", "0"),
    ]


# `high` waits for a mutex that `low` holds, and `middle` runs meanwhile.
CONTENDED = """
#include "kernel.h"
static kernel_task self, high, middle, low;
static kernel_mutex mutex;
__attribute__((noipa)) void lock(void) { kernel_lock(&mutex); __asm__ volatile(""); }
static void run_high(void *unused) { kernel_wait(1); lock(); kernel_unlock(&mutex); }
static void run_middle(void *unused) { kernel_wait(1); CHANGE; work(3000); }
static void run_low(void *unused) {
    lock();
    kernel_signal(&high, 1);
    kernel_signal(&middle, 1);
    work(1000);
    kernel_unlock(&mutex);
}
int main(void) {
    kernel_start(&self, "main", 9);
    kernel_create(&high, "high", 5, run_high, 0, stacks[0], sizeof *stacks);
    kernel_create(&middle, "middle", 3, run_middle, 0, stacks[1], sizeof *stacks);
    kernel_create(&low, "low", 1, run_low, 0, stacks[2], sizeof *stacks);
    kernel_sleep_until(60000);
}
"""


def delays(row):
    return {(w[0], w[2]): int(w[4]) for w in map(str.split, row["worst_job"].split("; "))}


@pytest.mark.parametrize("changed", ["middle.base_priority = 7", "high.base_priority = 2"])
def test_a_priority_that_changes_within_a_job_counts_at_once(tmp_path, changed):
    observe(kernels.build(tmp_path, CONTENDED, "-DKERNEL_INHERITANCE=0", f"-DCHANGE={changed}"))
    rows = tasks()
    found = delays(rows["high"])
    assert found["blocked", "middle"] < 200 and found["preempted", "middle"] > 9000
    assert f"up to {found['blocked', 'middle']} " in rows["high"]["inversions"]
    assert int(rows["high"]["blocking_max"]) == found["blocked", "middle"] + found["blocked", "low"]
    assert rows[changed.split(".")[0]]["priority"] == changed[-1]


def test_sched_heeds_every_priority_that_a_task_had(tmp_path):
    change = "middle.base_priority = 7; work(9); *(volatile unsigned *)&middle.base_priority = 3"
    observe(kernels.build(tmp_path, CONTENDED, f"-DCHANGE={change}"))
    Path("tasks.csv").write_text("task,period\nhigh,90000\nmiddle,90000\n")
    row = table("sched", "tasks.csv", "--trace=run.trace", status=1)[0]
    assert "before 'middle'" in row["note"]


def test_inheritance_is_no_change_of_priority(tmp_path):
    """The second profile has only the member that inherits, as Zephyr's has."""
    elf = kernels.build(tmp_path, CONTENDED, "-DCHANGE=")
    observe(elf)
    by_base = tasks()
    assert delays(by_base["middle"])["blocked", "low"] > 3000
    profile = (ROOT / "host/timeline/profiles/example.profile").read_text()
    profile = profile.replace("base_priority", "priority")
    Path("my.profile").write_text(profile.replace("mutex = 2", "mutex_inside = lock"))
    observe(elf, "--kernel=my.profile")
    assert tasks() == by_base


SWAP = """
    .globl swap
    .type swap, @function
swap:
    addi sp, sp, -112
    .irp r, 1,8,9,18,19,20,21,22,23,24,25,26,27
    sw x\\r, 4 * \\r(sp)
    .endr
    sw sp, 0(a0)
    lw sp, 0(a1)
    .irp r, 1,8,9,18,19,20,21,22,23,24,25,26,27
    lw x\\r, 4 * \\r(sp)
    .endr
    addi sp, sp, 112
    ret
    .size swap, . - swap
"""
BY_CALL = """
void swap(void **from, void **to);
static void turn(void) {
    TASK *old = CURRENT;
    int n = threads[0].STATE == 0 ? 0 : 1;
    if (old != &threads[n]) { CURRENT = &threads[n]; swap(&old->sp, &threads[n].sp); }
}
SOC_HANDLER void soc_timer_handler(void) {
    uint32_t pc = SOC_CSR_READ(mepc), status = SOC_CSR_READ(mstatus);
    soc_set_timer(soc_time() + 9000);
    threads[0].STATE = 0;
    turn();
    SOC_CSR_WRITE(mepc, pc); SOC_CSR_WRITE(mstatus, status);
}
static void high(void) {
    for (;;) {
        SOC_CSR_SET(mstatus, 8); work(300); SOC_CSR_CLEAR(mstatus, 8);
        /* As when a wait for the other's end times out. */
        void *volatile *head = &threads[1].LIST, *empty = *head;
        *head = &threads[0]; *head = empty;
        threads[0].STATE = 4; turn();
    }
}
static void low(void) { SOC_CSR_SET(mstatus, 8); for (int i = 0; i < 5; i++) work(4000); exit(0); }
int main(void) {
    SOC_CSR_CLEAR(mstatus, 8);
    for (int n = 0; n < 2; n++) {
        volatile TASK *t = &threads[n];
        t->STATE = 4; CREATE(t, n); t->STATE = 0;
        void **frame = t->sp = stacks[n + 1] - 112;
        frame[1] = n ? low : high;
    }
    CURRENT = &MAIN;
    soc_set_timer(9000); SOC_CSR_SET(mie, SOC_MIE_TIMER);
    turn();
}
"""
SHAPES = {
    "Zephyr": """
        typedef struct k_thread { struct { union { struct { signed char prio; }; };
            volatile unsigned char thread_state; } base; void *sp;
            struct { struct { void *head; } waitq; } join_queue; char name[8]; } TASK;
        TASK threads[2], z_main_thread, z_idle_threads[1];
        struct { int other; struct { int nested; TASK *volatile current; } cpus[1]; } _kernel;
        #define CURRENT _kernel.cpus[0].current
        #define MAIN z_main_thread
        #define STATE base.thread_state
        #define LIST join_queue.waitq.head
        #define CREATE(t, n) t->join_queue.waitq.head = (void *)&t->join_queue.waitq; \\
            t->base.prio = n ? 7 : -2; t->name[0] = 'A' + n""",
    "RTEMS": """
        typedef struct _Thread_Control { struct { union { unsigned name_u32; } name; } Object;
            volatile unsigned current_state; struct { long long priority; } Real_priority; void *sp;
            struct { union { struct { struct { void *next; } Node; } Head;
                struct { void *fill; struct { void *next; } Node; } Tail; } Chain;
            } Post_switch_actions; } TASK;
        TASK threads[2], _Thread_Information;
        struct { struct { int level; TASK *volatile executing; } per_cpu; } _Per_CPU_Information[1];
        #define CURRENT _Per_CPU_Information[0].per_cpu.executing
        #define MAIN _Thread_Information
        #define STATE current_state
        #define LIST Post_switch_actions.Chain.Head.Node.next
        #define CREATE(t, n) t->Post_switch_actions.Chain.Head.Node.next = \\
            (void *)&t->Post_switch_actions.Chain.Tail.Node; \\
            t->Real_priority.priority = n ? 14 : -4; \\
            t->Object.name.name_u32 = 'A   ' + (n << 24)""",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_switch_by_a_call(tmp_path, shape):
    files = {"main.c": kernels.PRELUDE + SHAPES[shape] + BY_CALL, "swap.S": SWAP}
    elf = firmware.build(tmp_path, files, "-O2", "-Wno-multichar")
    rows = check_against_log(elf, ["A", "B"])
    assert (rows["A"]["priority"], rows["B"]["priority"]) == ("-2", "7")
    assert int(rows["A"]["jobs"]) == int(rows["soc_timer_handler"]["jobs"]) + 1
    assert rows["B"]["jobs"] == "1"
    assert shape in bystander("stats", "--tasks", "run.trace").stdout


def test_no_jobs_without_the_member_that_shows_creation(tmp_path):
    """Zephyr's queues may be trees. Its threads are ready when they are all zeros."""
    source = (SHAPES["Zephyr"] + BY_CALL).replace("head", "root")
    elf = firmware.build(tmp_path, {"main.c": kernels.PRELUDE + source, "swap.S": SWAP}, "-O2")
    assert observe(elf)["unfinished"] == "0"
    rows = [row for row in tasks().values() if row["kind"] == "task"]
    assert len(rows) == 2
    assert all(row["jobs"] == "" and "join_queue.waitq.head" in row["note"] for row in rows)


def test_a_profile_of_ones_own(tmp_path):
    elf = kernels.periodic(tmp_path, "-Dkernel_start=boot")
    assert int(observe(elf, status=1)["unfinished"]) > 0
    Path("my.profile").write_bytes(b"# Mine\r\nCurrent = kernel_current\r\nadopts_main = yes\r\n")
    assert observe(elf, "--kernel=my.profile")["unfinished"] == "0"
    assert "gives no 'task'" in next(r for r in tasks().values() if r["kind"] == "task")["note"]
    Path("my.profile").write_text("curent = kernel_current\n")
    assert (
        "'current'" in bystander("observe", elf, "--tasks", "--kernel=my.profile", status=2).stderr
    )


@pytest.mark.parametrize("inlining", ["noinline", "always_inline"])
def test_a_mutex_told_by_a_function(tmp_path, inlining):
    source = kernels.PERIODIC.replace("kernel_lock(", "lock(").replace(
        "static void run(",
        f"""volatile int contended;
        static inline __attribute__(({inlining})) void contend(void) {{ contended++; }}
        static void lock(kernel_mutex *m) {{ if (m->owner) contend(); kernel_lock(m); }}
        static void run(""",
    )
    elf = kernels.build(tmp_path, source, "-DLOCK=1", "-DCYCLES=335000")
    observe(elf)
    by_state = tasks()
    assert int(by_state["fast"]["blocking_max"]) > 1000
    profile = (ROOT / "host/timeline/profiles/example.profile").read_text()
    Path("my.profile").write_text(profile.replace("mutex = 2", "mutex_after = contend"))
    observe(elf, "--kernel=my.profile")
    if inlining == "noinline":
        assert tasks() == by_state
    else:
        fast = tasks()["fast"]
        assert (fast["cycles"], fast["jobs"]) == (by_state["fast"]["cycles"], "")
        assert "contend was inlined" in fast["note"]
        Path("tasks.csv").write_text("task,deadline\nfast,1s\n")
        assert (
            "no jobs" in bystander("stats", "run.trace", "--deadlines=tasks.csv", status=1).stderr
        )


def test_nested_interrupts_with_no_kernel(tmp_path):
    source = """
    SOC_HANDLER void soc_timer_handler(void) {
        uint32_t pc = SOC_CSR_READ(mepc), status = SOC_CSR_READ(mstatus);
        soc_set_timer(soc_time() + 20000);
        SOC_CSR_SET(mstatus, 8);
        for (int i = 0; i < 2000; i++) __asm__ volatile("");
        SOC_CSR_WRITE(mstatus, status); SOC_CSR_WRITE(mepc, pc);
    }
    int main(void) {
        soc_set_timer(5000); SOC_CSR_SET(mie, SOC_MIE_TIMER);
        for (int i = 0; i < 9; i++) work(2000);
    }"""
    elf = firmware.build(tmp_path, {"main.c": kernels.PRELUDE + source}, "-O2")
    rows = by_name(table("observe", elf, "--tasks", "--tap=retire", *setting(interrupts=20000)))
    timer = rows["soc_timer_handler"]
    assert int(timer["preemptions"]) > int(timer["jobs"]) > 3
    assert int(timer["exec_max"]) - int(timer["exec_min"]) < 10
    assert int(timer["response_max"]) > int(timer["exec_max"]) + 30
    assert rows["irq12"]["preemptions"] == "0"
    check_against_log(elf, [], *setting(interrupts=20000))


def test_a_task_structure_within_another_is_watched(tmp_path):
    source = kernels.PERIODIC.replace(
        ", tasks[2];", "; static struct { int n; kernel_task all[2]; } app;"
    )
    source = source.replace("&tasks[", "&app.all[")
    observe(kernels.build(tmp_path, source, "-DLOCK=0", "-DCYCLES=335000"))
    rows = tasks()
    assert [rows[name]["jobs"] for name in NAMES] == ["17", "9", "5"]


# Two tasks have one name, and only the second is slow. The first is then created anew.
NAMESAKES = """
#include "kernel.h"
static kernel_task self, one, two;
static void run(void *rounds) { for (int i = 0; i < 3; i++) { kernel_wait(1); work((int)rounds); } }
__attribute__((noipa)) void drive(kernel_task *task) {
    for (int i = 0; i < 3; i++) { kernel_sleep_until(soc_time() + 30000); kernel_signal(task, 1); }
}
__attribute__((noipa)) void begin(void) { __asm__ volatile(""); }
int main(void) {
    kernel_start(&self, "main", 1);
    kernel_create(&one, "worker", 2, run, (void *)10, stacks[0], sizeof *stacks);
    kernel_create(&two, "worker", 2, run, (void *)3000, stacks[1], sizeof *stacks);
    begin();
    drive(&one);
    drive(&two);
    kernel_create(&one, "worker", 2, run, (void *)10, stacks[0], sizeof *stacks);
    drive(&one);
}
"""


def test_a_name_covers_all_tasks_that_bear_it(tmp_path):
    observe(kernels.build(tmp_path, NAMESAKES))
    rows = deadlines("worker,5000\n", status=1)
    assert (rows["worker"]["misses"], rows["worker#2"]["misses"]) == ("0", "3")
    assert deadlines("worker,5000\nworker#2,20000\n", status=0)["worker#2"]["misses"] == "0"

    names = {"all": "worker", "first": '"worker#1"', "second": '"worker#2"'}
    rules = (f"{rule}: response(task {name}) <= 5000\n" for rule, name in names.items())
    Path("my.rules").write_text("".join(rules))
    verdicts = table("check", "my.rules", "run.trace", status=1)
    assert [(v["triggers"], v["failures"]) for v in verdicts] == [
        ("12", "3"),
        ("8", "0"),
        ("4", "3"),
    ]

    Path("tasks.csv").write_text("task,period,blocking\nworker,30000,1000\n")
    (row,) = table("sched", "tasks.csv", "--trace=run.trace", status=1)
    assert row["model"] == "unsure" and "'worker#2'" in row["note"]


def test_no_deadline_passes_over_jobs_from_before_a_trigger(tmp_path):
    """Only the last task is seen to be created. The slow one goes by its structure."""
    observe(kernels.build(tmp_path, NAMESAKES), "--start=enter begin")
    rows = deadlines("worker,5000\n", status=1)
    assert rows["worker"]["misses"] == "0" and "not judged" in rows["two"]["note"]
    done = bystander("report", "run.trace", "--deadlines=tasks.csv", "-o", "page.html", status=1)
    assert "not judged" in done.stderr and "No job was seen" not in Path("page.html").read_text()
    assert deadlines("worker,5000\none,5000\ntwo,5000\nself,\n", status=1)["two"]["misses"] == "2"
    deadlines("worker,5000\none,5000\ntwo,\nself,\n", status=0)
    assert "not judged" in deadlines("one,5000\n", status=1)["worker"]["note"]
    Path("my.rules").write_text("quick: response(task worker) <= 5000\n")
    assert table("check", "my.rules", "run.trace", status=1)[0]["verdict"] == "inconclusive"
