"""JSON from an untrusted sender takes linear time.

No clock is read. The inputs are so large that a quadratic parser would need many times the CPU limit.
"""

import json

import pytest

from harness import LAUNCHER, ok

LIMITED = ["prlimit", "--cpu=60", LAUNCHER]
SIZE = 400_000
shapes = pytest.mark.parametrize("shape", ["objects", "keys"])


def large(shape):
    return [{}] * SIZE if shape == "objects" else {f"{number:06}": 0 for number in range(SIZE)}


def answers(op, lines):
    output = ok(op.run(*LIMITED, "mcp", "s", "--commands", "sh", input="\n".join(lines)))
    return [json.loads(line) for line in output.splitlines()]


@shapes
def test_a_large_mcp_message_is_answered(op, shape):
    ping = json.dumps({"id": 1, "method": "ping", "params": {"large": large(shape)}})
    assert answers(op, [ping]) == [{"jsonrpc": "2.0", "id": 1, "result": {}}]


@shapes
def test_a_refreshed_token_comes_out_of_a_large_login_file(op, shape):
    login = op.write("home/.claude/.credentials.json", '{"claudeAiOauth": {"accessToken": "old"}}', 0o600)
    op.write("home/ws/login", json.dumps({"large": large(shape), "claudeAiOauth": {"accessToken": "new"}}))
    op.tool("claude", "cp login ~/.claude/new; mv ~/.claude/new ~/.claude/.credentials.json")
    ok(op.run(*LIMITED, "run", "claude", "jail", "--logins", "inside", "--prompt", "go"))
    assert json.loads(login.read_text()) == {"claudeAiOauth": {"accessToken": "new"}}


def test_the_last_of_two_equal_keys_wins_and_nesting_has_a_limit(op):
    def nested(depth):
        return '{"id": 1, "method": "ping", "x": ' + "[" * (depth - 1) + "0" + "]" * (depth - 1) + "}"

    repeated, deepest, too_deep = answers(op, ['{"id": 1, "method": "ping", "id": 2}', nested(64), nested(65)])
    assert (repeated["id"], repeated["result"], deepest["result"]) == (2, {}, {})
    assert "nested over 64 deep" in too_deep["error"]["message"]
