# SPDX-License-Identifier: Apache-2.0
"""`replay` gives what `observe` does, from any bus and any way of writing a dump."""

import gzip
import re
from collections import defaultdict

import numpy as np
import pytest

from support import ROOT, firmware, simulator, waves
from support.tool import by_name, bystander, parse_csv, table

PROGRAM = """
#include "soc.h"
volatile unsigned total;
volatile unsigned char flag;
SOC_HANDLER void soc_timer_handler(void) { soc_set_timer(soc_time() + 977); }
__attribute__((noipa)) unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__attribute__((noipa)) void step(unsigned n) { total += fib(n); flag = n; }
int main(void) {
    soc_set_timer(0);
    soc_select_interrupts(SOC_MIE_TIMER);
    for (unsigned n = 0; n < 6; n++) step(n);
}
"""
CODE = ("-w", "fib", "step", "soc_timer_handler")
DATA = ("-w", "total", "flag")
LEON3 = ROOT.parent / "shared" / "leon3-waves"


class Run:
    """One run of the program: its witness log, and what `observe` makes of it."""

    def __init__(self, folder, platform, **options):
        simulator.require(platform)
        self.target = ("--platform", platform)
        self.elf = firmware.build(folder, {"main.c": PROGRAM}, "-O1", platform=platform, **options)
        simulator.run(self.elf, "verilator", platform=platform, log=folder / "log")
        self.log = simulator.read_log(folder / "log")
        self.wave, self.trace = folder / "wave.vcd", folder / "run.trace"

    def events(self, *command):
        bystander(*command, *self.target, "-o", self.trace, "--force")
        return table("events", self.trace)

    def observed(self, *options):
        return self.events("observe", self.elf, *options)

    def replayed(self, text, *options):
        self.wave.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.events("replay", self.wave, self.elf, *options)

    def refusal(self, text, *options, status=2):
        self.wave.write_bytes(text if isinstance(text, bytes) else text.encode())
        self.trace.unlink(missing_ok=True)
        command = ("replay", self.wave, self.elf, *options, *self.target, "-o", self.trace)
        done = bystander(*command, status=status)
        assert bool(done.stdout) == self.trace.exists() == (status == 1)
        return done.stderr


@pytest.fixture(name="run", scope="module")
def run_reference(tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("reference"), "reference")
    run.bus = waves.ahb(run.log)
    run.text, run.expected = waves.dump(run.bus), run.observed(*CODE, *DATA)
    assert len(run.expected) > 80
    return run


@pytest.fixture(name="guest", scope="module")
def run_guest(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("guest"), "picorv32", arch="rv32im")


def split(bus, log, **options):
    code = waves.fetches(log)
    return bus(log, "tb.cpu.ibus_", code, **options) | bus(log, "tb.cpu.dbus_", ~code, **options)


BUSES = {
    "ahb": waves.ahb,
    "wishbone": waves.wishbone,
    "pipelined": lambda log: waves.wishbone(log, pipelined=True),
    "axi": waves.axi_lite,
    "two ahb": lambda log: split(waves.ahb, log),
    "two wishbone": lambda log: split(waves.wishbone, log),
    "two pipelined": lambda log: split(waves.wishbone, log, pipelined=True),
    "two axi": lambda log: split(waves.axi_lite, log),
}


@pytest.mark.parametrize("bus", BUSES)
def test_each_bus_gives_the_same_calls_and_values(guest, bus):
    text = waves.dump(BUSES[bus](guest.log))
    assert guest.replayed(text, *CODE) == guest.observed(*CODE)
    # Buses differ in the cycle that an access bears.
    values = [
        [(row["kind"], row["name"], row["value"]) for row in rows]
        for rows in (guest.replayed(text, *CODE, *DATA), guest.observed(*CODE, *DATA))
    ]
    assert values[0] == values[1] and ("write", "total", "12") in values[0]


@pytest.mark.parametrize("bus", ["pipelined", "two pipelined"])
@pytest.mark.parametrize("watched", [CODE, DATA])
def test_a_pipelined_bus_without_stall_is_not_taken_for_classic(guest, bus, watched):
    signals = {path: s for path, s in BUSES[bus](guest.log).items() if "stall" not in path}
    assert "pipelined_wishbone = yes" in guest.refusal(waves.dump(signals), *watched)


def test_directions_before_the_names_and_no_stb(guest):
    def port(path):
        scope, name = path.rsplit(".", 1)
        return f"{scope}.{'i' if name.endswith(('ack', 'dat_r')) else 'o'}_{name}"

    bus = BUSES["two wishbone"](guest.log)
    text = waves.dump({port(path): s for path, s in bus.items() if not path.endswith("stb")})
    assert "--signal fetch_stb=PATH (its cyc" in guest.refusal(text, *CODE)
    choices = ("--signal", "stb=o_dbus_cyc", "--signal", "fetch_stb=o_ibus_cyc")
    expected = guest.replayed(waves.dump(bus), *CODE, *DATA)
    assert guest.replayed(text, *CODE, *DATA, *choices) == expected

    # With only STB, and the same names in a scope that does not count.
    only = {path: s for path, s in bus.items() if not path.endswith("cyc")}
    text = waves.dump(only | {path.replace("cpu", "other"): s for path, s in only.items()})
    choices = ("--scope", "cpu", "--signal", "cyc=dbus_stb", "--signal", "fetch_cyc=ibus_stb")
    assert guest.replayed(text, *CODE, *DATA, *choices) == expected


@pytest.mark.parametrize(("declared", "bit"), [("[3:0]", 2), ("[0:3]", 1), ("[7:4]", 6)])
def test_a_pin_may_be_some_bits_of_a_vector(guest, declared, bit):
    bus = waves.wishbone(guest.log)
    bus[f"tb.tag {declared}"] = (4, bus.pop("tb.wb_instr")[1] * 4 + 0b1011)
    bus["tb.wide [39:0]"] = (40, bus.pop("tb.wb_adr")[1].astype(np.int64) * 4 + (0xA5 << 32) + 3)
    text, address = waves.dump(bus), ("--signal", "adr=wide[31:2]")
    assert "--signal adr=PATH --signal instruction=PATH" in guest.refusal(text, *CODE)
    for choice, words in (("tag", "PATH[2]"), ("tag[8]", "has bits"), ("wide[32]", "has bits")):
        assert words in guest.refusal(text, *CODE, *address, "--signal", f"instruction={choice}")
    choices = (*address, "--signal", f"instruction=tb.tag[{bit}]")
    assert guest.replayed(text, *CODE, *choices) == guest.observed(*CODE)


def test_valid_and_pc_give_what_a_full_port_does(run):
    options = (*CODE, "--tap", "retire")
    assert run.replayed(waves.dump(waves.retire(run.log)), *options) == run.observed(*options)


def in_pieces(run):
    bus = dict(run.bus)
    _, address = bus.pop("tb.haddr")
    bus |= {f"tb.haddr [{bit}]": (1, address >> bit & 1) for bit in range(8)}
    return waves.dump(bus | {"tb.haddr[31:8]": (24, address >> 8)})


def with_aliases(run):
    inner = "".join(re.findall(r"\$var.*\n", run.text))
    inner = f"$scope module tb $end $scope module dut $end\n{inner}$upscope $end $upscope $end\n"
    return run.text.replace("$enddefinitions", inner + "$enddefinitions")


def unknown_when_idle(run):
    idle = (run.log["htrans"] == 0) & (run.log["hburst"] == 0)
    silent = waves.later(run.log["hwrite"] & (run.log["htrans"] > 0)) == 0
    return waves.dump(
        run.bus
        | {"tb.haddr": (32, np.where(idle, "z", run.bus["tb.haddr"][1].astype(object)))}
        | {"tb.hwdata": (32, np.where(silent, "x", run.bus["tb.hwdata"][1].astype(object)))}
    )


def with_others(run):
    text = run.text.replace("$enddef", "$var real 64 ~~~~ r $end $var string 1 ~~~} s $end $enddef")
    return text.replace("\n#20\n", "\n#20\n$comment #9 1! $end r1.5 ~~~~\nsidle ~~~}\n")


STYLES = {
    "plain": lambda run: run.text,
    "gzipped": lambda run: gzip.compress(run.text.encode(), 1),
    "crlf": lambda run: run.text.replace("\n", "\r\n"),
    "one line": lambda run: run.text.replace("\n", "\t").rstrip(),
    "byte order mark": lambda run: "\ufeff" + run.text,
    "title": lambda run: "VCD info: dumping\n\n" + run.text,
    "capitals": lambda run: re.sub(
        r" (h\w+) \$end", lambda m: f" M_{m[1].upper()}_O $end", run.text
    ),
    "weak levels": lambda run: run.text.replace("\n1!", "\nH!").replace("\n0!", "\nL!"),
    "clock first": lambda run: re.sub(
        r"(#\d*0\n)([^#]|#(?!\d+5\n0!))*?1!\n", clock_first, run.text
    ),
    "time repeated": lambda run: re.sub(r"\n1!\n#(\d*)5\n", r"\n#\g<1>0\n1!\n#\g<1>5\n", run.text),
    "pieces": in_pieces,
    "aliases": with_aliases,
    "unknown when idle": unknown_when_idle,
    "reals and comments": with_others,
}


def clock_first(match):
    return match[1] + "1!\n" + match[0][len(match[1]) : -len("1!\n")]


@pytest.mark.parametrize("style", STYLES)
def test_any_way_of_writing_a_dump(run, style):
    assert run.replayed(STYLES[style](run), *CODE, *DATA) == run.expected


def test_two_buses_need_a_scope(run):
    text = waves.dump(waves.ahb(run.log, "tb.idle.", False) | waves.ahb(run.log, "tb.soc."))
    assert re.search("tb.idle.htrans or .* tb.soc.htrans.*--scope", run.refusal(text, *CODE))
    for scope in ("tb.soc", "/TB/soc/", "soc"):
        assert run.replayed(text, *CODE, *DATA, "--scope", scope) == run.expected
    assert "nothing is transferred" in run.refusal(text, *CODE, "--scope", "idle")
    assert "in scope other" in run.refusal(text, *CODE, "--scope", "other")


def test_signals_by_option_and_by_platform_file(run, tmp_path):
    text = run.text.replace(" haddr ", " where ").replace(" clk ", " tick ")
    assert "--signal haddr=PATH" in run.refusal(text, *CODE)
    assert "--signal clock=PATH" in run.refusal(text, *CODE, "--signal", "haddr=where")
    assert "no signal tock" in run.refusal(text, *CODE, "--signal", "clock=tock")
    assert "not PIN=PATH" in run.refusal(text, *CODE, "--signal", "tick")
    choices = ("--signal", "haddr=tb.where", "--signal", "clock=tick")
    assert run.replayed(text, *CODE, *DATA, *choices) == run.expected

    own = tmp_path / "own.platform"
    own.write_text(
        "isa = rv32imc\nclock = 50MHz\ntaps = bus\nmarks_jumps = yes\n"
        "signals = haddr = where, clock=tb.tick\n"
    )
    bystander("replay", run.wave, run.elf, *CODE, *DATA, "--platform", own, "-o", tmp_path / "t")
    assert table("events", tmp_path / "t") == run.expected


def spoiled(run, name, cycles, value):
    bits, column = run.bus[name]
    column = column.astype(object)
    column[cycles] = value
    return waves.dump(run.bus | {name: (bits, column)})


def test_unknown_bits_that_count_are_refused(run):
    fetch = np.flatnonzero(run.log["htrans"])[200]
    said = run.refusal(spoiled(run, "tb.haddr", fetch, "1x00"), *CODE)
    assert (
        f"tb.haddr is x or z at the clock edge at #{10 * (fetch + waves.RESET_CYCLES + 1)}" in said
    )
    write = next(int(row["cycle"]) for row in run.expected[40:] if row["name"] == "total")
    text = spoiled(run, "tb.hwdata", write + 1, "x0")
    assert "carries x or z" in run.refusal(text, *DATA)
    assert run.replayed(text, *CODE, "flag") == [r for r in run.expected if r["name"] != "total"]


def test_a_dump_that_ends_early_gives_what_it_holds(run):
    packed = gzip.compress(run.text.encode(), 1)
    assert "cut short" in run.refusal(packed[: len(packed) // 2], *CODE, status=1)
    middle = run.text.index("\n#9000\n")
    assert "cut short" in run.refusal(run.text[:middle] + "\nb101", *CODE, status=1)
    off = run.text[:middle] + "\n$dumpoff x! $end" + run.text[middle:]
    assert "turned off" in run.refusal(off, *CODE, status=1)
    again = waves.dump(run.bus | {"tb.reset": (1, np.arange(len(run.log)) // 900 % 2)}, reset=None)
    assert "only the first boot" in run.refusal(again, *CODE, status=1)


def test_what_is_no_dump(run):
    for content in (b"", run.elf.read_bytes(), run.text[:300]):
        assert "no whole value change dump" in run.refusal(content, *CODE)
    assert "a later time" in run.refusal(run.text.replace("\n#9000\n", "\n#90\n"), *CODE)
    assert "a value change" in run.refusal(run.text.replace("\n#9000\n", "\n#9000 ?\n"), *CODE)
    assert "has 64 bits" in run.refusal(re.sub(r"32( \S+ hwdata)", r"64\1", run.text), *DATA)
    assert "no retirement port" in run.refusal(run.text, *CODE, "--tap", "retire")
    done = bystander("replay", run.wave, run.elf, *CODE, "-o", run.wave, "--force", status=2)
    assert "already: choose another name" in done.stderr


def test_rules_give_the_verdicts_of_a_run(run, tmp_path):
    rules = tmp_path / "run.rules"
    rules.write_text("soon: exec(step) <= 1s\nsmall: always total <= 5\n")
    run.wave.write_text(run.text)
    replayed = bystander("replay", run.wave, run.elf, "--rules", rules, "--format=csv", status=1)
    observed = bystander("observe", run.elf, "--rules", rules, "--format=csv", status=1)
    assert (replayed.stdout, replayed.stderr) == (observed.stdout, observed.stderr)
    assert re.search(r"soon +pass", replayed.stderr) and re.search(r"small +fail", replayed.stderr)


def test_another_image_is_noticed(guest, tmp_path):
    other = firmware.build(tmp_path, {"main.c": PROGRAM}, "-O0", arch="rv32im", platform="picorv32")
    guest.wave.write_text(waves.dump(waves.ahb(guest.log)))
    done = bystander("replay", guest.wave, other, *CODE, *guest.target, status=2)
    assert "do not follow the code" in done.stderr and not done.stdout


def as_the_leon3_tables_count(events):
    """Their maker read a call through a register as a tail call, and ended it with its caller."""
    calls, stack = defaultdict(list), []
    for row in events:
        if row["kind"] == "enter":
            outermost = all(call["name"] != row["name"] for call in stack)
            caller = stack[-1] if stack else None
            stack.append({**row, "caller": caller, "outermost": outermost})
            calls[row["name"]].append(stack[-1])
        elif row["kind"] == "exit":
            stack.pop()["end"] = int(row["cycle"])

    def end(call):
        indirect = call["caller"] and call["caller"]["name"] in ("f2", "f5", "f8", "f12", "f20")
        return end(call["caller"]) if indirect else call["end"]

    for name, each in calls.items():
        times = [end(call) - int(call["cycle"]) for call in each]
        total = sum(time for time, call in zip(times, each, strict=True) if call["outermost"])
        yield name, [str(n) for n in (len(each), min(times), max(times), total)]


@pytest.mark.skipif(not LEON3.exists(), reason="the LEON3 recordings are not at hand")
@pytest.mark.parametrize("options", [(), ("--flow",)])
@pytest.mark.parametrize("name", ["no-waits", "waits"])
def test_a_real_leon3(tmp_path, name, options):
    command = ("replay", LEON3 / f"{name}.vcd.gz", LEON3 / "calls.elf", "--platform", "leon3")
    rows = by_name(table(*command, "-w", "f*", "sink", *options, "-o", tmp_path / "t"))
    events = table("events", tmp_path / "t")
    expected = by_name(parse_csv((LEON3 / f"{name}.csv").read_text()))
    assert {key: rows[key]["calls"] for key in expected} == {
        key: row["calls"] for key, row in expected.items()
    }
    assert dict(as_the_leon3_tables_count(events)) == {
        key: list(row.values())[1:] for key, row in expected.items() if row["min"]
    }
    writes = [row["value"] for row in events if row["kind"] == "write"]
    assert (len(writes), writes[-1]) == (142, "2271")
    for alone in ("f25", "f19", "f2"):
        (row,) = table(*command, "-w", alone, *options)
        assert all(row[key] == rows[alone][key] for key in ("calls", "min", "max", "total"))
