# SPDX-License-Identifier: Apache-2.0
"""Input past a limit of docs/limits.md is refused at once, in little memory, with that limit."""

import os
import resource
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT
from support.kept import KEPT, join_trace, release
from support.tool import bystander

MIB = 1 << 20
CAP_BYTES, CAP_CPU_SECONDS = 512 * MIB, 20
SANITIZED = "BYSTANDER_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()

# Each kind's name in the manual, a command that reads `big`, and the most MiB.
READERS = {
    "ELF file": ("points big control", 1024),
    "suite": ("run big --dry-run", 4),
    "rule file": ("check big flow.trace", 16),
    "platform file": ("observe control.elf -w control --platform big", 1),
    "kernel profile": ("observe control.elf -w control --kernel big", 1),
    "point file": ("observe control.elf --points big", 16),
    "Cheddar file": ("sched big", 16),
    "table": ("wcet flow.trace --tasks big", 4),
    "annotations": ("wcet flow.trace control --annotations big", 1),
    "claim": ("wcet flow.trace --claim big", 16),
    "samples": ("wcet --samples big", 256),
    "baseline": ("compare big calls.trace", 1024),
}
REPLAY = "replay big control.elf -w control"
PLATFORM = "isa = rv32imc\nclock = 1MHz\ntaps = bus\nprefetch_words = 1\n"


def numbered(form, count):
    return "".join(form.format(number) for number in range(count))


def sweep(lines):
    return f"begin suite s\nbegin sweep w\ncode=sum\n{lines}\nend sweep\nend suite\n"


# The kind or its command, a file just past a limit on nesting or count, and the words for it.
EXCESSES = [
    ("suite", lambda: sweep("N=0..10000000"), "10 million"),
    ("suite", lambda: sweep("N=0..100000:comp"), "100000 builds"),
    ("suite", lambda: sweep("N double 0..10001,0.1"), "100000"),
    ("suite", lambda: sweep(numbered("P{}=1\n", 1000)), "1000 lines"),
    ("suite", lambda: sweep("N=1\nmetric m = " + "(" * 201 + "N" + ")" * 201), "nested"),
    (
        "suite",
        lambda: "begin suite s\n" + numbered("begin sweep w{}\nend sweep\n", 10_001),
        "10000 blocks",
    ),
    ("rule file", lambda: numbered("r{}: exec(control) <= 1\n", 10_001), "10000 rules"),
    ("rule file", lambda: "r: always " + "(" * 65 + "thrust > 0" + ")" * 65, "64 deep"),
    ("rule file", lambda: "r: always thrust > 0" + " and thrust > 0" * 256, "256"),
    ("platform file", lambda: PLATFORM + numbered("[setting s{}]\ndefault=on\n", 257), "256"),
    ("Cheddar file", lambda: "<a>" * 300, "256"),
    ("sched big", lambda: "task,wcet,period\n" + numbered("t{},1,9\n", 10_001), "10000 tasks"),
    ("sched big", lambda: "task,wcet,period" + ",x" * 1022, "1024 columns"),
    ("sched big", lambda: "title\n" * 100_001, "100000 lines"),
    ("sched big", lambda: "," * (4 * MIB + 1), "4 MiB"),
    ("table", lambda: "task,function\n" + "a,control\n" * 100_000, "100000 lines"),
    ("claim", lambda: "function,claim\n" + "control,1\n" * 100_000, "100000 lines"),
    ("annotations", lambda: "flow " + "settle + " * 1000 + "settle <= 5", "8192 bytes"),
    ("baseline", lambda: "[" * 3000, "depth"),
    (REPLAY, lambda: "$scope module a $end\n" * 3000, "4096 bytes"),
    (REPLAY, lambda: "$comment " + "a" * (MIB + 1), "1 MiB"),
    ("points control.elf " + "a" * 8193, str, "8192 bytes"),
]


def refusal(command):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (CAP_CPU_SECONDS,) * 2)
        if not SANITIZED:  # It reserves terabytes.
            resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES,) * 2)

    for name in "control.elf", "flow.trace", "calls.trace":
        Path(name).symlink_to(release() / name)
    shutil.copy(KEPT / "source" / "sum.c", ".")
    done = bystander(*command.split(), preexec_fn=cap, status=2)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and len(done.stderr) < 500
    return done.stderr


@pytest.mark.parametrize("kind", READERS)
def test_a_file_that_is_too_large(kind):
    command, most = READERS[kind]
    Path("big").write_text("a")
    os.truncate("big", most * MIB + 1)
    stated = "1 GiB" if most == 1024 else f"{most} MiB"
    message = refusal(command)
    assert "big" in message and (stated in message or f"{most} MiB" in message)
    rows = (ROOT / "docs" / "limits.md").read_text().splitlines()
    assert [row for row in rows if kind in row.partition(" | ")[0] and f"| {stated} " in row]


@pytest.mark.parametrize("kind", READERS)
def test_a_device_that_never_ends(kind):
    Path("big").symlink_to("/dev/zero")
    assert "big" in refusal(READERS[kind][0])


@pytest.mark.parametrize(
    ("kind", "text", "words"), EXCESSES, ids=[f"{k[:13]}: {words}" for k, _, words in EXCESSES]
)
def test_too_many_or_too_deep(kind, text, words):
    Path("big").write_text(text())
    assert words in refusal(READERS.get(kind, [kind])[0])


@pytest.mark.parametrize(
    "description",
    [lambda: b"[" + b"0," * (32 * MIB) + b"0]", lambda: b"[" * 3000],
    ids=["large", "deep"],
)
def test_a_header_that_unpacks_to_too_much(description):
    Path("big").write_bytes(join_trace(description(), b""))
    assert "header" in refusal("stats big")
