# SPDX-License-Identifier: Apache-2.0
"""`events` as text, beside babeltrace2 printing the same events from our CTF export."""

import peers

from support.measure import Figure, cpu_seconds
from support.tool import BYSTANDER, bystander


def measure(folder):
    trace, _, events = peers.traces()
    bystander("export", trace, "--to", "ctf", "-o", folder / "ctf")
    theirs = cpu_seconds("babeltrace2", folder / "ctf")
    yield Figure("babeltrace2", events / theirs / 1e6, "M events/s")
    for form in ("table", "csv", "json"):
        ours = cpu_seconds(BYSTANDER, "events", trace, "--format", form)
        yield Figure(f"events, {form}", events / ours / 1e6, "M events/s")
        yield Figure(f"events, {form} / babeltrace2", theirs / ours, "x the speed", at_least=5)
