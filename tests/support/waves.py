# SPDX-License-Identifier: Apache-2.0
"""Writes value change dumps, and turns a witness log into the signals of each kind of bus."""

import numpy as np

from .steps import NONSEQ

RESET_CYCLES = 3


def code(index):
    """Codes of one to three characters, as simulators give them."""
    return "".join(chr(33 + index * 31 // 94**place % 94) for place in range(1 + index % 3))


def dump(signals, *, clock="tb.clk", reset="tb.rst_n"):
    """The text of a dump. `signals` maps each path, which may end in a range, to (bits, a value for
    each cycle). A value is a number or digits, and changes at the very time of the clock's rise."""
    cycles = len(next(iter(signals.values()))[1])
    columns = {clock: (1, [])}
    for path, (bits, values) in signals.items():
        columns[path] = (bits, ["x"] * RESET_CYCLES + np.asarray(values, dtype=object).tolist())
    if reset:
        columns[reset] = (1, [0] * RESET_CYCLES + [1] * cycles)
    lines = ["$timescale 1ns $end"]
    changes = [[] for _ in range(RESET_CYCLES + cycles + 1)]
    for index, (path, (bits, values)) in enumerate(columns.items()):
        *scopes, name = path.split(".")
        lines += [f"$scope module {scope} $end" for scope in scopes]
        lines += [f"$var wire {bits} {code(index)} {name} $end", *["$upscope $end"] * len(scopes)]
        form, before = ("{}" if bits == 1 else "b{} "), None
        for cycle, value in enumerate(values):
            if value != before:
                digits = value if isinstance(value, str) else f"{value:b}"
                changes[cycle].append(form.format(digits) + code(index))
            before = value
    lines.append("$enddefinitions $end")
    for cycle, values in enumerate(changes):
        lines += [f"#{10 * cycle}", *values, "1!", f"#{10 * cycle + 5}", "0!"]
    return "\n".join(lines) + "\n"


def later(column):
    return np.concatenate(([0], column[:-1])).astype(np.int64)


def sooner(column):
    return np.concatenate((column[1:], [0])).astype(np.int64)


def named(prefix, **signals):
    return {
        prefix + name: (bits, column.astype(np.int64)) for name, (bits, column) in signals.items()
    }


def ahb(log, prefix="tb.", keep=True):
    widths = {"haddr": 32, "hwrite": 1, "hsize": 3, "hburst": 3, "hprot": 4, "hwdata": 32}
    widths |= {"hrdata": 32, "hready": 1, "hresp": 1, "hmaster": 1}
    signals = {name: (bits, log[name]) for name, bits in widths.items()}
    return named(prefix, htrans=(2, log["htrans"] * keep), **signals)


def fetches(log):
    return log["hprot"] & 1 == 0


def strobes(log):
    return ((1 << (1 << log["hsize"].astype(np.int64))) - 1) << (log["haddr"] & 3)


def wishbone(log, prefix="tb.wb_", keep=True, pipelined=False):
    """From the log of a bus with no wait states. Addresses count words, as LiteX's do."""
    request = (log["htrans"] == NONSEQ) & keep
    answer = later(request) if pipelined else request
    signals = {"stall": (1, request & False)} if pipelined else {}
    return named(
        prefix,
        cyc=(1, request | answer),
        stb=(1, request),
        ack=(1, answer),
        we=(1, log["hwrite"]),
        adr=(30, log["haddr"] >> 2),
        sel=(4, strobes(log)),
        dat_w=(32, sooner(log["hwdata"])),
        dat_r=(32, log["hrdata"] if pipelined else sooner(log["hrdata"])),
        instr=(1, fetches(log)),
        **signals,
    )


def axi_lite(log, prefix="tb.m_axi_", keep=True):
    """From the log of a bus with no wait states."""
    request = (log["htrans"] == NONSEQ) & keep
    reads, writes = request & (log["hwrite"] == 0), request & (log["hwrite"] == 1)
    ready = {f"{channel}ready": (1, request | True) for channel in ("ar", "r", "aw", "w", "b")}
    return named(
        prefix,
        arvalid=(1, reads),
        araddr=(32, log["haddr"]),
        arprot=(3, fetches(log) * 4),
        rvalid=(1, later(reads)),
        rdata=(32, log["hrdata"]),
        awvalid=(1, writes),
        awaddr=(32, log["haddr"]),
        wvalid=(1, writes),
        wdata=(32, sooner(log["hwdata"])),
        wstrb=(4, strobes(log)),
        bvalid=(1, later(writes)),
        **ready,
    )


def retire(log, prefix="tb.cpu.rvfi_"):
    return named(prefix, valid=(1, log["valid"]), pc_rdata=(32, log["pc_rdata"]))
