"""Setting the refactors up: one repository each, with the package on `main` and a commit for every case."""

import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from agents.languages.protocol import Definition
from agents.languages.registry import is_test_file
from agents.languages.source import parse
from benchmarks.slips.corpus import HERE, Case, Refactor, Slip

SEED = 15
_PYTHON_TOOLS = "pytest==8.3.3 ruff==0.8.4 six==1.16.0"
_NODE_TOOLS = (
    "lebab@3.2.4 tape@5.9.0 side-channel@1.1.0 mock-property@1.1.0 iconv-lite@0.5.2 safer-buffer@2.1.2 "
    "es-value-fixtures@1.5.0 has-override-mistake@1.0.1 has-bigints@1.0.2 error-cause@1.0.8 for-each@0.3.3 "
    "has-tostringtag@1.0.2 globalthis@1.0.4 make-arrow-function@1.2.0 string.prototype.repeat@1.0.0"
)
# Each leaves the package in $INTO, starting from an empty folder.
_DOWNLOADS = {
    "pypi": 'pip download -q --no-deps --no-binary "${RELEASE%%=*}" "$RELEASE"; tar -xf *gz --strip-components=1 -C "$INTO"',
    "npm": 'npm pack --silent "$RELEASE"; tar -xf *gz --strip-components=1 -C "$INTO"',
    "go": 'go mod download "$RELEASE"; cp -r --no-preserve=mode "$(go list -m -f "{{.Dir}}" "$RELEASE")/." "$INTO"',
    "crate": 'cargo init -q --vcs none --name empty; cargo add -q "${RELEASE/@/@=}"; cargo vendor -q; '
    'cp -r "vendor/${RELEASE%%@*}/." "$INTO"; rm "$INTO/.cargo-checksum.json"',
}
_IGNORED = "node_modules\ntarget\n__pycache__\n.pytest_cache\n.ruff_cache\n"
_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Oxherd"), ("EMAIL", "oxherd@localhost"), ("DATE", "2025-01-01T00:00:00Z"))
}
_FUNCTION_LINES = range(4, 121)


class StepFailed(Exception):
    """A command of the set-up failed. The message holds its output."""


@dataclass(frozen=True)
class Workshop:
    folder: Path

    @property
    def environment(self) -> dict[str, str]:
        venv, node = self.folder / "venv", self.folder / "node/node_modules/.bin"
        path = os.pathsep.join([str(venv / "bin"), str(node), os.environ["PATH"]])
        own = {"VIRTUAL_ENV": str(venv), "PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}
        return os.environ | own | _IDENTITY

    def repo(self, refactor: Refactor) -> Path:
        return self.folder / "repos" / refactor.name

    def attempt(self, script: str, folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
        command = ["bash", "-ec", script]
        environment = self.environment | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
        )

    def shell(self, script: str, folder: Path, **variables: str) -> str:
        done = self.attempt(script, folder, **variables)
        if done.returncode:
            raise StepFailed(f"`{script}` failed in {folder}:\n{done.stdout[-2_000:]}{done.stderr[-2_000:]}")
        return done.stdout.strip()

    def install_tools(self) -> None:
        if (self.folder / "node/package-lock.json").exists():
            return
        (self.folder / "node").mkdir(parents=True, exist_ok=True)
        self.shell(
            f'"$PYTHON" -m venv venv; venv/bin/pip install -q {_PYTHON_TOOLS}',
            self.folder,
            PYTHON=sys.executable,
        )
        self.shell(
            f"echo {{}} >package.json; npm install --silent --ignore-scripts {_NODE_TOOLS}",
            self.folder / "node",
        )

    def set_up(self, refactor: Refactor) -> None:
        """Makes the branches `main` and `refactored`, unless they are there."""
        repo, download = self.repo(refactor), self.folder / "downloads" / refactor.name
        if (repo / ".git/refs/heads/refactored").exists():
            return
        for folder in (repo, download):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        registry, _, release = refactor.source.partition(":")
        self.shell(
            _DOWNLOADS[registry], download, RELEASE=release, INTO=str(repo), TAR_OPTIONS="--no-same-owner"
        )
        (repo / ".gitignore").write_text(_IGNORED, encoding="utf-8")
        if registry == "npm":
            (repo / "node_modules").symlink_to(self.folder / "node/node_modules")
        self.shell(f"{refactor.setup}\ngit init -qb main; git add -A; git commit -qm '{release}'", repo)
        self.shell(
            f'. "$EDITS"; git checkout -q --detach\n{refactor.edit}', repo, EDITS=str(HERE / "edits.sh")
        )
        self.shell("git add -A; git commit -qm Refactor; git branch refactored; git checkout -q main", repo)

    def commit_of(self, case: Case) -> str:
        """Made on `main`, with one message for all, so that nothing but its files tells a slip."""
        repo = self.repo(case.refactor)
        self.shell("git checkout -qf --detach refactored", repo)
        try:
            if case.slip:
                _plant(case.slip, repo / case.slip.path)
            return self.shell('git add -u; git commit-tree -p main -m Refactor "$(git write-tree)"', repo)
        finally:
            self.shell("git checkout -qf main", repo)

    def sites(self, refactor: Refactor) -> dict[str, str]:
        """The text of each function with a line that the refactor wrote or moved, in a seeded random order."""
        repo, found = self.repo(refactor), {}
        diff = "git diff --no-renames main refactored"
        for path in self.shell(f"{diff} --name-only --diff-filter=AM", repo).splitlines():
            source = parse(path, self.attempt(f"git show refactored:{path}", repo).stdout)
            if source is None or is_test_file(path):
                continue
            hunks = re.findall(
                r"^@@ \S+ \+(\d+)(?:,(\d+))?", self.shell(f"{diff} -U0 -- {path}", repo), re.MULTILINE
            )
            written = {int(first) + step for first, count in hunks for step in range(int(count or 1))}
            lines = source.text.split("\n")
            for one in source.definitions:
                extent = range(one.line, one.end + 1)
                is_site = _is_function(one) and not source.language.is_test_code(one)
                if is_site and len(extent) in _FUNCTION_LINES and written.intersection(extent):
                    found[f"{path}::{one.qualified}"] = "\n".join(lines[one.line - 1 : one.end])
        order = sorted(found)
        random.Random(f"{SEED} {refactor.name}").shuffle(order)
        return {site: found[site] for site in order}


def _is_function(definition: Definition) -> bool:
    if definition.kind:
        return definition.kind in ("def", "function", "method", "func", "fn")
    return bool(re.match(r"[^=]*=\s*(function|\(.*\) =>|\w+ =>)", definition.node.text()))


def definition_at(site: str, text: str) -> Definition:
    path, _, name = site.partition("::")
    source = parse(path, text)
    matching = [one for one in source.definitions if one.qualified == name] if source else []
    if not matching:
        raise StepFailed(f"There is no definition {site}.")
    return matching[-1]


def _plant(slip: Slip, file: Path) -> None:
    text = file.read_bytes().decode()
    definition, lines = definition_at(slip.site, text), text.split("\n")
    body = "\n".join(lines[definition.line - 1 : definition.end])
    if body.count(slip.old) != 1:
        raise StepFailed(f"{slip.old!r} occurs {body.count(slip.old)} times in {slip.site}.")
    lines[definition.line - 1 : definition.end] = [body.replace(slip.old, slip.new)]
    file.write_bytes("\n".join(lines).encode())
