# SPDX-License-Identifier: Apache-2.0
"""`--port` against the board's UART pins, bit by bit. The simulator is the witness."""

import re
import signal
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import pytest

from support import BUILD, ROOT, firmware, suites
from support.cable import Cable, Fault
from support.tool import BYSTANDER, bystander, execute, link_bytes, parse_csv, setting, table

SOURCE = """
#include <stdio.h>
volatile unsigned level;
__attribute__((noipa)) void rest(int n) { while (n--) __asm__ volatile(""); }
__attribute__((noipa)) void step(int n) { level = 0xDF00DF00 + n; rest(n); }
__attribute__((noipa)) void never(void) {}
int main(void)
{
    volatile unsigned *spare = (unsigned *)0x8000C000;
    if ((*spare)++ != 0)
        never();
    for (int n = 0; n < ROUNDS; n++)
        step(PAUSE + n % 7);
    END;
    return 0;
}
"""
SMALL = ["-Wl,--defsym=__ram_size=64K", "-Wl,--defsym=__stack_size=8K"]
WATCH = ["-w", "step", "level", "never"]
SYNC, IDENTIFY, SLOT, START, STOP, WORD = b"\xd7\xc7", b"\x80", b"\x82", b"\x83", b"\x84", b"\x92"
TEXT = "caf\xe9 \u07df!"


def build(folder, rounds=30, pause=300, end=f'puts("{TEXT}")'):
    macros = [f"-DROUNDS={rounds}", f"-DPAUSE={pause}", f"-DEND={end}"]
    return firmware.build(folder, {"main.c": SOURCE}, "-O1", *SMALL, *macros)


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build(tmp_path_factory.mktemp("brief"))


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    return build(tmp_path_factory.mktemp("endless"), rounds=1 << 30, pause=20, end="")


@pytest.fixture(autouse=True)
def platform():
    """The board's own file at the simulated pins' rate, with a simulator to compare with."""
    text = (BUILD / "lib/bystander/platforms/ulx3s.platform").read_text()
    lines = "baud = 2500000\nverilator = bystander:sim/reference-verilator"
    Path("b.platform").write_text(text.replace("baud = 1000000", lines))


@pytest.fixture
def cable():
    with Cable() as plugged:
        yield plugged


def amend(old, new):
    text = Path("b.platform").read_text()
    assert old in text
    Path("b.platform").write_text(text.replace(old, new))


def observe(elf, *options, on=None, **more):
    port = ["--port", on.port] if on else []
    name = "board.trace" if on else "sim.trace"
    words = ["--platform", "b.platform", *port, "-o", name, "--force", "--format", "csv"]
    return bystander("observe", elf, *words, *options, **more)


def assert_as_simulated(cable, elf, *options, status=0):
    board = observe(elf, *options, on=cable, status=status)
    simulated = observe(elf, *options, status=status)
    assert link_bytes(Path("board.trace")) == link_bytes(Path("sim.trace"))
    assert board.stdout == simulated.stdout
    assert re.sub(r"bystander: the link's load.*\n", "", board.stderr) == simulated.stderr
    return board


def flip(mask):
    return lambda byte: [byte ^ mask]


@pytest.mark.parametrize("tcp", [False, True])
def test_each_capture_equals_the_simulators_to_the_byte(elf, tcp):
    with Cable(tcp) as cable:
        for options in (
            setting(cache="on", cache_seed=5, wait_states=3),
            setting(cache="on", pipeline="off"),
            ["--tap", "retire"],
        ):
            done = assert_as_simulated(cable, elf, *WATCH, *options)
    assert {row["name"]: row["calls"] for row in parse_csv(done.stdout)}["step"] == "30"
    assert TEXT in done.stderr
    assert "on a board" in bystander("stats", "board.trace").stdout
    size = len(link_bytes(Path("board.trace")))
    assert re.search(rf"load was \d+\.\d%: {size} bytes at 2500000 baud", done.stderr)


@pytest.mark.parametrize("bit_cycles", [9.75, 10.25])
def test_the_rates_may_differ_a_little(elf, bit_cycles):
    with Cable(bit_cycles=bit_cycles) as cable:
        assert_as_simulated(cable, elf, *WATCH)


def test_the_run_ends_exactly_at_its_limit(cable, elf):
    for cycles in (1, 2, 12345):
        done = assert_as_simulated(cable, elf, *WATCH, "--for", cycles)
        assert f"as planned, after {cycles} cycles" in done.stderr


@pytest.mark.parametrize(
    ("end", "message"),
    [("return 7", "status 7"), ("*(volatile int *)0x40 = 1", "store access fault")],
)
def test_the_ending_comes_back(cable, end, message):
    done = assert_as_simulated(cable, build("fw", end=end), *WATCH, status=3)
    assert message in done.stderr


@pytest.mark.parametrize("tcp", [False, True])
def test_a_whole_suite(tcp):
    source = suites.SPIN + "void benchmarked_code(void) { spin(N + M); }\n"
    suites.write(source, "N=1..3:exe|M={10,20}:load|wait_states={0,2}:exe")
    with Cable(tcp) as cable:
        rows = suites.run("--platform", "b.platform", "--port", cable.port)
    assert len(rows) == 12
    assert rows == suites.run("--platform", "b.platform", out="simulated")


def test_a_suite_tells_the_links_load(cable):
    suites.write(suites.LINEAR, "N=1|loops=2000")
    words = ["--platform", "b.platform", "--port", cable.port]
    said = bystander("run", "s.suite", *words, status=1).stderr
    assert float(re.search(r"highest load in any boot was ([\d.]+)%", said)[1]) > 50
    assert "raise the baud rate" in said


def test_doctor_checks_a_board(cable):
    rows = table("doctor", "--platform", "b.platform", "--port", cable.port)
    found = {row["check"]: row["detail"] for row in rows if row["result"] == "ok"}
    assert "1024 points, 4 ranges" in found["observer"]
    assert "saw 10 jumps" in found["board"]
    assert "firmware" in found and "verilator" not in found
    amend("clock = 25MHz", "clock = 50MHz")
    done = bystander("doctor", "--platform", "b.platform", "--port", cable.port, status=3)
    assert re.search("board +failed.*does not match", done.stdout)


@pytest.mark.parametrize(
    "options",
    [
        ["--on-chip"],
        ["--on-chip", "--histogram", "--for", 20000],
        ["--start", "write level"],
        ["--last", 8],
    ],
)
def test_monitors_work_as_in_the_simulator(cable, elf, options):
    words = ["observe", elf, "-w", "step", "rest", *options, "--platform", "b.platform"]
    board = bystander(*words, "--port", cable.port)
    simulated = bystander(*words)
    assert board.stdout.replace("on a board", "simulated") == simulated.stdout
    assert re.sub(r"bystander: the link's load.*\n", "", board.stderr) == simulated.stderr


def test_a_stop_trigger_ends_the_run(cable, endless):
    board = observe(endless, "-w", "step", "--stop", "exit step", on=cable)
    assert board.stdout == observe(endless, "-w", "step", "--stop", "exit step").stdout
    assert "stopped as planned" in board.stderr


def test_a_damaged_report_of_the_monitors_is_refused(cable, elf):
    cable.down = Fault((30).to_bytes(4, "little"), 0, flip(1))  # The count of calls.
    words = ["-w", "step", "--on-chip", "--platform", "b.platform", "--port", cable.port]
    done = bystander("observe", elf, *words, status=1)
    assert "damaged" in done.stderr and "31" not in done.stdout


@pytest.mark.parametrize(
    ("direction", "mark", "offset", "harm"),
    [
        ("up", IDENTIFY, 0, flip(0x43)),
        ("up", WORD, 45, flip(1)),
        ("up", WORD, 48, lambda _: START),
        ("up", SLOT, -2, flip(4)),
        ("up", SLOT, 0, lambda _: []),
        ("up", b"\xc3", 3, flip(1)),  # The limit follows the last register.
        ("up", START, 0, flip(0x40)),
        ("down", b"Bystander", 10, flip(1)),
    ],
)
def test_damage_before_the_start_is_put_right(cable, elf, direction, mark, offset, harm):
    fault = Fault(mark, offset, harm)
    setattr(cable, direction, fault)
    assert_as_simulated(cable, elf, *WATCH)
    assert fault.done


def test_a_cable_that_always_damages_commands_starts_nothing(cable, elf):
    cable.up = lambda chunk: chunk.replace(SLOT, b"\x02")
    done = observe(elf, *WATCH, on=cable, status=3)
    assert "reached the board on" in done.stderr and "damaged" in done.stderr


def test_a_damaged_record_is_never_counted(cable, elf):
    cable.down = Fault(SYNC, 40, flip(2))
    done = observe(elf, *WATCH, on=cable, status=1)
    assert "damaged" in done.stderr
    assert all(row["calls"] in ("0", "") for row in parse_csv(done.stdout))


@pytest.mark.parametrize(("mark", "offset"), [(b"\xdf\x80", 2), (b"\xdf\x81", 5)])
def test_a_damaged_console_or_exit_status_is_reported(cable, elf, mark, offset):
    cable.down = Fault(mark, offset, flip(1))
    assert "was damaged on the link" in observe(elf, *WATCH, on=cable, status=1).stderr


def noise_once_running(cable, noise):
    cable.down = Fault(SYNC, 1, lambda byte: cable.board.stdin.write(noise) and [byte])


def test_noise_cannot_reconfigure_a_running_capture(cable):
    noise_once_running(cable, b"\x7f\xc4\x81\x01\xc0\x90")
    assert_as_simulated(cable, build("fw", rounds=300, pause=600), *WATCH)


@pytest.mark.parametrize(
    ("noise", "status", "message"), [(STOP, 1, "noise"), (IDENTIFY, 3, "dropped the capture")]
)
def test_noise_that_ends_a_capture_is_reported(cable, endless, noise, status, message):
    noise_once_running(cable, noise)
    assert message in observe(endless, "-w", "main", "step", on=cable, status=status).stderr


@pytest.mark.parametrize("tcp", [False, True])
def test_a_pulled_cable_keeps_what_came(endless, tcp):
    with Cable(tcp) as cable:
        cable.down = Fault(SYNC, 3000, lambda _: None)
        done = observe(endless, "-w", "step", on=cable, status=3)
    assert "is down" in done.stderr
    assert int(table("stats", "board.trace", status=1)[0]["calls"]) > 100


def test_a_link_that_falls_silent_is_down(cable, endless):
    cable.down = Fault(SYNC, 1, lambda _: cable.board.send_signal(signal.SIGSTOP) or [])
    assert "nothing has come" in observe(endless, "-w", "step", on=cable, status=3).stderr


def start(cable, elf, *options):
    """A host whose capture is under way."""
    running = threading.Event()
    cable.up = Fault(START, 0, lambda byte: running.set() or [byte])
    words = ["observe", elf, *options, "--platform", "b.platform", "--port", cable.port]
    host = subprocess.Popen([BYSTANDER, *words], stderr=subprocess.PIPE, text=True)
    assert running.wait(300)
    return host


def test_a_quiet_target_shows_life_and_can_be_interrupted(cable, endless):
    host = start(cable, endless, "-w", "never")
    beating = threading.Event()
    cable.down = Fault(b"\xdf\x21", 100, lambda byte: beating.set() or [byte])
    assert beating.wait(300)
    cable.up = Fault(STOP, 0, flip(1))
    host.send_signal(signal.SIGINT)
    assert re.search(r"interrupted after [1-9]\d+ cycles", host.communicate()[1])
    assert host.returncode == 1


def test_a_host_joins_the_stream_of_one_that_died(cable, endless, elf):
    host = start(cable, endless, "-w", "step")
    assert "in use" in observe(elf, *WATCH, on=cable, status=3).stderr
    host.kill()
    host.communicate()
    assert_as_simulated(cable, elf, *WATCH)


def test_a_slow_link_counts_its_loss_and_times_what_is_left(cable):
    elf = build("fw", rounds=2000, pause=5)
    done = observe(elf, "-w", "step", on=cable, status=1)
    assert "raise the baud rate" in done.stderr
    observe(elf, "-w", "step")
    seen, whole = table("events", "board.trace", status=1), table("events", "sim.trace")
    gaps = [row for row in seen if row["kind"] == "lost"]
    assert gaps and all(int(row["value"]) > 0 for row in gaps)
    moments = {(row["cycle"], row["kind"]): row for row in whole}
    after = seen[seen.index(gaps[0]) :]
    ended = [row for row in after if row["kind"] == "exit"]
    assert ended and all(moments[row["cycle"], "exit"] == row for row in ended)


def test_a_full_console_is_reported(cable):
    elf = build("fw", end="for (int n = 0; n < 5000; n++) *(volatile char *)0x10000000 = 46")
    assert "printed faster" in observe(elf, "-w", "never", on=cable, status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("clock = 25MHz", "clock = 50MHz", "does not match the board"),
        ("0x8000ffff", "0x8001ffff", "does not match the board"),
        ("loader = yes", "", "loader = yes"),
        ("baud = 2500000", "", "describes no board"),
    ],
)
def test_the_wrong_platform_is_refused(cable, elf, old, new, message):
    amend(old, new)
    assert message in observe(elf, *WATCH, on=cable, status=2).stderr


def test_a_wrong_port_is_named(elf):
    Path("plain").write_text("kept")
    for port, status, message in (("plain", 2, "no serial device"), ("gone", 3, "cannot open")):
        words = ["observe", elf, *WATCH, "--platform", "ulx3s", "--port", port]
        assert message in bystander(*words, status=status).stderr
    assert Path("plain").read_text() == "kept"
    assert "--port" in bystander("observe", elf, *WATCH, "--platform", "ulx3s", status=2).stderr


def test_load_comes_before_arming_and_reset_after(cable, elf):
    log = Path("log").absolute()
    Path("tool.py").write_text(
        "import shutil, sys\n"
        "open('log', 'a').write(' '.join(sys.argv[1:3]) + '\\n')\n"
        "for path in sys.argv[3:]: shutil.copy(path, 'loaded.bin')\n"
    )
    tool = f"'{sys.executable}' tool.py"
    amend(
        "loader = yes",
        f"loader = yes\nload = {tool} load {{address}} {{bin}}\n"
        f"reset = {tool} 'reset;$HOME' {{entry}}",
    )

    def note(chunk):
        names = {IDENTIFY[0]: "hold\n", SLOT[0]: "configure\n", START[0]: "arm\n"}
        with log.open("a") as lines:
            lines.writelines(names[byte] for byte in chunk if byte in names)
        return chunk

    cable.up = note
    assert_as_simulated(cable, elf, *WATCH)
    steps = re.sub(r"(?m)^(.*\n)\1+", r"\1", log.read_text()).splitlines()
    assert steps == [
        "hold",
        "load 0x80000000",
        "hold",
        "configure",
        "arm",
        "reset;$HOME 0x80000000",
    ]
    execute(f"{firmware.PREFIX}objcopy", "-O", "binary", elf, "expected.bin")
    assert Path("loaded.bin").read_bytes().rstrip(b"\0") == Path(
        "expected.bin"
    ).read_bytes().rstrip(b"\0")

    amend(f"load = {tool}", "load = false")
    assert "the load command" in observe(elf, *WATCH, on=cable, status=3).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--uart", "1000000"], "go together"),
        (["--uart", "3000000", "--link-clock", "25MHz"], "the nearest is 3125000"),
        (["--uart", "1000000", "--link-clock", "4MHz"], "the nearest is 500000"),
    ],
)
def test_rtl_refuses_a_rate_that_the_clock_cannot_give(options, message):
    assert message in bystander("rtl", *options, status=2).stderr


def test_the_uart_that_rtl_writes_works_on_two_clocks():
    uart = ["--uart", "1000000", "--link-clock", "8MHz", "--points", "256", "--ranges", "0"]
    bystander("rtl", "--bus", "ahb-lite", "--language", "verilog", *uart, "-o", ".")
    last_cycle = 40  # Until it first wraps, the limit's counter holds a single 1.
    limit = bytes(1 << last_cycle >> shift & 0x7F for shift in range(42, -1, -7))
    commands = IDENTIFY + limit + START
    Path("commands.hex").write_text(commands.hex(" "))
    files = [ROOT / "tests/board/uart_bench.v", "bystander_observer.v"]
    execute("iverilog", "-g2012", f"-Puart_bench.COUNT={len(commands)}", "-o", "bench", *files)
    heard = bytes.fromhex(re.match("[0-9a-fx ]*", execute("vvp", "-n", "bench").stdout, re.I)[0])
    assert heard.startswith(b"Bystander")
    assert SYNC + bytes(8) + bytes([0xDD, last_cycle + 1, 0xDE]) in heard
    status = (zlib.crc32(commands[1:]) ^ 0xFFFFFFFF) << 7 | 0b111
    assert heard.endswith(b"\xdf" + bytes(status >> shift & 0x7F for shift in range(0, 42, 7)))
