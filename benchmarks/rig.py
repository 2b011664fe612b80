"""Timing the installed `oxherd` command, and refusing to time a wrong result."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import Oxherd

COMMAND = Path(sys.executable).with_name("oxherd")


class WrongResult(Exception):
    """A failed run is no timing."""


@dataclass(frozen=True)
class Row:
    measure: str
    target: str
    measured: str
    met: bool | None  # None: shown for comparison, with no target


@dataclass(frozen=True)
class Timing:
    began: float
    seconds: float
    cpu: float  # with every child that it waited for
    megabytes: float  # the peak of its largest process; Linux never counts less than this one's size
    stdout: str


def require(condition, problem):
    if not condition:
        raise WrongResult(problem)


def timed(command, cwd, env):
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        output = stdout.read()
        require(not status, f"{command[:3]} exited {process.returncode}:\n{(output + stderr.read())[-3000:]}")
    return Timing(began, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output)


def require_files(repo, revision, expected):
    """The revision holds exactly these files, byte for byte."""
    archive = subprocess.run(["git", "archive", revision], cwd=repo, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        found = {member.name: tar.extractfile(member).read().decode() for member in tar if member.isfile()}
    wrong = sorted(path for path in found.keys() | expected.keys() if found.get(path) != expected.get(path))
    require(not wrong, f"{len(wrong)} files are not as they should be, such as {wrong[:3]}")


class Rig(Oxherd):
    def time(self, *arguments):
        return timed([COMMAND, *arguments], self.repo, self.env)

    def time_run(self, *arguments, expected):
        """Times `oxherd run`, which must deliver exactly the expected files."""
        timing = self.time("run", *arguments)
        status = self.json("status")
        require(status["status"] == "done", f"the run is {status['status']}")
        require_files(self.repo, status["branch"], expected)
        return timing


@contextmanager
def new_rig(files, script):
    """A new repository and a new home, so nothing is cached from an earlier run."""
    with tempfile.TemporaryDirectory(prefix="oxherd-bench-") as folder:
        rig = Rig(Path(folder))
        rig.make_repo(files)
        rig.script = script
        with rig.server:
            yield rig
