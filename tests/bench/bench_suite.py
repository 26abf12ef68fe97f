# SPDX-License-Identifier: Apache-2.0
"""What a sweep costs beyond its simulation, how it scales, and the 5,051 configurations in full.

The simulator's share is the CPU time of the run's child processes, less that of the builds.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

from support import ROOT
from support.measure import Figure
from support.tool import BYSTANDER, parse_csv

SUITE = "begin suite s\nbegin sweep 1\ncode=b\n{}\nend sweep\nend suite\n"
SOURCE = """
#include <bystander.h>
void benchmarked_code(void) { for (int i = N % 7 + WORK; i > 0; i--) BYSTANDER_KEEP(i); }
"""


class Run:
    """Runs a suite, and takes the kernel's accounts of it before it is reaped."""

    def __init__(self, suite, *options):
        self.out = suite.with_name("out")
        shutil.rmtree(self.out, ignore_errors=True)
        command = [BYSTANDER, "run", suite, "-o", self.out, *options]
        start, self.peak_mib = time.perf_counter(), 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as p:
            while not os.waitid(os.P_PID, p.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
                for line in Path(f"/proc/{p.pid}/status").read_text().splitlines():
                    if line.startswith("VmHWM"):
                        self.peak_mib = int(line.split()[1]) / 1024
                time.sleep(0.02)
            self.wall_seconds = time.perf_counter() - start
            ticks = Path(f"/proc/{p.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:15]
        assert p.returncode == 0
        seconds = [int(count) / os.sysconf("SC_CLK_TCK") for count in ticks]
        self.own_seconds, self.cpu_seconds = sum(seconds[:2]), sum(seconds)


def sweep(folder, lines, *options):
    (folder / "b.c").write_text(SOURCE)
    (folder / "s.suite").write_text(SUITE.format(lines.replace("|", "\n")))
    return Run(folder / "s.suite", *options)


def measure(folder):
    single, many = (sweep(folder, f"WORK=0|loops=1|N=1..{count}", "-j1") for count in (1, 1001))
    for what, field in ("CPU", "cpu_seconds"), ("the clock", "wall_seconds"):
        milliseconds = getattr(many, field) - getattr(single, field)
        yield Figure(f"an empty load configuration, by {what}", milliseconds, "ms", at_most=5)

    few, lots = (sweep(folder, f"WORK=0|loops=1|N=1..{count}:exe") for count in (30000, 300000))
    yield Figure("memory, 30,000 configurations", few.peak_mib, "MiB")
    yield Figure("growth at ten times as many", lots.peak_mib - few.peak_mib, "MiB", at_most=1)

    one, two = (sweep(folder, "WORK=1000|N=1..200", jobs) for jobs in ("-j1", "-j2"))
    yield Figure("two cores against one", one.wall_seconds / two.wall_seconds, "x", at_least=1.8)

    example = Path(shutil.copytree(ROOT / "target/examples/messages", folder / "messages"))
    full = Run(example / "messages.suite")
    assert len(parse_csv((full.out / "summary.csv").read_text())) == 5051
    yield Figure("5,051 configurations, by the clock", full.wall_seconds, "s")
    yield Figure("5,051 configurations, CPU time", full.cpu_seconds, "s")
    for what, run, builds in ("load sweep", one, 1), ("5,051 configurations", full, 2):
        simulated = run.cpu_seconds - run.own_seconds - builds * single.cpu_seconds
        share = 100 * simulated / run.cpu_seconds
        yield Figure(f"{what}, CPU time in the simulator", share, "%", at_least=90)
