# SPDX-License-Identifier: Apache-2.0
"""Observed simulation beside PicoRV32, beside the SoC with no observer, and beside a VCD dump.

Each side runs the same image to its end, and so the same instructions. Our time is the CPU time of
`bystander observe` and its simulator together. The peers are in simulation/.
"""

import contextlib

from peers import cpu_seconds

from support import BUILD, firmware, simulator
from support.measure import PRELUDE, WORKLOADS, Figure
from support.simulator import SIMULATORS
from support.tool import BYSTANDER, execute, table

ROUNDS = {"recursion": 10, "qsort": 20, "printf": 300}  # Each takes about 5 M cycles.
WAYS = {"main": ("-w", "main"), "all functions": ("-w", "*@calls")}
SLEEP_CYCLES = 5_000_000

# Start-up that needs no CSR, since the lean PicoRV32 has none. RAM starts as zeros.
START = """
    .section .text.init.enter, "ax"
    .option norelax
    .globl _start
_start:
    la gp, __global_pointer$
    li sp, 0x80100000
    la tp, __tls_base
    call main
    li t0, 0x5555
    li t1, 0x00100000
    sw t0, 0(t1)
1:  j 1b
"""
LIBRARY = ("--specs=picolibc.specs", "-nostartfiles", f"-T{firmware.LINKER_SCRIPT}")


def build(folder, name):
    """A workload that ends, as fw.elf and as the image.hex that the lean PicoRV32 reads."""
    folder.mkdir()
    body = WORKLOADS[name].replace(";;)", "; rounds--;)")
    (folder / "main.c").write_text(f"{PRELUDE}int rounds = {ROUNDS[name]};\n{body}")
    (folder / "start.S").write_text(START)
    elf = folder / "fw.elf"
    firmware.gcc("-O1", *LIBRARY, folder / "start.S", folder / "main.c", "-o", elf)
    execute(f"{firmware.PREFIX}objcopy", "-O", "binary", elf, folder / "image.bin")
    image = (folder / "image.bin").read_bytes()
    words = (int.from_bytes(image[at : at + 4], "little") for at in range(0, len(image), 4))
    (folder / "image.hex").write_text("".join(f"{word:08x}\n" for word in words))
    return elf


def shell_seconds(script, *arguments):
    return cpu_seconds("sh", "-c", script, "sh", *arguments)


def beside_cores(name, elf):
    cycles = simulator.ending(simulator.run(elf))["cycles"]
    bare = shell_seconds('"$@" 2>/dev/null', SIMULATORS / "reference-bare", elf)
    with contextlib.chdir(elf.parent):
        pico_cycles = int(execute(SIMULATORS / "picorv32-lean").stdout)
        pico = cpu_seconds(SIMULATORS / "picorv32-lean")
    yield Figure(f"{name}, PicoRV32", pico_cycles / pico / 1e6, "M cycles/s")
    yield Figure(f"{name}, no observer", cycles / bare / 1e6, "M cycles/s")
    for way, options in WAYS.items():
        ours = cpu_seconds(BYSTANDER, "observe", elf, *options, "--for", 2 * cycles)
        yield Figure(f"{name}, {way}", cycles / ours / 1e6, "M cycles/s")
        yield Figure("  instructions/s over PicoRV32's", pico / ours, "x", at_least=2)
        yield Figure("  time over no observer", 100 * (ours / bare - 1), "% more", at_most=30)


def beside_dump(elf, functions):
    wave, trace = elf.with_suffix(".vcd"), elf.with_suffix(".trace")
    symbols = execute(f"{firmware.PREFIX}nm", "--defined-only", elf).stdout.splitlines()
    addresses = {name: address for address, _, name in map(str.split, symbols)}
    dump = shell_seconds('"$1" "$2" >"$3" 2>/dev/null', SIMULATORS / "reference-vcd", elf, wave)
    scan = ('exec <"$1"; shift; "$@"', wave, SIMULATORS / "vcd-calls")
    scan += tuple(addresses[name] for name in functions)
    theirs = execute("sh", "-c", scan[0], "sh", *scan[1:]).stdout.splitlines()

    command = ("observe", elf, "--for", "1s", "-o", trace, "--force")
    command += tuple(word for name in functions for word in ("-w", name))
    rows = {row["name"]: f"{row['calls']} {row['max']}" for row in table(*command)}
    assert [rows[name] for name in functions] == theirs, "the two ways gave different timings"
    speed = (dump + shell_seconds(*scan)) / cpu_seconds(BYSTANDER, *command)
    size = wave.stat().st_size / trace.stat().st_size
    yield Figure("timings, over a VCD dump and its scanner", speed, "x the speed", at_least=10)
    yield Figure("VCD bytes over trace bytes", size, "x", at_least=100)


def measure(folder):
    peers = ("picorv32-lean", "reference-vcd", "vcd-calls")
    execute("cmake", "--build", BUILD, "--target", *peers, timeout=None)
    images = {name: build(folder / name, name) for name in WORKLOADS}
    for name, elf in images.items():
        yield from beside_cores(name, elf)
    yield from beside_dump(images["qsort"], ("qsort", "order", "rand"))

    elf = firmware.build(folder, {"main.c": 'int main(void) { for (;;) __asm__("wfi"); }'}, "-O1")
    command = (BYSTANDER, "observe", elf, "-w", "main", "--for", SLEEP_CYCLES)
    seconds = shell_seconds('"$@" 2>/dev/null', *command)
    yield Figure("asleep, observed", SLEEP_CYCLES / seconds / 1e6, "M cycles/s")
