# SPDX-License-Identifier: Apache-2.0
"""Firmware that sets the trace's points itself, against runs that the host configures."""

import pytest

from support import firmware
from support.tool import by_name, bystander, execute, setting, table, watching

DRIVER = {"driver.c": (firmware.TARGET / "on_chip_points.c").read_text()}
ROOM = (firmware.TARGET / "on_chip_points_table.c").read_text()
SELECTORS = ("outer", "work", "leaf", "level", "samples", "flags.mode", "work..level@w")
PROGRAM = """
#include "on_chip.h"
#include "soc.h"
#define APART __attribute__((noipa))
volatile int level = 5, mark, sink, samples[40];
volatile struct { unsigned mode : 3, rest : 29; } flags;
APART void leaf(int n) { for (int i = 0; i < n; i++) sink = i; samples[n] = -n; }
APART void work(int n) { leaf(n); level += n; flags.mode = n; leaf(n + 1); }
APART void outer(int load) {
    work(3);
    if (load) sink = bystander_points_load(SOC_OBSERVER);
    mark = 1;
    work(4);
}
int main(void) {
    outer(LOAD);
    for (int i = 0; i < 6; i++) work(i);
    outer(LOAD);
    return 0;
}
"""


def build(folder, *flags, room=ROOM, load=1):
    files = {"main.c": PROGRAM, **DRIVER, "table.c": room}
    return firmware.build(folder, files, "-O2", f"-DLOAD={load}", *flags)


def between_marks(trace):
    """The events from the first write of `mark` to the last call of `outer`, timed from there."""
    rows = table("events", trace)
    first = next(n for n, row in enumerate(rows) if (row["name"], row["value"]) == ("mark", "1"))
    last = max(n for n, row in enumerate(rows) if (row["name"], row["kind"]) == ("outer", "enter"))
    start = int(rows[first]["cycle"])
    return [
        (int(row["cycle"]) - start, row["kind"], row["name"], row["value"])
        for row in rows[first:last]
        if row["name"] != "outer"
    ]


@pytest.mark.parametrize(
    ("tap", "settings"),
    [("bus", {}), ("retire", {"wait_states": 2}), ("bus", {"slow_link": 2})],
)
def test_the_trace_equals_that_of_a_host_configured_run(tmp_path, tap, settings):
    target = ("--tap", tap, *setting(**settings))
    bystander("points", build(tmp_path), *SELECTORS, "mark", "-o", "own.elf", *target)
    own = by_name(table("observe", "own.elf", "-o", "own.trace", *target))
    watched = watching(*SELECTORS, "mark")
    hosted = by_name(table("observe", "own.elf", *watched, "-o", "host.trace", *target))
    assert len(between_marks("own.trace")) > 70
    assert between_marks("own.trace") == between_marks("host.trace")

    # What began before the driver's call is left out, and a second call changes nothing.
    assert table("events", "own.trace")[0]["kind"] == "lost"
    assert "was not traced" in bystander("stats", "own.trace").stderr
    for name, calls, before in (("outer", 1, 1), ("work", 9, 1), ("leaf", 18, 2)):
        assert (int(own[name]["calls"]), int(hosted[name]["calls"])) == (calls, calls + before)
        assert own[name]["unfinished"] == "0"
    assert (own["work"]["min"], own["work"]["max"]) == (
        hosted["work"]["min"],
        hosted["work"]["max"],
    )


def test_no_address_moves_and_the_c_table_gives_the_same_bytes(tmp_path):
    elf = build(tmp_path / "empty")
    for name in ("own.elf", "points.c"):
        bystander("points", elf, *SELECTORS, "-o", tmp_path / name)
    linked = build(tmp_path / "linked", room=(tmp_path / "points.c").read_text())
    images = (elf, tmp_path / "own.elf", linked)
    symbols = [execute("riscv64-unknown-elf-nm", "-S", path).stdout for path in images]
    assert symbols[0] == symbols[1] == symbols[2]
    memory = []
    for path in images:
        execute("riscv64-unknown-elf-objcopy", "-O", "binary", path, tmp_path / "raw")
        memory.append((tmp_path / "raw").read_bytes())
    assert memory[0] != memory[1] == memory[2]
    assert table("observe", linked) == table("observe", tmp_path / "own.elf")


def test_a_table_that_does_not_fit_the_run_is_refused(tmp_path):
    elf = build(tmp_path)
    assert "nothing to watch" in bystander("observe", elf, status=2).stderr
    for options in (("--tap", "retire"), ("--slots", 256), ("--ranges", 2)):
        bystander("points", elf, "work", "-o", "own.elf", "--force", *options)
        assert "--slots 1024 --ranges 4" in bystander("observe", "own.elf", status=2).stderr
    bystander("points", elf, "work", "-o", tmp_path / "points.c")
    stale = build(tmp_path / "stale", "-O0", room=(tmp_path / "points.c").read_text())
    assert "make it again" in bystander("observe", stale, status=2).stderr
    later = (tmp_path / "points.c").read_text().replace("0x42594100", "0x42594200")
    foreign = build(tmp_path / "foreign", room=later)
    assert "layout 0x42594200" in bystander("observe", foreign, status=2).stderr
    small = build(tmp_path / "small", "-DBYSTANDER_POINTS_WORDS=8")
    assert "POINTS_WORDS" in bystander("points", small, "work", "-o", "no.elf", status=2).stderr
    bare = firmware.build(tmp_path / "bare", {"main.c": "int main(void) { return 0; }"})
    assert "no room" in bystander("points", bare, "main", "-o", "no.c", status=2).stderr


def test_firmware_that_never_loads_its_table_gives_no_counts(tmp_path):
    bystander("points", build(tmp_path, load=0), "work", "-o", "own.elf")
    done = bystander("observe", "own.elf", "-o", tmp_path / "own.trace", status=3)
    assert "did not set its points" in done.stderr
    assert not done.stdout
    assert not (tmp_path / "own.trace").exists()
