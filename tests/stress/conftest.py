from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from mne_sparse.cli import main, outputs


@pytest.fixture(autouse=True)
def _commands_as_calls(tmp_path, monkeypatch):
    """Commands run in a new folder, let their warnings through, and spend no time on a report."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(main, "console", lambda *_: nullcontext())
    monkeypatch.setattr(outputs, "report", Mock())
