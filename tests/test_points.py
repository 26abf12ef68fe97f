# SPDX-License-Identifier: Apache-2.0
"""`points` on the hard cases of elf_cases/, with addresses from binutils and LLVM."""

import random
import re
from pathlib import Path

import pytest

from support import seeds
from support.images import ARM, CLANG, CLANG_ARM, RV, dump, link, symbols
from support.tool import bystander, execute, table

OBJCOPY = "riscv64-unknown-elf-objcopy"
EVERY_ISA = ["rv32", "rv64", "sparc", "m4", "clang", "clang-m4"]


def points(elf, *selectors, kind=None):
    """Rows as (name, address, size, note)."""
    return [
        (r["name"], int(r["address"], 16), int(r["size"] or 0), r["note"])
        for r in table("points", elf, *selectors)
        if kind in (None, r["kind"])
    ]


def refused(elf, selector):
    return bystander("points", elf, selector, status=2).stderr


def listing(elf, function):
    """Each instruction's text by its address."""
    prefix = {2: "sparc64-linux-gnu", 40: "arm-none-eabi", 243: "riscv64-unknown-elf"}
    tool = prefix[max(Path(elf).read_bytes()[18:20])] + "-objdump"
    text = execute(tool, f"--disassemble={function}", "--no-show-raw-insn", elf).stdout
    return {int(a, 16): " ".join(i.split()) for a, i in re.findall(r"^ *(\w+):\t(.*)", text, re.M)}


TAIL, UNKNOWN, BACK = "tail call to ext", "tail call or jump, target unknown", "return"


@pytest.mark.parametrize(
    ("build", "function", "exits"),
    [
        ("rv32", "multi_ret", [("ret", BACK)] * 3),
        ("rv32", "tail_direct", [("j ", TAIL)]),
        ("m4", "tail_direct", [("b.w", TAIL)]),
        ("sparc", "tail_direct", [("b ", TAIL)]),
        ("cold", "tail_direct", [("jr .*t1", TAIL)]),
        ("rv32", "tail_indirect", [("jr a", UNKNOWN)]),
        ("m4", "tail_indirect", [("bx r", UNKNOWN)]),
        ("rv32", "loop_head", [("ret", BACK)]),
        ("sparc", "loop_head", [("retl", BACK)]),
        ("m4", "loop_head", [("bx lr", BACK)]),
        ("rv32", "self_tail", [("ret", BACK)]),
        ("rv32", "jump_table", [("ret", BACK)] * 6 + [("j ", TAIL), ("jr a", UNKNOWN)]),
        ("sr", "many_saves", [("j ", "tail call to __riscv_restore_")]),
        ("rv32", "irq", [("mret", "return from a trap")]),
        ("sparc", "irq", [("jmp %l1", "return from a trap")]),
        ("m4", "irq", [("bx lr", BACK)]),
        ("rv32", "leaf_add", [("ret", BACK)]),
        ("sparc", "leaf_add", [("retl", BACK)]),
        ("m4", "leaf_add", [("bx lr", BACK)]),
        ("rv32", "half_trap", [("ret", BACK)]),
        ("sparc", "struct_ret", [(r"jmp %o7 \+ 0xc", BACK)]),
        ("sparc", "empty", [("retl", BACK)]),
        ("m4", "pool_trap", [("bx lr", BACK)]),
        ("m4", "local_stack", [("ldr.w pc", BACK)]),
        ("rv32", "bare_asm", [("ret", BACK)]),
        ("sparc", "bare_asm", [("retl", BACK)]),
        ("m4", "bare_asm", [("bx lr", BACK)]),
    ],
)
def test_exits(case, build, function, exits):
    elf = case(build)
    entry, *found = points(elf, function)
    assert entry[:2] == (function, symbols(elf)[function])
    code = listing(elf, function)
    assert len(found) == len(exits)
    for text, note in exits:
        same = [row for row in found if re.match(text, code[row[1]]) and row[3].startswith(note)]
        assert len(same) == exits.count((text, note))


@pytest.mark.parametrize(
    ("body", "notes"),
    [
        ("bge.w ext; bx lr", [f"conditional {TAIL}", BACK]),
        ("it lt; bxlt lr; b.w ext", [f"conditional {BACK}", TAIL]),
    ],
)
def test_conditional_exits(body, notes):
    """Compilers choose either form for `if (x > 3) return ext(x);`."""
    source = f"""void ext(void) {{}}
        __attribute__((naked)) void _start(void) {{ __asm__("cmp r0, #4; {body}"); }}"""
    assert [row[3] for row in points(link(CLANG_ARM, source), "_start", kind="exit")] == notes


@pytest.mark.parametrize("build", ["m4", "m0", "sparc"])
def test_a_switch_is_no_exit(case, build):
    code = listing(case(build), "jump_table")
    exits = [code[row[1]] for row in points(case(build), "jump_table", kind="exit")]
    assert exits and not any(re.match(r"tbb|bl |\.", text) for text in exits)
    switches = [a for a, text in code.items() if re.match(r"tbb|bl .*case_uqi|jmp %g1", text)]
    assert switches[0] not in [row[1] for row in points(case(build), "jump_table")]


@pytest.mark.parametrize("build", ["rv32", "sparc", "m4"])
def test_functions_that_never_return(case, build):
    rows = points(case(build), "panic", "ends_in_panic")
    assert [row[3] for row in rows] == ["no exit: it never returns"] * 2


@pytest.mark.parametrize("build", ["cold", "sparc-cold"])
def test_a_cold_part_is_no_entry_and_no_exit(case, build):
    assert "has_cold.cold" in symbols(case(build))
    assert len(points(case(build), "has_cold", kind="entry")) == 1
    assert {row[3] for row in points(case(build), "has_cold", kind="exit")} == {BACK}


def inlined_entries(elf, function):
    text = execute("llvm-dwarfdump", "--debug-info", elf).stdout
    copies = [
        entry
        for entry in text.split("\n\n")
        if "DW_TAG_inlined_subroutine" in entry and f'"{function}"' in entry
    ]
    first = r"DW_AT_entry_pc\t\((\w+)", r"DW_AT_low_pc\t\((\w+)", r"\[(0x\w+),"
    return {int(next(filter(None, (re.search(p, c) for p in first)))[1], 16) for c in copies}


@pytest.mark.parametrize("build", ["rv32", "sparc", "m4", "clang"])
def test_inlined_copies_are_rows_of_their_own(case, build):
    elf = case(build)
    only = points(elf, "inlined_only")
    assert {row[1] for row in only} == inlined_entries(elf, "inlined_only") and len(only) == 2
    assert all("no exact exit" in row[3] for row in only)
    both = [row[:2] for row in points(elf, "both_ways", kind="entry")]
    (copy,) = inlined_entries(elf, "both_ways")
    assert both == [("both_ways", symbols(elf)["both_ways"]), ("both_ways.inlined", copy)]
    assert [row[:2] for row in points(elf, "both_ways.inlined")] == both[1:]
    assert [row[:2] for row in points(elf, "both_*", kind="entry")] == both
    assert points(elf, "inlined_o*.inlined") == only
    assert len(points(elf, "names.c:23", kind="hit")) == 2


def test_names(case):
    elf, at = case("rv32"), symbols(case("rv32"))
    entries = [row[1] for row in points(elf, "guarded", kind="entry")]
    assert len(entries) == 3 and entries[0] == at["guarded"] and at["guarded.part.0"] not in entries
    assert set(entries[1:]) <= inlined_entries(elf, "guarded")
    for build in ("rv32", "sparc", "m4"):
        rows = points(case(build), "scaled", "by_ref", "stwin_b", "uart_handler", kind="entry")
        named = [row[0] for row in rows if "inlined" not in row[0]]
        assert named[:3] == ["scaled.constprop.0", "by_ref.isra.0", "stwin_a=stwin_b"]
        assert named[3] == "default_handler=uart_handler"
    twin = points(case("icf"), "twin_b", kind="entry")
    assert [row[:2] for row in twin] == [("twin_a=twin_b", symbols(case("icf"))["twin_b"])]
    for build in (*EVERY_ISA, "lto"):
        assert "names.c:count, other.c:count" in refused(case(build), "count")
        values = dump("values", case(build), "names.c:count", "other.c:count")
        assert [(row[0], row[2]) for row in values] == [
            ("names.c:count", "1"),
            ("other.c:count", "2"),
        ]
    for build in ("gc", "m4-gc", "icf"):
        assert "discarded" in refused(case(build), "dead_func")
        assert "discarded" in refused(case(build), "dead_var")
        assert "discarded" in refused(case(build), "names.c:34")
        assert points(case(build), "_start")[0][1] == 0
    for build in ("hdr", "hdr-clang"):
        assert [row[3] for row in points(case(build), "hal.h:2")] == ["in hal_read"]
        assert "has no code" in refused(case(build), "hdr.c:2")
    assert points(case("hdr"), "bits.c")[0][3] == "mask 0x04"


def test_cxx_variables(case):
    elf, at = case("cxx"), symbols(case("cxx"))
    assert [row[:2] for row in points(elf, "step::calls", "hidden", "Pid::instances")] == [
        ("ctl::Pid::step::calls", at["_ZZN3ctl3Pid4stepEiE5calls"]),
        ("ctl::hidden", at["_ZN3ctl12_GLOBAL__N_16hiddenE"]),
        ("ctl::Pid::instances", at["_ZN3ctl3Pid9instancesE"]),
    ]
    base, own = (
        int(re.search(r"-\d+", r[3])[0]) for r in points(elf, "_start::p.id", "_start::p.gain")
    )
    assert own == base + 4


@pytest.mark.parametrize("build", [*EVERY_ISA, "gc"])
def test_data(case, build):
    elf, at = case(build), symbols(case(build))
    big = build == "sparc"
    expected = {
        "tasks[2].grid[1][2]": (at["tasks"] + 92, 4, ""),
        "tasks[0].word": (at["tasks"] + 4, 4, ""),
        "flags.level": (at["flags"], 2, "mask 0x0ffc" if big else "mask 0x3ff0"),
        "wire.len": (at["wire"] + 1, 4, ""),
        "wire.cross": (at["wire"] + 7, 2, "mask 0x0fff" if big else "mask 0xfff0"),
        "ticks": (at["ticks"], 8, ""),
        "declared_first": (at["declared_first"], 4, ""),
        "byte_b": (at["byte_b"], 1, ""),
        "0x80000100/4": (0x80000100, 4, ""),
    }
    assert {row[0]: row[1:] for row in points(elf, *expected, kind="write")} == expected
    assert points(elf, "in_ram")[0][1] == at["in_ram"] >= 0x40000000
    assert [row[2] for row in dump("values", elf, "next_id::n", "next_seq::n")] == ["0", "100"]
    assert "out of range; tasks has 3" in refused(elf, "tasks[3]")
    assert "no storage" in refused(elf, "folded") and "no storage" in refused(elf, "write_only")
    assert "give its address" in refused(elf, "UART_DR")
    assert "it has id, prio, grid, word, bytes" in refused(elf, "tasks[0].state")


@pytest.mark.parametrize("build", ["clang", "clang-m4"])
def test_variables_that_clang_reshapes(case, build):
    elf, at = case(build), symbols(case(build))
    assert points(elf, "two_state")[0][1:] == (at["two_state"], 1, "0 stands for 5 and 1 for 9")
    assert dump("values", elf, "two_state")[0][2] == "5"
    assert [row[1] for row in points(elf, "split")] == [at["split.0"], at["split.1"]]
    assert [row[1] for row in points(elf, "split.y", "merged_b")] == [at["split.1"], at["merged_b"]]
    ((_, first, _, note),) = points(elf, "local_stack::slot")
    code = listing(elf, "local_stack")
    store = max(a for a, text in code.items() if re.match(r"sw a0|str r0", text))
    # Clang 14 lists the slot from its first store on, and Clang 19 for the whole function.
    assert first in (at["local_stack"], store) and note.startswith("cfa-")
    assert store < int(note.split()[-1], 16)
    assert "only part of its life" not in bystander("points", elf, "local_stack::slot").stderr


def test_locals(case):
    for build, offset in {"rv32": -20, "sparc": -4, "m4": -12}.items():
        ((_, entry, size, _),) = points(case(build), "local_stack", kind="entry")
        slot = ("local_stack::slot", entry, 4, f"cfa{offset}, until {entry + size:#010x}")
        assert points(case(build), "local_stack::slot") == [slot]
    elf = case("rv32")
    for selector in ("local_reg::r", "local_list::moving"):
        assert "never on the bus; mark it volatile" in refused(elf, selector)
    calls = [a for a, text in listing(elf, "local_shadow").items() if "<fill>" in text]
    rows = points(elf, "local_shadow::t")
    owners = [[r[0] for r in rows if r[1] <= a < int(r[3].split()[-1], 16)] for a in calls]
    assert owners == [["local_shadow::t~1"], ["local_shadow::t~2"]]
    assert "no fixed frame offset" in refused(elf, "local_vla::vla")
    assert "no fixed frame offset" in points(elf, "local_aligned::al")[0][3]
    assert "write local_stack::slot" in refused(elf, "slot")


def test_the_grammar(case):
    elf, at = case("rv32"), symbols(case("rv32"))

    def kinds(*selectors):
        return [(r["name"], r["kind"]) for r in table("points", elf, *selectors)]

    assert kinds("sink@r", " sink @W") == kinds("sink@rw") == [("sink", "read"), ("sink", "write")]
    assert kinds("byte_[ab]@r") == [("byte_a", "read"), ("byte_b", "read")]
    assert kinds("tasks[ 0x1 ] .prio") == [("tasks[1].prio", "write")]
    assert kinds("@stack") == [("stack", "stack")]
    assert kinds(hex(at["ext"]))[0] == ("ext", "entry")
    assert [k for _, k in kinds("tick@exit .. names.c:23")] == ["exit", "hit", "hit"]
    assert points(elf, "tick..sink@w") == [
        ("tick..sink@w", at["tick"], points(elf, "tick")[0][2], "from tick"),
        ("tick..sink@w", at["sink"], 4, "to sink"),
    ]
    for selector, words in {
        "a..b..c": "two ends",
        "tick..": "two ends",
        "sink@x": "write r, w or rw",
        "tick@w": "is a function",
        "tick@exit": "ends of a span",
        "0x100000000@w": "no 32-bit address",
        "0x40000100": "write 0x40000100@w",
        "tasks[-1]": "out of range",
        "tasks[i]": "index as a number",
        "sink[0]": "is no array",
        "hook->x": "is a pointer",
        "snik": "nearest is 'sink'",
        "names.c:1": "the nearest is 'names.c:4'",
        "absent.c:1": "no code is recorded",
        ":": "no selector",
    }.items():
        assert words in refused(elf, selector), selector


def test_files_with_less(case):
    elf = case("rv32")
    asked = ["ext", "sink", "tasks[1].prio", "names.c:23", "local_stack::slot"]
    for form in ("zlib", "zlib-gnu", "zstd"):
        execute(OBJCOPY, f"--compress-debug-sections={form}", elf, form)
        done = bystander("points", form, *asked, status=None)
        if form == "zstd" and done.returncode:  # Older releases of libelf cannot read it.
            assert "decompress it" in done.stderr
            assert "decompress it" in bystander("points", form, "ext").stderr
        else:
            assert points(form, *asked) == points(elf, *asked)
    execute(OBJCOPY, "-g", elf, "bare")
    assert points("bare", "ext", "sink") == points(elf, "ext", "sink")
    assert all("build with -g" in refused("bare", selector) for selector in asked[2:])
    execute(OBJCOPY, "--only-keep-debug", elf, "debug")
    assert [row[1] for row in points("debug", "ext")] == [symbols(elf)["ext"]]
    assert "exits unknown" in points("debug", "ext")[0][3]
    execute(OBJCOPY, "--add-gnu-debuglink=debug", "bare", "linked")
    assert "split off into another file" in refused("linked", "tasks[1]")
    assert ".dwo" in refused(link(ARM, "int a[2]; void _start(void) {}", "-gsplit-dwarf"), "a[1]")
    assert ".dwo" in refused(
        link(ARM, "int a[2];\nvoid _start(void) {}", "-gsplit-dwarf"), "fw.c:1"
    )
    Path("junk").write_bytes(b"\x20\0\0\0\x05\0\x01\x04" + b"\xff" * 40)
    execute(OBJCOPY, "--update-section=.debug_info=junk", elf, "damaged")
    assert "damaged" in refused("damaged", "sink")
    assert "damaged" in bystander("points", "damaged", "ext").stderr


LINES = """volatile int sink;
#define TWICE(x) do { sink = x; if (sink) sink = -x; } while (0)
static inline __attribute__((always_inline)) int get(void) { return sink; }
void _start(void) {
    for (int i = 0; i < 3; i++)
        sink = i;
    for (int i = 0; i < sink; i++)
        TWICE(get());
    sink = 1; sink = 2;
}"""


@pytest.mark.parametrize("compiler", [RV, CLANG])
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_a_line_has_one_point_for_each_copy(compiler, level):
    elf = link(compiler, LINES, level)
    counts = [len(points(elf, f"fw.c:{line}")) for line in (6, 8, 9)]
    # GCC unrolls the first loop, and copies the last line into both ways out of the second.
    assert counts == ([3, 1, 2] if (compiler, level) == (RV, "-O3") else [1, 1, 1])


def test_damaged_lines_leave_the_variables():
    elf = link(RV, LINES, "-O2")
    execute(OBJCOPY, "--dump-section=.debug_line=part", elf, "copy")
    rows = Path("part").read_bytes()
    assert rows.endswith(b"\0\1\1")  # The end of a sequence, whose length is to overrun.
    Path("part").write_bytes(rows[:-2] + b"\x7f\1")
    execute(OBJCOPY, "--update-section=.debug_line=part", elf, "damaged")
    assert points("damaged", "sink") == points(elf, "sink")
    assert "damaged; link" in refused("damaged", "fw.c:9")


def test_damaged_files_never_crash(case):
    asked = {
        "cxx": ["*", "step::calls", "_start::p", "cxx.cpp:15"],
        "other": ["guarded", "tasks", "*@w", "names.c:23", "local_stack::slot", "local_shadow::t"],
    }
    for seed in seeds(100, 2000):
        rng = random.Random(seed)
        name = rng.choice(["rv32", "sparc", "m4", "cxx", "clang"])
        data = bytearray(case(name).read_bytes())
        used = [i for i in rng.sample(range(len(data)), 200) if data[i]] + [rng.randrange(52)]
        for place in rng.sample(used, rng.randint(1, 8)):
            data[place] = rng.randrange(256)
        Path("fw.elf").write_bytes(data)
        done = bystander("points", "fw.elf", *asked.get(name, asked["other"]), status=None)
        assert done.returncode in (0, 2) and "CRITICAL" not in done.stderr, (seed, done.stderr)


@pytest.mark.parametrize("section", [".debug_macro", ".debug_line"])
@pytest.mark.parametrize(("compiler", "macros"), [(RV, "-g3"), (CLANG, "-fdebug-macro")])
def test_damaged_macros_and_check_sums_never_crash(compiler, macros, section):
    elf = link(compiler, LINES, "-O2", "-gdwarf-5", macros)
    execute(OBJCOPY, f"--dump-section={section}=part", elf, "copy")
    whole, part = Path(elf).read_bytes(), Path("part").read_bytes()
    start = whole.index(part)
    for seed in seeds(10, 500):
        rng, data = random.Random(seed), bytearray(whole)
        for _ in range(rng.randint(1, 4)):
            data[start + rng.randrange(min(len(part), rng.choice([64, 1 << 20])))] = rng.randrange(
                256
            )
        Path("damaged").write_bytes(data)
        done = bystander("points", "damaged", "fw.c:9", status=None)
        assert done.returncode in (0, 2), (seed, done.stderr)


@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-2 -gstrict-dwarf",
        "-gdwarf-4 -fdebug-types-section",
        "-fdebug-types-section",
        "-gdwarf64",
        "-Wl,--emit-relocs",
    ],
)
def test_other_forms_of_dwarf_give_the_same_points(flags):
    source = """typedef unsigned short half;
        struct in { char c; const half low : 3; half high : 9; };
        struct { int n; struct in all[3]; } v;
        int _start(int n) {
            v.all[n].high = n;
            return v.n;
        }"""
    asked = ["_start", "v.n", "v.all[2].high", "fw.c:5"]
    plain = points(link(RV, source, "-O2"), *asked)
    assert points(link(RV, source, "-O2", *flags.split()), *asked) == plain


def test_a_relative_build_folder_is_named_once():
    source = "static int n; int _start(void) { return ++n; }"
    elf = link(RV, source, f"-fdebug-prefix-map={Path.cwd()}=out")
    assert points(elf, "out/fw.c:1")
    assert refused(elf, "out/out/fw.c:1")
