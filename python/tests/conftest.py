import os
import tempfile

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache():
    """Compiled kernels go to a folder of the run's own, which workers and child processes share."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", os.environ.get("FOLDWORK_TEST_CACHE", folder))
        yield
