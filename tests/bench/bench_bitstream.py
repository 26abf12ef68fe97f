# SPDX-License-Identifier: Apache-2.0
"""Builds the ULX3S's bitstream, which takes several minutes."""

import json

from support import ROOT
from support.measure import Figure
from support.tool import execute


def measure(folder):
    execute(ROOT / "boards/ulx3s/build", folder, timeout=None)
    report = json.loads((folder / "report.json").read_text())
    for result in report["fmax"].values():
        yield Figure("board_system on an ECP5-25k", result["achieved"], "MHz", at_least=25)
    for cell in ("TRELLIS_COMB", "TRELLIS_FF", "DP16KD"):
        yield Figure("", report["utilization"][cell]["used"], cell)
