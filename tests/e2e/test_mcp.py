"""`hive-launch mcp`, with the official SDK's client and the real claude."""

import json

from harness import CHECKOUT, LAUNCHER, REAL_CLIS, boxes, needs, ok, one_error, running, wait_for
from mocks import Model

jail = boxes("jail")


def session(box, calls, *flags):
    client = ["node", CHECKOUT / "tests/e2e/mcp_client.mjs", REAL_CLIS.parents[1], json.dumps(calls)]
    return json.loads(ok(box.run(*client, LAUNCHER, "mcp", "s", "--provider", box.provider, *flags)))


def call(tool="exec", **arguments):
    return {"name": f"sandbox_{tool}", "arguments": arguments}


def words(result):
    return result["content"][0]["text"]


@jail
def test_the_tool_has_the_agreed_schema(box):
    (tool,) = session(box, [], "--commands", "node,pnpm")["tools"]
    text = {"maxLength": 32768, "type": "string"}
    assert (tool["name"], tool["description"][-30:]) == ("sandbox_exec", " Allowed commands: node, pnpm.")
    assert tool["inputSchema"] == {
        "additionalProperties": False,
        "properties": {
            "args": {"items": text, "maxItems": 128, "type": "array"},
            "command": {"enum": ["node", "pnpm"], "type": "string"},
            "cwd": {"type": "string"},
            "env": {"additionalProperties": text, "maxProperties": 64, "propertyNames": {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"}, "type": "object"},
            "timeout": {"maximum": 2147483647, "exclusiveMinimum": 0, "type": "integer"},
        },
        "required": ["command"],
        "type": "object",
    }
    one_error(box.hive("mcp", "s", "--commands", "pnpm test"), 2, "accepts executable names only, not shell command strings")
    one_error(box.hive("mcp", "s"), 2, "at least one name")


@jail
def test_a_bad_call_is_refused_before_the_sandbox_runs(box):
    refused = {
        'Sandbox command "/bin/sh" is not allowed.': call(command="/bin/sh"),
        '"Path" is reserved': call(command="sh", env={"Path": "."}),
        '"ld_preload" is reserved': call(command="sh", env={"ld_preload": "x"}),
        "at most 128": call(command="sh", args=["x"] * 129),
        "positive integer": call(command="sh", timeout=0),
    }
    *results, unknown = session(box, [*refused.values(), call("bash", command="true")], "--commands", "sh")["results"]
    for reason, result in zip(refused, results):
        assert result["isError"] and reason in words(result)
    assert "Unknown tool" in unknown["thrown"] and json.loads(ok(box.sandbox("ls", "--json"))) == []


@boxes("jail", "docker", "kubernetes")
def test_commands_files_and_the_shell_share_one_sandbox(box):
    seen = session(box, [
        call("write_file", path="d/é.txt", content="héllo\n"),
        call(command="sh", args=["-c", 'cat é.txt; echo "$V $0" >&2; exit 3', "$(x) y"], cwd="d", env={"V": "set"}),
        call(command="sh", args=["-c", "echo first; seq 200000; echo last; printf '\\377'"]),
        call(command="sh", args=["-c", "sleep 7181"], timeout=200),
        {**call(command="sh", args=["-c", "(setsid sleep 7182 &); touch begun; sleep 7183"]), "abortWhen": "begun"},
        call("bash", command="echo sudo > word; ls"),
        call("bash", command="touch ran; env sudo true"),
        call("list_dir"),
        call("read_file", path=str(box.home / ".gitconfig")),
    ], "--commands", "sh", "--files", "--shell")
    written, failed, long, late, cancelled, shell, denied, listed, outside = seen["results"]
    assert not written["isError"] and failed["isError"]
    assert failed["structuredContent"] == {"exitCode": 3, "stdout": "héllo\n", "stderr": "set $(x) y\n", "timedOut": False, "truncated": False}
    cut = long["structuredContent"]
    assert cut["truncated"] and len(cut["stdout"]) < 34000 and all(part in cut["stdout"] for part in ("first", "were cut", "last"))
    assert (late["structuredContent"]["exitCode"], late["structuredContent"]["timedOut"]) == (124, True)
    assert "thrown" in cancelled and wait_for(lambda: not running("^sleep 718[123]"))
    assert not shell["isError"] and denied["isError"] and "deny list" in words(denied)
    assert words(listed) == "begun\nd/\nword\n" and outside["isError"]


@jail
def test_a_client_that_speaks_only_the_stateless_version_is_served(box):
    needs("newer MCP client")
    token = "ghp_" + "a1B2" * 9
    calls = [
        call(command="sh", args=["-c", "echo $0 | wc -c", token]),
        {**call(command="sh", args=["-c", "touch begun; sleep 7184"]), "abortWhen": "begun"},
        call(command="rm"),
    ]
    client = ["node", CHECKOUT / "tests/e2e/mcp_client.mjs", CHECKOUT / "build/mcp", json.dumps(calls), LAUNCHER, "mcp", "s", "--commands", "sh", "--files"]
    seen = json.loads(ok(box.run(*client, env={"ONLY_VERSION": "2026-07-28"})))
    counted, cancelled, refused = seen["results"]
    assert seen["tools"][0]["name"] == "sandbox_exec" and counted["structuredContent"]["stdout"] == "41\n"
    assert "thrown" in cancelled and wait_for(lambda: not running("^sleep 7184"))
    assert refused["isError"] and "not allowed" in words(refused)
    history = (box.home / ".local/state/hive/sandboxes/s/commands.jsonl").read_text()
    assert "wc -c" in history and token not in history


@jail
def test_each_request_may_name_its_version(box):
    def ask(method, version):
        return json.dumps({"id": 1, "method": method, "params": {"_meta": {"io.modelcontextprotocol/protocolVersion": version}}})

    lines = [ask("tools/list", "2026-07-28"), ask("tools/list", None), ask("server/discover", "2099-01-01"), ask("tools/list", 7)]
    new, old, unknown, bad = map(json.loads, ok(box.hive("mcp", "s", "--commands", "sh", input="\n".join(lines))).splitlines())
    assert new["result"]["resultType"] == "complete" and old["result"] == {"tools": new["result"]["tools"]}
    assert unknown["error"]["code"] == -32022 and "2026-07-28" in unknown["error"]["data"]["supported"]
    assert bad["error"]["code"] == -32602


@jail
def test_it_answers_nonsense_and_goes_on(box):
    lines = ["{", "[]", '{"id": 1, "method": "nope"}', "[" * 100_000, "x" * (17 << 20), '{"id": "last", "method": "ping"}']
    answers = [json.loads(line) for line in ok(box.hive("mcp", "s", "--commands", "sh", input="\n".join(lines))).splitlines()]
    assert [answer.get("error", {}).get("code") for answer in answers] == [-32700, -32600, -32601, -32700, -32600, None]


@jail
def test_the_real_claude_uses_it(box):
    box.use_real_clis()
    servers = {"mcpServers": {"box": {"command": LAUNCHER, "args": ["mcp", "s", "--commands", "sh"]}}}
    with Model("mcp__box__sandbox_exec", {"command": "sh", "args": ["-c", "pwd | tee seen"]}) as model:
        ok(box.run("claude", "-p", "go", "--mcp-config", json.dumps(servers), "--allowedTools", model.tool, env={**model.env, "ENABLE_TOOL_SEARCH": "false"}))
    assert "/workspace" in model.results[0] and ok(box.within("s", "cat seen")) == "/workspace\n"
