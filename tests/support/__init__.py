# SPDX-License-Identifier: Apache-2.0
"""What the end-to-end tests share: where things are, and how much to run."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BYSTANDER_BUILD", ROOT / "build")).resolve()
LONG = os.environ.get("BYSTANDER_LONG") == "1"


def seeds(quick, long):
    """The seeds of a random test: `quick` of them, or `long` with BYSTANDER_LONG=1."""
    return range(long if LONG else quick)
