"""Kills the supervisor at random instants, and checks that every run ends as an undisturbed one does.

python -m benchmarks.kills [--kills 200] [--seed 1]
"""

import argparse
import random
import signal
import tempfile
import threading
from pathlib import Path

from tests.support.forked import Forked
from tests.support.kills import assert_nothing_lost, see_through


def one_run(chance=None):
    with tempfile.TemporaryDirectory() as folder:
        oxherd = Forked(Path(folder))

        def start(*arguments):
            if not chance:
                return oxherd.start(*arguments)
            # Half the kills follow a journal entry at once, and half fall wherever a timer does.
            if chance.random() < 0.5:
                return oxherd.start(*arguments, kill_after=chance.randint(1, 30))
            process = oxherd.start(*arguments)
            threading.Timer(chance.uniform(0.01, 1.0), process.send_signal, [signal.SIGKILL]).start()
            return process

        with oxherd.server:
            return see_through(oxherd, start, latency=0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, undisturbed = random.Random(arguments.seed), one_run()
    runs = kills = repeated = 0
    while kills < arguments.kills:
        killed = one_run(chance)
        assert_nothing_lost(killed, undisturbed)
        runs, kills = runs + 1, kills + len(killed.kills)
        repeated += killed.requests - undisturbed.requests
        print(f"run {runs}: {len(killed.kills)} kills, the same tree", flush=True)
    print(f"{kills} kills in {runs} runs of {undisturbed.requests} model calls each.")
    print(f"Every run ended with the undisturbed tree. {repeated} calls that were in flight were made again.")


if __name__ == "__main__":
    main()
