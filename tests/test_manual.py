# SPDX-License-Identifier: Apache-2.0
"""Runs the commands that README.md and docs/ show, and holds their names and links to the product.

Each page is followed from top to bottom in a folder of its own, as a reader would. A block is
taken for commands unless a table below says otherwise, so a new one is run or fails the test.
A command must exit with 0, or with N if its comment says "exits with N".
"""

import contextlib
import functools
import os
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from support import BUILD, LONG, ROOT
from support.cable import Cable
from support.pages import PAGES, Page, commands_of
from support.props import Props
from support.tool import bystander, execute

# These tables name a block or a command by its page and its first words.
FILES = {  # The block is saved under this name before the page's commands run.
    ("on-chip", "budget:"): "chip.rules",
    ("reference-soc", "#include"): "main.c",
    ("replay", "isa ="): "soc.platform",
    ("rules", "budget:"): "flight.rules",
    ("scheduling", "task,"): "tasks.csv",
    ("suites", "; copy.suite"): "copy.suite",
    ("suites", "/* copy.c"): "copy.c",
    ("wcet", "task,"): "tasks.csv",
}
OUTPUTS = {  # An earlier command of the page prints these lines. Figures vary with the compiler.
    ("boards", "bystander: the link's load"),
    ("observing", "Elapsed cycles"),
    ("selectors", "#Address"),
    ("simulators", "ending="),
    ("suites", "memcpy.aligned"),
    ("tasks", "name "),
}
OTHER_BLOCKS = {  # The test that takes the block from the page, or why none does.
    ("architecture", "suite ->"): "a diagram",
    ("boards", "load = openocd"): "it needs a physical board",
    ("gating", "on: [pull_request]"): "tests/test_compare.py::test_the_recipes_in_the_manual",
    ("gating", "timing:"): "tests/test_compare.py::test_the_recipes_in_the_manual",
    ("installing", "cmake_minimum_required"): "tests/test_install.py::from_the_manual",
    ("installing", "set(CMAKE_SYSTEM_NAME"): "tests/test_install.py::from_the_manual",
    ("observer", "bus tap --"): "a diagram",
    ("observer", "08 7f"): "two records, as bytes",
    ("platforms", "[setting"): "tests/test_manual.py::test_the_parts_of_a_platform_file",
    ("replay", "signals ="): "tests/test_manual.py::test_the_parts_of_a_platform_file",
    ("suites", "begin variant"): "tests/test_manual.py::test_the_parts_of_a_suite",
    ("suites", "metric "): "tests/test_manual.py::test_the_parts_of_a_suite",
    ("suites", "expect "): "tests/test_manual.py::test_the_parts_of_a_suite",
    ("suites", "initialization()"): "pseudo-code",
    ("wcet", "_Pragma"): "a fragment of C",
    ("your-soc", "guest_simulator("): "a line for the build, like those of the built-in cores",
}
GUIDE = "your-soc"  # tests/test_guide.py follows all of its fenced blocks.
ON_PINS = "tests/test_guide.py::test_a_board_that_holds_its_firmware_gives_the_same"
OTHER_COMMANDS = {  # What else runs the command, or why nothing does. A page of None is any.
    (None, "./bootstrap test"): ".ci/run",
    (None, "./bootstrap demo"): "tests/fresh_machine.sh",
    (None, "./bootstrap install"): "tests/fresh_machine.sh",
    (None, "./bootstrap bench"): "it is the benchmarks",
    ("boards", "boards/ulx3s/build"): "tests/bench/bench_bitstream.py",
    ("boards", "openFPGALoader"): "it needs a physical board",
    ("wcet", "BYSTANDER=build/bystander target"): "tests/test_wcet_study.py::test_the_script_runs",
    (GUIDE, "bystander doctor --platform observer/"): ON_PINS,
    (GUIDE, "bystander observe fw.elf -w control --for 2s"): ON_PINS,
}
# Only these programs are run, so that no example installs anything or reaches another machine.
PROGRAMS = {"bystander", "build/bystander", "riscv64-unknown-elf-gcc", "qemu-system-riscv32"}
PROGRAMS |= {"build/lib/bystander/sim/reference-verilator", "cat"}
SLOW_PROGRAMS = {"ghdl", "yosys"}  # They run with BYSTANDER_LONG=1.
PORTS = {"/dev/ttyUSB0": "terminal", "lab-pc:2000": "tcp"}  # Each becomes a simulated board.
WRITES = {"-o", "--save", "--junit", ">"}
FOREIGN_OPTIONS = {"--icf", "--oslib", "--limit", "--link"}  # A linker's, and the simulators'.
SOURCE_PATH = re.compile(r"(boards|extract|host|rtl|sim|target|tests)/[a-z\d_./-]*( |$)")

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def entry(table, page, text):
    """The key of `table` that names this block or command, if there is one."""
    return next((k for k in table if k[0] in (None, page.name) and text.startswith(k[1])), None)


def figures_hidden(text):
    return [" ".join(re.sub(r"\b\d[\da-fx.]*", "#", line).split()) for line in text.splitlines()]


class Reader:
    """Someone who tries one page, in a folder that stands for the checkout."""

    def __init__(self, page, store):
        self.page, self.props, self.printed = page, Props(page.name, store), ""
        Path("build").symlink_to(BUILD)
        for folder in ("rtl", "target"):
            shutil.copytree(ROOT / folder, folder)

    def follow(self):
        followed = self.page.fenced if self.page.name == GUIDE else []
        blocks = [block for block in self.page.blocks if block not in followed]
        for block in blocks:
            if key := entry(FILES, self.page, block):
                Path(FILES[key]).write_text(block)
        for block in blocks:
            if entry(OUTPUTS, self.page, block):
                missing = set(figures_hidden(block)) - set(figures_hidden(self.printed))
                assert not missing, f"it printed only:\n{self.printed}"
            elif not entry(FILES | OTHER_BLOCKS, self.page, block):
                for command in commands_of(block):
                    if not entry(OTHER_COMMANDS, self.page, command):
                        self._run(command)

    def _run(self, command):
        words = shlex.split(command, comments=True)
        assert words and words[0] in PROGRAMS | SLOW_PROGRAMS, f"no test runs this: {command}"
        unquoted = re.sub(r"'.*?'|#.*", "", command)
        assert not re.search(r"[;|&`]|--slurm|--port=", unquoted), f"no test runs this: {command}"
        if words[0] in SLOW_PROGRAMS and not LONG:
            return
        stated = re.search(r"#.*exits with (\d)", command)
        with contextlib.ExitStack() as cables:
            for before, word in pairwise(words):
                if before == "--port":
                    cable = cables.enter_context(Cable(tcp=PORTS[word] == "tcp"))
                    command = command.replace(word, cable.port)
                elif before not in WRITES:
                    self.props.provide(word)
            path = {"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}
            done = execute("bash", "-c", command, env=path, status=int(stated[1]) if stated else 0)
        self.printed += done.stdout + done.stderr
        for before, word in pairwise(words):
            assert before not in WRITES or Path(word).exists(), f"{command} wrote no {word}"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("props")


@each_page
def test_its_commands_run(page, store):
    if page.blocks:
        Reader(page, store).follow()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("    frobnicate fw.elf", "no test runs this"),
        ("```sh\n./bootstrap test\nfrobnicate\n```", "no test runs this"),
        ("    bystander --version; true", "no test runs this"),
        ("    bystander --version\n    bystander stats none.trace", "exited with 2"),
        ("    bystander --version # exits with 1", "exited with 0"),
        ("    bystander --version\n\nprints\n\n    name calls", "it printed only"),
    ],
)
def test_a_wrong_example_is_caught(text, complaint, store):
    with pytest.raises(AssertionError, match=complaint):
        Reader(Page(Path("tasks.md"), f"# Title\n\n{text}\n"), store).follow()


def test_the_tables_here_are_current():
    for name, first_words in (*FILES, *OUTPUTS, *OTHER_BLOCKS, *OTHER_COMMANDS):
        pages = [PAGES[name]] if name else PAGES.values()
        texts = [text for page in pages for b in page.blocks for text in commands_of(b)]
        assert any(text.startswith(first_words) for text in texts), (name, first_words)
    for place in (OTHER_BLOCKS | OTHER_COMMANDS).values():
        if " " not in place and "/" in place:
            file, _, function = place.partition("::")
            assert (f"def {function}(" if function else "") in (ROOT / file).read_text(), place


def test_the_parts_of_a_suite(store):
    page, props = PAGES["suites"], Props("suites", store)
    parts = "".join(map(page.block, ("begin variant", "metric ", "expect ")))
    suite = Path(props.provide("copy.suite"))
    suite.write_text(suite.read_text().replace("code=copy\n", f"code=copy\n{parts}"))
    shutil.copy(ROOT / "sim/platforms/reference.platform", "my_soc.platform")
    assert "other_core" in bystander("run", suite, "--dry-run").stdout


def test_the_parts_of_a_platform_file(store):
    parts = [("replay", "isa ="), ("replay", "signals ="), ("platforms", "[setting")]
    Path("p.platform").write_text("".join(PAGES[page].block(words) for page, words in parts))
    elf = Props("replay", store).provide("fw.elf")
    command = ("points", elf, "control", "-o", "t.c", "--platform", "p.platform", "--set")
    # This image cannot take a table, which shows only after the platform has been used.
    assert "no room" in bystander(*command, "wait_states=255", status=2).stderr
    assert "255" in bystander(*command, "wait_states=256", status=2).stderr


@functools.cache
def options_of(*command):
    return {*re.findall(r"(?<![\w-])--?[a-z][\w-]*", bystander(*command, "--help").stdout)}


@functools.cache
def commands():
    return re.findall(r"^  (\w+)  +[A-Z]", bystander("--help").stdout, re.M)


def options_in(text):
    return {*re.findall(r"(?<!\S)(?:--[a-z][\w-]*|-[a-z]\b)", text)}


@each_page
def test_its_commands_and_options_exist(page):
    """This reaches the inline ones, and those that other tests run."""
    every_option = FOREIGN_OPTIONS.union(*map(options_of, commands()))
    usage = execute(ROOT / "bootstrap", "--help").stdout
    lines = [line.split("#")[0] for block in page.blocks for line in commands_of(block)]
    for text in page.spans + lines:
        if found := re.match(r"(?:source <\(|build/)?bystander (\w*)([^|)]*)", text):
            command = [] if found[1] in ("", "COMMAND") else [found[1]]
            assert {*command} <= {*commands()}, text
            assert options_in(found[2]) <= options_of(*command), text
        elif found := re.match(r"\./bootstrap (\w+)(.*)", text):
            assert f"\n  {found[1]} " in usage, text
            for name in re.findall(r"\b[a-z]+", found[2]) if found[1] == "bench" else []:
                assert (ROOT / f"tests/bench/bench_{name}.py").exists(), text
        elif (first := text.split(" ")[0]) in commands():
            assert options_in(text) <= options_of(first), text
        elif text.startswith("--") and text in page.spans:
            assert options_in(text) <= every_option, text


def test_every_option_is_in_the_manual():
    text = " ".join(text for page in PAGES.values() for text in page.spans + page.blocks)
    short_forms = {"--output", "--watch", "--jobs", "-n", "-h"}
    for command in commands():
        assert options_of(command) - short_forms <= options_in(text), command


@each_page
def test_its_links_and_paths_lead_somewhere(page):
    assert len({*page.anchors}) == len(page.anchors), "two headings are the same"
    for link in page.links:
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        assert target.exists(), link
        assert not anchor or anchor in PAGES[target.stem].anchors, link
    for span in page.spans:
        if found := SOURCE_PATH.match(span):
            assert (ROOT / found[0].strip()).exists(), span


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/([\w-]+)\.md\)", PAGES["README"].path.read_text(), re.M)
    assert sorted(listed) == sorted(PAGES.keys() - {"README"})
