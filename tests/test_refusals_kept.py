# SPDX-License-Identifier: Apache-2.0
"""Commands that play a trace several times keep what any of those plays refused."""

from pathlib import Path

from support import firmware, twin
from support.tool import bystander

SOURCE = """volatile uint64_t u = 1;
    #define BOTH(p) (p)[0] = 2, (p)[1] = 3
    volatile int sink;
    __attribute__((noinline)) void work(void) { sink = 0; }
    int main(void) { BOTH((volatile uint32_t *)&u); work(); for (;;) continue; }
"""


def test_a_refused_value_outlasts_plays_that_want_none(tmp_path):
    elf = firmware.build(tmp_path, {"main.c": twin.PRELUDE + SOURCE}, "-O1")
    watch = ("-w", "u", "main", "work", "--flow", "--for", "1ms")
    bystander("observe", elf, *watch, "-o", "t.trace", status=1)
    Path("r").write_text("quick: exec(work) <= 1000")
    for command in (
        "compare t.trace t.trace",
        "compare t.trace --save saved.json",
        "report t.trace -o page.html",
        "report t.trace -o rules.html --rules r",
        "export t.trace --to vcd -o t.vcd",
    ):
        done = bystander(*command.split(), status=1)
        assert "could be torn" in done.stdout + done.stderr, command
    # The time of a function does not rest on that value, whatever was played before.
    assert Path("page.html").read_text().count("could be torn") == 1
    bystander("wcet", "t.trace", "work")
