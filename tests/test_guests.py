# SPDX-License-Identifier: Apache-2.0
"""The platforms with other people's cores: their start-up, traps, witness log and tools."""

import shutil

import numpy as np
import pytest

from support import ROOT, firmware, qemu, simulator
from support.tool import BYSTANDER, bystander, execute, parse_csv, table

GUESTS = ["picorv32", "vexriscv-min", "vexriscv"]
VECTOR = 0x80000010

SUMS = """
#include <stdio.h>
volatile unsigned char bytes[7];
volatile unsigned short halves[5];
__attribute__((noipa)) unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) {
    unsigned sum = 0;
    for (int i = -9; i < 30; i++) {
        bytes[(unsigned)i % 7] += i * 37;
        halves[(unsigned)i % 5] -= i * 1001;
        sum = sum * 31 + bytes[(i + 9) % 7] + halves[(i + 9) % 5] / 3;
    }
    printf("%u %u\\n", sum, fib(9));
    return 0;
}
"""

INTERRUPTS = """
#include "soc.h"
volatile unsigned ticks, nudges;
SOC_HANDLER void soc_timer_handler(void) { ticks++; soc_set_timer(soc_time() + 2311); }
SOC_HANDLER void soc_software_handler(void) { nudges++; SOC_REG(SOC_MSIP) = 0; SOC_REG(SOC_MSIP); }
__attribute__((noipa)) unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) {
    soc_set_timer(500);
    if (soc_select_interrupts(SOC_MIE_TIMER | SOC_MIE_SOFTWARE | SOC_MIE_EXTERNAL) !=
        SOC_MIE_EXTERNAL)
        return 1;
    SOC_REG(SOC_MSIP) = 1;
    while (ticks < 30)
        if (fib(8) != 21)
            return 2;
    return nudges != 1 ? 3 : soc_load_interrupts < 10 ? 4 : 0;
}
"""


@pytest.fixture(params=GUESTS)
def platform(request):
    simulator.require(request.param)
    return request.param


def retirements(elf, platform, log, **settings):
    """Runs an image, and returns what it printed and the log's rows of retired instructions."""
    done = simulator.run(elf, "verilator", platform=platform, log=log, limit=500_000, **settings)
    rows = simulator.read_log(log)
    return done.stdout, rows[rows["valid"] == 1]


@pytest.mark.parametrize("wait_states", [0, 3])
def test_a_program_prints_what_it_does_under_qemu(tmp_path, platform, wait_states):
    elf = firmware.build(tmp_path / "guest", {"main.c": SUMS}, "-O2", platform=platform)
    ours = firmware.build(tmp_path / "qemu", {"main.c": SUMS}, "-O2")
    printed, retired = retirements(elf, platform, tmp_path / "log", wait_states=wait_states)
    assert printed == qemu.run(ours).stdout
    assert np.array_equal(retired["pc_wdata"][:-1], retired["pc_rdata"][1:])


def test_interrupts_are_served_and_logged(tmp_path, platform):
    elf = firmware.build(tmp_path, {"main.c": INTERRUPTS}, "-O1", platform=platform)
    _, retired = retirements(elf, platform, tmp_path / "log", interrupts=15_000)
    assert np.array_equal(retired["intr"] == 1, retired["pc_rdata"] == VECTOR)
    assert retired["intr"].sum() > 35
    follows = retired["pc_wdata"][:-1] == retired["pc_rdata"][1:]
    assert np.array_equal(follows, retired["intr"][1:] == 0)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [('__asm__ volatile(".word 0xFFFFFFFF")', 2), ("*(volatile int *)0x40 = 1", 7)],
)
def test_a_fault_ends_the_run(tmp_path, platform, statement, cause):
    source = f"int main(void) {{ {statement}; for (;;) continue; }}"
    elf = firmware.build(tmp_path, {"main.c": source}, platform=platform)
    done = simulator.run(elf, "verilator", platform=platform, limit=10_000, status=3)
    ending = simulator.ending(done)
    assert (ending["ending"], ending["cause"]) == ("trapped", cause)


def test_the_cached_core_caches_ram_and_not_devices(tmp_path):
    simulator.require("vexriscv")
    source = """#include "soc.h"
    volatile int word;
    int main(void) { for (int i = 0; i < 100; i++) { word; SOC_REG(SOC_MTIME); } }"""
    elf = firmware.build(tmp_path, {"main.c": source}, "-O1", platform="vexriscv")
    simulator.run(elf, "verilator", platform="vexriscv", log=tmp_path / "log", limit=50_000)
    rows = simulator.read_log(tmp_path / "log")
    reads = rows["haddr"][(rows["htrans"] == 2) & (rows["hprot"] & 1 == 1) & (rows["hwrite"] == 0)]
    assert (reads == 0x0200BFF8).sum() == 100
    assert 0 < (reads >= 0x80000000).sum() < 100


def test_picorv32_refuses_another_entry(tmp_path):
    simulator.require("picorv32")
    source = {"main.c": "int main(void) { return 0; }"}
    elf = firmware.build(tmp_path, source, "-Wl,-emain", platform="picorv32")
    done = simulator.run(elf, "verilator", platform="picorv32", status=2)
    assert "always starts at 0x80000000" in done.stderr


def test_doctor_passes_on_each_tap(platform):
    for tap in ["retire"] if platform == "vexriscv" else ["bus", "retire"]:
        rows = table("doctor", "--platform", platform, "--tap", tap)
        assert {row["result"] for row in rows} == {"ok"}


def test_a_suite_runs(tmp_path, platform):
    (tmp_path / "spin.c").write_text(
        "#include <bystander.h>\n"
        'void benchmarked_code(void) { for (int i = 0; i < N; i++) __asm__ volatile("nop"); }\n'
    )
    (tmp_path / "spin.suite").write_text(
        "begin suite spin\nloops=3\ncode=spin\nbegin sweep all\nbegin sweep iteration\n"
        "wait_states={0,4}\nN=10..30,10:exe\nend sweep iteration\nend sweep all\nend suite spin\n"
    )
    bystander("run", tmp_path / "spin.suite", "--platform", platform, "-o", tmp_path / "out")
    rows = parse_csv((tmp_path / "out" / "summary.csv").read_text())
    least = {(int(row["wait_states"]), int(row["N"])): int(row["min"]) for row in rows}
    assert {row["samples"] for row in rows} == {"3"}
    for waits in (0, 4):
        assert least[waits, 30] - least[waits, 20] == least[waits, 20] - least[waits, 10] > 0
    # Once its cache is warm, the cached core does not wait for code.
    assert (least[4, 30] - least[4, 20] > least[0, 30] - least[0, 20]) == (platform != "vexriscv")


def test_a_build_without_the_cores_says_how_to_get_them(tmp_path):
    """Configures a second build, in which Python finds only packages that fail to import."""
    for core in ("picorv32", "vexriscv"):
        (tmp_path / f"pythondata_cpu_{core}.py").write_text("raise ImportError")
    build = tmp_path / "build"
    execute("cmake", "-S", ROOT, "-B", build, "-DBUILD_TESTING=OFF", env={"PYTHONPATH": tmp_path})
    shutil.copy(BYSTANDER, build)
    elf = firmware.build(tmp_path, {"main.c": "int main(void) {}"}, platform="vexriscv")
    done = execute(
        build / "bystander", "observe", elf, "-w", "main", "--platform", "vexriscv", status=3
    )
    assert "./bootstrap cores" in done.stderr and "pythondata-cpu-vexriscv" in done.stderr


def test_accesses_are_seen_and_reads_that_a_neighbour_would_confuse_are_refused(tmp_path, platform):
    source = """struct { volatile char a, b; volatile short c; volatile int d; } s;
    int main(void) { s.a = 1; s.b = -2; s.c = 300; s.d = s.b + s.c; return s.d != 554; }"""
    elf = firmware.build(tmp_path, {"main.c": source}, "-O1", platform=platform)
    target = ("--platform", platform)
    bystander("observe", elf, "-w", "s", *target, "-o", tmp_path / "run.trace")
    written = [(row["name"], row["value"]) for row in table("events", tmp_path / "run.trace")]
    assert written[-4:] == [("s.a", "1"), ("s.b", "254"), ("s.c", "300"), ("s.d", "554")]
    said = bystander("observe", elf, "-w", "s.a@r", *target, status=2).stderr
    assert "s.a" in said and "whole words" in said
    if platform != "vexriscv":
        assert table("observe", elf, "-w", "s.d@r", *target)[0]["reads"] == "1"
