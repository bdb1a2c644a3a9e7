"""What a kick's backend needs before it starts, and what its transcript shows."""

import json
from pathlib import Path

import pytest

from harness import boxes, ok, one_error
from mocks import Mock, Model
from scripted import ChatModel, GenerateModel, MessagesModel, ResponsesModel
from test_kick import configure, kick, origin

jail = boxes("jail")
SONNET = "anthropic/claude-sonnet-4-5"
OFFLINE = {"COPILOT_OFFLINE": "true", "PI_OFFLINE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"}


def bash_model(command):
    return Model("bash", {"command": command, "description": "A step"})


# Each backend's scripted model, and the model's name.
MODELS = {
    "claude": (MessagesModel, "claude-sonnet-4-5"),
    "copilot": (ChatModel, "gpt-4.1"),
    "gemini": (GenerateModel, "gemini-2.5-pro"),
    "pi": (bash_model, SONNET),
    "omp": (bash_model, SONNET),
    "codex": (ResponsesModel, "gpt-5.5"),
    "opencode": (bash_model, SONNET),
}
PRINT_EVENTS = ["claude", "copilot", "gemini", "pi", "omp"]


class Refuser(Mock):
    def answer(self, method, path, headers, body):
        return 400, {}, {"type": "error", "error": {"type": "invalid_request_error", "message": "MARK-refused"}}


def kick_real(op, backend, env, *args, status=0):
    op.use_real_clis()
    configure(op)
    flags = ["--backend", backend, "--model", MODELS[backend][1], "--", *args]
    return kick(op, origin(op), None, *flags, status=status, env={**env, **OFFLINE})


@pytest.mark.slow
@jail
@pytest.mark.parametrize("backend", MODELS)
def test_the_transcript_has_the_commands_and_their_output(box, backend):
    with MODELS[backend][0]("echo first\necho out-$((6*7))") as model:
        log = kick_real(box, backend, model.env)["log"]
    assert "echo out-$((6*7))" in log and "out-42\n" in log and "\nall done\n" in log and '{"' not in log, log
    if backend in PRINT_EVENTS:
        assert "$ echo first\n> echo out-$((6*7))\n  | first\n  | out-42\n" in log, log


@pytest.mark.slow
@jail
@pytest.mark.parametrize("backend", PRINT_EVENTS)
def test_a_model_error_fails_the_kick_and_is_in_the_transcript(box, backend):
    with MODELS[backend][0]("true") as model, Refuser() as refuser:
        env = {name: value.replace(model.url, refuser.url) for name, value in model.env.items()}
        # gemini exits with the HTTP status, of which a byte is left.
        result = kick_real(box, backend, env, status=400 % 256 if backend == "gemini" else 1)
    assert result["outcome"] == "agent-failed" and "MARK-refused" in result["log"], result["log"]


@jail
def test_another_tool_is_shown_with_its_input(box):
    with Model("Write", {"file_path": "/workspace/note", "content": "one\ntwo\n"}) as model:
        log = kick_real(box, "claude", model.env)["log"]
    assert "* Write\n  file_path: /workspace/note\n  content: one\n    two\n  | " in log, log


@jail
def test_a_format_that_the_user_names_is_left_alone(box):
    with MessagesModel("echo hidden") as model:
        log = kick_real(box, "claude", model.env, "--output-format=json")["log"]
    assert json.loads(log.splitlines()[-1])["result"] == "all done" and "hidden" not in log


@jail
def test_the_longest_prompt_reaches_the_model(box):
    box.use_real_clis()
    configure(box)
    prompt = "word " * (131040 // 5 - 1) + "last!"
    with MessagesModel("true") as model:
        ok(box.hive("kick", "scanner", "--repo", origin(box), "--prompt-file", "-", input=prompt, env=model.env))
    assert prompt in model.bodies[-1]


@jail
def test_a_backend_without_a_credential_is_refused_before_anything_starts(box):
    configure(box)
    words = ["kick", "scanner", "--repo", origin(box), "--prompt", "p", "--backend"]
    key = Model.KEY
    gateway = {"HIVE_LITELLM_ENDPOINT": "http://127.0.0.1:9"}
    # Each has the flags, the variables that are not enough, what the refusal names, and the variables that are.
    cases = [
        (["claude"], {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": key}, "log in", {"CLAUDE_CODE_OAUTH_TOKEN": key}),
        (["claude"], {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}, "ANTHROPIC_API_KEY", {"ANTHROPIC_API_KEY": key}),
        (["litellm"], gateway, "HIVE_LITELLM_API_KEY", {"HIVE_LITELLM_API_KEY": key}),
        (["codex"], {"OPENAI_API_KEY": key}, "CODEX_API_KEY", {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}),
        (["copilot"], {"GH_TOKEN": key}, "COPILOT_GITHUB_TOKEN", {"COPILOT_GITHUB_TOKEN": key}),
        (["gemini"], {}, "GEMINI_API_KEY", {"GEMINI_API_KEY": key}),
        (["pi", "--model", SONNET], {"OPENAI_API_KEY": key}, "set ANTHROPIC_API_KEY", {"ANTHROPIC_API_KEY": key}),
        (["opencode"], {}, "OPENAI_API_KEY", {"OPENAI_API_KEY": key}),
        (["goose"], {}, "OPENAI_API_KEY", {"OLLAMA_HOST": "http://127.0.0.1:9"}),
        (["bob"], {"BOB_API_KEY": key}, "--secret BOB_API_KEY@HOST", None),
    ]
    # These programs only show that the kick got as far as starting them.
    for name in ("claude", "codex", "copilot", "gemini", "pi", "opencode", "goose", "bob"):
        box.tool(name, "echo started")
    for flags, env, said, _ in cases:
        one_error(box.hive(*words, *flags, env=env), 77, "no credential", said)
    one_error(box.hive(*words, "claude", "--detach"), 77, "no credential")
    dry = box.hive(*words, "claude", "--dry-run")
    assert dry.returncode == 0 and "no credential" in dry.stderr and not (box.home / ".local/state").exists()
    for flags, env, _, enough in cases:
        more = [] if enough else ["--secret", "BOB_API_KEY@bob.test"]
        dry = box.hive(*words, *flags, *more, "--dry-run", env={**env, **(enough or {})})
        assert dry.returncode == 0 and "no credential" not in dry.stderr, dry.stderr
    for flags, env in ([], {"ANTHROPIC_API_KEY": key}), (["--without-credential"], {}):
        result = json.loads(ok(box.hive(*words, "claude", *flags, env=env)))
        assert Path(result["transcript"]).read_text() == "started\n"


def test_a_job_needs_a_secret_for_its_backend(op):
    words = ["kick", "scanner", "--repo", origin(op), "--prompt", "p", "--backend", "claude"]
    sandbox = {"enabled": True, "runtime": "job", "image": "i", "job": {"workspace_claim": "c"}}
    op.configure(agent_sandbox={"enabled": True}, agents={"scanner": {"sandbox": sandbox}})
    one_error(op.hive(*words, env={"ANTHROPIC_API_KEY": Model.KEY}), 77, "env_from_secrets")
    sandbox["job"]["env_from_secrets"] = ["model"]
    op.configure(agent_sandbox={"enabled": True}, agents={"scanner": {"sandbox": sandbox}})
    dry = op.hive(*words, "--dry-run")
    assert "stream-json" in ok(dry) and "no credential" not in dry.stderr


@jail
def test_variables_are_filled_in_in_the_sections_that_are_hives(box):
    config = box.write(
        "hive.yaml",
        """
policy: {env: {set: {KEPT: "${MODEL}"}}}
agent_sandbox: {enabled: ${ON}, timeout_s: ${SECONDS}, env_allowlist: [${PASSED}, ${EMPTY}]}
agents:
  scanner:
    backend: ${BACKEND}
    model: my-${MODEL}
    sandbox:
      enabled: true
      runtime: ${RUNTIME}
      protected_paths: ["${FOLDER}/"]
""",
    )
    box.tool("claude", 'printf "%s\\n" "$@" "$PLAIN" "$KEPT"; mkdir held; touch held/f; git add -A; git commit -qm m')
    env = {"ON": "true", "SECONDS": "600", "PASSED": "PLAIN", "PLAIN": "passed", "EMPTY": "", "BACKEND": "claude"}
    env |= {"MODEL": "a: [b] #c", "RUNTIME": "jail", "FOLDER": "held", "ANTHROPIC_API_KEY": Model.KEY}
    bare = origin(box)
    words = ["kick", "scanner", "--repo", bare, "--prompt", "p", "--config", config]

    def without(name):
        return {key: value for key, value in env.items() if key != name}

    one_error(box.hive(*words, env=without("FOLDER")), 77, "FOLDER is not set")
    assert "FOLDER is not set" in box.hive("check", "--config", config, env=without("FOLDER")).stdout
    one_error(box.hive(*words, env=without("BACKEND")), 2, "BACKEND is not set")
    one_error(box.hive(*words, env=without("MODEL")), 2, "MODEL is not set")
    one_error(box.hive(*words, env=without("SECONDS")), 2, "${SECONDS}")
    ok(box.hive(*words, "--model", "m", "--dry-run", env=without("MODEL")))
    result = kick(box, bare, None, "--config", config, env=env, status=77)
    assert "\nmy-a: [b] #c\n" in result["log"] and result["log"].endswith("\npassed\n${MODEL}\n")
    assert [finding["rule"] for finding in result["findings"]] == ["protected-path"]
