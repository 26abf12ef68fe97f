# SPDX-License-Identifier: Apache-2.0
"""Parts of a value whose statement is hard to tell: events are exact, or the run says why not."""

from pathlib import Path

import pytest

from support import ROOT, suites, twin
from support.tool import by_name, bystander, setting, table

HALVES = """volatile union { uint64_t whole; uint32_t half[2]; uint8_t byte[8]; } u = {1};
    volatile uint32_t five = 5;
    #define MIXED(x) do { u.half[1] = five; u.whole = x; u.half[0] = five; } while (0)
    """
COPY = """uint32_t word = 1;
    uint8_t packet[] = {1, 2, 3, 4, 5}, *volatile at = packet + 1;
    struct __attribute__((packed)) { uint32_t value; } *volatile loose = (void *)&word;
    NOINLINE void get(uint32_t *out, const uint8_t *from) { __builtin_memcpy(out, from, 4); }
    """


def values_or_refusal(elf, selector, *options):
    """The values written, or the message of a run that ended with status 1."""
    done = bystander("observe", elf, "-w", selector, *options, "-o", "t", "--force", status=None)
    if done.returncode == 0:
        return [int(row["value"]) for row in table("events", "t")]
    assert done.returncode == 1 and "could be torn" in done.stderr
    return done.stderr


@pytest.mark.parametrize("build", twin.BUILDS)
@pytest.mark.parametrize("body", ["get(&word, at)", "loose->value = 0x05040302"])
def test_a_word_that_one_statement_writes_bytewise_is_never_torn(tmp_path, build, body):
    elf = twin.build(tmp_path, COPY + f"int main(void) {{ {body}; KEEP(word); return 0; }}", build)
    seen = values_or_refusal(elf, "word")
    assert seen == [0x05040302] or "--flow" in seen
    if build.startswith("gcc"):
        assert values_or_refusal(elf, "word", "--flow") == [0x05040302]


def test_a_tail_call_of_memcpy_is_one_statement(tmp_path):
    source = COPY + "int main(void) { get(&word, at); KEEP(word); return 0; }"
    assert values_or_refusal(twin.build(tmp_path, source, "gcc-Os"), "word") == [0x05040302]


@pytest.mark.parametrize("build", twin.BUILDS)
def test_a_macro_of_several_statements_tears_no_value(tmp_path, build):
    source = HALVES + "int main(void) { MIXED(0x700000008); return 0; }"
    seen = values_or_refusal(twin.build(tmp_path, source, build), "u.whole")
    assert seen == [0x500000001, 0x700000008, 0x700000005] or "macro" in seen


@pytest.mark.parametrize(
    ("build", "part", "count"), [("gcc-O2", "half", 2), ("clang-O2", "byte", 8)]
)
def test_an_unrolled_loop_over_the_parts_is_refused(tmp_path, build, part, count):
    loop = f"for (int k = 0; k < {count}; k++) u.{part}[k] = five;"
    elf = twin.build(tmp_path, HALVES + f"int main(void) {{ {loop} return 0; }}", build)
    assert "unrolled loop" in values_or_refusal(elf, "u.whole")


def test_an_unrolled_loop_of_whole_assignments_is_exact(tmp_path):
    source = HALVES + "int main(void) { for (int k = 0; k < 2; k++) u.whole += five; return 0; }"
    assert values_or_refusal(twin.build(tmp_path, source), "u.whole") == [6, 11]


@pytest.mark.parametrize("pause", [0, 200])
@pytest.mark.parametrize(("second", "expected"), [(0, [7, 8]), (1, None)])
def test_two_jobs_of_another_master_are_not_one_value(tmp_path, second, expected, pause):
    source = f"""uint64_t wide = 1; uint32_t from[] = {{7, 8}};
        static void move(void *to, void *word) {{
            SOC_REG(SOC_DMA_SOURCE) = (uint32_t)word;
            SOC_REG(SOC_DMA_DESTINATION) = (uint32_t)to;
            SOC_REG(SOC_DMA_WORDS) = 1;
            idle({pause});
        }}
        int main(void) {{ move(&wide, from); move((uint32_t *)&wide + {second}, from + 1);
            idle(200); }}"""
    seen = values_or_refusal(twin.build(tmp_path, source), "wide")
    assert seen == expected if expected else "another master" in seen


def test_a_job_is_one_value_only_where_the_platform_says_how_jobs_start(tmp_path):
    source = """uint64_t wide = 1; uint32_t from[] = {7, 8};
        int main(void) {
            SOC_REG(SOC_DMA_SOURCE) = (uint32_t)from;
            SOC_REG(SOC_DMA_DESTINATION) = (uint32_t)&wide;
            SOC_REG(SOC_DMA_WORDS) = 2;
            idle(20);
        }"""
    elf = twin.build(tmp_path, source)
    assert values_or_refusal(elf, "wide") == [0x800000007]
    text = (ROOT / "sim/platforms/reference.platform").read_text()
    for key in ("dma_start", "dma_chains"):
        Path("mute.platform").write_text(text.replace(key, f"# {key}"))
        assert key in values_or_refusal(elf, "wide", "--platform", "mute.platform")


AFTER_COPIES = """#include <string.h>
    volatile union { uint32_t whole; uint16_t half[2]; } u = {1};
    void *(*volatile fill)(void *, int, size_t) = memset;
    NOINLINE void *twice(char *p) { fill(p, 1, 2); return fill(p + 2, 2, 2); }
    NOINLINE void then(char *p) { fill(p, 3, 2); ((volatile uint16_t *)p)[1] = 0; KEEP(u); }
    NOINLINE void before(char *p) { u.half[0] = 0; fill(p + 2, 4, 2); }
    char *volatile at = (char *)&u;
    int main(void) { CALL(at); return 0; }"""


@pytest.mark.parametrize(
    ("call", "expected"),
    [("twice", [0x101, 0x2020101]), ("then", [0x303, 0x303]), ("before", [0, 0x4040000])],
)
def test_a_call_of_memset_takes_in_no_part_from_around_it(tmp_path, call, expected):
    elf = twin.build(tmp_path, AFTER_COPIES.replace("CALL", call))
    for tap, settings in twin.TARGETS:
        options = ("--tap", tap, *setting(**settings))
        seen = values_or_refusal(elf, "u.whole", *options)
        if call == "then" and "--flow" in seen:
            seen = values_or_refusal(elf, "u.whole", *options, "--flow")
        assert seen == expected, options


def test_a_suite_can_ask_for_a_flow_trace():
    source = """unsigned word; unsigned char packet[5], *volatile at = packet + 1;
        void benchmarked_code(void) {
            struct __attribute__((packed)) { unsigned value; } *volatile loose = (void *)&word;
            loose->value = *at;
        }"""
    suites.write(source, "watch=word")
    assert "flow=on" in suites.run(status=1)[0]["note"]
    suites.write(source, "watch=word|flow=on")
    assert by_name(suites.run("--force"))["word"]["samples"] == "3"


def test_a_suite_counts_a_wide_value_once_for_each_assignment():
    source = """volatile unsigned long long wide;
        void benchmarked_code(void) { wide += 0x180000000; wide ^= 1; }"""
    suites.write(source, "watch=wide")
    assert by_name(suites.run())["wide"]["samples"] == "6"


def test_parts_that_could_not_be_joined_fail_no_rule_and_time_no_span(tmp_path):
    source = """struct __attribute__((packed)) loose { uint32_t value; };
        uint32_t word = 0x0100; volatile int other;
        struct loose *volatile at = (void *)&word;
        NOINLINE void put(void) { at->value = 0x00ff; other = 9; }
        int main(void) { put(); KEEP(word); return 0; }"""
    run = ("observe", twin.build(tmp_path, source), "-o", "t", "--force")
    cycles = by_name(table(*run, "--flow", "-w", "put..word@w"))["put..word@w"]["max"]
    Path("r").write_text(
        "torn: always word <= 0x100\n"
        f"early: enter put -> write word within {cycles}..{cycles}\n"
        f'span: elapsed("put..word@w") = {cycles}\n'
        "firm: at most 0 of 1 span fail\n"
        "other: always other < 9\n"
    )
    for options, verdict in ((["--flow"], "pass"), ([], "inconclusive")):
        bystander(*run, *options, "--rules", "r", status=1)
        rows = table("check", "r", "t", status=1)
        assert [row["verdict"] for row in rows] == [verdict] * 4 + ["fail"]
    span = by_name(table("stats", "t", status=1))["put..word@w"]
    assert (span["unfinished"], span["max"]) == ("1", "")
    events = table("events", "t", status=1)
    assert {row["value"] for row in events if row["name"] == "word"} == {""}
    assert "span" not in {row["kind"] for row in events}
    assert [row["value"] for row in events if row["name"] == "other"][-1] == "9"
    assert f"{0x1FF:b} " not in bystander("export", "t", "--to", "vcd", status=1).stdout
