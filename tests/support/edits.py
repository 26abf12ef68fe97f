# SPDX-License-Identifier: Apache-2.0
"""Seeded edits of C text, as people make them between one build and the next."""

import re

ADDED = ["return y;", "break;", "continue;", "goto out;", "sink = 1;", "y += 2;", "note(3);"]
ADDED += ["if (x & 1) return y;", "if (y) continue;", "if (x & 2)", "while (sink)", "again:"]
SWAPS = [("if", "while"), ("break", "continue"), ("break", "return y"), ("continue", "y++")]
SWAPS += [("&&", "||"), ("&&", "& "), ("||", "| "), ("next", "note"), ("part0", "part1")]
SWAPS += [("goto out", "return y"), ("else if", "if     "), ("else", "    "), ("sink", "plain")]
SWAPS += [("uint32_t", "uint64_t"), ("half", "wide"), ("lo", "wide"), ("volatile", "        ")]
SWAPS += [
    ("(x).half[0] = a; (x).half[1] = b", "(x).wide = a"),
    ("PUT(p, 0, a), PUT(p, 1, b)", "p->wide = a"),
]
SWAPS += [(new, old) for old, new in SWAPS if new.strip()]


def swap(dice, lines, at):
    choices = [
        (n, found, new)
        for n, line in enumerate(lines)
        for old, new in SWAPS
        if old in line
        for found in re.finditer(rf"(?<!\w){re.escape(old)}(?!\w)", line)
    ]
    at, found, new = dice.choice(choices)
    lines[at] = lines[at][: found.start()] + new + lines[at][found.end() :]


def insert(dice, lines, at):
    lines.insert(at, dice.choice([*ADDED, "", "// why"]))


def delete(dice, lines, at):
    del lines[at]


def move(dice, lines, at):
    lines.insert(at + dice.choice((-2, -1, 1, 2)), lines.pop(at))


def indent(dice, lines, at):
    lines[at] = dice.choice((" ", "\t", "    ")) + lines[at]


def append(dice, lines, at):
    lines[at] += " " + dice.choice(ADDED)


def replace(dice, lines, at):
    margin = re.match(r"\s*", lines[at])[0]
    lines[at] = margin + dice.choice([*ADDED, dice.choice(lines).strip()])


def comment(dice, lines, at):
    lines[at] = "//" + lines[at]


def unwrap(dice, lines, at):
    """Blanks the head of a block, and leaves its braces."""
    heads = [n for n, line in enumerate(lines) if re.match(r"\s*(if|for|while) .*{$", line)]
    at = dice.choice(heads or [at])
    lines[at] = dice.choice(("{", "if (1) {", "do {"))


def rebrace(dice, lines, at):
    """Moves the end of a block past a statement, and no statement from its place."""
    ends = [n for n, line in enumerate(lines[1:-1], 1) if line.strip() == "}"]
    at = dice.choice(ends or [at])
    lines[at] = ""
    lines[dice.choice((at - 2, at + 1))] += " }"


KINDS = [swap, swap, insert, delete, move, indent, append, replace, comment, unwrap, rebrace]


def indented(text):
    """With the margins that people give it, so that columns tell as much as they really do."""
    lines, depth, hangs = [], 0, False
    for line in text.splitlines():
        lines.append("    " * (depth + hangs - line.startswith("}")) + line)
        depth += line.count("{") - line.count("}")
        hangs = line.startswith("@if") and line.endswith(")")
    return "\n".join(lines) + "\n"


def edit(dice, text, first_line=0):
    """The text after one edit, mostly from a line on."""
    lines = text.splitlines()
    dice.choice(KINDS)(dice, lines, dice.randrange(first_line, len(lines)))
    return "\n".join(lines) + "\n"
