"""The config and the matrix, as people save them."""

import pytest
from harness import CHECKOUT, one_error

PLAIN = """policy:
  write: [HOME/data]
  network: {mode: none}
  resources:
    memory: 4g
  security:
    read_only_root: true
"""
SAME = {
    "bom": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": "# A comment\r" + PLAIN.replace("\n", "\r"),
    "no final newline": PLAIN.strip(),
    "document marks": f"---\n{PLAIN}...\n",
    "tilde and slash": PLAIN.replace("HOME/data", "~/data/"),
    "size": PLAIN.replace("4g", "4GiB"),
    "merge key": "base: &base {mode: none}\n" + PLAIN.replace("{mode: none}", "{<<: *base}"),
    **{word: PLAIN.replace("true", word) for word in ("yes", "on", "True")},
}
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(12))
BAD = {
    "duplicate": (PLAIN + "policy: {}\n", ":8: duplicate key"),
    "tab": (PLAIN.replace("  network", "\tnetwork"), ":3: "),
    "tab after spaces": (PLAIN.replace("    memory", "  \tmemory"), ":5: "),
    "large": (PLAIN + "#" * (1 << 20), "over the limit"),
    "aliases": (BOMB, "once aliases are expanded"),
    "no-break space": (PLAIN.replace("policy:", "policy\xa0:"), ":1: "),
    "no-break indent": (PLAIN.replace("\n  ", "\n\xa0\xa0"), ":2: "),
    "lost indent": (PLAIN.replace("\n  ", "\n"), ":2: "),
    "capital": (PLAIN.replace("policy", "Policy"), ":1: "),
    "list": ("- policy\n", ":1: "),
}


def planned(op, content, flag="--config"):
    op.folder("home/data")
    op.tool("claude")
    file = op.top / "file"
    file.write_bytes(content.replace("HOME/", f"{op.home}/").encode() if flag == "--config" else content.encode())
    return op.hive("plan", "claude", "local", "--format", "shell", flag, file)


@pytest.mark.parametrize("variant", SAME)
def test_a_config_reads_the_same(op, variant):
    plain, other = planned(op, PLAIN), planned(op, SAME[variant])
    assert (other.stdout, other.stderr) == (plain.stdout, plain.stderr) and "memory" in plain.stdout + plain.stderr


@pytest.mark.parametrize("variant", BAD)
def test_what_cannot_be_read_never_becomes_the_defaults(op, variant):
    content, words = BAD[variant]
    one_error(planned(op, content), 2, "/file", words)


def test_a_closed_or_dangling_config_is_an_error(op):
    config = op.configure()
    config.chmod(0)
    one_error(op.hive("exec", "--", "true"), 2, "cannot read")
    config.unlink()
    config.symlink_to("gone")
    one_error(op.hive("exec", "--", "true"), 2, "does not exist")


def test_the_matrix_reads_the_same(op):
    matrix = (CHECKOUT / "backends.conf").read_text()
    saved = op.top / "saved"
    saved.write_bytes(("\ufeff" + matrix.replace("\n", "\r\n").replace("insists: true", "insists: On")).encode())
    assert op.hive("matrix", "--format", "json", "--matrix", saved).stdout == op.hive("matrix", "--format", "json").stdout != ""
    one_error(planned(op, matrix + "backends: {}\n", "--matrix"), 2, "duplicate key")
