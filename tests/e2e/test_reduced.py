"""Ordinary work in the reduced jail: Java and its build tools, UDP, /tmp, and git over ssh."""

import socket

import pytest

from harness import LAUNCHER, boxes, missing, ok
from test_limits import JAVA

reduced = boxes("reduced", "reduced:2")
NEEDS = """
import java.io.File;
import java.net.*;
class Needs {
  public static void main(String[] words) throws Exception {
    System.out.println(File.createTempFile("abc", "").exists());
    System.out.println(NetworkInterface.networkInterfaces().anyMatch(face -> face.getName().equals("lo")));
    DatagramSocket one = new DatagramSocket(), other = new DatagramSocket();
    one.send(new DatagramPacket(new byte[] {7}, 1, InetAddress.getLoopbackAddress(), other.getLocalPort()));
    DatagramPacket packet = new DatagramPacket(new byte[1], 1);
    other.receive(packet);
    System.out.println(packet.getPort() == one.getLocalPort());
  }
}
"""


def python(code):
    start = "import ctypes, os, socket\nudp = lambda: socket.socket(type=socket.SOCK_DGRAM)"
    return f"python3 - <<'END'\n{start}\n{code}\nEND"


@pytest.fixture
def java(op):
    if not JAVA.exists():
        missing("Java, Gradle and Maven")
    op.env.update(PATH=f"{JAVA}/bin:{op.env['PATH']}", JAVA_HOME=f"{JAVA}/lib/jvm")


@pytest.mark.slow
@boxes("jail", "reduced:2")
def test_java_gradle_and_maven_work(box, java):
    box.write("home/ws/src/main/java/Needs.java", NEEDS)
    box.write("home/ws/settings.gradle", "")
    box.write("home/ws/build.gradle", "plugins { id 'java' }\n")
    box.write(
        "home/ws/pom.xml",
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>b</artifactId><version>1</version></project>",
    )
    script = "gradle --offline -q classes; java -cp build/classes/java/main Needs; mvn -o -q validate"
    assert ok(box.inside(script, timeout=300)).split() == ["true"] * 3


@reduced
def test_udp_reaches_the_agents_own_sockets(box):
    code = """
one, other = udp(), udp()
other.bind(("127.0.0.1", 0))
one.sendto(b"ask", other.getsockname())
other.sendto(b"answer", other.recvfrom(9)[1])
other.sendto(b"self", other.getsockname())
print(one.recv(9), other.recv(9))"""
    assert ok(box.inside(python(code))) == "b'answer' b'self'\n"


@reduced
@pytest.mark.parametrize(
    "send",
    [
        "udp().sendto(b'x', to)",
        "udp().sendmsg([b'x'], [], 0, to)",
        "s = udp(); s.connect(to); s.send(b'x')",
        "udp().sendmsg([], [], 0, to)",
    ],
)
def test_udp_reaches_nobody_else(box, send):
    with socket.socket(type=socket.SOCK_DGRAM) as service:
        service.bind(("127.0.0.1", 0))
        service.setblocking(False)
        script = python(f"to = {service.getsockname()}\n{send}")
        box.fails(script, saying="(Permission|BrokenPipe|ConnectionRefused)Error")
        with pytest.raises(BlockingIOError):
            service.recv(9)
        box.sh(script)
        service.recv(9)


@reduced
def test_udp_joins_no_multicast_group(box):
    join = "udp().setsockopt(0, socket.IP_ADD_MEMBERSHIP, bytes([239, 1, 2, 3, 127, 0, 0, 1]))"
    box.stops(python(join), saying="PermissionError")


@boxes("jail", "reduced", "jail:4", "reduced:4")
def test_a_datagram_pair_keeps_messages_apart_and_reaches_only_its_other_end(box):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as service:
        service.bind(str(box.ws / "bus"))
        (box.ws / "bus").chmod(0o777)
        service.setblocking(False)
        pair = "one, other = socket.socketpair(type=socket.SOCK_DGRAM)\n"
        assert ok(box.inside(python(f"{pair}one.send(b'a'); one.send(b'b'); print(other.recv(9))"))) == "b'a'\n"
        box.inside(python(f"{pair}one.sendto(b'x', 'bus')"))
        with pytest.raises(BlockingIOError):
            service.recv(9)
        box.sh(python(f"{pair}one.sendto(b'x', 'bus')"))
        service.recv(9)


@reduced
def test_an_unnamed_file_works_in_tmp_and_a_named_one_does_not(box):
    assert ok(box.inside(python("print(ctypes.CDLL(None).tmpfile() != 0)") + "\nmktemp >&2")) == "True\n"
    box.stops(f"touch /tmp/{box.top.name}", saying="Permission denied")


@pytest.mark.slow
@boxes("jail", "reduced", "docker:full")
def test_git_over_ssh_works_with_a_key_of_the_agents_own(box, gitea):
    url = gitea.new_repository(gitea.new_owner(), "app", "ssh")
    box.sh(f"git config --global --unset core.sshCommand; cp {gitea.owner.top}/key ~/.ssh/known_hosts .")
    script = f"mkdir -p ~/.ssh; cp known_hosts ~/.ssh; ssh-agent sh -ec 'ssh-add -q key; git ls-remote {url}'"
    if box.kind == "jail":  # Here ssh finds the account's home folder, which in these tests is not HOME.
        script = f"git -c core.sshCommand='ssh -i key -o UserKnownHostsFile=known_hosts' ls-remote {url}"
    box.fails(script, saying="gitea.test")
    assert "HEAD" in ok(box.inside(script, "--allow", "gitea.test:2222"))


@boxes("reduced")
def test_the_warning_names_the_command_for_apparmor(box):
    assert f"sudo {LAUNCHER} apparmor install" in box.inside("true").stderr
