"""Handing a run to a process of its own, which outlives this one."""

import subprocess
import sys
import threading
from pathlib import Path

from supervisor.journal.events import Resumed
from supervisor.journal.writer import Journal

_CONSOLE_SCRIPT = Path(__file__).parents[1] / "launch.py"


def detach(journal: Journal) -> None:
    """The lock goes with it, so the run is never without an owner."""
    with journal, open(journal.home.folder("logs") / f"{journal.run.id}.log", "ab") as log:
        journal.append(Resumed())
        command = [
            sys.executable,
            "-P",
            str(_CONSOLE_SCRIPT),
            "drive",
            journal.run.id,
            "--lock",
            str(journal.lock),
        ]
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=journal.home.data,
            env=journal.home.environment(),
            pass_fds=[journal.lock],
            start_new_session=True,
        )
    # A server lives long enough to collect zombies.
    threading.Thread(target=child.wait, daemon=True).start()
