# SPDX-License-Identifier: Apache-2.0
"""Runs a program on QEMU, and makes a dump of its retirement port and its data bus. Each access
comes from objdump's text for an instruction, and from QEMU's registers before and after it."""

import re

from . import qemu, waves
from .tool import execute

LINE = re.compile(
    r"^ *(\w+):\t([0-9a-f ]+?) *\t(\S+)[ \t]*([^@!#\n]*(?:[!#][^\s][^@\n]*|!$)?)", re.M
)
MASK = 0xFFFFFFFF
SIZES = {"b": 1, "h": 2, "w": 4, "": 4}


def _sparc_state(text):
    state = {}
    for group, words in re.findall(r"^%([goli])0-\d: (.*(?:\n%\w4-7: .*)?)", text, re.M):
        found = re.findall(r"\b[0-9a-f]{8}\b", words)
        state |= {f"{group}{n}": int(word, 16) for n, word in enumerate(found)}
    return state | {"sp": state["o6"], "fp": state["i6"], "pc": int(text.split()[1], 16)}


def _sparc(mnemonic, operands, before, after):
    found = re.fullmatch(r"(ld|st|clr)[us]?([bhd]?)", mnemonic)
    if not found or "[" not in operands:
        return
    terms = re.search(r"\[(.*)\]", operands)[1].split("+")
    address = sum(before[t.strip()[1:]] if "%" in t else int(t, 0) for t in terms)
    name = (re.findall(r"%(\w+)", re.sub(r"\[.*\]", "", operands)) or ["g0"])[0]
    names = [name, f"{name[0]}{int(name[1]) + 1}"] if found[2] == "d" and name[1].isdigit() else []
    names = names or ([name, "i7"] if found[2] == "d" else [name])
    for n, each in enumerate(names):
        write = found[1] != "ld"
        yield write, address + 4 * n, SIZES.get(found[2], 4), (before if write else after)[each]


def _thumb_state(text):
    state = {f"r{int(n)}": int(word, 16) for n, word in re.findall(r"R(\d\d)=(\w+)", text)}
    aliases = zip(("sl", "fp", "ip", "sp", "lr", "pc"), range(10, 16), strict=True)
    flags = int(re.search(r"PSR=(\w+)", text)[1], 16) >> 28
    return state | {name: state[f"r{n}"] for name, n in aliases} | {"flags": flags}


def _holds(condition, flags):
    n, z, c, v = (flags >> bit & 1 for bit in (3, 2, 1, 0))
    truths = {"eq ne": z, "cs cc": c, "mi pl": n, "vs vc": v, "hi ls": c and not z}
    truths |= {"ge lt": n == v, "gt le": n == v and not z}
    return all(
        bool(t) == pair.startswith(condition)
        for pair, t in truths.items()
        if condition in pair.split()
    )


def _thumb(mnemonic, operands, before, after):
    pattern = r"(push|pop|ldm|stm|ldr|str)(ia|db|s?[bh]|d|)"
    pattern += r"(eq|ne|cs|cc|mi|pl|v[sc]|hi|l[ste]|g[et]|)(\.w)?"
    found = re.fullmatch(pattern, mnemonic)
    if not found or not _holds(found[3], before["flags"]) or "[pc" in operands:
        return  # Code is read on a bus of its own.
    write = found[1] in ("push", "stm", "str")
    if "{" in operands:
        names = re.findall(r"\w+", operands.partition("{")[2])
        down = found[1] == "push" or found[2] == "db"
        address = before[re.match(r"\w*", operands)[0] or "sp"] - 4 * len(names) * down
    else:
        names = re.findall(r"\w+", operands.partition("[")[0])
        base, *rest = re.search(r"\[(.*)\]", operands)[1].split(", ")
        address = before[base]
        if rest and rest[0].startswith("#"):
            address += int(rest[0][1:], 0)
        elif rest:
            address += before[rest[0]] << (int(rest[1][-1]) if rest[1:] else 0)
    for n, name in enumerate(names):
        value = (before if write else after)[name] | (name == "pc")
        yield write, address + 4 * n, SIZES.get(found[2][-1:], 4) if found[2] != "db" else 4, value


def _riscv_state(text):
    state = {name: int(word, 16) for name, word in re.findall(r"x\d+/(\w+) +(\w+)", text)}
    return state | {"pc": int(text.split()[1], 16)}


def _riscv(mnemonic, operands, before, after):
    if found := re.fullmatch(r"([ls])([bhwd])u? (\w+),(-?\d+)\((\w+)\)", f"{mnemonic} {operands}"):
        write, address = found[1] == "s", before[found[5]] + int(found[4])
        value = (before if write else after)[found[3]]
        for n in range(1 + (found[2] == "d")):
            yield write, address + 4 * n, SIZES.get(found[2], 4), value >> 32 * n


READERS = {
    "sparcv8": (r"^(?=pc: )", _sparc_state, _sparc),
    "thumb": (r"^(?=R00=)", _thumb_state, _thumb),
    "rv64": (r"^(?= pc  )", _riscv_state, _riscv),
}
SPARC_TRAPS = (0x40000050, 0x40000060)


def _aligned(accesses):
    """A Cortex-M3 makes several transfers of an access that is not aligned."""
    for write, address, size_bytes, value in accesses:
        sizes = {0: [size_bytes], 2: [2, 2]}.get(
            address % size_bytes, [1, 2, 1][:: 1 + (size_bytes == 2)]
        )
        for n, size in enumerate(sizes):
            done = sum(sizes[:n])
            yield write, address + done, size, value >> 8 * done


def dump(name, isa, elf, first, last):
    """The text of a VCD from address `first` to `last`. An instruction retires after its access."""
    log = elf.with_suffix(".log")
    logging = (*qemu.one_instruction_at_a_time(), "-d", "nochain,cpu", "-D", log)
    execute(*isa["qemu"].split(), "-display", "none", "-kernel", elf, *logging, timeout=120)
    start, read_state, accesses = READERS[name]
    states = [read_state(text) for text in re.split(start, log.read_text(), flags=re.M)[1:]]
    pcs = [state["pc"] for state in states]
    states = states[pcs.index(first) : pcs.index(last) + 3]
    text = execute(isa["tools"] + "objdump", "-dz", elf).stdout
    code = {int(found[0], 16): (found[2], found[3].strip()) for found in LINE.findall(text)}
    rows = []  # retires, pc, htrans, haddr, hwrite, hsize, data of the cycle before
    for before, after in zip(states, states[1:], strict=False):
        moved = [] if after["pc"] in SPARC_TRAPS else accesses(*code[before["pc"]], before, after)
        for write, address, size_bytes, value in _aligned(moved):
            lane = 4 - size_bytes - address % 4 if name == "sparcv8" else address % 4
            data = (value & (1 << 8 * size_bytes) - 1) << 8 * lane & MASK
            rows.append((0, 0, 2, address & MASK, int(write), size_bytes // 2, 0))
            rows.append((0, 0, 0, 0, 0, 0, data))
        rows.append((1, before["pc"], 0, 0, 0, 0, 0))
    valid, pc, htrans, haddr, hwrite, hsize, data = zip(*rows, strict=True)
    ones = [1] * len(rows)
    signals = {"retire_valid": (1, valid), "retire_pc": (32, pc), "htrans": (2, htrans)}
    signals |= {"haddr": (32, haddr), "hwrite": (1, hwrite), "hsize": (3, hsize)}
    signals |= {"hready": (1, ones), "hprot": (4, ones), "hwdata": (32, data), "hrdata": (32, data)}
    return waves.dump({f"tb.{key}": column for key, column in signals.items()})
