# SPDX-License-Identifier: Apache-2.0
"""Turns each witness's log into one form: the instructions that ran, and when a tap sees them."""

import bisect
from typing import NamedTuple

import numpy as np

from . import qemu
from .listing import Flow

IDLE, NONSEQ = 0, 2
MARK_JUMP, MARK_INTERRUPT, MARK_EXCEPTION = 1, 3, 5


class Step(NamedTuple):
    """One instruction that ran, or one trap, with the cycle at which a tap times it."""

    pc: int  # Of an interrupt: the instruction that it delays.
    target: int  # What runs next, unless an interrupt comes first.
    cycle: int | None  # None on the bus where the stream runs on: see `fetched`.
    trap: str = ""  # "interrupt" or "exception"
    fetched: int | None = None  # Bus: the last fetch of pc's word before it ran.


def from_qemu(elf, listing, status=0):
    """The steps of a program that takes no interrupt. A step's index stands for its cycle."""
    pcs, trapped = qemu.instructions(elf, status)
    assert pcs[0] == listing.entry
    return [
        Step(pc, target, index, "exception" if index in trapped else "")
        for index, (pc, target) in enumerate(zip(pcs, pcs[1:], strict=False))
    ]


def from_retire_port(log):
    """The steps in a witness log, timed by retirement."""
    cycles = np.flatnonzero(log["valid"])
    columns = [log[name][cycles].tolist() for name in ("pc_rdata", "pc_wdata", "trap", "intr")]
    steps = []
    for cycle, pc, target, trap, starts_handler in zip(cycles.tolist(), *columns, strict=True):
        last = steps[-1] if steps else None
        if last and last.trap:
            steps[-1] = last._replace(target=pc)
        elif starts_handler:
            steps.append(Step(last.target, pc, last.cycle, "interrupt"))
        else:
            assert not last or last.target == pc, f"cycle {cycle}: the retire port skips"
        steps.append(Step(pc, target, cycle, "exception" if trap else ""))
    return steps


class Stream(NamedTuple):
    """The fetches from one of the core's marks to the next."""

    mark: int
    origin: int
    addresses: list
    cycles: list


def fetch_streams(log):
    """The CPU's accepted fetches, cut at each mark."""
    code = (log["hready"] == 1) & (log["hmaster"] == 0) & (log["hprot"] & 1 == 0)
    fetches = np.flatnonzero(code & (log["htrans"] == NONSEQ))
    marks = np.flatnonzero(code & (log["htrans"] == IDLE) & (log["hburst"] != 0))
    addresses, cycles = log["haddr"][fetches].tolist(), fetches.tolist()
    cuts = [0, *np.searchsorted(fetches, marks).tolist(), len(cycles)]
    kinds, origins = [0, *log["hburst"][marks].tolist()], [0, *log["haddr"][marks].tolist()]
    return [
        Stream(kind, origin, addresses[start:end], cycles[start:end])
        for kind, origin, start, end in zip(kinds, origins, cuts, cuts[1:], strict=False)
    ]


def from_bus(log, listing):
    """The steps in a witness log, timed by the bus. The retire port says what ran; every mark and
    target fetch must agree with it, so the marks are checked here and not trusted."""
    streams = iter(fetch_streams(log))
    current, coming = next(streams), next(streams, None)
    marks = {"": MARK_JUMP, "interrupt": MARK_INTERRUPT, "exception": MARK_EXCEPTION}
    steps = []
    for pc, target, retired, trap, _ in from_retire_port(log):
        fetched = cycle = None
        if pc in listing.ends and trap != "interrupt":
            index = bisect.bisect_right(current.addresses, pc | 3) - 1
            assert current.addresses[index] >> 2 == pc >> 2, f"{pc:#x} ran with no fetch"
            fetched = current.cycles[index]
        if coming and (coming.mark, coming.origin) == (marks[trap], pc):
            if not coming.addresses:
                break  # The run ended between a mark and its fetch.
            assert coming.addresses[0] == target, f"cycle {retired}: the fetch misses {target:#x}"
            current, coming = coming, next(streams, None)
            cycle = current.cycles[0]
        elif coming:
            size_bytes, flow, _ = listing.code[pc]
            ran_on = flow in (Flow.PLAIN, Flow.BRANCH) and target == pc + size_bytes
            assert ran_on and not trap, f"cycle {retired}: the jump at {pc:#x} has no mark"
        steps.append(Step(pc, target, cycle, trap, fetched))
    return steps


def from_log(log, listing, tap):
    """The steps in a witness log, timed as on the "bus" or the "retire" tap."""
    return from_bus(log, listing) if tap == "bus" else from_retire_port(log)
