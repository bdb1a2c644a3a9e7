"""scripts/test --quick as a plain user, and the isolation that it runs in."""

import os

from harness import CHECKOUT, Operator, denying, ok, one_error

ISOLATE = [CHECKOUT / "scripts/isolate", "--unprivileged"]


def test_a_plain_user_gets_another_home_network_and_etc(op: Operator) -> None:
    note = op.write("home/note", "mine\n")
    look = f"cat {note}; readlink /proc/self/ns/net; umask; touch /etc/made-inside"
    network = os.readlink("/proc/self/ns/net")
    inside = op.run(*ISOLATE, "sh", "-c", look, umask=0o077)
    other_network, umask = ok(inside).split()
    assert other_network != network and umask == "0022" and "note: No such file" in inside.stderr
    assert not os.path.exists("/etc/made-inside")
    assert op.sh(f"cat {note}; readlink /proc/self/ns/net").split() == ["mine", network]


def test_a_machine_without_user_namespaces_is_named(op: Operator) -> None:
    one_error(op.run(*ISOLATE, "true", preexec_fn=denying("userns")), 2, "user namespaces", "sysctl")


def test_the_quick_size_names_missing_packages_and_installs_nothing(op: Operator) -> None:
    for installer in ("sudo", "apt-get"):
        op.tool(installer, f"touch {op.top}/installed; exit 1")
    op.tool("dpkg-query", 'case "$*" in *tmux | *libfmt-dev) exit 1 ;; *) echo installed ;; esac')
    one_error(op.run(CHECKOUT / "scripts/test", "--quick"), 2, "apt-get install libfmt-dev tmux")
    assert not (op.top / "installed").exists()
    op.run(CHECKOUT / "scripts/test")
    assert (op.top / "installed").exists()
