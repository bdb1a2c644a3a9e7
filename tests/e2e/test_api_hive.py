"""The routes under /hive/v1. Each answer of the real server is checked against docs/openapi.json."""

import functools
import io
import json
import re
import zipfile
from urllib.parse import quote, urlencode

import jsonschema
import pytest

from harness import CHECKOUT, ODD, ok, wait_for
from mocks import Model
from served import Server
from test_kick import COMMIT, REPORT, branches, github, origin  # noqa: F401
from test_live_grants import FETCH, Hello, Live, site  # noqa: F401

SPEC_FILE = CHECKOUT / "docs/openapi.json"
SPEC = json.loads(SPEC_FILE.read_text())
OPERATIONS = {
    operation["operationId"]: (method.upper(), path, operation)
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
COVERED = set()
# The prompt is this backend's shell script.
ROW = """
  scripted: {<<: *unconfinable, binary: scripted, mechanism: None., escape_hatch: SCRIPTED, postures: *plain,
             one_shot: {last: [--task, <prompt>]}}
"""
IN_JAIL = {"enabled": True, "runtime": "jail"}


def closed(schema):
    """The file lets answers gain fields. Here, a field that it does not describe is a fault."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {"additionalProperties": False} if "properties" in schema else {}
    return {**rest, **{key: closed(value) for key, value in schema.items()}}


def validate(value, content):
    schema = {**content["application/json"]["schema"], "components": SPEC["components"]}
    jsonschema.Draft202012Validator(closed(schema)).validate(value)


def target(name, *parameters, **query):
    values = iter(parameters)
    path = re.sub(r"\{\w+\}", lambda _: quote(next(values), safe=""), OPERATIONS[name][1])
    return f"{path}?{urlencode(query)}" if query else path


class Api:
    """Calls operations by their ids."""

    def __init__(self, op):
        self.op, self.server, self.succeeded = op, None, set()

    def serve(self, *flags):
        self.server = Server(self.op, *flags)

    def answer(self, name, *parameters, body=None, headers=None, token=True, **query):
        method, _, operation = OPERATIONS[name]
        answer = self.server.call(method, target(name, *parameters, **query), body, headers, token)
        described = operation["responses"].get(str(answer.status), operation["responses"]["default"])
        if "$ref" in described:
            described = SPEC["components"]["responses"][described["$ref"].rpartition("/")[2]]
        assert answer.status == 101 or answer.headers.get_content_type() in described["content"], answer
        if answer.headers.get_content_type() == "application/json":
            validate(answer.json, described["content"])
        return answer

    def __call__(self, name, *parameters, body=None, **options):
        answer, operation = self.answer(name, *parameters, body=body, **options), OPERATIONS[name][2]
        assert str(answer.status) in operation["responses"], answer.body
        assert set(options) - {"headers"} <= {parameter["name"] for parameter in operation.get("parameters", [])}
        if isinstance(body, dict):
            validate(body, operation["requestBody"]["content"])
        self.succeeded.add(name)
        return answer.json if answer.headers.get_content_type() == "application/json" else answer.body

    def refuses(self, status, words, name, *parameters, **options):
        answer = self.answer(name, *parameters, **options)
        assert answer.status == status == answer.json["code"] and words in answer.json["message"], answer.body


@pytest.fixture
def api(op):
    client = Api(op)
    yield client
    if client.server:
        client.server.stop()


def covers(*names):
    """The test must call each of these operations with success."""
    COVERED.update(names)

    def decorate(test):
        @functools.wraps(test)
        def checked(**fixtures):
            test(**fixtures)
            assert set(names) <= fixtures["api"].succeeded

        return checked

    return decorate


def archive(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as out:
        for name, content in files.items():
            out.writestr(name, content)
    return buffer.getvalue()


def said(answer):
    return "\n".join(answer["messages"])


@covers("getOpenApi")
def test_the_file_and_the_server_list_the_same_operations_and_each_needs_the_token(api):
    api.serve()
    assert api("getOpenApi") == SPEC and set(OPERATIONS) == COVERED
    for schema in SPEC["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    sources = "".join(path.read_text() for path in (CHECKOUT / "src/api").rglob("*.cpp"))
    assert set(re.findall(r'"([A-Z]+)",\s*"(/hive/[^"]*)"', sources)) == {
        (method, path) for method, path, _ in OPERATIONS.values()
    }
    for name, (_, path, _) in OPERATIONS.items():
        taken = api.server.call("PATCH", target(name, "x")).json["message"].partition("takes only ")[2]
        assert set(taken.lower().split(", ")) == set(SPEC["paths"][path]) - {"parameters"}, path
        for token in (False, "wrong"):
            api.refuses(401, "token", name, "x", token=token)


def test_what_does_not_exist_is_a_404_and_a_name_is_never_a_path(api):
    api.serve()
    bodies = {"allowInRun": {"host": "one.test"}}
    for name, (_, path, _) in OPERATIONS.items():
        if "{" in path:
            api.refuses(404, "'nothing'", name, "nothing", body=bodies.get(name))
            assert api.answer(name, "../..", body=bodies.get(name)).status in (400, 404)
    for name in ("listSandboxes", "listEnvironments", "listSnapshots", "listRuns", "listAgents", "listKicks"):
        assert api(name) == []


@covers(
    "createSandbox",
    "listSandboxes",
    "getSandbox",
    "renewSandbox",
    "releaseSandbox",
    "startSandbox",
    "destroySandbox",
    "openTerminal",
)
def test_a_sandbox_goes_through_its_life_as_the_command_line_sees_it(op, api):
    api.serve("--deadline", "1h")
    made = api("createSandbox", body={"name": "one"})
    assert (made["state"], made["can_save"], made["address"]) == ("running", False, None) and 3000 < made[
        "time_left_s"
    ] <= 3600
    ok(op.within("one", "echo kept > file"))
    ok(op.within("two", "true"))
    assert (
        [one["name"] for one in api("listSandboxes")]
        == [one["name"] for one in json.loads(ok(op.sandbox("ls", "--json")))]
        == ["one", "two"]
    )
    assert "echo kept" in api("getSandbox", "one")["commands"][-1]["command"]
    assert api("renewSandbox", "one", body={"duration": "20m"})["time_left_s"] <= 1200
    assert api("renewSandbox", "two", body={"duration": "3h"})["time_left_s"] > 7200
    api.refuses(403, "1h at most", "renewSandbox", "one", body={"duration": "3h"})
    api.refuses(400, "soon", "renewSandbox", "one", body={"duration": "soon"})
    api.refuses(400, "no environment", "saveSandbox", "one")
    assert api("releaseSandbox", "one")["state"] == "stopped"
    api.refuses(409, "not running", "renewSandbox", "one")
    assert api("startSandbox", "one")["state"] == "running" and ok(op.within("one", "cat file")) == "kept\n"
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    api("openTerminal", "one", headers=upgrade, cols=100, rows=30)
    api("destroySandbox", "one")
    assert [one["name"] for one in api("listSandboxes")] == ["two"]
    theirs = api.server.call("POST", "/sandboxes", {"templateID": "base"}).json
    assert api("getSandbox", theirs["sandboxID"])["destroyed_at_deadline"] and not made["destroyed_at_deadline"]
    api.refuses(401, "token", "getSandbox", theirs["sandboxID"], token=theirs["envdAccessToken"])


def test_a_new_sandbox_has_the_operators_policy_and_bad_requests_leave_nothing(op, api):
    api.serve("--network", "none", "--max-sandboxes", "2")
    name = api("createSandbox")["name"]
    assert "network is off" in ok(op.within(name, "hive-launch why one.test:443"))
    for status, words, body in [
        (409, "already", {"name": name}),
        (400, "no field 'network'", {"network": "open"}),
        (400, "must be a string", {"name": 5}),
        (400, "cannot name a sandbox", {"name": "--network=open"}),
        (400, "NUL", {"name": "a\0b"}),
        (400, "no environment 'nothing'", {"environment": "nothing"}),
        (400, "per_tenant", {"tenant": "acme"}),
        (400, "JSON object", b"[]"),
    ]:
        api.refuses(status, words, "createSandbox", body=body)
    api("createSandbox", body={"name": "second"})
    api.refuses(429, "--max-sandboxes", "createSandbox")
    assert {path.name for path in (op.home / ".local/state/hive/sandboxes").iterdir()} == {name, "second"}


@covers("importZip", "exportZip")
def test_a_zip_goes_in_and_out_and_a_bad_one_changes_nothing(op, api):
    api.serve()
    api("createSandbox", body={"name": "one"})
    files = {"a.txt": b"first", f"deep/{ODD}": bytes(range(256)) * 4096}
    api("importZip", "one", body=archive(files), path="my folder")
    api("releaseSandbox", "one")
    with zipfile.ZipFile(io.BytesIO(api("exportZip", "one", path="my folder"))) as exported:
        assert {name: exported.read(name) for name in exported.namelist() if not name.endswith("/")} == files
    api.refuses(403, "../out", "importZip", "one", body=archive({"early": "x", "../out": "x"}))
    api.refuses(400, "ZIP", "importZip", "one", body=b"this is no archive")
    api.refuses(413, "1g", "importZip", "one", headers={"Content-Length": str(2**30 + 1)})
    api.refuses(400, "nothing", "exportZip", "one", path="nothing")
    assert ok(op.within("one", "ls")) == "my folder\n" and not list(op.home.glob(".local/state/hive/spool*"))


@covers("listEnvironments", "listSnapshots", "initSnapshot", "saveSandbox", "restoreSnapshot", "removeSnapshot")
def test_environments_snapshots_and_tenants_come_from_the_servers_config(op, api):
    web = {
        "init": "echo first > page; echo made it",
        "start": "python3 -m http.server 8000",
        "port": 8000,
        "slug": "app",
        "per_tenant": True,
        "policy": {"secrets": ["KEY@one.test"]},
    }
    config = op.write(
        "other.yaml", json.dumps({"environments": {"web": web, "broken": {"init": "echo the reason; exit 3"}}})
    )
    op.env["KEY"] = "dummy-secret-value"
    api.serve("--config", config)
    assert "made it" in said(api("initSnapshot", "web"))
    api.refuses(500, "the reason", "initSnapshot", "broken")
    api.refuses(500, "the reason", "createSandbox", body={"environment": "broken"})
    shared = api("createSandbox", body={"name": "shared", "environment": "web"})
    theirs = api("createSandbox", body={"name": "theirs", "environment": "web", "tenant": "acme"})
    assert (shared["snapshot"], shared["can_save"], shared["address"]) == (
        "fixed",
        True,
        f"http://app.localhost:{api.server.port}/",
    )
    assert (
        api.server.call("GET", "/page", headers={"Host": theirs["address"].split("/")[2]}, token=False).body
        == b"first\n"
    )
    (first,) = api("listSnapshots")
    ok(op.within("shared", "echo second > page"))
    for name in ("shared", "theirs"):
        assert "saved the snapshot" in said(api("saveSandbox", name))
    assert api("listSnapshots") == json.loads(ok(op.sandbox("snapshot", "ls", "--json")))
    listed = api("listEnvironments")
    assert "dummy-secret-value" not in json.dumps(listed) and [one["has_snapshot"] for one in listed] == [True, False]
    assert (listed[0]["secrets"], listed[0]["sandboxes"]) == (["KEY@one.test"], ["shared", "theirs"])
    assert listed[0]["tenants"] == [
        {"name": "acme", "has_snapshot": True, "address": theirs["address"], "sandboxes": ["theirs"]}
    ]
    assert theirs["address"] != shared["address"] == listed[0]["address"]

    api.refuses(400, "no earlier", "restoreSnapshot", "web", body={"generation": "../x"})
    assert first["current"] in said(api("restoreSnapshot", "web"))
    assert ok(op.within(api("createSandbox", body={"environment": "web"})["name"], "cat page")) == "first\n"
    api.refuses(400, "tenant", "removeSnapshot", "web", tenant="")
    api.refuses(400, "tennant", "removeSnapshot", "web", tennant="acme")
    api("removeSnapshot", "web", tenant="acme", provider="jail")
    assert [series["tenant"] for series in api("listSnapshots")] == [""]
    api("removeSnapshot", "web")
    assert api("listSnapshots") == []
    config.write_text("{}")
    assert all("no environment 'web'" in said(one) for one in api("listSandboxes"))
    api("destroySandbox", "shared")


def test_a_conflict_and_a_failed_start_are_reported_and_the_losers_work_can_be_restored(op, api):
    op.configure(environments={"notes": {"snapshot": "evolving"}, "faulty": {"start": "exit 3"}})
    api.serve()
    for name in ("winner", "loser"):
        assert api("createSandbox", body={"name": name, "environment": "notes"})["snapshot"] == "evolving"
        ok(op.within(name, f"echo {name} > page"))
    assert "conflict" not in said(api("releaseSandbox", "winner"))
    loser = api("releaseSandbox", "loser")
    assert "conflict" in said(loser) and list(api("listSnapshots")[0]["set_aside"].values()) == [loser["set_aside_as"]]
    api("restoreSnapshot", "notes", body={"generation": loser["set_aside_as"]})
    assert ok(op.within("next", "cat page", "--environment", "notes")) == "loser\n"
    api("createSandbox", body={"name": "faulty", "environment": "faulty"})
    assert wait_for(lambda: api("getSandbox", "faulty").get("start_status")) == 3


@covers("listRuns", "getRun", "allowInRun")
def test_a_denial_is_listed_with_the_grant_that_lifts_it(op, api, site):  # noqa: F811
    api.serve()
    live = Live(op, "--checkpoint")
    with Hello() as local:
        assert "403" in live.fails(FETCH)
        live.fails(f"curl -fsS --noproxy '*' {local.url}")
        (run,) = wait_for(lambda: [run for run in api("listRuns") if len(run["denials"]) == 2])
        assert (run["state"], run["workspace"], run["checkpoint"]) == ("running", str(op.ws), True)
        port, host = run["denials"]
        assert (host["host"], host["allowed"], port["allowed"]) == ("one.test:443", False, False)
        for words, body in [
            ("dash", {"host": "--read=/etc"}),
            ("either", {}),
            ("no field", {"read": "/etc"}),
            ("70000", {"host_port": 70000}),
        ]:
            api.refuses(400, words, "allowInRun", run["run"], body=body)
        assert "one.test" in said(api("allowInRun", run["run"], body=host["grant"])) and live.does(FETCH) == "hello"
        assert [denial["allowed"] for denial in api("getRun", run["run"])["denials"]] == [False, True]
        api("allowInRun", run["run"], body=port["grant"])
        assert (
            live.does(f"curl -fsS --noproxy '*' {local.url}") == "hello"
            and api("getRun", run["run"])["denials"][0]["allowed"]
        )
    live.does("echo new > file")
    assert (api("getDiff", run["run"])["ended"], api("getDiff", run["run"])["summary"]) == (False, "1 file added")
    api.refuses(409, "under way", "undoRun", run["run"])
    live.end()
    assert [(one["run"], one["state"]) for one in api("listRuns")] == [(run["run"], "ended")]
    api.refuses(409, "has ended", "allowInRun", run["run"], body=host["grant"])


@covers("getDiff", "getPatch", "previewUndo", "undoRun")
def test_a_run_is_shown_and_undone_in_part_in_whole_and_back(op, api):
    op.repository()
    ok(op.inside("echo two >> file; echo x > ./--yes; echo x > '~'; echo x > later", "--checkpoint"))
    api.serve()
    run = api("listRuns")[0]["run"]
    assert api("getDiff", run) == json.loads(ok(op.hive("diff", "--json")))
    assert b" one\n+two\n" in api("getPatch", run) and api("getPatch", run).decode() in ok(op.hive("diff"))
    for words, paths in [
        ("outside", ["../.gitconfig"]),
        ("neither", ["nothing"]),
        ("empty", []),
        ("empty", [""]),
        ("list", "file"),
    ]:
        api.refuses(400, words, "undoRun", run, body={"paths": paths})

    def files():
        return {path.name for path in op.ws.iterdir()} - {".git"}

    stale = api("previewUndo", run)
    assert stale["has_work"] and "Your own edits" in stale["cautions"][-1] and len(files()) == 4
    (op.ws / "later").write_text("the operator's")
    api.refuses(409, "changed since", "undoRun", run, body={"plan": stale["plan"]})
    api("undoRun", run, body={"paths": ["--yes", "~"]})
    assert files() == {"file", "later"}
    done = api("undoRun", run, body={"plan": api("previewUndo", run)["plan"]})
    assert [(step["action"], step["path"]) for step in done["steps"]] == [("restore", "file"), ("leave alone", "later")]
    assert (
        (op.ws / "file").read_text() == "one\n"
        and not done["failures"]
        and api("getRun", done["saved_as"])["undoes"] == run
    )
    assert api("undoRun", run)["saved_as"] is None and "later" in files()
    forced = api("undoRun", run, body={"force": True})
    assert files() == {"file"}
    api("undoRun", forced["saved_as"])
    assert (op.ws / "later").read_text() == "the operator's"


def test_a_real_cli_is_kicked_through_to_a_pull_request(op, api, github):  # noqa: F811
    op.use_real_clis()
    op.configure(
        agent_sandbox={"enabled": True},
        agents={"scanner": {"backend": "claude", "sandbox": IN_JAIL}},
        github=github.section,
    )
    report = {**REPORT, "findings": [{"title": "A leak", "severity": "high", "summary": "In file."}]}
    with Model(
        "Bash",
        {"command": f"cat .hive/kick-prompt.txt; echo '{json.dumps(report)}' > .hive/agent-report.json; {COMMIT}"},
    ) as model:
        op.env.update(model.env)
        api.serve()
        started = api("startKick", body={"agent": "scanner", "repo": github.repo, "prompt": f"--help {ODD}"})
        assert b"all done" in api("followTranscript", started["id"])
    kick = api("getKick", started["id"])
    assert f"--help {ODD}" in json.loads(model.results[0])
    assert (kick["outcome"], kick["commits"], kick["pull_request"]) == ("pushed", 1, github.pulls[0]["html_url"])
    assert kick["reports"][0]["report"] == report and "report" not in api("listKicks")[0]["reports"][0]


@covers("listAgents", "startKick", "listKicks", "getKick", "followTranscript", "cancelKick")
def test_a_kick_outlives_the_server_and_can_be_followed_and_cancelled(op, api):
    bare = origin(op)
    op.tool("scripted", 'exec sh -ec "$2"')
    agents = {
        "scanner": {"backend": "scripted", "sandbox": {**IN_JAIL, "network_mode": "none"}},
        "shy": {"backend": "scripted"},
    }
    config = op.write("other.yaml", json.dumps({"agent_sandbox": {"enabled": True}, "agents": agents}))
    api.serve(
        "--config",
        config,
        "--matrix",
        op.write("matrix", (CHECKOUT / "backends.conf").read_text() + ROW),
        "--network",
        "open",
    )
    asked = {
        "agent": "scanner",
        "repo": str(bare),
        "prompt": "hive-launch why one.test; echo work > new; printf 'é \\377 begun\\n'; sleep 7341",
    }
    for status, words, fields in [
        (403, "agents.shy.sandbox.enabled", {"agent": "shy"}),
        (400, "dash", {"agent": "--status"}),
        (400, "'prompt' is missing", {"prompt": ""}),
        (400, "no field 'backend'", {"backend": "other"}),
        (400, "not a repository", {"repo": "--help"}),
        (400, "branch", {"branch": "--network=open"}),
    ]:
        api.refuses(status, words, "startKick", body={**asked, **fields})
    kick = api("startKick", body=asked)["id"]
    seen = b""
    with api.server.open("GET", target("followTranscript", kick)) as stream:
        while b"begun" not in seen:
            seen += (line := stream.readline())
            assert line, seen
    assert b"network is off" in seen
    api.server.restart()
    assert [(agent["can_kick"], agent["busy"]) for agent in api("listAgents")] == [(True, [kick]), (False, [])]
    assert api("getKick", kick)["run"] in [run["run"] for run in api("listRuns")]
    with api.server.open("GET", target("followTranscript", kick, offset=len(seen))) as stream:
        cancelled = api("cancelKick", kick)
        assert seen + stream.read() == api("followTranscript", kick)
    assert api("followTranscript", kick, offset=len(seen) - 6).startswith(b"begun\n")
    assert (cancelled["outcome"], [work["name"] for work in cancelled["unpushed"]]) == ("interrupted", ["new"])
    api.refuses(409, "ended already", "cancelKick", kick)
    api.refuses(400, "-1", "followTranscript", kick, offset=-1)

    leak = api(
        "startKick",
        body={**asked, "prompt": f"echo ghp_$(openssl rand -hex 18) > key; {COMMIT}", "ref": "main", "branch": "work"},
    )
    api("followTranscript", leak["id"])
    (newest,) = api("listKicks", agent="scanner", limit=1)
    assert (newest["outcome"], newest["branch"], newest["findings"][0]["file"]) == (
        "rejected",
        "work",
        "key",
    ) and branches(op, bare) == ["main"]
    assert [one["id"] for one in api("listKicks")] == [leak["id"], kick] and api("listKicks", agent="shy") == []


@covers("getPosture")
def test_the_posture_agrees_with_doctor_and_check_and_names_each_key(op, api):
    op.tool("codex", "true")
    faulty = {
        "a": {"enabled": False},
        "b": {},
        "c": {"runtime": "vm"},
        "d": {"runtime": "job", "image": "i", "workspace_dir": "/elsewhere"},
    }
    agents = {name: {"backend": "codex", "sandbox": {"enabled": True, **sandbox}} for name, sandbox in faulty.items()}
    op.configure(agent_sandbox={"enabled": True}, agents={**agents, "e": {"sandbox": IN_JAIL}})
    api.serve()
    posture, doctor = api("getPosture"), json.loads(op.hive("doctor", "--json").stdout)
    assert [warning["message"] for warning in posture["warnings"]] == json.loads(op.hive("check", "--json").stdout)[
        "security"
    ]["sandboxWarnings"]
    keys = [
        "agents.a.sandbox.enabled",
        "agents.b.sandbox.image",
        "agents.c.sandbox.runtime",
        "agent_sandbox.job.workspace_claim",
        "agents.d.sandbox.workspace_dir",
    ]
    assert [warning["key"] for warning in posture["warnings"]] == keys
    assert [warning["key"] for agent in api("listAgents") for warning in agent["warnings"]] == [
        *keys,
        "agents.e.backend",
    ]

    def summary(found):
        return {
            row["name"]: [row["installed"], *(row[mode]["confinement"] for mode in ("jail", "container", "local"))]
            for row in found["backends"]
        }

    assert summary(posture) == summary(doctor) and posture["machine"] == doctor["machine"]
    assert summary(posture)["codex"][:2] == [True, "jail"] and summary(posture)["goose"][0] is False
    assert [row["tier"] for row in posture["backends"]] == [
        row["local"] for row in json.loads(ok(op.hive("matrix", "--format", "json")))
    ]
    op.configure(agents=agents)
    assert {warning["key"] for agent in api("listAgents") for warning in agent["warnings"]} == {"agent_sandbox.enabled"}
