# SPDX-License-Identifier: Apache-2.0
"""A core that fetches otherwise than its platform file says gives exact calls, or a refusal.
PicoRV32's retirements are laid over the fetches of such cores, and replayed."""

import pytest

from support import guests, programs, seeds, simulator
from support.listing import Flow
from support.oracle import Timeline
from support.tool import bystander, parse_csv, watching
from test_other_isas import write_fetches

PLATFORM = """isa = rv32imc
clock = 1MHz
taps = bus
marks_jumps = no
prefetch_words = 1..1
code_cache = no
data_cache = none
quiet_faults = no
"""


def lay(trial, unit_bytes=4, hasty=False, ahead=lambda _: 1):
    """The fetches, and the steps timed by them. A `hasty` core takes an interrupt before it has
    fetched a jump's target. `ahead` gives the words that it fetches past a jump."""
    steps = trial.steps("retire")
    addresses, timed = [steps[0].pc], []
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        size_bytes, flow, _ = trial.listing.code[step.pc]
        fetched = cycle = None
        if not step.trap:
            addresses += range(addresses[-1] + unit_bytes, step.pc + size_bytes, unit_bytes)
            fetched = len(addresses) - 1
        if (
            step.trap
            or flow not in (Flow.PLAIN, Flow.BRANCH)
            or step.target != step.pc + size_bytes
        ):
            if not step.trap:
                last = addresses[-1]
                addresses += range(last + unit_bytes, last + 4 * ahead(step) + 1, unit_bytes)
            cycle = len(addresses)
            if not (hasty and not step.trap and following and following.trap):
                addresses.append(step.target & -unit_bytes)
        timed.append(step._replace(cycle=cycle, fetched=fetched))
    return addresses, timed


HABITS = {
    "as-said": {},
    "halves": {"unit_bytes": 2},
    "doubles": {"unit_bytes": 8},
    "hasty": {"hasty": True},
    "far-past-branches": {"ahead": lambda step: 3 if 0 < step.target - step.pc < 64 else 1},
    "far-past-some": {"ahead": lambda step: 3 if step.cycle % 97 == 0 else 1},
}


@pytest.mark.parametrize("seed", seeds(1, 20))
def test_each_habit_is_exact_or_refused(tmp_path, seed):
    simulator.require("picorv32")
    recipe = programs.Recipe(seed, arch="rv32im")
    trial = guests.GuestTrial(
        guests.build(tmp_path, "picorv32", recipe, shapes=False, pace=7), "picorv32"
    )
    (tmp_path / "own.platform").write_text(PLATFORM)
    for habit, options in HABITS.items():
        addresses, steps = lay(trial, **options)
        write_fetches(tmp_path / "bus.vcd", addresses)
        timeline = Timeline(trial.listing, steps)
        for selectors in (["work*"], ["work0"], ["work2"]):
            command = ("replay", "bus.vcd", trial.elf, "--platform", "own.platform", "--format=csv")
            done = bystander(*command, *watching(*selectors), status=None)
            if done.returncode == 0:
                expected = timeline.stats(trial.selected(selectors))
                trial.compare_stats(parse_csv(done.stdout), expected, f"{habit} {selectors}")
            else:
                assert habit != "as-said", done.stderr
                assert done.returncode == 1 or "prefetch_words" in done.stderr, done.stderr
