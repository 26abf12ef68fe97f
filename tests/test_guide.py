# SPDX-License-Identifier: Apache-2.0
"""Follows docs/your-soc.md: saves the files that it shows, and runs its commands."""

import os
import re
import shutil
import sys
from pathlib import Path

import pythondata_cpu_picorv32

from support import BUILD, ROOT
from support.tool import by_name, execute, parse_csv

# A fenced block, and the file name that ends the sentence before it, if there is one.
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
# The example's RAM answers in the cycle after each request, so these are its fetches' handshakes.
MONITOR = """
module monitor;
    integer cycle = 0;
    always @(posedge soc.clk) begin
        cycle <= cycle + 1;
        if (soc.arvalid && soc.arprot[2]) $display("fetch %0d %0d", cycle, soc.araddr);
    end
endmodule
"""


def times_by_the_bus(folder):
    """Each call's cycles: from the fetch of `control` to the next fetch back in `_start`."""
    (folder / "monitor.v").write_text(MONITOR)
    execute(
        "iverilog", "-s", "soc", "-s", "monitor", "soc.v", "monitor.v", "picorv32.v", cwd=folder
    )
    fetches = re.findall(r"fetch (\d+) (\d+)", execute("vvp", "a.out", cwd=folder).stdout)
    symbols = execute("riscv64-unknown-elf-nm", folder / "fw.elf").stdout
    control = int(re.search(r"(\w+) T control", symbols)[1], 16)
    times, entered = [], None
    for cycle, address in ((int(cycle), int(address)) for cycle, address in fetches):
        if address == control:
            entered = cycle
        elif address < control and entered is not None:
            times.append(cycle - entered)
            entered = None
    return times


def test_the_guide_leads_to_exact_timings(tmp_path):
    shutil.copy(Path(pythondata_cpu_picorv32.data_location) / "picorv32.v", tmp_path)
    path = os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]])
    homes = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], tmp_path / "home")
    shell = {"cwd": tmp_path, "env": {"PATH": path, **homes}}
    commands = []
    for name, language, text in BLOCK.findall((ROOT / "docs" / "your-soc.md").read_text()):
        if language == "sh":
            execute("sh", "-ec", text, **shell)
            commands += text.splitlines()
        else:
            (tmp_path / name).write_text(text)

    (replay,) = (command for command in commands if command.startswith("bystander replay"))
    rows = by_name(parse_csv(execute("sh", "-c", f"{replay} --format csv", **shell).stdout))
    times = times_by_the_bus(tmp_path)
    found = [int(rows["control"][column]) for column in ("calls", "min", "max", "total")]
    assert found == [10, min(times), max(times), sum(times)]
    assert rows["level"]["writes"] == "55"
