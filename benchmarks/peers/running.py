"""Installing each peer in an environment of its own, and running it."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.rig import require_files, timed
from tests.support.cli import UNITTEST
from tests.support.repos import git

_HERE = Path(__file__).parent
_SETTINGS = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_SILENT_STARTUP": "1"}


@dataclass(frozen=True)
class Peer:
    name: str
    script: str
    requirements: tuple[str, ...]
    module: str

    @property
    def python(self):
        return _HERE.parents[1] / ".tools" / self.name.lower() / "bin" / "python"

    def install(self):
        uv = os.environ.get("UV", "uv")
        if not self.python.exists():
            subprocess.run([uv, "venv", "-q", "--python", sys.executable, self.python.parents[1]], check=True)
        options = ["-q", "--compile-bytecode", "--python", self.python]
        subprocess.run([uv, "pip", "install", *options, *self.requirements], check=True)

    def execute(self, rig, *arguments, folder=None):
        return timed([self.python, *arguments], folder or rig.repo, rig.env | _SETTINGS)

    def warm_up(self, rig):
        self.execute(rig, "-c", f"import {self.module}")

    def work(self, rig, task, folder=None):
        return self.execute(rig, _HERE / self.script, f"{rig.server.url}/v1", task, folder=folder)


MINI = Peer("mini-swe-agent", "mini_swe.py", ("mini-swe-agent==2.4.6", "litellm==1.105.7"), "litellm")
AUTOGEN = Peer(
    "AutoGen",
    "autogen_assistant.py",
    ("autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5"),
    "autogen_ext.models.openai",
)


def time_alone(peer, rig, task, expected):
    peer.warm_up(rig)
    seconds = peer.work(rig, task).seconds
    git(rig.repo, "commit", "-qam", "Refactor")
    require_files(rig.repo, "HEAD", expected)
    return seconds


def time_copies(peer, rig, tasks, expected):
    """One copy for each task, each in a worktree. Their branches are merged at once, and tested once."""
    peer.warm_up(rig)
    began, branches = time.perf_counter(), [f"copy-{number}" for number in range(len(tasks))]
    for branch in branches:
        git(rig.repo, "worktree", "add", "-qb", branch, rig.folder / branch)

    def work(branch, task):
        peer.work(rig, task, rig.folder / branch)
        git(rig.folder / branch, "commit", "-qam", branch)

    with ThreadPoolExecutor(len(tasks)) as pool:
        list(pool.map(work, branches, tasks))
    git(rig.repo, "merge", "-qm", "Merge", *branches)
    timed(UNITTEST.split(), rig.repo, rig.env)
    seconds = time.perf_counter() - began
    require_files(rig.repo, "HEAD", expected)
    return seconds


def count_tokens(text, rig):
    """By cl100k_base, a real tokeniser that litellm ships."""
    script = "import sys, litellm; print(len(litellm.encode('gpt-4', sys.argv[1])))"
    return int(MINI.execute(rig, "-c", script, text).stdout)
