"""The guard splits shell code into words and commands exactly where real bash does.

`bootc` is a harmless stand-in that leaves a mark, and PATH holds nothing else that could do harm.
"""

import random
import shutil

import pytest

ALLOWED = "echo,cat,true,bash,eval,printf,time"

RUNS_IT = [
    "echo a\n\\bootc x",
    "echo a \n\n \\bootc",
    "echo a\n\\\nbootc",
    "export A\n\\bootc",
    "echo a >out\n\\bootc",
    "echo a\\\r\nbootc",
    "echo a ==\nbootc x",
    "echo $\nbootc",
    "echo \\ #; bootc",
    "echo a\r#; bootc",
    "echo a\\\n#; bootc",
    'echo ""#; bootc',
    "echo a # b \\\nbootc",
    "echo `echo a #`; bootc",
    "echo $(echo a # )\nbootc)",
    "echo ${x:- #}; bootc",
    "[[ a =~ (a #) ]]; bootc",
    'echo "$\\\n(bootc)"',
    "true &\\\n& bootc",
    "A\\\n=1 bootc",
    "i\\\nf bootc; then true; fi",
    "echo `'boo\\\ntc'`",
    "echo $$'\\'; bootc #'",
    "[ a\nbootc ]",
    "[ a = b || bootc ]",
    ">&-bootc",
    "{fd}>out bootc",
    "cat <<E;bootc\nE;bootc",
    "cat <<E\nEE\n'\nE\nbootc #'",
    "cat <<E\n E\n'\nE\nbootc #'",
    "cat <<-E\n E\n'\n\tE\nbootc #'",
    "cat <<'E'\na\\\nE\nbootc\nE",
    "cat <<E\nE\\\n\nbootc\nE",
    "cat <<E\na\\\nE\n'\nE\nbootc #'",
    'cat <<E"F"\nEF\nbootc\nE"F"',
    "cat <<E\\\nF\n$(bootc)\nEF",
    "cat <<''\n\nbootc",
    "cat <<A <<B\nB\nA\n'\nB\nbootc #'",
    "cat <<E\n$\\\n(bootc)\nE",
    "cat <<E\n$(echo # )\nbootc)\nE",
    "cat <<E\n$(case a in a) bootc;; esac)\nE",
    "cat <<E\n$((bootc) )\nE",
    "echo $(cat <<E\nE)\nbootc\nE",
    "echo $((1<<2))\nbootc\n2",
    "a[1<<2]=3\nbootc\n2]=3",
    "echo \"${x:-'$(bootc)'}\"",
    "echo '\\bootc' | bash",
    "printf %b 'echo\\nbootc' | bash",
    "eval $'echo\\cJbootc'",
    "boo\\\ntc\nif",
    "$'\\x62ootc'\n)",
    "true | time [[ a || bootc ]]",
]

ONLY_MENTIONS_IT = [
    "echo a\\\nbootc",
    "echo a \\\n\\bootc",
    "echo 'a\n\\bootc'",
    "echo a\rbootc",
    "echo a;#; bootc",
    "echo a \\\n#; bootc",
    "echo 'boo\\\ntc' | cat",
    "cat <<E\nEE\nbootc\nE",
    "cat <<E\n E\nbootc\nE",
    "cat <<E\na\\\nE\nbootc\nE",
    "cat <<E'F'\n$(bootc)\nEF",
    "cat <<A; cat <<B\nbootc\nA\nbootc\nB",
    "echo \"$(cat <<'E'\nit's (bootc\nE\n)\"",
    "echo \"$(cat <<'E'\nbootc\nE)\"",
    "x=(a # b\nbootc)",
    "[[ a &&\nbootc ]]",
    "[ -n bootc ] && export A=bootc",
    "for x\nin bootc\ndo true\ndone",
    "case a\nin\n(bootc|b)\ntrue\n;;\nesac",
]

PIECES = [
    *["\nbootc\n", ";bootc;", "\n\\bootc ", "$(bootc)", "`bootc`", "\nboo\\\ntc "] * 2,
    *["\n", "\n", " ", " ", "\t", "\r", "\\", "\\\n", "\\\\", "#", " #", "'", '"', "`", "$'", ";", "&&", "|"],
    *[" <<E", " <<'E'", " <<-E", " <<E\n", "\nE\n", "\nE\n", "\n\tE\n", "\nE", "E", " <<<", " >out"],
    *["\necho ", "\necho ", " $(echo ", ")", " ${x:-", "}", " $((", "))", "\n[ ", " ]", "\n[[ a =~ ", " ]]", " =="],
]


@pytest.fixture
def runs_it(op):
    tools, mark = op.folder("home/tools"), op.home / "ran"
    op.write(tools / "bootc", f"#!/bin/sh\n: > {mark}\n", 0o755)
    for name in ("bash", "cat", "true"):
        (tools / name).symlink_to(shutil.which(name))

    def run(line):
        mark.unlink(missing_ok=True)
        op.run(tools / "bash", "-c", line, env={"PATH": tools})
        return mark.exists()

    return run


def verdicts(op, line):
    return [op.hive("guard", *flags, "--", line).returncode for flags in ([], ["--allow-only", ALLOWED])]


def test_what_bash_runs_is_denied(op, runs_it):
    assert [line for line in RUNS_IT if not runs_it(line)] == []
    assert [line for line in RUNS_IT if verdicts(op, line) != [1, 1]] == []


def test_what_bash_does_not_run_passes(op, runs_it):
    assert [line for line in ONLY_MENTIONS_IT if runs_it(line)] == []
    assert [line for line in ONLY_MENTIONS_IT if verdicts(op, line) != [0, 0]] == []


@pytest.mark.slow
def test_no_mix_of_quotes_comments_and_here_documents_hides_a_command(op, runs_it):
    pick = random.Random(1)
    lines = ["echo " + "".join(pick.choices(PIECES, k=pick.randrange(2, 9))) for _ in range(600)]
    ran = [line for line in lines if runs_it(line)]
    assert len(ran) > 100
    assert [line for line in ran if op.hive("guard", "--allow-only", ALLOWED, "--", line).returncode != 1] == []
