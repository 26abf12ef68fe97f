# SPDX-License-Identifier: Apache-2.0
"""Reads the manual: each page's blocks, inline code, headings and links."""

import re
import textwrap

from . import ROOT

FENCED = r"^ *```.*\n(?P<fenced>(?:.*\n)*?) *```\n"
INDENTED = r"(?<=\n\n)(?P<indented>(?:(?:    |\t).*\n)+)"
BLOCK = re.compile(f"{FENCED}|{INDENTED}", re.M)


class Page:
    def __init__(self, path, text=None):
        self.path, self.name = path, path.stem
        text = (text or path.read_text()) + "\n"
        self.blocks = [textwrap.dedent(m["fenced"] or m["indented"]) for m in BLOCK.finditer(text)]
        self.fenced = [m["fenced"] for m in BLOCK.finditer(text) if m["fenced"]]
        prose = BLOCK.sub("", text)
        spans = re.findall(r"`([^`]+)`", prose)
        self.spans = [" ".join(span.replace(r"\|", "|").split()) for span in spans]
        self.links = re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]+`", "", prose))
        headings = re.findall(r"^#+ (.*)", prose, re.M)
        self.anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

    def block(self, first_words):
        (text,) = (text for text in self.blocks if text.startswith(first_words))
        return text


def commands_of(block):
    """A command to a line, unless a backslash continues it; comments stay."""
    return [line for line in re.sub(r"\\\n *", "", block).splitlines() if line.strip()]


PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = {path.stem: Page(path) for path in PATHS}
