# SPDX-License-Identifier: Apache-2.0
"""On cores with no trap flags, a fault's time stays in `exec`, and an interrupt's does not."""

from collections import Counter
from pathlib import Path

import pytest

from support import firmware, guests, kernels, simulator, suites
from support.tool import by_name, bystander, parse_csv, table
from support.trial import agrees
from test_tasks import SWAP

PROGRAM = r"""
#include "soc.h"
#define APART __attribute__((noipa))
#define TRAP __attribute__((interrupt, aligned(4), used))
volatile int sink, cells[4];
static inline __attribute__((always_inline)) void skip(void) {
    SOC_CSR_WRITE(mepc, SOC_CSR_READ(mepc) + 4);
}
static inline __attribute__((always_inline)) void acknowledge(void) {
    SOC_REG(SOC_PLIC_CLAIM) = SOC_REG(SOC_PLIC_CLAIM);
}
/* Each load is misaligned. A handler skips it, or mends its address in t6. */
APART void faulty(void) {
    __asm__ volatile("mv t6, %0; nop; lw t5, 0(t6); nop" : : "r"((char *)cells + 1) : "t5", "t6");
}
APART void busy(void) { for (int i = 0; i < 100; i++) cells[i & 3] = sink; }
HANDLERS
int main(void) {
    INSTALL;
    SOC_CSR_CLEAR(mstatus, 8);
    for (int i = 0; i < FAULTS; i++) faulty();
    SOC_CSR_SET(mstatus, 8);
    for (int i = 0; i < 5; i++) busy();
    SOC_CSR_CLEAR(mstatus, 8);
}
"""
MEND = '__asm__ volatile("andi t6, t6, -4")'
STUB = r"""void trap(void);
__asm__(".text; .balign 4; .type trap, @function; trap: addi sp, sp, -128\n"
    ".irp n, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31; sw x\\n, 4 * \\n(sp); .endr\n"
    "mv a0, sp; call serve\n"
    ".irp n, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31; lw x\\n, 4 * \\n(sp); .endr\n"
    "addi sp, sp, 128; mret; .size trap, . - trap");
"""
HANDLERS = {
    "own-skips": "SOC_HANDLER void soc_exception_handler(void) { skip(); }",
    "own-mends": f"SOC_HANDLER void soc_exception_handler(void) {{ {MEND}; }}",
    "sign-skips": """TRAP void trap(void) {
        if ((int)SOC_CSR_READ(mcause) < 0) acknowledge(); else { skip(); sink++; } }""",
    "switch-mends": f"""TRAP void trap(void) {{
        switch (SOC_CSR_READ(mcause)) {{
        case 4: {MEND}; sink = SOC_CSR_READ(mtval); sink++; break;
        case 0x8000000b: acknowledge(); sink++; break;
        default: for (;;);
        }} }}""",
    "blind-skips": "TRAP void trap(void) { skip(); }",
    "blind-mends": f"TRAP void trap(void) {{ {MEND}; sink++; }}",
    "opaque-skips": """volatile int cause;
        TRAP void trap(void) {
            cause = SOC_CSR_READ(mcause);
            if (sink) sink++;
            if (cause < 0) acknowledge(); else skip(); }""",
    "late-sign-skips": """TRAP void trap(void) {
        if (cells[3] > 99) sink = 0;
        if ((int)SOC_CSR_READ(mcause) < 0) acknowledge(); else { skip(); sink++; } }""",
    "blind-late-skips": "TRAP void trap(void) { if (cells[3] > 99) sink = 0; skip(); }",
    "blind-late-mends": f"TRAP void trap(void) {{ if (cells[3] > 99) sink = 0; {MEND}; }}",
    "frame-mends": STUB
    + """APART void serve(unsigned *frame) {
        if (cells[3] > 99) sink = 0;
        if ((int)SOC_CSR_READ(mcause) < 0) acknowledge(); else { frame[31] &= -4; sink++; } }""",
    "blind-frame-mends": STUB + "APART void serve(unsigned *frame) { frame[31] &= -4; }",
    "own-longjmp": """#include <setjmp.h>
        jmp_buf out;
        SOC_HANDLER void soc_exception_handler(void) { longjmp(out, 1); }
        APART void attempt(void) { if (!setjmp(out)) faulty(); }
        #define faulty attempt""",
}
# Nothing in these shows which way a trap was served.
UNTOLD = {
    "table-skips": """static void on_fault(void) { skip(); }
        static void on_interrupt(void) { acknowledge(); }
        void (*volatile serve[])(void) = {on_fault, on_interrupt};
        TRAP void trap(void) { serve[SOC_CSR_READ(mcause) >> 31](); }""",
    "poll-skips": """TRAP void trap(void) {
        if (SOC_CSR_READ(mip) >> 11) acknowledge(); else skip(); }""",
    "poll-mends": f"""TRAP void trap(void) {{
        if (SOC_CSR_READ(mip) >> 11) acknowledge(); else {MEND}; }}""",
    "blind-indexed-frame": STUB
    + "volatile int n = 31; APART void serve(unsigned *frame) { frame[n] &= -4; }",
}
# None of these tests the cause with a branch, and none can do anything about a fault.
ORDINARY = {
    "leaf": "TRAP void trap(void) { acknowledge(); if (cells[3] > 99) sink = 0; }",
    "calls": """APART void tick(void) { acknowledge(); }
        void (*volatile hook)(void) = tick;
        TRAP void trap(void) { if (cells[3] > 99) tick(); else hook(); }""",
    "nests": """APART void tick(void) { acknowledge(); }
        TRAP void trap(void) {
            unsigned pc = SOC_CSR_READ(mepc), status = SOC_CSR_READ(mstatus);
            tick();
            SOC_CSR_SET(mstatus, 8);
            SOC_CSR_WRITE(mstatus, status);
            SOC_CSR_WRITE(mepc, pc); }""",
    "table": """static void on_interrupt(void) { acknowledge(); }
        void (*volatile serve[16])(void) = {[11] = on_interrupt};
        TRAP void trap(void) { serve[SOC_CSR_READ(mcause) & 15](); }""",
    "scheduler": r"""void trap(void);
        void *frames[2], **volatile current = frames;
        APART void choose(void) { acknowledge(); current = &frames[sink]; }
        __asm__(".text; .balign 4; .type trap, @function; trap: addi sp, sp, -128\n"
            ".irp n, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31; sw x\\n, 4 * \\n(sp); .endr\n"
            "csrr t0, mepc; sw t0, 0(sp); lw t0, current; sw sp, 0(t0); call choose\n"
            "lw t0, current; lw sp, 0(t0); lw t0, 0(sp); csrw mepc, t0\n"
            ".irp n, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31; lw x\\n, 4 * \\n(sp); .endr\n"
            "addi sp, sp, 128; mret; .size trap, . - trap");""",
    "stub": STUB + "APART void serve(unsigned *frame) { acknowledge(); cells[3] = frame[10]; }",
}
TAPS = {"vexriscv-min": ("bus", "retire"), "vexriscv": ("retire",)}


def trial_of(folder, name, platform, optimization="-O2"):
    simulator.require(platform)
    install = "SOC_CSR_WRITE(mtvec, trap)" * (not name.startswith("own"))
    source = PROGRAM.replace("HANDLERS", (HANDLERS | UNTOLD | ORDINARY)[name])
    source = source.replace("INSTALL", install).replace("FAULTS", "0" if name in ORDINARY else "5")
    elf = firmware.build(folder, {"main.c": source}, optimization, platform=platform)
    trial = guests.GuestTrial(elf, platform, interrupts=0 if name.startswith("blind") else 60_000)
    traps = Counter(step.trap for step in trial.steps("retire"))
    assert traps["exception"] == (0 if name in ORDINARY else 5)
    assert (traps["interrupt"] > 3) != name.startswith("blind")
    return trial


@pytest.mark.parametrize("platform", TAPS)
@pytest.mark.parametrize("name", [*HANDLERS, *ORDINARY])
def test_a_fault_stays_in_and_an_interrupt_does_not(tmp_path, name, platform):
    unoptimized = platform == "vexriscv" and name in ("sign-skips", "frame-mends", "calls", "nests")
    trial = trial_of(tmp_path, name, platform, "-O0" if unoptimized else "-O2")
    for tap in TAPS[platform]:
        trial.check(["attempt" if "longjmp" in name else "faulty", "busy", "main"], tap)


@pytest.mark.parametrize("name", UNTOLD)
def test_a_cause_that_cannot_be_told_costs_only_the_exec(tmp_path, name):
    trial = trial_of(tmp_path, name, "vexriscv-min")
    for tap in TAPS["vexriscv-min"]:
        done = trial.observe(["faulty", "busy"], tap, status=1)
        assert "an interrupt or an exception" in done.stderr
        timeline, watched = trial.timeline(tap), trial.selected(["faulty", "busy"])
        assert trial.events(status=1) == timeline.event_rows(watched)
        rows, expected = parse_csv(done.stdout), timeline.stats(watched)
        # The retire port shows an instruction that is skipped.
        shown = tap == "retire" and "skips" in name
        assert bool(by_name(rows)["faulty"]["exec_max"]) == shown
        for row in rows:
            for key, value in expected[trial.address(row)].items():
                assert agrees(row[key], value) or (key[:4] in ("exec", "self") and not row[key])
    tasks = ("observe", trial.elf, "--tasks", "--platform", "vexriscv-min")
    assert "an interrupt or an exception" in bystander(*tasks, status=1).stderr


def test_no_analysis_of_interrupts_passes_over_an_open_trap(tmp_path):
    trial = trial_of(tmp_path, "poll-mends", "vexriscv-min")
    shown = bystander(
        "observe",
        trial.elf,
        "--platform",
        "vexriscv-min",
        "--tasks",
        "-o",
        "t",
        "--set",
        "interrupts=60000",
        "-w",
        "busy",
        "--format",
        "csv",
        status=1,
    )
    for row in parse_csv(shown.stdout):
        assert row["cycles"] == row["cpu_percent"] == row["exec_max"] == ""
    Path("r").write_text("late: elapsed(interrupt) <= 1\ncalls: exec(busy) <= 1")
    assert [row["verdict"] for row in table("check", "r", "t", status=1)] == ["inconclusive"] * 2
    # With no load, every trap comes outside the watched calls.
    bystander("observe", trial.elf, "--platform", "vexriscv-min", "-w", "busy", "-o", "quiet")
    assert "an interrupt or an exception" in bystander("stats", "quiet", "--tasks", status=1).stderr


def test_a_suite_needs_no_exec_times():
    simulator.require("vexriscv-min")
    source = PROGRAM[: PROGRAM.index("int main")].replace("HANDLERS", UNTOLD["poll-mends"])
    source += """void initialization(void) { SOC_CSR_WRITE(mtvec, trap); }
        void benchmarked_code(void) { faulty(); faulty(); }"""
    suites.write(source, "watch=faulty")
    rows = by_name(suites.run("--platform", "vexriscv-min"))
    whole = by_name(table("stats", next(Path("out").glob("*/*.trace")), status=1))
    for name, count in (("benchmarked_code", "3"), ("faulty", "6")):
        assert (rows[name]["status"], rows[name]["samples"]) == ("ok", count)
        assert rows[name]["max"] == whole[name]["max"] and whole[name]["exec_max"] == ""


PREEMPTED = """#include "kernel.h"
volatile int a, b, done; volatile unsigned long long wide = 0x100000001;
__attribute__((noipa)) void spin(void) { for (unsigned i = 0; i < 3000; i++) {
    a = i;
    wide = i * 0x100000001ULL;
    b = i;
} }
static void slow(void *unused) { spin(); done = 1; kernel_sleep_until(-1ULL); }
int main(void) {
    static kernel_task self, other;
    kernel_start(&self, "main", 9);
    kernel_create(&other, "slow", 1, slow, 0, stacks[0], sizeof *stacks);
    for (int n = 0; !done; n++) kernel_sleep_until(soc_time() + 1500 + n);
}
"""


@pytest.mark.parametrize("tap", TAPS["vexriscv-min"])
def test_task_switches_lose_no_call_line_or_half(tmp_path, tap):
    platform = "vexriscv-min"
    simulator.require(platform)
    source = kernels.PRELUDE + PREEMPTED
    kernel = [f"-I{kernels.KERNEL}", kernels.KERNEL / "kernel.c", kernels.KERNEL / "switch.S"]
    elf = firmware.build(tmp_path, {"main.c": source}, "-O2", *kernel, platform=platform)
    command = ("observe", elf, "--platform", platform, "--tap", tap)
    spin = table(*command, "-w", "spin")[0]
    assert spin["unfinished"] == "0" and int(spin["exec_max"]) < int(spin["max"]) / 2
    bystander(*command, "-w", "wide", "-o", "t")
    values = [int(row["value"]) for row in table("events", "t") if row["kind"] == "write"]
    assert values == [i * 0x100000001 for i in range(3000)]
    line = f"main.c:{source.splitlines().index('    b = i;') + 1}"
    if tap == "bus":
        assert "did not show whether" in bystander(*command, "-w", line, status=1).stderr
    else:
        assert table(*command, "-w", line)[0]["calls"] == "3000"


# These follow the kernel's mret, so a switch to them can land on the core's prefetch.
AFTER_MRET = """
.text
.macro function name; .globl \\name; .type \\name, @function; \\name:; .endm
function pad; .rept PAD; nop; .endr; ret; .size pad, . - pad
function near; BODY; .size near, . - near
"""
BODIES = {
    "starts": "li a0, 9; j slow",
    "yields": "ecall; ret",
    "spins": "1: addi a0, a0, -1; bnez a0, 1b; ret",
}
BESIDE = """#include "kernel.h"
volatile int done;
void near(int), pad(void);
void slow(void *unused) {
    for (int i = 0; i < 6; i++) { if (!STARTS) near(900); work(400); }
    done = 1;
    kernel_sleep_until(-1ULL);
}
int main(void) {
    static kernel_task self, other;
    pad();
    kernel_start(&self, "main", 9);
    kernel_create(&other, "slow", 1, STARTS ? (void *)near : slow, 0, stacks[0], sizeof *stacks);
    for (int n = 0; !done; n++) kernel_sleep_until(soc_time() + 4000 + n);
}
"""


@pytest.mark.parametrize("pad", range(3))
@pytest.mark.parametrize("body", BODIES)
def test_a_switch_may_land_on_the_prefetch(tmp_path, body, pad):
    simulator.require("vexriscv-min")
    switch = (kernels.KERNEL / "switch.S").read_text() + AFTER_MRET.replace("BODY", BODIES[body])
    files = {"main.c": kernels.PRELUDE + BESIDE, "switch.S": switch}
    flags = (f"-DPAD={pad}", f"-DSTARTS={body == 'starts':d}", f"-I{kernels.KERNEL}")
    kernel = kernels.KERNEL / "kernel.c"
    elf = firmware.build(tmp_path, files, "-O2", "-g3", *flags, kernel, platform="vexriscv-min")
    for watched in (["work", "near"], ["work", "near", "slow", "kernel_*"]):
        command = ("observe", elf, "--platform", "vexriscv-min", "--format=csv", "-w", *watched)
        # The fetches do not show at which of the loop's two words it resumes.
        open_question = (body, pad) == ("spins", 0)
        bus = parse_csv(bystander(*command, status=int(open_question)).stdout)
        retire = parse_csv(bystander(*command, "--tap", "retire").stdout)
        for column in ["calls"] if open_question else ["calls", "unfinished"]:
            assert [row[column] for row in bus] == [row[column] for row in retire]
        assert (by_name(bus)["work"]["calls"], by_name(bus)["work"]["unfinished"]) == ("6", "0")


# Two tasks take turns at each tick. PicoRV32 keeps the place of resumption in its register q0.
ROUND_ROBIN = r"""
void swap(void **from, void **to);
struct task { void *sp; } tasks[2], *volatile current;
volatile int done;
void soc_timer_handler(void) {
    unsigned pc;
    __asm__ volatile(".insn r 0x0B, 0, 0, %0, x0, zero" : "=r"(pc));
    soc_set_timer(soc_time() + 2500 + soc_time() % 61);
    struct task *old = current;
    current = &tasks[old == tasks];
    swap(&old->sp, &current->sp);
    __asm__ volatile(".insn r 0x0B, 0, 1, x0, %0, zero" : : "r"(pc));
}
__attribute__((noipa)) void step(int n) { work(n); done += n < 0; }
void other(void) { for (int i = 0;; i++) step(i & 63); }
void begin(void);
__asm__(".text; .type begin, @function; begin: la t0, other; .insn r 0x0B, 0, 1, x0, t0, zero\n"
        ".insn r 0x0B, 0, 2, zero, zero, zero; .size begin, . - begin");
int main(void) {
    void **frame = tasks[1].sp = stacks[1] - 112;
    frame[1] = begin;
    current = tasks;
    soc_set_timer(1000);
    soc_select_interrupts(SOC_MIE_TIMER);
    for (int i = 0; i < 20; i++) step(100 + i);
    soc_select_interrupts(0);
}
"""


@pytest.mark.parametrize("arch", ["rv32im", "rv32imc"])
def test_tasks_that_share_code_on_picorv32(tmp_path, arch):
    simulator.require("picorv32")
    files = {"main.c": kernels.PRELUDE + ROUND_ROBIN, "swap.S": SWAP}
    elf = firmware.build(tmp_path, files, "-O2", arch=arch, platform="picorv32")
    (tmp_path / "own.kernel").write_text("current = current\nadopts_main = yes\n")
    exits = {}
    for tap in ("bus", "retire"):
        target = ("--platform", "picorv32", "--tap", tap, "--kernel", "own.kernel")
        rows = by_name(table("observe", elf, "-w", "step", "work", *target, "-o", tap))
        assert int(rows["work"]["exec_max"]) < int(rows["work"]["max"]) - 2000
        exits[tap] = [row for row in table("events", tap) if row["kind"] in ("exit", "switch")]
        exits[tap, "exec"] = int(rows["work"]["exec_max"])
    assert len(exits["bus"]) > 60
    assert [row["name"] for row in exits["bus"]] == [row["name"] for row in exits["retire"]]
    assert abs(exits["bus", "exec"] - exits["retire", "exec"]) < 20
