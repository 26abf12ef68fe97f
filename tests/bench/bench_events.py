# SPDX-License-Identifier: Apache-2.0
"""`events` as text, beside babeltrace2 printing the same events from our CTF export."""

import peers

from support.measure import Figure
from support.tool import BYSTANDER, bystander


def measure(folder):
    trace, _, events = peers.traces()
    bystander("export", trace, "--to", "ctf", "-o", folder / "ctf")
    theirs = peers.cpu_seconds("babeltrace2", folder / "ctf", runs=1)
    yield Figure("babeltrace2", events / theirs / 1e6, "M events/s")
    for form in ("table", "csv", "json"):
        ours = peers.cpu_seconds(BYSTANDER, "events", trace, "--format", form)
        yield Figure(f"events, {form}", events / ours / 1e6, "M events/s")
        yield Figure(f"events, {form} / babeltrace2", theirs / ours, "x the speed", at_least=5)
