import os
import tempfile

import pytest

from foldwork import _background


@pytest.fixture(scope="session", autouse=True)
def private_cache():
    """Compiled kernels go to a folder of the run's own, which workers and child processes share."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", os.environ.get("FOLDWORK_TEST_CACHE", folder))
        yield


@pytest.fixture(autouse=True)
def no_drafts(request, monkeypatch):
    """Most tests call a function once, and would never meet its fast kernel."""
    if request.path.name != "test_drafts.py":
        monkeypatch.setattr(_background, "is_welcome", lambda: False)
