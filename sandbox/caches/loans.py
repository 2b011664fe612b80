"""Who may read and who may write a build cache.

Every session works on a private copy. Only the verifier's commands on the run's starting tree add to the
cache that the verifier uses, so neither a coder's commands nor a coder's code ever can.
"""

import stat
import time
from dataclasses import dataclass, field
from pathlib import Path

from sandbox.api import Project
from sandbox.caches import maven, tools
from sandbox.caches.dates import changed_files, read_sources, set_dates
from sandbox.caches.shelf import Copy, Shelf
from sandbox.digest import digest
from sandbox.layout import BUILDS
from sandbox.runner import Runner
from sandbox.workspace import disk
from sandbox.workspace.files import Files
from sandbox.workspace.pool import Workspace

_CLOCK_TICK = 20_000_000  # nanoseconds by which a file's date may lag


@dataclass
class Loan:
    """One session's use of a cache."""

    shelf: Shelf
    copy: Copy
    files: Files
    only_tree: str | None  # the one tree whose builds may be kept; None where any may be
    may_keep: bool
    edition: str = ""
    since: int = 0
    redated: bool = False
    env: dict[str, str] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)  # in the workspace
    opening: str = ""

    def about_to_run(self, tree: str) -> None:
        self.since = time.time_ns() - _CLOCK_TICK
        if self.only_tree not in (None, tree):
            self.may_keep = False

    async def keep_what_was_built(self) -> None:
        if not self.may_keep:
            return
        disk.make_folder(self.copy.folder, self.copy.owner)
        await maven.gather(self.copy.folder / "maven", self.files)
        found = {path: entry for path, entry in disk.walk(self.copy.folder) if tools.is_kept(path)}
        if any(stat.S_ISREG(entry.st_mode) and entry.st_mtime_ns > self.since for entry in found.values()):
            self.edition = await self.shelf.keep(self.copy, found, read_sources(self.files), self.edition)


class BuildCaches:
    def __init__(
        self, project: Project, runner: Runner, base: str, hides_files: bool, most_bytes: int
    ) -> None:
        self._project = project
        self._runner = runner
        self._base = base
        self._hides_files = hides_files
        self._most_bytes = most_bytes

    def is_empty(self) -> bool:
        """Whether no check has yet left anything to keep."""
        return self._shelf("checks").is_empty()

    async def lend(self, workspace: Workspace, dependencies: dict[str, str], sees_denied: bool) -> Loan:
        """The workspace must just have been reset."""
        loan = self._loan(workspace, sees_denied)
        files, folder = workspace.files, loan.copy.folder
        contents = await loan.shelf.lend(loan.copy)
        loan.edition = contents.edition
        inside = self._runner.path_inside(folder, BUILDS)
        loan.links = tools.prepare_cargo(folder, inside, files)
        loan.env = tools.prepare_go(folder, inside, files.owner)
        loan.env |= tools.prepare_gradle(folder, inside, files, str(Path.home()))
        loan.opening = tools.prepare_jest(folder, inside, dependencies, files.owner, self._runner.user[0])
        if contents.files:
            changed = changed_files(files, contents.sources)
            if sees_denied:  # Other sessions capture their files, and would take these for their own work.
                await maven.put_back(folder / "maven", files, changed)
            sources = await tools.doubt(folder, contents.sources, changed)
            loan.redated = await set_dates(files, sources, contents.finished)
        return loan

    def _loan(self, workspace: Workspace, sees_denied: bool) -> Loan:
        # What was compiled from denied files would show them, so then coders have a cache of their own.
        apart = self._hides_files and not sees_denied
        side = "coders" if apart else "checks"
        copy = Copy(workspace.folder / f"builds-{side}", workspace.owner)
        return Loan(
            self._shelf(side), copy, workspace.files, None if apart else self._base, apart or sees_denied
        )

    def _shelf(self, side: str) -> Shelf:
        key = digest((self._runner.name, side, self._hides_files, self._project.denied.patterns))
        return Shelf(self._project.scratch / "builds" / key, self._most_bytes)
