# SPDX-License-Identifier: Apache-2.0
"""Text that was edited after it was compiled, under an image that is newer still."""

import random
import re
from itertools import zip_longest
from pathlib import Path

import pytest

from support import LONG, edits, firmware, images, seeds, statements, twin
from support.statements import COMPILERS
from support.tool import bystander, execute, parse_csv
from test_join_sources import HALF_READS, HALVES, HEADER, ORDINARY, READS, outcomes, program

BUILDS = [("gcc", "-O2"), ("gcc", "-O0"), ("gcc", "-Og"), ("clang", "-O2 -gdwarf-4")]
BUILDS += [("gcc-arm", "-Os"), ("gcc", "-O3"), ("gcc-sparc", "-O1"), ("gcc", "-Os")]


def save(name, text, elf):
    Path(name).write_text(text)
    Path(elf).touch()


def counts(ran, selectors):
    rows = images.dump("hits", "fw.elf", *selectors)
    return {name: sum(ran[int(a, 16)] for a in at) for name, refusal, *at in rows if refusal == "-"}


def compiles(name):
    return execute("cc", "-fsyntax-only", "-w", name, status=None).returncode == 0


def leaves_no_sign(old, new):
    """Whether an edit is of a kind that the manual says can pass: in one line, it adds a statement
    at the end, puts one jump in place of another, or blanks the head of a loop."""
    changed = [(a, b) for a, b in zip_longest(old.splitlines(), new.splitlines()) if a != b]
    if len(changed) != 1 or None in changed[0]:
        return False
    ((a, b),) = changed
    jumps = [re.fullmatch(r"( *)(goto|return|break|continue)\b[^;]*;", line) for line in (a, b)]
    return bool(
        b.startswith(f"{a} ")
        or (all(jumps) and jumps[0][1] == jumps[1][1])
        or (re.match(" *(for|while) ", a) and b == "{")
    )


@pytest.mark.parametrize("seed", seeds(2, 32))
def test_a_line_has_the_count_of_what_was_compiled_or_none(seed):
    compiler, level = BUILDS[seed % len(BUILDS)]
    source = edits.indented(statements.random_program(seed).replace("else if", "else @if"))
    truth = statements.true_counts(source)
    statements.observed_counts(source, ["run"], COMPILERS[compiler], *level.split())
    ran = statements.instruction_counts("fw.elf", COMPILERS[compiler])
    selectors = [*truth, *(f"fw.c:{n + 1}" for n in range(source.count("\n")))]
    before = counts(ran, selectors)
    assert len(before) > len(truth) / 20
    dice, rest = random.Random(seed), statements.START + statements.LIBRARY
    plain, tolerated = re.sub("[@$]", "", source), 0
    for _ in range(150 if LONG else 25):
        text = edits.edit(dice, plain, statements.HEAD.count("\n"))
        save("fw.c", text + rest, "fw.elf")
        after = counts(ran, selectors).items()
        wrong = {name: n for name, n in after if n != truth.get(name, before.get(name))}
        if wrong and compiles("fw.c"):
            assert LONG and level != "-O0" and leaves_no_sign(plain, text), wrong
            tolerated += 1
    assert tolerated <= 1


@pytest.mark.parametrize("seed", seeds(2, 12))
def test_a_wide_value_is_that_of_what_was_compiled_or_refused(tmp_path, seed):
    dice = random.Random(seed)
    access = "wwwrrr"[seed % 6]
    cases = [case for case in ORDINARY + HALVES if "UNSEEN" not in case[1]]
    cases = dice.sample(cases, 16) if access == "w" else READS + HALF_READS
    files = {"moves.h": HEADER, "main.c": twin.PRELUDE + program(cases)}
    compiler, level = (BUILDS[0], BUILDS[1], BUILDS[3])[seed % 3]
    flags = level.split() + ["-g3"] * (seed >= 6)
    elf = firmware.build(
        tmp_path, files, *flags, "-fno-strict-aliasing", "-w", compiler=getattr(firmware, compiler)
    )
    assert any(outcomes(elf, cases, access))
    for _ in range(60 if LONG else 8):
        name = dice.choice(list(files))
        save(tmp_path / name, edits.edit(dice, files[name]), elf)
        for case, seen in zip(cases, outcomes(elf, cases, access), strict=True):
            assert seen in (None, case[2]), case[1]
        save(tmp_path / name, files[name], elf)


GUARDED = """#include "step.h"
volatile unsigned sink, seed = 1;
__attribute__((noinline)) unsigned work(unsigned x, unsigned y) {
    unsigned z = seed;
    STEP;
    y += z;
    return y;
}
int main(void) { for (unsigned i = 0; i < 8; i++) sink = work(i, 3); return 0; }
"""
JUMP, PLAIN = "if ((sink = x) & 1) return y", "sink = x"
USES = {
    "statement": ("STEP;", JUMP, PLAIN),
    "operand": ("z += STEP;", f"({{ {JUMP}; 1; }})", "1"),
}


def line_count(elf, line):
    done = bystander("observe", elf, "-w", line, "--format", "csv", status=None)
    return parse_csv(done.stdout)[0]["calls"] if done.returncode == 0 else done.stderr


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("way", ["edit", "option", "guard", "namesake"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_jump_that_only_the_compiler_saw(tmp_path, compiler, way, use):
    """It becomes arithmetic, so the code is just what the plain macro's flow would have."""
    text, jump, plain = USES[use]
    header, flags = f"#define STEP {plain}\n", [f"-DSTEP={jump}", "-DOWN"]
    if way in ("option", "guard"):
        header = f"#ifndef {'STEP' if way == 'option' else 'OWN'}\n{header}#endif\n"
    Path("far").mkdir()
    main = GUARDED.replace("STEP;", text)
    if way in ("edit", "namesake"):
        main, flags = main.replace('"step.h"', "<step.h>"), ["-Ifar"]
    for record in ([], ["-g3"]) if LONG or way == "option" else ([],):
        Path("far/step.h").write_text(f"#define STEP {jump}\n")
        files = {"step.h": header, "main.c": main}
        elf = firmware.build(
            tmp_path, files, "-O2", *flags, *record, compiler=getattr(firmware, compiler)
        )
        if way == "edit":
            save("far/step.h", header, elf)
        count = line_count(elf, "main.c:6")
        assert count == "4" or "watch " in count or "has no code" in count


def with_hidden_jumps(dice, source):
    """Puts macros between statements. Their defaults are plain, and options make them jumps."""
    lines, blocks = [], []
    for line in source.splitlines():
        is_inside = blocks and line.startswith("@") and not lines[-1].endswith(")")
        if is_inside and "out:" not in lines[-1] and dice.random() < 0.04:
            in_loop = any(re.match("@(for|while|do)", head) for head in blocks)
            lines.append(
                dice.choice(
                    ["LEAVE;", *["OUT;"] * (len(blocks) > 1), *["SKIP;", "STOP;"] * in_loop]
                )
            )
        lines.append(line)
        blocks = blocks[: len(blocks) - line.startswith("}")] + [line] * line.endswith(("{", "{$"))
    jumps = {"LEAVE": "return y", "SKIP": "continue", "STOP": "break", "OUT": "goto out"}
    head = "".join(f"#ifndef {name}\n#define {name} y += 0\n#endif\n" for name in jumps)
    options = [f"-D{name}=if ((x += 3) & 4) {jump}" for name, jump in jumps.items()]
    return head + "\n".join(lines) + "\n", options


@pytest.mark.parametrize("seed", seeds(4, 100))
def test_random_jumps_that_only_the_compiler_saw(seed):
    compiler = ("gcc", "clang", "gcc-arm", "clang-arm")[seed % 4]
    level = ("-O2", "-Os", "-O1", "-Og", "-O0")[seed // 4 % 5]
    source, options = with_hidden_jumps(random.Random(seed), statements.random_program(seed))
    truth = statements.true_counts(source, *options)
    found = statements.observed_counts(source, truth, COMPILERS[compiler], level, *options)
    counted = {name: count for name, count in found.items() if isinstance(count, int)}
    assert counted == {name: truth[name] for name in counted}


@pytest.mark.parametrize("store", ["sink = z", "put(z)"])
def test_a_macro_before_a_call_or_a_store_costs_no_line(tmp_path, store):
    put = "; static void put(unsigned z) { sink = z; }"
    main = GUARDED.replace("y += z", store).replace("seed = 1;", f"seed = 1{put}")
    files = {"step.h": f"#define STEP {PLAIN}\n", "main.c": main}
    assert line_count(firmware.build(tmp_path, files, "-O2"), "main.c:7") == "8"


BRACED = """volatile unsigned sink;
unsigned plain;
__attribute__((noinline)) void work(unsigned x) {
    if (x & 1) {
        sink = 1;
    }
    plain++;

    sink = 2;
}
int main(void) { for (unsigned i = 0; i < 8; i++) work(i); return 0; }
"""


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("    }\n    plain++;\n\n", "\n    plain++;\n    }\n", "line 7 is laid out"),
        ("unsigned x)", "unsigned sink)", "line 3 of"),
        ("unsigned plain;", "int plain;", "line 2 of"),
        ("    sink = 2", "     sink = 2", "line 9 of"),
    ],
)
def test_the_refusal_names_the_line(tmp_path, old, new, reason):
    elf = firmware.build(tmp_path, {"main.c": BRACED}, "-Og")
    assert line_count(elf, "main.c:7") == "8"
    save(tmp_path / "main.c", BRACED.replace(old, new), elf)
    assert reason in line_count(elf, "main.c:7")


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\xef\xbb\xbf" + text,
    "tabs": lambda text: text.replace("    ", "\t"),
    "latin-1": lambda text: text.replace("plain++", "/* \xb5s */ plain++"),
    "blanks": lambda text: text.replace("plain++;", "\f\vplain++; /* \0 */"),
    "continued": lambda text: text.replace("}\n    plain++;\n", "} \\\n    plain++; \\\r\n"),
    "trailing": lambda text: text.replace("plain++;\n\n", "plain++; // \\ \n}\n"),
    "string": lambda text: text.replace("plain++;\n\n", 'plain += sizeof "a\\\r\nb{";\n'),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("compiler", [images.RV, images.CLANG])
def test_an_unchanged_file_fits_however_it_was_saved(compiler, way):
    Path("main.c").write_bytes(SAVED[way](BRACED).encode("latin-1"))
    execute(
        *compiler.split(), "-Og", "-gdwarf-4", "-nostdlib", "-Wl,-e,main", "main.c", "-o", "fw.elf"
    )
    rows = images.dump("hits", "fw.elf", "main.c:5", "main.c:7", "main.c:9")
    assert [(row[1], len(row)) for row in rows] == [("-", 3)] * 3
