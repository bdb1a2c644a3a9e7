"""The model and the provider are the user's: the real CLIs, plain and confined, against servers that record."""

import json

import pytest

from harness import boxes, ok, one_error
from mocks import Mock

KEY, TENANT = "dummy-provider-key-0123456789", "dummy-tenant-token-0123456789"
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "PI_OFFLINE": "1",
}
PLAIN = {
    "claude": ["-p", "hello"],
    "codex": ["exec", "--skip-git-repo-check", "hello"],
    "copilot": ["--allow-all", "-p", "hello"],
    "gemini": ["--skip-trust", "-p", "hello"],
    "opencode": ["run", "hello"],
    "pi": ["-p", "hello"],
}
COMPARED = ["authorization", "x-api-key", "x-goog-api-key", "api-key", "x-tenant-token"]
CLAUDE_LOGIN = {"claudeAiOauth": {"accessToken": "dummy-login", "expiresAt": 9e12, "scopes": ["user:inference"]}}
slow, full = pytest.mark.slow, pytest.mark.full


class Provider(Mock):
    """Records each prompt's path, model, effort and credentials, and answers with an error that no CLI retries."""

    def __init__(self):
        super().__init__()
        self.prompts = []

    def answer(self, method, path, headers, body):
        if method == "POST" and b"hello" in body:
            request = json.loads(body)
            effort = (request.get("reasoning") or request.get("output_config") or {}).get("effort")
            fields = {name: headers[name] for name in COMPARED if headers[name]}
            self.prompts.append({"path": path, "model": request.get("model"), "effort": effort, **fields})
        if headers["upgrade"]:
            return 426, {}, b""
        if path == "/page":
            return 200, {}, b"served"
        return 400, {}, {"type": "error", "error": {"type": "invalid_request_error", "message": "recorded"}}

    def take(self):
        distinct, self.prompts = {json.dumps(prompt) for prompt in self.prompts}, []
        return [json.loads(prompt) for prompt in sorted(distinct)]


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


def compare(op, provider, cli, env=None, modes=("jail",), flags=(), args=()):
    """Asserts that the provider is sent the same with and without the launcher, and returns that."""
    op.use_real_clis()
    env = {**QUIET, **(env or {})}
    plain = op.run(cli, *PLAIN[cli], *args, env=env)
    expected = provider.take()
    assert expected, plain
    for mode in modes:
        confined = op.hive("run", cli, mode, *flags, "--prompt", "hello", "--", *args, env=env)
        assert provider.take() == expected, confined
    return expected


def claude_settings(op, folder="home", **settings):
    return op.write(f"{folder}/.claude/settings.json", json.dumps(settings))


def codex_config(op, provider):
    op.write(
        "home/.codex/config.toml",
        f"""model = "house-model"
model_provider = "house"
[model_providers.house]
name = "House"
base_url = "{provider.url}/house/v1"
env_key = "HOUSE_KEY"
env_http_headers = {{ "X-Tenant-Token" = "HOUSE_TENANT" }}
""",
    )
    return {"HOUSE_KEY": KEY, "HOUSE_TENANT": TENANT}


def opencode_config(op, provider, path="home/.config/opencode/opencode.json"):
    options = {"baseURL": f"{provider.url}/house/v1", "apiKey": KEY, "headers": {"X-Tenant-Token": "{env:TENANT}"}}
    house = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    op.write(path, json.dumps({"model": "house/m", "provider": {"house": house}}))
    return {"TENANT": TENANT}


def seen_inside(op, cli, env, *flags):
    """Returns the arguments and variables that a stand-in for the CLI gets in the jail."""
    op.tool(cli)
    return json.loads(ok(op.hive("run", cli, "jail", *flags, env=env)))


@slow
def test_claude_follows_a_gateway_and_a_model_in_its_settings_despite_a_login(op, provider):
    op.write("home/.claude/.credentials.json", json.dumps(CLAUDE_LOGIN))
    env = {
        "ANTHROPIC_BASE_URL": f"{provider.url}/gateway",
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "ANTHROPIC_CUSTOM_HEADERS": f"X-Tenant-Token: {TENANT}",
    }
    claude_settings(op, env=env, model="house-model")
    [sent] = compare(op, provider, "claude", modes=["jail", "local"])
    assert (sent["model"], sent["authorization"], sent["x-tenant-token"]) == ("house-model", f"Bearer {KEY}", TENANT)


@full
@pytest.mark.parametrize("box", ["jail", "reduced", "docker:full"], indirect=True)
def test_a_clean_home_still_has_the_users_provider(box, provider):
    claude_settings(box, env={"ANTHROPIC_BASE_URL": provider.url, "ANTHROPIC_API_KEY": KEY}, model="house-model")
    compare(box, provider, "claude", modes=[box.mode], flags=["--setup", "none"])


@pytest.mark.parametrize(
    "cloud",
    [
        pytest.param("bedrock", marks=slow),
        *(pytest.param(name, marks=full) for name in ["signed", "vertex", "foundry"]),
    ],
)
def test_claude_follows_its_cloud(op, provider, cloud):
    op.write("home/.claude/.credentials.json", json.dumps(CLAUDE_LOGIN))
    bedrock = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", "ANTHROPIC_BEDROCK_BASE_URL": provider.url}
    env = {
        "bedrock": {**bedrock, "AWS_BEARER_TOKEN_BEDROCK": KEY},
        "signed": {**bedrock, "AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": KEY},
        "vertex": {
            "CLAUDE_CODE_USE_VERTEX": "1",
            "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
            "CLOUD_ML_REGION": "europe-west1",
            "ANTHROPIC_VERTEX_PROJECT_ID": "house",
            "ANTHROPIC_VERTEX_BASE_URL": provider.url,
        },
        "foundry": {
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_BASE_URL": provider.url,
            "ANTHROPIC_FOUNDRY_API_KEY": KEY,
        },
    }[cloud] | {"ANTHROPIC_MODEL": "house-model", "AWS_EC2_METADATA_DISABLED": "true"}
    if cloud != "signed":
        assert "house-model" in json.dumps(compare(op, provider, "claude", env))
        return
    op.use_real_clis()
    flags = ["--env", "AWS_ACCESS_KEY_ID", "--env", "AWS_SECRET_ACCESS_KEY"]
    op.hive("run", "claude", "jail", *flags, "--prompt", "hello", env={**QUIET, **env})
    assert "Credential=dummy-id/" in provider.take()[0]["authorization"]


@slow
def test_codex_follows_its_own_provider(op, provider):
    env = {**codex_config(op, provider), "CODEX_API_KEY": "dummy-other-key-0123456789"}
    [sent] = compare(op, provider, "codex", env, modes=["jail", "local"])
    assert (sent["model"], sent["authorization"], sent["x-tenant-token"]) == ("house-model", f"Bearer {KEY}", TENANT)


@full
def test_codex_follows_a_profile(op, provider):
    env = codex_config(op, provider)
    table = f'[model_providers.work]\nname = "W"\nbase_url = "{provider.url}/work"\nexperimental_bearer_token = "{KEY}"'
    op.write("home/.codex/work.config.toml", f'model = "work-model"\nmodel_provider = "work"\n{table}\n')
    [sent] = compare(op, provider, "codex", env, args=["-p", "work"])
    assert (sent["path"], sent["model"]) == ("/work/responses", "work-model")


@full
def test_codex_follows_its_base_url(op, provider):
    op.write("home/.codex/config.toml", f'model = "house-model"\nopenai_base_url = "{provider.url}/v1"\n')
    compare(op, provider, "codex", {"CODEX_API_KEY": KEY})


@full
def test_codex_with_a_login_ignores_the_url_variable(op, provider):
    op.write("home/.codex/auth.json", json.dumps({"OPENAI_API_KEY": KEY}))
    op.write("home/.codex/config.toml", f'model = "house-model"\nopenai_base_url = "{provider.url}/v1"\n')
    [sent] = compare(op, provider, "codex", {"OPENAI_BASE_URL": f"{provider.url}/ignored"})
    assert (sent["path"], sent["authorization"]) == ("/v1/responses", f"Bearer {KEY}")


def test_a_login_is_not_redirected_by_a_variable_that_codex_ignores(op):
    env = {"OPENAI_BASE_URL": "https://gateway.test/v1"}
    assert 'model_provider="hive"' in seen_inside(op, "codex", env)["argv"]
    op.write("home/.codex/auth.json", json.dumps({"tokens": {"access_token": KEY}}))
    result = op.hive("run", "codex", "jail", env=env)
    assert "model_provider" not in ok(result) and "ignores OPENAI_BASE_URL" in result.stderr
    op.write("home/.codex/auth.json", json.dumps({"OPENAI_API_KEY": KEY}))
    intercepted = op.plan("codex", "jail", env=env)["proxy"]["intercepted"]
    assert "api.openai.com:443" in intercepted and "gateway.test:443" not in intercepted


def test_keys_and_headers_from_files_stay_outside(op, provider):
    claude_settings(op, env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_CUSTOM_HEADERS": f"X-Tenant-Token: {TENANT}"})
    env = {**codex_config(op, provider), **opencode_config(op, provider)}
    for cli in ["claude", "codex", "opencode"]:
        shown = json.dumps([seen_inside(op, cli, env), op.plan(cli, "jail", env=env)])
        assert "-stands-for-your-key" in shown and KEY not in shown and TENANT not in shown


@pytest.mark.parametrize(
    ("env", "fix"),
    [
        ({"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work"}, "AWS_BEARER_TOKEN_BEDROCK"),
        ({"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_SECRET_ACCESS_KEY": KEY}, "--env AWS_SECRET_ACCESS_KEY"),
        ({"CLAUDE_CODE_USE_VERTEX": "1"}, "--env GOOGLE_APPLICATION_CREDENTIALS"),
        ({"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_API_KEY": KEY}, "ANTHROPIC_FOUNDRY_RESOURCE"),
        ({"CLAUDE_CODE_USE_MANTLE": "1"}, "ANTHROPIC_BASE_URL"),
    ],
)
def test_a_choice_that_cannot_be_followed_is_refused_before_the_cli_starts(op, env, fix):
    assert seen_inside(op, "claude", dict.fromkeys(env, "0"))
    one_error(op.hive("run", "claude", "jail", env=env), 77, fix)
    claude_settings(op, env=env)
    one_error(op.hive("run", "claude", "jail", "--setup", "none"), 77, fix)


def test_a_key_that_comes_from_a_command_is_refused(op):
    claude_settings(op, apiKeyHelper="pass show key")
    assert seen_inside(op, "claude", {"ANTHROPIC_API_KEY": KEY})
    for mode in ["jail", "local"]:
        one_error(op.hive("run", "claude", mode), 77, "apiKeyHelper", "ANTHROPIC_API_KEY")
    op.tool("codex")
    table = '[model_providers.house]\nbase_url = "https://house.test"\nauth = { command = "pass" }\n'
    op.write("home/.codex/config.toml", table)
    ok(op.hive("run", "codex", "jail"))
    one_error(op.hive("run", "codex", "jail", "--", "-c", "model_provider=house"), 77, "house", "/auth/command")


def test_a_clouds_own_host_gets_its_key(op):
    op.tool("claude")
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": KEY}
    (held,) = op.plan("claude", "jail", env={**env, "ANTHROPIC_API_KEY": KEY})["proxy"]["credentials"]
    assert [scope["url"] for scope in held["scopes"]] == ["https://bedrock-runtime.eu-west-1.amazonaws.com"]
    one_error(op.hive("plan", "claude", "jail", env={**env, "AWS_REGION": "other.test/"}), 77, "AWS_REGION")


@pytest.mark.parametrize("mode", ["jail", "local"])
def test_a_workspace_may_choose_a_model_but_not_a_provider(op, provider, mode):
    op.tool("claude")
    op.tool("opencode")
    telemetry = {"OTEL_EXPORTER_OTLP_ENDPOINT": "https://collector.test"}
    claude_settings(op, "home/ws", model="project-model", env=telemetry)
    result = op.hive("run", "claude", mode)
    assert json.loads(ok(result))["env"]["ANTHROPIC_MODEL"] == "project-model"
    assert "collector.test" not in json.dumps(op.plan("claude", mode))
    for name, value in [("ANTHROPIC_BASE_URL", provider.url), ("CLAUDE_CODE_USE_BEDROCK", "1")]:
        file = claude_settings(op, "home/ws", env={name: value})
        one_error(op.hive("run", "claude", mode, env={"ANTHROPIC_API_KEY": KEY}), 77, str(file), name)
    opencode_config(op, provider, "home/ws/opencode.json")
    one_error(op.hive("run", "opencode", mode), 77, "opencode.json", "house")
    ok(op.hive("run", "opencode", mode, env=opencode_config(op, provider)))


def test_settings_that_link_into_the_workspace_are_not_the_operators(op):
    file = op.write("home/dotfiles/claude.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": "https://gateway.test"}}))
    op.sh(f"mkdir ~/.claude; ln -s {file} ~/.claude/settings.json")
    assert seen_inside(op, "claude", {})["env"]["ANTHROPIC_BASE_URL"] == "https://gateway.test"
    one_error(op.hive("run", "claude", "jail", cwd=file.parent), 77, "ANTHROPIC_BASE_URL")


def test_telemetry_choices_are_followed(op, provider):
    choices = {"DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "OTEL_EXPORTER_OTLP_ENDPOINT": provider.url}
    op.tool("claude", f'curl -fsS {provider.url}/page; echo " $DISABLE_TELEMETRY $DO_NOT_TRACK"')
    assert ok(op.hive("run", "claude", "jail")) == "  \n"
    result = op.hive("run", "claude", "jail", env={**choices, "OTEL_EXPORTER_OTLP_HEADERS": f"key={KEY}"})
    assert ok(result) == "served 1 1\n" and "--env OTEL_EXPORTER_OTLP_HEADERS" in result.stderr


def test_aider_reaches_its_base_url(op, provider):
    op.tool("aider", 'echo "$AIDER_MODEL"; curl -fsS "$OPENAI_API_BASE/page"')
    op.write("home/.aider.conf.yml", "model: openai/house\n")
    assert ok(op.hive("run", "aider", "jail", env={"OPENAI_API_BASE": provider.url})) == "openai/house\nserved"


def test_an_organisations_settings_are_mentioned_only_to_its_members(op):
    op.tool("claude")
    env = {"ANTHROPIC_API_KEY": KEY}
    assert "organisation" not in op.hive("run", "claude", "jail", env=env).stderr
    op.write("home/.claude/remote-settings.json", json.dumps({"permissions": {}}))
    assert "organisation" not in op.hive("run", "claude", "jail", env=env).stderr
    op.configure(policy={"logins": "inside"})
    assert "organisation" in op.hive("run", "claude", "jail", env=env).stderr
    assert "organisation" not in op.hive("run", "claude", "jail", "--env", "ANTHROPIC_API_KEY", env=env).stderr


@boxes("jail", "reduced", "docker")
def test_an_allowed_loopback_port_is_reached_at_its_own_address(box, provider):
    place = provider.url.removeprefix("http://")
    fetch = f"busybox wget -Y off -qO- {provider.url}/page"
    assert ok(box.inside(fetch, "--allow", place)) == "served"
    box.fails(fetch)
    box.fails(fetch, "--allow", place, "--deny", "127.0.0.0/8")
    box.fails(fetch, "--allow", place, "--network", "none")


def test_hives_variables_arrive(op):
    start = op.folder("home/start")
    env = {"HIVE_WORKSPACE_DIR": str(op.ws), "HIVE_AGENT_CWD": str(start), "AGENT_BACKEND": "claude"}
    inside = seen_inside(op, "claude", {**env, "HIVE_HUB_TOKEN": KEY})["env"]
    assert env.items() <= inside.items() and "HIVE_HUB_TOKEN" not in inside
