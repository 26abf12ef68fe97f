# SPDX-License-Identifier: Apache-2.0
"""What suite files plan, and what their mistakes are told. Nothing is built here."""

import signal
import subprocess
from pathlib import Path

import pytest

from support.tool import BYSTANDER, bystander, parse_csv, table

TWO_SWEEPS = """\
begin suite S1
loops=500 ;the default
begin sweep 1
begin sweep iteration
interrupts=0..10000,100:exe
XPAR2=10..500,10:exe
end sweep iteration
code=BC1
results=RES1
loops=200
XPAR1 int 20:comp
end sweep 1
begin sweep 2
code=BC2
results=RES2
interrupts=100
end sweep 2
end suite S1
"""


def save(text):
    Path("BC1.c").write_text("int benchmarked_code(void) { return XPAR1 + XPAR2; }")
    Path("BC2.c").write_text("void benchmarked_code(void) {}")
    Path("b.c").write_text('#include "b.h"\n/* QUIET */ void benchmarked_code() { f("QUIET"); }')
    Path("b.h").write_text("#define USED N")
    Path("s.suite").write_bytes(text if isinstance(text, bytes) else text.encode())


def sweep(*lines):
    """A suite whose given lines start at line 4."""
    return "\n".join(["begin suite s", "begin sweep 1", "code=b", *lines, "end sweep", "end suite"])


def plan(text, *options):
    save(text)
    return table("run", "s.suite", "--dry-run", *options)


def test_ranges_nest_and_defaults_give_way():
    save(TWO_SWEEPS)
    done = bystander("run", "s.suite", "--dry-run", "--format", "csv")
    rows = parse_csv(done.stdout)
    assert "5051 configurations, 2 builds, 102 boots" in done.stderr
    assert [(row["interrupts"], row["XPAR2"]) for row in rows[:-1]] == [
        (str(rate), str(size)) for rate in range(0, 10001, 100) for size in range(10, 501, 10)
    ]
    assert {row["loops"] for row in rows[:-1]} == {"200"}
    last = {"suite": "S1", "sweep": "2", "loops": "500", "interrupts": "100", "XPAR2": ""}
    assert last.items() <= rows[-1].items()
    assert not Path("s-results").exists()
    assert plan(TWO_SWEEPS, "--sweep", "S1.2")[0]["code"] == "BC2"


def test_the_way_a_file_is_saved_changes_nothing():
    clean = TWO_SWEEPS.replace("10000,100", "200,100")
    loud = clean.replace("begin", "BEGIN").replace("sweep", "Sweep").replace(":exe", " : EXE")
    forms = [
        clean.replace("\n", "\r\n"),
        clean.replace("\n", "\r"),
        "\ufeff" + clean.replace("\n", " \n\n\t").replace("=", "\t= ").rstrip(),
        clean.encode("utf-16"),
        b"# caf\xe9\n" + clean.encode(),
        loud.replace("loops", "LOOPS").replace("int ", "INT = ").replace("..", " .. "),
    ]
    expected = plan(clean)
    assert len(expected) == 151
    for form in forms:
        assert plan(form) == expected


@pytest.mark.parametrize(
    "line, values",
    [
        ("N=64..1000,*4", "64 256"),
        ("N=3..-3,-3:comp", "3 0 -3"),
        ("N=1..3", "1 2 3"),
        ("N=2147483640..2147483647,5", "2147483640 2147483645"),
        ("N={ 0x10, 010,-1 }:exe ; note", "16 10 -1"),
        ("N unsigned 0xffffffff", "4294967295"),
        ("N={1,0.25,1e-3}", "1 0.25 0.001"),
        ("N={a,\"b,}c;\",'7'}", "a b,}c; 7"),
        ("N string http://x:comp", "http://x"),
        ('N="=1+1"', "'=1+1"),
    ],
)
def test_values(line, values):
    assert [row["N"] for row in plan(sweep(line))] == values.split()


@pytest.mark.parametrize(
    "text, line, words",
    [
        (sweep("lops=5"), 4, "did you mean 'loops'"),
        (sweep("QUIET=5"), 4, "no source uses it"),
        (sweep("N=1..9,0"), 4, "step is zero"),
        (sweep("N=9..1"), 4, "swap the ends"),
        (sweep("N=0..8,*2"), 4, "geometric"),
        (sweep("N=1..99999999999999999999"), 4, "overflows int"),
        (sweep("N=1.."), 4, "whole number"),
        (sweep("N=0.5..2"), 4, "whole number"),
        (sweep("N=1O"), 4, "whole number"),
        (sweep("N=0,5"), 4, "list is written"),
        (sweep("N=5:run"), 4, ":comp, :load and :exe"),
        (sweep("N float 1e40"), 4, "does not fit"),
        (sweep("N={1,2"), 4, "closing }"),
        (sweep("N={1,1}"), 4, "twice"),
        (sweep('N="a'), 4, "closing"),
        (sweep('N="say "a"; b"'), 4, "unclear"),
        (sweep("N="), 4, "missing"),
        (sweep("N long 4"), 4, "TYPE is int"),
        (sweep("N=1", "N=2"), 5, "line 4"),
        (sweep("N=1..5000", "loops=1..5000"), 5, "10 million"),
        (sweep("N=1..200000:comp"), 2, "builds"),
        (sweep("loops=0"), 4, "1 or more"),
        (sweep("cache={on,maybe}"), 4, "maybe"),
        (sweep("wait_states=0..9999"), 4, "255"),
        (sweep("max=3"), 4, "column"),
        (sweep("worst <= 3us"), 4, "a limit is on"),
        (sweep("max(f <= 3"), 4, "write a limit like"),
        (sweep("max <= 3 parsecs"), 4, "parsecs"),
        (sweep("max < 9 when mean > 1"), 4, "only parameters"),
        (sweep("metric m = maen / 2"), 4, "did you mean 'mean'"),
        (sweep("metric m = (1 +"), 4, "expected a number"),
        (sweep("metric m = code + 1"), 4, "is a string"),
        (sweep("metric m = " + "(" * 9999), 4, "too deeply"),
        (sweep("metric m = 1", "metric m = 2"), 5, "line 4"),
        (sweep("metric loops = 1"), 4, "rename"),
        (sweep("metric m"), 4, "process="),
        (sweep("expect console"), 4, "sha1=HEX"),
        (sweep("expect console sha1=abc"), 4, "40 hexadecimal"),
        (sweep("expect console bytes="), 4, "expected a number"),
        (sweep("N=1..9", "max < 9 when N > 9"), 5, "checks nothing"),
        (sweep("N=\xa05"), 4, "no-break space"),
        (sweep("runs=0"), 4, "1 or more"),
        (sweep("cache_seed=seed"), 4, "runs=N"),
        (sweep("runs=999", "wait_states=seed"), 5, "255"),
        (sweep("N+=1"), 4, "write ="),
        (sweep("platform=nowhere"), 4, "nowhere"),
        (sweep("prepare=echo 'a"), 4, "prepare"),
        (sweep("begin variant a"), 4, "add 'end variant a'"),
        (sweep("begin size a", "end size", "begin size A"), 6, "rename one"),
        (sweep("begin size a", "size=3", "end size"), 5, "another name"),
        (sweep("timeout=soon"), 4, "not a time"),
        (sweep("results=../up"), 4, "plain name"),
        (sweep("results=summary.csv"), 4, "choose another"),
        (sweep("sources=gone"), 4, "gone.c"),
        (sweep('flags=-DA="b'), 4, "flags"),
        (sweep("begin sweep iteration"), 4, "add 'end sweep iteration'"),
        (sweep("begin sweep 2"), 2, "add 'end sweep 1'"),
        (sweep("end sweep 2"), 4, "write 'end sweep 1'"),
        (sweep().removesuffix("end suite"), 1, "add 'end suite s'"),
        (sweep().replace("code=b", "cdoe=b"), 3, "did you mean 'code'"),
        (sweep().replace("code=b", ""), 2, "add code=NAME"),
        ("My suite\n" + sweep(), 1, "outside any suite"),
        ("", 1, "no suite"),
        (b"\x7fELF\0", 1, "no text file"),
    ],
    ids=lambda value: str(value)[-44:],
)
def test_a_mistake_names_its_line_and_remedy(text, line, words):
    save(text)
    message = bystander("run", "s.suite", "-o", "out", status=2).stderr
    assert f"s.suite:{line}: " in message and words in message
    assert not Path("out").exists()


def test_usage():
    assert "did you mean 'run'" in bystander("rnu", status=2).stderr
    assert "usage: bystander run SUITE" in bystander("run", status=2).stderr
    assert "csv" in bystander("run", "x", "--format", "xml", status=2).stderr
    assert "gone.suite" in bystander("run", "gone.suite", status=2).stderr
    assert "--dry-run" in bystander("help", "run").stdout
    assert bystander("--version").stdout.startswith("bystander ")


def test_output_that_cannot_be_written():
    save(sweep("N=1..9000000"))
    command = [BYSTANDER, "run", "s.suite", "--dry-run"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 3 and "No space left" in done.stderr
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        reader.stdout.readline()
        reader.stdout.close()
        assert reader.stderr.read() == b""
    assert reader.returncode == -signal.SIGPIPE
