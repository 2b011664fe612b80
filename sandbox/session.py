"""A session on this machine: the same workspace for every backend, and a runner for isolation."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from core.globs import Globs
from core.objects import Objects
from core.tasks import in_background
from sandbox.api import EXCHANGE_VARIABLE, Command, Outcome, Project, SandboxLost
from sandbox.caches.loans import BuildCaches, Loan
from sandbox.layout import (
    BUILDS,
    CONTROL,
    EXCHANGE,
    OBJECTS,
    SOCKETS,
    TOOLS,
    Additions,
    Mount,
    dependency_mounts,
    home_for,
)
from sandbox.network.routes import reaches_packages
from sandbox.output import Output
from sandbox.policy import Policy
from sandbox.process import uninterrupted
from sandbox.runner import DidNotStart, Job, Runner, explain
from sandbox.script import DEFAULTS, OFFLINE, READ_ONLY_DEPENDENCIES, SERVICE_FAILED, Script
from sandbox.toolchain import project_path
from sandbox.workspace import disk
from sandbox.workspace.capture import Capture, TooMuchChanged
from sandbox.workspace.censor import Censor
from sandbox.workspace.extras import Extras
from sandbox.workspace.files import Synced
from sandbox.workspace.history import History, censored_history, whole_history
from sandbox.workspace.pool import Pool, Workspace
from sandbox.workspace.scratch_git import write_scratch_git

_RETRY_PAUSES = (0.05, 0.3, 1.0)


@dataclass(frozen=True)
class Surroundings:
    """What a command gets beside its tree."""

    extras: Extras
    additions: Additions = field(default_factory=Additions)
    installing: bool = False  # it may reach the mirrors, and gets no services
    stale_builds: dict[str, str] = field(default_factory=dict)

    def plus(self, additions: Additions) -> "Surroundings":
        return replace(self, additions=self.additions + additions)


class Host:
    """What all sessions of one sandbox share."""

    def __init__(self, policy: Policy, project: Project, runner: Runner, objects: Objects) -> None:
        self.policy = policy
        self.project = project
        self.runner = runner
        self.objects = objects
        self.censor = Censor(objects, project.denied)
        base = objects.tree_of(project.base)
        self.caches = BuildCaches(project, runner, base, self.censor(base) != base, policy.cache_size)
        self.shadowed = False  # by a fixed copy of the project in the user's environment
        self._histories: dict[bool, History] = {}
        self._locks = {False: asyncio.Lock(), True: asyncio.Lock()}

    async def history(self, sees_denied: bool) -> History:
        whole = sees_denied or not self.project.denied.patterns
        async with self._locks[whole]:
            if whole not in self._histories:
                if whole:
                    self._histories[whole] = await whole_history(self.project, self.objects)
                else:
                    self._histories[whole] = await censored_history(self.project, self.objects, self.censor)
        return self._histories[whole]


class LocalSession:
    def __init__(self, host: Host, pool: Pool, sees_denied: bool) -> None:
        self._host = host
        self._pool = pool
        self.sees_denied = sees_denied
        self._one_at_a_time = asyncio.Lock()
        self._workspace: Workspace | None = None
        self._needs_reset = True
        self._loan: Loan

    async def run_in(self, around: Surroundings, tree: str, command: Command) -> Outcome:
        async with self._one_at_a_time:
            self._workspace = self._workspace or await self._pool.take(briefly=self.sees_denied)
            was_used = not self._needs_reset
            outcome = await self._run_patiently(self._workspace, around, tree, command)
            if was_used and SERVICE_FAILED in outcome.outputs:  # What an earlier one left may be in its way.
                self._needs_reset = True
                outcome = await self._run_patiently(self._workspace, around, tree, command)
            return outcome

    async def _run_patiently(
        self, workspace: Workspace, around: Surroundings, tree: str, command: Command
    ) -> Outcome:
        pauses = list(_RETRY_PAUSES)
        while True:
            try:
                return await self._attempt(workspace, around, tree, command)
            except DidNotStart as error:
                if not pauses:
                    raise SandboxLost(f"The sandbox could not run a command: {error}") from error
                await asyncio.sleep(pauses.pop(0))
                self._needs_reset = True

    async def close(self) -> None:
        await uninterrupted(self._close())

    async def _close(self) -> None:
        async with self._one_at_a_time:
            workspace, self._workspace, self._needs_reset = self._workspace, None, True
            if workspace:
                try:
                    await self._host.runner.release(workspace)
                finally:
                    self._pool.give_back(workspace)

    async def _attempt(
        self, workspace: Workspace, around: Surroundings, tree: str, command: Command
    ) -> Outcome:
        host, history = self._host, await self._host.history(self.sees_denied)
        whole = host.objects.tree_of(tree)
        visible = whole if self.sees_denied else host.censor(whole)
        async with workspace.preparing:
            synced = await self._prepare(workspace, visible, around.extras, history)
        await workspace.put_inputs(command.inputs)
        self._write_script(workspace, around, command, synced)
        checkout = host.project.checkout
        mounts = [
            Mount(str(history.mounted.folder), OBJECTS),
            *around.additions.mounts,
            *(Mount(str(workspace.root / path), str(checkout / path)) for path in synced.submodules),
            Mount(str(self._loan.copy.folder), BUILDS, writable=True),
            *dependency_mounts(self._loan.copy.folder, checkout, synced.dependencies, workspace.owner),
        ]
        timeout = host.policy.timeout if command.timeout is None else command.timeout
        job = Job(workspace, mounts, timeout, Output(command.keep_bytes), Output(command.keep_bytes))
        self._loan.about_to_run(whole)
        began = time.monotonic()
        async with in_background(_report_progress(workspace, command.progress)):
            code, limit = await host.runner.run(job)
        seconds, outputs = time.monotonic() - began, workspace.take_outputs(command.inputs)
        outcome = Outcome(code, job.stdout.text(), job.stderr.text(), seconds, tree, limit, outputs)
        stale = {
            path: source for path, source in around.stale_builds.items() if workspace.files.is_untouched(path)
        }
        outcome = replace(outcome, stale_builds=stale)
        if limit:
            reason = explain(limit, host.policy, timeout)
            outcome = noted(replace(outcome, why_stopped=reason), f"stopped: {reason}")
        elif not around.installing:
            await self._loan.keep_what_was_built()
        if command.capture:
            return await self._capture(workspace, outcome, visible, command.keep)
        return outcome

    async def _prepare(self, workspace: Workspace, tree: str, extras: Extras, history: History) -> Synced:
        fresh, runner = self._needs_reset, self._host.runner
        if fresh:
            await runner.release(workspace)
            await workspace.clear()
        synced = await workspace.files.sync(tree, extras, fresh=fresh)
        if fresh:
            self._loan = await self._host.caches.lend(workspace, synced.dependencies, self.sees_denied)
            if self._loan.redated:
                synced.rows = (await workspace.files.sync(tree, extras, fresh=False)).rows
            excludes = b"\n/".join([extras.excludes, *map(os.fsencode, self._loan.links)])
            head, objects = await history.head(tree), runner.path_inside(history.mounted.folder, OBJECTS)
            git, rows = workspace.root / ".git", list(filter(None, synced.rows))
            write_scratch_git(git, head, history.refs, rows, objects, excludes, runner.owner)
            synced.added_or_removed.clear()
            if runner.owner:  # A strict umask would hide the history from the user that commands run as.
                await disk.let_others_read(history.mounted.folder)
        self._needs_reset = False
        return synced

    def _write_script(
        self, workspace: Workspace, around: Surroundings, command: Command, synced: Synced
    ) -> None:
        runner = self._host.runner
        script = Script(workspace.control, runner.path_inside(workspace.control, CONTROL))
        script.export(self._variables(workspace, around, command, synced))
        script.first(self._loan.opening + around.additions.opening)
        script.update_index(synced.added_or_removed)
        text, services = command.script, self._host.project.services
        if services and command.services and not around.installing:
            folders = {
                workspace.tmp: "/tmp",
                workspace.home: home_for(self._host.project),
                workspace.sockets: SOCKETS,
            }
            places = [runner.path_inside(source, target) for source, target in folders.items()]
            text = script.with_services(text, services, places, shared=not runner.has_own_loopback)
        script.write(text)

    def _variables(
        self, workspace: Workspace, around: Surroundings, command: Command, synced: Synced
    ) -> dict[str, str]:
        policy, project, runner = self._host.policy, self._host.project, self._host.runner
        env = DEFAULTS | runner.environment(workspace, synced.dependencies) | self._loan.env
        if not around.installing:
            env |= READ_ONLY_DEPENDENCIES
        env |= around.additions.env
        root = runner.path_inside(workspace.root, str(project.checkout))
        tools = runner.path_inside(workspace.control / "bin", TOOLS)
        own = [*project_path(root, synced.dependencies), *around.additions.path]
        env["PATH"] = ":".join([f"{tools}/first", *own, env["PATH"], f"{tools}/last"])
        if self._host.shadowed:
            env["PYTHONPATH"] = ":".join(filter(None, [f"{root}/src", root, env.get("PYTHONPATH")]))
        env |= dict(project.env) | policy.env
        has_a_way_out = policy.network or (around.installing and reaches_packages(policy, runner))
        if not has_a_way_out:
            env = OFFLINE | env
        return env | dict(command.env) | {EXCHANGE_VARIABLE: runner.path_inside(workspace.exchange, EXCHANGE)}

    async def _capture(self, workspace: Workspace, outcome: Outcome, visible: str, keep: Globs) -> Outcome:
        host = self._host
        capture = Capture(workspace.files, host.project.denied, keep, host.policy.capture_size)
        try:
            edits = await capture.edits(visible)
        except TooMuchChanged as error:
            self._needs_reset = True
            failed = replace(outcome, exit_code=outcome.exit_code or 1)
            return noted(failed, f"the command's changes were discarded: {error}")
        return replace(outcome, tree=host.objects.edit(host.objects.tree_of(outcome.tree), edits))


async def _report_progress(workspace: Workspace, progress: Callable[[int], None] | None) -> None:
    while progress:
        found = map(disk.lstat, workspace.exchange.glob("progress-*"))
        progress(sum(file.st_size for file in found if file))
        await asyncio.sleep(0.5)


def noted(outcome: Outcome, note: str) -> Outcome:
    return replace(outcome, stderr=f"{outcome.stderr}\n[oxherd: {note}]\n".lstrip("\n"))
