# SPDX-License-Identifier: Apache-2.0
"""Hybrid bounds against true worst cases, which come from running every input."""

import random
import statistics
from pathlib import Path

import pytest

from support import BUILD, firmware, seeds, wcet_study
from support.tails import figures
from support.tool import bystander, execute, setting, table
from support.wcet_study import FACTS, INPUTS, SINGLE_PATH, STUDY


@pytest.mark.parametrize(
    "options",
    [setting(wait_states=1), [*setting(wait_states=2, pipeline="off"), "--tap", "retire"]],
    ids=["bus", "retire"],
)
def test_study_is_safe_and_tight(tmp_path, options):
    trace = wcet_study.observe(tmp_path / "all", *options)
    times = wcet_study.times(trace)
    assert {name: len(found) for name, found in times.items()} == INPUTS
    rows = wcet_study.analyse(trace)
    excess = {}
    for name, found in times.items():
        assert int(rows[name, "observed"]["cycles"]) == max(found)
        assert rows[name, "hybrid"]["status"] == "bound", rows[name, "hybrid"]
        excess[name] = int(rows[name, "hybrid"]["cycles"]) / max(found) - 1
    assert min(excess.values()) >= 0
    assert max(excess[name] for name in SINGLE_PATH) <= 0.01
    assert statistics.median(excess.values()) <= 0.05

    varied = [name for name, found in times.items() if min(found) < max(found)]
    worst = [(n, i) for n in varied for i, time in enumerate(times[n]) if time == max(times[n])]
    rows = wcet_study.analyse(wcet_study.observe(tmp_path / "less", *options, withheld=worst))
    bounded = [name for name in varied if rows[name, "hybrid"]["cycles"]]
    assert len(bounded) >= 8
    for name in bounded:
        seen, bound = (int(rows[name, method]["cycles"]) for method in ("observed", "hybrid"))
        assert seen < max(times[name]) <= bound, name


@pytest.mark.parametrize("level", ["-O0", "-O1", "-Os", "-O3"])
def test_pragmas_hold_at_every_level(tmp_path, level):
    """However the compiler turned the loops, no true pragma is called false, and with only the
    shortest half of the inputs no bound is too low."""
    times = wcet_study.times(wcet_study.observe(tmp_path / "all", flags=[level]))
    longer = [
        (name, i)
        for name, found in times.items()
        for i, time in enumerate(found)
        if time > statistics.median(found)
    ]
    rows = wcet_study.analyse(wcet_study.observe(tmp_path / "less", flags=[level], withheld=longer))
    bounded = [name for name in INPUTS if rows[name, "hybrid"]["status"] == "bound"]
    assert len(bounded) >= 5
    for name in bounded:
        assert int(rows[name, "hybrid"]["cycles"]) >= max(times[name]), name


def random_function(rng):
    """Branches on the bits of `x`, with no loop that depends on it but through a break."""

    def statements(depth):
        lines = []
        for _ in range(rng.randint(1, 4)):
            test = f"x >> {rng.randrange(6)} & 1"
            kind = rng.randrange(6) if depth < 2 else 0
            if kind < 2:
                lines.append(f"sink = sink {rng.choice('+*/')} (x | {rng.randint(1, 99)});")
            elif kind < 4:
                lines += [f"if (__builtin_expect({test}, {kind - 2})) {{", *statements(2), "}"]
            elif kind == 4:
                lines += [f"if ({test}) {{", *statements(2), "} else {", "leaf();", "}"]
            else:
                rounds = rng.randint(2, 4)
                lines += [
                    f'_Pragma("loopbound min 0 max {rounds}")',
                    f"for (unsigned i = 0; i < limit[{rounds}]; i++) {{",
                    *["sink++;", *statements(depth + 1), "x = (x >> 1 | x << 5) & 63;", "}"],
                ]
        return lines

    return "\n".join(statements(0) + statements(0))


RANDOM = """
volatile unsigned sink, limit[] = {0, 1, 2, 3, 4};
__attribute__((noipa)) void leaf(void) { sink = 1; }
%s
int main(void) { for (unsigned x = 0; x < 64; x++) { %s } }
"""


@pytest.mark.parametrize("seed", seeds(4, 100))
def test_few_inputs_bound_all(tmp_path, seed):
    """Twins have the same code, and one of each pair sees only a few inputs, so that most runs of
    the worst path were never timed."""
    rng = random.Random(seed)
    head = "__attribute__((noipa, aligned(4))) void"
    bodies = [random_function(rng) for _ in range(6)]
    functions = "\n".join(
        f"{head} {twin}{i}(unsigned x) {{\n{body}\n}}"
        for i, body in enumerate(bodies)
        for twin in ("all", "few")
    )
    picks = [rng.randrange(64) for _ in bodies]
    calls = " ".join(
        f"all{i}(x); if (x == {x} || x == {63 - x} || x == {rng.randrange(64)}) few{i}(x);"
        for i, x in enumerate(picks)
    )
    flags = [rng.choice(["-O1", "-O2", "-Os"]), "-fno-guess-branch-probability"][: 1 + seed % 2]
    elf = firmware.build(tmp_path, {"main.c": RANDOM % (functions, calls)}, *flags, "-mno-relax")
    options = [*setting(wait_states=rng.randrange(3)), "--tap", rng.choice(["bus", "retire"])]
    truth = {row["name"]: row for row in table("observe", elf, "--flow", "-o", "t", *options)}
    rows = table("wcet", "t", *(f"few{i}" for i in range(len(bodies))))
    bounds = [row for row in rows if row["status"] == "bound"]
    assert not any("more than the path" in row["note"] for row in rows)
    if not bounds:
        pytest.skip("these few inputs leave an edge of each function uncovered")
    for row in bounds:
        assert int(row["cycles"]) >= int(truth[row["function"].replace("few", "all")]["max"])


def test_random_replacement_gives_estimates(tmp_path):
    options = setting(wait_states=3, cache="on", cache_seed=1)
    trace = wcet_study.observe(tmp_path, *options, flags=["-O2", "-DRUNS=60"])
    for (name, method), row in (rows := wcet_study.analyse(trace)).items():
        if method == "hybrid" and row["cycles"]:
            assert row["status"] == "estimate" and "not fixed with cache on" in row["note"]
            assert int(row["cycles"]) >= int(rows[name, "observed"]["cycles"])
    assert rows["fir", "hybrid"]["cycles"]


def test_the_script_runs():
    variables = {"BYSTANDER": BUILD / "bystander", "RUNS": 3}
    output = execute(STUDY / "run.sh", env=variables).stdout
    assert output.count(" bound: ") == len(INPUTS) >= 10


def test_claims_and_tasks_for_many_functions(tmp_path):
    trace = wcet_study.observe(tmp_path)
    rows = wcet_study.analyse(trace)
    fir, gcd = (int(rows[name, "hybrid"]["cycles"]) for name in ("fir", "gcd"))
    Path("claims.csv").write_text(f"Our bounds\n\nFunction;WCET\r\nfir;{fir - 1}\r\ngcd;1ms\r\n")
    found = table("wcet", trace, "--claim", "claims.csv", status=1)
    claims = [(r["function"], r["cycles"], r["status"]) for r in found if r["method"] == "claim"]
    assert claims == [("fir", str(fir - 1), "refuted"), ("gcd", "50000", "not refuted")]
    assert figures(trace, "gcd", "--claim", "claims.csv")["claim"]["cycles"] == "50000"
    done = bystander("wcet", trace, "crc16", "--claim", "claims.csv", status=2)
    assert "no bound for crc16" in done.stderr

    Path("in.csv").write_text(
        "task,period,function,wcet\nfilter,1ms,fir\ngcd,9000\nother,5ms,,77\n"
    )
    done = bystander("wcet", trace, "--tasks", "in.csv", *FACTS)
    assert done.stdout.split() == [
        "task,wcet,period",
        *(f"filter,{fir},1ms", f"gcd,{gcd},9000", "other,77,5ms"),
    ]
    Path("out.csv").write_text(done.stdout)
    assert [row["response"] for row in table("sched", "out.csv")][:2] == [str(fir), str(fir + gcd)]
    Path("in.csv").write_text("task,wcet,period,priority,jitter\n# Two\n#1,5,50,-2,-\nb,7,50,-3,1")
    Path("out.csv").write_text(bystander("wcet", trace, "--tasks", "in.csv").stdout)
    assert table("sched", "out.csv") == table("sched", "in.csv")
    Path("in.csv").write_text("task,period\ntree_height,1ms\n")
    done = bystander("wcet", trace, "--tasks", "in.csv", status=1)
    assert done.stdout == "" and "estimate" in done.stderr
    assert "tree_height," in bystander("wcet", trace, "--tasks", "in.csv", "--use", "hybrid").stdout
