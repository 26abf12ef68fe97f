# SPDX-License-Identifier: Apache-2.0
"""An image's functions and instructions as binutils see them, with no help from extract/."""

import re
from collections import defaultdict
from enum import Enum, auto
from typing import NamedTuple

from .firmware import PREFIX
from .tool import execute

INSTRUCTION = re.compile(r"^ *(\w+):\t(\w+) *\t(\S+)\t?(\S*)", re.MULTILINE)
SYMBOL = re.compile(r"^ *\d+: (\w+) +(\w+) (\w+) +\w+ +\w+ +\w+ (\S+)$", re.MULTILINE)
PICORV32_RETIRQ = "0400000b"


class Flow(Enum):
    """What an instruction does to the flow of control."""

    PLAIN = auto()
    BRANCH = auto()
    JUMP = auto()
    CALL = auto()
    RETURN = auto()
    TRAP_RETURN = auto()


class Instruction(NamedTuple):
    size_bytes: int
    flow: Flow
    mnemonic: str  # Never an alias, so `c.addi` and `addi` differ.


def risc_v_flow(bits, mnemonic, operands):
    """Classes an instruction by the ISA manual's rule: ra and t0 are the link registers."""
    words = re.split(r"[,()]", operands)
    if mnemonic == "mret" or bits == PICORV32_RETIRQ:
        return Flow.TRAP_RETURN
    if mnemonic in ("c.jal", "c.jalr") or (mnemonic in ("jal", "jalr") and words[0] != "zero"):
        return Flow.CALL
    if mnemonic in ("c.jr", "jalr") and {"ra", "t0"} & set(words):
        return Flow.RETURN
    if mnemonic in ("c.j", "c.jr", "jal", "jalr"):
        return Flow.JUMP
    return Flow.BRANCH if mnemonic.startswith(("b", "c.b")) else Flow.PLAIN


class Listing:
    """`code` maps addresses to Instructions, `symbols` names to addresses. `ends` and `names` map
    each function's address to its end and to its names, of which it has several if aliased."""

    def __init__(self, elf):
        text = execute(f"{PREFIX}objdump", "-d", "-Mno-aliases", elf).stdout
        self.code = {
            int(address, 16): Instruction(
                len(bits) // 2, risc_v_flow(bits, mnemonic, operands), mnemonic
            )
            for address, bits, mnemonic, operands in INSTRUCTION.findall(text)
        }
        text = execute(f"{PREFIX}readelf", "-hsW", elf).stdout
        self.entry = int(re.search(r"Entry point address: *(\w+)", text)[1], 16)
        self.symbols, self.ends, self.names = {}, {}, defaultdict(list)
        for value, size, kind, name in SYMBOL.findall(text):
            address = self.symbols[name] = int(value, 16)
            if kind == "FUNC":
                self.ends[address] = max(self.ends.get(address, 0), address + int(size, 0))
                self.names[address].append(name)

    def enters(self, origin, target):
        """Whether `target` starts a function that does not hold `origin`."""
        return target in self.ends and not target <= origin < self.ends[target]
