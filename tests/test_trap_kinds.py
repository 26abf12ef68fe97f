# SPDX-License-Identifier: Apache-2.0
"""On cores with no trap flags, a fault's time stays in `exec`, and an interrupt's does not."""

import pytest

from support import firmware, kernels, simulator
from support.tool import by_name, bystander, parse_csv, table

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
APART void busy(void) { for (int i = 0; i < 300; i++) cells[i & 3] = sink; }
HANDLERS
int main(void) {
    INSTALL;
    SOC_CSR_CLEAR(mstatus, 8);
    for (int i = 0; i < 5; i++) faulty();
    SOC_CSR_SET(mstatus, 8);
    for (int i = 0; i < 5; i++) busy();
    SOC_CSR_CLEAR(mstatus, 8);
}
"""
MEND = '__asm__ volatile("andi t6, t6, -4")'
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
}
TARGETS = [("vexriscv-min", "bus"), ("vexriscv-min", "retire"), ("vexriscv", "retire")]


def observe(folder, name, platform, tap, optimization="-O2", status=0):
    simulator.require(platform)
    install = "SOC_CSR_WRITE(mtvec, trap)" * (not name.startswith("own"))
    source = PROGRAM.replace("HANDLERS", HANDLERS[name]).replace("INSTALL", install)
    elf = firmware.build(folder, {"main.c": source}, optimization, platform=platform)
    rate = 0 if name.startswith("blind") else 60_000
    target = ("--platform", platform, "--tap", tap, "--set", f"interrupts={rate}")
    done = bystander("observe", elf, "-w", "faulty", "busy", *target, "--format=csv", status=status)
    return by_name(parse_csv(done.stdout)), done.stderr


@pytest.mark.parametrize(("platform", "tap"), TARGETS)
@pytest.mark.parametrize("name", [name for name in HANDLERS if name != "opaque-skips"])
def test_a_fault_stays_in_and_an_interrupt_does_not(tmp_path, name, platform, tap):
    unoptimized = name == "sign-skips" and platform == "vexriscv"
    rows, _ = observe(tmp_path, name, platform, tap, "-O0" if unoptimized else "-O2")
    faulty, busy = rows["faulty"], rows["busy"]
    assert [(row["calls"], row["unfinished"]) for row in (faulty, busy)] == [("5", "0")] * 2
    assert (faulty["exec_min"], faulty["exec_max"]) == (faulty["min"], faulty["max"])
    assert (busy["exec_mean"] == busy["mean"]) == name.startswith("blind")


def test_a_cause_that_cannot_be_told_is_refused(tmp_path):
    rows, said = observe(tmp_path, "opaque-skips", "vexriscv-min", "bus", status=1)
    assert (rows["faulty"]["unfinished"], rows["faulty"]["exec_max"]) == ("5", "")
    assert "an interrupt or an exception" in said
    tasks = ("observe", tmp_path / "fw.elf", "--tasks", "--platform", "vexriscv-min")
    assert "an interrupt or an exception" in bystander(*tasks, status=1).stderr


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


@pytest.mark.parametrize(("platform", "tap"), TARGETS[:2])
def test_task_switches_lose_no_call_line_or_half(tmp_path, platform, tap):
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
