"""Sandboxes on real backends, and ways to look at what their commands did."""

import asyncio
import itertools
import os
import pickle
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from core.trees import Entry
from sandbox.api import Command
from sandbox.backends import open_sandbox
from sandbox.policy import Policy
from supervisor.git.trees import GitTrees

_naps = itertools.count()


class Rig:
    def __init__(self, sandbox, project, policy):
        self.sandbox, self.project, self.policy = sandbox, project, policy
        self.trees = GitTrees(project.store)
        self.tree = str(self.trees.repo[project.base].tree_id)

    @asynccontextmanager
    async def session(self, **options):
        session = self.sandbox.session(**options)
        try:
            yield session
        finally:
            await session.close()

    async def run(self, script, tree=None, sees_denied=False, **options):
        async with self.session(sees_denied=sees_denied) as session:
            return await session.run(tree or self.tree, Command(script, **options))

    async def output(self, script, tree=None, **options):
        outcome = await self.run(script, tree, **options)
        assert outcome.exit_code == 0, outcome
        return outcome.stdout

    async def changes(self, script, **options):
        """Each path that the script changed, with its new text or None."""
        outcome = await self.run(script, capture=True, **options)
        assert outcome.exit_code == 0, outcome
        changes = self.trees.changes(self.tree, outcome.tree)
        return {change.path: change.new and self.trees.blob(change.new.blob).decode() for change in changes}

    def edited(self, files, tree=None):
        entries = {
            path: text and Entry(self.trees.store(text.encode()), 0o100644) for path, text in files.items()
        }
        return self.trees.edit(tree or self.tree, entries)


@asynccontextmanager
async def open_rig(project, progress=lambda line: None, **settings):
    sandbox = await open_sandbox(policy := Policy(**settings), project, progress)
    try:
        yield Rig(sandbox, project, policy)
    finally:
        await sandbox.close()


class Nap:
    """A `sleep` command that can be found among the machine's processes."""

    def __init__(self, seconds=100):
        self._argument = f"{seconds}.{os.getpid():08}{next(_naps):04}"

    def __str__(self):
        return f"sleep {self._argument}"

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] if process.cmdline() == ["sleep", self._argument] else []
        return found

    def end(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()


async def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.03)


def start_supervisor(project, settings, script):
    """Another process that runs `script` in a sandbox, for a test to kill."""
    program = """import asyncio, pickle, sys
from tests.support.sandboxes import open_rig
async def main(project, settings, script):
    async with open_rig(project, **settings) as rig:
        await rig.run(script)
asyncio.run(main(*pickle.load(sys.stdin.buffer)))"""
    root = Path(__file__).parents[2]
    process = subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, cwd=root)
    with process.stdin:
        pickle.dump((project, settings, script), process.stdin)
    return process
