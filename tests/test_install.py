# SPDX-License-Identifier: Apache-2.0
"""An installation stands alone, and firmware projects find it. fresh_machine.sh goes further."""

import textwrap
from pathlib import Path

import pytest

from support import BUILD, ROOT
from support.tool import BYSTANDER, by_name, execute, parse_csv

MAIN = """
#include <kernel/kernel.h>
#include <on_chip.h>
#include <soc.h>
#include <stdio.h>

volatile int sum;
__attribute__((noinline)) void step(int i) { sum += i; }

int main(void)
{
    for (int i = 0; i < 7; i++)
        step(i);
    printf("sum %d\\n", sum);
    return bystander_chip_start(SOC_OBSERVER) != BYSTANDER_CHIP_NO_TABLE ||
           bystander_points_load(SOC_OBSERVER) != BYSTANDER_CHIP_NO_TABLE;
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation, moved after it was made, of the build that owns the simulators."""
    build = (BUILD / "lib").resolve().parent
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("BYSTANDER_DATA_FROM is not a whole build folder")
    folder = tmp_path_factory.mktemp("installed")
    # All is in this component. Naming it spares the manifest of a real installation.
    execute("cmake", "--install", build, "--prefix", folder / "first", "--component", "Unspecified")
    return (folder / "first").rename(folder / "a new place")


def from_the_manual(first_words):
    """The indented block of docs/installing.md that begins so."""
    text = (ROOT / "docs/installing.md").read_text()
    return textwrap.dedent(text[text.index(f"    {first_words}") :].split("\n\n")[0]) + "\n"


def configure_firmware(prefix, project, **how):
    Path("my firmware").mkdir()
    Path("my firmware/main.c").write_text(MAIN)
    Path("my firmware/CMakeLists.txt").write_text(project)
    # The package must record the macros by itself.
    toolchain = from_the_manual("set(CMAKE_SYSTEM_NAME").replace(" -g3", "")
    Path("my firmware/rv32.cmake").write_text(toolchain)
    options = ["--toolchain", "rv32.cmake", f"-DCMAKE_PREFIX_PATH={prefix}"]
    return execute("cmake", "-S", "my firmware", "-B", "out", *options, **how)


def test_it_runs_a_new_suite_under_both_simulators(prefix):
    program = prefix / "bin/bystander"
    rows = parse_csv(execute(program, "doctor", "--format", "csv").stdout)
    assert Path(next(r for r in rows if r["check"] == "data")["detail"]) == prefix / "lib/bystander"
    execute(program, "init", "my suite")
    suite = Path("my suite/bench.suite")
    suite.write_text(suite.read_text().replace("16..256,*2", "{2}").replace("expect crc", ";"))
    for sim in ("verilator", "ghdl"):
        execute(program, "run", suite, "--sim", sim, "-o", sim)
    summary = Path("verilator/summary.csv").read_text()
    assert summary == Path("ghdl/summary.csv").read_text()
    assert [row["samples"] for row in parse_csv(summary)] == ["5", "5"]


def test_it_has_all_that_the_program_may_ask_for(prefix):
    def files(folder):
        return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}

    for_tests = {"reference-bare", "picorv32-bare", "board-pins"}
    for_benchmarks = {"reference-vcd", "vcd-calls", "picorv32-lean"}
    left_out = files(BUILD / "lib/bystander") - files(prefix / "lib/bystander")
    assert left_out <= {f"sim/{name}" for name in for_tests | for_benchmarks}
    assert not [path for path in prefix.rglob("*") if path.is_symlink()]
    assert (prefix / "share/man/man1/bystander.1").stat().st_size > 0


def test_a_firmware_project_finds_it(prefix):
    others = "Bystander::monitors Bystander::points Bystander::kernel Bystander::headers"
    project = from_the_manual("cmake_minimum_required")
    configure_firmware(prefix, f"{project}target_link_libraries(fw.elf PRIVATE {others})\n")
    done = execute("cmake", "--build", "out", "--target", "timing")
    assert "sum 21" in done.stdout + done.stderr
    stats = execute(BYSTANDER, "stats", "out/fw.trace", "--format", "csv").stdout
    assert by_name(parse_csv(stats))["step"]["calls"] == "7"
    assert "__riscv 1" in execute("readelf", "--debug-dump=macro", "out/fw.elf").stdout


def test_a_project_without_assembly_is_told_so(prefix):
    project = from_the_manual("cmake_minimum_required").replace(" C ASM)", " C)")
    assert "need ASM" in configure_firmware(prefix, project, status=1).stdout


def test_the_systems_libdwarf_is_never_loaded():
    """Debian 12 and 13 give one name to two interfaces."""
    needed = execute("readelf", "--dynamic", BYSTANDER).stdout
    assert "libelf" in needed
    assert "libdwarf" not in needed


def test_nothing_is_written_to_a_shared_data_folder():
    shared = Path("other/lib/bystander/sim/reference-verilator").resolve()
    shared.parent.mkdir(parents=True)
    shared.write_text("another build's")
    before = sorted(Path("other").rglob("*"))
    configure = ["cmake", "-G", "Ninja", "-S", ROOT, "-B", "mine", "-DBUILD_TESTING=OFF"]
    sharing = f"-DBYSTANDER_DATA_FROM={Path('other').resolve()}"

    execute(*configure, sharing)
    assert Path("mine/lib/bystander/sim/reference-verilator").samefile(shared)
    execute("cmake", "--build", "mine", "--target", "clean")
    refused = execute("cmake", "--install", "mine", "--prefix", "none", status=1)
    assert "no simulators" in refused.stderr

    execute(*configure, "-DBYSTANDER_DATA_FROM=")
    assert not Path("mine/lib").is_symlink()
    assert Path("mine/lib/bystander/target/crt0.S").exists()
    assert "of its own" in execute(*configure, sharing, status=1).stderr
    assert sorted(Path("other").rglob("*")) == before
    assert shared.read_text() == "another build's"
