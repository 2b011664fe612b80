"""Gives a command a fresh build in place of each stale one, where the project says how to make it."""

import os
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from core.globs import Globs
from core.new_file import create_file
from core.tasks import SharedResults
from core.trees import EXECUTABLE, REGULAR
from sandbox.api import Command, Outcome
from sandbox.rebuilds.sources import Build, stale_builds
from sandbox.session import Host, Surroundings, noted
from sandbox.workspace import disk
from sandbox.workspace.extras import COPY, Extras
from sandbox.workspace.view import View

RunAlone = Callable[[Surroundings, str, Command], Awaitable[Outcome]]
_KEPT_BUILDS = 1000


@dataclass(frozen=True)
class _Made:
    outcome: Outcome
    files: dict[str, Path]  # by their path in the project; empty if the build failed


class Rebuilder:
    def __init__(self, host: Host, run_alone: RunAlone) -> None:
        self._host = host
        self._run_alone = run_alone
        self._base = View(host.objects, host.project.base)
        self._made: SharedResults[_Made] = SharedResults(
            _KEPT_BUILDS, lambda made: None if made.outcome.limit else 1
        )
        self._folders: list[Path] = []

    async def refresh(self, around: Surroundings, tree: str) -> Surroundings | Outcome:
        """An outcome means that the change has broken a build."""
        view, copies = View(self._host.objects, tree), around.extras.of_kind(COPY)
        if not copies or view.tree == self._base.tree:
            return around
        changed, first = view.changes_since(self._base), around
        built = [path for path in copies if not view.has(path) and not self._is_in_a_submodule(path)]
        for build in stale_builds(view, built, changed):
            if build.script:
                inputs = [(path, changed[path]) for path in sorted(build.sources)]
                made = await self._make(build, around, view.tree, inputs)
                if made.files:
                    around = replace(
                        around, extras=_with(around.extras.without(build.stale), made.files, view)
                    )
                    continue
                if (await self._make(build, first, self._base.tree, [])).files:
                    failed = replace(made.outcome, exit_code=made.outcome.exit_code or 1, tree=tree)
                    return noted(failed, f"`{build.script}` no longer builds {', '.join(build.outputs[:3])}")
            around = replace(around, stale_builds=around.stale_builds | build.stale)
        return around

    async def close(self) -> None:
        for folder in self._folders:
            await disk.remove(folder)

    def _is_in_a_submodule(self, path: str) -> bool:
        """Its files are copies too, but they are sources."""
        folder = os.path.dirname(path)
        while folder and not self._base.has(folder):
            folder = os.path.dirname(folder)
        return bool(folder) and not self._base.listing(folder)

    async def _make(
        self, build: Build, around: Surroundings, tree: str, inputs: list[tuple[str, str]]
    ) -> _Made:
        async def make() -> _Made:
            outputs = Globs(build.outputs)
            command = Command(
                build.script, self._host.policy.setup_timeout, capture=True, keep=outputs, services=False
            )
            without_old = replace(around, extras=around.extras.without(build.stale))
            outcome = await self._run_alone(without_old, tree, command)
            return _Made(outcome, {} if outcome.exit_code else self._saved(tree, outcome.tree, outputs))

        key = build.script, build.outputs, tuple(inputs), tuple(around.extras.dependencies.items())
        return (await self._made.get(key, make))[0]

    def _saved(self, before: str, after: str, outputs: Globs) -> dict[str, Path]:
        objects = self._host.objects
        files: dict[str, Path] = {}
        view = View(objects, after)
        self._folders.append(Path(tempfile.mkdtemp(prefix="rebuilt-", dir=self._host.project.scratch)))
        for path in outputs.select(view.changes_since(View(objects, before))):
            oid, mode = view.listing(os.path.dirname(path)).get(os.path.basename(path), ("", 0))
            if mode in (REGULAR, EXECUTABLE):
                files[path] = self._folders[-1] / str(len(files))
                create_file(files[path], objects.read(oid), mode=mode & 0o755)
        return files


def _with(extras: Extras, files: dict[str, Path], view: View) -> Extras:
    for path, source in files.items():
        folder = os.path.dirname(path)
        while folder and not view.listing(folder):
            folder = os.path.dirname(folder)
        extras.add_copy(path, str(source), f"{folder}/" if folder else "")
    return extras
