"""The console, in Chromium, against the real server."""

import base64
import io
import json
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from browser import Browser, Page
from harness import Operator, ok, wait_for
from mocks import Model
from served import Server
from test_kick import COMMIT, REPORT, branches, configure, github, origin  # noqa: F401
from test_live_grants import FETCH, Live, site  # noqa: F401

pytestmark = pytest.mark.slow

# If this ever became markup, the page would have an image more, and the content policy would report the handler.
MARKUP = "<img src=x onerror=alert(1)>"
WEB = {"init": "echo hello > index.html", "start": "python3 -m http.server 8000", "port": 8000, "slug": "my-app"}


@pytest.fixture(scope="module")
def browser():
    with tempfile.TemporaryDirectory(dir="/home") as top:
        chromium = Browser(Operator(Path(top)))
        yield chromium
        chromium.close()


@pytest.fixture
def console(browser, op, request):
    """Starts a server, and opens its link. The page must always keep to its origin and its content policy."""
    page = Page(browser)

    def open_console(*route):
        page.server = Server(op)
        page.goto(page.server.link)
        page.role("heading", "Sandboxes").waitFor()
        if route:
            page.goto(f"{page.server.url}/#/{'/'.join(route)}")
        return page

    yield open_console
    page.picture(request.node.name)
    injected, seen = page.locator("img[src=x]").count(), browser("seen")
    browser("close")
    assert (injected, seen["problems"]) == (0, [])
    assert {urlsplit(url.removeprefix("blob:")).netloc for url in seen["requests"]} == {
        urlsplit(page.server.url).netloc
    }
    assert not [url for url in seen["requests"] if page.server.token in url.partition("#")[0]]


def status(op, name):
    return json.loads(ok(op.sandbox("status", name, "--json")))


def content(op, path):
    return base64.b64decode(ok(op.within("demo", f"base64 '{path}'")))


def go(page, link):
    page.role("link", link).click()


def open_terminal(page):
    go(page, "Terminal")
    page.button("Open a terminal").click()
    page.shows("Connected")
    return page.locator(".xterm-rows")


def test_the_token_leaves_the_address_and_a_wrong_one_is_refused(console):
    page = console()
    server = page.server
    page.shows("No sandboxes yet")
    assert page.url() == f"{server.url}/#/"
    page.picture("empty")
    page.reload()
    page.shows("No sandboxes yet")
    for view in ["environments", "runs", "kicks"]:
        go(page, view.title())
        page.shows(f"No {view} yet")
    page.button("Sign out").click()
    page.field("Token").fill("wrong")
    page.keyboard.press("Enter")
    page.shows("does not accept this token")
    assert page.evaluate("sessionStorage.length + localStorage.length + document.cookie.length") == 0
    page.picture("sign-in")
    page.field("Token").fill(server.link)
    page.keyboard.press("Enter")
    page.shows("No kicks yet")
    # The control for the check that every test ends with: a violation of the content policy is noticed.
    page.evaluate("void document.body.setAttribute('style', 'color: red')")
    assert wait_for(lambda: page.browser("seen")["problems"]) == ["content policy: style-src-attr inline"]


def test_a_failed_start_and_a_deadline_that_deletes_are_shown(op, console):
    op.configure(environments={"broken": {"start": f"echo '{MARKUP}'; exit 3"}})
    page = console()
    name = page.server.call("POST", "/sandboxes", {"templateID": "broken"}).json["sandboxID"]
    page.goto(f"{page.server.url}/#/sandboxes/{name}")
    page.shows("deleted with its files at the deadline")
    page.shows(MARKUP)


def test_a_sandbox_is_created_renewed_closed_and_deleted(op, console):
    page = console()
    page.button("New sandbox").click()
    page.field("Name").fill("not a name")
    page.keyboard.press("Enter")
    page.dialog.getByRole("alert").waitFor()
    page.picture("dialog-error")
    page.field("Name").fill("demo")
    page.answer("Create")
    page.role("heading", "demo").waitFor()
    assert status(op, "demo")["state"] == "running"

    page.button("Renew").click()
    page.field("Close it after").fill("150m")
    page.answer("Renew")
    page.getByRole("timer").shows("2h 29m")
    assert 8000 < status(op, "demo")["time_left_s"] <= 9000
    assert op.within("demo", f"echo '{MARKUP}' > kept; exit 3").returncode == 3
    page.card("Recent commands").row(MARKUP).shows("exit 3")
    assert page.focused.innerText() == "Renew"  # The page has refreshed since the dialog gave the focus back.
    page.picture("overview")

    page.button("Close").click()
    page.answer("Close sandbox")
    assert status(op, "demo")["state"] == "stopped"
    go(page, "Files")
    page.button("Start the sandbox").click()
    page.button("kept").waitFor()
    page.button("Delete").click()
    page.keyboard.press("Escape")
    assert status(op, "demo")["state"] == "running"
    page.button("Delete").click()
    page.answer("Delete")
    page.shows("No sandboxes yet")
    assert json.loads(ok(op.sandbox("ls", "--json"))) == []
    page.goto(f"{page.server.url}/#/sandboxes/demo")
    page.shows("Not found")


def test_the_terminal_is_real_and_offers_to_save_a_fixed_snapshot(op, console):
    op.configure(environments={"web": {"init": "true", "snapshot": "fixed"}})
    ok(op.within("demo", "true", "--environment", "web"))
    page = console("sandboxes", "demo")
    screen = open_terminal(page)
    page.enter(
        f"mine=é$((6*7)); printf '\\033[38;2;1;200;3m%s\\033[0m\\n' \"$mine {MARKUP}\"; "
        "echo by hand > notes; PS1='ready-$? '"
    )
    screen.shows("ready-0")
    screen.shows(f"é42 {MARKUP}")
    span = "[...document.querySelectorAll('.xterm-rows span')].find(span => span.innerText.includes('42'))"
    assert page.evaluate(f"getComputedStyle({span}).color") == "rgb(1, 200, 3)"
    page.enter("wide=$(tput cols); echo measured-$?; sleep 1000")
    screen.shows("measured-0")
    assert screen.innerText().count("sleep 1000") == 1
    page.keyboard.press("Control+c")
    page.picture("terminal")

    go(page, "Kicks")
    page.shows("No kicks yet")
    page.setViewportSize(width=900, height=600)
    page.goBack()
    screen.shows("measured-0")
    page.enter("until [ $(tput cols) -lt $wide ]; do sleep 0.1; done; echo narrower-$mine")
    screen.shows("narrower-é42")
    page.enter("seq 1000000; echo after-the-flood-$?")
    screen.shows("after-the-flood-0")
    page.enter("exit 7")
    page.dialog.shows("Save a snapshot of web?")
    page.answer("Don’t save")
    page.shows("ended with status 7")
    assert ok(op.within("before", "ls", "--environment", "web")) == ""

    page.button("Open a new terminal").click()
    page.shows("Connected")
    page.keyboard.press("Shift+F6")
    page.keyboard.press("Enter")
    page.answer("Save snapshot")
    assert ok(op.within("after", "cat notes", "--environment", "web")) == "by hand\n"


def test_files_are_browsed_uploaded_and_moved_as_zip_files(op, console):
    ok(op.within("demo", f"mkdir src; echo '{MARKUP}' > 'src/{MARKUP}.html'; echo old > same"))
    page = console("sandboxes", "demo", "files")
    page.button("src").press("Enter")
    page.button(f"{MARKUP}.html").waitFor()
    page.keyboard.press("Enter")
    page.getByRole("textbox").shows(MARKUP)
    assert page.button(f"Download {MARKUP}.html").download()[1] == f"{MARKUP}\n".encode()
    page.button("Back to the folder").click()
    name, archive = page.button("Export ZIP").download()
    assert (name, zipfile.ZipFile(io.BytesIO(archive)).read(f"{MARKUP}.html")) == (
        "demo-src.zip",
        f"{MARKUP}\n".encode(),
    )

    page.button("workspace").click()
    page.button("same").waitFor()
    binary = op.write("a b+é.bin", "")
    binary.write_bytes(bytes(range(256)) * 4096)
    page.button("Upload").choose(binary, op.write("same", "new"))
    page.dialog.shows("already has same")
    assert content(op, "same") == b"old\n"
    page.answer("Replace")
    page.shows("Uploaded 2 files")
    assert (content(op, binary.name), content(op, "same")) == (binary.read_bytes(), b"new")
    page.button(binary.name).click()
    page.dialog.shows("not UTF-8 text")
    assert page.dialog.button("Download").download() == (binary.name, binary.read_bytes())

    page.button("Rename same").click()
    page.field("Name").fill(binary.name)
    page.keyboard.press("Enter")
    page.dialog.shows("Choose another name")
    page.field("Name").fill("other")
    page.answer("Rename")
    page.button("other").waitFor()
    page.picture("files")
    page.button("Delete src").click()
    page.answer("Delete")
    page.button("New folder").click()
    page.field("Name").fill("copy")
    page.answer("Create")
    page.button("copy").click()
    page.shows("This folder is empty")
    page.button("Import ZIP").choose(packed := op.write("src.zip", "not an archive"))
    page.dialog.button("Import").click()
    page.dialog.getByRole("alert").waitFor()
    page.answer("Cancel")
    packed.write_bytes(archive)
    page.button("Import ZIP").choose(packed)
    page.answer("Import")
    page.button(f"{MARKUP}.html").waitFor()
    assert set(ok(op.within("demo", "find . -type f")).splitlines()) == {
        f"./{binary.name}",
        f"./copy/{MARKUP}.html",
        "./other",
    }


def test_the_editor_changes_only_what_was_typed(op, console):
    ok(
        op.within(
            "demo",
            r"printf '\357\273\277a\r\nb' > windows; printf 'a\r\nb\rc\n' > mixed;"
            r"printf 'echo 1\n' > run.sh; chmod 750 run.sh;"
            r"printf 'caf\351' > latin; yes | head -c 3000000 > large",
        )
    )
    page = console("sandboxes", "demo", "files")
    for name, saved in {
        "windows": b"\xef\xbb\xbfa\r\nb\r\nnew",
        "mixed": b"a\r\nb\rc\n\nnew",
        "run.sh": b"echo 1\n\nnew",
    }.items():
        page.button(name).click()
        page.getByRole("textbox").press("Control+End")
        page.keyboard.type("\nnew")
        page.shows("Unsaved")
        page.keyboard.press("Control+s")
        page.shows(f"Saved {name}")
        assert content(op, name) == saved
        page.button("Back to the folder").click()
    assert ok(op.within("demo", "stat -c %a run.sh")) == "750\n"
    for name, reason in {"latin": "not UTF-8 text", "large": "up to 2 MiB"}.items():
        page.button(name).click()
        page.dialog.shows(reason)
        page.answer("Cancel")

    page.button("New file").click()
    page.field("Name").fill("notes")
    page.answer("Create")
    page.getByRole("textbox").pressSequentially("mine")
    go(page, "Runs")
    page.answer("Keep editing")
    assert page.url().endswith("/demo/files")
    ok(op.within("demo", "echo theirs > notes"))
    page.button("Save").click()
    page.dialog.shows("The file has changed")
    page.answer("Cancel")
    assert content(op, "notes") == b"theirs\n"

    page.server.stop()
    page.shows("The server does not answer")
    page.picture("server-gone")
    page.server.start(page.server.port)
    page.field("Token").fill(page.server.token)
    page.keyboard.press("Enter")
    page.button("Save").click()
    page.answer("Overwrite")
    page.shows("Saved notes")
    assert content(op, "notes") == b"mine"


def test_environments_show_their_snapshots_tenants_and_addresses(op, console):
    op.configure(environments={"web": {**WEB, "snapshot": "fixed", "per_tenant": True}})
    page = console("environments", "web")
    page.shows("There is no snapshot yet")
    page.button("Run set-up").click()
    page.answer("Run set-up")
    page.button("New sandbox").click()
    page.field("Name").fill("demo")
    page.field("Tenant").fill("acme")
    page.answer("Create")
    for version in ["first", "second"]:
        ok(op.within("demo", f"echo {version} > index.html"))
        page.button("Save snapshot").click()
        page.answer("Save snapshot")
    go(page, "web")
    page.card("Tenants").row("acme").shows("Its own snapshot")
    seen = page.card("Tenants").locator("a.external").popup()
    assert seen["text"] == "second" and seen["origin"] != page.server.url and not seen["opener"] and seen["stored"] == 0
    page.picture("environment")

    page.card("Snapshots").row("acme").button("Restore previous").click()
    page.answer("Restore")
    assert ok(op.within("restored", "cat index.html", "--environment", "web", "--tenant", "acme")) == "first\n"
    page.button("Delete the snapshot of acme").click()
    page.answer("Delete")
    page.card("Tenants").row("acme").shows("The shared snapshot")
    assert ok(op.within("fresh", "cat index.html", "--environment", "web", "--tenant", "acme")) == "hello\n"


def test_a_denial_is_allowed_and_a_run_is_shown_and_undone(op, console, site):  # noqa: F811
    op.repository()
    live = Live(op, "--checkpoint")
    page = console("runs")
    page.locator("a.item").click()
    page.shows("Nothing has been denied")
    assert "403" in live.fails(FETCH)
    page.button("Allow one.test:443").click()
    page.row("one.test:443").shows("allowed")
    assert live.does(FETCH) == "hello"
    live.fails("curl -fsS https://two.test/")
    page.row("two.test:443").shows("denied")
    live.does(f"echo '{MARKUP}' > file; echo new > '{MARKUP}'; echo new > third")
    page.button("Refresh").click()
    page.card("Diff").shows(f"+{MARKUP}")
    page.picture("run")
    assert page.button("Undo this run").isDisabled()

    live.end()
    page.button("Undo third").click()
    page.answer("Undo")
    assert {path.name for path in op.ws.iterdir()} == {".git", "file", MARKUP}
    page.button("Undo this run").click()
    page.dialog.shows(MARKUP)
    page.picture("undo")
    page.answer("Undo")
    assert {path.name for path in op.ws.iterdir()} == {".git", "file"} and (op.ws / "file").read_text() == "one\n"


def start_kick(page, repo, prompt):
    page.button("New kick").click()
    page.field("Repository").fill(str(repo))
    page.field("Prompt").fill(prompt)
    page.picture("new-kick")
    page.answer("Start")


def test_a_kick_of_a_real_cli_ends_in_findings_and_a_pull_request(op, console, github):  # noqa: F811
    op.use_real_clis()
    configure(op, github.section)
    report = {
        **REPORT,
        "findings": [{"title": MARKUP, "severity": "high", "summary": "It is not escaped.", "file": "file", "line": 1}],
    }
    with Model(
        "Bash",
        {"command": f"cat .hive/kick-prompt.txt; echo '{json.dumps(report)}' > .hive/agent-report.json; {COMMIT}"},
    ) as model:
        op.env.update(model.env)
        page = console("kicks")
        start_kick(page, github.repo, "Change the file")
        page.shows("Pull request:")
    (pull,) = github.pulls
    assert page.locator("a.external").getAttribute("href") == pull["html_url"] and "Change the file" in model.results[0]
    page.row(MARKUP).shows("high")
    page.getByRole("log").shows("all done")
    assert b"all done" in page.button("Download").download()[1]


def test_a_kick_is_followed_and_cancelled_and_the_history_has_the_scans_findings(op, console):
    bare = origin(op)
    configure(op)
    op.tool("claude", "exec sh -e .hive/kick-prompt.txt")  # A real CLI prints nothing until it ends.
    op.env["ANTHROPIC_API_KEY"] = "dummy-key"
    page = console("kicks")
    start_kick(
        page,
        bare,
        f"{COMMIT}; printf '\\033[31m%s\\033[0m\\n' '{MARKUP}'; "
        "until [ -e go ]; do sleep 0.1; done; echo later; sleep 1000",
    )
    page.getByRole("log").shows(MARKUP)
    next(op.home.rglob("kick-prompt.txt")).parents[1].joinpath("go").touch()
    page.getByRole("log").shows("later")
    assert page.getByRole("log").textContent() == f"{MARKUP}\nlater\n"
    page.button("Cancel kick").click()
    page.answer("Cancel the kick")
    page.card("Work that was not pushed").shows("go")

    start_kick(page, bare, f"echo me > CODEOWNERS; {COMMIT}")
    page.card("Findings of the scan").row("CODEOWNERS").shows("protected-path")
    page.picture("kick-rejected")
    page.card("Kicks").shows("rejected")
    assert page.locator("a.item .badge").allInnerTexts() == ["rejected", "cancelled"] and branches(op, bare) == ["main"]
    page.locator("a.item").first().press("ArrowDown")
    page.keyboard.press("Enter")
    page.getByRole("log").shows("later")


def test_posture_shows_the_matrix_and_the_key_that_fixes_each_warning(op, console):
    op.configure(agent_sandbox={"enabled": True}, agents={"scanner": {"backend": "claude"}})
    op.tool("claude")
    page = console("posture")
    page.card("Gate warnings").row("scanner").locator("code.key").shows("agents.scanner.sandbox.enabled")
    rows = json.loads(ok(op.hive("matrix", "--format", "json")))
    matrix = page.card("Matrix")
    assert sorted(matrix.getByRole("button").allInnerTexts()) == sorted(row["name"] for row in rows)
    assert matrix.row("claude").getByRole("cell").allInnerTexts()[1::3] == [
        op.plan("claude", "jail")["confinement"],
        rows[0]["local"],
    ]
    assert matrix.row("codex").getByRole("cell").allInnerTexts()[1] == "not installed"
    matrix.button("claude").press("Enter")
    matrix.shows(rows[0]["mechanism"])
    page.picture("posture")
    configure(op)
    page.button("Check again").click()
    page.shows("The gate has no warnings")


def test_it_has_two_themes_fits_a_narrow_window_and_rests_while_hidden(op, console):
    op.configure(environments={"web": WEB})
    ok(
        op.within(
            "demo",
            "printf 'import os\\n\\nprint(os.name, \"is here\")  # A comment.\\n' > a-file-with-a-rather-long-name.py",
            "--environment",
            "web",
        )
    )
    page = console("sandboxes", "demo", "files")

    def brightness():
        return page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/))")

    page.button("a-file-with-a-rather-long-name.py").click()
    page.getByRole("textbox").waitFor()
    assert brightness() > 200
    page.emulateMedia(colorScheme="dark")
    assert brightness() < 50
    page.picture("dark")
    page.button("Theme: system").click()
    page.reload()
    page.button("Theme: light").waitFor()
    assert brightness() > 200
    page.button("Theme: light").click()

    page.setViewportSize(width=380, height=700)
    views = {
        "sandboxes/demo/files": "index.html",
        "sandboxes/demo": "Recent commands",
        "environments/web": "Shared",
        "sandboxes": "New sandbox",
    }
    for route, text in views.items():
        page.goto(f"{page.server.url}/#/{route}")
        page.shows(text)
        page.picture(f"narrow-{route.replace('/', '-')}")
        assert page.evaluate(
            "[...document.querySelectorAll('html, .detail, .items')].every(e => e.scrollWidth <= e.clientWidth)"
        )

    # A headless browser never hides a tab, so the test says that it is hidden, and then moves the page's clock.
    def requests_in_a_minute(hidden):
        page.evaluate(
            f"Object.defineProperty(document, 'hidden', {{value: {json.dumps(hidden)}, configurable: true}}) && 0"
        )
        page.evaluate("window.fetches = 0; document.dispatchEvent(new Event('visibilitychange'))")
        page.clock.runFor(60_000)
        return page.evaluate("window.fetches")

    page.clock.install()
    page.evaluate("{ const real = fetch; window.fetch = (...args) => (window.fetches++, real(...args)); } 0")
    assert requests_in_a_minute(hidden=True) == 0 < requests_in_a_minute(hidden=False)
