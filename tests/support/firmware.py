# SPDX-License-Identifier: Apache-2.0
"""Compiles test firmware for the reference SoC, which QEMU's `virt` runs too."""

from pathlib import Path

from . import ROOT
from .tool import execute

PREFIX = "riscv64-unknown-elf-"
TARGET = ROOT / "target"
START_UP = [TARGET / "crt0.S", TARGET / "console.c"]
LINKER_SCRIPT = TARGET / "link.ld"
# The ISA and flags of each built-in platform that has a simulator.
PLATFORMS = {
    "reference": ("rv32imc", []),
    "picorv32": ("rv32imc", ["-DSOC_PICORV32"]),
    "vexriscv-min": ("rv32i", ["-DSOC_VEXRISCV"]),
    "vexriscv": ("rv32im", ["-DSOC_VEXRISCV"]),
}


def gcc(*arguments, arch="rv32imc"):
    """Runs the cross compiler. The old ISA version includes Zicsr and still finds the libraries."""
    execute(f"{PREFIX}gcc", "-misa-spec=2.2", f"-march={arch}", "-mabi=ilp32", "-g", *arguments)


def clang(*arguments, arch="rv32imc"):
    """Runs Clang as a cross compiler, with freestanding headers only. -g3 records macros."""
    execute(
        "clang",
        "--target=riscv32-unknown-elf",
        f"-march={arch}",
        "-ffreestanding",
        "-g",
        *["-fdebug-macro"] * ("-g3" in arguments),
        *arguments,
    )


def build(folder, files, *flags, arch=None, compiler=gcc, start_up=True, platform="reference"):
    """Writes `files` (name to text) into `folder` and links them into fw.elf, which it returns.

    `compiler` takes the C files, GCC everything else. With `start_up`, the program is `main` on
    target/'s start-up and picolibc. Without, it has no library, and a file *.ld lays it out.
    """
    arch = arch or PLATFORMS[platform][0]
    flags = (*flags, *PLATFORMS[platform][1])
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    inputs = []
    for name, text in files.items():
        path = folder / name
        path.write_text(text)
        if path.suffix == ".ld":
            inputs.append(f"-T{path}")
        elif path.suffix == ".c" and compiler is not gcc:
            inputs.append(path.with_suffix(".o"))
            compiler(*flags, f"-I{TARGET}", "-c", path, "-o", inputs[-1], arch=arch)
        elif path.suffix != ".h":
            inputs.append(path)
    if start_up:
        inputs += ["--specs=picolibc.specs", "-nostartfiles", f"-T{LINKER_SCRIPT}", *START_UP]
    else:
        inputs.append("-nostdlib")
    elf = folder / "fw.elf"
    gcc(*flags, f"-I{TARGET}", *inputs, "-o", elf, arch=arch)
    return elf
