"""What is installed, used away from the checkout. scripts/test-bare does the like in a bare root."""

import zipfile

import pytest
from harness import CHECKOUT, Tmux

pytestmark = pytest.mark.slow  # The quick size does not build the packages.
PACKAGES = CHECKOUT / "build/packages"
FILES = """bin/hive-launch bin/hive-launch-proxy bin/hive-launch-helper share/man/man1/hive-launch.1 share/hive-launch/hive-launch.apparmor
    share/bash-completion/completions/hive-launch share/zsh/vendor-completions/_hive-launch share/fish/vendor_completions.d/hive-launch.fish
    share/hive-launch/chart/Chart.yaml share/doc/hive-launch/docs/commands.md""".split()


def install(op, script):
    op.sh(f"mkdir ../../p; cd ../../p; {script}")
    op.env["PATH"] = f"{op.top}/p/usr/bin:{op.env['PATH']}"
    return op.top / "p/usr"


@pytest.mark.parametrize("script", [f"dpkg -x {PACKAGES}/*.deb .", f"mkdir usr; tar -C usr --strip-components=1 -xf {PACKAGES}/*.tar.gz",
                                    f"cp -r {PACKAGES}/installed usr"], ids=["deb", "tarball", "cmake"])
def test_a_package_does_the_main_job_by_itself(op, script):
    prefix = install(op, script)
    assert [file for file in FILES if not (prefix / file).exists()] == []
    secret = op.write("home/secret", "x")
    op.tool("goose", f"touch made; ! cat {secret} 2>refusal && curl -s http://denied.test")
    assert "denied.test:80 is denied" in op.sh("hive-launch run goose") and (op.ws / "made").exists()
    assert "secret: No such file" in (op.ws / "refusal").read_text()
    op.sh("hive-launch sandbox exec s -- touch f; hive-launch sandbox export s s.zip")
    assert zipfile.ZipFile(op.ws / "s.zip").namelist() == ["f"]
    version = op.sh("hive-launch --version").split()[1]
    assert op.sh(f"dpkg-deb --field {PACKAGES}/*.deb Version") == f"{version}\n"
    page = op.run("man", "--warnings", "-l", prefix / FILES[3])
    assert page.stderr == "" and all(words in page.stdout for words in ("sandbox snapshot init", "--host-port", "openhands", version))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_know_commands_backends_and_flags(op, shell):
    prefix = install(op, f"dpkg -x {PACKAGES}/*.deb .")
    op.write("home/ws/some-config.yaml", "")
    op.write("home/.zshrc", f"fpath=({prefix}/share/zsh/vendor-completions $fpath); autoload compinit; compinit -u; PS1='zsh$ '")
    start = {"bash": f"source {prefix / FILES[5]}; PS1='ba''sh$ '", "zsh": "zsh",
             "fish": f"fish -C 'source {prefix / FILES[7]}; set fish_autosuggestion_enabled 0; function fish_prompt; echo fi\"sh$ \"; end'".replace("$", "\\$")}
    with Tmux(op) as terminal:
        terminal.enter(start[shell])
        terminal.expect(f"{shell}$")
        for typed in ("hive-launch ru\topenh\tja\t--netw\tre\t--conf\tsome\t", "hive-launch sand\tsnap\tin\t"):
            terminal("send-keys", "C-u")
            terminal("send-keys", "-l", typed)
            terminal.expect("run openhands jail --network restricted --config some-config.yaml" if "ru" in typed else "sandbox snapshot init")
