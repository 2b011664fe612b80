"""Fills a small disk under a run at three points. It mounts that disk, so start it in a mount namespace."""

import json
import sqlite3
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.cli import finish, shell
from tests.support.forked import Forked, task, writes
from tests.support.model_server import Reply
from tests.support.repos import git


def main(folder):
    oxherd = Forked(folder)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", oxherd.home], check=True)
    oxherd.configure()
    filler, filled = oxherd.home / "filler", set()
    replies = {
        "a": (writes("a.txt", "A\n"), 0),
        "b": (writes("b.txt", "B\n" * 2_000), 150_000),
        "c": (Reply(shell("seq 100000 > c.txt"), finish()), 200_000),
    }

    def script(request):
        reply, left = replies[request.subtask]
        if request.subtask not in filled:
            filled.add(request.subtask)
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(4096))
            with filler.open("r+b") as file:
                file.truncate(filler.stat().st_size - left)
        return reply

    oxherd.script = script
    with oxherd.server:
        check = "seq 50000 > scratch.tmp"
        statuses = [
            oxherd.run(task("a"), task("b", after=["a"]), task("c", after=["b"]), verify=[check], code=3)
        ]
        for code in (3, 3, 0):
            filler.unlink()
            statuses.append(oxherd.json("resume", "last", code=code))
    assert oxherd.show(statuses[-1], "c.txt").endswith("\n100000")
    git(next(oxherd.home.glob("projects/*/store.git")), "fsck")
    integrity = sqlite3.connect(oxherd.home / "journal.db").execute("PRAGMA integrity_check").fetchone()[0]
    statuses[-1] |= {"integrity": integrity, "subjects": oxherd.subjects(statuses[-1])}
    print(json.dumps(statuses))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
