# SPDX-License-Identifier: Apache-2.0
"""Variants, sizes, seeds, validation, hooks, metrics, limits and trends."""

import hashlib
import json
import re
from pathlib import Path

import pytest

from support import BUILD
from support.suites import LINEAR, SPIN, consoles, run, write
from support.tool import bystander, parse_csv, table


def sha1(data):
    return hashlib.sha1(data).hexdigest()


def block(kind, name, *lines):
    return "|".join([f"begin {kind} {name}", *lines, f"end {kind}"])


def test_variants_and_sizes():
    text = (BUILD / "lib/bystander/platforms/reference.platform").read_text()
    Path("slow.platform").write_text(text.replace("50MHz", "1MHz"))
    Path("common.c").write_text("int common = 1;")
    Path("extra.c").write_text("int factor = 3;")
    source = """
    extern int common;
    __attribute__((weak)) int factor = 1;
    void benchmarked_code(void) { spin(N * common * factor); }
    """
    lines = [
        "sources=common|max <= 100us|metric us = mean * 1e6 / clock_hz",
        block("variant", "plain"),
        block("variant", "triple", "sources += extra"),
        block("variant", "slow", "platform=slow.platform", "description=A slow clock"),
        block("size", "small", "N=10"),
        block("size", "default", "N={30,90}"),
    ]
    write(SPIN + source, "|".join(lines))
    rows = run("--size", "all", status=1)
    time = {(row["variant"], int(row["N"])): int(row["max"]) for row in rows}
    assert len(time) == 9 and time["triple", 30] == time["plain", 90] == time["slow", 90]
    for row in rows:
        slow = row["variant"] == "slow"
        assert float(row["us"]) == pytest.approx(int(row["max"]) / (1 if slow else 50))
        assert row["status"] == ("limit" if float(row["us"]) > 100 else "ok")
    last = json.loads(Path("out/result.json").read_text())["sweeps"][-1]
    assert (last["clock_hz"], last["description"]) == (1000000, "A slow clock")
    assert len(list(Path("out/builds").iterdir())) == 3

    assert [row["N"] for row in table("run", "s.suite", "-n")] == ["30", "90"] * 3
    chosen = table("run", "s.suite", "-n", "--size", "SMALL", "--variant", "triple")
    assert [(row["variant"], row["size"]) for row in chosen] == [("triple", "small")]
    assert "small default" in bystander("run", "s.suite", "--size", "huge", status=2).stderr


def test_seeds_reach_the_firmware_and_settings():
    source = """
    #include <soc.h>
    void initialization(void) { printf("%u,%u ", BYSTANDER_SEED, (int)SOC_REG(SOC_CACHE_SEED)); }
    void benchmarked_code(void) {}
    """
    write(source, "runs=3|cache_seed=seed", "seeds={7,4000000000}")
    rows = run()
    assert consoles() == "1,1 2,2 3,3 7,0 4000000000,0 "
    assert consoles() == "".join(f"{row['seed']},{row['cache_seed']} " for row in rows)


def test_wrong_output_fails_its_configuration():
    source = r"""
    static char data[8] = "\0\036\n\377abc";
    static int calls;
    void initialization(void) { calls = 0; printf("N is %d\n", N); }
    void benchmarked_code(void) { data[7] = N == 2 && ++calls == 2; }
    void after_iteration(void) { if (N != 3) bystander_output("data", data, N == 4 ? 7 : 8); }
    void finalization(void) { printf(N == 5 ? "done\nagain" : "done"); }
    """
    data, text = sha1(b"\0\x1e\n\xffabc\0"), sha1(b"N is 6\ndone")
    lines = f"expect data SHA1 = {data.upper()}, bytes=2*4|Expect Console lines=2 bytes=11"
    lines += f"|expect console sha1={text} when N >= 6"
    write(source, *(f"N=1..7:{phase}|{lines}" for phase in ("exe", "load")))
    rows = run(status=1)
    notes = ["", "data has sha1=", "never called", "bytes=7, not 8", "lines=3, not 2", "", text]
    for row, note in zip(rows, notes * 2, strict=True):
        assert note in row["note"] and row["status"] == ("invalid" if note else "ok")
        assert (row["max"] == "") == bool(note)
    assert consoles().startswith("N is 1\ndoneN is 2\ndone") and "\x1e" not in consoles()


def test_hooks_run_in_order_in_a_scratch_folder():
    log = Path("log").absolute()
    Path("hook.sh").write_text(f"""
        echo "$1 $PARAM_variant $PARAM_N $PARAM_S" >>'{log}'
        case $1 in
        prepare) echo '#define BASE 40' >base.h; pwd >'{log}.scratch' ;;
        process) cat; echo "size = $(wc -c <"$BYSTANDER_OUTPUT/word")"; test $PARAM_N != 3 ;;
        esac""")
    source = r"""
    #include "base.h"
    void benchmarked_code(void) {}
    void finalization(void) { printf("sum=%d\n", BASE + N); bystander_output("word", S, N); }
    """
    keys = ["prepare", "before_variant", "process", "after_variant", "cleanup"]
    lines = [f"{key}=sh ./hook.sh {key}" for key in keys]
    lines += ["S string $(touch pwned)|metric sum|metric size|metric both = sum + size|both < 44"]
    lines += [block("variant", "a", "N=1..2:exe"), block("variant", "b", "N=3")]
    write(source, "|".join(lines))
    rows = run("-j2", status=3)
    results = [(row["both"], row["status"]) for row in rows]
    assert results == [("42", "ok"), ("44", "limit"), ("", "failed")]
    assert " ".join(log.read_text().replace("$(touch pwned)", "S").split()) == (
        "prepare before_variant a S process a 1 S process a 2 S after_variant a S "
        "before_variant b 3 S process b 3 S after_variant b 3 S cleanup"
    )
    assert not Path(Path("log.scratch").read_text().strip()).exists()

    log.unlink()
    write(LINEAR, "N=1|prepare=false|cleanup=sh ./hook.sh cleanup")
    assert "s.suite:6: the prepare hook" in bystander("run", "s.suite", status=3).stderr
    assert log.read_text().split() == ["cleanup"]
    log.unlink()
    write(LINEAR, "N=1|requires=sh, no-such-tool|prepare=sh ./hook.sh prepare")
    assert "'no-such-tool'" in bystander("run", "s.suite", status=3).stderr
    assert not log.exists() and not Path("s-results").exists()


def test_formulas():
    formulas = {
        "1 + 2 * 3 ^ 2 - 8 / 4 / 2": 18,
        "-2 ^ 2 + 2 ^ 3 ^ 2": 508,
        "log2(N) + sqrt(N * 2) + N % 3": 9,
        "(N > 7 and N <= 8) + (cache == 'on' or code != \"b\")": 1,
        "MAX - max(benchmarked_code) + samples": 3,
        "1 / (N - 8)": None,
    }
    write(LINEAR, "N=8|" + "|".join(f"metric m{i} = {text}" for i, text in enumerate(formulas)))
    (row,) = run()
    found = [float(row[f"m{i}"]) if row[f"m{i}"] else None for i in range(len(formulas))]
    assert found == list(formulas.values())


WATCHED = """
volatile int flag;
__attribute__((noipa)) void idle(void) { spin(1); }
__attribute__((noipa)) void helper(int n) { spin(n); }
void benchmarked_code(void) {
    helper(N);
    flag = 1;
    if (N < 0) idle();
    flag = 2;
}
"""


def test_a_limit_need_not_be_a_whole_number_of_cycles():
    write(SPIN + "void benchmarked_code(void) { spin(N); }", "N=3")
    nanoseconds = 20 * int(run()[0]["max"])
    limits = [f"N=3|max {way} {nanoseconds + by}ns" for way in ("<=", ">") for by in (-1, 1)]
    write(SPIN + "void benchmarked_code(void) { spin(N); }", *limits)
    assert [row["status"] for row in run(out="b", status=1)] == ["limit", "ok", "ok", "limit"]


def test_ranges_of_fractions():
    source = "volatile double x; void benchmarked_code(void) { x = G; assert(x != 0.1 * 3); }"
    write("#include <assert.h>\n" + source, "G double -0.1..0.3,0.1:exe", "G float 0.25..1.5,*2")
    assert [float(row["G"]) for row in run()] == [-0.1, 0, 0.1, 0.2, 0.3, 0.25, 0.5, 1]
    for bad in ("0..1", "0..1,0", "1..0,0.5", "0..1,1e-9", "0..1e300,0.5", "0..x,1"):
        write(source, f"G double {bad}")
        assert "s.suite:5: G: " in bystander("run", "s.suite", "--dry-run", status=2).stderr


def test_limits_name_watched_functions():
    write(SPIN + WATCHED, "N={10,200}|max(helper) <= 4us|min(idle) > 0 when N == 10")
    notes = {row["N"]: row["note"] for row in run(status=1)}
    assert notes["10"] == "min(idle) > 0 cannot be decided, for want of a value"
    assert re.fullmatch(r"max\(helper\) is \d+ cycles, and must be <= 200", notes["200"])
    write(SPIN + WATCHED, "N=1|max(helpr) < 9")
    assert "s.suite:6: " in bystander("run", "s.suite", status=2).stderr


def test_every_kind_of_selector_is_watched():
    source = SPIN + WATCHED
    line = source[: source.index("flag = 1")].count("\n") + 5  # After four includes.
    limits = "max(helper..flag@w) <= 4us|samples(flag) >= 6"
    write(source, f"N={{10,200}}|warmup=2|watch=b.c:{line}, helper|{limits}")
    rows = run(status=1)
    assert [row["status"] for row in rows] == ["ok"] * 5 + ["limit"] * 5
    assert [row["samples"] for row in rows] == ["3", "3", "3", "3", "6"] * 2
    for code, arrival, helper, span, flag in rows[:5], rows[5:]:
        assert 0 < int(span["max"]) - int(helper["max"]) < 10 and int(span["max"]) < int(
            code["max"]
        )
        assert arrival["max"] == flag["max"] == ""
    write(source, "N=1|max(flag) < 9")
    assert "has no times" in bystander("run", "s.suite", status=2).stderr


def test_a_killed_run_leaves_no_scratch_folder_for_good():
    Path("hook.sh").write_text(
        f"pwd >'{Path.cwd()}/where'; test ! -e left && touch left || exit 1\n"
        f"test -e '{Path.cwd()}/again' || kill -9 $PPID"
    )
    write("void benchmarked_code(void) {}", "prepare=sh ./hook.sh")
    bystander("run", "s.suite", "-o", "out", status=-9)
    scratch = Path(Path("where").read_text().strip())
    assert (scratch / "left").exists()
    Path("again").touch()
    bystander("run", "s.suite", "-o", "out", "--resume")
    assert not scratch.exists()


def test_steps_and_outliers_are_named():
    shapes = {
        "50 + N * 10": [],
        "10 + N * N * 5": [],
        "100": [],
        "50 + N * 10 + (N == 5) * 60": [("outlier", "5")],
        "50 + N * 10 + (N == 2) * 60": [("outlier", "2")],
        "50 + N * 10 + (N >= 6) * 60": [("step", "6")],
        "50 + N * 10 + (N >= 3) * 60": [("step", "3")],
        "50 + N * 10 + (N >= 9) * 60": [("step or outlier", "9")],
        "300 - (N >= 4) * 150": [("step", "4")],
    }
    cases = "".join(f"if (SHAPE == {i}) count = {text};" for i, text in enumerate(shapes))
    source = f"static int count; void initialization(void) {{ {cases} }}"
    source += "void benchmarked_code(void) { spin(count); }"
    write(SPIN + source, f"SHAPE=0..{len(shapes) - 1}|N=1..9:exe|cache={{off,on}}")
    printed = bystander("run", "s.suite", "-o", "out").stderr
    rows = parse_csv(Path("out/anomalies.csv").read_text())
    assert [(row["curve"], row["kind"], row["value"]) for row in rows] == [
        (f"s.0 SHAPE={i} cache={cache}", *anomaly)
        for i, found in enumerate(shapes.values())
        for cache in ("off", "on")
        for anomaly in found
    ]
    assert re.search(r"outlier at N 5: \+5\d% over the trend", printed)
