"""Runs a command while the cores are taken away in short slices, as on a busy shared host.

Ordinary load would not do: the scheduler wakes a sleeping server ahead of it. So this needs root.
"""

import multiprocessing
import os
import random
import subprocess
import sys
import time

SHARES_TAKEN = [0, 0.3, 0.5, 0.6, 0.7, 0.8]
CHANCE_OF_A_STALL = 0.04


def spin(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def disturb(core: int, parent: int) -> None:
    os.sched_setaffinity(0, {core})
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    while os.getppid() == parent:
        share = random.choice(SHARES_TAKEN)
        end = time.monotonic() + random.uniform(0.05, 1.5)
        while time.monotonic() < end:
            period = random.uniform(0.003, 0.03)
            spin(period * share)
            time.sleep(period * (1 - share))
        if random.random() < CHANCE_OF_A_STALL:
            spin(random.uniform(0.05, 0.3))


def main() -> None:
    if not sys.argv[1:]:
        sys.exit("usage: with_noise.py COMMAND...")
    thieves = [
        multiprocessing.Process(target=disturb, args=(core, os.getpid()), daemon=True)
        for core in os.sched_getaffinity(0)
    ]
    for thief in thieves:
        thief.start()
    status = subprocess.call(sys.argv[1:])
    if not all(thief.is_alive() for thief in thieves):
        sys.exit("there was no noise, since real-time priority needs root")
    sys.exit(status)


if __name__ == "__main__":
    main()
