# SPDX-License-Identifier: Apache-2.0
"""Proves the PSL in proofs/ for all time, and shows that each proof catches planted faults."""

import re
from pathlib import Path

import pytest

from support import ROOT
from support.tool import execute

PARTS = ["ram", "synchroniser", "gate", "pointers", "lane", "buffer"]
PACKAGES = [ROOT / f"rtl/taps/{name}_pkg.vhd" for name in ("ahb", "retire", "step")]
PROOFS = ROOT / "tests/proofs"
GENERICS = {
    "gate": {},
    "pointers": {"ADDRESS_BITS": 7},
    "lane": {"ADDRESS_BITS": 1},
    "buffer": {"ADDRESS_BITS": 7, "WITH_CORE_LANE": "true", "WITH_WRITE_LANE": "true"},
}
# The buffer's proof holds whatever its pointers and RAMs say, so those are left free. The proofs of
# the parts that have two clocks start from the state in which a reset leaves them.
TIE = "delete -port w:{0}; connect -set {0} 1'0; "
# An overflow lies 129 entries deep, so the search for it is told that the link stands still.
STALLED = "delete -port w:clk_i w:push_i; connect -set clk_i 1'1; connect -set push_i 1'1; "
STALLED += TIE.format("link_clk_i") + TIE.format("pop_i")
PREPARE = {
    "buffer": "cutpoint t:observer_pointers* t:$memrd*; opt_clean; cd observer_buffer; "
    + TIE.format("link_rst_i"),
    "pointers": "cd observer_pointers; " + TIE.format("rst_i") + TIE.format("link_rst_i"),
}
ENGINES = {
    "gate": "orpos; scorr; pdr",
    "pointers": "orpos; lcorr; ind -F 2",
    "lane": "orpos; scorr; dsat",
    "buffer": "orpos; scorr; dsat; pdr",  # pdr gives up on a claim that needs no register.
}
# A part, and one of its claims or all. Each stage may assume only what the stages before it have
# proved, so nothing rests on itself. An assumption's "By" comment names the claims that it needs.
STAGES = [
    ("pointers", "one_or_other"),
    ("buffer", "only_filled"),
    ("gate", "all"),
    ("lane", "all"),
    ("pointers", "all"),
    ("buffer", "all"),
]
# Each changes the RTL to lose, invent or miscount records, and names the claim it breaks.
FAULTS = [
    ("gate", "exact", "lost     <= resize(more, lost'length);", "lost <= (others => '0');"),
    ("gate", "exact", "(bus_hit and core_hit) or ", ""),
    ("gate", "in_order", "hit and not (full_i or dropping)", "hit and not full_i"),
    ("gate", "reserve", "hit and not (full_i or dropping)", "hit and not dropping"),
    ("gate", "never_empty", "KIND_TICK when hit = '0' else", ""),
    ("pointers", "one_or_other", "used < 8", "true"),
    ("pointers", "no_overwrite", "used >= 15", "used >= 17"),
    ("pointers", "no_invention", "gray(written + 1)", "gray(written + 2)"),
    ("lane", "unchanged", "place(37 downto 32)", "place(38 downto 33)"),
    ("buffer", "only_filled", "filled and (entry_done or not valid)", "entry_done or not valid"),
    ("buffer", "none_skipped", "core_kind = KIND_NONE", "true"),
    ("buffer", "bus_record", "bus_value when from_bus", "core_value when from_bus"),
]
CLAIM = re.compile(r"(\w+) : assert always[^;]*;")
ASSUMPTION = re.compile(r"-- By (.*)\s+assume always[^;]*;")


def source(name):
    return ROOT / f"rtl/observer/observer_{name}.vhd"


def whole_unit(name):
    return (PROOFS / f"{name}.psl").read_text()


def unit_for(stage, only="all"):
    """The stage's verification unit, less other claims and what it may not yet assume."""
    proved = {
        f"{part}.{claim}"
        for part, wanted in STAGES[: STAGES.index(stage)]
        for claim in CLAIM.findall(whole_unit(part))
        if wanted in ("all", claim)
    }
    name, wanted = stage
    text = CLAIM.sub(lambda m: m[0] * ({wanted, only} <= {"all", m[1]}), whole_unit(name))
    return ASSUMPTION.sub(lambda m: m[0] * (set(re.findall(r"\w+\.\w+", m[1])) <= proved), text)


def bind(name, unit, fault):
    """The part's VHDL with its verification unit pasted in, since GHDL 2.0 cannot bind these."""
    text = " ".join(re.sub("--.*", "", source(name).read_text()).split())
    if fault:
        old = " ".join(fault[0].split())
        assert text.count(old) == 1, "the planted fault no longer fits the RTL"
        text = text.replace(old, fault[1])
    parts = re.search(r"{(.*)-- Statements.(.*)}", unit, re.S)
    start = re.search(r"; begin (?=\w+ <=|\w+ : )", text).start() + 1
    text = f"library ieee; use ieee.numeric_std.all; {text[:start]}{parts[1]}{text[start:]}"
    return text.replace("end architecture", f"{parts[2]}end architecture")


def model(name, unit, fault=None, stalled=False):
    """Writes model.aig, whose outputs are the unit's assertions."""
    Path("bound.vhd").write_text(bind(name, unit, fault))
    files = [*PACKAGES, *("bound.vhd" if part == name else source(part) for part in PARTS)]
    values = [f"-g{key}={value}" for key, value in GENERICS[name].items()]
    options = ["--synth", "--std=08", "--out=verilog", "--no-assert-cover"]
    text = execute("ghdl", *options, *values, *files, "-e", f"observer_{name}").stdout

    # GHDL writes assumptions and assertions for a simulator, and 2.0 wide constants as strings.
    text = re.sub(r'"([01X]+)"', lambda m: f"{len(m[1])}'b{m[1]}", text)
    text = re.sub(
        r"\w+: assert (\w+) = '1' severity warning; -- +assume", r"assume property (\1);", text
    )
    failure = r'always @\*\s+if \(!(\w+)\)\s+\$fatal\(1, "assertion failure \w+"\);'
    text, claims = re.subn(failure, r"assert property (\1);", text)
    assert claims == unit.count("assert always") > 0
    assert text.count("assume") == unit.count("assume always")
    Path("model.v").write_text(text)
    Path("edges.v").write_text((PROOFS / "edges.v").read_text())
    # In later versions of Yosys, async2sync turns $check cells into ones that AIGER can hold.
    script = f"""
        read_verilog -formal model.v; hierarchy -top observer_{name}; proc; async2sync
        {PREPARE.get(name, "")}{STALLED if stalled else ""}
        cd; flatten; delete -output observer_{name}; memory -nordff; opt_clean
        techmap -map edges.v; techmap; opt -fast -keepdc -nodffe -nosdff
        setundef -undriven -anyseq; setundef -zero -init
        aigmap; opt_clean; write_aiger -zinit model.aig
    """
    execute("yosys", "-q", "-p", script)


def abc(steps):
    return execute("yosys-abc", "-c", f"read model.aig; fold; strash; {steps}").stdout


def fails_within(steps):
    return "was asserted in frame" in abc(f"bmc3 -F {steps}")


def proves(name):
    return re.search("Networks are equivalent|Property proved|UNSATISFIABLE", abc(ENGINES[name]))


@pytest.mark.parametrize("stage", STAGES, ids="-".join)
def test_it_holds_for_all_time(stage):
    model(stage[0], unit_for(stage))
    assert not fails_within(3), "the base of an induction, of which ABC's `ind` does only the step"
    assert proves(stage[0])


def test_only_the_timers_end_is_taken_on_trust():
    trusted = {
        name: ASSUMPTION.sub("", whole_unit(name)).count("assume always") for name in GENERICS
    }
    assert trusted == {"gate": 2, "pointers": 0, "lane": 0, "buffer": 0}
    assert all(unit_for((name, "all")) == whole_unit(name) for name in GENERICS)


@pytest.mark.parametrize(("name", "claim", "old", "new"), FAULTS)
def test_it_catches_a_planted_fault(name, claim, old, new):
    stage = (name, claim) if (name, claim) in STAGES else (name, "all")
    model(name, unit_for(stage, claim), (old, new), stalled=claim == "no_overwrite")
    assert fails_within(140)


@pytest.mark.parametrize(("name", "fault"), {name: rest[1:] for name, *rest in FAULTS}.items())
def test_no_engine_proves_a_faulty_part(name, fault):
    model(name, whole_unit(name), fault)
    assert not proves(name)
