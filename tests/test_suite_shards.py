# SPDX-License-Identifier: Apache-2.0
"""A run on many machines equals a run on one."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import LONG
from support.suites import LINEAR, contents, run, write
from support.tool import BYSTANDER, bystander, execute

SOURCE = LINEAR + 'void finalization(void) { printf("%d", N); if (N == 30) abort(); }'
SWEEPS = "N=10..50,10:exe|cache={on,off}|metric m = mean / N", "N=1..5|expect console bytes=1"


def shard(number, out, *options):
    bystander("run", "s.suite", "--shard", number, "-o", out, *options)


def test_merged_shards_equal_one_run():
    write(SOURCE, *SWEEPS)
    run(out="whole", status=3)
    for number in "123":
        shard(f"{number}/3", number)
    assert [len(list(Path(name).glob("*/*.jsonl"))) for name in "123"] == [3, 2, 2]
    printed = bystander("merge", "3", "1", "2", "-o", "out", "--format", "csv", status=3).stdout
    assert contents("out") == contents("whole")
    assert printed == Path("whole/summary.csv").read_text()

    def refusal(*shards, out="new"):
        message = bystander("merge", *shards, "-o", out, status=2).stderr
        assert not Path("new").exists()
        return message

    assert "shards 1/3, 3/3 are missing" in refusal("2")
    shutil.copytree("2", "again")
    assert "shard 2/3 is repeated, as 2 and again" in refusal("1", "2", "again", "3")
    assert "whole is a whole run" in refusal("1", "whole")
    assert "--force" in refusal("1", "2", "3", out="out")
    assert "holds the shard" in refusal("1", "2", "3", "--force", out="2")
    Path("again/host.json").unlink()
    assert "again, shard 2/3, is unfinished" in refusal("1", "again", "3")
    assert "'shard'" in bystander("run", "s.suite", "-o", "2", "--resume", status=2).stderr
    write(SOURCE.replace("30", "31"), *SWEEPS)
    shard("3/3", "foreign")
    assert "foreign is a shard of another run" in refusal("1", "2", "foreign")
    for text in "0/3", "4/3", "3", "":
        assert "K/N" in bystander("run", "s.suite", "--shard", text, status=2).stderr


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def slurm(monkeypatch):
    """A cluster of this one machine, on loopback, with a key and a state of its own."""
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
    if not LONG or not shutil.which("slurmctld") or os.geteuid() != 0:
        pytest.skip("needs BYSTANDER_LONG=1, root, and slurmctld, slurmd, slurm-client and munge")
    host = socket.gethostname().split(".")[0]
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("Slurm listens on the host name's address, which is no loopback address here")
    with ExitStack() as stack:
        place = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        place.chmod(0o755)
        (place / "key").write_bytes(os.urandom(128))
        (place / "key").chmod(0o600)
        (place / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
            SlurmctldPort={free_port()}
            SlurmdPort={free_port()}
            SlurmUser={getpass.getuser()}
            AuthInfo=socket={place}/munge
            StateSaveLocation={place}/state
            SlurmdSpoolDir={place}/spool
            SlurmctldPidFile={place}/slurmctld.pid
            SlurmdPidFile={place}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerParameters=batch_sched_delay=0,sched_interval=1
            SlurmdParameters=config_overrides
            NodeName={host} NodeAddr=127.0.0.1 CPUs=3
            PartitionName=all Nodes={host} Default=YES
        """)
        monkeypatch.setenv("SLURM_CONF", str(place / "slurm.conf"))

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)

        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "-F", *(f"--{option}={place / name}" for option, name in files.items()))
        wait_for((place / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: "idle" in execute("sinfo", status=None).stdout)
        yield


@pytest.mark.usefixtures("slurm")
def test_a_killed_slurm_job_is_resumed():
    gate = Path("gate").absolute()
    Path("wait.sh").write_text(f"while [ $PARAM_N = 5 ] && [ -e '{gate}' ]; do sleep 0.1; done")
    write(LINEAR, "N=1..7|process=sh ./wait.sh")
    run(out="whole")
    gate.touch()
    command = ["run", "s.suite", "--slurm", "-j3", "-o", "o ut"]
    with subprocess.Popen([BYSTANDER, *command], stderr=subprocess.PIPE, text=True) as first:
        try:
            wait_for(lambda: len(list(Path("o ut.shards").glob("*/*/*.jsonl"))) == 6)
        finally:
            execute("scancel", "--signal=KILL", "--full", "--name=bystander")
            gate.unlink()
        assert "--resume" in first.stderr.read()
    assert first.returncode == 3
    assert "--resume" in bystander(*command, status=2).stderr
    bystander(*command, "--resume")
    assert contents("o ut") == contents("whole") and not Path("o ut.shards").exists()
