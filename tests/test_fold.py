# SPDX-License-Identifier: Apache-2.0
"""Random netlists mean the same after sim/fold, under random hints, as they do to Icarus."""

import configparser
import random
import re

import pytest

from support import BUILD, ROOT, seeds
from support.tool import execute

TICKS = 6000
WIDTHS = (1, 1, 1, 2, 4, 8, 32)
FLAGS = 4
OUTPUTS = 3  # The last is seldom read.

# A row of the stimulus has the clocks that tick in bits 1:0, the flags in 7:4 and a word in 39:8.
BENCH = f"""module bench;
  reg a_clk = 0, b_clk = 0; reg [3:0] flags_i; reg [31:0] word_i; reg [39:0] rows[0:{TICKS - 1}];
  wire [31:0] o0, o1, o2;
  top t(.a_clk(a_clk), .b_clk(b_clk), .flags_i(flags_i), .word_i(word_i),
    .o0(o0), .o1(o1), .o2(o2));
  initial begin
    $readmemh("rows.hex", rows);
    for (integer i = 0; i < {TICKS}; i++) begin
      {{word_i, flags_i}} = rows[i][39:4];
      #1 {{b_clk, a_clk}} = rows[i][1:0];
      #1 {{b_clk, a_clk}} = 0;
      $display("%h %h %h", o0, o1, o2);
    end
  end
endmodule
"""
DRIVER = r"""
#include "model.cpp"
#include <cstdio>
int main() {
    Vmodel model;
    model.eval();
#ifdef STEPPED
    auto &m = *model.top;
    m.settle();
#else
    auto &m = model;
#endif
    for (unsigned long row; scanf("%lx", &row) == 1;) {
        m.flags_i = row >> 4 & 15;
        m.word_i = row >> 8;
#ifdef STEPPED
        (row & 3) == 1 ? m.edge_a_clk() : (row & 3) == 2 ? m.edge_b_clk() : m.edge_all();
        m.inspect();
        fprintf(stderr, "%d\n", m.fold_place);
#else
        m.a_clk ^= row & 1;
        m.b_clk ^= row >> 1 & 1;
        m.eval();
#endif
        printf("%08x %08x %08x\n", m.o0, m.o1, m.o2);
    }
}
"""


class Netlist:
    """A module in GHDL's style, with two clocks. Its flags are seldom high, and load settings."""

    def __init__(self, rng):
        self.rng, self.lines, self.widths = rng, [], {}
        self.flags = [self.declare("reg", 1) for _ in range(FLAGS)]
        self.word = self.declare("reg", 32)
        self.settings = [self.declare("reg", rng.choice(WIDTHS)) for _ in range(8)]
        self.registers = [self.declare("reg", rng.choice(WIDTHS)) for _ in range(24)]
        self.counter = self.declare("reg", 8)
        for memory in ("m0", "m1"):
            zeros = " ".join(f"{memory}[{i}] = 8'b0;" for i in range(4))
            self.lines.append(f"reg [7:0] {memory}[3:0]; initial begin {zeros} end")
        self.logic = [self.operation() for _ in range(120)]
        self.connect()

    def declare(self, kind, width):
        name = f"n{len(self.widths)}"
        self.widths[name] = width
        self.lines.append(f"{kind} [{width - 1}:0] {name};")
        if kind == "reg":
            self.lines.append(f"initial {name} = {self.constant(width)};")
        return name

    def wire(self, width, expression):
        name = self.declare("wire", width)
        self.lines.append(f"assign {name} = {expression};")
        return name

    def constant(self, width):
        return f"{width}'b{self.rng.choice((0, self.rng.getrandbits(width))):b}"

    def pick(self, width, among=None):
        """Some net, cut or repeated to this width."""
        name = self.rng.choice(among or list(self.widths))
        spare = self.widths[name] - width
        if spare < 0:
            return self.pick(width, [self.wire(2 * self.widths[name], f"{{{name}, {name}}}")])
        low = self.rng.choice((0, self.rng.randint(0, spare)))
        return self.wire(width, f"{name}[{low + width - 1}:{low}]") if spare else name

    def operation(self):
        rng, width = self.rng, self.rng.choice(WIDTHS)
        a, b = self.pick(width), self.pick(width)
        forms = (
            lambda: (width, f"{a} {rng.choice('&|^+-')} {b}"),
            lambda: (width, f"{a} {rng.choice('&|^+')} {self.constant(width)}"),
            lambda: (width, f"{self.pick(1)} ? {a} : {b}"),
            lambda: (width, f"{rng.choice(self.flags)} ? {a} : {b}"),
            lambda: (width, f"~{a}"),
            lambda: (width + 3, f"{{{self.pick(2, self.settings)}, {a}, {self.pick(1)}}}"),
            lambda: (1, f"{a} {rng.choice(('==', '!=', '<'))} {b}"),
            lambda: (1, f"{a} {rng.choice(('==', '!='))} {self.constant(width)}"),
            lambda: (8, f"m{rng.randrange(2)}[{self.pick(2)}]"),
        )
        return self.wire(*rng.choice(forms)())

    def store(self, clock, target, value, enable=None):
        condition = f"if ({enable}) " if enable else ""
        self.lines.append(f"always @(posedge {clock}) {condition}{target} <= {value};")

    def connect(self):
        rng = self.rng
        for bit, flag in enumerate(self.flags):
            self.store("a_clk", flag, f"flags_i[{bit}]")
        self.store("a_clk", self.word, "word_i")
        self.store("a_clk", self.counter, self.wire(8, f"{self.counter} + 8'b1"))
        for name in self.settings:
            value = self.pick(self.widths[name], [self.word])
            self.store(rng.choice(("a_clk", "b_clk")), name, value, rng.choice(self.flags))
        for name in self.registers:
            width = self.widths[name]
            value = self.pick(width, rng.choice((self.logic, self.logic, self.settings)))
            if rng.random() < 0.3:
                value = self.wire(width, f"{self.flags[0]} ? {self.constant(width)} : {value}")
            enable = rng.choice((None, self.pick(1)))
            self.store(rng.choice(("a_clk", "a_clk", "b_clk")), name, value, enable)
        for memory, clock in (("m0", "a_clk"), ("m1", "b_clk")):
            self.store(clock, f"{memory}[{self.pick(2)}]", self.pick(8), self.pick(1))
        for output in range(OUTPUTS):
            total = self.word
            for name in (self.registers + self.logic)[output::OUTPUTS]:
                total = self.wire(32, f"{total} + {self.pick(32, [name])}")
            self.lines.append(f"assign o{output} = {total};")

    def verilog(self):
        ports = "input a_clk, input b_clk, input [3:0] flags_i, input [31:0] word_i"
        ports += "".join(f", output [31:0] o{output}" for output in range(OUTPUTS))
        return "\n".join((f"module top ({ports});", *self.lines, "endmodule\n"))

    def hints(self):
        rng = self.rng
        narrow = [name for name in self.logic + self.registers if self.widths[name] <= 2]

        def guess(among):
            name = rng.choice(among)
            return f"{name}={rng.getrandbits(self.widths[name])}"

        lines = ["[outputs]", f"seldom=o{OUTPUTS - 1}", "[chances]"]
        lines += [f"{flag}=0.02" for flag in self.flags]
        settings = [min(self.settings, key=self.widths.get)]
        for number, clock in enumerate(("a_clk", "a_clk", "b_clk")):
            lines += [f"[mode {number}]", f".clock={clock}", *(f"{flag}=0" for flag in self.flags)]
            lines += [guess(settings), guess(narrow)] * (number == 0)
            # Of the rest, those that never come to rest just keep the design out of the mode.
            lines.append(f".counters={';'.join((self.counter, *rng.sample(self.registers, 18)))}")
            lines.append(f".cases={';'.join(f'{guess(narrow)},{guess(narrow)}' for _ in range(3))}")
            lines.append(f".recalled={';'.join(rng.sample(self.logic, 20))}")
            lines.append(f".keys={';'.join(rng.sample(self.logic, 10))}")
        return "\n".join(lines)


def stimulus(rng):
    clocks = 1
    for _ in range(TICKS):
        clocks = rng.choice((1, 1, 2, 3)) if rng.random() < 0.05 else clocks
        flags = rng.getrandbits(FLAGS) if rng.random() < 0.04 else 0
        yield f"{rng.getrandbits(32):08x}{flags:x}{clocks:x}\n"


def run_folded(folder, stepped):
    form = ["--stepped"] * stepped
    execute(BUILD / "sim/fold", "top", "top.v", "folded.v", "hints.ini", *form, cwd=folder)
    execute(
        *("cmake", "-DVERILATOR=verilator", "-DTOP=top", f"-DVERILOG={folder}/folded.v"),
        *(f"-DFOLDER={folder}/model", "-P", ROOT / "sim/cmake/verilate.cmake"),
    )
    include = execute("verilator", "--getenv", "VERILATOR_ROOT").stdout.strip() + "/include"
    execute(
        *("c++", "-Imodel", f"-I{include}", f"-I{include}/vltstd", *["-DSTEPPED"] * stepped),
        *("driver.cpp", BUILD / "sim/libverilator_runtime.a", "-o", "driver"),
        cwd=folder,
    )
    return execute("sh", "-c", "./driver <rows.hex", cwd=folder)


@pytest.mark.parametrize("seed", seeds(3, 60))
def test_random_netlists(tmp_path, seed):
    rng = random.Random(seed)
    netlist = Netlist(rng)
    files = {"top.v": netlist.verilog(), "hints.ini": netlist.hints(), "bench.v": BENCH}
    files |= {"driver.cpp": DRIVER, "rows.hex": "".join(stimulus(rng))}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    execute("iverilog", "-g2012", "bench.v", "top.v", cwd=tmp_path)
    expected = execute("vvp", "-n", "a.out", cwd=tmp_path).stdout.splitlines()
    assert len(set(expected)) > TICKS / 2

    stepped = seed % 3 != 2
    found = run_folded(tmp_path, stepped)
    assert found.stdout.splitlines() == expected
    if stepped:
        places = found.stderr.split()
        assert len(set(places)) > 3 and places.count("0") < 0.8 * TICKS, "the modes were not used"


def test_hints_name_nets_that_exist():
    """A stale name costs speed and nothing else, so no other test would notice it."""
    made_in = (BUILD / "lib").resolve().parent  # The build that this one has its simulators from.
    netlist = (made_in / "sim/reference-verilator.v.netlist").read_text()
    known = set(re.findall(r"\w+", netlist))
    hints = configparser.ConfigParser()
    hints.read(ROOT / "sim/fold/hints.ini")
    words = set()
    for group in hints.values():
        for key, value in group.items():
            if key != ".bases":
                names = value if key.startswith(".") or group.name == "outputs" else key
                words.update(re.findall(r"[a-z]\w*", names))
    assert words - known == set()
