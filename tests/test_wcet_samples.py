# SPDX-License-Identifier: Apache-2.0
"""The probabilistic method and claims, from lists of samples."""

import math
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest

from support import LONG
from support.tails import campaign, draw, figures, save
from support.tool import bystander, table


@pytest.fixture
def s42(tmp_path):
    """10,000 Gumbel values from splitmix64, whose fits R's evd and SciPy agree on."""
    state, values, mask = 42, [], 2**64 - 1
    for _ in range(10_000):
        z = state = (state + 0x9E3779B97F4A7C15) & mask
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & mask
        z = (z ^ z >> 27) * 0x94D049BB133111EB & mask
        u = (((z ^ z >> 31) >> 11) + 0.5) / 2**53
        values.append(round(10_000 - 100 * math.log(-math.log(u))))
    assert sum(values) == 100585085
    return save(tmp_path / "s42.txt", values)


def test_known_tests_and_fits(s42):
    tests = {row["test"]: row for row in table("wcet", "--samples", s42, "--show", "tests")}
    for name, statistic, p in (
        ("Ljung-Box", 29.531087, 0.077816),
        ("Kolmogorov-Smirnov", 0.0152, 0.61036),
        ("runs", -0.781048, 0.434774),
    ):
        found = float(tests[name]["statistic"]), float(tests[name]["p"])
        assert found == pytest.approx((statistic, p), abs=1e-5)
    assert (tests["runs"]["count"], tests["variation"]["count"]) == ("4944", "497")

    fits = {row["model"]: row for row in table("wcet", "--samples", s42, "--show", "fits")}
    for name, *parameters, quantile in (
        ("Gumbel", 10398.4044, 100.33622, 0, 12085),
        ("GEV", 10400.2743, 100.82744, -0.033738, 11694),
        ("GPD", 10300, 108.21152, -0.036203, 11715),
        ("exponential", 10300, 104.458753, 0, 12151),
    ):
        found = [float(fits[name][key]) for key in ("location", "scale", "shape")]
        assert found == pytest.approx(parameters, rel=2e-6, abs=2e-6)
        assert round(float(fits[name]["quantile"])) == quantile

    limit = figures("--samples", s42)["probabilistic"]
    assert int(limit["cycles"]) == math.ceil(float(fits["upper limit"]["quantile"])) > 12151
    assert "99% upper" in limit["note"] and "no slow mode" in limit["note"]
    rarer = figures("--samples", s42, "--probability", "1e-12")["probabilistic"]
    assert int(rarer["cycles"]) > int(limit["cycles"]) + 690


def test_the_limit_is_the_longest_plausible_pareto_tail(tmp_path):
    """Against a plain search of scales and shapes."""
    values = draw("Pareto, shape 0.05", 1, 1000)
    fits = table("wcet", "--samples", save(tmp_path / "s.txt", values), "--show", "fits")
    limit = {key: float(fits[-1][key]) for key in ("location", "scale", "shape", "quantile")}
    excesses = values[values > limit["location"]] - limit["location"]
    scale, shape = np.meshgrid(np.linspace(50, 200, 500), np.linspace(0.001, 0.5, 500))
    likelihood = -sum(
        np.log(scale) + (1 + 1 / shape) * np.log1p(shape * y / scale) for y in excesses
    )
    plausible = 2 * (likelihood.max() - likelihood) <= NormalDist().inv_cdf(0.995) ** 2
    rarity = (1 + limit["shape"] * (limit["quantile"] - limit["location"]) / limit["scale"]) ** (
        1 / limit["shape"]
    )
    assert 1 < rarity * 1e-9 / (len(excesses) / len(values)) < 1.3
    longest = (scale * (rarity**shape - 1) / shape)[plausible].max()
    assert limit["quantile"] - limit["location"] == pytest.approx(longest, rel=0.01)


@pytest.mark.parametrize("law", ["Gumbel", "normal", "uniform", "bounded, shape -0.25"])
def test_light_tails_get_a_safe_limit(tmp_path, law):
    count = 200 if LONG else 20
    excesses = campaign(tmp_path, law, count)
    assert len(excesses) >= 0.8 * count and excesses.min() >= 0
    assert np.median(excesses) <= 4


@pytest.mark.parametrize(
    ("law", "runs"),
    [
        ("log-normal, sigma 0.5", 2000),
        ("Weibull, shape 0.8", 2000),
        ("Pareto, shape 0.05", 2000),
        ("Pareto, shape 0.1, in steps", 10_000),
        ("Gumbel, 1% twice as wide", 10_000),
        ("Gumbel, 0.1% thrice as wide", 10_000),
    ],
)
def test_mildly_heavy_tails_get_a_safe_limit_or_none(tmp_path, law, runs):
    count = 500 if LONG else 25
    excesses = campaign(tmp_path, law, count, runs)
    assert len(excesses) > 0 and np.sum(excesses < 0) <= 1 + count // 50


def test_a_slow_mode_in_the_last_few_runs_sets_the_limit(tmp_path):
    """It is too slight for any test, and for a fit to hundreds of runs."""
    values = draw("normal, 1% Gumbel", 0)
    threshold, *longest = np.sort(values)[-5:]
    limit = figures("--samples", save(tmp_path / "s.txt", values))["probabilistic"]
    # Half of chi-squared at 1% with 8 degrees of freedom is 0.823.
    scale = sum(longest - threshold) / 0.823
    assert 1 < (int(limit["cycles"]) - threshold) / (scale * math.log(4e-4 / 1e-9)) < 1.2


BASE = draw("Gumbel", 2)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([700] * 5000, "constant"),
        (BASE[:999], "too few runs"),
        (BASE + np.arange(len(BASE)) // 100, "drift"),
        ((BASE + np.roll(BASE, 1)) // 2, "dependent"),
        (BASE % 2 + 500, "too few distinct"),
        (draw("Pareto, shape 0.5", 1), "heavier"),
        (BASE + 5000 * (np.arange(len(BASE)) == 777), "rare path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unfit_data_get_the_reason(tmp_path, values, reason):
    rows = figures("--samples", save(tmp_path / "s.txt", values))
    assert rows["probabilistic"]["cycles"] == rows["hybrid"]["cycles"] == ""
    assert reason in rows["probabilistic"]["note"]
    assert int(rows["observed"]["cycles"]) == max(values)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf5\r\n90\r\n\r\n7",
        "5\r90\r7\r".encode("utf-16"),
        b"Run 3 of the campaign\n2026 results\n\nCycles\n5\n90\n7\n",
        b"Time per call\n5\n90\n7\n",
        b"# a comment\n5, 90, 7\n",
        b'Results\nrun;"CYCLES";note\n100;5;a\n200;90\n;;\n300;7;"b;c"\n',
        b"run\texec\n100\t5\n200\t89.5\n300\t7\n",
    ],
)
def test_lists_as_people_save_them(content):
    Path("s.txt").write_bytes(content)
    row = figures("--samples", "s.txt")["observed"]
    assert row["cycles"] == "90" and "of 3: sample 2" in row["note"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,200\n1,300\n", "s.txt:2: several values"),
        ("a,b\n1,2\n3,4\n", "--column"),
        ("5\nnan\n", "s.txt:2"),
        ("5\n#N/A\n", "s.txt:2"),
        ("990\n1.200\n", "thousands"),
        ("-5\n6\n", "s.txt:1"),
        ("12us\n6\n", "s.txt:1"),
        ("nothing\n", "no times"),
    ],
)
def test_unclear_lists_are_refused(content, message):
    Path("s.txt").write_text(content)
    assert message in bystander("wcet", "--samples", "s.txt", status=2).stderr


TOOLS = {
    "OTAWA": "INFO: plugged lp_solve\nWCET[f] = {} cycles\n",
    "Heptane": "IPET done\nWCET: {}\n",
    "aiT": '<?xml version="1.0"?>\n<results><result id="a" type="wcet_analysis">\n'
    "<cycles>{}</cycles><time>1 us</time></result></results>",
    "platin": "---\n- analysis-entry: f\n  source: trace\n  cycles: 3\n"
    "- analysis-entry: f\n  source: platin\n  cycles: {}\n  cache-cycles: 0\n",
}


@pytest.mark.parametrize("tool", TOOLS)
def test_claims_of_static_analysers(tmp_path, tool):
    samples = save(tmp_path / "s.txt", [50, 200, 70])
    for cycles, status, words in (
        (199, 1, "refuted by sample 2, which took 200"),
        (200, 0, "not refuted: pessimism 0.0%"),
        (300, 0, "not refuted: pessimism 50.0%"),
    ):
        Path("out").write_text(TOOLS[tool].format(cycles))
        row = figures("--samples", samples, "--claim", "out", status=status)["claim"]
        assert (
            row["cycles"] == str(cycles) and row["note"].startswith(words) and tool in row["note"]
        )
    Path("out").write_text(TOOLS[tool].format(-1))
    assert "no bound" in bystander("wcet", "--samples", samples, "--claim", "out", status=2).stderr


def test_a_time_in_a_log_is_not_taken_for_cycles(tmp_path):
    Path("out").write_text("WCET: 300 ns\n")
    done = bystander("wcet", "--samples", save(tmp_path / "s.txt", [5]), "--claim", "out", status=2)
    assert "give '300 ns' in cycles" in done.stderr


@pytest.mark.parametrize(
    "options",
    [("--claim", "5us"), ("--claim", "-3"), ("--claim", "absent"), ("--probability", "1"),
     ("--probability", "nan"), ("--show", "all"), ("run.trace",)],
)  # fmt: skip
def test_bad_options(tmp_path, options):
    done = bystander("wcet", "--samples", save(tmp_path / "s.txt", [5]), *options, status=2)
    assert done.stdout == "" and done.stderr.startswith("bystander: ")
