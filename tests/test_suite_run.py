# SPDX-License-Identifier: Apache-2.0
"""Suites that are built and run on the reference SoC."""

import itertools
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support.suites import LINEAR, SPIN, consoles, contents, run, write
from support.tool import BYSTANDER, by_name, bystander, parse_csv, table


def test_the_slope_is_that_of_mcycle_in_every_phase():
    witness = """
    void initialization(void) {
        unsigned before, after;
        __asm__ volatile("csrr %0, mcycle" : "=r"(before) :: "memory");
        void (*volatile code)(void) = benchmarked_code;
        code();
        __asm__ volatile("csrr %0, mcycle" : "=r"(after) :: "memory");
        printf("%u ", after - before);
    }"""
    write(LINEAR + witness, *(f"N=100..300,200:{phase}" for phase in ["comp", "load", "exe"]))
    rows = run()
    counted = [int(word) for word in consoles().split()]
    assert {row["samples"] for row in rows} == {"3"}
    assert all(row["min"] == row["mean"] == row["p99"] == row["max"] for row in rows)
    assert len({row["baseline"] for row in rows}) == 1
    slopes = {counted[i + 1] - counted[i] for i in (0, 2, 4)}
    for column in "mean", "normalized":
        slopes |= {int(rows[i + 1][column]) - int(rows[i][column]) for i in (0, 2, 4)}
    assert len(slopes) == 1 and slopes.pop() >= 400
    assert len(list(Path("out/builds").iterdir())) == 3  # load and exe share one.


def test_a_program_with_a_main_of_its_own():
    Path("p.c").write_text("volatile int sink; int main(void) { return sink; }")
    source = "int program_main(void); void benchmarked_code(void) { program_main(); }"
    write(source, "sources=p.c")
    message = bystander("run", "s.suite", "-o", "out", status=3).stderr
    assert "flags+=-Dmain=program_main" in message
    write(source, "sources=p.c|flags+=-Dmain=program_main|watch=program_main")
    assert by_name(run("--force"))["program_main"]["samples"] == "3"


def test_any_nesting_gives_each_configuration_once():
    source = """
    static int runs;
    void initialization(void) { printf("%d,%d,%d,%d ", A, B, C, ++runs); }
    void benchmarked_code(void) { spin(A * 400 + B * 100 + C * 20); }
    """
    for phases in [("exe", "load", "comp"), ("exe", "exe", "load"), ("load", "load", "exe")]:
        write(SPIN + source, "A=1..2:{}|B=1..3:{}|C=1..2:{}".format(*phases))
        rows = run("--force")
        expected = list(itertools.product("12", "123", "12"))
        assert [(row["A"], row["B"], row["C"]) for row in rows] == expected
        times = [int(row["max"]) for row in rows]
        assert times == sorted(set(times))
        seen = [tuple(word.split(",")) for word in consoles().split()]
        assert sorted(values[:3] for values in seen) == expected
        stepped = max(i for i, phase in enumerate(phases) if phase == "exe")
        assert all(values[3] == values[stepped] for values in seen)


def test_a_long_pass_is_split_into_boots():
    write(LINEAR.replace("spin(N)", "spin(N % 7)"), "loops=1|N=1030..1,-1:exe")
    rows = run()
    assert [int(row["N"]) for row in rows] == list(range(1030, 0, -1))
    assert len({(int(row["N"]) % 7, row["max"]) for row in rows}) == 7
    assert len(list(Path("out/s-0").glob("*.trace"))) == 2


def test_values_reach_the_firmware_as_typed():
    text = r"""a "b" \n\ $(touch pwned) `x` ??/ %s é"""
    source = """
    void benchmarked_code(void) {}
    void initialization(void) {
        _Static_assert(sizeof I == 4 && sizeof F == 4 && sizeof D == 8, "types");
        printf("%s %d %u %d\\n", S, I, U, F == 0.1f && D == -0.1);
    }"""
    lines = ["S string {{'{0}',z}}:{1}", "I=-2147483648:{1}", "U unsigned 4294967295:{1}"]
    lines += ["F float 0.1:{1}", "D double -0.1:{1}"]
    write(source, *("|".join(lines).format(text, phase) for phase in ["comp", "load", "exe"]))
    rows = run()
    assert consoles() == "".join(f"{s} -2147483648 4294967295 1\n" for s in [text, "z"] * 3)
    assert [row["S"] for row in rows] == [text, "z"] * 3
    assert {row["normalized"] for row in rows} == {"0"}
    assert not list(Path().rglob("pwned"))


def test_warm_up_callbacks_and_watches():
    source = """
    static int calls;
    __attribute__((noipa)) void helper(int n) { spin(n); }
    void initialization(void) { helper(900); }
    void before_iteration(void) { helper(900); }
    void benchmarked_code(void) { helper(calls++ ? 10 : 200); helper(10); }
    """
    write(SPIN + source, "warmup={0,2}|watch=helper")
    cold, _, warm, helper = run()
    assert int(cold["max"]) > int(cold["min"]) + 380
    assert warm["min"] == warm["max"] == cold["min"] and warm["cold"] == cold["max"]
    assert int(warm["normalized"]) <= int(warm["max"])
    assert (helper["name"], helper["samples"], helper["normalized"]) == ("helper", "6", "")
    samples = parse_csv(Path("out/s-0/0000001.samples.csv").read_text())
    own = [(row["stage"], row["cycles"]) for row in samples if row["name"] == "benchmarked_code"]
    assert (
        own == [("warmup", cold["max"]), ("warmup", warm["max"])] + [("measured", warm["max"])] * 3
    )
    traced = by_name(table("stats", "out/s-0/0000001.trace"))["benchmarked_code"]
    assert (traced["calls"], traced["max"]) == ("5", cold["max"])


def test_a_failing_configuration_spares_the_others():
    source = """
    void benchmarked_code(void) {
        if (N == 2) __builtin_trap();
        while (N == 4) __asm__ volatile("");
        if (N == 5) exit(0);
        spin(N > 6 ? 3000 : 1);
    }
    void after_iteration(void) { static int calls; if (N == 6 && ++calls == 3) abort(); }
    """
    write(SPIN + source, "N=1..9:exe|timeout=1200us")
    rows = run(status=3)
    assert [row["status"] for row in rows] == "ok failed ok failed failed failed ok ok ok".split()
    assert "b.c:" in rows[1]["note"] and "timeout" in rows[3]["note"]
    assert "exited before" in rows[4]["note"] and "134" in rows[5]["note"]
    assert (rows[1]["samples"], rows[1]["max"]) == ("0", "")
    assert rows[0]["max"] == rows[2]["max"] and rows[6]["max"] == rows[8]["max"]


def test_limits_and_settings():
    write(LINEAR, "N=10|wait_states={0,9}|max <= 2us|min > 10")
    fast, slow = run(status=1)
    assert (fast["status"], slow["status"]) == ("ok", "limit")
    assert int(fast["max"]) <= 100 < int(slow["max"]) and slow["max"] in slow["note"]
    write(LINEAR, "N=10")
    assert run("--force", "--set", "wait_states=9")[0]["max"] == slow["max"]


def test_results_are_never_replaced_unasked():
    write(LINEAR, "N=1|results=first")
    run()
    Path("out/notes.txt").write_text("mine")
    before = contents("out")
    write(LINEAR, "N=2|results=second")
    for options, words in [([], "--force"), (["--resume"], "cannot be resumed")]:
        assert words in bystander("run", "s.suite", "-o", "out", *options, status=2).stderr
    write(LINEAR + "oops", "N=2")
    assert "b.c:" in bystander("run", "s.suite", "-o", "out", "--force", status=3).stderr
    write(LINEAR, "N=2|watch=nowhere")
    assert "s.suite:6" in bystander("run", "s.suite", "-o", "out", "--force", status=2).stderr
    assert "left alone" in bystander("run", "s.suite", "-o", ".", "--force", status=2).stderr
    assert contents("out") == before

    write(LINEAR, "N=2|results=second")
    run("--force")
    assert Path("out/notes.txt").exists() and not Path("out/first").exists()


def test_a_stopped_run_resumes_to_the_same_bytes():
    write(LINEAR, "interrupts={0,9000}|N=100..2000,100")
    run("-j1", out="whole")
    Path("else where").mkdir()
    for name in "s.suite", "b.c":
        shutil.copy(name, "else where")
    command = ["run", "else where/s.suite", "-o", "else where/out", "--resume", "-j3"]
    for stop, boots in (signal.SIGKILL, 0), (signal.SIGKILL, 5), (signal.SIGINT, 15):
        with subprocess.Popen([BYSTANDER, *command], stderr=subprocess.DEVNULL) as running:
            out = Path("else where/out")
            while running.poll() is None and (
                not out.exists() or len(list(out.glob("s-0/*.jsonl"))) < boots
            ):
                time.sleep(0.002)
            running.send_signal(stop)
    bystander(*command)
    assert contents("else where/out") == contents("whole")


def test_a_setting_is_stepped_on_the_target():
    source = LINEAR + 'void initialization(void) { static int runs; printf("%d ", ++runs); }'
    sweeps = ["wait_states=0..4,2:{}", "pipeline={{on,off}}:{}"]
    write(source, *("N=20|" + s.format(phase) for phase in ("exe", "load") for s in sweeps))
    times = [row["max"] for row in run()]
    assert consoles() == "1 2 3 1 2 1 1 1 1 1 "
    assert times[:5] == times[5:] and len(set(times)) == 4


def test_the_timeout_is_for_each_step_of_a_boot():
    source = LINEAR + 'void initialization(void) { static int runs; printf("%d ", ++runs); }'
    write(source, "N={100,101,102,103,104,105,900,106}:exe|timeout=3000")
    assert [row["status"] for row in run(status=3)] == ["ok"] * 6 + ["failed", "ok"]
    assert consoles().startswith("1 2 3 4 5 6 7 ") and consoles().endswith(" 1 ")
