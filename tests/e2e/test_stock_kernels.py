"""Boots each of Debian's kernels, and runs the main tests and those of test_systemd.py in it."""

import os
import re

import pytest

from harness import missing
from machines import KERNELS, PREPARED, Machine

pytestmark = [pytest.mark.full, pytest.mark.stock_kernels]


@pytest.fixture(scope="module")
def machines(request):
    if not (PREPARED / "root.img").exists():
        missing("the virtual machine")
    chosen = [item.callspec.params["kernel"] for item in request.session.items if item.path == request.path]
    started = {kernel: Machine(kernel, os.environ.get("HIVE_TEST_MACHINE_ARGUMENTS", "")) for kernel in chosen}
    yield started
    for machine in started.values():
        machine.process.kill()


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_main_tests_pass_on_a_stock_kernel(machines, kernel, capsys):
    output = machines[kernel].output()
    with capsys.disabled():
        print(f"\n{output}")
    assert output.startswith(f"{kernel}.") and re.search(r"\d+ passed", output) and "pytest exited with 0" in output
