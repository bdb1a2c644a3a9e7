"""A real Kubernetes node with the chart installed.

The node is this file, run as a program in namespaces of its own. All that the other tests can notice of it is one
port on loopback, which leads to the API server. Its Pods reach each other and the API server, and nothing else.
"""

import contextlib
import fcntl
import json
import os
import secrets
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

import pytest
from harness import CHECKOUT, TESTER, missing, ok, wait_for

PREPARED = CHECKOUT / "build/cluster"
CHART = CHECKOUT / "containers/chart"
NAMESPACE = "hive-sandboxes"
STORAGE_CLASS = "standard"
TOOLS = "localhost/tools:test"
NODE = "10.244.0.1"
API = "10.96.0.1"  # The address of the `kubernetes` Service. The API server listens right there: no kube-proxy.

# The kubelet insists on these values, and would set them for the whole machine. It reads them from plain files.
KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}

CONTAINERD = """
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:test"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "/run/cni" }
"""


def manifest(kind, name, api="v1", metadata=None, **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def claim(name, mode="ReadWriteOnce", **metadata):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    return manifest("PersistentVolumeClaim", name, metadata=metadata, spec=spec)


def write_kubeconfig(path, server, user):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority": str(path.parent / "cert")}}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": NAMESPACE}}],
        "current-context": "test",
    }
    path.touch(mode=0o600)
    path.write_text(json.dumps(config))


class Cluster:
    def __init__(self, state, server):
        self.state, self.server, self.bin = state, server, PREPARED / "bin"
        self.env = {"KUBECONFIG": str(state / "account.conf")}
        # One self-signed certificate is the authority, every server and the administrator.
        ok(self._run("/usr/bin/openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                     "-subj", "/O=system:masters/CN=admin", "-addext", f"subjectAltName=IP:127.0.0.1,IP:{API},IP:{NODE}",
                     "-keyout", state / "key", "-out", state / "cert"))
        (state / "cert").chmod(0o644)
        admin = {"client-certificate": str(state / "cert"), "client-key": str(state / "key")}
        write_kubeconfig(state / "admin.conf", server, admin)
        write_kubeconfig(state / "node.conf", f"https://{API}", admin)

    def _run(self, *argv, input=None):
        env = {"HOME": str(self.state), "KUBECONFIG": str(self.state / "admin.conf")}
        return subprocess.run(list(map(str, argv)), env=env, input=input or "", text=True, capture_output=True, timeout=120)

    def admin(self, *args, input=None):
        """kubectl as the cluster's administrator, in the chart's namespace unless told otherwise."""
        return self._run(self.bin / "kubectl", *args, input=input)

    def create(self, *manifests):
        ok(self.admin("create", "-f", "-", input="".join(map(json.dumps, manifests))))

    def get(self, *args):
        return json.loads(ok(self.admin("get", "-o", "json", *args)))

    def install(self, namespace, **values):
        """Installs or upgrades a release of the chart. If helm succeeds, the namespace is ready for Pods."""
        values = {"namespace": {"name": namespace}, "reaper": {"image": TOOLS, "suspend": True}, **values}
        result = self._run(self.bin / "helm", "upgrade", "--install", "-n", "default", "-f", "-", namespace, CHART,
                           input=json.dumps(values, ensure_ascii=False))
        if result.returncode == 0:
            wait_for(lambda: all(quota["status"].get("used") for quota in self.get("quota", "-n", namespace)["items"]))
            for needed in ("serviceaccount/default", "configmap/kube-root-ca.crt"):
                wait_for(lambda: self.admin("get", "-n", namespace, needed).returncode == 0)
        return result

    def shared_claim(self, name, namespace=NAMESPACE):
        """Makes a bound ReadWriteMany claim, and returns its folder, which only the tester may write to."""
        self.create(claim(name, "ReadWriteMany", namespace=namespace))
        wait_for(lambda: self.get("pvc", name, "-n", namespace)["status"]["phase"] == "Bound")
        folder = self.state / "volumes" / self.get("pvc", name, "-n", namespace)["spec"]["volumeName"]
        os.chown(folder, TESTER, TESTER)
        folder.chmod(0o755)
        return folder


def remove_cgroup(name):
    """Says whether it is gone from every hierarchy."""
    for hierarchy in hierarchies():
        for folder, _, _ in os.walk(hierarchy / name, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
    return not any((hierarchy / name).exists() for hierarchy in hierarchies())


def hierarchies():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    return sorted(Path(mount[1]) for mount in mounts if mount[2] in ("cgroup", "cgroup2") and mount[1].startswith("/sys/"))


@contextlib.contextmanager
def locked(folder, flags=0):
    fd = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(fd)


@contextlib.contextmanager
def own_cgroup():
    """No namespace hides cgroups, and the kubelet needs its empty ones. So the name is one that the scripts do not
    sweep, and a lock tells a live cluster's from what a killed run left."""
    name, first = f"hive-cluster-{secrets.token_hex(4)}", hierarchies()[0]
    with contextlib.ExitStack() as stack:
        with locked(first):
            for other in first.glob("hive-cluster-*"):
                with contextlib.suppress(OSError), locked(other, fcntl.LOCK_NB):
                    remove_cgroup(other.name)
            stack.callback(wait_for, lambda: remove_cgroup(name))
            for hierarchy in hierarchies():
                (hierarchy / name).mkdir()
                for setting in ("cpuset.cpus", "cpuset.mems"):
                    if (hierarchy / setting).exists():
                        (hierarchy / name / setting).write_text((hierarchy / setting).read_text())
            stack.enter_context(locked(first / name))
        yield name


@pytest.fixture(scope="session")
def cluster():
    if not (PREPARED / "recipe").exists():
        missing("Kubernetes, from scripts/test-cluster,")
    state = Path(tempfile.mkdtemp(prefix="cluster-", dir="/mnt/scratch"))
    state.chmod(0o755)
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, state)
        cgroup = stack.enter_context(own_cgroup())
        with socket.create_server(("127.0.0.1", 0)) as door, open(state / "node.log", "w") as log:
            cluster = Cluster(state, f"https://127.0.0.1:{door.getsockname()[1]}")
            node = subprocess.Popen(
                ["unshare", "--mount", "--net", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc",
                 "catatonit", "--", sys.executable, __file__, state, cgroup, str(door.fileno())],
                pass_fds=[door.fileno()], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log,
            )
        stack.enter_context(node)
        stack.callback(node.kill)  # Its processes, mounts and network go with it.
        try:
            assert node.stdout.readline(), "the node did not start"
            ok(cluster.install(NAMESPACE))
            wait_for(lambda: cluster.admin("wait", "--for=condition=Ready", "--timeout=1s", "node/node").returncode == 0, 60)
        except AssertionError as error:
            tails = subprocess.run(["tail", "-n", "15", *state.glob("*.log")], capture_output=True, text=True).stdout
            pytest.fail(f"{error}\n{tails}")
        token = ok(cluster.admin("create", "token", "hive-launch", "--duration=24h")).strip()
        write_kubeconfig(state / "account.conf", cluster.server, {"token": token})
        os.chown(state / "account.conf", TESTER, TESTER)
        yield cluster


# The rest runs in the node's namespaces.


def enter_node():
    script = f"""
        mount --make-rshared /
        for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 node $folder; done
        for settings in /proc/sys/kernel /proc/sys/vm /proc/sys/fs; do mount --bind -o ro $settings $settings; done
        mkdir /run/cni /run/settings
        hostname node
        ip link set lo up
        ip link add pods address 02:00:00:00:00:01 up type bridge
        ip address add {NODE}/24 dev pods
        ip address add {API}/32 dev lo"""
    for setting, value in KERNEL_SETTINGS.items():
        file = f"/run/settings/{Path(setting).name}"
        script += f"\necho {value} >{file}; mount --bind {file} /proc/sys/{setting}"
    subprocess.run(["sh", "-ec", script], check=True)
    os.environ["PATH"] = f"{PREPARED}/conda/bin:{PREPARED}/containerd/usr/bin:{os.environ['PATH']}"


def configure_node(state, cgroup):
    addresses = {"type": "host-local", "subnet": f"{NODE.rpartition('.')[0]}.0/24", "gateway": NODE}
    bridge = {"type": "bridge", "bridge": "pods", "isDefaultGateway": True, "ipam": addresses}
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": f"{state}/cert"}},
        "tlsCertFile": f"{state}/cert",
        "tlsPrivateKeyFile": f"{state}/key",
        "cgroupDriver": "cgroupfs",
        "cgroupRoot": f"/{cgroup}",
        "protectKernelDefaults": True,
        "oomScoreAdj": 0,
        "maxOpenFiles": 20000,
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "resolvConf": "",
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
        "volumePluginDir": "/run/volume-plugins",
        "nodeStatusUpdateFrequency": "2s",
    }
    Path("/run/containerd.toml").write_text(CONTAINERD)
    Path("/run/cni/pods.conflist").write_text(json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}))
    Path("/run/kubelet.json").write_text(json.dumps(kubelet))


def relay(door):
    """Joins the listener, which belongs to the tests' network, to the API server in this one."""

    def copy(source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def serve(client):
        with client, socket.create_connection((API, 443)) as server:
            upward = threading.Thread(target=copy, args=(client, server))
            upward.start()
            copy(server, client)
            upward.join()

    while True:
        threading.Thread(target=serve, args=(door.accept()[0],), daemon=True).start()


def provision(state, call):
    """Gives each claim of the default class a new folder. Claims of other classes stay pending."""
    while True:  # The API server ends a watch after a while.
        for line in call("/api/v1/persistentvolumeclaims?watch=1"):
            wanted = json.loads(line)["object"]
            spec, metadata = wanted.get("spec", {}), wanted["metadata"]
            if spec.get("storageClassName") != STORAGE_CLASS or spec.get("volumeName"):
                continue
            folder = state / "volumes" / f"pvc-{metadata['uid']}"
            if folder.exists():
                continue
            folder.mkdir(parents=True)
            folder.chmod(0o777)
            volume = {
                "storageClassName": STORAGE_CLASS,
                "accessModes": spec["accessModes"],
                "capacity": {"storage": spec["resources"]["requests"]["storage"]},
                "hostPath": {"path": str(folder)},
                "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
            }
            call("/api/v1/persistentvolumes", manifest("PersistentVolume", folder.name, spec=volume)).close()


def run_node(state, cgroup, door):
    cert, key, kubeconfig = state / "cert", state / "key", f"--kubeconfig={state}/node.conf"
    tls = ssl.create_default_context(cafile=cert)
    tls.load_cert_chain(cert, key)

    def start(command):
        with open(state / f"{command.split()[0]}.log", "w") as log:
            subprocess.Popen(command.split(), stdout=log, stderr=log)

    def call(path, body=None):
        request = urllib.request.Request(f"https://{API}{path}", body and json.dumps(body).encode(), {"Content-Type": "application/json"})
        return urllib.request.urlopen(request, context=tls)

    def ready():
        with contextlib.suppress(OSError):
            return call("/readyz").read()
        time.sleep(0.1)

    os.umask(0o022)
    enter_node()
    configure_node(state, cgroup)
    start("etcd --data-dir=/var/lib/etcd --heartbeat-interval=10 --election-timeout=100")
    start("containerd --config=/run/containerd.toml")
    start(f"""kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address={API} --secure-port=443
        --advertise-address={NODE} --service-cluster-ip-range={API}/24 --authorization-mode=RBAC --allow-privileged
        --tls-cert-file={cert} --tls-private-key-file={key} --client-ca-file={cert}
        --kubelet-client-certificate={cert} --kubelet-client-key={key} --kubelet-preferred-address-types=InternalIP
        --service-account-key-file={cert} --service-account-signing-key-file={key} --service-account-issuer=https://{API}
        --disable-admission-plugins=TaintNodesByCondition""")
    wait_for(Path("/run/containerd/containerd.sock").exists)
    for image in (PREPARED / "images").iterdir():
        subprocess.run(["ctr", "-n", "k8s.io", "images", "import", image], check=True, stdout=sys.stderr)
    wait_for(ready, 90)
    start(f"kubelet {kubeconfig} --config=/run/kubelet.json --node-ip={NODE}")
    start(f"kube-scheduler {kubeconfig} --leader-elect=false --secure-port=0")
    start(f"""kube-controller-manager {kubeconfig} --leader-elect=false --secure-port=0 --root-ca-file={cert}
        --kube-api-qps=500 --kube-api-burst=500 --flex-volume-plugin-dir=/run/volume-plugins --pvclaimbinder-sync-period=1s""")
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    storage = manifest("StorageClass", STORAGE_CLASS, "storage.k8s.io/v1", default, provisioner="hive-launch.test/folders")
    call("/apis/storage.k8s.io/v1/storageclasses", storage).close()
    threading.Thread(target=relay, args=(door,), daemon=True).start()
    print("ready", flush=True)
    provision(state, call)


if __name__ == "__main__":
    run_node(Path(sys.argv[1]), sys.argv[2], socket.socket(fileno=int(sys.argv[3])))
