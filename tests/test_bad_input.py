# SPDX-License-Identifier: Apache-2.0
"""Bad input gets one clear message and the right exit status; what was traced is kept."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, LONG, firmware, simulator
from support.listing import Listing
from support.tool import (
    BYSTANDER,
    HANG_SECONDS,
    by_name,
    bystander,
    execute,
    link_bytes,
    parse_csv,
    table,
)
from support.trial import TAPS

INCOMPLETE, BAD_USAGE, TARGET_FAILED = 1, 2, 3
TRACE = Path("run.trace")

PROGRAM = """#include <stdio.h>
volatile int sink;
__attribute__((noinline)) void control(void) { sink++; }
__attribute__((noinline)) int finish(void) {
    ENDING
    return 0;
}
int main(void) { for (int i = 0; i < 5; i++) control(); sink = finish(); return sink; }
"""
ENDING_LINE = 5


def build(folder, ending="", *flags, **options):
    files = {"fw.c": PROGRAM.replace("ENDING", ending)}
    return firmware.build(folder, files, "-O1", *flags, **options)


@pytest.fixture(name="elf", scope="module")
def build_good_program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("good"))


def assert_one_message(stderr, *words):
    messages = [line for line in stderr.splitlines() if line.startswith("bystander:")]
    assert len(messages) == 1, stderr
    assert [word for word in words if str(word).lower() not in stderr.lower()] == [], stderr


def assert_refused(*arguments, words):
    done = bystander(*arguments, status=BAD_USAGE)
    assert_one_message(done.stderr, *words)
    assert done.stdout == ""
    assert not TRACE.exists()


def observing(elf, *options):
    return (
        "observe",
        elf,
        "-w",
        "control",
        "-w",
        "finish",
        "-o",
        TRACE,
        "--format",
        "csv",
        *options,
    )


def assert_kept(stdout, finish_returned=False, status=0):
    """The five calls that came before the trouble are reported, and are in the trace."""
    rows = by_name(parse_csv(stdout))
    assert (rows["control"]["calls"], rows["control"]["unfinished"]) == ("5", "0")
    assert int(rows["control"]["min"]) > 0
    unfinished = "0" if finish_returned else "1"
    assert (rows["finish"]["calls"], rows["finish"]["unfinished"]) == ("1", unfinished)
    assert by_name(table("stats", TRACE, status=status)) == rows


def bare(path, *flags, arch="rv32imc"):
    """Links a program with no start-up."""
    source = path.with_suffix(".c")
    source.write_text("void control(void) {} void finish(void) {} void _start(void) { for (;;); }")
    firmware.gcc("-nostdlib", *flags, source, "-o", path, arch=arch)


# How to make each bad file from a good one, and what its message must say.
BAD_FILES = {
    "missing": (lambda good, bad: None, ["no such file"]),
    "folder": (lambda good, bad: bad.mkdir(), []),
    "empty": (lambda good, bad: bad.touch(), []),
    "text": (lambda good, bad: bad.write_text(PROGRAM), ["ELF"]),
    "cut": (lambda good, bad: bad.write_bytes(good.read_bytes()[:5000]), []),
    "stripped": (lambda good, bad: execute(f"{firmware.PREFIX}strip", good, "-o", bad), ["strip"]),
    "relocatable": (lambda good, bad: bare(bad, "-c"), ["link"]),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file(elf, kind):
    make, words = BAD_FILES[kind]
    bad = Path("my fw.bin")
    make(elf, bad)
    assert_refused(*observing(bad), words=[bad, *words])
    assert_refused("points", bad, "control", words=[bad, *words])


def test_a_file_for_another_processor():
    bare(Path("wide.elf"), "-mabi=lp64", "-Ttext=0x80000000", "-mcmodel=medany", arch="rv64imc")
    assert_refused(*observing("wide.elf"), words=["wide.elf", "rv64", "rv32"])
    shutil.copy(BYSTANDER, "host.elf")
    assert_refused(*observing("host.elf"), words=["host.elf"])


@pytest.mark.parametrize("address", [0x10000, 0x7FFFFFF0, 0xF0000000])
def test_a_segment_outside_ram(address):
    bare(Path("far.elf"), "-Wl,-n", f"-Ttext={address:#x}")
    assert_refused(*observing("far.elf"), words=["far.elf", f"{address:x}", "RAM", "80000000"])


@pytest.mark.parametrize("typed", ["contorl", "Control", "contro"])
def test_an_unknown_name_suggests_the_nearest(elf, typed):
    for arguments in (("observe", elf, "-o", TRACE, "-w", typed), ("points", elf, typed)):
        done = bystander(*arguments, status=BAD_USAGE)
        assert_one_message(done.stderr, typed)
        assert "control" in done.stderr and not TRACE.exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-w", "nothing_*"], ["nothing_*"]),
        (["--for", "soon"], ["soon"]),
        (["--for", "-5ms"], ["-5ms"]),
        (["--tap", "jtag"], ["jtag", "retire"]),
        (["--sim", "spice"], ["spice", "ghdl"]),
        (["--platform", "nowhere"], ["nowhere"]),
        (["--set", "wait_state=1"], ["wait_states"]),
        (["--set", "cache=perhaps"], ["cache", "perhaps"]),
        (["--console", "no/folder/console"], ["no/folder/console"]),
    ],
    ids=lambda value: value[-1],
)
def test_a_bad_option(elf, options, words):
    assert_refused(*observing(elf, *options), words=words)


def test_an_earlier_trace_is_not_overwritten(elf):
    TRACE.write_text("precious")
    assert_one_message(bystander(*observing(elf), status=BAD_USAGE).stderr, TRACE)
    assert TRACE.read_text() == "precious"


@pytest.mark.parametrize("tap", TAPS)
@pytest.mark.parametrize(
    ("instruction", "cause"),
    [("unimp", "illegal instruction"), ("ebreak", "breakpoint"), ("sw zero, 4(zero)", "store")],
)
def test_a_trap_with_no_handler(tmp_path, instruction, cause, tap):
    elf = build(tmp_path, f'__asm__ volatile(".globl culprit; culprit: {instruction}");')
    done = bystander(*observing(elf, "--tap", tap), status=TARGET_FAILED)
    pc = Listing(elf).symbols["culprit"]
    assert_one_message(done.stderr, cause, f"{pc:#x}", f"fw.c:{ENDING_LINE}", "finish")
    assert_kept(done.stdout, status=None)


def test_a_trap_in_a_program_that_never_set_a_vector(tmp_path):
    files = {
        "own.ld": "SECTIONS { . = 0x80000000; .text : { *(.text*) } }",
        "own.c": 'void _start(void) {\n__asm__ volatile("unimp");\n}',
    }
    elf = firmware.build(tmp_path, files, "-O1", start_up=False)
    done = bystander("observe", elf, "-w", "_start", status=TARGET_FAILED)
    assert_one_message(done.stderr, "illegal instruction", "0x80000000", "own.c:2")


def test_firmware_that_exits_with_an_error(tmp_path):
    done = bystander(*observing(build(tmp_path, "return 42;")), status=TARGET_FAILED)
    assert_one_message(done.stderr, "42")
    assert_kept(done.stdout, finish_returned=True, status=None)


@pytest.fixture(name="endless", scope="module")
def build_endless_program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("endless"), 'puts("spinning"); for (;;) sink++;')


@pytest.mark.parametrize("duration", ["200us", "10000cycles", "10000", "0.2ms"])
def test_for_ends_an_endless_program(endless, duration):
    log = Path("signals")
    done = bystander(*observing(endless, "--for", duration), env={"BYSTANDER_SIM_LOG": log})
    assert log.stat().st_size == 10_000 * simulator.ROW.itemsize
    assert_kept(done.stdout)


def test_the_default_limit_ends_an_endless_program(endless):
    """The limit is in seconds of the target, so a slow clock makes it quick to reach."""
    options = []
    if not LONG:
        (reference,) = (BUILD / "lib" / "bystander").rglob("reference.platform")
        Path("slow.platform").write_text(reference.read_text().replace("50MHz", "50kHz"))
        options = ["--platform", "slow.platform"]
    done = bystander(*observing(endless, *options), status=TARGET_FAILED)
    assert_one_message(done.stderr, "--for")
    assert_kept(done.stdout, status=None)


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["terminal", "alone"])
def test_ctrl_c_ends_an_endless_program(endless, send):
    """A terminal signals the whole process group, and so the simulator too."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [BYSTANDER, *observing(endless, "--for", "20s")]
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        assert "spinning\n" in iter(process.stderr.readline, "")
        send(process.pid, signal.SIGINT)
        stdout, stderr = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == INCOMPLETE, stderr
    assert_one_message(stderr, "cycles")
    assert_kept(stdout, status=None)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


@pytest.mark.parametrize("command", ["stats", "events"])
def test_a_file_that_is_no_trace(elf, command):
    assert_refused(command, "absent.trace", words=["absent.trace"])
    assert_refused(command, elf, words=[elf.name, "trace"])


def test_a_trace_opens_without_its_image(elf):
    copy = shutil.copy(elf, "gone.elf")
    done = bystander(*observing(copy))
    os.remove(copy)
    assert_kept(done.stdout, finish_returned=True)


@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_a_damaged_trace_gives_only_true_events(tmp_path, damage):
    elf = build(tmp_path, "for (int i = 0; i < 5000; i++) control();")
    bystander(*observing(elf))
    true_events = [tuple(row.values()) for row in table("events", TRACE)]
    content, stream = bytearray(TRACE.read_bytes()), link_bytes(TRACE)
    middle = content.index(stream) + len(stream) // 2
    if damage == "cut":
        del content[middle:]
    else:
        content[middle] ^= 0x10
    TRACE.write_bytes(content)
    assert_one_message(bystander("stats", TRACE, status=1).stderr, TRACE)
    events = [
        tuple(row.values()) for row in table("events", TRACE, status=1) if row["kind"] != "lost"
    ]
    assert set(events) < set(true_events)
    assert len(events) > len(true_events) // (4 if damage == "cut" else 2)
