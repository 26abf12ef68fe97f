# SPDX-License-Identifier: Apache-2.0
"""Runs a simulator by hand, and reads the witness log of raw signals (docs/simulators.md)."""

from pathlib import Path

import numpy as np
import pytest

from . import BUILD
from .tool import execute, setting

SIMULATORS = BUILD / "lib" / "bystander" / "sim"
WORDS = ("haddr", "hwdata", "hrdata", "pc_rdata", "pc_wdata", "rd_wdata")
BUS = ("htrans", "hwrite", "hsize", "hburst", "hprot", "hmaster", "hready", "hresp")
RETIRE = ("valid", "compressed", "trap", "intr", "rd_addr")
ROW = np.dtype(
    [(name, "<u4") for name in WORDS]
    + [(name, "u1") for name in (*BUS, *RETIRE, "alarm")]
    + [("pad", "V2")]
)


def logging_to(log):
    """The environment that makes a simulator, or `bystander`, write the witness log."""
    return {"BYSTANDER_SIM_LOG": log} if log else {}


def require(platform):
    """Skips the test if the build had no package from which to take this platform's core."""
    with (SIMULATORS / f"{platform}-verilator").open("rb") as program:
        if program.read(2) == b"#!":
            pytest.skip(f"the core of {platform} is not installed; ./bootstrap test installs it")


def run(
    elf, simulator="bare", *, platform="reference", log=None, limit=50_000_000, status=0, **settings
):
    """Runs an image alone on "bare" (no observer), "verilator" or "ghdl"; stdout is the console."""
    settings = {key: {"on": 1, "off": 0}.get(value, value) for key, value in settings.items()}
    command = (SIMULATORS / f"{platform}-{simulator}", *setting(**settings), "--limit", limit, elf)
    return execute(*command, env=logging_to(log), status=status)


def ending(done):
    """How a run ended: `ending`, and the numbers `cycles`, `code`, `cause`, `pc` and `value`."""
    fields = dict(word.split("=") for word in done.stderr.splitlines()[-1].split())
    return {key: text if key == "ending" else int(text, 0) for key, text in fields.items()}


def read_log(log):
    """Reads and deletes a witness log. Row n of the array of ROW is cycle n."""
    rows = np.fromfile(log, dtype=ROW)
    Path(log).unlink()
    assert len(rows), "the witness log is empty"
    return rows
