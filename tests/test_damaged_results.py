# SPDX-License-Identifier: Apache-2.0
"""Damage to a result folder gives no wrong number and no pass, and harmless saving does no harm."""

import json
import random
import re
import shutil
import zlib
from pathlib import Path

import pytest

from support import LONG, suites
from support.kept import release
from support.tool import bystander, table

WHOLE = release() / "results"


@pytest.fixture(name="folder")
def copied_folder():
    return shutil.copytree(WHOLE, Path("results"))


def change_digit(content, place):
    return content[:place] + b"%d" % ((content[place] - 47) % 10) + content[place + 1 :]


def page(folder):
    bystander("report", folder, "-o", "page.html", "--force")
    return Path("page.html").read_text()


@pytest.mark.parametrize("file", ["result.json", "configurations.jsonl"])
def test_a_changed_digit_or_a_cut_is_refused(folder, file):
    content = (folder / file).read_bytes()
    places = [digit.start() for digit in re.finditer(rb"\d", content)]
    for number, place in enumerate(places if LONG else random.Random(1).sample(places, 24)):
        for hurt in change_digit(content, place), content[:place]:
            (folder / file).write_bytes(hurt)
            command = ("compare", WHOLE, folder) if number % 8 else ("report", folder, "-o", "page")
            done = bystander(*command, status=2)
            assert re.search("damaged|later release", done.stderr) and done.stdout == ""


def test_damaged_samples_are_not_drawn(folder):
    assert "not drawn" not in page(folder)
    for cut in False, True:
        for path in folder.glob("*/*.samples.csv"):
            text = (WHOLE / path.relative_to(folder)).read_text()
            path.write_text(
                text[: text.rindex("\n", 0, -1) + 1] if cut else text.replace("),", "),1")
            )
        assert "is damaged or was edited" in page(folder)


def test_files_as_git_and_spreadsheets_save_them_give_the_same(folder):
    before = page(folder), table("compare", WHOLE, folder)
    for pattern in "*.json", "*.jsonl", "*.csv":
        for path in folder.rglob(pattern):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (folder / "summary.csv").write_text("\ufeffname;max\r\nsum;1,5\r\n")
    assert (page(folder), table("compare", WHOLE, folder)) == before


def test_the_check_sums_are_as_the_manual_says():
    lines = (WHOLE / "configurations.jsonl").read_bytes().splitlines()
    for text in [(WHOLE / "result.json").read_bytes(), *lines]:
        start = text.rindex(b'"') - 8
        assert json.loads(text)["crc32"] == f"{zlib.crc32(text[:start]):08x}"
    rows = (WHOLE / "sum-size" / "0000000.samples.csv").read_bytes().splitlines(keepends=True)
    own = b"".join(row for row in rows if row.startswith(b"1,"))
    assert json.loads(lines[1])["samples_crc32"] == zlib.crc32(own)


def test_a_damaged_boot_is_not_merged_and_is_done_again():
    suites.write(suites.LINEAR, "wait_states={0,1}:load|N=1..2:exe")
    bystander("run", "s.suite", "--shard", "1/1", "-o", "shard")
    bystander("merge", "shard", "-o", "out")
    shard, whole = suites.contents("shard"), suites.contents("out")
    for folder in "shard", "out":
        changed, cut = sorted(Path(folder).glob("*/*.jsonl"))
        content = changed.read_bytes()
        changed.write_bytes(change_digit(content, content.index(b'"max":') + len('"max":')))
        cut.write_bytes(cut.read_bytes().splitlines(keepends=True)[0])
    Path("out/configurations.jsonl").write_text("{")
    suites.run("--resume")
    assert suites.contents("out") == whole

    done = bystander("merge", "shard", "-o", "out", "--force", status=2)
    assert "shard/s-0/0000000.jsonl is damaged" in done.stderr
    assert suites.contents("out") == whole
    bystander("run", "s.suite", "--shard", "1/1", "-o", "shard", "--resume")
    assert suites.contents("shard") == shard


def test_a_boot_with_a_hurt_file_is_done_again_and_no_other():
    """The third configuration of each boot hangs, so the last two have files of their own."""
    source = suites.LINEAR + 'void initialization(void) { puts("hello"); }'
    sweep = "wait_states=0..7:load|N={1,2,90000,3,4}:exe|timeout=30000"
    suites.write(source, sweep)
    suites.run(status=3)
    whole, sweep = suites.contents("out"), Path("out/s-0")

    def file(boot, suffix):
        return sweep / f"{boot:07}.{suffix}"

    flipped = bytearray(file(0, "trace").read_bytes())
    flipped[-200] ^= 1
    file(0, "trace").write_bytes(flipped)
    file(8, "trace").write_bytes(file(8, "trace").read_bytes()[:-1])
    file(10, "trace").unlink()
    shutil.copy(file(38, "trace"), file(18, "trace"))
    file(20, "samples.csv").write_text(file(20, "samples.csv").read_text().replace("),", "),1"))
    file(25, "console.txt").unlink()
    for path in file(30, "samples.csv"), file(30, "console.txt"):
        path.write_bytes(whole[str(path.relative_to("out"))].replace(b"\n", b"\r\n"))
    untouched = {path: path.stat().st_mtime_ns for path in sweep.glob("000003?.*")}
    suites.run("--resume", status=3)
    assert {path: path.stat().st_mtime_ns for path in untouched} == untouched
    for path in file(30, "samples.csv"), file(30, "console.txt"):
        path.write_bytes(path.read_bytes().replace(b"\r", b""))
    assert suites.contents("out") == whole


def test_no_hurt_file_of_a_shard_is_merged():
    Path("my.rules").write_text("quick: elapsed(benchmarked_code) <= 1s\n")
    source = suites.LINEAR + 'void initialization(void) { puts("hello"); }'
    suites.write(source, "wait_states=0..3:load|N=1..2:exe|rules=my.rules")
    runs = {name: ("run", "s.suite", "--shard", f"{name}/2", "-o", name) for name in "12"}
    for command in runs.values():
        bystander(*command)
    merge = ("merge", "1", "2", "-o", "out", "--force")
    bystander(*merge)
    whole, shard = suites.contents("out"), suites.contents("1")
    files = [*Path("1").glob("s-0/0000004.*"), *Path("1").glob("builds/*/*"), Path("1/suite.txt")]
    assert len(files) == 9
    for path in files:
        content = path.read_bytes()
        for hurt in None, content[: content.index(b"\n") + 1], b"?" + content[1:]:
            if hurt == content:
                continue
            path.unlink() if hurt is None else path.write_bytes(hurt)
            message = bystander(*merge, status=2).stderr
            assert "--resume" in message
            assert str(path) in message or path.parent.name != "s-0" or path.suffix == ".jsonl"
            path.write_bytes(content)
    shutil.copy("1/s-0/0000000.jsonl", "1/s-0/0000004.jsonl")
    assert "0000004.jsonl is damaged" in bystander(*merge, status=2).stderr
    assert suites.contents("out") == whole

    shutil.rmtree("1/builds")
    bystander(*runs["1"], "--resume")
    assert suites.contents("1") == shard
    for pattern in "*.json*", "*.csv", "*.txt", "*.h":
        for path in Path("1").rglob(pattern):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    bystander(*merge)
    assert Path("out/summary.csv").read_bytes() == whole["summary.csv"]
