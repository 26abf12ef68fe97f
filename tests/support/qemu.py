# SPDX-License-Identifier: Apache-2.0
"""Runs an image on QEMU's `virt` machine, a witness that shares nothing with the product."""

import functools
import re
from pathlib import Path

from .tool import execute

QEMU = "qemu-system-riscv32"
LINE = re.compile(
    r"^Trace \d+: \S+ \[\w+/(?P<pc>\w+)/|^(?P<undone>Stopped execution)|async:0.*?(?P<trap>epc)",
    re.MULTILINE,
)


@functools.cache
def one_instruction_at_a_time():
    """The option for it, which QEMU 8.1 renamed."""
    if "one-insn-per-tb" in execute(QEMU, "-help").stdout:
        return ("-accel", "tcg,one-insn-per-tb=on")
    return ("-singlestep",)


def run(elf, *options, log=None, status=0):
    """Runs to the test finisher; stdout is the console. `log` is (QEMU's log items, a file)."""
    if log:
        options = (*options, *one_instruction_at_a_time(), "-d", f"nochain,{log[0]}", "-D", log[1])
    loader = f"loader,cpu-num=0,file={str(elf).replace(',', ',,')}"
    machine = ("-M", "virt", "-bios", "none", "-display", "none", "-serial", "stdio")
    return execute(QEMU, *machine, "-device", loader, *options, status=status, timeout=120)


def instructions(elf, status=0):
    """Each executed instruction's address, and the indices of those that raised an exception."""
    log = Path(elf).with_suffix(".qemu.log")
    run(elf, log=("exec,int", log), status=status)
    addresses, trapped = [], set()
    for line in LINE.finditer(log.read_text()):
        if line["pc"]:
            addresses.append(int(line["pc"], 16))
        elif line["undone"]:
            addresses.pop()
        else:
            trapped.add(len(addresses) - 1)
    log.unlink()
    return addresses, trapped
