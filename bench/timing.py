"""Compares the times of commands on a machine whose speed drifts."""

import json
import math
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import alternate
from harness import Operator, ok

Argv = Sequence[str]


class Report(Protocol):
    """Prints one row of results. A target is a comparison, such as "<=", and a number."""

    def __call__(
        self, what: str, figure: float, unit: str, beside: str, target: tuple[str, float] | None = None
    ) -> None: ...


def take_turns(
    op: Operator, commands: Sequence[Argv], rounds: int, cwd: Path, env: Mapping[str, str] | None = None
) -> list[list[float]]:
    """Returns each command's milliseconds in each round. The commands take turns, so drift hits them alike."""
    task = json.dumps([commands, rounds])
    output = ok(op.run("python3", alternate.__file__, task, cwd=cwd, env=env, timeout=3600))
    times: list[list[float]] = json.loads(output)
    return times


def compare(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, str]:
    """Returns the median of the rounds' ratios, and a text with its 95% interval and both median times."""
    ratios = sorted(one / other for one, other in zip(ours, theirs, strict=True))
    # Times have outliers, so the interval comes from ranks and assumes no distribution.
    rank = max(0, math.floor(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))) - 1)
    ratio = statistics.median(ratios)
    medians = f"{statistics.median(ours):.1f} ms, {statistics.median(theirs):.1f} ms"
    return ratio, f"{ratio:.3f} ({ratios[rank]:.3f} to {ratios[-1 - rank]:.3f}); {medians}"
