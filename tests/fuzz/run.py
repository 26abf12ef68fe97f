# SPDX-License-Identifier: Apache-2.0
"""Fuzzes the parsers, guided by coverage, in a build of their own. Run it after the tests."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from fuzz import seeds, words
from support import BUILD, ROOT
from support.tool import execute

# The most bytes of each parser's input. The lesser ones get a tenth of the time.
MAIN = {"trace": 66, "suite": 2048, "rules": 512, "selectors": 128, "platform": 4096}
MAIN |= {"points": 1024, "tasks": 4096, "vcd": 4096}
LESSER = {"stream": 4096, "container": 16384, "profile": 1024, "annotations": 512, "claims": 512}
LESSER |= {"samples": 2048, "schedule": 4096, "results": 258, "baseline": 4096, "source": 2048}
LESSER |= {"image": 32768}
PARSERS = MAIN | LESSER
# Clang's check of pointers takes NULL + 0 for a fault, which GCC and the next C do not.
FLAGS = "-w -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined"
FLAGS += " -fno-sanitize=pointer-overflow -fno-sanitize-recover=all"
FLAGS += " -DSCHED_BUDGET=1000000L"  # The full search is slow enough to pass for a hang.
WORK = BUILD / "fuzzing"


def libfuzzer(program, parser, fixtures, folder, *options):
    """Runs one harness in a copy of `fixtures`, which it makes at `folder`. libFuzzer's options
    must bound the run. Returns the finished process."""
    shutil.copytree(fixtures, folder, ignore=shutil.ignore_patterns("seeds"))
    (folder / "words").write_text(words.dictionary(parser, seeds.NAMES))
    limits = [f"-max_len={PARSERS[parser]}", "-timeout=60", "-malloc_limit_mb=512"]
    if parser in ("trace", "results"):  # Scripts of edits, which would grow too slowly.
        limits.append("-len_control=0")
    variables = {"BYSTANDER_FUZZ": parser, "G_SLICE": "always-malloc"}
    variables |= {"ASAN_OPTIONS": "quarantine_size_mb=16:handle_sigtrap=1"}
    variables |= {"UBSAN_OPTIONS": "print_stacktrace=1"}
    command = (program, "-dict=words", "-print_final_stats=1", *limits, *options)
    return execute(*command, status=None, env=variables, cwd=folder, timeout=None)


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def fuzz(parser, seconds):
    """Fuzzes for so much CPU time, or up to a fault. Returns whether there was none."""
    corpus = WORK / "corpus" / parser
    corpus.mkdir(parents=True, exist_ok=True)
    start, runs, status, log = cpu_seconds(), 0, 0, ""
    while status == 0 and (left := seconds - (cpu_seconds() - start)) > 0:
        options = [f"-max_total_time={int(left) + 5}", f"-artifact_prefix={WORK}/{parser}-"]
        options += ["-close_fd_mask=3", corpus, WORK / "fixtures" / "seeds" / parser]
        with tempfile.TemporaryDirectory() as scratch:
            done = libfuzzer(WORK / "fuzz", parser, WORK / "fixtures", Path(scratch, "f"), *options)
        status, log = done.returncode, done.stderr
        runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", log)))
    edges = ["0", *re.findall(r"cov: (\d+)", log)][-1]
    print(f"{parser}: {(cpu_seconds() - start) / 60:.1f} CPU minutes, {runs} runs, {edges} edges")
    print(log[-8000:] if status else "", end="", flush=True)
    return status == 0


def replay(parser, path):
    with tempfile.TemporaryDirectory() as scratch:
        options = ("-close_fd_mask=1", path.resolve())
        done = libfuzzer(WORK / "fuzz", parser, WORK / "fixtures", Path(scratch, "f"), *options)
    print(done.stderr, end="")
    return done.returncode == 0


def build():
    compilers = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++"]
    options = [f"-DCMAKE_C_FLAGS={FLAGS}", "-DCMAKE_BUILD_TYPE=None"]
    execute("cmake", "-GNinja", "-S", ROOT, "-B", WORK, *compilers, *options,
            f"-DBYSTANDER_DATA_FROM={BUILD}")  # fmt: skip
    subprocess.run(["cmake", "--build", WORK, "--target", "fuzz"], check=True)
    shutil.rmtree(WORK / "fixtures", ignore_errors=True)
    seeds.prepare(WORK / "fixtures")


def main():
    line = argparse.ArgumentParser(description=__doc__)
    line.add_argument("parsers", nargs="*", help=f"by default, all: {', '.join(PARSERS)}")
    line.add_argument("--minutes", type=float, default=10, help="of CPU time for a main parser")
    line.add_argument("--input", type=Path, help="run only this input, which drew a fault")
    asked = line.parse_args()
    parsers = asked.parsers or list(PARSERS)
    if set(parsers) - set(PARSERS) or (asked.input and len(parsers) != 1):
        line.error(f"the parsers are {', '.join(PARSERS)}; --input goes with just one")
    build()
    if asked.input:
        return replay(parsers[0], asked.input)
    seconds = [asked.minutes * (60 if parser in MAIN else 6) for parser in parsers]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(fuzz, parsers, seconds)))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
