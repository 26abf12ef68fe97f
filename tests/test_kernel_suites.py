# SPDX-License-Identifier: Apache-2.0
"""The example kernel's suites: its latencies, priority inversion, and the sine task."""

from pathlib import Path

from support import LONG, firmware
from support.tool import by_name, table

EXAMPLES = firmware.TARGET / "examples"


def run(suite, *options, status=0):
    return table("run", EXAMPLES / suite, "-o", "out", *options, status=status)


def tasks_of_each_boot():
    traces = sorted(Path("out").glob("*/*.trace"))
    return [by_name(table("stats", "--tasks", trace)) for trace in traces]


def test_latencies_keep_their_limits():
    rows = run("latency/latency.suite", *(["--size=long"] if LONG else []))
    assert len({row["sweep"] for row in rows}) == 7
    assert {row["status"] for row in rows} == {"ok"}
    timers = sorted((float(r["latency"]), r["variant"]) for r in rows if r["sweep"] == "cyclictest")
    latency = {variant: cycles for cycles, variant in timers}
    assert latency["locked"] > 2 * latency["preemptible"]


def test_inversion_fails_only_without_inheritance():
    rows = run("latency/inversion.suite", status=1)
    assert {row["variant"]: row["status"] for row in rows} == {
        "inheritance": "ok",
        "plain": "limit",
    }
    inheriting, plain = (boot["main"] for boot in tasks_of_each_boot())
    assert inheriting["inversions"] == ""
    assert inheriting["worst_job"].startswith("blocked by low")
    assert plain["inversions"].startswith("middle ran while low held the mutex, in 20 waits")
    assert int(plain["blocking_max"]) > 5 * int(inheriting["blocking_max"])


def test_load_lengthens_the_sine_tasks_response_and_not_its_exec():
    run("sine/sine.suite", *(["--size=full"] if LONG else []))
    light, heavy = (boot["sine"] for boot in tasks_of_each_boot())
    assert abs(int(heavy["exec_max"]) / int(light["exec_max"]) - 1) < 0.01
    assert int(heavy["response_max"]) > 5 * int(light["response_max"])
    assert int(heavy["response_max"]) < float(heavy["period_mean"])
