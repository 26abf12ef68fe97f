# SPDX-License-Identifier: Apache-2.0
"""Reads each export back, through another project's reader wherever one can be installed.

Most give a list of Slice and a list of Point. Times are in the format's own unit.
"""

import csv
import re
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from .tool import execute

SECONDS = {unit: Fraction(1, 1000**n) for n, unit in enumerate(["s", "ms", "us", "ns", "ps"])}


class Slice(NamedTuple):
    track: str
    name: str
    start: int
    end: int
    start_edge: str = "seen"
    end_edge: str = "seen"


class Point(NamedTuple):
    kind: str
    name: str
    time: int
    value: object = None


def perfetto(path):
    """By Perfetto's own protobuf classes."""
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

    trace = Trace.FromString(Path(path).read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "a field is not Perfetto's"
    first = trace.packet[0].interned_data
    names = {entry.iid: entry.name for entry in first.event_names}
    note_names = {entry.iid: entry.name for entry in first.debug_annotation_names}
    tracks = {p.track_descriptor.uuid: p.track_descriptor for p in trace.packet}
    stacks, slices, points = defaultdict(list), [], []
    packets = (packet for packet in trace.packet if packet.HasField("track_event"))
    for packet in sorted(packets, key=lambda packet: packet.timestamp):
        e, time = packet.track_event, packet.timestamp
        track, name = tracks[e.track_uuid], e.name or names.get(e.name_iid)
        notes = {
            note_names[n.name_iid]: n.string_value or n.uint_value for n in e.debug_annotations
        }
        if e.type == TrackEvent.TYPE_SLICE_BEGIN:
            stacks[e.track_uuid].append((name, time, notes.get("edge", "seen")))
        elif e.type == TrackEvent.TYPE_SLICE_END:
            name, start, edge = stacks[e.track_uuid].pop()
            slices.append(Slice(track.name, name, start, time, edge, notes.get("edge", "seen")))
        elif e.type == TrackEvent.TYPE_COUNTER:
            assert track.HasField("counter")
            value = getattr(e, e.WhichOneof("counter_value_field"))
            points.append(Point(notes.get("access", "write"), track.name, time, value))
        else:
            points.append(
                Point("lost" if name == "lost" else "hit", name, time, notes.get("records"))
            )
    assert not any(stacks.values())
    return slices, points


def ctf(path):
    """By babeltrace2. Also returns how many events it says were discarded."""
    done = execute("babeltrace2", "--clock-cycles", "--no-delta", path)
    tracks = {"enter": "{task} calls", "interrupt": "interrupts", "release": "{task} jobs"}
    beginnings = {"exit": "enter", "resume": "interrupt", "complete": "release"}
    stacks, slices, points = defaultdict(list), [], []
    for line in done.stdout.splitlines():
        time, kind, rest = re.fullmatch(r"\[(\d+)\] (\w+): (.*)", line).groups()
        found = re.findall(r'(\w+) = (?:\( )?(?:"((?:\\.|[^"])*)"|([^ ,]+))', rest)
        fields = {key: re.sub(r"\\(.)", r"\1", text) or number for key, text, number in found}
        track = tracks.get(beginnings.get(kind, kind), "").format(**fields)
        name, edge = fields.get("name", "job"), fields.get("edge")
        if kind in tracks:
            stacks[track].append((name, int(time), edge))
        elif kind in beginnings:
            begun, start, start_edge = stacks[track].pop()
            assert begun == name
            slices.append(Slice(track, name, start, int(time), start_edge, edge))
        elif kind in ("switch", "block", "unblock"):
            points.append(Point(kind, fields["task"], int(time)))
        elif kind != "end" and edge != "unfinished":
            value = fields.get("value") or fields.get("cycles") or fields.get("records")
            points.append(Point(kind, fields.get("name", kind), int(time), value and float(value)))
    assert not any(stacks.values())
    return slices, points, sum(map(int, re.findall(r"discarded (\d+) event", done.stderr)))


def vcd(path):
    """By GTKWave, to FST and back: the unit in seconds, and each signal's (time, value)s."""
    execute("vcd2fst", path, "wave.fst")
    head, body = execute("fst2vcd", "wave.fst").stdout.split("$enddefinitions $end")
    count, unit = re.search(r"\$timescale\s+(\d+)\s*(\w+)", head).groups()
    scopes, names, waves = [], {}, defaultdict(list)
    for words in map(str.split, head.splitlines()):
        if words[:1] == ["$scope"]:
            scopes.append(words[2])
        elif words[:1] == ["$upscope"]:
            scopes.pop()
        elif words[:1] == ["$var"]:
            names[words[3]] = tuple(unquote(w.lstrip("\\")) for w in [*scopes[1:], words[4]])
    time = None
    for line in body.split("\n"):
        if line.startswith("#"):
            time = int(line[1:])
        elif line and line[0] != "$":
            text, code = line[1:].split() if line[0] in "br" else (line[0], line[1:])
            value = None if "x" in text else float(text) if line[0] == "r" else int(text, 2)
            waves[names[code]].append((time, value))
    return int(count) * SECONDS[unit], waves


BTF_STATES = {
    (None, "activate"): "active",
    ("active", "start"): "running",
    ("running", "preempt"): "ready",
    ("running", "suspend"): "ready",
    ("running", "wait"): "waiting",
    ("waiting", "release"): "ready",
    ("ready", "resume"): "running",
    ("running", "terminate"): "done",
}


def btf(path):
    """As CSV, held to BTF's state machines. No other reader of it is packaged."""
    lines = Path(path).read_text().splitlines()
    unit = next(SECONDS[line.split()[1]] for line in lines if line.startswith("#timescale"))
    states, begun, slices, points, last = {}, {}, [], [], 0
    for row in csv.reader(line for line in lines if line[0] != "#"):
        time, _, _, kind, target, instance, action, *note = row
        assert int(time) >= last and len(note) <= 1
        assert not any(cell[0] in "=@+-" for cell in row[:7])
        last, name, key = int(time), unquote(target), (kind, target, instance)
        if kind in ("SIG", "STI"):
            points.append(Point(action, name, last, note[0] if note else None))
            continue
        if key not in states:
            begun[key] = (last, *(note or ["seen"]))
        state = states.get(key, "active" if kind == "R" else None)
        states[key] = "done" if action == "terminate" and note else BTF_STATES[state, action]
        running = [k for k in begun if k[0] != "R" and states[k] == "running"]
        assert len(running) <= 1
        if action == "terminate":
            start, edge = begun.pop(key)
            slices.append(Slice(kind, name, start, last, edge, *note))
    assert not begun
    return unit, slices, points


GRASP_READER = """
fconfigure stdout -encoding utf-8
set safe [interp create -safe]
proc show {args} { puts [join $args \\t] }
foreach name [$safe eval info commands] { $safe hide $name }
foreach name {newTask newBuffer plot bufferplot} { $safe alias $name show $name }
$safe invokehidden source -encoding utf-8 [lindex $argv 0]
"""


def grasp(path):
    """By tclsh, in an interpreter that has Grasp's commands and no others."""
    Path("reader.tcl").write_text(GRASP_READER)
    names, jobs, slices, points = {}, {}, [], []
    for line in execute("tclsh", "reader.tcl", path).stdout.splitlines():
        command, *words = line.split("\t")
        if command.startswith("new"):
            assert words[0] not in names
            names[words[0]] = words[words.index("-name") + 1]
        elif words[1] == "jobArrived":
            assert words[2] not in jobs
            jobs[words[2]] = (words[3][0], names[words[3]], int(words[0]))
            if words[3] == "l0":
                points.append(Point("lost", "lost", int(words[0])))
        elif words[1] == "jobCompleted":
            slices.append(Slice(*jobs.pop(words[2]), int(words[0])))
        elif words[1] == "push":
            points.append(Point("value", names[words[2]], int(words[0]), words[3]))
        else:
            assert words[2] in (jobs if command == "plot" else names)
    return slices, points
