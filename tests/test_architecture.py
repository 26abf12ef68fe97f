# SPDX-License-Identifier: Apache-2.0
"""Data flows one way: each folder uses only what the table in docs/architecture.md allows."""

import re

from support import ROOT

C_SUFFIXES = {".c", ".h", ".cpp", ".S", ".inc"}


def read_table():
    """From each folder, in the table's order, to the folders that it may use."""
    allowed = {}
    text = (ROOT / "docs/architecture.md").read_text()
    for row in text.split("| folder |")[1].split("\n\n")[0].splitlines()[2:]:
        _, names, _, uses, _ = row.split("|")
        folders = re.findall("`(.*?)/`", names)
        usable = set(folders) | (set(allowed) if uses.strip() == "all" else set())
        for name in re.findall("`(.*?)/`", uses):
            above = {f for f in allowed if f in (name, f"host/{name}") or f.startswith(f"{name}/")}
            assert above, f"{names} uses {name}, which is not above it"
            usable |= above - ({"host/rtl"} if name == "rtl" else set())
        allowed |= {f: usable | ({"host"} if f.startswith("host/") else set()) for f in folders}
    return allowed


def folder_of(path, table):
    relative = path.resolve().relative_to(ROOT)
    depth = 2 if relative.parts[0] in ("host", "rtl") else 1
    folder = "/".join(relative.parent.parts[:depth])
    assert folder in table, f"docs/architecture.md has no row for {relative}"
    return folder


def sources(table, suffixes):
    tops = {folder.split("/")[0] for folder in table}
    return [path for top in tops for path in (ROOT / top).rglob("*") if path.suffix in suffixes]


def breaches(uses, table):
    assert len(uses) > 50
    return sorted(
        f"{user.relative_to(ROOT)} uses {used.resolve().relative_to(ROOT)}"
        for user, used in uses
        if folder_of(used, table) not in table[folder_of(user, table)]
    )


def test_includes():
    table = read_table()
    uses = [
        (path, base / name)
        for path in sources(table, C_SUFFIXES)
        for name in re.findall(r'^#\s*include ["<](.*)[">]', path.read_text(), re.MULTILINE)
        for base in (ROOT, path.parent)
        if (base / name).is_file()
    ]
    assert breaches(uses, table) == []


def test_vhdl_references():
    table = read_table()
    texts = {path: path.read_text().lower() for path in sources(table, {".vhd"})}
    homes = {
        unit: path
        for path, text in texts.items()
        for unit in re.findall(r"^(?:entity|package) (\w+) is", text, re.MULTILINE)
    }
    uses = [
        (path, homes[unit])
        for path, text in texts.items()
        for unit in re.findall(r"\bwork\.(\w+)", text)
        if unit in homes
    ]
    assert breaches(uses, table) == []
