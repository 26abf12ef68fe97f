# SPDX-License-Identifier: Apache-2.0
"""`stats` beside `uftrace report` on the same calls, and the size of both traces."""

import peers

from support.measure import Figure, cpu_seconds
from support.tool import BYSTANDER


def measure(_folder):
    trace, uftrace, events = peers.traces()
    yield Figure("entries and exits", events / 1e6, "M events", at_least=10)
    ours = cpu_seconds(BYSTANDER, "stats", trace)
    theirs = cpu_seconds("uftrace", "report", "-d", uftrace)
    yield Figure("stats", events / ours / 1e6, "M events/s")
    yield Figure("uftrace report", events / theirs / 1e6, "M events/s")
    yield Figure("stats / uftrace report", theirs / ours, "x the speed", at_least=5)
    yield Figure(
        "the whole trace file", trace.stat().st_size / events, "bytes an event", at_most=2.5
    )
    size = sum(path.stat().st_size for path in uftrace.glob("*.dat"))
    yield Figure("uftrace's records", size / events, "bytes an event")
