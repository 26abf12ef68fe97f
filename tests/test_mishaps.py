# SPDX-License-Identifier: Apache-2.0
"""A full disk, a kill, a closed pipe or a second run loses nothing stored, and leaves nothing."""

import os
import resource
import select
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import LONG, firmware
from support.kept import KEPT, release
from support.suites import LINEAR, contents, run, write
from support.tool import BYSTANDER, HANG_SECONDS, by_name, bystander, execute, table

PAGE_BYTES = 4096
FAILED = 3
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

# Each writes `out`, which is a folder if the command has no --force.
WRITERS = [
    "check in/holds.rules in/calls.trace --junit out --force",
    "compare in/results --save out --force",
    "compare in/results in/results --junit out --force",
    "embed in/chip.elf main -o out --force",
    "export in/tasks.trace --to perfetto -o out --force",
    "export in/tasks.trace --to ctf -o out",
    "init out",
    "observe in/control.elf -w control -o out --force",
    "points in/control.elf control -o out --force",
    "report in/calls.trace -o out --force",
    "rtl -o out",
    "sched in/tasks.csv -o out --force",
]
PRINTERS = [
    "events in/calls.trace",
    "stats in/calls.trace",
    "export in/tasks.trace --to vcd",
    "wcet in/flow.trace control",
    "check in/holds.rules in/calls.trace --junit out",
    "compare in/results in/results --junit out",
    "observe in/control.elf -w control -o out",
    "sched in/tasks.csv -o out",
    "run in/source/sum.suite -o out",
    "rtl -o out",
]


@pytest.fixture(name="inputs", scope="module")
def gather_inputs(tmp_path_factory):
    folder = shutil.copytree(release(), tmp_path_factory.mktemp("mishaps") / "in")
    shutil.copytree(KEPT / "source", folder / "source")
    suite = folder / "source" / "sum.suite"
    lines = suite.read_text().splitlines()
    suite.write_text("\n".join(line for line in lines if "lib" not in line))
    (folder / "holds.rules").write_text("quick: exec(control) <= 1000\n")
    (folder / "tasks.csv").write_text("task,wcet,period\ncontrol,1ms,5ms\n")
    driver = [firmware.TARGET / name for name in ("on_chip.c", "on_chip_table.c")]
    main = {"main.c": "int main(void) { return 0; }"}
    keep = "-Wl,--undefined=bystander_chip_start"
    firmware.build(folder / "chip", main, "-O1", *driver, keep).rename(folder / "chip.elf")
    return folder


@pytest.fixture(name="temporary", autouse=True)
def watch_the_temporary_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    await_that(lambda: not any(folder.iterdir()))


def await_that(condition):
    deadline = time.monotonic() + HANG_SECONDS / 20
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.002)
    return value


def endless():
    source = "__attribute__((noipa)) void step(void) {}\nint main(void) { for (;;) step(); }"
    return firmware.build("fw", {"main.c": source}, "-O2").resolve()


class Disk:
    """A small file system that is mounted only for one process, and for what joins it."""

    def __init__(self, holder, path):
        self.enter = ["nsenter", "-t", holder.pid, "-U", "-m", "--preserve-credentials"]
        self.enter += ["env", "-C", path, BYSTANDER]
        self.path = Path(f"/proc/{holder.pid}/root{path}")

    def leave(self, pages):
        """Fills all but so many pages; None frees them all."""
        ballast = self.path / ".ballast"
        ballast.unlink(missing_ok=True)
        if pages is not None:
            ballast.write_bytes(bytes(shutil.disk_usage(self.path).free - pages * PAGE_BYTES))

    def bystander(self, *arguments, status=None):
        return execute(*self.enter, *arguments, status=status)

    def files(self):
        names = [p for p in self.path.rglob("*") if p.is_file() and p.name != ".ballast"]
        return {str(path.relative_to(self.path)) for path in names}


@pytest.fixture(name="disk")
def mount_a_small_disk(tmp_path, inputs):
    path = tmp_path / "disk"
    path.mkdir()
    script = 'mount -t tmpfs -o size=2m small "$0" && echo mounted && read -r end'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, path], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system allows no private mount")
        disk = Disk(holder, path)
        (disk.path / "in").symlink_to(inputs)
        yield disk


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_keeps_the_earlier_file(disk, command):
    replaces = "--force" in command
    if replaces:
        (disk.path / "out").write_text("earlier")
    disk.leave(0)
    assert "No space left" in disk.bystander(*command.split(), status=FAILED).stderr
    assert disk.files() == ({"out"} if replaces else set())
    assert not replaces or (disk.path / "out").read_text() == "earlier"
    disk.leave(None)
    disk.bystander(*command.split(), status=0)


def test_a_disk_that_fills_keeps_the_start_of_the_trace(disk):
    command = ["observe", endless(), "-w", "step", "--for", "50000", "-o"]
    disk.bystander(*command, "whole", status=0)
    size = (disk.path / "whole").stat().st_size
    disk.leave(size // PAGE_BYTES - 1)
    assert "No space left" in disk.bystander(*command, "cut", status=FAILED).stderr
    assert disk.files() == {"whole", "cut"}
    whole, cut = (table("events", disk.path / n, status=s) for n, s in (("whole", 0), ("cut", 1)))
    assert cut[-1]["kind"] == "lost" and len(cut) > 100 and cut[:-1] == whole[: len(cut) - 1]


TALKER = LINEAR + 'void finalization(void) { for (int i = 0; i < N; i++) puts("many words"); }'


def test_a_run_that_fills_the_disk_resumes_to_the_same_bytes(disk):
    write(TALKER, "loops=300|cache={on,off}|N=400..500,100:exe")
    command = ["run", Path("s.suite").resolve(), "-o", "out", "-j1", "--resume"]
    disk.bystander(*command, status=0)
    whole = contents(disk.path / "out")
    pages = sum(-(-len(content) // PAGE_BYTES) for content in whole.values())
    images = sum(len(data) for name, data in whole.items() if "builds" in name) // PAGE_BYTES
    for free in [0, images // 2, *range(pages, images, -1 if LONG else -11)]:
        disk.leave(None)
        shutil.rmtree(disk.path / "out", ignore_errors=True)
        disk.leave(free)
        assert "No space left" in disk.bystander(*command, status=FAILED).stderr
        stored = contents(disk.path / "out")
        assert stored.keys() <= whole.keys()
        for name, data in stored.items():
            # If the console meets the full disk first, the trace's last page has room to say so.
            ended = name.endswith(".trace") and data.endswith(b"END\n")
            ending_bytes = 8 + int.from_bytes(data[-8:-4], "little") if ended else 0
            assert whole[name].startswith(data[: len(data) - ending_bytes]), name
        disk.leave(None)
        disk.bystander(*command, status=0)
        assert contents(disk.path / "out") == whole


def test_a_merge_that_fills_the_disk_is_done_again(disk):
    write(LINEAR, "N=1..3|cache={on,off}")
    shards = [Path(name).resolve() for name in "12"]
    for shard in shards:
        bystander("run", "s.suite", "--shard", f"{shard.name}/2", "-o", shard)
    command = ["merge", *shards, "-o", "out", "--force"]
    disk.bystander(*command, status=0)
    whole = contents(disk.path / "out")
    pages = sum(-(-len(content) // PAGE_BYTES) for content in whole.values())
    for free in range(pages, -1, -5):
        disk.leave(None)
        shutil.rmtree(disk.path / "out", ignore_errors=True)
        disk.leave(free)
        assert "No space left" in disk.bystander(*command, status=FAILED).stderr
        assert contents(disk.path / "out").items() <= whole.items()
        disk.leave(None)
        disk.bystander(*command, status=0)
        assert contents(disk.path / "out") == whole


def test_a_limit_on_file_size_is_an_error(inputs):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (PAGE_BYTES, PAGE_BYTES))

    command = ["export", inputs / "tasks.trace", "--to", "vcd", "-o", "out"]
    assert "too large" in bystander(*command, preexec_fn=limit, status=FAILED).stderr
    assert os.listdir() == []


@pytest.mark.parametrize("command", PRINTERS)
def test_a_closed_pipe_ends_it_in_silence_with_its_files_whole(inputs, command):
    Path("in").symlink_to(inputs)
    reader, writer = os.pipe()
    os.close(reader)
    words = [BYSTANDER, *command.split()]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE and "pipe" not in done.stderr
    Path("again").mkdir()
    Path("again/in").symlink_to(inputs)
    bystander(*command.split(), cwd="again")
    whole = contents("again")
    shutil.rmtree("again")
    assert contents(".") == whole


@contextmanager
def started(*arguments):
    with subprocess.Popen([BYSTANDER, *map(str, arguments)], **QUIET) as host:
        try:
            yield host
        finally:
            host.kill()


def children(process, name):
    """The processes of that name which it has started."""
    found = []
    for listing in Path(f"/proc/{process.pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):
            pids = listing.read_text().split()
            found += [int(p) for p in pids if name in Path(f"/proc/{p}/comm").read_text()]
    return found


def assert_ends(handle):
    ended = select.select([handle], [], [], HANG_SECONDS / 20)[0]
    if not ended:
        signal.pidfd_send_signal(handle, signal.SIGKILL)
    os.close(handle)
    assert ended, "a child lived on"


def is_writing_here(process):
    with suppress(FileNotFoundError):
        for handle in Path(f"/proc/{process.pid}/fd").iterdir():
            name = handle.readlink()
            if name.parent == Path.cwd() and name.name != "long.trace" and handle.stat().st_size:
                return True
    return False


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_export_keeps_the_earlier_file(number):
    elf = endless()
    bystander("observe", elf, "-w", "step", "--for", "2000000", "-o", "long.trace")
    command = ["export", "long.trace", "--to", "btf", "-o", "out", "--force"]
    for _ in range(20):  # It may finish before the signal comes.
        Path("out").write_text("earlier")
        with started(*command) as host:
            await_that(lambda: is_writing_here(host) or host.poll() is not None)
            host.send_signal(number)
            host.wait()
        assert sorted(os.listdir()) == ["fw", "long.trace", "out"]
        if Path("out").stat().st_size == len("earlier"):
            return
    pytest.fail("no signal came in time")


def test_a_killed_observe_keeps_its_trace():
    elf = endless()
    with started("observe", elf, "-w", "step", "--for", "1h", "-o", "out") as host:
        await_that(lambda: Path("out").exists() and Path("out").stat().st_size > 100_000)
        handle = os.pidfd_open(children(host, "reference")[0])
    assert_ends(handle)
    assert sorted(os.listdir()) == ["fw", "out"]
    row = by_name(table("stats", "out", status=1))["step"]
    assert int(row["calls"]) > 1000 and row["min"] == row["max"]


@pytest.mark.parametrize("command", ["rtl --language verilog", "doctor"])
def test_a_kill_leaves_no_scratch_folder(temporary, command):
    with started(*command.split()) as host:
        await_that(lambda: any(temporary.glob("*/*")) or host.poll() is not None)
    await_that(lambda: not any(temporary.iterdir()))


def test_a_hook_ends_with_a_killed_run():
    write(LINEAR, "N=1|prepare=sleep 1000")
    with started("run", "s.suite", "-o", "out") as host:
        handle = os.pidfd_open(await_that(lambda: children(host, "sleep"))[0])
    assert_ends(handle)
    write(LINEAR, "N=1")
    run()
    assert list(Path("out").glob(".*")) == []


def test_a_run_whose_simulator_is_killed_resumes_to_the_same_bytes():
    write(LINEAR, "N={1,200000}:exe|cache={on,off}")
    run(out="whole")
    with started("run", "s.suite", "-o", "out", "-j1") as host:
        while host.poll() is None:
            if Path("out/s-0/0000000.jsonl").exists():
                for pid in children(host, "reference"):
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            time.sleep(0.001)
    assert host.returncode == FAILED
    assert Path("out/s-0/0000000.jsonl").exists()
    run("--resume")
    assert contents("out") == contents("whole")


@pytest.mark.parametrize("option", ["--force", "--resume"])
def test_a_second_run_into_a_folder_is_refused(option):
    gate = Path("gate").resolve()
    os.mkfifo(gate)
    write(LINEAR, f"N=1..3|cleanup=cat {shlex.quote(str(gate))}")
    with started("run", "s.suite", "-o", "out") as first:
        await_that(lambda: children(first, "cat"))
        stored = contents("out")
        assert "in use" in bystander("run", "s.suite", "-o", "out", option, status=2).stderr
        assert contents("out") == stored
        gate.write_text("")
        assert first.wait() == 0
    assert contents("out").items() > stored.items()


def test_writers_of_one_file_do_not_mix(inputs):
    def race(*commands):
        hosts = [subprocess.Popen([BYSTANDER, *command], **QUIET) for command in commands]
        return sorted(host.wait() for host in hosts)

    Path("out.part").write_text("the user's own")
    exports = [["export", inputs / "tasks.trace", "--to", form] for form in ("vcd", "btf") * 3]
    assert race(*([*words, "-o", "out", "--force"] for words in exports)) == [0] * len(exports)
    assert Path("out").read_text() in [bystander(*words).stdout for words in exports[:2]]
    observing = ["observe", inputs / "control.elf", "-w", "control", "-o", "run.trace"]
    assert race(*[observing] * 4) == [0, 2, 2, 2]
    bystander("stats", "run.trace")
    assert sorted(os.listdir()) == ["out", "out.part", "run.trace"]
