# SPDX-License-Identifier: Apache-2.0
"""Works out every call and its times from the instructions that ran, by the definitions alone.

It follows every instruction with a plain shadow stack, and knows nothing of points or records.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fractions import Fraction

from .listing import Flow


@dataclass(eq=False, slots=True)
class Call:
    function: int
    entered: int
    caller: "Call | None"  # None for the first call inside an interrupt, which has no caller.
    outermost: bool
    stolen_before: int
    finished: bool = False
    elapsed: int | None = None  # These two are also known for a call that longjmp skipped.
    exec: int | None = None


@dataclass(slots=True)
class Frame:
    """A call instruction or a trap, with the chain of tail calls that will end together."""

    site: int | None  # None for a trap.
    origin: int
    interrupt_at: int | None = None
    calls: list = field(default_factory=list)
    sites: set = field(default_factory=set)  # Of the calls made so far, for longjmp.


class Timeline:
    """`calls` in order of entry, and `events` as (cycle, "enter" or "exit", call) in order."""

    def __init__(self, listing, steps):
        self.listing = listing
        self.calls, self.events = [], []
        self.frames = [Frame(None, 0)]
        self.open = Counter()
        self.stolen = [0]  # Cycles lost to interrupts, for each depth of interrupt.
        self.running_into = set()  # Bus: entries by running on, as (address, depth), not yet timed.
        self._enter(listing.entry, 0)
        for step in steps:
            self._step(step)

    def _step(self, step):
        pc, target, cycle, trap, fetched = step
        if fetched is not None and (pc, len(self.frames)) in self.running_into:
            self.running_into.remove((pc, len(self.frames)))
            self._enter(pc, fetched)
        if trap:
            self.frames.append(Frame(None, pc, cycle if trap == "interrupt" else None))
            if trap == "interrupt":
                self.stolen.append(0)
            self._enter(target, cycle)
            return
        size_bytes, flow, _ = self.listing.code[pc]
        if flow is Flow.CALL:
            self.frames[-1].sites.add(pc + size_bytes)
            self.frames.append(Frame(pc + size_bytes, pc))
            self._enter(target, cycle)
        elif flow is Flow.TRAP_RETURN:
            assert self.frames[-1].site is None, f"mret at {pc:#x} inside a call"
            self._leave(cycle, finished=True)
        elif flow is Flow.RETURN:
            self._return(target, cycle)
        elif self.listing.enters(pc, target):
            if cycle is None:
                self.running_into.add((target, len(self.frames)))
            else:
                self._enter(target, cycle)

    def _return(self, target, cycle):
        if self.frames[-1].site == target:
            origin = self._leave(cycle, finished=True).origin
            if self.listing.enters(origin, target):  # The call was its function's last instruction.
                self._enter(target, cycle)
            return
        # A longjmp. The test programs always go back to the innermost setjmp.
        while target not in self.frames[-1].sites:
            self._leave(cycle, finished=False)

    def _caller(self):
        for frame in reversed(self.frames):
            if frame.calls:
                return frame.calls[-1]
            if frame.interrupt_at is not None:
                break
        return None

    def _enter(self, address, cycle):
        if address not in self.listing.ends:
            return
        call = Call(address, cycle, self._caller(), not self.open[address], self.stolen[-1])
        self.open[address] += 1
        self.frames[-1].calls.append(call)
        self.calls.append(call)
        self.events.append((cycle, "enter", call))

    def _leave(self, cycle, finished):
        frame = self.frames.pop()
        for call in reversed(frame.calls):
            self.open[call.function] -= 1
            call.finished = finished
            call.elapsed = cycle - call.entered
            call.exec = call.elapsed - (self.stolen[-1] - call.stolen_before)
            if finished:
                self.events.append((cycle, "exit", call))
        if frame.interrupt_at is not None:
            self.stolen.pop()
            self.stolen[-1] += cycle - frame.interrupt_at
        return frame

    def counts(self):
        """The number of calls of each function, by address."""
        return Counter(call.function for call in self.calls)

    def event_rows(self, watched):
        """What `events` should print, as (cycle, kind, address, value)."""
        return [
            (cycle, kind, call.function, call.elapsed if kind == "exit" else None)
            for cycle, kind, call in self.events
            if call.function in watched
        ]

    def stats(self, watched):
        """What `stats` should print, by address, when the functions at `watched` are watched."""
        calls, in_callees = defaultdict(list), Counter()
        for call in self.calls:
            if call.function in watched:
                calls[call.function].append(call)
                caller = call.caller
                while caller and caller.function not in watched:
                    caller = caller.caller
                in_callees[caller] += call.exec or 0
        return {address: statistics(calls[address], in_callees) for address in watched}


def statistics(calls, in_callees):
    """One row of `stats`. With no finished call, it has only the two counts."""
    done = [call for call in calls if call.finished]
    row = {"calls": len(calls), "unfinished": len(calls) - len(done)}
    if done:
        elapsed, execs = sorted(call.elapsed for call in done), [call.exec for call in done]
        row |= {
            "min": elapsed[0],
            "mean": Fraction(sum(elapsed), len(done)),
            "p50": elapsed[math.ceil(Fraction(50, 100) * len(done)) - 1],
            "p99": elapsed[math.ceil(Fraction(99, 100) * len(done)) - 1],
            "max": elapsed[-1],
            "total": sum(call.elapsed for call in done if call.outermost),
            "exec_min": min(execs),
            "exec_mean": Fraction(sum(execs), len(done)),
            "exec_max": max(execs),
            "self_total": sum(call.exec - in_callees[call] for call in done),
        }
    return row
