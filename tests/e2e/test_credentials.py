"""The proxy ends TLS for a host that gets a credential, and adds the credential only where it may go."""

import json
import subprocess

import pytest

from harness import LAUNCHER, boxes, ok, one_error
from mocks import Model
from wire import Server

SECRET = "dummy-service-token-0123456789"
GRANT = ("--secret", "SERVICE_TOKEN@one.test")
CURL = 'curl -sS -H "Authorization: Bearer $SERVICE_TOKEN"'


@pytest.fixture
def echo(op, sites):
    """Both sites show what they were sent, and /away on the first leads to the second."""

    def answer(request):
        if request.path == "/away":
            return 307, {"Location": "https://two.test/"}, b""
        shown = request.headers["Authorization"] or "nothing"
        return 200, {"X-Seen": shown}, f"{shown}\n".encode()

    sites.handlers.update(dict.fromkeys(["one.test", "two.test"], answer))
    op.env["SERVICE_TOKEN"] = SECRET
    return lambda host: [request.headers["Authorization"] for request in sites.sent_to(host)]


def uses(op):
    log = json.loads(ok(op.hive("log", "--json")))["credentials"]
    return [(use["host"], use["method"], use["target"], use["verdict"]) for use in log]


@boxes("jail", "reduced", "docker:full")
def test_a_secret_reaches_its_host_and_is_blanked_out_of_the_answer(box, echo):
    said = box.inside(f"{CURL} -i https://one.test/v1/items?q=private; env; cat /proc/[0-9]*/environ || true", *GRANT)
    assert "X-Seen: Bearer" in ok(said) and SECRET not in said.stdout + said.stderr
    assert echo("one.test") == [f"Bearer {SECRET}"]
    assert uses(box) == [("one.test:443", "GET", "/v1/items", "allowed")]
    assert SECRET not in ok(box.hive("log")) + ok(box.hive("log", "--json"))


def test_a_secret_goes_to_no_other_host(op, echo):
    script = f"""{CURL} https://two.test/; {CURL} --location-trusted https://one.test/away
                 {CURL} -H 'Host: two.test' https://one.test/ || true"""
    ok(op.inside(script, *GRANT, "--allow", "two.test:443"))
    assert len(echo("two.test")) >= 2 and SECRET not in str(echo("two.test"))
    op.sh(f"{CURL} --cacert $SSL_CERT_FILE --location-trusted https://one.test/away")
    assert SECRET in echo("two.test")[-1]


def test_only_a_host_with_a_credential_is_intercepted(op, echo):
    script = "for host in one two; do curl -sv https://$host.test/ 2>&1 | grep issuer:; done"
    ours, theirs = ok(op.inside(script, *GRANT, "--allow", "two.test:443")).splitlines()
    assert "hive-launch" in ours and theirs.endswith("CN=tests")
    bundles = {ok(op.inside('sha256sum < "$SSL_CERT_FILE"; ! grep PRIVATE "$SSL_CERT_FILE"', *GRANT)) for _ in "12"}
    assert len(bundles) == 2


def test_a_credential_goes_through_the_operators_own_proxy_in_a_tunnel(op, echo):
    upstream = Server()
    agent = op.start_inside(f"echo started; {CURL} https://one.test/", *GRANT, env={"HTTPS_PROXY": upstream.url})
    peer = upstream.accept()
    asked, fd = peer.head(), peer.socket.fileno()
    peer.send("HTTP/1.1 200 OK\n\n")
    subprocess.run(["socat", "-t0", f"FD:{fd}", "TCP:one.test:443"], pass_fds=[fd], timeout=30)
    assert "CONNECT one.test:443" in str(asked) and SECRET not in str(asked)
    assert agent.wait() == 0 and echo("one.test") == [f"Bearer {SECRET}"]


def test_the_real_server_is_verified(op, echo):
    del op.env["SSL_CERT_FILE"], op.env["NODE_EXTRA_CA_CERTS"], op.env["GIT_SSL_CAINFO"]
    assert "certificate" in ok(op.inside(f"{CURL} https://one.test/", *GRANT))
    assert echo("one.test") == []


def test_certificates_that_the_agent_can_change_are_not_trusted(op, echo, sites):
    op.env.update(dict.fromkeys(sites.env, op.write(op.ws / "ca.pem", sites.ca.read_text())))
    result = op.inside(f"{CURL} https://one.test/", *GRANT)
    assert "not trusted" in ok(result) and "agent can change" in result.stderr and echo("one.test") == []


@pytest.mark.parametrize(
    "client",
    [
        "node -e 'fetch(`https://one.test/`, {headers: {authorization: process.env.SERVICE_TOKEN}})'",
        'python3 -c "import os, urllib.request as u; '
        "u.urlopen(u.Request('https://one.test/', None, {'Authorization': os.environ['SERVICE_TOKEN']}))\"",
    ],
    ids=["node", "python"],
)
def test_runtimes_trust_the_runs_ca(op, echo, client):
    ok(op.inside(client, *GRANT))
    assert echo("one.test") == [SECRET]


def test_an_unset_secret_is_named(op):
    result = op.inside("true", *GRANT)
    assert "SERVICE_TOKEN" in result.stderr


def test_an_environment_keeps_a_secret_for_every_caller(op, echo):
    op.configure(environments={"dev": {"policy": {"secrets": [GRANT[1]]}}})
    del op.env["SERVICE_TOKEN"]
    one_error(op.sandbox("secret", "set", "dev", GRANT[1]), 2, "standard input")
    ok(op.sandbox("secret", "set", "dev", GRANT[1], input=f"{SECRET}\r\n"))
    assert ok(op.sandbox("secret", "ls", "dev")) == f"{GRANT[1]}\n"
    assert SECRET not in ok(op.within("one", f"{CURL} https://one.test/; env", "--environment", "dev"))
    assert echo("one.test") == [f"Bearer {SECRET}"]
    ok(op.sandbox("secret", "rm", "dev", GRANT[1]))
    assert ok(op.sandbox("secret", "ls", "dev")) == ""


@pytest.mark.parametrize("backend", ["claude", "aider"])
def test_a_model_key_goes_to_inference_and_not_to_the_account(op, sites, backend):
    sites.handlers["api.anthropic.com"] = lambda _: (200, {}, {})
    paths = [
        "messages",
        "files",
        "organizations/api_keys",
        "messages/batches",
        "messages/../files",
        "messages/%2e%2e/files",
    ]
    post = 'curl -s -o /dev/null -w "%{http_code} " --path-as-is -d {} -H "x-api-key: $ANTHROPIC_API_KEY"'
    script = "; ".join(f"{post} https://api.anthropic.com/v1/{path}" for path in paths)
    op.tool(backend, f'[ "$1" = --version ] || {{ {script}; env; }}')
    said = ok(op.run(LAUNCHER, "run", backend, "jail", "--prompt", "go", env={"ANTHROPIC_API_KEY": Model.KEY}))
    assert said.startswith("200 403 403 403 400 400 ") and Model.KEY not in said and "BASE_URL" not in said
    assert [(sent.path, sent.headers["x-api-key"]) for sent in sites.requests] == [("/v1/messages", Model.KEY)]
    assert ("api.anthropic.com:443", "POST", "/v1/files", "refused") in uses(op)


def test_copilots_github_token_reaches_only_its_model(op, sites):
    token = "gho_dummy0123456789dummy0123456789dummy0"
    sites.handlers.update(dict.fromkeys(["api.github.com", "api.githubcopilot.com"], lambda _: (200, {}, {})))
    send = 'curl -s -o /dev/null -w "%{http_code} " -d {} -H "Authorization: Bearer $COPILOT_GITHUB_TOKEN"'
    urls = ["api.githubcopilot.com/chat/completions", "api.github.com/graphql", "api.githubcopilot.com/mcp"]
    op.tool("copilot", "".join(f"{send} https://{url}; " for url in urls) + "env")
    said = ok(op.run(LAUNCHER, "run", "copilot", "jail", "--prompt", "go", env={"COPILOT_GITHUB_TOKEN": token}))
    assert said.startswith("200 403 403 ") and token not in said
    assert [sent.headers["Authorization"] for sent in sites.requests] == [f"Bearer {token}"]
