# SPDX-License-Identifier: Apache-2.0
"""Every command that reads a damaged trace says so, and prints no figure beyond the truth.

unit/test_trace_damage.c tries every byte. Here a seeded sample goes through the commands.
"""

import random
from pathlib import Path

import pytest

from support import LONG
from support.kept import release
from support.tool import by_name, bystander, link_bytes, parse_csv, table

TRACE = Path("hurt.trace")
FILES = {
    "holds.rules": "quick: exec(control) <= 214\nseen: period(enter control) <= 240\n",
    "tasks.rules": "late: response(task fast) <= 2000\n",
    "tasks.csv": "task,period,deadline\nfast,4900,4900\nslow,14000,14000\n",
    "tight.csv": "task,deadline\nfast,100\n",
    "functions.csv": "task,function,period\nloop,control,1ms\n",
}
EXPORTS = ["perfetto", "ctf", "vcd", "btf", "grasp", "cheddar"]
COMMANDS = [
    ("values", "stats {}"),
    ("values", "events {}"),
    ("tasks", "stats {} --tasks"),
    ("tasks", "stats {} --deadlines tight.csv"),
    ("calls", "check holds.rules {}"),
    ("tasks", "check tasks.rules {}"),
    ("flow", "wcet {} control --claim 1000"),
    ("flow", "wcet {} --tasks functions.csv --use observed"),
    ("tasks", "sched tasks.csv --trace {}"),
    ("calls", "compare whole.trace {}"),
    ("calls", "compare {} whole.trace --max-regress 50%"),
    ("calls", "compare {} --save saved.json --force"),
    ("tasks", "report {} -o page.html --force"),
    *(("tasks", f"export {{}} --to {form} -o out.{form} --force") for form in EXPORTS),
]


def damages(name, count):
    """Damages `TRACE` in its header, its tail and `count` places between; yields the status."""
    whole = Path("whole.trace")
    content = (release() / f"{name}.trace").read_bytes()
    whole.write_bytes(content)
    for file, text in FILES.items():
        Path(file).write_text(text)
    stream = link_bytes(whole)
    start = content.index(stream)
    end = start + len(stream)
    dice = random.Random(name + str(count))
    places = [dice.randrange(start), dice.randrange(end, len(content))]
    for place in places + dice.sample(range(start, end), count * (10 if LONG else 1)):
        changed = bytearray(content)
        changed[place] ^= dice.randrange(1, 256)
        for hurt in changed, content[:place]:
            TRACE.write_bytes(hurt)
            yield 2 if place < start else 1


@pytest.mark.parametrize(("name", "command"), COMMANDS, ids=[text for _, text in COMMANDS])
def test_the_damage_is_named(name, command):
    for status in damages(name, 1 if "report" in command else 3):
        done = bystander(*command.format(TRACE).split(), status=status)
        if status == 2:
            assert str(TRACE) in done.stderr and done.stdout == ""
        else:
            assert "cut or damaged" in " ".join((done.stderr + done.stdout).split())
            assert not Path("saved.json").exists()
            assert "report" not in command or "cut or damaged" in Path("page.html").read_text()


def assert_within(row, truth, counts, least, most):
    for column in counts + most:
        assert row[column] == "" or float(row[column]) <= float(truth[column]), (column, row)
    for column in least:
        assert row[column] == "" or float(row[column]) >= float(truth[column]), (column, row)


@pytest.mark.parametrize("name", ["calls", "values", "unmarked"])
def test_statistics_are_those_of_true_calls(name):
    truth = by_name(table("stats", release() / f"{name}.trace"))
    for status in damages(name, 8):
        for row in table("stats", TRACE, status=status):
            most = ["max", "exec_max", "total", "self_total"]
            assert_within(row, truth[row["name"]], ["calls"], ["min", "exec_min"], most)


def test_jobs_are_true_jobs():
    truth = by_name(table("stats", release() / "tasks.trace", "--tasks"))
    for status in damages("tasks", 12):
        for row in table("stats", TRACE, "--tasks", status=status):
            if row["name"] in truth:  # The damage may hide a task's name.
                least = ["period_min", "exec_min", "response_min"]
                most = ["period_max", "jitter", "exec_max", "response_max", "blocking_max"]
                assert_within(row, truth[row["name"]], ["cycles", "preemptions"], least, most)


@pytest.mark.parametrize(("name", "rules"), [("calls", "holds.rules"), ("tasks", "tasks.rules")])
def test_a_gap_fails_no_rule_that_holds(name, rules):
    for status in damages(name, 8):
        verdicts = {row["verdict"] for row in table("check", rules, TRACE, status=status)}
        assert verdicts == (set() if status == 2 else {"inconclusive"})
    whole = table("check", rules, "whole.trace", status=None)
    assert all(int(row["triggers"]) > 50 and row["failures"] == "0" for row in whole)


def test_no_worst_case_comes_from_a_damaged_trace():
    for status in damages("flow", 3):
        done = bystander("wcet", TRACE, "control", "--format", "csv", status=status)
        assert {row["cycles"] for row in parse_csv(done.stdout)} <= {""}
