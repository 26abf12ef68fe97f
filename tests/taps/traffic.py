# SPDX-License-Identifier: Apache-2.0
"""The cocotb side of test_taps.py: random traffic between other people's bus models.

It writes events.json: what the masters say that they did, each with the cycle of its handshake.
"""

import itertools
import json
import logging
import os
import random
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge
from cocotbext.ahb import AHBBus, AHBLiteMaster, AHBLiteSlaveRAM
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiLiteSlave, AxiProt, AxiResp
from cocotbext.wishbone.driver import WBOp, WishboneMaster
from cocotbext.wishbone.monitor import WishboneSlave

SCENE = json.loads(os.environ["SCENE"])
RNG = random.Random(SCENE["seed"])
CODE_END = 0x800
ACK, ERR = 1, 2
HRESP_OKAY, HRESP_ERROR = 0, 1


@dataclass
class Operation:
    kind: str
    address: int
    size: int = 4
    word: int = 0  # All four byte lanes, of which `size` count.

    def event(self, cycle, word=0):
        lanes = (self.word if self.kind == "write" else word).to_bytes(4, "little")
        data = list(lanes[self.address % 4 :][: self.size])
        return {"kind": self.kind, "cycle": cycle, "address": self.address, "data": data}

    def strobes(self):
        return (1 << self.size) - 1 << self.address % 4


def operations(kinds, sizes=(1, 2, 4)):
    """Runs of fetches with jumps among them, and accesses inside and outside the watched range."""
    pc = 0
    for _ in range(SCENE["operations"]):
        kind = RNG.choice(kinds)
        if kind == "fetch":
            pc = RNG.choice([pc + 4] * 4 + [pc, RNG.randrange(0, CODE_END, 4)]) % CODE_END
            yield Operation(kind, pc)
        else:
            size = RNG.choice(sizes)
            offset = RNG.randrange(2) if size == 3 else RNG.randrange(0, 4, size)
            address = RNG.randrange(0xFE0, 0x1080, 4) + offset
            yield Operation(kind, address, size, RNG.getrandbits(32))


def chances(probability):
    return (RNG.random() < probability for _ in itertools.count())


def watch(dut, holds):
    """A list that gains the number of each cycle in which `holds()`."""
    cycles = []

    async def follow():
        while True:
            await RisingEdge(dut.clk)
            if holds():
                cycles.append(int(dut.cycle.value))

    cocotb.start_soon(follow())
    return cycles


def high(dut, prefix, *names):
    signals = [getattr(dut, f"{prefix}_{name}") for name in names]
    return lambda: all(signal.value == 1 for signal in signals)


class FailingRam(AHBLiteSlaveRAM):
    """Accepts as many transfers as `plan` has True before its first False."""

    def _chk_rd(self, *_):
        return self.plan.popleft()

    _chk_wr = _chk_rd


async def ahb(dut, prefix, kinds):
    """The models know only ERROR, which the bench shows as `answer`: RETRY and SPLIT look alike."""
    bus = AHBBus.from_prefix(dut, prefix)
    master = AHBLiteMaster(bus, dut.clk, dut.target_rst)
    slave = FailingRam(
        bus, dut.clk, dut.target_rst, chances(0.6), reset_act_low=False, mem_size=8192
    )
    accepted = watch(dut, lambda: bus.hready.value == 1 and int(bus.htrans.value) >= 2)
    ready = watch(dut, high(dut, prefix, "hready"))
    failures = [1, 2, 3] if SCENE["bus"] == "ahb" and prefix == "m" else [1]
    todo, done = deque(operations(kinds)), []
    while todo:
        batch = [todo.popleft() for _ in range(min(len(todo), RNG.randint(1, 8)))]
        answer = RNG.choice([HRESP_OKAY, *failures])
        if prefix == "m":
            dut.answer.value = answer
        slave.plan = deque([True] * (len(batch) - 1) + [answer == HRESP_OKAY])
        results = await master.custom(
            [op.address for op in batch],
            [op.word for op in batch],
            [int(op.kind == "write") for op in batch],
            [op.size for op in batch],
        )
        for op, result in zip(batch, results, strict=True):
            done.append((op, answer if result["resp"] else HRESP_OKAY, int(result["data"], 16)))
        if answer > HRESP_ERROR:
            todo.appendleft(batch[-1])
    await RisingEdge(dut.clk)
    events = []
    for (op, answer, word), cycle in zip(done, accepted, strict=True):
        ends = next(later for later in ready if later > cycle)
        if answer == HRESP_OKAY or (op.kind == "fetch" and answer == HRESP_ERROR):
            late = SCENE["separate"] and op.kind != "fetch"
            events.append(op.event(ends if late else cycle, word))
    return events


def wishbone_events(done, accepted, answered):
    events = []
    for (op, reply, word), start, end in zip(done, accepted, answered, strict=True):
        if op.kind == "fetch" and (SCENE["bus"] != "wishbone" or reply in (ACK, ERR)):
            events.append(op.event(start))
        elif op.kind != "fetch" and reply == ACK:
            events.append(op.event(end, word))
    return events


async def wishbone(dut, prefix, kinds):
    """The slave model cannot stall, so the bench does, and shows it only accepted requests."""
    master = WishboneMaster(dut, prefix, dut.clk)
    WishboneSlave(
        dut,
        f"{prefix}s",
        dut.clk,
        datgen=(RNG.getrandbits(32) for _ in itertools.count()),
        ackgen=(RNG.choice([1] * 6 + [2, 3]) for _ in itertools.count()),
        waitreplygen=(RNG.randrange(3) for _ in itertools.count()),
    )
    replies = [high(dut, prefix, "cyc", name) for name in ("ack", "err", "rty")]
    answered = watch(dut, lambda: any(reply() for reply in replies))
    accepted = answered
    if SCENE["bus"] != "wishbone":
        accepted = watch(dut, high(dut, f"{prefix}s", "cyc", "stb"))
    todo, done = list(operations(kinds)), []
    for first in range(0, len(todo), 5):
        batch = todo[first : first + 5]
        cycle = [
            WBOp(
                op.address & ~3,
                op.word if op.kind == "write" else None,
                RNG.randrange(2),
                op.strobes(),
            )
            for op in batch
        ]
        results = await master.send_cycle(cycle)
        done += [(op, r.ack, int(r.datrd)) for op, r in zip(batch, results, strict=True)]
    return wishbone_events(done, accepted, answered)


async def overlapping_wishbone(dut, _, kinds):
    """Our own master and slave, since the models never have two requests in flight."""
    todo, flying, done, accepted, answered = deque(operations(kinds)), deque(), [], [], []
    dut.m_cyc.value = 1
    while todo or flying:
        asks = bool(todo) and len(flying) < SCENE["in_flight"] and RNG.random() < 0.9
        answers, word = bool(flying) and RNG.random() < 0.5, RNG.getrandbits(32)
        dut.m_stb.value, dut.ms_ack.value, dut.ms_datrd.value = asks, answers, word
        if asks:
            dut.m_adr.value, dut.m_sel.value = todo[0].address, todo[0].strobes()
            dut.m_we.value, dut.m_datwr.value = todo[0].kind == "write", todo[0].word
        await RisingEdge(dut.clk)
        if answers:
            done.append((flying.popleft(), ACK, word))
            answered.append(int(dut.cycle.value))
        if asks and dut.m_stall.value == 0:
            flying.append(todo.popleft())
            accepted.append(int(dut.cycle.value))
    dut.m_cyc.value = 0
    return wishbone_events(done, accepted, answered)


class Noise:
    """A target for the AXI slave, which answers an exception with SLVERR."""

    async def read(self, _, length):
        await self.write()
        return RNG.randbytes(length)

    async def write(self, *_):
        if RNG.random() < 0.1:
            raise ValueError


async def axi_lite(dut, prefix, kinds):
    bus = AxiLiteBus.from_prefix(dut, prefix)
    ends = (AxiLiteMaster(bus, dut.clk), AxiLiteSlave(bus, dut.clk, target=Noise()))
    for end in ends:
        w, r = end.write_if, end.read_if
        for channel in (w.aw_channel, w.w_channel, w.b_channel, r.ar_channel, r.r_channel):
            channel.set_pause_generator(chances(SCENE["pauses"]))
    at = {
        c: watch(dut, high(dut, prefix, f"{c}valid", f"{c}ready"))
        for c in ("aw", "w", "b", "ar", "r")
    }
    todo = list(operations(kinds, sizes=(1, 2, 4) * 4 + (3,)))
    writes = [op for op in todo if op.kind == "write"]
    reads = [Operation(op.kind, op.address & ~3) for op in todo if op.kind != "write"]
    writing = [
        cocotb.start_soon(ends[0].write(op.address, bytes(op.event(0)["data"]))) for op in writes
    ]
    reading = [
        cocotb.start_soon(ends[0].read(op.address, 4, AxiProt(4 * (op.kind == "fetch"))))
        for op in reads
    ]
    written, read = [await task for task in writing], [await task for task in reading]
    await RisingEdge(dut.clk)
    events = [
        op.event(cycle)
        for op, r, cycle in zip(writes, written, at["b"], strict=True)
        if r.resp == AxiResp.OKAY
    ]
    for op, r, start, end in zip(reads, read, at["ar"], at["r"], strict=True):
        if op.kind == "fetch":
            events.append(op.event(start))
        elif r.resp == AxiResp.OKAY:
            events.append(op.event(end, int.from_bytes(r.data, "little")))
    if writes:
        assert set(at["b"]) & set(at["r"]), "no read and write ended together"
        leads = {(a > w) - (a < w) for a, w in zip(at["aw"], at["w"], strict=True)}
        assert leads >= {-1, 1} or not SCENE["pauses"], "address and data came in only one order"
    return events


async def retirements(dut):
    """Valid and PC alone, often in consecutive cycles."""
    events, pc = [], 0
    for _ in range(SCENE["operations"]):
        valid, length = RNG.random() < 0.7, RNG.choice([2, 4])
        dut.retire_valid.value = valid
        dut.retire_pc.value = pc if valid else RNG.getrandbits(32)
        dut.retire_compressed.value = length == 2
        await RisingEdge(dut.clk)
        if valid:
            events.append(
                Operation("retire", pc, 0).event(int(dut.cycle.value)) | {"length": length}
            )
            pc = RNG.choice([pc + length] * 3 + [pc, pc + 4, RNG.randrange(0, CODE_END, 2)])
    dut.retire_valid.value = 0
    return events


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def traffic(dut):
    logging.getLogger("cocotb").setLevel(logging.ERROR)
    drive = {"ahb": ahb, "wis": wishbone, "axi": axi_lite}[SCENE["bus"][:3]]
    if SCENE["in_flight"]:
        drive = overlapping_wishbone
    await FallingEdge(dut.target_rst)
    await RisingEdge(dut.clk)
    if SCENE["separate"]:
        jobs = [drive(dut, "m", ["read", "write"]), drive(dut, "i", ["fetch"])]
    else:
        jobs = [drive(dut, "m", ["read", "write", "fetch"])]
    if SCENE["tap"] == "retire":
        jobs.append(retirements(dut))
    tasks = [cocotb.start_soon(job) for job in jobs]
    events = [event for task in tasks for event in await task]
    await RisingEdge(dut.clk)
    dut.stop.value = 1
    await RisingEdge(dut.done)
    Path("events.json").write_text(json.dumps(events))
