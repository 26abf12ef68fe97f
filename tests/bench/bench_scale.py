# SPDX-License-Identifier: Apache-2.0
"""A billion events through `stats`, `check` and `export`, beside a tenth of that.

No simulator makes so many in reasonable time, so the frames are written here, by docs/observer.md,
behind the header of a real trace. One call in fifty has a duration that no other call has.
"""

import os
import random
import struct
import zlib

from support import firmware
from support.kept import split_trace, trace_trailer
from support.listing import Listing
from support.measure import Figure
from support.tool import BYSTANDER, bystander, execute, link_bytes, parse_csv

EVENTS = 1_000_000_000
EPOCH_BITS = 21
CALLS_A_FRAME = 245
SHORTEST_LONG_CALL = 1 << EPOCH_BITS  # So that each ends in a later frame.
FAR_CALL, FAR_JUMP, NEXT_CALL, RETURN, END, CLOSE = 0xD0, 0xD4, 0x3E, 0x40, 0xDD, 0xDE

PROGRAM = """
.option norvc
.global main, site, f
.type main, @function; .type f, @function
main: li a0, 0
site: jal f
      j site
.size main, . - main
f:    ret
.size f, . - f
"""


def delta(cycles):
    if cycles < 0x80:
        return bytes([cycles])
    return bytes([cycles & 0x7F | 0x80]) + delta(cycles >> 7)


def frames(site, entry, long_calls):
    """The short calls, then the long ones in a scattered order, then the end."""
    draw = random.Random(1)
    first_call = struct.pack("<BI", FAR_CALL, site >> 1)
    far_return = struct.pack("<BII", FAR_JUMP, entry >> 1, (site + 4) >> 1)
    short = first_call + b"".join(
        bytes([1, RETURN, draw.randrange(4, 128), NEXT_CALL]) for _ in range(CALLS_A_FRAME)
    )
    epoch = 0
    for epoch in range(49 * long_calls // CALLS_A_FRAME):
        yield epoch, short[:-1]
    yield epoch + 1, first_call + delta(0)
    cycle = (epoch + 1) << EPOCH_BITS
    for call in range(long_calls):
        cycle += SHORTEST_LONG_CALL + call * 7_368_787 % long_calls
        then = bytes([END if call + 1 == long_calls else NEXT_CALL, 0])
        yield cycle >> EPOCH_BITS, far_return + delta(cycle % (1 << EPOCH_BITS)) + then


def write_trace(path, model, elf, long_calls):
    header = model.read_bytes().partition(link_bytes(model))[0]
    address = Listing(elf).symbols
    with path.open("wb") as out:
        out.write(header)
        for number, (epoch, body) in enumerate(frames(address["site"], address["f"], long_calls)):
            frame = struct.pack("<BBHIH", 0xD7, 0xC7, number & 0xFFFF, epoch, 0) + body
            frame += bytes([CLOSE])
            out.write(frame + zlib.crc32(frame).to_bytes(4, "little"))
        out.write(trace_trailer(split_trace(model)[3], stream_bytes=out.tell() - len(header)))


def usage(folder, output, *arguments):
    """A command's CPU seconds and its peak memory in MB. What it prints goes to `output`."""
    report = folder / "usage"
    timed = ("time", "-f", "%U %S %M", "-o", report, BYSTANDER, *arguments)
    execute("sh", "-c", 'exec "$@" >"$0"', output, *timed, timeout=None)
    user, system, kib = map(float, report.read_text().split())
    return user + system, kib * 1024 / 1e6


def measure(folder, events=EVENTS):
    elf = firmware.build(folder, {"main.S": PROGRAM})
    model, trace, rules = folder / "model.trace", folder / "long.trace", folder / "long.rules"
    bystander("observe", elf, "-w", "f", "--for", 5000, "-o", model)
    rules.write_text("budget: exec(f) <= 1s\n")
    commands = {
        "stats": ("stats", trace, "--format", "csv"),
        "check": ("check", rules, trace),
        "export": ("export", trace, "--to", "perfetto"),
    }
    costs = {}
    for size in (events // 10, events):
        long_calls = size // 100
        write_trace(trace, model, elf, long_calls)
        for name, arguments in commands.items():
            output = folder / "stats.csv" if name == "stats" else os.devnull
            costs.setdefault(name, []).append(usage(folder, output, *arguments))
            if name == "stats":
                (row,) = parse_csv(output.read_text())
                assert int(row["calls"]) == size // 2
                assert int(row["p99"]) == SHORTEST_LONG_CALL + long_calls // 2 - 1
    for name, ((tenth_seconds, _), (seconds, megabytes)) in costs.items():
        yield Figure(f"{name}, {events:,} events", seconds, "CPU seconds")
        yield Figure(f"{name}, peak memory", megabytes, "MB", at_most=64)
        yield Figure(f"{name}, against a tenth", seconds / tenth_seconds, "x the time", at_most=11)
