"""The cases, and setting one up as a repository with an environment of its own."""

import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.evaluation.registries import download_command

HERE = Path(__file__).parent
COMMIT = "git -c user.name=Oxherd -c user.email=oxherd@localhost -c commit.gpgSign=false commit"


@dataclass(frozen=True)
class Case:
    name: str
    source: str  # see registries.py
    goal: str
    setup: list[str]
    test: str
    passing: str  # a regular expression whose group is the number of tests that passed
    at_least: int
    probe: str = ""  # a command that must print the same before and after

    def set_up(self, folder: Path) -> None:
        (folder / "repo").mkdir(parents=True)
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        # A source distribution may ship files that its own .gitignore names.
        add = "git add -Af" if self.source.startswith("pypi:") else "git add -A"
        commit = f"git init -qb main && {add} && {COMMIT} -qm {shlex.quote(self.source)}"
        with tempfile.TemporaryDirectory() as scratch:
            for command in (download_command(self.source, scratch), *self.setup, commit):
                done = shell(command, folder)
                if done.returncode:
                    raise SystemExit(f"{self.name}: `{command}` failed:\n{done.stdout}")


def shell(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    """Runs in a case's repository, with its environment active. $EVALUATION is this folder."""
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder / "repo",
        env=environment(folder) | {"EVALUATION": str(HERE)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def environment(folder: Path) -> dict[str, str]:
    venv = folder / "venv"
    return os.environ | {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{os.environ['PATH']}"}


def load_cases() -> dict[str, Case]:
    tables = {}
    for name in ("hard.toml", "mechanical.toml"):
        tables |= tomllib.loads((HERE / name).read_text(encoding="utf-8"))
    return {name: Case(name, **table) for name, table in tables.items()}
