import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Operator


def pytest_sessionstart(session):
    if os.environ.get("HIVE_ISOLATED") != "1":
        pytest.exit("These tests change /etc and start daemons. Run them with scripts/test, which isolates them.", 2)


@pytest.fixture
def op():
    top = Path(tempfile.mkdtemp(dir="/home"))
    yield Operator(top)
    shutil.rmtree(top, ignore_errors=True)


@pytest.fixture
def marker():
    path = Path("/etc/hive/contributor-mode")
    path.parent.mkdir(mode=0o755)
    path.touch(mode=0o644)
    yield path
    shutil.rmtree(path.parent)
