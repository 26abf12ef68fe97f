# SPDX-License-Identifier: Apache-2.0
"""Peak memory on a short trace and on one 16 times as long.

GNU time gives the peak of the largest process, which for `observe` may be the simulator.
"""

from support.measure import Figure, workload
from support.tool import BYSTANDER, execute

SHORT_CYCLES, LONG_CYCLES = 2_000_000, 32_000_000


def peak_mib(folder, *arguments):
    # Python's own count would not do: a child's peak starts at the size of its parent.
    quietly = ("sh", "-c", 'exec "$@" >/dev/null', "sh")
    execute(*quietly, "time", "-f", "%M", "-o", folder / "peak", BYSTANDER, *arguments)
    return int((folder / "peak").read_text()) / 1024


def measure(folder):
    elf, peaks = workload(folder, "recursion"), {}
    for cycles in (SHORT_CYCLES, LONG_CYCLES):
        trace = folder / f"{cycles}.trace"
        observe = ("observe", elf, "-w", "*@calls", "--for", cycles, "-o", trace)
        for arguments in (observe, ("stats", trace), ("events", trace, "--format", "csv")):
            peaks.setdefault(arguments[0], []).append(peak_mib(folder, *arguments))
    yield Figure("the long trace", trace.stat().st_size / 2**20, "MiB")
    for command, (short, long) in peaks.items():
        yield Figure(f"{command}, short trace", short, "MiB")
        yield Figure(f"{command}, growth on the long trace", long - short, "MiB", at_most=1)
