# SPDX-License-Identifier: Apache-2.0
"""The kinds of fault that fuzzing has found, each through the command that a user types."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, kernels
from support.kept import release
from support.tool import bystander


def members(value, trail=()):
    """The way to each member, through the first element of each list."""
    if isinstance(value, list):
        yield from members(value[0], (*trail, 0)) if value else ()
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (*trail, key)
            if key not in ("parameters", "metrics", "outputs"):
                yield from members(item, (*trail, key))


@pytest.mark.parametrize("file", ["result.json", "configurations.jsonl"])
def test_a_member_of_another_type_is_refused_by_name(file):
    path = shutil.copytree(release() / "results", Path("results")) / file
    text = path.read_text()
    first, rest = text.split("\n", 1) if file.endswith("l") else (text, "")
    trails = [t for t in members(json.loads(first)) if t[-1] not in ("format", "version", "crc32")]
    trails = [trail for trail in trails if trail[-1] not in ("build", "outputs")]  # Never read.
    assert len(trails) > 12
    for *way, key in trails:
        document = holder = json.loads(first)
        for step in way:
            holder = holder[step]
        holder[key] = None
        path.write_text(f"{json.dumps(document)}\n{rest}")
        done = bystander("compare", release() / "results", "results", status=2)
        assert f"'{key}'" in done.stderr and "damaged" in done.stderr and done.stdout == ""


def test_a_kernel_is_planned_for_a_core_that_fetches_far_ahead():
    text = (BUILD / "lib/bystander/platforms/vexriscv-min.platform").read_text()
    text = re.sub(r"(?m)^(jump_)?prefetch_words.*", r"\1prefetch_words = 30", text)
    Path("far.platform").write_text(text)
    elf = kernels.periodic(Path())
    Path("w.vcd").write_text("")
    command = ("replay", "w.vcd", elf, "-w", "*@calls", "--platform", "far.platform")
    assert "GLib" not in bystander(*command, status=2).stderr
