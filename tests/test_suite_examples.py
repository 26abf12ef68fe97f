# SPDX-License-Identifier: Apache-2.0
"""The examples run, and show what they are there to show."""

import shutil
from pathlib import Path

from support import ROOT
from support.tool import bystander, parse_csv, table

EXAMPLES = ROOT / "target/examples"


def test_init_writes_a_project_that_runs():
    bystander("init", "my project")
    assert {row["status"] for row in table("run", "my project/bench.suite")} == {"ok"}
    source = Path("my project/bench.c")
    source.write_text(source.read_text().replace("~sum", "sum"))
    assert "--force" in bystander("init", "my project", status=2).stderr
    assert "sha1" in bystander("run", "my project/bench.suite", "--force", status=1).stderr


def test_sorting_has_a_crossover():
    rows = table("run", EXAMPLES / "sort/sort.suite", "--sweep", "size")
    mean = {(row["code"], int(row["SIZE"])): float(row["mean"]) for row in rows}
    assert mean["insertion", 8] < mean["heap", 8]
    assert mean["insertion", 128] > mean["heap", 128]


def test_copying_outgrows_the_cache():
    rows = table("run", EXAMPLES / "memcpy/memcpy.suite")
    cost = {row["variant"]: float(row["per_byte"]) for row in rows if row["SIZE"] == "1024"}
    assert cost["words"] * 3 < cost["bytes"] < cost["picolibc"]
    (found,) = parse_csv(Path("memcpy-results/anomalies.csv").read_text())
    assert "variant=words" in found["curve"] and found["note"].startswith("SIZE 8192: +")


def test_size_classes_beat_a_searched_list():
    rows = table("run", EXAMPLES / "allocators/allocators.suite")
    for sweep in "loop", "churn", "replay":
        cost = {"classes": [], "picolibc": []}
        for row in rows:
            if row["sweep"] == sweep and row["per_call"]:
                cost[row["variant"]].append(float(row["per_call"]))
        assert max(cost["classes"]) < min(cost["picolibc"])


def test_messages_cut_down():
    suite = Path(shutil.copytree(EXAMPLES / "messages", "messages"), "messages.suite")
    assert "5051 configurations, 2 builds" in bystander("run", suite, "--dry-run").stderr
    suite.write_text(suite.read_text().replace("00,100:", "00,10000:").replace("0,10:", "0,120:"))
    rows = table("run", suite)
    assert [row["samples"] for row in rows] == ["200"] * 10 + ["500"]
    quiet, loaded = rows[:5], rows[5:10]
    times = [int(row["min"]) for row in quiet]
    assert times == sorted(set(times)) == [int(row["min"]) for row in loaded]
    assert all(int(a["max"]) < int(b["max"]) for a, b in zip(quiet, loaded, strict=True))
