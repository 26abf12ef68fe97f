# SPDX-License-Identifier: Apache-2.0
"""A simulator never outlives `bystander`, and neither one's death loses what was traced."""

import os
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest

from support import firmware
from support.tool import BYSTANDER, HANG_SECONDS, by_name, execute, parse_csv

# It speaks only after many calls, so some of them have reached the host by then.
ENDLESS = """
#include <stdio.h>
__attribute__((noipa)) void step(void) {}
int main(void)
{
    for (int i = 0; i < CALLS; i++)
        step();
    for (;;)
        putchar('.');
}
"""


@contextmanager
def running(calls, *options):
    """Gives an endless `observe` that has begun to print, and a handle on its simulator."""
    elf = firmware.build(
        ".", {"main.c": ENDLESS}, "-O2", f"-DCALLS={calls}", firmware.TARGET / "console.c"
    )
    command = [BYSTANDER, "observe", elf, "-w", "step", "--for", "1h", "--format", "csv", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as host:
        try:
            while (said := host.stderr.read(1)) != ".":
                assert said, "bystander ended before the firmware spoke"
            (child,) = execute("pgrep", "-P", host.pid).stdout.split()
            handle = os.pidfd_open(int(child))
            yield host, handle
            assert select.select([handle], [], [], HANG_SECONDS)[0], "the simulator lives on"
            os.close(handle)
        finally:
            host.kill()


@pytest.mark.parametrize("sim", ["verilator", "ghdl"])
def test_kill_9_of_the_host_ends_the_simulator(sim):
    with running(1, "--sim", sim) as (host, _):
        host.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_terminals_group_ends_the_stream_whole(number):
    with running(100) as (host, _):
        os.killpg(host.pid, number)
        results, said = host.communicate(timeout=HANG_SECONDS)
    assert "interrupted" in said
    row = by_name(parse_csv(results))["step"]
    assert (row["calls"], row["unfinished"]) == ("100", "0")


def test_a_killed_simulator_is_named_and_its_trace_is_kept():
    calls = 100_000  # More than the simulator holds back, so that some are sent before it speaks.
    with running(calls) as (host, simulator):
        signal.pidfd_send_signal(simulator, signal.SIGKILL)
        results, said = host.communicate(timeout=HANG_SECONDS)
    assert host.returncode == 3
    assert "simulator was killed by signal 9" in said
    assert 0 < int(by_name(parse_csv(results))["step"]["calls"]) <= calls
