"""Times commands that take turns, and prints each one's times as JSON. Usage: alternate.py '[COMMANDS, ROUNDS]'

timing.py runs this program as the plain user, so that switching users is not part of any time.
"""

import json
import os
import sys
import time

WARM_UP_ROUNDS = 2


def milliseconds(command: list[str]) -> float:
    # The kernel tears namespaces down after their last process has gone, which would slow the next command.
    time.sleep(0.02)
    silent = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(command[0], command, os.environ, file_actions=silent), 0)
    taken = time.perf_counter() - start
    assert status == 0, command
    return taken * 1000


def main() -> None:
    commands, rounds = json.loads(sys.argv[1])
    times: list[list[float]] = [[] for _ in commands]
    turns = list(zip(commands, times, strict=True))
    for _ in range(WARM_UP_ROUNDS + rounds):
        for command, taken in turns:
            taken.append(milliseconds(command))
        turns.reverse()  # No command may always be the first of its round.
    print(json.dumps([taken[WARM_UP_ROUNDS:] for taken in times]))


if __name__ == "__main__":
    main()
