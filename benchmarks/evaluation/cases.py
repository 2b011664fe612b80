"""The cases, and setting one up as a repository with an environment of its own."""

import os
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Case:
    name: str
    source: str  # pypi:NAME==VERSION or npm:NAME@VERSION
    goal: str
    setup: list[str]
    test: str
    passing: str  # a regular expression whose group is the number of tests that passed
    at_least: int

    def shell(self, command: str, folder: Path) -> subprocess.CompletedProcess[str]:
        """Runs in the case's repository, with its environment active."""
        return subprocess.run(
            ["bash", "-c", command],
            cwd=folder / "repo",
            env=environment(folder),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def set_up(self, folder: Path) -> None:
        (folder / "repo").mkdir(parents=True)
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        registry, _, release = self.source.partition(":")
        with tempfile.TemporaryDirectory() as download:
            fetch = {
                "pypi": f"pip download -q --no-deps --no-binary {release.partition('=')[0]} -d {download} {release}",
                "npm": f"npm pack --silent --pack-destination {download} {release}",
            }
            commit = "git -c user.name=Oxherd -c user.email=oxherd@localhost -c commit.gpgSign=false commit"
            for command in (
                fetch[registry],
                f"tar -xf {download}/*gz --strip-components=1 --no-same-owner",
                *self.setup,
                f"git init -qb main && git add -A{'f' * (registry == 'pypi')} && {commit} -qm {release}",
            ):
                if (done := self.shell(command, folder)).returncode:
                    raise SystemExit(f"{self.name}: `{command}` failed:\n{done.stdout}")


def environment(folder: Path) -> dict[str, str]:
    venv = folder / "venv"
    return os.environ | {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{os.environ['PATH']}"}


def load_cases() -> dict[str, Case]:
    tables = tomllib.loads((HERE / "cases.toml").read_text(encoding="utf-8"))
    return {name: Case(name, **table) for name, table in tables.items()}
