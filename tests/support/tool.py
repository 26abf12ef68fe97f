# SPDX-License-Identifier: Apache-2.0
"""Runs `bystander` and other programs as a user would, and reads their tables."""

import csv
import io
import os
import shlex
import subprocess

from . import BUILD

BYSTANDER = BUILD / "bystander"
HANG_SECONDS = 600  # Only to end a hang: no test may depend on wall time.


def execute(*command, status=0, env=None, **options):
    """Runs a program and insists on its exit status, unless that is None. `env` adds variables."""
    command = [str(word) for word in command]
    options = {"text": True, "errors": "replace", "timeout": HANG_SECONDS, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    done = subprocess.run(command, capture_output=True, env=variables, check=False, **options)
    assert status in (None, done.returncode), (
        f"{shlex.join(command)}\nexited with {done.returncode}, not {status}\n"
        f"{done.stdout[-1000:]}{done.stderr[-3000:]}"
    )
    return done


def bystander(*arguments, env=None, **options):
    """Runs the product; see `execute`. A misuse of GLib, which would only be logged, ends it."""
    env = {"G_DEBUG": "fatal-criticals", **(env or {})}
    return execute(BYSTANDER, *arguments, env=env, **options)


def parse_csv(text):
    """Rows as dictionaries of strings."""
    return list(csv.DictReader(io.StringIO(text)))


def table(*arguments, **options):
    """The rows that a command prints with --format csv."""
    return parse_csv(bystander(*arguments, "--format", "csv", **options).stdout)


def by_name(rows):
    """Rows by their `name`, which must not repeat."""
    named = {row["name"]: row for row in rows}
    assert len(named) == len(rows), "two rows share a name"
    return named


def watching(*selectors):
    """The options that watch these selectors."""
    return [word for selector in selectors for word in ("-w", selector)]


def setting(**settings):
    """The options that choose these platform settings."""
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def link_bytes(trace):
    """The observer's record stream in a finished trace, by the layout in docs/traces.md."""
    content = trace.read_bytes()
    assert content.startswith(b"Bystander trace 1\n") and content.endswith(b"END\n")
    start = content.index(b"\n") + 1
    for _ in ("description", "image"):
        start += 4 + int.from_bytes(content[start : start + 4], "little")
    return content[start : -8 - int.from_bytes(content[-8:-4], "little")]
