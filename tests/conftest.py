# SPDX-License-Identifier: Apache-2.0
"""Settings for all end-to-end tests. Their helpers are in support/."""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    """A file that a command writes by default never lands in the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    """Gives one of the builds of elf_cases/ by its name."""
    from support.images import build_case  # noqa: PLC0415

    folder = tmp_path_factory.mktemp("cases")
    return lambda name: build_case(folder, name)
