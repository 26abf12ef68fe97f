# SPDX-License-Identifier: Apache-2.0
"""What firmware does every day with 64-bit values is exact, and never refused."""

import shutil
from pathlib import Path

import pytest

from support import firmware, suites, twin
from support.tool import bystander, table

DAILY = r"""
#ifndef MAX
#define MAX(a,b) ((a)>(b)?(a):(b))
#endif
#ifndef N
#define N 4
#endif
#ifndef STEP
#define STEP 0xC0000001u
#endif
void *memcpy(void *, const void *, __SIZE_TYPE__);
typedef struct { uint32_t id; uint64_t t; uint32_t v; } ev;
typedef struct { uint8_t k; uint32_t id; uint64_t t; } ev2;
typedef struct __attribute__((packed)) { uint8_t k; uint64_t t; uint32_t v; } pk;
volatile uint64_t ticks=1; uint64_t longest=1, arr[N]={1}, got=1, wire=1; double gain=1, acc=1;
ev last={1}, slot={1}, lit={1}; ev2 e2={1}; pk frame={1}, frame2={1};
ev *volatile sp=&slot, *volatile lp=&lit; ev2 *volatile p2=&e2;
uint64_t *volatile ap=arr, *volatile wp=&wire; pk *volatile fp=&frame2; double *volatile dp=&acc;
volatile uint32_t n=N;
#define N64(name) NOTE(#name " %llu", (unsigned long long)name)
static inline void put(ev *to, const ev *from) { *to = *from; }
static inline uint64_t now(void) { return ticks; }
NOINLINE void tick(void) { ticks += STEP; N64(ticks); }
NOINLINE void fill(uint64_t *p, uint64_t s) { for (int i = 0; i < N; i++) p[i] = s + i; }
NOINLINE void filter(double *y, double x) { *y = *y * 0.5 + x; }
int main(void) {
    for (uint32_t i = 0; i < n; i++) {
        tick();
        uint64_t t = now();
        got = t; N64(got);
        longest = MAX(longest, t); N64(longest);
        gain = gain * 2 + i; NOTE("gain %.17g", gain);
        filter(dp, i + 1); NOTE("acc %.17g", acc);
        ev e = {i, t, i + 1}; KEEP(e);
        last = e; N64(last.t);
        put(sp, &e); N64(slot.t);
        *lp = (ev){i, t, 3}; N64(lit.t);
        *p2 = (ev2){1, i, t}; N64(e2.t);
        frame.t = t; N64(frame.t);
        fp->t = t; N64(frame2.t);
        memcpy(wp, &t, sizeof t); N64(wire);
        fill(ap, t); N64(arr[1]);
    }
    return 0;
}
"""
NAMES = "ticks got longest gain acc last.t slot.t lit.t e2.t frame.t frame2.t wire arr[1]"
STEP = 0xC0000001
TICKS = f"""
volatile uint64_t ticks = 1, got = 1;
SOC_HANDLER void soc_timer_handler(void) {{
    ticks += {STEP}u;
    soc_set_timer(soc_time() + 400 + draw() % 61);
}}
static inline uint64_t now(void) {{ return ticks; }}
static void wait(void) {{
    soc_set_timer(0);
    uint32_t lines = soc_select_interrupts(SOC_MIE_TIMER);
    SOC_CSR_SET(mstatus, 8);
    for (int i = 0; i < 300; i++) got = now();
    soc_select_interrupts(lines);
}}
"""
LEVELS = ["-O0", "-O2", "-Os"]


def number(name, text):
    return name, float(text) if name in ("gain", "acc") else int(text)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_counters_doubles_and_struct_copies_are_as_on_the_host(tmp_path, compiler, level):
    files = {"main.c": twin.PRELUDE + DAILY}
    elf = firmware.build(tmp_path, files, level, compiler=getattr(firmware, compiler))
    seen = twin.in_main(elf, [f"{name}@rw" for name in NAMES.split()])
    expected = twin.on_host(tmp_path, DAILY)
    assert [number(*pair) for pair in seen] == [number(*pair) for pair in expected]


@pytest.mark.parametrize("level", LEVELS)
def test_a_handler_counts_ticks_and_main_reads_them(tmp_path, level):
    source = twin.PRELUDE + TICKS + "int main(void) { wait(); return 0; }"
    elf = firmware.build(tmp_path / "src", {"main.c": source}, level)
    bystander("observe", elf, "-w", "ticks@rw", "got", "-o", "t")
    shutil.rmtree(tmp_path / "src")
    Path("away").mkdir()
    rows = table("events", shutil.move("t", "away"))
    seen = {"ticks write": [], "ticks read": [], "got write": []}
    for row in rows:
        seen[f"{row['name']} {row['kind']}"].append(int(row["value"]))
    counts = [1 + STEP * k for k in range(len(seen["ticks write"]) + 1)]
    assert len(counts) > 10 and seen["ticks write"] == counts[1:]
    assert sorted(seen["ticks read"]) == sorted(seen["got write"] + counts[:-1])
    for bound, status in ((counts[-1], 0), (counts[-1] - 1, 1)):
        Path("r.rules").write_text(f"few: always ticks <= {bound}\n")
        bystander("check", "r.rules", "away/t", status=status)


def test_a_suite_counts_them_and_checks_its_rules():
    Path("r.rules").write_text("counted: always ticks >= 1\n")
    source = twin.PRELUDE + TICKS + "void benchmarked_code(void) { wait(); }"
    suites.write(source, "watch=got, ticks@rw|rules=r.rules")
    samples = {row["name"]: int(row["samples"]) for row in suites.run()}
    assert samples["got"] == 900 < samples["ticks"]
    assert (samples["ticks"] - 900) % 2 == 0
