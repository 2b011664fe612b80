import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from agents.guard.secrets import Redactor
from agents.verifier.before import Expectations
from agents.verifier.brief import CheckBrief
from agents.verifier.verifier import Verifier
from core.baseline import Baseline
from core.codec import decode, encode
from core.globs import Globs
from core.trees import REGULAR, Entry
from sandbox.backends import open_sandbox
from sandbox.policy import Policy
from tests.support.repos import make_repo, project_of
from tests.support.toolchains import Kit

BASELINES = {}


@dataclass
class Bench:
    verifier: Verifier
    trees: object
    base: str
    verify: list
    steps: list = field(default_factory=list)

    def tree(self, edits):
        """Each edit is new content, None to delete, or an (old, new) pair to replace."""
        entries = {}
        for path, edit in edits.items():
            if isinstance(edit, tuple):
                text = self.trees.blob(self.trees.entry(self.base, path).blob).decode()
                assert edit[0] in text
                edit = text.replace(*edit)
            entries[path] = None if edit is None else Entry(self.trees.store(edit.encode()), REGULAR)
        return self.trees.edit(self.base, entries)

    async def check(self, edits, checks=None, stage="landing", **rest):
        brief = CheckBrief(
            stage, self.tree(edits), self.base, self.verify if checks is None else checks, **rest
        )
        return (await self.verifier.judge(brief, self.steps.append)).verdict

    async def run_suite(self, edits, selection=None):
        baseline = self.verifier.baseline
        return (
            await self.verifier.commands.run_suite(baseline, baseline.suites[0], self.tree(edits), selection)
        )[1]

    async def fails_before(self, *checks):
        return await self.verifier.before.fails_before(self.verifier.baseline, checks, self.steps.append)

    @property
    def commands_run(self):
        return sum(step.exit_code is not None and not step.cached for step in self.steps)


@pytest.fixture
async def bench(tmp_path, monkeypatch):
    """Opens a verifier on a new repository, in the real sandbox, with its baseline taken."""
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.delenv("UV_RUN_RECURSION_DEPTH", raising=False)
    sandboxes = []

    async def open_bench(files, *verify, timeout=60, known_failures=()):
        """`files` may be a kit of tests.support.toolchains, which brings its tools and its command."""
        folder = tmp_path / str(len(sandboxes))
        denied = Globs([".env"])
        if isinstance(files, Kit):
            for name, value in files.environment(tmp_path / "person", os.environ["PATH"]).items():
                monkeypatch.setenv(name, value)
            files.share_builds(folder / "scratch")
            repo, verify = files.make_repo(folder / "repo"), verify or (files.command,)
        else:
            repo = make_repo(folder / "repo", files)
        project, trees, tree = project_of(repo, folder, denied=denied)
        sandboxes.append(await open_sandbox(Policy(), project, print))
        verifier = Verifier(
            sandboxes[-1], trees, Redactor({"hunter2"}, (), lambda secret: True), project, timeout
        )
        key = tree, repr((verify, known_failures))
        if key not in BASELINES:
            expected = Expectations(180, known_failures)
            BASELINES[key] = encode(
                await verifier.before.take_baseline(tree, verify, lambda step: None, expected)
            )
        verifier.baseline = decode(Baseline, BASELINES[key])
        return Bench(verifier, trees, tree, list(verify))

    yield open_bench
    for sandbox in sandboxes:
        await sandbox.close()
