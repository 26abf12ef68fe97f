# SPDX-License-Identifier: Apache-2.0
"""Writes small suites in the current folder, and runs them."""

from pathlib import Path

from .tool import bystander, parse_csv

SPIN = """
static inline void spin(int n)
{ __asm__ volatile(".balign 4; 1: addi %0,%0,-1; bgez %0,1b" : "+r"(n)); }
"""
LINEAR = SPIN + "void benchmarked_code(void) { spin(N); }"


def write(source, *sweeps):
    """Each sweep is its lines, joined by |."""
    headers = ["stdio", "stdlib", "string", "bystander"]
    Path("b.c").write_text("".join(f"#include <{name}.h>\n" for name in headers) + source)
    blocks = [f"begin sweep {n}|{lines}|end sweep|" for n, lines in enumerate(sweeps)]
    text = "begin suite s|code=b|loops=3|" + "".join(blocks) + "end suite"
    Path("s.suite").write_text(text.replace("|", "\n"))


def run(*options, out="out", status=0):
    printed = bystander("run", "s.suite", "-o", out, "--format", "csv", *options, status=status)
    assert printed.stdout == Path(out, "summary.csv").read_text()
    return parse_csv(printed.stdout)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(p.relative_to(folder)): p.read_bytes() for p in files if p.name != "host.json"}


def consoles():
    return "".join(path.read_text() for path in sorted(Path("out").glob("*/*.console.txt")))
