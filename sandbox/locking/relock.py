"""Brings a change's lock files up to date, through the package mirrors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.globs import Globs
from core.trees import SUBMODULE, Trees
from sandbox.api import Command, Outcome, Project, Sandbox
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS, Lock, Manifests
from sandbox.locking.memory import LockMemory

_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_SHOWN_OUTPUT = 3000


@dataclass(frozen=True)
class Step:
    script: str
    locks: str  # in words
    writes: Globs  # the files whose changes are kept
    lock: Lock | None = None  # set where its manifests alone decide what is written


@dataclass(frozen=True)
class Relocked:
    tree: str
    ran: Sequence[tuple[str, Outcome]] = ()  # each script, for the transcript
    problem: str = ""  # why a lock file is still stale, with what the user can do about it
    output: str = ""  # of the command that failed


def manifests_of(trees: Trees, tree: str, project: Project) -> Manifests:
    blobs = {
        path: entry.blob
        for path, entry in trees.entries(tree).items()
        if path in MANIFESTS_AND_LOCKS and entry.mode != SUBMODULE and path not in project.denied
    }
    return Manifests(blobs, trees.blob)


async def relock(
    sandbox: Sandbox, trees: Trees, project: Project, before: str, tree: str, *, only_check: bool = False
) -> Relocked:
    """`tree` with fresh lock files. It runs nothing unless the change from `before` can have made one stale.

    What was locked once is not locked again, except with `only_check`.
    """
    changed = [change.path for change in trees.changes(before, tree) if change.path in MANIFESTS_AND_LOCKS]
    if not changed:
        return Relocked(tree)
    old, new = manifests_of(trees, before, project), manifests_of(trees, tree, project)
    stale = new.stale_since(old)
    if not only_check:
        tree = _without_conflicts(trees, before, tree, stale, new)
    steps = [_usual_step(lock, only_check) for lock in stale]
    if project.lock and (stale or any(not new.locks_over(path) for path in changed)):
        steps = [Step(project.lock, "The lock files", MANIFESTS_AND_LOCKS)]
    memory, ran = LockMemory(project, trees), []
    for step in steps:
        question = _question(step, trees, tree, project)
        edits = None if only_check else memory.recall(question)
        if edits is None:
            outcome = await _run(sandbox, tree, step)
            ran.append((step.script, outcome))
            if outcome.exit_code:
                return _failed(tree, ran, step)
            written = trees.changes(tree, outcome.tree)
            edits = {change.path: change.new for change in written if change.path in step.writes}
            if not only_check:
                memory.keep(question, edits)
                memory.keep(_question(step, trees, trees.edit(tree, edits), project), {})
            elif edits:
                memory.forget()  # Something else has a say, such as the package manager's own settings.
        tree = trees.edit(tree, edits)
    return Relocked(tree, ran)


def _question(step: Step, trees: Trees, tree: str, project: Project) -> object:
    """All that decides what a step writes."""
    if step.lock is None:
        return step.script, tree
    return step.script, step.lock.path, manifests_of(trees, tree, project).state(step.lock)


def _usual_step(lock: Lock, only_check: bool) -> Step:
    manager = lock.manager
    script = manager.check if only_check and manager.check else manager.lock
    writes = Globs(lock.folder + name for name in (lock.name, *manager.also_writes))
    return Step(lock.in_its_folder(script), lock.path, writes, None if manager.reads_source else lock)


def _without_conflicts(trees: Trees, before: str, tree: str, stale: list[Lock], new: Manifests) -> str:
    """A lock file is never merged by hand: it starts again from the version that has landed."""
    paths = [lock.path for lock in stale if lock.name != lock.manager.manifest]
    paths += [f"{lock.folder}go.sum" for lock in stale if lock.name == "go.mod"]
    conflicted = [path for path in paths if path in new.blobs and _CONFLICT.search(new.text(path))]
    return trees.edit(tree, {path: trees.entry(before, path) for path in conflicted})


async def _run(sandbox: Sandbox, tree: str, step: Step) -> Outcome:
    session = sandbox.session()
    try:
        return await session.run(tree, Command(step.script, capture=True, keep_bytes=20_000, online=True))
    finally:
        await session.close()


def _failed(tree: str, ran: list[tuple[str, Outcome]], step: Step) -> Relocked:
    outcome = ran[-1][1]
    problem = f"{step.locks} could not be brought up to date: `{step.script}` exited {outcome.exit_code}."
    output = f"{outcome.stdout.strip()}\n{outcome.stderr.strip()}".strip()[-_SHOWN_OUTPUT:]
    return Relocked(tree, ran, f"{problem} {outcome.reach}".strip(), output)
