# SPDX-License-Identifier: Apache-2.0
"""Puts an observer from `bystander rtl` into a Verilog bench, and decodes what it sends."""

import re
from pathlib import Path
from typing import NamedTuple

from . import BUILD
from .tool import execute

LINK_TOOL = BUILD / "tests" / "taps" / "link_tool"
SMALL = ("--points", 256, "--ranges", 1, "--buffer", 1024)  # As the link tool expects.
WATCHED = range(0x1000, 0x2000)

LINK = """
    reg [7:0] commands [0:{count} - 1];
    integer sent = 0, cycle = 0, stopped = 0, stream;
    reg done = 0;
    initial begin
        $readmemh("commands.hex", commands);
        stream = $fopen("stream.hex");
        repeat (10) @(posedge clk);
        link_rst <= 0;
    end
    always #5 clk = !clk;
    always @(posedge clk) if (!link_rst) begin
        if (rx_valid && rx_ready) sent <= sent + 1;
        if (tx_valid) $fdisplay(stream, "%02x", tx_data);
        if (!target_rst) cycle <= cycle + 1;
        if (stop) stopped <= stopped + 1;
        if (stopped > 40 && link_idle) begin $fflush(stream); done <= 1; end
    end
"""
LINK_WIRES = {
    "link_clk": "clk",
    "rx_valid": "!link_rst && sent < {count}",
    "rx_data": "commands[sent % {count}]",
    "tx_ready": "1",
}


class Record(NamedTuple):
    kind: str
    cycle: int
    origin: int = 0
    address: int = 0
    size: int = 0
    value: int = 0
    master: int = 0


def write_commands(folder, tap):
    """Writes commands.hex, and returns its number of bytes."""
    commands = execute(LINK_TOOL, tap).stdout
    (Path(folder) / "commands.hex").write_text(commands)
    return len(commands.split())


def write_bench(folder, tap, wires, body):
    """Writes bench.v around the instance in `folder`. `wires` gives what drives some of its inputs;
    the others are registers that start at 0. `done` rises once the stream has ended after `stop`.
    """
    count = write_commands(folder, tap)
    instance = (folder / "instance.v.txt").read_text()
    wires = {name: text.format(count=count) for name, text in LINK_WIRES.items()} | wires
    declarations, assignments = [], []
    for name, way, bits in re.findall(r"\.(\w+)_([io]) *\(.*\)(?:.*// (\d+) bits)?", instance):
        width = f"[{int(bits or 1) - 1}:0]" if bits else ""
        if way == "i" and name not in wires:
            declarations.append(f"reg {width} {name} = {int(name == 'link_rst')};")
        else:
            declarations.append(f"wire {width} {name};")
        if name in wires:
            assignments.append(f"assign {name} = {wires[name]};")
    parts = ["module bench;", *declarations, LINK.format(count=count), body, *assignments, instance]
    (folder / "bench.v").write_text("\n".join(["`timescale 1ns/1ns", *parts, "endmodule\n"]))


def read_records(folder, tap):
    """What the real decoder makes of stream.hex, less the end record, which must be there."""
    lines = execute(LINK_TOOL, tap, Path(folder) / "stream.hex").stdout.splitlines()
    *records, end = (Record(kind, *map(int, rest)) for kind, *rest in map(str.split, lines))
    assert end.kind == "end"
    return records
