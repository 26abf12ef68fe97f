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
    "buffer": "orpos; scorr; pdr",
}
# Each changes the RTL to lose, invent or miscount records, and names the claim it breaks.
FAULTS = [
    ("gate", "exact", "lost     <= resize(more, lost'length);", "lost <= (others => '0');"),
    ("gate", "exact", "(bus_hit and core_hit) or ", ""),
    ("gate", "in_order", "hit and not (full_i or dropping)", "hit and not full_i"),
    ("pointers", "no_overwrite", "used >= 15", "used >= 17"),
    ("pointers", "no_invention", "gray(written + 1)", "gray(written + 2)"),
    ("lane", "unchanged", "place(37 downto 32)", "place(38 downto 33)"),
    ("buffer", "none_skipped", "core_kind = KIND_NONE", "true"),
    ("buffer", "bus_record", "bus_value when from_bus", "core_value when from_bus"),
]


def bind(name, fault):
    """The part's VHDL with its verification unit pasted in, since GHDL 2.0 cannot bind these."""
    text = " ".join(re.sub("--.*", "", source(name).read_text()).split())
    if fault:
        old = " ".join(fault[0].split())
        assert text.count(old) == 1, "the planted fault no longer fits the RTL"
        text = text.replace(old, fault[1])
    unit = re.search(r"{(.*)-- Statements.(.*)}", (PROOFS / f"{name}.psl").read_text(), re.S)
    start = re.search(r"; begin (?=\w+ <=|\w+ : )", text).start() + 1
    text = f"library ieee; use ieee.numeric_std.all; {text[:start]}{unit[1]}{text[start:]}"
    return text.replace("end architecture", f"{unit[2]}end architecture")


def source(name):
    return ROOT / f"rtl/observer/observer_{name}.vhd"


def model(name, fault=None, only=""):
    """Writes model.aig, whose outputs are the assertions, or `only` one. Returns how many."""
    Path("bound.vhd").write_text(bind(name, fault))
    files = [*PACKAGES, *("bound.vhd" if part == name else source(part) for part in PARTS)]
    values = [f"-g{key}={value}" for key, value in GENERICS[name].items()]
    options = ["--synth", "--std=08", "--out=verilog", "--no-assert-cover"]
    text = execute("ghdl", *options, *values, *files, "-e", f"observer_{name}").stdout

    # GHDL writes assumptions and assertions for a simulator, and 2.0 wide constants as strings.
    text = re.sub(r'"([01X]+)"', lambda m: f"{len(m[1])}'b{m[1]}", text)
    text = re.sub(
        r"\w+: assert (\w+) = '1' severity warning; -- +assume", r"assume property (\1);", text
    )
    failure = r'always @\*\s+if \(!(\w+)\)\s+\$fatal\(1, "assertion failure (\w+)"\);'
    chosen = [m for m in re.findall(failure, text) if only in ("", m[1])]
    text = re.sub(failure, lambda m: f"assert property ({m[1]});" * (m.groups() in chosen), text)
    assert text.count("assume") == (PROOFS / f"{name}.psl").read_text().count("assume always")
    Path("model.v").write_text(text)
    Path("edges.v").write_text((PROOFS / "edges.v").read_text())
    script = f"""
        read_verilog -formal model.v; hierarchy -top observer_{name}; proc
        {PREPARE.get(name, "")}{STALLED if only == "no_overwrite" else ""}
        cd; flatten; delete -output observer_{name}; memory -nordff; opt_clean
        techmap -map edges.v; techmap; opt -fast -keepdc -nodffe -nosdff
        setundef -undriven -anyseq; setundef -zero -init
        aigmap; opt_clean; write_aiger -zinit model.aig
    """
    execute("yosys", "-q", "-p", script)
    return len(chosen)


def prove(steps):
    return execute("yosys-abc", "-c", f"read model.aig; fold; strash; {steps}").stdout


@pytest.mark.parametrize("name", GENERICS)
def test_it_holds_for_all_time(name):
    assert model(name) == (PROOFS / f"{name}.psl").read_text().count("assert always")
    assert re.search("Networks are equivalent|Property proved|UNSATISFIABLE", prove(ENGINES[name]))


@pytest.mark.parametrize(("name", "claim", "old", "new"), FAULTS)
def test_it_catches_a_planted_fault(name, claim, old, new):
    assert model(name, (old, new), claim) == 1
    assert "was asserted in frame" in prove("bmc3 -F 140")
