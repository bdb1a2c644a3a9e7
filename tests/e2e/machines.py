"""Debian's own kernels under qemu, in which a logged-in user runs the main tests again."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import CHECKOUT

PREPARED = CHECKOUT / "build/machines"
KERNELS = ("6.1", "6.12")
BOUNDARIES = ("jail", "reduced", "rootless")
# Emulation is slow, so these are the tests whose result can depend on the kernel. Each is the start of a name.
MAIN_TESTS = {
    "test_jail.py": [
        "neither_content",
        "the_hosts_sockets",
        "the_hosts_processes",
        "risky_system_calls",
        "the_agents_own_sockets",
        "nothing_can_be_typed",
    ],
    "test_reduced.py": ["udp", "a_datagram_pair", "an_unnamed_file"],
    "test_limits.py": ["a_program_that_is_not_dumpable"],
    "test_container.py": ["hardened_by_default", "init_reaps", "no_secret_reaches"],
    "test_git_together.py": [
        "each_side_keeps",
        "worktrees_survive",
        "a_rename_is",
        "an_editor_may",
        "where_nobody_knows",
        "protected_paths",
    ],
    "test_git.py": ["indirect_ways", "a_plant_goes_soon", "what_can_be_blocked", "ordinary_git_work"],
    "test_credentials.py": ["a_secret_reaches_its_host", "a_secret_goes_to_no_other", "only_a_host_with"],
    "test_live_grants.py": [
        "a_denied_host",
        "a_host_port",
        "a_listening_agent",
        "a_path_is_shown",
        "a_granted_folder",
        "an_agent_cannot_grant",
    ],
    "test_undo.py": ["a_repository_comes_back"],
}
RUN_TESTS = """cd /mnt/checkout; uname -r
sudo env HIVE_ISOLATED=1 HIVE_TEST_LOGIN="$XDG_RUNTIME_DIR" CI=true LANG=C.UTF-8 \\
  python3 -m pytest -q --tb=short -rs -p no:cacheprovider --rootdir tests/e2e --machine {} 2>&1
echo "pytest exited with $?"
"""


def is_main_test(item, box):
    starts = tuple(f"test_{start}" for start in MAIN_TESTS.get(item.path.name, []))
    return item.name.startswith(starts) and box in ("", *BOUNDARIES)


class Machine:
    def __init__(self, kernel, arguments=""):
        self.folder = Path(tempfile.mkdtemp(dir="/home"))
        copy = self.folder / "checkout"
        shutil.copytree(CHECKOUT / "tests/e2e", copy / "tests/e2e")
        (copy / "build/engines").mkdir(parents=True)
        for name in (
            "backends.conf",
            "build/engines/busybox.tar",
            *(f"build/hive-launch{end}" for end in ("", "-proxy", "-helper")),
        ):
            shutil.copy(CHECKOUT / name, copy / name)
        files = " ".join(f"tests/e2e/{name}" for name in [*MAIN_TESTS, "test_systemd.py"])
        (copy / "run-tests").write_text(RUN_TESTS.format(f"{files} {arguments}"))
        subprocess.run(
            ["mke2fs", "-q", "-t", "ext4", "-L", "checkout", "-d", copy, self.folder / "disk", "1G"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        # Debian's cloud kernels have NVMe and ext4 built in, so they need no initrd.
        words = f"""qemu-system-x86_64 -nodefaults -no-reboot -display none -nic none -accel tcg
            -cpu qemu64,+rdrand -m 2048
            -drive file={PREPARED}/root.img,format=raw,if=none,id=root,snapshot=on -device nvme,drive=root,serial=1
            -drive file={self.folder}/disk,format=raw,if=virtio
            -serial file:{self.folder}/console -serial file:{self.folder}/output
            -kernel {PREPARED}/kernel-{kernel} -append""".split()
        self.process = subprocess.Popen(
            [*words, "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off"],
            stdin=subprocess.DEVNULL,
        )

    def output(self):
        """Waits until the machine has turned itself off."""
        self.process.wait(3600)
        return (self.folder / "output").read_text(errors="replace") or (self.folder / "console").read_text(
            errors="replace"
        )
