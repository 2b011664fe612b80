"""Setting the demo's project up as a repository, and submitting its refactor."""

import json
import shutil
import tempfile
from pathlib import Path

from supervisor.actions.submit import Submission, submit
from supervisor.config import UserConfig
from supervisor.git.process import git
from supervisor.home import Home
from supervisor.journal.writer import Journal

PROJECT = Path(__file__).with_name("project")
RECORDING = Path(__file__).with_name("recording.json")


def start_demo(home: Home, config: UserConfig, actor: str, deploy: bool = False) -> Journal:
    # Outside Oxherd's home, which no sandbox may see.
    repo = copy_project(Path(tempfile.mkdtemp(prefix="oxherd-demo-"), "bookshop"))
    goal = json.loads(RECORDING.read_bytes())["goal"]
    return submit(home, config, Submission(repo, actor, goal, yes=True, deploy=deploy, replay=str(RECORDING)))


def copy_project(repo: Path) -> Path:
    shutil.copytree(
        PROJECT, repo, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile
    )
    identity = {
        f"GIT_{who}_{what}": text
        for who in ("AUTHOR", "COMMITTER")
        for what, text in (("NAME", "Oxherd"), ("EMAIL", "oxherd@localhost"))
    }
    git(repo, "init", "--quiet", "--initial-branch=main", "--object-format=sha1")
    git(repo, "add", "--all", "--force")
    git(repo, "commit", "--quiet", "--no-gpg-sign", "--message=Open the bookshop", env=identity)
    return repo
