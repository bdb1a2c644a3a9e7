"""A mock GitHub. Real git serves its repositories, and GitHub's published schemas check its API both ways."""

import base64
import functools
import json
import re
import subprocess
import sys
from email import message_from_bytes
from urllib.parse import urlsplit

import jsonschema

from harness import CHECKOUT, missing

SCHEMAS = CHECKOUT / "build/schemas/node_modules/@octokit"
TOKEN = "gho_dummy0123456789dummy0123456789dummy0"
WHEN = "2026-01-01T00:00:00Z"
sys.path.append(str(CHECKOUT / "build/graphql-core"))


@functools.cache
def schemas():
    """Returns graphql-core, the GraphQL schema, and the description of the REST API."""
    if not SCHEMAS.exists():
        missing("GitHub's schemas")
    import graphql

    typed = graphql.build_schema((SCHEMAS / "graphql-schema/schema.graphql").read_text(), assume_valid=True)
    return graphql, typed, json.loads((SCHEMAS / "openapi/generated/api.github.com.json").read_text())


def followed(schema):
    return functools.reduce(dict.get, schema["$ref"].split("/")[1:], schemas()[2]) if "$ref" in schema else schema


def filled(schema, known):
    """Returns what is known, with a plain value for every other field that the schema requires."""
    schema = followed(schema)
    if schema.get("type") == "object" and (known is not None or not schema.get("nullable")):
        known = known or {}
        names = [*schema.get("required", []), *known]
        return {name: filled(schema["properties"][name], known.get(name)) for name in names}
    if known is not None or schema.get("nullable"):
        return known
    plain = {"string": WHEN if schema.get("format") == "date-time" else "x", "boolean": False, "array": []}
    return schema["enum"][0] if "enum" in schema else plain.get(schema["type"], 1)


def validate(value, schema):
    """OpenAPI 3.0 says `nullable` where JSON Schema would have a second type."""

    def check_type(validator, types, instance, within):
        if instance is not None or not within.get("nullable"):
            yield from jsonschema.Draft4Validator.VALIDATORS["type"](validator, types, instance, within)

    validator = jsonschema.validators.extend(jsonschema.Draft4Validator, {"type": check_type})
    validator({**schema, "components": schemas()[2]["components"]}).validate(value)


def resolve(source, info, **arguments):
    """Gives a plain value for each field that the mock does not know and that may not be null."""
    graphql = schemas()[0]
    if info.field_name in source:
        value = source[info.field_name]
        return value(**arguments) if callable(value) else value
    kind = graphql.get_nullable_type(info.return_type)
    if graphql.is_list_type(kind):
        return []
    if not graphql.is_non_null_type(info.return_type):
        return None
    if graphql.is_enum_type(kind):
        return next(iter(kind.values))
    plain = {"Int": 0, "Boolean": False, "DateTime": WHEN}
    return plain.get(kind.name, "x") if graphql.is_scalar_type(kind) else {}


class GitHub:
    """`changes` lists what was done through the API, and `faults` what did not fit the schemas."""

    def __init__(self, sites, folder):
        schemas()
        self.folder, self.nodes, self.changes, self.faults = folder, {}, [], []
        sites.handlers.update({"github.com": self.serve_git, "api.github.com": self.serve_api})

    def git(self, *args, **options):
        return subprocess.run(["git", *args], cwd=self.folder, check=True, capture_output=True, **options).stdout

    def add_repository(self, full_name, parent=None):
        if parent:
            self.git("clone", "-q", "--bare", f"{parent['nameWithOwner']}.git", f"{full_name}.git")
        else:
            self.git("init", "-q", "--bare", "-b", "main", f"{full_name}.git")
            history = (
                b"commit refs/heads/main\ncommitter A <a@b> 0 +0000\ndata 3\none\nM 644 inline file\ndata 4\none\n"
            )
            self.git("-C", f"{full_name}.git", "fast-import", input=history)
        owner, name = full_name.split("/")
        repository = self.add_node("Repository", name=name, nameWithOwner=full_name, parent=parent, isPrivate=True)

        def items(kind):
            return [
                node for node in self.nodes.values() if node["__typename"] == kind and node["repository"] is repository
            ]

        def numbered(number):
            return next(node for node in items("Issue") + items("PullRequest") if node["number"] == number)

        repository.update(
            owner={"__typename": "User", "login": owner},
            url=f"https://github.com/{full_name}",
            defaultBranchRef={"name": "main"},
            hasIssuesEnabled=True,
            viewerPermission="WRITE" if owner == "op" else "READ",
            issues=lambda **_: {"nodes": items("Issue"), "totalCount": len(items("Issue"))},
            pullRequests=lambda **_: {"nodes": items("PullRequest"), "totalCount": len(items("PullRequest"))},
            **dict.fromkeys(["issue", "pullRequest", "issueOrPullRequest"], numbered),
        )
        return repository

    def add_node(self, kind, **fields):
        node = {"__typename": kind, "id": f"node{len(self.nodes)}", **fields}
        self.nodes[node["id"]] = node
        return node

    def find(self, owner, name, **_):
        return next((node for node in self.nodes.values() if node.get("nameWithOwner") == f"{owner}/{name}"), None)

    def branches(self, full_name):
        return self.git("-C", f"{full_name}.git", "branch", "--format=%(refname:short)").decode().split()

    def serve_git(self, request):
        if TOKEN.encode() not in base64.b64decode((request.headers["Authorization"] or "Basic ")[6:]):
            return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
        env = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "op",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlsplit(request.target).query,
            "CONTENT_TYPE": request.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": request.headers["Content-Encoding"] or "",
            "GIT_PROTOCOL": request.headers["Git-Protocol"] or "",
        }
        head, _, body = self.git("http-backend", env=env, input=request.body).partition(b"\r\n\r\n")
        headers = dict(message_from_bytes(head))
        return int(headers.pop("Status", "200")[:3]), headers, body

    def serve_api(self, request):
        if TOKEN not in (request.headers["Authorization"] or ""):
            return 404, {}, {"message": "Not Found"}
        try:
            if request.path == "/graphql":
                return 200, {}, self.serve_graphql(json.loads(request.body))
            return self.serve_rest(request)
        except (jsonschema.ValidationError, LookupError) as error:
            self.faults.append(f"{request.method} {request.path}: {error!r}")
            return 500, {}, {}

    def serve_rest(self, request):
        if request.path == "/":
            return 200, {"X-OAuth-Scopes": "repo, read:org"}, {}
        named = re.fullmatch("/repos/([^/]+)/([^/]+)(.*)", request.path)
        template = f"/repos/{{owner}}/{{repo}}{named[3]}" if named else request.path
        operation = schemas()[2]["paths"][template][request.method.lower()]
        if request.body:
            validate(json.loads(request.body), operation["requestBody"]["content"]["application/json"]["schema"])
        if request.method != "GET":
            self.changes.append((request.method, request.path))
        status = min(operation["responses"])
        if status == "204":
            return 204, {}, b""
        known = None
        if named and named[3] in ("", "/forks"):
            found = self.find(named[1], named[2])
            if named[3]:
                found = self.find("op", named[2]) or self.add_repository(f"op/{named[2]}", found)
            known = {"name": found["name"], "full_name": found["nameWithOwner"], "node_id": found["id"]}
            known.update(owner={"login": found["owner"]["login"]}, temp_clone_token="dummy-clone-token")
        schema = followed(operation["responses"][status])["content"]["application/json"]["schema"]
        answer = filled(schema, known)
        validate(answer, schema)
        return int(status), {}, answer

    def change(self, name, input):
        self.changes.append((name, input))
        if name in ("createIssue", "createPullRequest"):
            kind, repository, number = name.removeprefix("create"), self.nodes[input["repositoryId"]], len(self.nodes)
            url = f"{repository['url']}/{'issues' if kind == 'Issue' else 'pull'}/{number}"
            node = self.add_node(kind, repository=repository, number=number, url=url, state="OPEN", **input)
            return {"issue": node, "pullRequest": node}
        if name == "updatePullRequest":
            self.nodes[input["pullRequestId"]].update(input)
        return {"commentEdge": {"node": {}}, "pullRequest": {}}

    def serve_graphql(self, body):
        graphql, schema, _ = schemas()
        root = {name: functools.partial(self.change, name) for name in schema.mutation_type.fields}
        root.update(viewer={"login": "op"}, repository=self.find, node=lambda id: self.nodes.get(id))
        document = graphql.parse(body["query"])
        # gh's own queries break this one rule, which GitHub does not enforce.
        rules = [rule for rule in graphql.specified_rules if rule is not graphql.OverlappingFieldsCanBeMergedRule]
        self.faults += [error.message for error in graphql.validate(schema, document, rules)]
        result = graphql.execute_sync(schema, document, root, None, body.get("variables"), field_resolver=resolve)
        self.faults += [error.message for error in result.errors or []]
        return result.formatted
