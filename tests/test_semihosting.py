# SPDX-License-Identifier: Apache-2.0
"""Programs built for QEMU with picolibc's own start-up and semihosting run as they are."""

from pathlib import Path

import pytest

from support import firmware, simulator
from support.tool import execute, table

LAYOUT = "--defsym=__flash=0x80000000,--defsym=__ram=0x80200000,--defsym=__flash_size=0x200000"
HEADERS = ("semihost.h", "stdio.h", "time.h")


def build(body):
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    Path("main.c").write_text(f"{includes}int main(void) {{ {body} }}\n")
    library = ("--specs=picolibc.specs", "--oslib=semihost", "--crt0=semihost", f"-Wl,{LAYOUT}")
    firmware.gcc("-O2", "-g", *library, "main.c", "-o", "fw.elf")
    return "fw.elf"


@pytest.mark.parametrize("code", [0, 7])
def test_console_and_exit_agree_with_qemu(code):
    elf = build(
        'printf("%s\\n", fopen("main.c.absent", "r") ? "found" : "absent");'
        f'sys_semihost_write0("bye\\n"); return {code};'
    )
    machine = ("-M", "virt", "-bios", "none", "-display", "none", "-semihosting")
    qemu = execute("qemu-system-riscv32", *machine, "-kernel", elf, status=code)
    assert qemu.stderr == "absent\nbye\n"
    for settings in ({}, {"wait_states": 3, "pipeline": 0}):
        done = simulator.run(elf, status=3 if code else 0, **settings)
        assert (done.stdout, simulator.ending(done)["code"]) == (qemu.stderr, code)
    assert simulator.run(elf, status=3 if code else 0, cache=1).stdout == qemu.stderr


def test_the_hosts_files_are_out_of_reach():
    elf = build('return fopen("main.c", "r") || fopen("new", "w");')
    simulator.run(elf)
    assert not Path("new").exists()


def test_elapsed_time_counts_cycles():
    elf = build('printf("%u", (unsigned)sys_semihost_elapsed()); return 0;')
    done = simulator.run(elf)
    assert 0 < int(done.stdout) < simulator.ending(done)["cycles"]
    assert "semihosting call 0x30" in simulator.run(elf, status=3, cache=1).stderr


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_locals_are_followed_past_a_call_and_its_answer(tap):
    elf = build('volatile int kept = sys_semihost_open(":tt", 4); kept = 7; return kept - 7;')
    (row,) = table("observe", elf, "-w", "main::kept", "--tap", tap)
    assert (row["calls"], row["highest"]) == ("2", "7")


def test_an_unsupported_call_is_named():
    done = simulator.run(build('return sys_semihost_remove("main.c");'), status=3)
    assert "semihosting call 0x0e" in done.stderr
