# SPDX-License-Identifier: Apache-2.0
"""No probe effect: the SoC does the same in every cycle, however it is watched."""

import numpy as np
import pytest

from support import firmware, programs, seeds, simulator
from support.tool import execute
from support.trial import Trial

SETTINGS = (
    {"cache": "off", "wait_states": 0, "interrupts": 31_013},
    {"cache": "on", "cache_seed": 3, "wait_states": 2, "pipeline": "off"},
)


def assert_same_signals(log, absent):
    rows = simulator.read_log(log)
    assert len(rows) == len(absent)
    differing = np.flatnonzero(rows != absent)
    assert not len(differing), f"cycle {differing[0]}: {rows[differing[0]]}, {absent[differing[0]]}"


@pytest.mark.parametrize("seed", seeds(2, 30))
def test_the_bus_is_the_same_watched_idle_and_absent(tmp_path, seed):
    settings, log = SETTINGS[seed % 2], tmp_path / "signals"
    elf = programs.recipe(seed, traps="direct", interrupts=True).build(tmp_path)
    image = elf.read_bytes()
    trial = Trial(elf, **settings)
    assert len(np.unique(trial.log["haddr"])) > 300

    simulator.run(elf, "verilator", log=log, **settings)
    assert_same_signals(log, trial.log)
    for selector, tap, options in (
        ("main", "bus", []),
        ("*", "bus", []),
        ("*", "retire", []),
        ("*", "bus", ["--flow"]),
    ):
        trial.observe([selector], tap, options, env=simulator.logging_to(log))
        assert_same_signals(log, trial.log)
    assert elf.read_bytes() == image


def test_an_observed_program_never_reads_a_clock(tmp_path):
    """It has no counter instruction, and it never touches the CLINT, which holds mtime."""
    trial = Trial(programs.Recipe(0).build(tmp_path))
    code = execute(f"{firmware.PREFIX}objdump", "-d", "-Mno-aliases", trial.elf).stdout
    accesses = [line for line in code.splitlines() if "\tcsrr" in line]
    assert accesses, "the start-up sets mtvec, so the search is at fault"
    assert not [line for line in accesses if any(c in line for c in ("cycle", "time", "instret"))]
    addresses = trial.log["haddr"][trial.log["htrans"] >= 2]
    assert 0x100000 in addresses and not (addresses >> 16 == 0x200).any()
    assert trial.check(["work*"])
