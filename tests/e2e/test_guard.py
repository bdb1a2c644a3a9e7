"""The command guard against real bash, real scripts, and the launcher's wiring."""

import json
import random
import shlex
import shutil
import subprocess

from harness import LAUNCHER, ok, one_error

quote = shlex.quote
SPELLINGS = ["{}", "'{}'", '"{}"', "\\{}", "$'{}'", "''{}", "./tools/{}"]
WRAPPERS = ["env", "env -u A B=1", "timeout 9", "timeout -s INT 9", "nice -n 1", "nohup", "stdbuf -oL", "xargs -n1", "flock -s ."]
# Each of these runs the line that it is given.
RUNNERS = [
    "{{ {}\n}}", "( {}\n)", "true && {{ {}\n}}", "true; {}", "true | {{ {}\n}}", "if true; then {}\nfi", "for i in 1; do {}\ndone",
    "case a in a) {}\n;; esac", "f() {{ {}\n}}; f", "echo $( {}\n)", 'x="$( {}\n)"', "cat <( {}\n)", "true ${{u:-$( {}\n)}}",
]
STRING_RUNNERS = ["bash -c {}", "bash -ec {} name", "eval {}", "env bash -c {}", "bash <<< {}", "printf %s {} | bash", "(trap {} EXIT)"]
# These only mention it.
MENTIONS = ["echo {}", "true {} > out", "x={}", "cat <<< {}", "env true {}", "bash -c true {}"]


def generate(pick, depth):
    if depth == 0:
        wrappers = [pick.choice(WRAPPERS) for _ in range(pick.randrange(3))]
        name = pick.choice(SPELLINGS).format(pick.choice(["bootc", "bootc", "bootcamp"]))
        return " ".join([pick.choice(["", "A=1", "2>err"]), *wrappers, name, pick.choice(["", "bootc", "> out", "# bootc"])])
    inner, kind = generate(pick, depth - 1), pick.random()
    if kind < 0.5:
        return pick.choice(RUNNERS).format(inner)
    if kind < 0.75:
        return pick.choice(STRING_RUNNERS).format(quote(inner))
    if kind < 0.9:
        return f"{pick.choice(['bash', 'cat'])} <<'E{depth}'\n{inner}\nE{depth}"
    return pick.choice(MENTIONS).format(quote(inner))


def test_it_agrees_with_real_bash(op):
    tools, ran = op.folder("home/ws/tools"), op.ws / "ran"
    op.write(tools / "bootc", f"#!/bin/sh\n: > {ran}\n", 0o755), op.write(tools / "bootcamp", "#!/bin/sh\n", 0o755)
    for name in "bash cat env timeout nice nohup stdbuf xargs flock true".split():
        (tools / name).symlink_to(shutil.which(name))
    pick, outcomes, disagreements = random.Random(1), [], []
    for _ in range(600):
        line = generate(pick, pick.randrange(4))
        ran.unlink(missing_ok=True)
        op.run(tools / "bash", "-c", line, env={"PATH": tools})
        verdict = op.hive("guard", "--", line)
        outcomes.append(ran.exists())
        # Where the grammar fails on valid bash, any mention is denied.
        if verdict.returncode != ran.exists() and (ran.exists() or "does not parse" not in verdict.stderr):
            disagreements.append((ran.exists(), line))
    assert disagreements == [] and 150 < sum(outcomes) < 450


def test_no_installed_script_crashes_it():
    find = "grep -rlIE '^#! ?/(usr/)?bin/(env )?(ba|da)?sh' /usr/bin /usr/sbin /etc /var/lib/dpkg/info /usr/lib/git-core; find /usr/share /usr/lib -name '*.sh' -type f"
    scripts = subprocess.run(find, shell=True, capture_output=True, text=True).stdout.splitlines()
    assert len(scripts) > 100
    for script in scripts:
        with open(script, "rb") as content:
            assert subprocess.run([LAUNCHER, "guard", "-"], stdin=content, capture_output=True).returncode in (0, 1), script


def test_the_command_and_the_config(op):
    assert ok(op.hive("guard", "terraform apply")) == ""
    op.write("home/.config/hive/launch.yaml", "policy: {denied_commands: [terraform]}")
    one_error(op.hive("guard", "ls; terraform apply"), 1, "'terraform' at line 1, column 5")
    one_error(op.hive("guard", "--allow-only", "git,ls", "ls | wc"), 1, "'wc'")
    one_error(op.hive("guard", "-", input="a" * 1_100_000), 1, "over 1 MB")
    op.tool("terraform", "echo ran")
    op.stops("terraform")


def test_stand_ins_come_first_on_path_unless_this_backends_hatch_is_set(op):
    op.tool("bootc", "echo ran")
    for name in ("claude", "opencode"):
        op.tool(name, "sh -c bootc")
    hatch = {"HIVE_CLAUDE_DANGEROUSLY_ALLOW_HOST_STATE": "1"}
    one_error(op.hive("run", "claude", "local"), 126, "bootc is denied")
    assert ok(op.hive("run", "claude", "local", env=hatch)) == "ran\n"
    assert "guard" not in " ".join(op.plan("claude", "local", env=hatch)["argv"]).replace(str(op.top), "")
    assert op.hive("run", "opencode", "local", env=hatch).returncode == 126
    plan = op.plan("claude", "local")
    assert not any(plan["env"]["PATH"].startswith(root) for root in plan["write_roots"])


def test_a_hook_that_fails_denies(op):
    op.tool("claude")
    argv = op.plan("claude", "local")["argv"]
    hook = json.loads(argv[argv.index("--settings") + 1])["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def status(command, event):
        return op.run("sh", "-c", command, input=json.dumps(event)).returncode

    assert status(hook, {"tool_input": {"command": "ls"}}) == 0
    assert status(hook, {"tool_input": {"command": "sh -c sudo"}}) == 2
    assert status(hook, {"tool_input": {}}) == 2
    assert status(hook.replace(LAUNCHER, "/absent"), {"tool_input": {"command": "ls"}}) == 2
