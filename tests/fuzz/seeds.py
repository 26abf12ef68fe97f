# SPDX-License-Identifier: Apache-2.0
"""Fills a folder with what the harnesses need, and with seeds made from the project's examples."""

import re
import shutil
from contextlib import chdir, suppress

import pytest

from support import ROOT, firmware, kernels, programs, simulator, waves
from support.images import build_case
from support.tool import bystander, execute, link_bytes
from test_cortex_traps import TrapTrial
from test_other_isas import LogTrial

EXAMPLES = ROOT / "target" / "examples"
PROGRAM = """
#include "soc.h"
#include <setjmp.h>
#include <string.h>
enum mode { IDLE, CLIMB, LAND };
struct task { enum mode state; unsigned ready : 1, level : 5; union { float f; char c[4]; }; };
volatile struct task tasks[3];
volatile int altitude = 100, thrust;
volatile unsigned long long total;
volatile double gain = 0.5;
short grid[2][3];
static jmp_buf away;
SOC_HANDLER void soc_timer_handler(void) { soc_set_timer(soc_time() + 977); }
static inline void bump(int n) { thrust += n; }
__attribute__((noipa)) unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__attribute__((noipa)) void control(int n) {
    volatile int local = n;
    tasks[n % 3].state = n % 3, tasks[1].level = local;
    memset(grid, n, sizeof grid);
    bump(n);
}
__attribute__((noipa)) void work(int n) {
    _Pragma("loopbound min 0 max 4") for (int i = 0; i < n; i++)
        altitude += 10;
    total += fib(n);
    if (n == 3) gain = 2;
    control(n);
}
__attribute__((noipa)) void leave(void) { longjmp(away, 1); }
int main(void) {
    soc_set_timer(0);
    soc_select_interrupts(SOC_MIE_TIMER);
    for (int n = 0; n < 4; n++) work(n);
    if (!setjmp(away)) leave();
}
"""
CODE = ["work", "fib", "control", "leave", "soc_timer_handler"]
DATA = ["altitude", "thrust", "total", "gain", "tasks", "grid"]
MORE = ["main.c:25", "control::local", "bump", "work..control", "@stack"]
NAMES = [*CODE, *DATA, *MORE, "fast", "middle", "slow", "CLIMB"]
SELECTORS = [
    *CODE, *DATA, *MORE, "*", "f?b\ncon*", "main.c:work", "tasks[1].state@w", "tasks[*].level@r",
    "grid[1][2]", "0x80000000", "0x80000100@w", "main.c:24..main.c:27", "tasks[0].f", "fob",
]  # fmt: skip
RULES = [
    "a: always total < 100 or gain >= 0.5\nb: exec(work) <= 1ms\n",
    "tasks[1].state == CLIMB -> thrust > 0 within 10us",
    "altitude > 110 and thrust != 0",
]
TASKS = "name,wcet,period,deadline,priority\nfast,80us,400us,,3\nmiddle,9000,40000,,2\n"
TASKS += "slow,15000,80000,70000,1\n"
TASK_RULES = """late: response(task fast) <= 1ms
busy: exec(task slow) < 1ms
tick: period(release fast) = 400us +- 20us
irq: elapsed(interrupt) <= 20us
soon: release middle -> switch middle within 1us..200us
firm: at most 2 of 10 late fail
"""
VALUE_RULES = """range: always 0 <= thrust <= 1000 and gain < 3
budget: exec(work) <= 10us
react: enter work -> write total within 20us
armed: enter control -> (not write thrust) since[0,5ms] exit fib
"""
SUITE = """begin suite s
    code=bench
    loops=2
    begin sweep w
        cache={off,on}
        LENGTH=4..12,+4
        metric per_byte = mean / LENGTH
        max <= 2ms
    end sweep w
end suite s
"""
FACTS = """loop main.c:23 min 0 max 4
recursion fib max 9
exclude leave
flow loop(main.c:24) <= 4 * work + 1
"""
CLAIMS = [
    "function,claim\nwork,900\n",
    '<results><result id="work" type="wcet_analysis">\n<cycles>900</cycles></result></results>',
    "---\n- analysis-entry: work\n  source: platin\n  cycles: 900\n",
    "WCET[work] = 900 cycles\n",
    "WCET: 900\n",
]
TRACE_OF_TASKS, TRACE_OF_FLOW = 1, 2


MACROS = """#include "soc.h"
#if defined(A) && A > 1
#define SET(v, ...) do { (v) = __VA_ARGS__; } while (0)
#else
#define SET(v, x) ({ if (!(x)) return; v##_low = #x[0]; })
#endif
#define total SET(total, 1), total
#line 1
"""


def make_traces(folder):
    """Returns the images. Each trace's number is the first byte of the inputs that go with it."""
    # Its source is then found from the working folder, where a harness replaces it.
    moved = f"-fdebug-prefix-map={folder}=/no-such-folder"
    plain = firmware.build(folder / "plain", {"main.c": PROGRAM}, "-O1", moved, arch="rv32im")
    tasks = kernels.periodic(folder / "tasks", lock=1, cycles=90_000)
    runs = [
        (plain, "-w", *CODE, *DATA, *MORE),
        (tasks, "-w", "work", "--tasks"),
        (plain, "-w", *CODE, "--flow"),
        (plain, "-w", *CODE, *DATA, "--tap", "retire"),
    ]
    with suppress(pytest.skip.Exception):
        simulator.require("picorv32")  # Its core does not mark its jumps.
        guest = firmware.build(
            folder / "guest", {"main.c": PROGRAM}, "-O1", arch="rv32im", platform="picorv32"
        )
        runs += [
            (guest, "-w", *CODE, *DATA, "--platform", "picorv32"),
            (guest, "-w", *CODE, "--platform", "picorv32", "--flow"),
            (guest, "-w", *CODE, "--platform", "picorv32", "--tap", "retire"),
        ]
    (folder / "traces").mkdir()
    for number, run in enumerate(runs):
        trace = folder / "traces" / f"{number}.trace"
        done = bystander("observe", *run, "-o", trace, status=None)
        assert trace.exists(), done.stderr
    return [run[0] for run in runs]


def add_foreign_traces(folder):
    """Cortex-M and SPARC, with traps, from QEMU's log."""
    for name in ("thumb", "sparcv8"):
        place = folder / name
        place.mkdir()
        trial = (
            TrapTrial(place, 0) if name == "thumb" else LogTrial(place, name, programs.recipe(0))
        )
        for selectors, options in ((["*"], ["--flow"]), (["deep", "work0"], [])):
            trial.observe(selectors, "retire", [*options, "--for=1500"], status=None)
            number = len(list((folder / "traces").iterdir()))
            trial.trace.rename(folder / "traces" / f"{number}.trace")
        shutil.rmtree(place)


def examples_in(*pages):
    """The indented and fenced blocks of the manual's pages."""
    for page in pages:
        text = (ROOT / "docs" / page).read_text()
        yield from re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S)
        for block in re.findall(r"(?:^    .*\n)+", text, re.M):
            yield re.sub(r"(?m)^    ", "", block)


def rows_in(page):
    """The forms that a page's tables list."""
    return re.findall(r"\| `([^`]+[= ][^`]+)`", (ROOT / "docs" / page).read_text())


def translated(rules):
    """The manual's rules, with names that the first trace has."""
    for theirs, ours in (("sample|adc_isr|send|fire", "work"), ("init", "fib"),
                         ("pwm|safe", "thrust"), ("arm", "total")):  # fmt: skip
        rules = re.sub(rf"\b({theirs})\b", ours, rules)
    return rules


def seeded(texts, fixtures=(0,), ways=(0,)):
    return [
        bytes([fixture, way]) + (text if isinstance(text, bytes) else text.encode())
        for text in texts
        for fixture in fixtures
        for way in ways
    ]


def contents(folder, pattern):
    return [path.read_bytes() for path in sorted(folder.rglob(pattern))]


def wave_seeds(folder, elf):
    simulator.run(elf, "verilator", log=folder / "log")
    log = simulator.read_log(folder / "log")[:12]
    code = waves.fetches(log)
    buses = [waves.ahb(log) | waves.retire(log), waves.wishbone(log), waves.axi_lite(log)]
    buses += [waves.wishbone(log, pipelined=True)]
    buses += [
        bus(log, "tb.cpu.ibus_", code) | bus(log, "tb.cpu.dbus_", ~code)
        for bus in (waves.ahb, waves.wishbone, waves.axi_lite)
    ]
    return seeded(map(waves.dump, buses), (0, 1, 5), (0, 0xE0))


def point_seeds(folder, elf):
    for selectors in (CODE[:2], DATA[:2], ["tasks[1].level"], *([one] for one in MORE)):
        bystander("points", elf, *selectors, "-o", folder / "points.cfg", "--force")
        text = (folder / "points.cfg").read_text()
        yield from seeded([text, re.sub(r"(?m)^#.*\n", "", text)], ways=(8,))


def make_results(folder):
    (folder / "sources" / "s.suite").write_text(SUITE)
    bystander("run", "sources/s.suite", "--shard", "1/1", "-o", "shard", cwd=folder)
    bystander("merge", "shard", "-o", "results", cwd=folder)
    (folder / "shard" / "host.json").write_text("{}")  # Its digest would stop every edit.
    bystander("compare", "results", "--save", "baseline.json", cwd=folder)
    for name in ("shard", "results"):
        shutil.copytree(folder / name, folder / "kept" / name)
    shutil.copy(folder / "baseline.json", folder / "kept")


def small_images(folder):
    for name in ("rv32", "sparc", "m4"):
        elf = build_case(folder / "plain", name)
        execute("llvm-objcopy", "--strip-debug", elf)
        yield elf.read_bytes()


def make_seeds(folder, images):
    traces = sorted((folder / "traces").iterdir(), key=lambda path: int(path.stem))
    every = range(len(traces))
    times = [str(100 + n * n % 97) for n in range(300)]
    schedule = ("--to", "cheddar", "--unit=50us", "--tasks", folder / "tasks.csv")
    events = bystander("export", traces[TRACE_OF_TASKS], *schedule).stdout
    rules = [
        *RULES,
        TASK_RULES,
        VALUE_RULES,
        *contents(EXAMPLES, "*.rules"),
        *examples_in("rules.md", "on-chip.md"),
    ]
    rules += [line for block in examples_in("rules.md") for line in translated(block).splitlines()]
    bystander("sched", "tasks.csv", "--unit", "1us", "-o", "tasks.xmlv3", cwd=folder, status=None)
    tables = [TASKS, *contents(folder, "tasks.xmlv3"), *examples_in("scheduling.md")]
    platforms = [*contents(ROOT / "sim", "*.platform"), *examples_in("platforms.md", "boards.md")]
    lines = [*examples_in("suites.md"), *rows_in("suites.md")]
    lines += [line for block in examples_in("suites.md") for line in block.splitlines()]
    lines = [line for line in lines if "bystander " not in line]
    suites = [SUITE.replace("    end sweep", f"{line}\n    end sweep") for line in lines]
    return {
        "suite": seeded([*contents(EXAMPLES, "*.suite"), *suites], ways=(0, 1)),
        "platform": seeded(platforms, ways=(8,)),
        "rules": seeded(rules, (0, TRACE_OF_TASKS), (0, 3)),
        "selectors": seeded(SELECTORS, (0, len(images) - 1), (8,)),
        "points": [*point_seeds(folder, images[0]), *seeded(examples_in("selectors.md"))],
        "tasks": seeded(tables, (TRACE_OF_TASKS,), range(7)),
        "vcd": wave_seeds(folder, images[0]),
        "profile": seeded(contents(ROOT / "host", "*.profile"), (TRACE_OF_TASKS,)),
        "trace": seeded([""], every, range(16)),
        "stream": [seeded([link_bytes(traces[n])], (n,), (n,))[0] for n in every],
        "container": seeded([traces[TRACE_OF_FLOW].read_bytes()]),
        "annotations": seeded(
            [
                FACTS,
                "exclude main.c:26 -> main.c:27",
                "targets main.c:27 control fib",
                *contents(EXAMPLES, "*.facts"),
            ],
            (TRACE_OF_FLOW,),
        ),
        "claims": seeded(CLAIMS, (TRACE_OF_FLOW,), (0, 1)),
        "samples": seeded(["\n".join(times), "a;b;time\n1;2,5;3\n", "1 2 3"], ways=(0, 1)),
        "schedule": seeded([events], (TRACE_OF_TASKS,)),
        "results": seeded([""], ways=range(4))
        + seeded(contents(folder / "results", "0000005.samples.csv"), (1,), (1,)),
        "baseline": seeded([(folder / "baseline.json").read_bytes()], ways=(0, 1)),
        "source": seeded(
            [PROGRAM, MACROS + PROGRAM, *contents(ROOT / "tests/elf_cases", "c*.in")], ways=range(5)
        ),
        "image": seeded(small_images(folder)),
    }


def prepare(folder, *, foreign=True):
    """Fills `folder`, in which the harnesses run, and puts each one's seeds in seeds/NAME."""
    (folder / "sources").mkdir(parents=True)
    for source in sorted(EXAMPLES.rglob("*.*")):
        shutil.copy(source, folder / "sources")
    (folder / "tasks.csv").write_text(TASKS)
    (folder / "samples.txt").write_text("100\n120\n")
    (folder / "tasks.rules").write_text(TASK_RULES)
    (folder / "values.rules").write_text(VALUE_RULES)
    make_results(folder)
    with chdir(folder):
        images = make_traces(folder)
        if foreign:
            add_foreign_traces(folder)
        seeds = make_seeds(folder, images)
    for parser, inputs in seeds.items():
        (folder / "seeds" / parser).mkdir(parents=True)
        for number, content in enumerate(inputs):
            (folder / "seeds" / parser / f"{number:03}").write_bytes(content)
