"""Sessions on this machine: the same workspaces for every backend, and a runner for isolation."""

import asyncio
import os
import shlex
import time
from dataclasses import replace

from sandbox.api import EXCHANGE_VARIABLE, Command, Outcome, Project, SandboxLost
from sandbox.output import Output
from sandbox.policy import Policy
from sandbox.process import uninterrupted
from sandbox.runner import CONTROL, EXCHANGE, OBJECTS, DidNotStart, Exit, Job, Mount, Runner, explain
from sandbox.workspace import disk
from sandbox.workspace.capture import Capture, TooMuchChanged
from sandbox.workspace.extras import Extras
from sandbox.workspace.files import Synced
from sandbox.workspace.history import History, censored_history, whole_history
from sandbox.workspace.objects import Censor, Objects
from sandbox.workspace.pool import Pool, Workspace
from sandbox.workspace.scratch_git import write_scratch_git

_RETRY_PAUSES = (0.05, 0.3, 1.0)
_OFFLINE = {"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true", "GOPROXY": "off"}
_ALWAYS = {
    **{"LANG": "C.UTF-8", "TERM": "dumb", "USER": "oxherd", "LOGNAME": "oxherd"},
    **{"UV_NO_SYNC": "1", "npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
}


class LocalSandbox:
    def __init__(
        self, policy: Policy, project: Project, runner: Runner, objects: Objects, extras: Extras
    ) -> None:
        self.policy = policy
        self.project = project
        self.runner = runner
        self.objects = objects
        self.extras = extras
        self.censor = Censor(objects, project.denied)
        self.pool = Pool(project.scratch / "workspaces" / runner.name, objects, runner.owner)
        self.turns = asyncio.Semaphore(self.capacity)
        self.sessions: set[LocalSession] = set()
        self._histories: dict[bool, History] = {}
        self._history_locks = {False: asyncio.Lock(), True: asyncio.Lock()}

    @property
    def capacity(self) -> int:
        return self.policy.concurrency

    def session(self, *, sees_denied: bool = False) -> "LocalSession":
        return LocalSession(self, sees_denied or not self.project.denied.patterns)

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in list(self.sessions)))
        self.pool.close()
        await self.runner.close()

    async def history(self, whole: bool) -> History:
        async with self._history_locks[whole]:
            if whole not in self._histories:
                self._histories[whole] = await (
                    whole_history(self.project, self.objects)
                    if whole
                    else censored_history(self.project, self.objects, self.censor)
                )
        return self._histories[whole]

    async def extras_for(self, tree: str) -> Extras:
        return self.extras


class LocalSession:
    def __init__(self, sandbox: LocalSandbox, sees_denied: bool) -> None:
        self._sandbox = sandbox
        self._sees_denied = sees_denied
        self._one_at_a_time = asyncio.Lock()
        self._workspace: Workspace | None = None
        self._needs_reset = True

    async def run(self, tree: str, command: Command) -> Outcome:
        sandbox = self._sandbox
        async with self._one_at_a_time:
            extras, history = await sandbox.extras_for(tree), await sandbox.history(self._sees_denied)
            async with sandbox.turns:
                return await self.run_with(tree, command, extras, history)

    async def close(self) -> None:
        await uninterrupted(self._close())

    async def _close(self) -> None:
        async with self._one_at_a_time:
            workspace, self._workspace, self._needs_reset = self._workspace, None, True
            if workspace:
                self._sandbox.sessions.discard(self)
                try:
                    await self._sandbox.runner.release(workspace)
                finally:
                    self._sandbox.pool.give_back(workspace)

    async def run_with(self, tree: str, command: Command, extras: Extras, history: History) -> Outcome:
        sandbox = self._sandbox
        if not self._workspace:
            self._workspace = sandbox.pool.take()
            sandbox.sessions.add(self)
        workspace, whole = self._workspace, sandbox.objects.tree_of(tree)
        visible = whole if self._sees_denied else sandbox.censor(whole)
        synced = await self._prepare(workspace, visible, extras, history)
        await workspace.put_inputs(command.inputs)
        self._write_script(workspace, command, synced)
        began = time.monotonic()
        job, ended = await self._start(workspace, command, self._mounts(workspace, synced, history))
        outcome = Outcome(
            ended.code,
            job.stdout.text(),
            job.stderr.text(),
            time.monotonic() - began,
            tree,
            "memory" if ended.limit == "tmp" else ended.limit,
            workspace.take_outputs(command.inputs),
        )
        if ended.limit:
            outcome = _noted(outcome, f"stopped: {explain(ended.limit, sandbox.policy, job.timeout)}")
        return await self._capture(workspace, outcome, visible) if command.capture else outcome

    async def _prepare(self, workspace: Workspace, tree: str, extras: Extras, history: History) -> Synced:
        fresh, runner = self._needs_reset, self._sandbox.runner
        if fresh:
            await runner.release(workspace)
            await workspace.clear()
        synced = await workspace.files.sync(tree, extras, fresh=fresh)
        if fresh:
            head, objects = await history.head(tree), runner.path_inside(history.mounted.folder, OBJECTS)
            rows = list(filter(None, synced.rows))
            git = workspace.root / ".git"
            write_scratch_git(git, head, history.refs, rows, objects, extras.excludes, runner.owner)
            synced.added_or_removed.clear()
        self._needs_reset = False
        return synced

    def _write_script(self, workspace: Workspace, command: Command, synced: Synced) -> None:
        policy, runner = self._sandbox.policy, self._sandbox.runner
        env = {**_ALWAYS, **({} if policy.network else _OFFLINE)}
        env |= runner.environment(workspace, synced.dependencies) | policy.env | dict(command.env)
        env[EXCHANGE_VARIABLE] = runner.path_inside(workspace.exchange, EXCHANGE)
        script = f"export {shlex.join(f'{name}={value}' for name, value in env.items())}; "
        if synced.added_or_removed:  # Only git inside the sandbox may touch an index that commands have had.
            disk.replace(workspace.control / "paths", os.fsencode("\0".join(synced.added_or_removed)))
            paths = shlex.quote(f"{runner.path_inside(workspace.control, CONTROL)}/paths")
            script += f"git update-index --add --remove --replace -z --stdin <{paths} >/dev/null 2>&1; :; "
        disk.replace(workspace.control / "script", os.fsencode(script + command.script))

    def _mounts(self, workspace: Workspace, synced: Synced, history: History) -> list[Mount]:
        checkout = self._sandbox.project.checkout
        return [
            Mount(str(history.mounted.folder), OBJECTS),
            *(Mount(str(workspace.root / path), str(checkout / path)) for path in synced.submodules),
            *(Mount(source, str(checkout / path)) for path, source in synced.dependencies.items()),
        ]

    async def _start(self, workspace: Workspace, command: Command, mounts: list[Mount]) -> tuple[Job, Exit]:
        timeout = self._sandbox.policy.timeout if command.timeout is None else command.timeout
        pauses = iter(_RETRY_PAUSES)
        while True:
            job = Job(workspace, mounts, timeout, Output(command.keep_bytes), Output(command.keep_bytes))
            try:
                return job, await self._sandbox.runner.run(job)
            except DidNotStart as error:
                if (pause := next(pauses, None)) is None:
                    raise SandboxLost(f"The sandbox would not start: {error}") from error
                await asyncio.sleep(pause)

    async def _capture(self, workspace: Workspace, outcome: Outcome, visible: str) -> Outcome:
        sandbox = self._sandbox
        try:
            capture = Capture(workspace.files, sandbox.project.denied, sandbox.policy.capture_size)
            edits = await capture.edits(visible)
        except TooMuchChanged as error:
            self._needs_reset = True
            failed = replace(outcome, exit_code=outcome.exit_code or 1)
            return _noted(failed, f"the command's changes were discarded: {error}")
        return replace(outcome, tree=sandbox.objects.edit(sandbox.objects.tree_of(outcome.tree), edits))


def _noted(outcome: Outcome, note: str) -> Outcome:
    return replace(outcome, stderr=f"{outcome.stderr}\n[oxherd: {note}]\n".lstrip("\n"))
