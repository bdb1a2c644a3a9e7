"""The manual's examples. Each `yaml` block becomes the config, and each `sh` block is run. `console` blocks are not."""

import json
import re

import pytest
from harness import CHECKOUT, LAUNCHER, ok
from test_kick import origin

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|yaml)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_work(op, page):
    op.use_real_clis()
    op.folder("home/datasets")
    op.env.update(REPO=origin(op), PATH=f"{CHECKOUT}/build:{op.env['PATH']}")
    for language, text in blocks(page):
        if language == "sh":
            op.sh(text)
        elif text.startswith("  "):  # A row for the matrix.
            matrix = op.write("matrix", (CHECKOUT / "backends.conf").read_text() + text)
            assert text.split(":")[0].strip() in ok(op.hive("matrix", "--matrix", matrix))
        else:
            op.write("home/.config/hive/launch.yaml", text)
            assert json.loads(op.hive("check", "--json").stdout)["security"]["sandboxWarnings"] == []


def test_the_readme_shows_what_verify_prints(op):
    op.use_real_clis()
    (command, shown), = re.findall(r"^\$ hive-launch (verify .*?)\n(.*?)^```", (CHECKOUT / "README.md").read_text(), re.M | re.S)
    assert ok(op.hive(*command.split())) == shown


def test_links_lead_somewhere_and_every_command_is_listed(op):
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            headings = re.findall(r"^#+ (.*)", (page.parent / (file or page.name)).read_text(errors="replace"), re.M)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], (page, anchor)
    listed = (CHECKOUT / "docs/commands.md").read_text()
    for command in re.findall(r"^  (\S+(?: \S+)*)", op.sh(f"{LAUNCHER} --help"), re.M):
        *group, last = command.split()
        assert re.search(rf"^hive-launch {' '.join([*group, ''])}(\S+\|)?{last}\b", listed, re.M), command


def test_no_backend_is_named_in_the_code(op):
    names = "|".join(row["name"] for row in json.loads(ok(op.hive("matrix", "--format", "json"))))
    assert op.run("grep", "-rwiEc", names, CHECKOUT / "backends.conf").stdout != "0\n"
    found = op.run("grep", "-rwiE", names, "src", "launcher", "probes", "scripts", "cmake", "containers", "Justfile", cwd=CHECKOUT)
    assert (found.returncode, found.stdout) == (1, "")
