"""Measures what a large set-up of skills and plugins adds to a launch once it has been copied."""

import os
import statistics

from harness import LAUNCHER, Operator
from timing import Report, take_turns

FILES = 2000
FILES_IN_A_SKILL = 4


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
    assert len(list(op.home.glob(".local/state/hive/homes/claude+*/.claude/**/part-*.md"))) == FILES
    added = statistics.median(one - other for one, other in zip(*times, strict=True))
    beside = ", ".join(f"{statistics.median(each):.1f} ms" for each in times)
    report(f"{FILES:,} files of skills and plugins, added to a later launch", added, "ms", beside, ("<=", 50))
