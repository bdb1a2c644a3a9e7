"""The real CLIs are told that they are confined, and go on once the operator allows what was denied."""

import json
import re
import shlex
import threading

import pytest

from harness import LAUNCHER, boxes, ok, wait_for
from mocks import Mock, Model
from scripted import MessagesModel

pytestmark = pytest.mark.slow
TOLD = "You are confined in a hive-launch sandbox"
ANTHROPIC = {"ANTHROPIC_BASE_URL": "{url}", "ANTHROPIC_API_KEY": Model.KEY}
# Each has its variables, its model, and a file and content in which the user has instructions of their own.
CLIS = {
    "claude": (ANTHROPIC, "claude-sonnet-4-5", ".claude/CLAUDE.md", "MARK-own"),
    "codex": (
        {"OPENAI_BASE_URL": "{url}/v1", "CODEX_API_KEY": Model.KEY},
        "gpt-5.5",
        ".codex/config.toml",
        'developer_instructions = "MARK-own"',
    ),
    "copilot": (
        {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": "{url}/v1", "COPILOT_PROVIDER_API_KEY": Model.KEY},
        "gpt-4.1",
        ".copilot/copilot-instructions.md",
        "MARK-own",
    ),
    "opencode": (
        {**ANTHROPIC, "OPENCODE_DISABLE_MODELS_FETCH": "1"},
        "anthropic/claude-sonnet-4-5",
        ".config/opencode/AGENTS.md",
        "MARK-own",
    ),
    "pi": ({**ANTHROPIC, "PI_OFFLINE": "1"}, "anthropic/claude-sonnet-4-5", ".pi/agent/APPEND_SYSTEM.md", "MARK-own"),
    "gemini": (
        {"GOOGLE_GEMINI_BASE_URL": "{url}", "GEMINI_API_KEY": Model.KEY},
        "gemini-2.5-pro",
        ".gemini/GEMINI.md",
        "MARK-own",
    ),
}


class Recorder(Mock):
    """Refuses every prompt, whatever its protocol."""

    def __init__(self):
        super().__init__()
        self.sent = ""

    def answer(self, method, path, headers, body):
        self.sent += body.decode()
        return 426 if headers["upgrade"] else 400, {}, {"error": {"type": "invalid_request_error", "message": "no"}}


def sent_by(op, backend, *flags):
    op.use_real_clis()
    variables, model, file, content = CLIS[backend]
    op.write(f"home/{file}", f"{content}\n")
    with Recorder() as recorder:
        env = {name: value.format(url=recorder.url) for name, value in variables.items()}
        said = op.hive("run", backend, "jail", "--model", model, "--prompt", "go", *flags, env=env)
    assert "MARK-own" in recorder.sent, said
    return recorder.sent


@pytest.mark.parametrize("backend", CLIS)
def test_the_model_is_told_besides_the_users_own_instructions(op, backend):
    op.repository()
    sent = sent_by(op, backend, "--allow", "docs.test")
    assert TOLD in sent and "docs.test" in sent and "hive-launch why" in sent


def test_the_users_own_flag_is_kept_and_the_briefing_can_be_turned_off(op):
    sent = sent_by(op, "claude", "--", "--append-system-prompt", "MARK-flag")
    assert TOLD in sent and "MARK-flag" in sent
    assert TOLD not in sent_by(op, "claude", "--no-briefing")


class AskingModel(MessagesModel):
    """Has claude fetch a page, waits for the operator, and has it fetch the page again."""

    def __init__(self):
        super().__init__("curl -fsS https://one.test/ || hive-launch why one.test")
        self.is_allowed, self.seen = threading.Event(), []

    def answer(self, method, path, headers, body):
        results = re.findall(rb'"type": ?"tool_result"', body)
        if results:
            self.seen = [
                part
                for message in json.loads(body)["messages"]
                if isinstance(message["content"], list)
                for part in message["content"]
                if part["type"] == "tool_result"
            ]
        if len(results) != 1:
            return super().answer(method, path, headers, body)
        assert self.is_allowed.wait(60)
        status, fields, stream = super().answer(
            method, path, headers, json.dumps({**json.loads(body), "messages": []}).encode()
        )
        return status, fields, stream.replace(b"toolu_1", b"toolu_2")


@boxes("jail", "reduced", "docker:full")
def test_the_real_claude_goes_on_in_the_same_conversation_once_a_host_is_allowed(box, sites):
    box.use_real_clis()
    sites.handlers["one.test"] = lambda _: (200, {}, b"the page")
    with AskingModel() as model:
        claude = box.start(LAUNCHER, "run", "claude", box.mode, "--prompt", "go", env=model.env, **box.options)
        box.started.append(claude)
        (denied,) = wait_for(lambda: model.seen, 60)
        assert "403" in denied["content"] and not sites.requests
        ok(box.hive(*shlex.split(re.search("hive-launch (allow .*)", denied["content"])[1])))
        model.is_allowed.set()
        assert "all done" in claude.communicate(timeout=60)[0]
    assert [result["content"] for result in model.seen] == [denied["content"], "the page"]
