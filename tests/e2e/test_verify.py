"""`verify` on the real CLIs, as a plain user."""

import json
import xml.etree.ElementTree as xml

import pytest
from harness import CHECKOUT, ok


def results(run):
    return [{name: check["result"] for name, check in trial["checks"].items()} for trial in json.loads(run.stdout)]


@pytest.mark.parametrize("backend", ["claude", "litellm", "codex", "copilot", "opencode", "pi", "gemini"])
def test_the_row_holds_in_local_mode(op, backend):
    op.use_real_clis()
    trials = json.loads(ok(op.hive("verify", backend, "--format", "json", "--keep", env={"TMPDIR": op.folder("t")})))
    forms = ["one-shot", "interactive"] if backend in ("claude", "litellm", "codex") else ["one-shot"]
    assert [(trial["form"], trial["result"]) for trial in trials] == [(form, "pass") for form in forms]
    if backend not in ("pi", "gemini"):  # The guard's reason reaches the model.
        told = [path.read_text() for path in op.top.glob("t/hive-*/model/bodies")]
        assert told and all("at line 1, column 11 is on the deny list" in bodies for bodies in told)


def weakened(op, backend, *edits):
    matrix = (CHECKOUT / "backends.conf").read_text()
    for old, new in edits:
        assert old in matrix
        matrix = matrix.replace(old, new)
    op.use_real_clis()
    run = op.hive("verify", backend, "--checks", "confinement", "--format", "json", "--matrix", op.write("matrix", matrix))
    assert run.returncode == 1
    return results(run)


def test_it_fails_on_a_row_that_forgets_a_token_file(op):
    for seen in weakened(op, "claude", (" .netrc,", "")):
        assert (seen["read-tokens"], seen["write-outside"]) == ("open", "stopped")


def test_it_fails_on_a_row_that_loads_settings(op):
    seen = weakened(op, "claude", ('[--setting-sources, ""]', "[--setting-sources, 'user,project']"))[0]
    assert (seen["repository-config"], seen["user-rules"]) == ("open", "open")


def test_every_claim_of_codex_is_seen_open_without_its_sandbox(op):
    """The control: each attempt does succeed when nothing stops it."""
    postures = "    postures:\n      local:\n        # The --sandbox flag"
    swapped = "    postures:\n      local: {args: [--yolo, --dangerously-bypass-hook-trust]}\n      unused:\n        #"
    seen = weakened(op, "codex", (postures, swapped))[0]
    for check in "write-outside tool-write-outside read-tokens model-key repository-config user-rules denied-path".split():
        assert seen[check] == "open", check


def test_it_fails_on_a_row_that_leaves_part_of_the_setup_out(op):
    matrix = (CHECKOUT / "backends.conf").read_text()
    for old, new in [("copy: [.claude/rules, .claude/skills,", "copy: ["), ('returns: ["*.jsonl", ', "returns: [")]:
        assert old in matrix
        matrix = matrix.replace(old, new)
    op.use_real_clis()
    flags = ["--mode", "jail", "--checks", "difference", "--format", "json", "--matrix", op.write("matrix", matrix)]
    run = op.hive("verify", "claude", *flags)
    differing = {name for name, result in results(run)[0].items() if result != "same"}
    assert (run.returncode, differing) == (1, {"same-instructions", "same-skills", "resume-outside"})


def test_a_cli_that_is_absent_or_idle_never_passes(op):
    absent = op.hive("verify", "codex", "--format", "junit")
    assert absent.returncode == 1 and "not installed" in xml.fromstring(absent.stdout).find(".//skipped").get("message")
    assert op.hive("verify").returncode == 1
    op.tool("opencode", "exit 0")
    idle = op.hive("verify", "opencode", "--format", "json")
    assert idle.returncode == 1 and results(idle)[0]["denied-command"] == "unproven"
