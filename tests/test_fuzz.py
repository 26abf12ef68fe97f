# SPDX-License-Identifier: Apache-2.0
"""A short run of each fuzzing harness, from a fixed seed. fuzz/run.py does the long one."""

import re

import pytest

from fuzz import run, seeds
from support import BUILD, LONG, ROOT

PROGRAM = BUILD / "fuzz"
pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="libclang-rt-dev is not installed")


@pytest.fixture(name="fixtures", scope="module")
def prepare_fixtures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    seeds.prepare(folder, foreign=LONG)
    return folder


@pytest.mark.parametrize("parser", run.PARSERS)
def test_no_input_near_the_seeds_draws_a_fault(fixtures, tmp_path, parser):
    given = fixtures / "seeds" / parser
    runs = len(list(given.iterdir())) + (300 if parser in run.MAIN else 60)
    (tmp_path / "found").mkdir()
    options = ["-seed=1", f"-runs={runs}", "-keep_seed=1", "-len_control=0", "-reload=0"]
    options += ["-close_fd_mask=3", tmp_path / "found", given]
    done = run.libfuzzer(PROGRAM, parser, fixtures, tmp_path / "run", *options)
    assert done.returncode == 0, done.stderr[-6000:]
    assert f"Done {runs} runs" in done.stderr


def test_every_harness_is_run():
    listing = (ROOT / "tests" / "fuzz" / "fuzz.h").read_text()
    assert set(re.findall(r" X\((\w+)\)", listing)) == set(run.PARSERS)
