# SPDX-License-Identifier: Apache-2.0
"""A tap shows some events only after the cycle that they bear. A run that is cut in between must
not fail a rule that the whole run passes."""

from pathlib import Path

import numpy as np
import pytest

from support import BUILD, LONG, firmware, simulator, waves
from support.tool import by_name, bystander, parse_csv, setting, table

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
        longest = np.argmax(np.diff(retired))
        self.asleep, self.awake = retired[longest] + 1, retired[longest + 1]
        for column in ("valid", "pc_rdata"):
            self.log[column][self.asleep] = self.log[column][self.awake]
        self.log["valid"][self.awake] = 0
        Path("own.platform").write_text(
            "isa = rv32imc\nclock = 50MHz\ntaps = retire\nretire_port = pc\nquiet_faults = no\n"
        )

    def replay(self, cycles=None):
        Path("w.vcd").write_text(waves.dump(waves.retire(self.log[:cycles])))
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


def test_the_chip_refuses_to_time_what_a_hidden_sleep_could_change(elf):
    text = (BUILD / "lib/bystander/platforms/reference.platform").read_text()
    Path("own.platform").write_text(text.replace("sleep_shows = yes", ""))
    run = ("observe", elf, "--platform", "own.platform", "--tap", "retire", "--on-chip", "-w")
    assert "sleep_shows" in bystander(*run, "tick", status=2).stderr
    assert table(*run, "work")[0]["calls"] == "1"
