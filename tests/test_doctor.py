# SPDX-License-Identifier: Apache-2.0
"""`doctor` passes on a whole installation, and names the package for each thing taken from it."""

import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT
from support.tool import BYSTANDER, execute, parse_csv, table

GCC = "riscv64-unknown-elf-gcc"
PROGRAMS = {
    GCC: ("compiler", "gcc-riscv64-unknown-elf"),
    "gnuplot": ("gnuplot", "gnuplot-nox"),
    "ghdl": ("rtl", "ghdl"),
    "cmake": ("rtl", "cmake"),
}


def failures(*options, program=BYSTANDER, **how):
    """The rows of the checks that fail, by name."""
    done = execute(program, "doctor", "--format", "csv", *options, status=3, **how)
    return {row["check"]: row for row in parse_csv(done.stdout) if row["result"] != "ok"}


def packages(row):
    assert row["remedy"].startswith("apt install ")
    return row["remedy"].split()[2:]


def path_without(*missing):
    folder = Path("programs").resolve()
    folder.mkdir()
    for program in {*PROGRAMS, "dirname"} - set(missing):
        (folder / program).symlink_to(shutil.which(program))
    return folder


@pytest.fixture
def copy():
    """The program and the data folder of an installation that may be spoilt."""
    prefix = Path("a new place").resolve()
    data = shutil.copytree(BUILD / "lib/bystander", prefix / "lib/bystander")
    (prefix / "bin").mkdir()
    return shutil.copy(BYSTANDER, prefix / "bin"), data


def test_it_passes_here():
    results = {row["check"]: row["result"] for row in table("doctor")}
    assert set(results.values()) == {"ok"}
    assert {"verilator", "ghdl", "compiler", "library", "firmware"} <= set(results)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_missing_program(program):
    check, package = PROGRAMS[program]
    failed = failures(env={"PATH": path_without(program)})
    assert package in packages(failed.pop(check))
    # The GHDL simulator needs GHDL only where it was built with the mcode back end.
    assert set(failed) <= {program} & {"ghdl"}


def test_a_missing_c_library():
    folder = path_without(GCC)
    (folder / GCC).write_text(
        f'#!/bin/bash\nexec {shutil.which(GCC)} "${{@/picolibc.specs/absent.specs}}"\n'
    )
    (folder / GCC).chmod(0o755)
    failed = failures(env={"PATH": folder})
    assert list(failed) == ["library"]
    assert packages(failed["library"]) == ["picolibc-riscv64-unknown-elf"]


@pytest.mark.parametrize(
    ("compiler", "package"),
    [
        ("arm-none-eabi-gcc", "gcc-arm-none-eabi"),
        ("sparc64-linux-gnu-gcc", "gcc-sparc64-linux-gnu"),
        ("clang", "clang"),
    ],
)
def test_another_platforms_compiler(compiler, package):
    text = (ROOT / "sim/platforms/reference.platform").read_text()
    Path("other.platform").write_text(text.replace(GCC, compiler))
    failed = failures("--platform", "other.platform", env={"PATH": path_without()})
    assert package in packages(failed["compiler"])


@pytest.mark.parametrize(
    ("file", "check"),
    [
        ("sim/reference-verilator", "verilator"),
        ("sim/ghdl/libghdl-harness.so", "ghdl"),
        ("rtl/observer.vhd", "data"),
        ("target/crt0.S", "firmware"),
    ],
)
def test_a_missing_file_of_our_own(copy, file, check):
    program, data = copy
    (data / file).unlink()
    failed = failures(program=program)
    assert list(failed) == [check]
    assert Path(file).name in failed[check]["detail"]
    assert "./bootstrap install" in failed[check]["remedy"]


def test_a_simulator_that_needs_ghdl_to_start(copy):
    program, data = copy
    (data / "sim/ghdl/ghdl_top").unlink(missing_ok=True)
    shutil.copy(ROOT / "sim/ghdl/ghdl_top.vhd", data / "sim/ghdl")
    failed = failures(program=program, env={"PATH": path_without("ghdl")})["ghdl"]
    assert "not found" in failed["detail"]
    assert "ghdl" in packages(failed)


def test_a_core_that_was_not_there_to_be_built(copy):
    program, data = copy
    stand_in = data / "sim/picorv32-verilator"
    text = (ROOT / "sim/guests/absent.sh.in").read_text()
    stand_in.write_text(text.replace("@package@", "pythondata-cpu-picorv32"))
    failed = failures("--platform", "picorv32", program=program)["verilator"]
    assert "pythondata-cpu-picorv32" in failed["detail"]
    assert failed["remedy"].startswith("./bootstrap cores")
