# SPDX-License-Identifier: Apache-2.0
"""Variables: their values against the same C code on the host, their times against the bus."""

import json
import struct

import numpy as np
import pytest

from support import ROOT, firmware, simulator, suites, twin
from support.steps import NONSEQ
from support.tool import by_name, bystander, table
from support.trial import TAPS, Trial

KINDS = r"""
int8_t tiny = -3; uint16_t half; int32_t word; int64_t wide; uint64_t row[5];
static int hidden; _Bool flag; float single; double real;
enum { IDLE, RUN = 7, FAULT = -2 } mode;
int *cursor; void (*hook)(int);
struct { char tag; short level[3]; int64_t sum; } tasks[4];
struct { unsigned low : 3; int middle : 11; unsigned high : 18; uint64_t across : 40; } bits;
struct __attribute__((packed)) frame { char a; int odd; short b; char c; int even; int64_t big; };
struct frame packet;
union { uint32_t whole; uint8_t part[4]; } mixed = {0x11223344};
int plain[300];

static NOINLINE void through(int32_t *p, int32_t value) { *p = value; }
NOINLINE void fill(struct frame *p, int value) { p->even = value; }
NOINLINE void count(void) { static int calls = 10; calls++; NOTE("count::calls %d", calls); }

int main(void) {
    for (int i = 0; i < 24; i++) {
        int k = draw() >> 20;
        SET(tiny, draw() >> 8); SET(half, draw()); SET(wide, draw64()); SET(hidden, draw());
        KEEP(hidden); SET(flag, k & 1); count();
        through(&word, draw()); NOTE("word %d", word);
        SET(wide, wide / 3); SET(wide, wide + 0x7fffffff);
        row[k % 5] = draw64(); NOTE("row[%d] %llu", k % 5, (unsigned long long)row[k % 5]);
        single = (k - 2000) / 8.0f; NOTE("single %a", single);
        real = k / -3.0; NOTE("real %a", real);
        mode = k & 2 ? RUN : FAULT; NOTE("mode %s", k & 2 ? "RUN" : "FAULT");
        cursor = &plain[k % 9 + 1]; NOTE("cursor plain+%d", k % 9 * 4 + 4);
        hook = idle; NOTE("hook %s", "idle");
        tasks[k % 4].level[k % 3] = -k; NOTE("tasks[%d].level[%d] %d", k % 4, k % 3, -k);
        SET(tasks[2].sum, draw64());
        SET(bits.low, bits.low + 1); SET(bits.middle, bits.middle - 333);
        SET(bits.high, bits.high + 77777); SET(bits.across, bits.across + 0x123456789);
        SET(packet.odd, draw()); SET(packet.b, draw() >> 4); SET(packet.big, draw64());
        fill(&packet, draw()); NOTE("packet.even %d", packet.even);
        mixed.part[k % 4] = k >> 2; NOTE("mixed.whole %u", mixed.whole);
        plain[k % 300] = i; NOTE("plain[%d] %d", k % 300, i);
    }
    return 0;
}
"""
SELECTORS = """tiny half word wide row hidden flag single real mode cursor hook tasks bits
    packet.odd packet.b packet.even packet.big mixed.whole plain count::calls""".split()


def comparable(pairs):
    """Floats become their bits, from the host's hexadecimal or the product's decimal."""
    formats = {"single": "f", "real": "d"}
    result = []
    for name, text in pairs:
        value = text
        if name in formats:
            value = struct.pack(formats[name], float.fromhex(text) if "x" in text else float(text))
        result.append((name.removeprefix("main.c:"), value))
    return result


@pytest.mark.parametrize("build", twin.BUILDS)
def test_each_kind_has_the_hosts_values(tmp_path, build):
    expected = comparable(twin.on_host(tmp_path, KINDS))
    elf = twin.build(tmp_path, KINDS, build)
    for tap, settings in twin.TARGETS:
        assert comparable(twin.in_main(elf, SELECTORS, tap, **settings)) == expected, settings


@pytest.mark.parametrize(
    ("platform", "tap"), [("picorv32", "bus"), ("vexriscv-min", "bus"), ("vexriscv", "retire")]
)
def test_other_cores_give_the_same_values(tmp_path, platform, tap):
    seen = twin.on_core(tmp_path, KINDS, SELECTORS, platform, tap)
    assert comparable(seen) == comparable(twin.on_host(tmp_path, KINDS))


HALVES = r"""
volatile union { uint64_t whole; uint32_t half[2]; } u = {0x1111111122222222};
#define SEEN NOTE("u.whole %llu", (unsigned long long)u.whole)
int main(void) {
    for (int i = 0; i < 40; i++) {
        u.half[0] = draw(); SEEN; idle(60);
        u.half[1] = draw(); SEEN; idle(60);
        u.half[i & 1] = draw(); SEEN; idle(1);
        for (int k = 0; k < i; k++) { u.whole = draw64(); SEEN; }
        idle(60);
    }
    return 0;
}
"""


def test_a_half_written_alone_is_an_event(tmp_path):
    expected = twin.on_host(tmp_path, HALVES)
    elf = twin.build(tmp_path, HALVES)
    for tap, settings in twin.TARGETS[:2]:
        assert twin.in_main(elf, ["u.whole"], tap, **settings) == expected


def test_firmware_may_slow_its_memory(tmp_path):
    source = """volatile uint64_t wide = 1;
        int main(void) { SOC_REG(SOC_WAIT_STATES) = 255; wide = 0x500000007; return 0; }"""
    assert twin.in_main(twin.build(tmp_path, source), ["wide"]) == [("wide", str(0x500000007))]


RIVALS = r"""
volatile uint64_t shared = 1;
static uint32_t ticks;
SOC_HANDLER void soc_timer_handler(void) {
    shared = ++ticks * 0x100000001ULL;
    idle(80);
    soc_set_timer(soc_time() + 150 + ticks % 23);
}
int main(void) {
    soc_set_timer(0);
    SOC_CSR_SET(mie, 0x80);
    for (uint32_t i = 0x80000000; i < 0x80000400; i++) shared = i * 0x100000001ULL;
    SOC_CSR_CLEAR(mie, 0x80);
    return 0;
}
"""


def accesses(trial, first, size_bytes, write=True):
    """The cycles at which the witness's bus accepts a data address within these bytes."""
    log = trial.log
    taken = (log["hready"] == 1) & (log["htrans"] >= NONSEQ) & (log["hwrite"] == write)
    data = (log["hprot"] & 1 == 1) | (log["hmaster"] == 1)
    return np.flatnonzero(taken & data & (log["haddr"] - np.uint32(first) < size_bytes))


def address_of(elf, selector):
    return int(table("points", elf, selector)[0]["address"], 16)


@pytest.mark.parametrize("tap", TAPS)
def test_a_handler_between_the_halves_tears_nothing(tmp_path, tap):
    elf = twin.build(tmp_path, RIVALS)
    trial = Trial(elf)
    upper = trial.log["haddr"][accesses(trial, address_of(elf, "shared"), 8)] & 4
    assert np.count_nonzero(upper[0::2] == upper[1::2]) > 10, "no interrupt split a write"
    rows = twin.events(elf, ["shared"], tap)
    halves = [divmod(int(row["value"]), 1 << 32) for row in rows]
    assert all(high == low for high, low in halves)
    assert [low for _, low in halves if low >> 31] == list(range(0x80000000, 0x80000400))
    assert 2 * len(rows) == len(upper)
    cycles = [int(row["cycle"]) for row in rows]
    assert cycles == sorted(cycles)


COPIES = r"""
uint32_t source[8] = {1, 2, 3, 4, 5, 6, 7, 8};
volatile uint64_t target[4] = {1};
volatile int32_t level = -70000;
int main(void) {
    SOC_REG(SOC_DMA_SOURCE) = (uint32_t)source;
    SOC_REG(SOC_DMA_DESTINATION) = (uint32_t)target;
    SOC_REG(SOC_DMA_WORDS) = 8;
    while (SOC_REG(SOC_DMA_STATUS) & SOC_DMA_BUSY) level = level + 1;
    level = 300;
    *(volatile uint8_t *)&level;
    SOC_REG8(0x10000000) = 'A';
    return target[3] == 0;
}
"""


@pytest.fixture(name="copies", scope="module")
def build_copies(tmp_path_factory):
    return twin.build(tmp_path_factory.mktemp("copies"), COPIES)


@pytest.mark.parametrize(("tap", "settings"), twin.TARGETS)
def test_dma_reads_and_times(copies, tap, settings):
    trial = Trial(copies, **settings)
    rows = twin.events(copies, ["target", "source@r", "level@rw", "0x10000000@w"], tap, **settings)

    def seen(prefix, kind, column="value"):
        return [int(r[column]) for r in rows if r["name"].startswith(prefix) and r["kind"] == kind]

    assert seen("target", "write") == [(n + 1) << 32 | n for n in (1, 3, 5, 7)]
    assert seen("source", "read") == list(range(1, 9))
    assert not seen("target", "read")
    assert seen("0x10000000", "write") == [ord("A")]
    assert seen("level", "read")[0] == -70000 and seen("level", "read")[-1] == 300
    level, target = address_of(copies, "level"), address_of(copies, "target")
    assert seen("level", "write", "cycle") == accesses(trial, level, 4).tolist()
    assert seen("level", "read", "cycle") == accesses(trial, level, 4, write=False).tolist()
    assert seen("target", "write", "cycle") == accesses(trial, target, 32)[1::2].tolist()


def test_stats_and_json_keep_the_type(copies):
    rows = twin.events(copies, ["level@rw"])
    row = by_name(table("stats", copies.with_suffix(".trace")))["level"]
    writes = sum(r["kind"] == "write" for r in rows)
    assert (row["kind"], row["lowest"], row["highest"]) == ("variable", "-70000", "300")
    assert [int(row[key]) for key in ("calls", "writes")] == [len(rows), writes]
    assert row["max"] == ""
    listed = bystander("events", copies.with_suffix(".trace"), "--format", "json").stdout
    assert json.loads(listed)[0]["value"] == -70000


def platform_with(tmp_path, old, new):
    text = (ROOT / "sim/platforms/reference.platform").read_text()
    assert old in text
    (tmp_path / "other.platform").write_text(text.replace(old, new))
    return ("--platform", tmp_path / "other.platform")


@pytest.mark.parametrize(
    ("cache", "selector", "hidden"),
    [("write-through", "level@r", "reads"), ("write-back", "level", "writes")],
)
def test_what_a_data_cache_hides_is_refused(copies, tmp_path, cache, selector, hidden):
    platform = platform_with(tmp_path, "data_cache = none", f"data_cache = {cache}")
    message = bystander("observe", copies, "-w", selector, *platform, status=2).stderr
    assert "level" in message and f"hides {hidden}" in message


def test_data_needs_no_code(copies, tmp_path):
    platform = platform_with(tmp_path, "code_cache = no", "code_cache = yes")
    assert twin.events(copies, ["level"], options=platform) == twin.events(copies, ["level"])


BURST = r"""
volatile union { uint32_t whole; uint8_t part[4]; } u = {0x01020300};
volatile int noise;
int main(void) {
    u.part[0] = 1;
    for (int i = 0; i < 3000; i++) noise = i;
    idle(50000);
    u.part[0] = 2; u.whole = 0x500; u.part[0] = 3;
    return 0;
}
"""


def test_a_gap_makes_a_value_unknown_until_it_is_rewritten(tmp_path):
    elf = twin.build(tmp_path, BURST)
    rows = twin.events(elf, ["u.whole", "noise"], status=1, slow_link=20)
    assert any(row["kind"] == "lost" for row in rows)
    values = [row["value"] for row in rows if row["name"] == "u.whole"]
    assert values == [str(0x01020301), "", str(0x500), str(0x503)]


def test_more_variables_than_points(tmp_path):
    count = 1400
    source = f"""
    struct {{ int watched, other; }} cells[{count}];
    int main(void) {{
        for (int i = 0; i < 2000; i++) {{
            int k = (draw() >> 8) % {count};
            cells[k].other = i;
            cells[k].watched = -i; NOTE("cells[%d].watched %d", k, -i);
        }}
        return 0;
    }}"""
    selectors = [f"cells[{index}].watched" for index in range(count)]
    assert twin.in_main(twin.build(tmp_path, source), selectors) == twin.on_host(tmp_path, source)


LATE_HALVES = r"""
uint64_t wide = 1, via = 1;
#define LATE(a, b) ((uint64_t)(a % 77777 / b / (b + 1) / (b + 2) / (b + 3)) << 32 | a)
NOINLINE void direct(uint32_t a, uint32_t b) { wide = LATE(a, b); }
NOINLINE void through(uint64_t *p, uint32_t a, uint32_t b) { *p = LATE(a, b); }
int main(void) {
    for (int i = 2; i < 6; i++) {
        direct(draw(), i); NOTE("wide %llu", (unsigned long long)wide);
        through(&via, draw(), i); NOTE("via %llu", (unsigned long long)via);
    }
    return 0;
}
"""


@pytest.mark.parametrize("platform", ["reference", "picorv32", "vexriscv"])
def test_divisions_between_the_halves_tear_nothing(tmp_path, platform):
    simulator.require(platform)
    files = {"main.c": twin.PRELUDE + LATE_HALVES}
    elf = firmware.build(tmp_path, files, "-O2", "-g3", platform=platform)
    seen = twin.in_main(elf, ["wide", "via"], "retire", options=("--platform", platform))
    assert seen == twin.on_host(tmp_path, LATE_HALVES)


def test_what_a_suite_patches_is_refused():
    suites.write(suites.LINEAR, "N=5..6|watch=bystander_plan@r")
    assert "is patched" in bystander("run", "s.suite", "-o", "out", status=2).stderr


def test_a_thread_local_is_refused_as_one(tmp_path):
    elf = twin.build(tmp_path, "_Thread_local int mine; int main(void) { return ++mine; }")
    assert "is thread-local" in bystander("points", elf, "mine", status=2).stderr
