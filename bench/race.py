"""Times two commands that share one CPU. Usage: race.py '[[FIRST, SECOND], ROUNDS]'

Prints, as JSON, the seconds that each would have taken alone in each round. A virtual CPU's speed changes by tens of percent
from one second to the next, so taking turns cannot show a difference of two. Here the scheduler makes the turns
milliseconds long. It suits commands that keep one process busy at a time.
"""

import json
import os
import sys
import time


def race(commands: list[list[str]]) -> list[float]:
    start = time.perf_counter()
    pids = [os.posix_spawnp(command[0], command, os.environ) for command in commands]
    ended: dict[int, float] = {}
    for _ in pids:
        pid, status = os.wait()
        ended[pid] = time.perf_counter() - start
        assert status == 0, commands
    # Until the winner ended, each had half of the CPU.
    lost_to_the_other = min(ended.values()) / 2
    return [ended[pid] - lost_to_the_other for pid in pids]


pair, rounds = json.loads(sys.argv[1])
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
race(pair)  # Warms the caches.
print(json.dumps([race(pair[::-1])[::-1] if number % 2 else race(pair) for number in range(rounds)]))
