"""Real engines, started inside the tests' own namespaces. Each fixture gives the variables that select it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CHECKOUT, LOGIN, TESTER, missing, wait_for

PREPARED = CHECKOUT / "build/engines"
SCRATCH = Path("/mnt/scratch")


def backends_in_image():
    built = PREPARED / "backends"
    return (built if built.exists() else CHECKOUT / "tests/e2e/image-backends").read_text().split()


def load(env, image, uid=0):
    full = {"PATH": os.environ["PATH"], "HOME": "/home/tester" if uid else "/root", **env}
    argv = [env["HIVE_CONTAINER_RUNTIME"], "load", "-q", "-i", PREPARED / f"{image}.tar"]
    subprocess.run(argv, env=full, user=uid, group=uid, extra_groups=[], cwd="/", check=True, stdout=subprocess.DEVNULL)


def podman(name, uid):
    if not shutil.which("podman") or not (PREPARED / "busybox.tar").exists():
        missing("Podman or its test image")
    store, runtime = SCRATCH / name, Path(f"/run/{name}")
    for folder in (store, runtime):
        folder.mkdir(mode=0o700, exist_ok=True)
        os.chown(folder, uid, uid)
    storage = SCRATCH / f"{name}.conf"
    storage.write_text(f'[storage]\ndriver = "overlay"\ngraphroot = "{store}"\nrootless_storage_path = "{store}"\nrunroot = "{runtime}"\n')
    env = {
        "HIVE_CONTAINER_RUNTIME": shutil.which("podman"),
        "CONTAINERS_CONF": str(CHECKOUT / "tests/e2e/containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(storage),
        "XDG_RUNTIME_DIR": str(runtime),
    }
    if LOGIN:  # There it runs as Debian sets it up.
        env = {"HIVE_CONTAINER_RUNTIME": env["HIVE_CONTAINER_RUNTIME"], "XDG_RUNTIME_DIR": LOGIN, "XDG_DATA_HOME": str(store)}
    load(env, "busybox", uid)
    return env


def import_bash_image(env):
    """Gives rootless Podman a small image with busybox and this machine's bash, and returns its name."""
    script = """
        cd "$(mktemp -d)"; chmod 755 .; mkdir -p bin run home/dev
        cp /bin/busybox /bin/bash bin
        for name in $(/bin/busybox --list | grep -vx busybox); do ln -s busybox bin/$name; done
        ldd /bin/bash | grep -o '/[^ ]*' | xargs cp -L --parents -t .
        tar --owner=0 --group=0 -c . | podman import -q - localhost/bash:test; rm -r "$PWD"
    """
    full = {"PATH": os.environ["PATH"], "HOME": "/home/tester", **env}
    subprocess.run(["sh", "-ec", script], env=full, user=TESTER, group=TESTER, extra_groups=[], cwd="/", check=True, stdout=subprocess.DEVNULL)
    return "localhost/bash:test"


def start_docker(*images):
    unpacked = PREPARED / "docker/usr"
    if not (unpacked / "sbin/dockerd").exists():
        missing("dockerd")
    # dockerd would write machine-wide settings, and containerd a folder in /opt.
    script = f"""
        for settings in /proc/sys/kernel /proc/sys/vm /proc/sys/fs; do mount --bind -o ro $settings $settings; done
        mount -t proc proc "$(mktemp -d)"; mount -t tmpfs tests /opt
        exec dockerd -H unix:///run/docker.sock --group tester --data-root {SCRATCH}/docker --cgroup-parent /hive-tests \
          --bridge none --iptables=false --ip-forward=false --default-ulimit nofile=20000:20000 --oom-score-adjust 0"""
    path = f"{unpacked}/sbin:{unpacked}/bin:{os.environ['PATH']}"
    with open(SCRATCH / "dockerd.log", "w") as log:
        daemon = subprocess.Popen(["unshare", "--mount", "sh", "-ec", script], env={"PATH": path}, stdout=log, stderr=log)
    env = {"HIVE_CONTAINER_RUNTIME": f"{unpacked}/bin/docker", "DOCKER_HOST": "unix:///run/docker.sock"}
    wait_for(lambda: subprocess.run([env["HIVE_CONTAINER_RUNTIME"], "ps"], env=env, capture_output=True).returncode == 0)
    for image in images:
        load(env, image)
    return daemon, env


@pytest.fixture(scope="session")
def rootless():
    return podman("rootless", TESTER)


@pytest.fixture(scope="session")
def rootful():
    return podman("rootful", 0)


@pytest.fixture(scope="session")
def docker():
    daemon, env = start_docker("busybox", "contributor")
    yield env
    daemon.terminate()
    daemon.wait()


@pytest.fixture(scope="session")
def rootless_with_image(rootless):
    load(rootless, "contributor", TESTER)
