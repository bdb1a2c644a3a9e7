"""Measures what a large set-up, and a long history of conversations, add to a later launch."""

import os
import re
import statistics

from harness import LAUNCHER, Operator, ok
from timing import Report, take_turns

FILES = 2000
FILES_IN_A_SKILL = 4
CONVERSATIONS = (200, 5000)


def measure_setup(op: Operator, report: Report, rounds: int) -> None:
    """Two config folders, one of them empty, each have a backend's home of their own."""
    large, empty = op.folder("large-setup"), op.folder("empty-setup")
    for number in range(FILES):
        folder = "skills" if number < FILES // 2 else "plugins/cache/market/kit/1.0.0/skills"
        op.write(large / folder / f"skill-{number // FILES_IN_A_SKILL}/part-{number}.md", "Do it well.\n" * 200)
    op.tool("claude", "true")
    os.sync()
    run = [LAUNCHER, "run", "claude", "jail"]
    commands = [["env", f"CLAUDE_CONFIG_DIR={folder}", *run] for folder in (large, empty)]
    times = take_turns(op, commands, rounds, op.repository("home/with-setup"))
    # A launch that copied nothing would look fast.
    assert len(list(op.home.glob(".local/state/hive/homes/claude+*/*/.claude/**/part-*.md"))) == FILES
    added = statistics.median(one - other for one, other in zip(*times, strict=True))
    beside = ", ".join(f"{statistics.median(each):.1f} ms" for each in times)
    report(f"{FILES:,} files of skills and plugins, added to a later launch", added, "ms", beside, ("<=", 50))


def measure_history(op: Operator, report: Report, rounds: int) -> None:
    """All the conversations belong to the workspace, which is the costly case."""
    workspace = op.repository("home/with-history")
    project = re.sub("[^a-zA-Z0-9]", "-", str(workspace))
    op.tool("claude", "true")
    commands = []
    for count in CONVERSATIONS:
        folder = op.folder(f"history-{count}")
        for number in range(count):
            op.write(folder / f"projects/{project}/{number}.jsonl", '{"type":"user"}\n' * 1000)
        commands.append(["env", f"CLAUDE_CONFIG_DIR={folder}", LAUNCHER, "run", "claude", "jail"])
        ok(op.run(*commands[-1], "--", "--continue", cwd=workspace))
    assert len(list(op.home.glob(".local/state/hive/homes/claude+*/*/.claude/projects/*/*.jsonl"))) == sum(
        CONVERSATIONS
    )
    os.sync()
    short, long = (statistics.median(times) for times in take_turns(op, commands, rounds, workspace))
    what = f"{CONVERSATIONS[1]:,} conversations / {CONVERSATIONS[0]}, launch to exit"
    report(what, long / short, "x", f"{long:.1f} ms, {short:.1f} ms", None)
