# SPDX-License-Identifier: Apache-2.0
"""A trace whose parts are each sound, but disagree, gives an error or a loss."""

import json
import re
from pathlib import Path

import pytest

from support.kept import finish_trace, join_trace, release, split_trace
from support.tool import bystander, table

TRACE = Path("odd.trace")


def rewrite(change, name="calls", stream_from=0):
    description, image, stream, ending = split_trace(release() / f"{name}.trace")
    description, ending = json.loads(description), json.loads(ending)
    change(description, ending)
    parts = json.dumps(description).encode(), image, stream[stream_from:], json.dumps(ending)
    TRACE.write_bytes(finish_trace(*parts))


def begin_at(cycle):
    def change(description, _):
        text = description["platform"]["text"]
        text, count = re.subn(r"(?s)(setting first_cycle.*?value = )0", rf"\g<1>{cycle}", text)
        assert count == 1
        description["platform"]["text"], description["first_cycle"] = text, cycle

    return change


def test_a_trace_written_by_the_manual_is_read():
    rewrite(lambda *_: None)
    assert table("events", TRACE) == table("events", release() / "calls.trace")


@pytest.mark.parametrize("name", ["calls", "tasks"])
@pytest.mark.parametrize("command", ["stats", "stats --tasks", "events", "compare odd.trace"])
def test_a_record_before_the_first_cycle_is_refused(name, command):
    rewrite(begin_at(30_000), name)
    done = bystander(*command.split(), TRACE, status=2)
    assert "begin at cycle 30000" in done.stderr and not re.search(r"\d{3}", done.stdout)


def test_a_gap_before_any_record_is_at_the_first_cycle():
    rewrite(begin_at(1), stream_from=1)
    assert table("events", TRACE, status=1)[0]["cycle"] == "1"


@pytest.mark.parametrize(
    ("words", "change"),
    [
        ("'first_cycle'", lambda d, _: d.update(first_cycle=1)),
        ("does not describe", lambda d, _: d.update(first_cycle=-1)),
        ("'clock_hz'", lambda d, _: d["platform"].update(clock_hz=25_000_000)),
        ("'tap'", lambda d, _: d["filter"].update(tap="retire")),
        ("'claim'", lambda d, _: d.update(claim=4)),
        ("does not describe", lambda d, _: d.update(claim="4")),
        ("'wait_states'", lambda d, _: d.update(wait_states=[3, 0])),
        ("does not describe", lambda d, _: d.update(refused={"names": [1], "reason": ""})),
        ("'control'", lambda d, _: d["objects"][0].update(address=d["objects"][0]["address"] + 4)),
    ],
)
def test_a_header_that_contradicts_itself_is_refused(words, change):
    rewrite(change)
    done = bystander("stats", TRACE, status=2)
    assert words in done.stderr and done.stdout == ""


def test_an_ending_that_does_not_say_whether_the_run_failed_is_lost():
    rewrite(lambda _, ending: ending.pop("failed"))
    assert "how the run ended" in bystander("stats", TRACE, status=1).stderr


def test_joined_traces_do_not_pass_for_the_first():
    TRACE.write_bytes((release() / "calls.trace").read_bytes() * 2)
    assert "how the run ended" in bystander("stats", TRACE, status=1).stderr


def test_records_under_another_runs_header_are_refused():
    own = split_trace(release() / "calls.trace")
    tail = finish_trace(*own)[len(join_trace(*own[:2])) :]
    TRACE.write_bytes(join_trace(*split_trace(release() / "values.trace")[:2]) + tail)
    done = bystander("stats", TRACE, status=2)
    assert "not the one that its records were taken with" in done.stderr and done.stdout == ""
