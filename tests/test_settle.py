# SPDX-License-Identifier: Apache-2.0
"""Exact calls on other people's cores, which do not mark their jumps, or a refusal."""

import dataclasses
import random
import re

import pytest

from support import ROOT, firmware, guests, programs, seeds, simulator
from support.listing import Listing
from support.tool import by_name, bystander, link_bytes, table

# The taps that apply, and a pace of interrupts that leaves the core some time.
CORES = {
    ("picorv32", "rv32im"): (("bus", "retire"), 7),
    ("picorv32", "rv32imc"): (("bus", "retire"), 7),
    ("vexriscv-min", "rv32i"): (("bus", "retire"), 5),
    ("vexriscv", "rv32im"): (("retire",), 3),
}


@pytest.mark.parametrize("seed", seeds(4, 120))
@pytest.mark.parametrize(("platform", "arch"), CORES)
def test_random_programs_with_interrupts(tmp_path, platform, arch, seed):
    simulator.require(platform)
    dice = random.Random(seed)
    taps, pace = CORES[platform, arch]
    wait_states, shapes = (0, 1, 0, 3)[seed // 2 % 4], seed % 4 != 1
    recipe = dataclasses.replace(programs.recipe(seed, longjmp=seed % 4 == 3), arch=arch)
    elf = guests.build(tmp_path, platform, recipe, shapes=shapes, pace=pace * (1 + wait_states))
    trial = guests.GuestTrial(elf, platform, wait_states=wait_states)
    assert sum(step.trap == "interrupt" for step in trial.steps("retire")) > 3
    for tap in taps:
        trial.check(["*"], tap, ["--flow"])
        rows = trial.check(["*"], tap)
        if tap == "retire" or "c" not in arch:
            # With and without its branch, this one shape gives the very same fetches.
            assert trial.refused == ({"branch_over_run_on_b"} if shapes and tap == "bus" else set())
        assert len(trial.refused) < len(rows) / 3
        names = [row["name"] for row in rows if row["name"].isidentifier() and row["min"]]
        trial.check(dice.sample(names, len(names) // 3), tap)
        for name in dice.sample(names, 3):
            trial.check([name], tap)


SMALL = """
volatile int sink;
__attribute__((noipa)) void leaf(void) { sink++; }
int main(void) {
    for (int i = 0; i < 10; i++) {
        if (sink & 1)
            sink += 3;
        leaf();
    }
}
"""


def own_platform(folder, name, **changes):
    text = (ROOT / "sim" / "platforms" / f"{name}.platform").read_text()
    for key, value in changes.items():
        text = re.sub(rf"(?m)^{key} = .*", f"{key} = {value}" if value else "", text)
    (folder / "own.platform").write_text(text)
    return folder / "own.platform"


def test_a_cache_is_refused_whether_declared_or_not(tmp_path):
    simulator.require("vexriscv")
    elf = firmware.build(tmp_path, {"main.c": SMALL}, "-O1", platform="vexriscv")
    command = ("observe", elf, "-w", "leaf", "--tap", "bus", "--platform")
    assert "a cache hides fetches" in bystander(*command, "vexriscv", status=2).stderr
    for words in (3, 8, 16):
        own = own_platform(tmp_path, "vexriscv", code_cache="no", prefetch_words=words)
        for options in ((), ("--flow",)):
            done = bystander(*command, own, *options, status=2)
            assert "code_cache = yes" in done.stderr and "--tap retire" in done.stderr
            assert not done.stdout


def test_a_refused_function_is_named_before_the_run(tmp_path):
    simulator.require("picorv32")
    elf = guests.build(tmp_path, "picorv32", programs.Recipe(0, arch="rv32imc"))
    for selectors in (["run_on_b"], ["run_on_b", "work*"], ["run_on_b*"]):
        command = ("observe", elf, "-w", *selectors, "--platform", "picorv32", "-o", tmp_path / "t")
        said = bystander(*command, status=2).stderr
        assert "run_on_b is refused" in said and "--tap retire" in said
        assert not (tmp_path / "t").exists()


def test_what_a_glob_was_refused_has_a_row_with_no_count(tmp_path):
    simulator.require("picorv32")
    elf = guests.build(tmp_path, "picorv32", programs.Recipe(0, arch="rv32imc"))
    rows = table("observe", elf, "-w", "*", "--platform", "picorv32", "-o", "t", status=1)
    assert table("stats", "t", status=1) == rows
    refused = by_name(rows)["run_on_b"]
    assert {cell for cell in refused.values() if cell} == {"run_on_b", "refused"}
    assert by_name(rows)["main"]["calls"] == "1"
    assert "run_on_b" in bystander("events", "t", status=1).stderr


@pytest.mark.parametrize(
    ("platform", "words"),
    [("picorv32", "0"), ("picorv32", "1..1"), ("vexriscv-min", "0..1"), ("vexriscv-min", "3..3")],
)
def test_a_span_of_prefetch_that_is_too_narrow_is_noticed(tmp_path, platform, words):
    simulator.require(platform)
    elf = firmware.build(tmp_path, {"main.c": SMALL}, "-O1", arch="rv32i", platform=platform)
    own = own_platform(tmp_path, platform, prefetch_words=words, jump_prefetch_words=None)
    done = bystander("observe", elf, "-w", "leaf", "--platform", own, status=2)
    assert "prefetch_words" in done.stderr and not done.stdout


def test_the_vector_comes_from_the_code(tmp_path):
    simulator.require("vexriscv-min")
    elf = firmware.build(tmp_path, {"main.c": SMALL}, "-O1", platform="vexriscv-min")
    own = own_platform(tmp_path, "vexriscv-min", trap_vector=None)
    for tap in ("bus", "retire"):
        command = ("observe", elf, "-w", "*", "--tap", tap, "--set", "interrupts=200000")
        rows = table(*command, "--platform", own)
        assert rows == table(*command, "--platform", "vexriscv-min")
        assert int(by_name(rows)["soc_external_handler"]["calls"]) > 1


def test_points_are_lighter_than_a_flow_trace(tmp_path):
    simulator.require("vexriscv-min")
    elf = guests.build(tmp_path, "vexriscv-min", programs.Recipe(1, arch="rv32i"), shapes=False)
    sizes = []
    for options in ((), ("--flow",)):
        target = ("--platform", "vexriscv-min", "-o", tmp_path / "t", "--force")
        bystander("observe", elf, "-w", "on_trap", *options, *target)
        sizes.append(len(link_bytes(tmp_path / "t")))
    assert sizes[0] < sizes[1] / 4


@pytest.mark.parametrize(("platform", "arch"), [("picorv32", "rv32im"), ("vexriscv-min", "rv32i")])
def test_each_line_is_exact_or_refused(tmp_path, platform, arch):
    simulator.require(platform)
    elf = firmware.build(tmp_path, {"main.c": SMALL}, "-O1", arch=arch, platform=platform)
    exact = 0
    for line in (3, 5, 6, 7, 8):
        command = ("observe", elf, "-w", f"main.c:{line}", "--platform", platform)
        command += ("--set", "interrupts=30000", "--format", "csv")
        done = bystander(*command, status=None)
        if done.returncode == 0:
            assert done.stdout == bystander(*command, "--tap", "retire").stdout
            exact += 1
        else:
            assert done.returncode == 2 and f"main.c:{line} is refused" in done.stderr
    assert exact >= 3


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_no_call_is_wrong_where_records_are_lost(tmp_path, tap):
    simulator.require("vexriscv-min")
    elf = guests.build(tmp_path, "vexriscv-min", programs.Recipe(3, arch="rv32i"), pace=7)
    trial = guests.GuestTrial(elf, "vexriscv-min")
    done = trial.observe(["*"], tap, ["--set", "slow_link=30"], status=1)
    assert "records were lost" in done.stderr
    exits = {row for row in trial.events(status=1) if row[1] == "exit"}
    expected = set(trial.timeline(tap).event_rows(trial.selected(["*"])))
    assert len(exits) > 50 and exits < expected


HIDDEN_VECTOR = """
.text
.balign 4
.type quiet, @function
quiet: addi sp, sp, -16; sw t0, 0(sp)
  csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0
  la t0, 1f; jr t0
.size quiet, . - quiet
.type never, @function
never: jal ending
.size never, . - never
.type ending, @function
ending: nop
1: lw t0, 0(sp); addi sp, sp, 16; mret
.size ending, . - ending
.globl raise_one
.type raise_one, @function
raise_one: la t0, quiet; csrw mtvec, t0; ecall; nop; ret
.size raise_one, . - raise_one
"""


def test_a_vector_that_the_code_does_not_show_must_be_given(tmp_path):
    simulator.require("vexriscv")
    files = {
        "main.c": "void raise_one(void); int main(void) { raise_one(); }",
        "a.s": HIDDEN_VECTOR,
    }
    elf = firmware.build(tmp_path, files, platform="vexriscv")
    command = ("observe", elf, "-w", "raise_one", "--platform", "vexriscv", "--format", "csv")
    done = bystander(*command, status=1)
    assert "--set trap_vector" in done.stderr and "raise_one,1,1," in done.stdout
    vector = f"trap_vector={Listing(elf).symbols['quiet']}"
    assert "raise_one,1,0," in bystander(*command, "--set", vector).stdout


@pytest.mark.parametrize("platform", ["picorv32", "vexriscv-min"])
def test_an_edge_that_the_bus_hides_gives_no_hybrid_figure(tmp_path, platform):
    simulator.require(platform)
    source = """volatile int s;
    __attribute__((noipa)) int near(int x) { if (x & 1) s = x; if (x & 2) x += 77; return x; }
    __attribute__((noipa)) void far(int x) { if (x & 1) s = x, s = x, s = x, s = x, s = x; }
    int main(void) { for (int i = 0; i < 8; i++) near(i), far(i); }"""
    elf = firmware.build(tmp_path, {"main.c": source}, "-O1", arch="rv32i", platform=platform)
    bystander("observe", elf, "--flow", "--platform", platform, "-o", "t")
    near, far = ({row["method"]: row for row in table("wcet", "t", f)} for f in ("near", "far"))
    assert near["hybrid"]["cycles"] == "" and "--tap retire" in near["hybrid"]["note"]
    assert far["hybrid"]["cycles"] == far["observed"]["cycles"]
