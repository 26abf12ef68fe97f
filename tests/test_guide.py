# SPDX-License-Identifier: Apache-2.0
"""Follows docs/your-soc.md: saves the files that it shows, and runs its commands."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import pythondata_cpu_picorv32

from support import BUILD, LONG, ROOT, suites
from support.cable import Cable
from support.tool import by_name, bystander, execute, parse_csv, table

# A fenced block, and the file name that ends the sentence before it, if there is one.
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
# The example's RAM answers in the cycle after each request, so these are its fetches' handshakes.
MONITOR = """
module monitor;
    integer cycle = 0;
    always @(posedge soc.clk) begin
        cycle <= cycle + 1;
        if (soc.arvalid && soc.arprot[2]) $display("fetch %0d %0d", cycle, soc.araddr);
    end
endmodule
"""
# What the example's SoC needs around the pasted instance. A debugger's part is played by files:
# memory is read from one as the reset ends, and the CPU waits while another exists.
BOARD = """
module soc(input clk_i, input uart_rx_i, output uart_tx_o);
    reg [11:0] age = 0;
    reg awake = 0, halted = 0, was_reset = 0, stuck = 0;
    wire target_rst, clk = clk_i && !stuck, resetn = !target_rst && !was_reset && !halted;
    wire link_clk = clk_i, link_rst = !awake, uart_rx = uart_rx_i, uart_tx;
    wire [1:0] bresp = 0, rresp = 0;
    assign uart_tx_o = uart_tx;
    reg bvalid = 0, rvalid = 0;
    {body}
    wire aresetn = resetn, stop = trap;
    {instance}
    function exists(input string name);
        integer file;
        file = $fopen(name, "r");
        exists = file != 0;
        if (exists) $fclose(file);
    endfunction
    always @(negedge clk_i) if (&age) stuck <= exists("stuck");
    always @(posedge clk_i) begin
        age <= age + 1;
        if (age == 16) awake <= 1;
        was_reset <= target_rst;
        if (was_reset && !target_rst) begin
            foreach (ram[word]) ram[word] = 0;
            $readmemh("loaded.hex", ram);
        end
        if (was_reset && !target_rst || &age) halted <= exists("halted");
    end
endmodule
"""
COMMANDS = """
load = sh -c 'riscv64-unknown-elf-objcopy -I binary -O verilog --verilog-data-width 4 \
--reverse-bytes=4 {bin} loaded.hex && touch halted'
reset = rm halted
"""
# The observer's slave, at 0x10000.
SLAVE = """
    wire slave_write = awready && awaddr[16], slave_select = slave_write || arvalid && araddr[16];
    wire [13:0] slave_index = slave_write ? awaddr[15:2] : araddr[15:2];
    wire [31:0] slave_wdata = wdata, slave_rdata;
    reg from_slave = 0;
    always @(posedge clk) if (arvalid) from_slave <= araddr[16];
    assign answer = from_slave ? slave_rdata : rdata;
"""
# `feed` is the register that the driver writes, so it is written while the points are being set.
OWN_POINTS = """
#include "on_chip.h"
volatile unsigned feed __attribute__((section(".feed")));
"""
TOOLS = """
compiler = riscv64-unknown-elf-gcc
flags = -march=rv32i -mabi=ilp32 --specs=picolibc.specs -nostartfiles -Wl,--no-relax
linker_script = link.ld
start_up = start.c
"""
START = """
int main(void);
__attribute__((section(".start"))) void _start(void) { main(); __builtin_trap(); }
"""
LAYOUT = "ENTRY(_start) SECTIONS { .text 0 : { *(.start) *(.text*) } .data : { *(.*data*) } }"


def times_by_the_bus(folder):
    """Each call's cycles: from the fetch of `control` to the next fetch back in `_start`."""
    (folder / "monitor.v").write_text(MONITOR)
    execute(
        "iverilog", "-s", "soc", "-s", "monitor", "soc.v", "monitor.v", "picorv32.v", cwd=folder
    )
    fetches = re.findall(r"fetch (\d+) (\d+)", execute("vvp", "a.out", cwd=folder).stdout)
    symbols = execute("riscv64-unknown-elf-nm", folder / "fw.elf").stdout
    control = int(re.search(r"(\w+) T control", symbols)[1], 16)
    times, entered = [], None
    for cycle, address in ((int(cycle), int(address)) for cycle, address in fetches):
        if address == control:
            entered = cycle
        elif address < control and entered is not None:
            times.append(cycle - entered)
            entered = None
    return times


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    """The folder in which the guide was followed, and the table that its replay gave."""
    tmp_path = tmp_path_factory.mktemp("guide")
    shutil.copy(Path(pythondata_cpu_picorv32.data_location) / "picorv32.v", tmp_path)
    path = os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]])
    homes = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], tmp_path / "home")
    shell = {"cwd": tmp_path, "env": {"PATH": path, **homes}}
    commands = []
    for name, language, text in BLOCK.findall((ROOT / "docs" / "your-soc.md").read_text()):
        if language == "sh":
            execute("sh", "-ec", text, **shell)
            commands += text.splitlines()
        else:
            (tmp_path / name).write_text(text)

    (replay,) = (command for command in commands if command.startswith("bystander replay"))
    return tmp_path, parse_csv(execute("sh", "-c", f"{replay} --format csv", **shell).stdout)


def test_the_guide_leads_to_exact_timings(guide):
    rows = by_name(guide[1])
    times = times_by_the_bus(guide[0])
    found = [int(rows["control"][column]) for column in ("calls", "min", "max", "total")]
    assert found == [10, min(times), max(times), sum(times)]
    assert rows["level"]["writes"] == "55"


def build_pins(folder, observer, wiring=""):
    """The example with the UART's observer pasted in, as a program that has only its two pins."""
    body = re.search(r"reg \[31:0\] ram.*?\n    end\n", (folder / "soc.v").read_text(), re.S)[0]
    body = re.sub(r"always #.*|if \(trap\).*", "", body)
    instance = wiring + (folder / observer / "instance.v.txt").read_text()
    if wiring:
        body = body.replace("mem_axi_rdata(rdata)", "mem_axi_rdata(answer)").replace(
            "if (awready)", "if (awready && !awaddr[16])"
        )
        body = "wire [31:0] answer;\n" + body
    (folder / "board.sv").write_text(BOARD.format(body=body, instance=instance))
    sources = [
        "board.sv",
        "picorv32.v",
        f"{observer}/bystander_observer.v",
        ROOT / "tests/board/pins.cpp",
    ]
    options = ["--cc", "--exe", "--build", "--prefix", "Vmodel", "--top-module", "soc"]
    options += [
        "--timescale",
        "1ns/1ps",
        "-Wno-fatal",
        "-Wno-BLKANDNBLK",
        "-CFLAGS",
        "-DRISING_EDGES",
    ]
    options += ["-MAKEFLAGS", "OPT_GLOBAL=-O0 OPT_FAST=-O1"]
    # Verilator's makefile refuses a path with a space, which the checkout's may have.
    with tempfile.TemporaryDirectory() as plain:
        copies = [shutil.copy(folder / source, plain) for source in sources]
        execute("verilator", *options, *copies, cwd=plain)
        return Path(shutil.copy(Path(plain, "obj_dir/Vmodel"), folder / observer))


@pytest.fixture(scope="module")
def pins(guide):
    return build_pins(guide[0], "board")


@pytest.fixture
def board(guide, pins):
    """The options that reach that board, which has no loader."""
    baud = re.search("(?m)^baud.*", (guide[0] / "board/soc.platform").read_text())[0]
    Path("soc.platform").write_text((guide[0] / "observer/soc.platform").read_text() + baud + "\n")
    Path("loaded.hex").write_text("0\n")
    with Cable(bit_cycles=50, pins=pins) as cable:
        yield ["--platform", "soc.platform", "--port", cable.port]


def test_a_board_with_commands_for_a_loader_gives_the_same(guide, board):
    with Path("soc.platform").open("a") as platform:
        platform.write(COMMANDS)
    for _ in range(2):
        assert table("observe", guide[0] / "fw.elf", "-w", "control", "level", *board) == guide[1]


def test_a_suite_runs_on_that_board_if_it_can_be_loaded(board):
    suites.write(suites.LINEAR, "N=1..3:exe", "N={1,2}:load")
    assert "a 'load' command" in bystander("run", "s.suite", *board, status=2).stderr
    Path("start.c").write_text(START)
    Path("link.ld").write_text(LAYOUT)
    with Path("soc.platform").open("a") as platform:
        platform.write(COMMANDS + TOOLS)
    times = [int(row["min"]) for row in suites.run(*board)]
    assert times[3:] == times[:2]
    assert times[2] - times[1] == times[1] - times[0] > 0


def test_a_board_that_holds_its_firmware_gives_the_same(guide, board):
    shutil.copy(guide[0] / "fw.hex", "loaded.hex")
    assert "bus tap saw" in bystander("doctor", *board).stdout
    assert table("observe", guide[0] / "fw.elf", "-w", "control", "level", *board) == guide[1]


def test_doctor_finds_a_cpu_that_does_not_run_and_a_clock_that_has_stopped(board):
    Path("halted").touch()
    for _ in ("before any capture", "after one"):
        Path("stuck").touch()
        assert "clk_i has stopped" in bystander("doctor", *board, status=3).stdout
        Path("stuck").unlink()
        assert "saw no code" in bystander("doctor", *board, status=3).stdout


@pytest.mark.skipif(not LONG, reason="it builds another board")
def test_firmware_sets_the_points_through_the_bare_slave(guide):
    folder, target = guide[0], ROOT / "target"
    words = ["--bus", "axi-lite", "--language", "verilog", "--uart", 10**6, "--link-clock", "50MHz"]
    bystander("rtl", *words, "--firmware-points", "-o", folder / "own")
    source = (folder / "fw.c").read_text()
    loop = "for (unsigned steps"
    Path("fw.c").write_text(
        OWN_POINTS + source.replace(loop, f"bystander_points_load(0x10000); {loop}")
    )
    execute(
        *("riscv64-unknown-elf-gcc", "-march=rv32i", "-mabi=ilp32", "-O2", "-g", "-ffreestanding"),
        *("-nostdlib", "-Ttext=0", "-Wl,--section-start=.feed=0x10024,--no-relax", f"-I{target}"),
        *(
            "-DBYSTANDER_POINTS_WORDS=256",
            "fw.c",
            *target.glob("on_chip_points*.c"),
            "-o",
            "fw.elf",
        ),
    )
    text = (folder / "observer/soc.platform").read_text()
    Path("soc.platform").write_text(f"{text}baud = 1000000\n")
    watched, platform = ("control", "level", "feed"), ("--platform", "soc.platform")
    bystander("points", "fw.elf", *watched, *platform, "-o", "own.elf")
    execute(
        *("riscv64-unknown-elf-objcopy", "-O", "verilog", "--verilog-data-width", 4),
        *("-j", ".text", "-j", ".rodata", "own.elf", "loaded.hex"),
    )
    with Cable(bit_cycles=50, pins=build_pins(folder, "own", SLAVE)) as cable:
        rows = by_name(table("observe", "own.elf", *platform, "--port", cable.port, "-o", "t"))
    assert rows["control"] == by_name(guide[1])["control"]
    assert rows["level"]["writes"] == "55"
    assert table("events", "t")[0]["kind"] == "lost"
