# SPDX-License-Identifier: Apache-2.0
"""Settings for all end-to-end tests. Their helpers are in support/."""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    """A file that a command writes by default never lands in the checkout."""
    monkeypatch.chdir(tmp_path)
