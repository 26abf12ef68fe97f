# SPDX-License-Identifier: Apache-2.0
"""`--stop-on-fail` against firmware that makes no further event, in a simulator and over a port."""

from pathlib import Path

import pytest

from support import BUILD, firmware, suites
from support.cable import Cable
from support.tool import bystander, link_bytes, setting, table

EPOCH_CYCLES = 1 << 21
SOURCE = """
volatile int asked = -1, answered;
volatile long long wide;
__attribute__((noipa)) void hang(void) { for (;;) __asm__ volatile(IDLE); }
__attribute__((noipa)) void step(void) { answered = 1; }
int main(void) {
    asked = 1;
    *(volatile int *)&wide = 1;
    hang();
    step();
}
"""
SMALL = ["-Wl,--defsym=__ram_size=64K", "-Wl,--defsym=__stack_size=8K"]
# The first epoch ends soon, which keeps the tests short.
SOON = setting(first_cycle=EPOCH_CYCLES - 100_000)


def build(rule, idle="nop"):
    Path("r").write_text(f"r: {rule}\n")
    return firmware.build("fw", {"main.c": SOURCE}, "-O1", *SMALL, f'-DIDLE="{idle}"')


def assert_stops(elf, cause, cycles, *options):
    words = ("--rules", "r", "--stop-on-fail", "--for", "2s", "-o", "t", *options)
    assert "was stopped" in bystander("observe", elf, *words, status=1).stderr
    (row,) = table("check", "r", "t", status=1)
    (begun,) = [e for e in table("events", "t") if (e["kind"], e["name"]) == cause]
    assert (row["verdict"], int(row["cycle"])) == ("fail", int(begun["cycle"]) + cycles + 1)


@pytest.mark.parametrize(
    ("rule", "cause", "idle", "tap"),
    [
        ("exec(hang) <= 1000", ("enter", "hang"), "nop", "bus"),
        ("elapsed(hang) <= 1000", ("enter", "hang"), "wfi", "retire"),
        ("write asked -> exit step within 1000", ("write", "asked"), "wfi", "retire"),
        ("write asked -> wide == 7 within 1000", ("write", "asked"), "wfi", "bus"),
        ("elapsed(hang..step) <= 1000", ("enter", "hang"), "wfi", "bus"),
    ],
)
def test_a_timeout_stops_silent_firmware(rule, cause, idle, tap):
    also = ("-w", "hang") if ".." in rule else ()
    assert_stops(build(rule, idle), cause, 1000, "--tap", tap, *also, *SOON)


def test_a_timeout_stops_a_silent_board():
    text = (BUILD / "lib/bystander/platforms/ulx3s.platform").read_text()
    Path("b.platform").write_text(text.replace("baud = 1000000", "baud = 2500000"))
    elf = build("exec(hang) <= 1000", "wfi")
    with Cable() as cable:
        assert_stops(elf, ("enter", "hang"), 1000, "--platform", "b.platform", "--port", cable.port)


def test_a_timeout_stops_a_silent_suite():
    Path("r").write_text("r: exec(benchmarked_code) <= 1000\n")
    suites.write('void benchmarked_code(void) { for (;;) __asm__ volatile("wfi"); }\n', "rules=r")
    assert "rule r failed" in bystander("run", "s.suite", "--stop-on-fail", status=1).stderr


def test_silence_within_the_limit_stops_nothing_and_changes_no_byte():
    elf = build("write asked -> exit step within 2300000", "wfi")
    words = ("observe", elf, "--rules", "r", "--for", 2_300_000, "--tap", "retire", *SOON)
    live = bystander(*words, "--stop-on-fail", "-o", "live", status=1)
    assert "inconclusive" in live.stdout
    bystander(*words, "-o", "plain", status=1)
    assert link_bytes(Path("live")) == link_bytes(Path("plain"))
