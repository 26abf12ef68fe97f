# SPDX-License-Identifier: Apache-2.0
"""`points` beside `gdb -batch` asked the same questions: CPU time, the least of some runs."""

from support import firmware
from support.measure import Figure, least_cpu_seconds, workload
from support.tool import BYSTANDER, execute

UNITS, GROUPS = 20, 400
TOLERANT = "-Wl,--unresolved-symbols=ignore-all,--allow-multiple-definition,--noinhibit-exec"


def against_gdb(elf, function, variable, line):
    questions = [f"info address {function}", f"print &{variable}", f"print sizeof({variable})"]
    options = [word for text in (*questions, f"info line {line}") for word in ("-ex", text)]
    ours, theirs = least_cpu_seconds(
        ([BYSTANDER, "points", elf, function, variable, line], None),
        (["gdb-multiarch", "-nx", "-batch", *options, elf], None),
    )
    return ours, theirs / ours


def entries_of(elf):
    return execute("llvm-dwarfdump", "--debug-info", elf).stdout.count("DW_TAG_")


def unit(u):
    """Each line has a structure of 54 members, a variable, and a function with locals."""
    members = "".join(f"{kind} m{k};" for k, kind in enumerate(["int", "char", "short"] * 18))
    return "".join(
        f"struct s{n} {{{members}}} v{n}; int f{n}(int a, int b) {{ volatile int t = a;"
        f"int c = a + b, d = v{n}.m3; v{n}.m0 = c * d; int e = c ^ t; return e; }}\n"
        for n in range(u * GROUPS, (u + 1) * GROUPS)
    )


def measure(folder):
    ours, ratio = against_gdb(workload(folder, "printf"), "main", "sink", "main.c:10")
    yield Figure("points, ordinary firmware", 1000 * ours, "ms")
    yield Figure("  gdb's time over ours", ratio, "times", at_least=5)

    whole = ("-Wl,--no-gc-sections,--whole-archive,-lc,--no-whole-archive", TOLERANT)
    elf = firmware.build(folder / "libc", {"main.c": "int main(void) {}"}, *whole, arch="rv32imac")
    yield Figure("debug entries in all of picolibc", entries_of(elf) / 1000, "thousand")
    ours, ratio = against_gdb(elf, "strtod", "__malloc_free_list", "main.c:1")
    yield Figure("points, all of picolibc", 1000 * ours, "ms")
    yield Figure("  gdb's time over ours", ratio, "times", at_least=1)

    source, elf = folder / "libc" / "main.c", folder / "newlib.elf"
    arm = ("arm-none-eabi-gcc", "-mthumb", "-march=armv7-m", "-g", "--specs=nosys.specs")
    execute(*arm, source, *whole, "-Wl,--whole-archive,-lm,--no-whole-archive", "-o", elf)
    yield Figure("debug entries in all of newlib", entries_of(elf) / 1000, "thousand")
    ours, ratio = against_gdb(elf, "strtod", "__malloc_av_", "main.c:1")
    yield Figure("points, all of newlib", 1000 * ours, "ms")
    yield Figure("  gdb's time over ours", ratio, "times", at_least=1)

    files = {f"u{u}.c": unit(u) for u in range(UNITS)}
    elf = firmware.build(folder / "large", files, "-Og", "-nostdlib", "-Wl,-e,f0", start_up=False)
    yield Figure(
        "debug entries in the large image", entries_of(elf) / 1000, "thousand", at_least=500
    )
    ours, ratio = against_gdb(elf, "f4000", "v7000.m30", "u3.c:200")
    yield Figure("points, large image", 1000 * ours, "ms")
    yield Figure("  gdb's time over ours", ratio, "times", at_least=1)
    kinds = {"functions": "f{0}", "members": "v{0}.m9", "locals": "f{0}::t", "lines": "u{1}.c:{2}"}
    for kind, form in kinds.items():
        many = [form.format(n, n // GROUPS, n % GROUPS + 1) for n in range(0, 8000, 8)]
        runs = [([BYSTANDER, "points", elf, *selectors], None) for selectors in (many, many[:1])]
        all_of_them, one = least_cpu_seconds(*runs)
        yield Figure(f"  1,000 {kind} over one", all_of_them / one, "times", at_most=2)
