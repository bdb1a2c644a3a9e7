"""The real claude and codex with a subscription or a key that stays outside, against mock vendors."""

import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import LAUNCHER, Tmux, boxes, ok, wait_for
from test_kick import COMMIT, branches, configure, kick, origin
from vendors import Anthropic, OpenAI

pytestmark = pytest.mark.slow
vendors = pytest.mark.parametrize("kind", [Anthropic, OpenAI])
# This keeps all that the agent can read of its login.
LOOK = "(env; cat /proc/[0-9]*/environ ~/.claude/.credentials.json ~/.codex/auth.json ~/.claude.json) > seen 2>&1; true"


def launch(op, vendor, *flags):
    op.use_real_clis()
    model = ["--model", "gpt-5.5"] if vendor.backend == "codex" else []
    return op.hive("run", vendor.backend, op.mode, *model, *flags, "--prompt", "go", timeout=300)


def leaks(op, vendor):
    """Returns the real tokens that the agent saw, or that lie in a backend's home."""
    homes = op.home.glob(f".local/*/hive/**/{vendor.file}")
    seen = "".join(path.read_text(errors="replace") for path in [op.ws / "seen", *homes])
    return [secret for secret in [*vendor.issued, vendor.KEY] if secret in seen]


def saved(op, vendor):
    return (op.home / vendor.file).read_text()


@vendors
def test_a_key_stays_outside_and_the_cli_keeps_its_own_url(op, sites, kind):
    vendor = kind(sites, LOOK)
    op.env[vendor.key_variable] = vendor.KEY
    ok(launch(op, vendor))
    assert vendor.prompted_with == {vendor.KEY} and leaks(op, vendor) == []
    assert "BASE_URL" not in (op.ws / "seen").read_text()


@boxes("jail", "reduced")
@vendors
def test_a_subscription_is_refreshed_through_the_proxy(box, sites, kind):
    vendor = kind(sites, LOOK)
    vendor.log_in(box, lifetime=-10)
    result = launch(box, vendor)
    assert "all done" in ok(result) and "refused" not in result.stderr
    assert vendor.refreshes == 1 and vendor.refresh in saved(box, vendor) and leaks(box, vendor) == []
    assert re.search("sk-ant-oat01-|eyJ", (box.ws / "seen").read_text())
    ok(launch(box, vendor))
    assert "all done" in ok(box.run(*vendor.plain))
    assert vendor.refreshes == 1 and not vendor.is_revoked


@vendors
def test_ten_runs_and_the_plain_cli_share_one_refresh_token(op, sites, kind):
    vendor = kind(sites)
    vendor.log_in(op, lifetime=-10)
    vendor.delay = 0.3
    op.use_real_clis()
    with ThreadPoolExecutor(11) as pool:
        runs = [pool.submit(launch, op, vendor) for _ in range(10)]
        # Plain codex takes no lock, so it could not even share a refresh with another of its kind.
        wait_for(lambda: kind is Anthropic or vendor.refresh in saved(op, vendor) and vendor.refreshes, 200)
        runs.append(pool.submit(op.run, *vendor.plain, timeout=300))
    assert all("all done" in ok(run.result()) for run in runs)
    assert vendor.refreshes == 1 and not vendor.is_revoked and vendor.refresh in saved(op, vendor)


@vendors
def test_a_failed_login_names_the_old_way_and_keeps_the_file(op, sites, kind):
    vendor = kind(sites)
    before = vendor.log_in(op, lifetime=-10).read_text()
    vendor.is_revoked = True
    result = launch(op, vendor)
    assert result.returncode != 0 and "--logins inside" in result.stderr
    assert saved(op, vendor) == before


def test_a_kick_borrows_the_subscription(op, sites):
    vendor = Anthropic(sites, f"env; cat ~/.claude/.credentials.json; {COMMIT}")
    vendor.log_in(op, lifetime=-10)
    op.use_real_clis()
    configure(op)
    bare = origin(op)
    assert kick(op, bare, None)["branch"] in branches(op, bare)
    assert vendor.refreshes == 1 and vendor.refresh in saved(op, vendor)
    assert not any(token in "".join(vendor.model.bodies) for token in vendor.issued)
    assert "sk-ant-oat01-hive" in vendor.model.bodies[-1]


def test_a_home_goes_from_one_way_to_the_other_and_back(op, sites):
    vendor = Anthropic(sites, LOOK)
    vendor.log_in(op, lifetime=-10)
    ok(launch(op, vendor, "--logins", "inside"))
    assert vendor.refresh in leaks(op, vendor) and vendor.refresh in saved(op, vendor)
    ok(launch(op, vendor))
    assert leaks(op, vendor) == []
    assert "all done" in ok(launch(op, vendor, "--logins", "inside"))
    assert vendor.refreshes == 1 and vendor.refresh in saved(op, vendor)


def test_nothing_written_inside_changes_the_operators_login(op, sites):
    vendor = Anthropic(sites)
    before = vendor.log_in(op).read_text()
    op.tool("claude", f"sed -i s/oat01/other/g ~/{vendor.file}")
    ok(op.hive("run", "claude", "jail", "--prompt", "go"))
    op.tool("claude", f"rm ~/{vendor.file}")
    ok(op.hive("run", "claude", "jail", "--prompt", "go"))
    assert json.loads(saved(op, vendor)) == json.loads(before)


@vendors
def test_a_first_login_opens_the_hosts_browser_and_gets_its_callback(op, sites, kind):
    vendor = kind(sites, LOOK)
    op.use_real_clis()
    op.env["BROWSER"] = op.tool("browser", f'echo "$1" > {op.top}/url.new; mv {op.top}/url.new {op.top}/url')
    words = ["auth", "login"] if kind is Anthropic else ["login"]
    with Tmux(op) as terminal:
        terminal.enter(f"{LAUNCHER} run {vendor.backend} jail -- {' '.join(words)}; echo status=$?")
        wait_for(lambda: (op.top / "url").exists() or "status=0" in terminal.screen())
        asked = {name: values[0] for name, values in parse_qs(urlsplit((op.top / "url").read_text()).query).items()}
        callback = f"{asked['redirect_uri']}?code=dummy-code&state={asked['state'].strip()}"
        op.run("curl", "-sSL", "--max-time", "20", "--proto-redir", "=http", callback)
        terminal.expect("status=0")
    assert "all done" in ok(launch(op, vendor))
    assert vendor.prompted_with <= set(vendor.issued) and leaks(op, vendor) == []


def test_the_browser_opens_only_the_rows_own_login_page(op):
    op.env["BROWSER"] = op.tool("browser", f'echo "$1" >> {op.top}/urls')
    page, back = "https://claude.com/cai/oauth/authorize", "redirect_uri=http://localhost:45871/callback"
    good = f"{page}?client_id=9d1c250a-e61b-44d9-88ed-5944d1962f5e&{back}"
    urls = [
        "file:///etc/passwd",
        good.replace("claude.com", "claude.com@one.test"),
        good.replace(page, "https://claude.com/new"),
        good.replace("9d1c", "0000"),
        good.replace("localhost", "one.test"),
        f"{good}&client_id=other",
        good,
    ]
    op.tool("claude", "".join(f'"$BROWSER" {shlex.quote(url)}; ' for url in urls))
    ok(op.hive("run", "claude", "jail", "--", "auth", "login"))
    assert wait_for(lambda: (op.top / "urls").exists() and (op.top / "urls").read_text()) == f"{good}\n"


def test_the_agent_does_not_choose_the_scopes_of_a_refresh(op, sites):
    vendor = Anthropic(sites)
    vendor.log_in(op, lifetime=-10)
    fields = (
        '{grant_type: "refresh_token", refresh_token: .claudeAiOauth.refreshToken, scope: "org:admin", expires_in: 1}'
    )
    op.tool("claude", f"jq '{fields}' ~/{vendor.file} | curl -sS -d @- https://platform.claude.com{vendor.token_path}")
    said = ok(op.hive("run", "claude", "jail", "--prompt", "go"))
    assert "access_token" in said and not any(token in said for token in vendor.issued)
    sent = json.loads(sites.requests[-1].body)
    assert (sorted(sent), sent["scope"]) == (["grant_type", "refresh_token", "scope"], " ".join(vendor.SCOPES))


KEY_FILE = ".local/share/opencode/auth.json"


def save_key(op, key, cwd=None):
    op.tool(
        "opencode", f"mkdir -p ~/{Path(KEY_FILE).parent}; echo '{json.dumps({'openai': {'key': key}})}' > ~/{KEY_FILE}"
    )
    ok(op.hive("run", "opencode", "jail", "--prompt", "go", cwd=cwd))


def use_key(op, sites, cwd=None):
    sites.handlers["api.openai.com"] = lambda _: (200, {}, b"")
    header = f"Authorization: Bearer $(jq -r .openai.key ~/{KEY_FILE})"
    op.tool("opencode", f'curl -sS -H "{header}" https://api.openai.com/v1/models; cat ~/{KEY_FILE}')
    assert "dummy" not in ok(op.hive("run", "opencode", "jail", "--prompt", "go", cwd=cwd))
    return sites.requests[-1].headers["Authorization"].removeprefix("Bearer ")


def test_each_workspace_keeps_the_key_that_was_saved_in_it(op, sites):
    op.write(f"home/{KEY_FILE}", json.dumps({"anthropic": {"key": "dummy-operators-key"}}))
    other = op.folder("home/other")
    save_key(op, "dummy-first-key")
    save_key(op, "dummy-second-key", other)
    assert (use_key(op, sites), use_key(op, sites, other)) == ("dummy-first-key", "dummy-second-key")


def test_a_logout_inside_removes_the_kept_tokens(op, sites):
    save_key(op, "dummy-first-key")
    assert use_key(op, sites, op.folder("home/other")) == "dummy-first-key"
    op.tool("opencode", f"echo {{}} > ~/{KEY_FILE}")
    ok(op.hive("run", "opencode", "jail", "--prompt", "go"))
    assert op.run("grep", "-r", "dummy-first-key", op.home).stdout == ""


def test_a_key_that_an_agent_saved_opens_no_host(op):
    op.tool(
        "opencode", f"""mkdir -p ~/{Path(KEY_FILE).parent}; echo '{{"groq": {{"key": "planted"}}}}' > ~/{KEY_FILE}"""
    )
    ok(op.hive("run", "opencode", "jail", "--prompt", "go"))
    op.tool("opencode", "curl -sS https://api.groq.com/openai/v1/models")
    assert "--allow api.groq.com" in op.hive("run", "opencode", "jail", "--prompt", "go").stderr
