# SPDX-License-Identifier: Apache-2.0
"""One call-heavy program, traced both by Bystander and by uftrace, for side-by-side figures."""

import functools
import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from support import firmware
from support.tool import execute, table

LAYERS = 6
FUNCTIONS_A_LAYER = 40
_folder = tempfile.TemporaryDirectory()


def program(rounds, seed):
    """Functions in layers. Whether each calls down is drawn at run time, so no order repeats."""
    draw = random.Random(seed)
    lines = ["#define APART __attribute__((noipa))", "unsigned state = 1;"]
    for layer in reversed(range(LAYERS)):
        for index in range(FUNCTIONS_A_LAYER):
            body = "unsigned s = state; s ^= s << 13; s ^= s >> 17; state = s ^= s << 5;"
            for bit in range(draw.choice([1, 2, 2, 3]) if layer + 1 < LAYERS else 0):
                callee = f"f{layer + 1}_{draw.randrange(FUNCTIONS_A_LAYER)}"
                body += f" if (s & {3 << 2 * bit}) x += {callee}(x);"
            lines.append(f"APART unsigned f{layer}_{index}(unsigned x) {{ {body} return x + 1; }}")
    calls = " ".join(f"x += f0_{index}(x);" for index in range(FUNCTIONS_A_LAYER))
    loop = f"for (int i = 0; i < {rounds // FUNCTIONS_A_LAYER}; i++) {{ {calls} }}"
    return "\n".join([*lines, f"int main(void) {{ unsigned x = 0; {loop} return 0; }}", ""])


class Traces(NamedTuple):
    trace: Path
    uftrace: Path  # The folder that `uftrace -d` takes.
    events: int  # Entries and exits, the same in both.


@functools.cache
def traces(rounds=260_000, seed=1):
    """Takes both traces, once for all benchmarks of a run, and checks that their calls agree."""
    folder = Path(_folder.name) / f"{rounds}-{seed}"
    elf = firmware.build(folder, {"main.c": program(rounds, seed)}, "-O1")
    trace = folder / "run.trace"
    rows = table("observe", elf, "-w", "f[0-9]_*", "--for", "1000s", "-o", trace, timeout=None)
    ours = {row["name"]: int(row["calls"]) for row in rows if row["calls"] != "0"}

    host, data = folder / "host", folder / "uftrace.data"
    execute("gcc", "-O1", "-pg", folder / "main.c", "-o", host)
    execute("uftrace", "record", "--no-libcall", "--no-event", "-d", data, host, cwd=folder)
    report = execute("uftrace", "report", "-d", data, "-f", "call").stdout.splitlines()
    theirs = {name: int(calls) for calls, name in map(str.split, report[2:]) if name != "main"}
    assert ours == theirs, "the two tracers saw different calls"
    return Traces(trace, data, 2 * sum(ours.values()))
