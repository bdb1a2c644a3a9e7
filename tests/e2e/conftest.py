import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from cluster import TOOLS, cluster  # noqa: F401
from engines import docker, rootful, rootless, rootless_with_image  # noqa: F401
from gitea import gitea, gitea_server  # noqa: F401
from harness import QUICK, TESTER, Operator, denying, needs
from machines import is_main_test
from websites import all_sites, sites  # noqa: F401

ENGINES = {"rootless", "rootful", "docker", "kubernetes", "cluster"}


def pytest_sessionstart(session):
    if os.environ.get("HIVE_ISOLATED") != "1":
        pytest.exit("These tests change /etc and start daemons. Run them with scripts/test, which isolates them.", 2)
    if QUICK:
        sys.addaudithook(skip_at_a_second_owner)


def skip_at_a_second_owner(event, arguments):
    """A test that gives a file to another user needs real root, whether or not it is marked so."""
    if event == "os.chown" and not set(arguments[1:3]) <= {TESTER, -1}:
        needs("second user")


def pytest_runtest_logreport(report):
    """A whole run is long, so a failure is shown when it happens, and not only at the end."""
    if report.failed:
        print(f"\nFAILED {report.nodeid}\n{report.longreprtext[-3000:]}", flush=True)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that are marked `engines`, `root` or `slow`")
    parser.addoption("--full", action="store_true", help="also run the tests that are marked `full`")
    parser.addoption("--machine", action="store_true", help="run the tests that are meant for the virtual machine; only for use inside it")
    parser.addoption("--part", default="1/1", metavar="I/N", help="run only every Nth test, starting with the Ith")


def pytest_configure(config):
    config.addinivalue_line("markers", "full: takes so long that only scripts/test --full runs it")
    config.addinivalue_line("markers", "machine: runs only inside the virtual machine")
    config.addinivalue_line("markers", "stock_kernels: boots that machine")
    config.addinivalue_line("markers", "slow: takes more than a few seconds, so scripts/test --quick leaves it out")
    config.addinivalue_line("markers", "root: needs real root, so scripts/test --quick leaves it out")
    config.addinivalue_line("markers", "engines: needs Podman, Docker or the cluster; scripts/test runs these beside the rest")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks each test by the fixtures that it needs, and keeps those that belong to the chosen size."""
    for item in items:
        kind = item.callspec.params.get("box", "") if hasattr(item, "callspec") else ""
        if {kind.partition(":")[0], *item.fixturenames} & ENGINES:
            item.add_marker("engines")
        if "marker" in item.fixturenames:  # The launcher trusts that file only if root owns it.
            item.add_marker("root")
        if config.getoption("machine") and is_main_test(item, kind):
            item.add_marker("machine")
    left_out = {"full", "engines", "root", "slow"} if config.getoption("quick") else set() if config.getoption("full") else {"full"}
    part, parts = map(int, config.getoption("part").split("/"))
    here = [item for item in items if bool(item.get_closest_marker("machine")) == config.getoption("machine")]
    kept = [item for item in here if not left_out & {mark.name for mark in item.iter_markers()}][part - 1 :: parts]
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


@pytest.fixture
def op():
    top = Path(tempfile.mkdtemp(dir="/home"))
    operator = Operator(top)
    yield operator
    for process in operator.started:  # What a failed test left running would fail those that look for leftovers.
        process.kill()
        process.wait()
    operator.destroy_sandboxes()
    shutil.rmtree(top, ignore_errors=True)


@pytest.fixture
def marker():
    path = Path("/etc/hive/contributor-mode")
    path.parent.mkdir(mode=0o755)
    path.touch(mode=0o644)
    yield path
    shutil.rmtree(path.parent)


@pytest.fixture
def box(request, op):
    """An operator whose `inside` runs a script in the boundary that the test's parameter names."""
    kind, _, variant = request.param.partition(":")
    op.kind = kind
    if kind in ("jail", "reduced", "reduced-late"):
        if kind != "jail":
            op.options = {"preexec_fn": denying("userns" if kind == "reduced" else "mount")}
        if variant:  # The launcher asks for Landlock's ABI once. strace changes the answer.
            answer = "error=ENOSYS" if variant == "0" else f"retval={variant}"
            op.prefix = ["strace", "-o", "/dev/null", "-e", "trace=landlock_create_ruleset", "-e", f"inject=landlock_create_ruleset:{answer}:when=1"]
        return op
    if kind == "kubernetes":
        op.cluster, op.provider = request.getfixturevalue("cluster"), kind
        op.env.update(op.cluster.env, HIVE_CONTRIBUTOR_IMAGE=TOOLS, PATH=f"{op.cluster.bin}:{op.env['PATH']}")
        return op
    op.mode = op.provider = "container"
    op.env.update(request.getfixturevalue(kind))
    op.env["HIVE_CONTRIBUTOR_IMAGE"] = "localhost/hive-contributor:latest" if variant == "full" else "localhost/busybox:test"
    if request.param == "rootless:full":
        request.getfixturevalue("rootless_with_image")
    if kind == "rootful":
        op.runs_as = 0
    return op
