# SPDX-License-Identifier: Apache-2.0
"""`sched` on published task sets, on tables as spreadsheets save them, and on Cheddar's files."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.tool import bystander, table

PLAIN = "wcet,period"
DUE = "wcet,period,deadline"
LOCKS = "wcet,period,lock a,lock b,lock c"
LOCKED = "5,30,1,2,0 15,60,0,9,3 20,80,8,7,0 20,100,6,5,4"

# The columns, the rows, the options, and the responses; ! marks a miss.
KNOWN = [
    (PLAIN, "3,7 3,12 5,20", "", "3 6 20"),
    (PLAIN, "5,20 10,40 40,80", "", "5 15 80"),
    (PLAIN, "10,30 10,40 12,50", "", "10 20 52!"),
    (DUE, "3,20,5 3,15,7 4,10,10 3,20,20", "", "3 6 10 20"),
    (PLAIN + ",blocking", "40,100,20 40,150,30 100,350,0", "", "60 150 300"),
    (PLAIN + ",blocking", "40,100,20 40,150,31 100,350,0", "", "60 151! 300"),
    (LOCKS, LOCKED, "--protocol=ceiling", "14 28 51 110!"),
    (LOCKS, LOCKED, "--protocol=inheritance", "22 39 51 110!"),
    (PLAIN + ",jitter", "3,7,2 3,12,0 5,20,0", "", "5 9 23!"),
    (DUE, "26,70,70 62,100,120", "", "26 118"),
    (DUE, "2,6,4 2,8,5 3,9,7", "--policy=edf", "4 5 7"),
    (DUE, "2,6,4 2,8,5 3,9,7", "--policy=fp", "2 4 11!"),
    (DUE, "2,6,3 2,8,4 3,9,6", "--policy=edf", "4! 5! 7!"),
    (PLAIN, "2,5 4,7", "--policy=edf", "4 6"),
    (PLAIN, "2,5 4,7", "", "2 8!"),
    (DUE, "1,4,4 2,6,9 2,8,6 2,16,12", "--policy=edf", "2 7 4 10"),
    (PLAIN + ",priority", "5,20,1 3,7,9 3,12,4", "", "20 3 6"),
    (PLAIN + ",priority", "5,20,9 3,7,1 3,12,4", "--urgent=low", "20 3 6"),
    (PLAIN, "3,4 2,5", "", "3 !"),
    (PLAIN, "3,4 2,5", "--policy=edf", "! !"),
    (PLAIN, "500000000000,1000000000000 500000000002,1000000000003", "", "500000000000 !"),
]


def write(columns, rows):
    lines = [f"t{n},{row}" for n, row in enumerate(rows.split())]
    Path("tasks.csv").write_text("\n".join([f"task,{columns}", *lines]))
    return "tasks.csv"


def answers(rows):
    return " ".join(row["response"] + {"ok": "", "miss": "!"}[row["verdict"]] for row in rows)


@pytest.mark.parametrize(("columns", "rows", "options", "expected"), KNOWN)
def test_known_answers(columns, rows, options, expected):
    found = table("sched", write(columns, rows), *options.split(), status=int("!" in expected))
    assert answers(found) == expected


@pytest.mark.parametrize(
    "content",
    [
        b"task,wcet,period\nfast,1.5ms,5ms\nslow,4ms,20ms\n",
        b"\xef\xbb\xbfSet;;\r\n\r\nTASK;WCET;Period\r\nfast;1,5 ms;5 ms\r\n;;\r\nslow;4ms;20ms",
        b'Name\t"WCET\n(ms)"\tperiod_us\tNotes\nfast\t1.5\t5000\t"a\nb"\nslow\t4\t20ms\t\n',
        "sep=;\ntask;wcet [µs];period\nfast;1500;250000\nslow;4000;1000000\n".encode("utf-16"),
    ],
)
def test_tables_as_they_are_saved(content):
    Path("tasks.csv").write_bytes(content)
    assert answers(table("sched", "tasks.csv")) == "75000 350000"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("task,wcet,period\na,1,2\n\nb,x,9", ["B4", "'x'"]),
        ("task;wcet;period\na;1;1.000", ["C2", "thousands"]),
        ("task,wcet,period\na,1,5,10", ["D2", "no heading"]),
        ("task,wcet,period\na,1,0", ["C2", "at least one cycle"]),
        ("task,wcet,period\na,,5", ["B2", "--trace"]),
        ("task,wcet,period\na,1,5\na,1,5", ["A3", "twice"]),
        ("task,wcet,period,deadlin\na,1,5,1", ["D1", "'deadline'"]),
        ("task,wcet\na,1", ["'period'"]),
        ("a,1,5", ["header"]),
        ("<cheddar><tasks><aperiodic_task/></tasks></cheddar>", ["aperiodic_task"]),
        ("<cheddar><tasks>", ["not XML"]),
    ],
)
def test_bad_tables_name_the_place(content, words):
    Path("tasks.csv").write_text(content)
    message = bystander("sched", "tasks.csv", status=2).stderr
    assert all(word in message for word in ["tasks.csv", *words]), message


@pytest.mark.parametrize("policy", ["fp", "edf"])
def test_cheddar_round_trip(policy):
    Path("tasks.csv").write_text("task,wcet,period,jitter\n<a&b>,3ms,7ms,1ms\nc,3ms,12ms,0\n")
    first = table("sched", "tasks.csv", "--policy", policy, "--unit=1ms", "-o", "set.xmlv3")
    tasks = ElementTree.parse("set.xmlv3").findall("tasks/periodic_task")
    found = [(task.findtext("name"), task.findtext("period")) for task in tasks]
    assert found == [("<a&b>", "7"), ("c", "12")]
    assert table("sched", "set.xmlv3", "--unit=1ms") == first
    assert "--force" in bystander("sched", "tasks.csv", "-o", "set.xmlv3", status=2).stderr


def test_cheddar_is_read_by_path():
    task = (
        "<periodic_task><name>{}</name><capacity>{}</capacity><period>{}</period></periodic_task>"
    )
    Path("set.xml").write_text(
        "<cheddar><core_units><core_unit><scheduling><scheduling_parameters><period>0</period>"
        "<scheduler_type>RATE_MONOTONIC_PROTOCOL</scheduler_type>"
        "</scheduling_parameters></scheduling></core_unit></core_units>"
        f"<tasks>{task.format('a', 5, 20)}{task.format('b', 3, 7)}</tasks></cheddar>"
    )
    assert answers(table("sched", "set.xml")) == "11 3"
