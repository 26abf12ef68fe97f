# SPDX-License-Identifier: Apache-2.0
"""`bystander rtl`: its VHDL at work, its templates, FuseSoC cores and refusals."""

import re
import sys

import pytest

from support import ROOT, benches
from support.benches import Record
from support.tool import bystander, execute

BUSES = ["ahb", "ahb-lite", "wishbone", "wishbone-pipelined", "axi-lite"]


@pytest.mark.parametrize(("language", "standard"), [("vhdl", "08"), ("vhdl93", "93")])
def test_the_vhdl_works_inside_a_design_of_its_standard(tmp_path, language, standard):
    bystander("rtl", "--language", language, *benches.SMALL, "-o", tmp_path)
    benches.write_commands(tmp_path, "bus")
    for command, *rest in (
        ("-a", "--work=bystander", "bystander_observer.vhd"),
        ("-a", ROOT / "tests" / "taps" / "vhdl_bench.vhd"),
        ("--elab-run", "vhdl_bench", "--stop-time=100us", "--ieee-asserts=disable"),
    ):
        execute("ghdl", command, f"--std={standard}", *rest, cwd=tmp_path)
    expected = [Record("jump", 1, 0, 4)]
    for cycle in range(4, 41, 4):
        expected += [
            Record("write", cycle, 0, 0x1000, 4, cycle + 1),
            Record("jump", cycle + 1, 12, 4),
        ]
    assert benches.read_records(tmp_path, "bus") == expected


def run_instance(tmp_path, bus, options, stimulus="", time="1ns"):
    bystander("rtl", "--bus", bus, *options, "-o", tmp_path)
    instance = (tmp_path / "instance.vhd.txt").read_text()
    signals = [
        f"signal {name} : std_logic{f'_vector({int(bits) - 1} downto 0)' if bits else ''};\n"
        for name, bits in re.findall(r"=> (\w+)(?:.*-- (\d+) bits)?", instance)
    ]
    (tmp_path / "top.vhd").write_text(
        "library ieee, bystander; use ieee.std_logic_1164.all; entity top is end;\n"
        f"architecture a of top is {''.join(signals)} begin\n{instance}{stimulus}end;"
    )
    execute("ghdl", "-a", "--std=08", "--work=bystander", "bystander_observer.vhd", cwd=tmp_path)
    execute("ghdl", "-a", "--std=08", "top.vhd", cwd=tmp_path)
    limits = (f"--stop-time={time}", "--ieee-asserts=disable", "--assert-level=error")
    return execute("ghdl", "--elab-run", "--std=08", "top", *limits, cwd=tmp_path)


@pytest.mark.parametrize("bus", BUSES)
@pytest.mark.parametrize("options", [(), ("--separate-fetch", "--retire", "full", "--ranges", 0)])
def test_the_vhdl_instance_fits_its_observer(tmp_path, bus, options):
    run_instance(tmp_path, bus, options)


HOST_AND_FIRMWARE = """
clk <= '1' after 5 ns when clk = '0' else '0' after 5 ns;
link_clk <= '1' after 7 ns when link_clk = '0' else '0' after 7 ns;
tx_ready <= '1';
process
  procedure send(byte : std_logic_vector) is begin
    rx_data <= byte; rx_valid <= '1';
    wait until rising_edge(link_clk) and rx_ready = '1';
    rx_valid <= '0'; wait for 100 ns; wait until rising_edge(link_clk);
  end;
  procedure touch(index : std_logic_vector; write : std_logic; data : std_logic_vector) is begin
    wait until rising_edge(clk);
    slave_select <= '1'; slave_write <= write; slave_index <= index; slave_wdata <= data;
    wait until rising_edge(clk);
    slave_select <= '0'; wait for 400 ns;
  end;
  procedure show(index : std_logic_vector) is begin
    touch(index, '0', 32d"0"); report "read " & to_hstring(slave_rdata);
  end;
begin
  link_rst <= '1'; rx_valid <= '0'; slave_select <= '0'; stop <= '0';
  wait for 200 ns; wait until rising_edge(link_clk); link_rst <= '0';
  wait for 20 us; wait until rising_edge(link_clk);
  {steps}
  std.env.finish;
end process;
"""
# The host awaits the points and starts. Firmware feeds a STOP, which shows that it is obeyed.
FEEDING = """
  send(x"81"); show(14d"0"); show(14d"9"); wait for 20 us; wait until rising_edge(link_clk);
  send(x"01"); send(x"CA"); send(x"83"); wait for 2 us; show(14d"9");
  touch(14d"9", '1', 32x"84"); wait for 2 us; show(14d"9");
"""
# The CPU leaves its reset 10 cycles into a capture, and sets a monitor to `never write 0x1000`. The
# capture then ends. The write has 3 wait states.
GUARDING = """
  soc_rst <= '1'; htrans <= "00"; hready <= '1'; hresp <= '0'; hwrite <= '1'; hsize <= "010";
  hprot <= x"1"; haddr <= 32x"1000"; hwdata <= 32d"0";
  send(x"81"); wait for 20 us; wait until rising_edge(link_clk);
  rx_data <= x"83"; rx_valid <= '1', '0' after 15 ns; wait until target_rst = '0';
  report "began " & to_string(now / 10 ns);
  wait for 101 ns; soc_rst <= '0';
  touch(14x"200", '1', 32x"400"); touch(14x"203", '1', 32x"2F"); touch(14x"400", '1', 32x"80");
  touch(14d"4", '1', 32d"1"); touch(14d"1", '1', 32d"1");
  stop <= '1'; wait for 1 us; wait until rising_edge(clk);
  htrans <= "10"; report "wrote " & to_string(now / 10 ns);
  wait until rising_edge(clk); htrans <= "00"; hready <= '0', '1' after 31 ns;
  wait until alarm = '1' for 1 us; report "alarm " & to_string(now / 10 ns);
  wait for 1 us; touch(14d"1", '1', 32d"0"); wait for 4 us; show(14x"403");
"""


@pytest.mark.parametrize("bus", ["ahb", "wishbone", "axi-lite"])
def test_firmware_reaches_the_commands_without_monitors(tmp_path, bus):
    stimulus = HOST_AND_FIRMWARE.format(steps=FEEDING)
    done = run_instance(tmp_path, bus, ("--firmware-points", "--points", 256), stimulus, "100us")
    magic = re.search(r"CHIP_MAGIC +(\w+)", (ROOT / "rtl/observer/format.txt").read_text())[1]
    words = re.findall(r"read (\w+)", done.stdout + done.stderr)
    assert [int(word, 16) for word in words] == [int(magic, 0), 0, 2, 0]


@pytest.mark.parametrize(("options", "later"), [((), 0), (("--separate-fetch",), 4)])
def test_monitors_keep_the_traces_time_and_outlast_the_capture(tmp_path, options, later):
    chosen = ("--monitors", 1, "--points", 256, *options)
    stimulus = HOST_AND_FIRMWARE.format(steps=GUARDING)
    done = run_instance(tmp_path, "ahb-lite", chosen, stimulus, "100us")
    said = dict(re.findall(r"(began|wrote|alarm|read) (\w+)", done.stdout + done.stderr))
    cycle = int(said["wrote"]) + later
    assert int(said["alarm"]) == cycle + 5
    assert int(said["read"], 16) == (cycle - int(said["began"])) % 64 << 9 | 1


@pytest.mark.parametrize(
    "design",
    ["ahb", "wishbone-pipelined", "axi-lite --firmware-points", "ahb-lite --monitors 1"],
)
def test_verilator_takes_the_verilog_with_its_defaults(design):
    uart = ["--uart", "1000000", "--link-clock", "50MHz"]
    chosen = ["--bus", *design.split(), "--retire", "full", *uart]
    bystander("rtl", *chosen, "--language", "verilog", "-o", ".")
    execute("verilator", "--lint-only", "bystander_observer.v")


@pytest.mark.parametrize(
    ("core", "top"), [("bystander", "observer_wishbone"), ("bystander_observer",) * 2]
)
def test_fusesoc_builds_a_design_that_depends_on_a_core(tmp_path, core, top):
    bystander("rtl", "-o", tmp_path / "observer")
    (tmp_path / "user.core").write_text(
        f"CAPI=2:\nname: ::user\nfilesets:\n  rtl:\n    depend: ['::{core}']\n"
        f"targets:\n  default:\n    filesets: [rtl]\n    toplevel: bystander.{top}\n"
    )
    homes = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], tmp_path / "home")
    fusesoc = (sys.executable, "-m", "fusesoc.main", "--cores-root=.", f"--cores-root={ROOT}/rtl")
    execute(*fusesoc, "run", "--tool=ghdl", "--build", "user", cwd=tmp_path, env=homes)
    (library,) = tmp_path.glob("build/**/bystander-obj08.cf")
    assert f"entity {top} " in library.read_text()


def test_nothing_is_replaced_unasked_and_a_platform_file_never(tmp_path):
    bystander("rtl", cwd=tmp_path)
    source, platform = (
        tmp_path / "bystander-rtl" / n for n in ("bystander_observer.vhd", "soc.platform")
    )
    before = source.read_text()
    platform.write_text("mine")
    assert "--force" in bystander("rtl", "--bus", "axi-lite", cwd=tmp_path, status=2).stderr
    assert source.read_text() == before
    bystander("rtl", "--bus", "axi-lite", "--force", cwd=tmp_path)
    assert source.read_text() != before and platform.read_text() == "mine"


@pytest.mark.parametrize("retire", ["none", "pc", "full"])
def test_the_platform_file_is_refused_until_it_is_filled_in(tmp_path, retire):
    bystander("rtl", "--retire", retire, "-o", tmp_path)
    platform = tmp_path / "soc.platform"
    for key in ("isa", "clock", "prefetch_words"):
        assert key in bystander("doctor", "--platform", platform, status=2).stderr
        platform.write_text(platform.read_text().replace(f"#{key}", key))
    bystander("doctor", "--platform", platform)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--bus", "avalon"), "wishbone-pipelined"),
        (("--points", "16385"), "--points"),
        (("--ranges", "many"), "--ranges"),
        (("--bus", "wishbone", "--outstanding", "8"), "only for --bus"),
        (("--bus", "ahb-lite", "--cpu-master", "1"), "only for --bus ahb"),
    ],
)
def test_a_bad_option_is_refused_and_nothing_is_written(tmp_path, options, words):
    assert words in bystander("rtl", *options, "-o", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_missing_tool_is_named(tmp_path):
    done = bystander(
        "rtl", "--language", "vhdl93", "-o", tmp_path, env={"PATH": tmp_path}, status=3
    )
    assert "apt install ghdl" in done.stderr
