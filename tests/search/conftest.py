"""The real model, fetched once by `pkd setup search`. No other test sees it, and none sees the user's own."""

import fcntl
import os
import shutil
import subprocess

import pytest

from tests.support.command import PKD


@pytest.fixture(scope="session")
def fetched_model(pytestconfig):
    cache = pytestconfig.cache.mkdir("search")
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        environment = os.environ | {"PKD_MODEL_DIR": str(cache / "model")}
        setup = subprocess.run([PKD, "setup", "search"], env=environment, capture_output=True, text=True)
    if "cannot be downloaded" in setup.stderr and not os.environ.get("CI"):
        pytest.skip(setup.stderr)
    assert setup.returncode == 0, setup.stderr
    return cache / "model"


@pytest.fixture
def model(fetched_model, own_home):
    """Installed in the test's own home."""
    return shutil.copytree(fetched_model, own_home / ".local/share/pkd/model")
