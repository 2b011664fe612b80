"""Real git repositories for tests."""

import os
import subprocess
from pathlib import Path

from sandbox.api import Project
from supervisor.git.trees import GitTrees

IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]


def git(repo, *arguments):
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", *IDENTITY, *arguments], cwd=repo, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit_files(repo, files, message="Change"):
    write_files(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", message)
    return git(repo, "rev-parse", "HEAD")


def make_repo(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-qb", "main")
    commit_files(folder, files, "Start")
    return folder


def project_of(checkout, folder, **settings):
    """The checkout as a sandbox project with a store of its own, its trees, and the tree of its HEAD."""
    git(checkout, "clone", "-q", "--bare", ".", str(folder / "store.git"))
    project = Project(
        checkout, folder / "store.git", folder / "scratch", git(checkout, "rev-parse", "HEAD"), **settings
    )
    return project, GitTrees(project.store), git(checkout, "rev-parse", "HEAD^{tree}")
