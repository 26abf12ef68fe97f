# SPDX-License-Identifier: Apache-2.0
"""Writes the files that every later release must open, into tests/kept/VERSION.

Run it once for each release, in tests/, as `python -m support.kept`. After the release, that
folder never changes. `tables.json` in it has each command, its exit status and what it printed.
"""

import ctypes
import json
import os
import shutil
import tempfile
import zlib
from pathlib import Path

from . import ROOT, firmware
from .kernels import KERNEL
from .tool import bystander, watching

KEPT = ROOT / "tests" / "kept"
FIRST_LINE = b"Bystander trace 1\n"
CALLS = watching("control", "settle")
VALUES = watching("thrust", "state", "control.c:26", "control..thrust@w")
LOCALS = watching("distance", "control::gain", "@stack")
TASKS = ["tasks.c", KERNEL / "kernel.c", KERNEL / "switch.S", "-O2"]
LOOP = ["control.c", "-O0"]
LONG_LOOP = [*LOOP, "-DSTEPS=200"]
UNMARKED = ["--platform", "picorv32"]

# Each trace's firmware, the options of `observe`, and its exit status.
TRACES = {
    "calls": (LONG_LOOP, [*CALLS, "--tap", "bus"], 0),
    "values": (LONG_LOOP, ["-w", "control", *VALUES, "--tap", "retire"], 0),
    "locals": ([*LOOP, "-DSTEPS=24"], [*CALLS, *LOCALS, "--tap", "bus"], 0),
    "flow": (LONG_LOOP, [*CALLS, "-w", "thrust", "--flow", "--tap", "bus"], 0),
    "tasks": (TASKS, ["-w", "work", "--tasks", "--tap", "retire"], 0),
    "unmarked": ([*LONG_LOOP, "-DSOC_PICORV32", "-march=rv32im"], [*CALLS, *UNMARKED], 0),
    "loss": (LONG_LOOP, [*CALLS, "--set", "slow_link=60"], 1),
}
READINGS = [
    *(f"{command} {name}.trace" for name in TRACES for command in ("stats", "events")),
    "stats tasks.trace --tasks",
    "wcet flow.trace control --show loops",
    "events results/sum-size/0000000.trace",
    "compare baseline.json results --max-regress 0%",
    "compare calls.json calls.trace --max-regress 0%",
]


def zstandard(function, source, room_bytes, *options):
    call = getattr(ctypes.CDLL("libzstd.so.1"), function)
    call.restype = size = ctypes.c_size_t
    out = ctypes.create_string_buffer(room_bytes)
    size_bytes = call(out, size(room_bytes), source, size(len(source)), *options)
    assert size_bytes <= room_bytes
    return out[:size_bytes]


def word(number):
    return number.to_bytes(4, "little")


def join_trace(*blocks):
    """A trace's header, by docs/traces.md."""
    frames = [zstandard("ZSTD_compress", block, 1 << 20, 1) for block in blocks]
    return FIRST_LINE + b"".join(word(len(f) + 4) + f + word(zlib.crc32(f)) for f in frames)


def trace_trailer(ending, **members):
    block = join_trace(json.dumps({**json.loads(ending), **members}).encode())[len(FIRST_LINE) :]
    return block + word(len(block)) + b"END\n"


def finish_trace(description, image, stream, ending):
    """The inverse of split_trace, which ties the ending to the other parts anew."""
    first, header = join_trace(description), join_trace(description, image)
    sums = int.from_bytes(first[-4:], "little") ^ int.from_bytes(header[-4:], "little")
    return header + stream + trace_trailer(ending, header_sums=sums, stream_bytes=len(stream))


def split_trace(path):
    """A finished trace's description, image, stream and ending, by docs/traces.md."""
    content = path.read_bytes()
    assert content.startswith(FIRST_LINE) and content.endswith(b"END\n")

    def block(start):
        end = start + 4 + int.from_bytes(content[start : start + 4], "little")
        frame = content[start + 4 : end - 4]
        assert content[end - 4 : end] == word(zlib.crc32(frame))
        return zstandard("ZSTD_decompress", frame, 1 << 20), end

    description, middle = block(len(FIRST_LINE))
    image, start = block(middle)
    end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    return description, image, content[start:end], block(end)[0]


def link(output, *arguments):
    """The image has no C library, and no folder of this machine in its debug information."""
    folders = {"/usr": "system", Path.cwd(): ".", ROOT: "."}
    maps = [f"-fdebug-prefix-map={old}={new}" for old, new in folders.items()]
    start_up = [firmware.TARGET / "crt0.S", "no_library.c", f"-T{firmware.LINKER_SCRIPT}"]
    bare = ["-nostdlib", "-ffreestanding", f"-I{firmware.TARGET}"]
    firmware.gcc(*bare, *maps, *start_up, *arguments, "-o", output)


def write_results(out):
    """The platform is the reference SoC without its console, which needs the C library."""
    text = (ROOT / "sim" / "platforms" / "reference.platform").read_text()
    Path("bare.platform").write_text(text.replace(" bystander:target/console.c", ""))
    bystander("run", "sum.suite", "--platform", "bare.platform", "-o", out / "results")
    record = out / "results" / "host.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "host": "host"}) + "\n")
    bystander("compare", out / "results", "--save", out / "baseline.json")


def write(out):
    for name, (sources, options, status) in TRACES.items():
        link(f"{name}.elf", *sources)
        bystander("observe", f"{name}.elf", *options, "-o", out / f"{name}.trace", status=status)
    write_results(out)
    bystander("compare", out / "calls.trace", "--save", out / "calls.json")
    shutil.copyfile("values.elf", out / "control.elf")
    bystander(
        "points", "values.elf", "control", "thrust", "control::gain", "-o", out / "points.cfg"
    )
    tables = {}
    for reading in READINGS:
        done = bystander(*reading.split(), "--format", "csv", cwd=out, status=None)
        assert done.returncode == ("loss" in reading), done.stderr
        name = f"{len(tables):02}-{reading.split()[0]}.csv"
        (out / "tables").mkdir(exist_ok=True)
        (out / "tables" / name).write_text(done.stdout)
        tables[reading] = {"status": done.returncode, "table": name}
    (out / "tables.json").write_text(json.dumps(tables, indent=1) + "\n")


def release():
    """The folder of the release that is being made."""
    return KEPT / bystander("--version").stdout.split()[1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(KEPT / "source", Path(scratch, "source")))
        Path("out").mkdir()
        write(Path("out").resolve())
        shutil.rmtree(release(), ignore_errors=True)
        shutil.copytree("out", release())
