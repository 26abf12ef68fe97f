# SPDX-License-Identifier: Apache-2.0
"""Each export beside `uftrace dump --chrome`, on the same calls; and its peak memory."""

import peers
from bench_memory import peak_mib

from support.measure import Figure, cpu_seconds
from support.tool import BYSTANDER


def measure(folder):
    both, short = peers.traces(), peers.traces(rounds=26_000)
    theirs = cpu_seconds("uftrace", "dump", "--chrome", "-d", both.uftrace)
    yield Figure("uftrace dump --chrome", both.events / theirs / 1e6, "M events/s")
    for to in ("perfetto", "ctf", "vcd", "btf", "grasp"):
        # CTF alone cannot go to standard output, so its time includes writing the file.
        options = ("--to", to, *(("-o", folder / "ctf", "--force") if to == "ctf" else ()))
        ours = cpu_seconds(BYSTANDER, "export", both.trace, *options)
        yield Figure(to, both.events / ours / 1e6, "M events/s")
        yield Figure(f"{to}, against uftrace", theirs / ours, "times", at_least=4)
        peaks = [peak_mib(folder, "export", t.trace, *options) for t in (short, both)]
        yield Figure(f"{to}, growth on 10 times the events", peaks[1] - peaks[0], "MiB", at_most=1)
