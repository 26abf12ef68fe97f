# SPDX-License-Identifier: Apache-2.0
"""What each release stored still opens whole, is as the manual says, and bears its version."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support import ROOT
from support.kept import KEPT, release, split_trace
from support.tool import bystander, execute, parse_csv, table

RELEASES = sorted(path.parent for path in KEPT.glob("*/tables.json"))
READINGS = [
    pytest.param(folder, command, result, id=f"{folder.name} {command}")
    for folder in RELEASES
    for command, result in json.loads((folder / "tables.json").read_text()).items()
]


def test_this_release_has_its_files():
    assert release() in RELEASES, "write them with `python -m support.kept`, in tests/"


@pytest.mark.parametrize(("folder", "command", "result"), READINGS)
def test_a_kept_file_gives_its_table(folder, command, result):
    """Later releases may add columns."""
    rows = table(*command.split(), cwd=folder, status=result["status"])
    expected = parse_csv((folder / "tables" / result["table"]).read_text())
    assert [{column: row[column] for column in expected[0]} for row in rows] == expected


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_kept_folder_and_point_file_open(folder):
    bystander("report", folder / "results", "-o", "page.html")
    assert "per_item" in Path("page.html").read_text()
    rows = table("observe", folder / "control.elf", "--points", folder / "points.cfg")
    names = ["control", "thrust", "control::gain"]
    assert [(row["name"], row["calls"]) for row in rows] == [
        *zip(names, ["200", "201", "200"], strict=True)
    ]


def test_kept_files_hold_nothing_of_a_machine_or_a_library():
    for path in KEPT.glob("[0-9]*/**/*.*"):
        parts = split_trace(path) if path.suffix == ".trace" else [path.read_bytes()]
        for part in parts:
            assert not re.search(rb"/(tmp|home|root|usr|opt|work|var)/", part), path
            if part.startswith(b"\x7fELF"):
                Path("image").write_bytes(part)
                listing = execute("readelf", "--debug-dump=info", "--dwarf-depth=1", "image").stdout
                assert "picolibc" not in listing and "libgcc" not in listing, path
    for folder in RELEASES:
        assert json.loads((folder / "results" / "host.json").read_text())["host"] == "host"


@pytest.mark.parametrize(
    ("file", "version", "command", "words"),
    [
        ("calls.trace", b"trace ", "stats calls.trace", "trace format 27"),
        ("results/result.json", b'"version": ', "report results -o page", "result format 27"),
        ("results/result.json", b'"version": ', "merge results -o new", "result format 27"),
        ("calls.json", b'"version": ', "compare calls.json calls.trace", "baseline format 27"),
        ("points.cfg", b"points ", "observe control.elf --points points.cfg", "file format 27"),
    ],
)
def test_a_later_format_is_refused_by_its_number(file, version, command, words):
    path = shutil.copytree(release(), Path("copy")) / file
    path.write_bytes(path.read_bytes().replace(version + b"1", version + b"27", 1))
    done = bystander(*command.split(), cwd="copy", status=2)
    assert words in done.stderr and "later release" in done.stderr and done.stdout == ""


def keys(value):
    """The names of all members, but for those that users choose."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item)}
    if not isinstance(value, dict):
        return set()
    inner = [
        item for key, item in value.items() if key not in ("parameters", "metrics", "settings")
    ]
    return {part for key in value for part in key.split(".")} | keys(inner)


def assert_specified(page, names):
    quoted = " ".join(re.findall(r"`([^`]*)`", (ROOT / "docs" / page).read_text()))
    assert sorted(names - set(re.findall(r"\w+", quoted))) == []


def test_the_manual_names_every_stored_member():
    parts = [split_trace(path) for path in release().rglob("*.trace")]
    assert_specified("traces.md", keys([json.loads(part[i]) for part in parts for i in (0, 3)]))
    results = release() / "results"
    members = [json.loads(path.read_text()) for path in results.rglob("*.json")]
    members += map(json.loads, (results / "configurations.jsonl").read_text().splitlines())
    assert_specified("results.md", keys(members))
    assert_specified(
        "gating.md", keys([json.loads(p.read_text()) for p in release().glob("[bc]*.json")])
    )
