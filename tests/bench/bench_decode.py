# SPDX-License-Identifier: Apache-2.0
"""Records decoded from the link's bytes in a CPU second, check sums included."""

from support import BUILD
from support.measure import Figure
from support.tool import execute


def measure(_folder):
    for pattern, goal in (("regular", 150), ("random", None)):
        runs = (execute(BUILD / "tests/rtl/decode_speed", pattern) for _ in range(3))
        speed = max(float(run.stdout) for run in runs)
        yield Figure(f"{pattern} calls and returns", speed, "M records/s", at_least=goal)
