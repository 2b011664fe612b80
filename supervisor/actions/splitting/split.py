"""Splitting a run's result, and writing a branch and a pull request's text for each slice."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agents.codemap.ownership import Ownership
from core.errors import UsageError
from core.listing import counted
from core.plan import Subtask
from core.verdict import Verdict
from supervisor.actions.splitting.pieces import By, Piece, Versions, pieces_of
from supervisor.actions.splitting.slicing import Slice, Slicer
from supervisor.actions.splitting.trials import open_trials
from supervisor.config import UserConfig
from supervisor.git.branch import branch_name, new_branch
from supervisor.git.forge import Forge, forge_of
from supervisor.git.signing import signed
from supervisor.git.store import Store
from supervisor.journal.state import Run
from supervisor.journal.writer import Journal
from supervisor.plans.outline import headline
from supervisor.views.review.pull_request import SliceBranch, pull_request_text

MOST_PIECES = 200
_SUBJECT_CHARS, _NAME_CHARS = 72, 32


@dataclass(frozen=True)
class Proposal:
    slice: SliceBranch
    text: str
    text_file: Path
    commands: list[str]


@dataclass(frozen=True)
class Split:
    proposals: list[Proposal]  # in an order in which they can be merged
    notes: list[str]


def split(
    journal: Journal, config: UserConfig, by: By | None, most_files: int, progress: Callable[[str], None]
) -> Split:
    run = journal.run
    if run.status != "done":
        raise UsageError(
            f"Only a verified result is split, and run {run.id} is {run.status}. See: oxherd status {run.id}"
        )
    if not Path(run.repo).is_dir():
        raise UsageError(f"{run.repo} is gone, so there is nowhere to write branches.")
    store = Store(journal.home.store(run.repo))
    # As on GitHub and GitLab, the owners are those of the branch that is merged into.
    ownership = Ownership(store, store.entries(store.tree_of(run.base)))
    if by == "owner" and not ownership.has_owners:
        missing = "No CODEOWNERS file names an owner in the commit that the run started from."
        raise UsageError(" ".join([missing, *ownership.skipped[:1], "Split it --by folder or --by subtask."]))
    versions = Versions(journal.state, store)
    pieces = pieces_of(
        versions, by or ("owner" if ownership.has_owners else "folder"), ownership.owners, most_files
    )
    if versions.trees[0] == versions.trees[-1]:
        raise UsageError(f"Run {run.id} changes nothing, so there is nothing to split.")
    if len(pieces) > MOST_PIECES:
        raise UsageError(
            f"That makes {len(pieces):,} pieces to verify, and the most is {MOST_PIECES}. "
            "Raise --max-files, or choose another --by."
        )
    progress(f"Verifying {counted(len(pieces), 'piece')}.")
    slices, verdicts = asyncio.run(_verified(journal, config, versions, pieces, progress))
    writer = _BranchWriter(run, versions, ownership, most_files)
    branches = [writer.write(one, verdicts) for one in slices]
    forge = forge_of(Path(run.repo), run.head)
    proposals = [_proposal(journal, forge, branch, branches) for branch in branches]
    return Split(
        proposals, list(dict.fromkeys([*_what_it_builds_on(run), *ownership.skipped, *writer.remarks]))
    )


async def _verified(
    journal: Journal,
    config: UserConfig,
    versions: Versions,
    pieces: list[Piece],
    progress: Callable[[str], None],
) -> tuple[list[Slice], dict[str, Verdict]]:
    async with open_trials(journal, config, versions.store, progress) as trials:
        return await Slicer(versions, trials.faults).slices(pieces), trials.verdicts


class _BranchWriter:
    def __init__(self, run: Run, versions: Versions, ownership: Ownership, most_files: int) -> None:
        self._run, self._versions, self._ownership, self._most_files = run, versions, ownership, most_files
        self._commits: dict[Slice, str] = {}
        self._branches: dict[Slice, str] = {}
        self.remarks: list[str] = []

    def write(self, one: Slice, verdicts: dict[str, Verdict]) -> SliceBranch:
        run, store = self._run, self._versions.store
        parent, tree = self._base_of(one), self._versions.tree_with(one.with_all_below)
        moved = store.renames(store.tree_of(parent), tree)
        paths = [change.path for change in store.changes(store.tree_of(parent), tree)]
        files = [path for path in paths if path not in moved]
        title = _title(run.goal, one.name)
        self._commits[one] = self._commit(tree, [parent], title)
        reasons = list(one.reasons)
        if len(files) > self._most_files:
            reasons.append(f"It has {len(files):,} files, which is over the limit of {self._most_files:,}.")
        return SliceBranch(
            branch=self._branch(one),
            title=title,
            after=[self._branches[lower] for lower in one.after],
            owners=sorted({owner for path in paths for owner in self._ownership.owners(path)}),
            files=files,
            reasons=reasons,
            verdict=verdicts[tree],
        )

    def _base_of(self, one: Slice) -> str:
        parents = [self._commits[lower] for lower in one.after]
        if len(parents) < 2:
            return parents[0] if parents else self._run.base
        tree = self._versions.tree_with(piece for lower in one.below for piece in lower.pieces)
        return self._commit(tree, parents, "Merge the slices that the next one needs")

    def _commit(self, tree: str, parents: list[str], subject: str) -> str:
        run, message = self._run, f"{subject}\n\nOxherd-Run: {self._run.id}\n"
        # Dated as the tip, so that splitting again gives the same branches.
        return self._versions.store.commit(
            tree, parents[0], message, run.author, dated_as=run.tip, merging=parents[1:]
        )

    def _branch(self, one: Slice) -> str:
        run, store, root = self._run, self._versions.store, Path(self._run.repo)
        words = "-".join(re.findall(r"[a-z0-9]+", one.name.lower()))[:_NAME_CHARS]
        wanted = f"{branch_name(run.goal, run.id)}-{len(self._commits)}-{words}".rstrip("-")
        result = signed(root, store, run.head, self._commits[one])
        self._branches[one], remark = new_branch(root, store.path, wanted, result.tip, run.head)
        self.remarks += filter(None, [result.failure, remark])
        return self._branches[one]


def _title(goal: str, name: str) -> str:
    name = " ".join(name.split())
    place = f" ({name})" if len(name) <= _NAME_CHARS else f" ({name[: _NAME_CHARS - 3]}...)"
    return headline(Subtask(id="all", instruction=goal), _SUBJECT_CHARS - len(place)) + place


def _proposal(journal: Journal, forge: Forge, one: SliceBranch, branches: list[SliceBranch]) -> Proposal:
    text = pull_request_text(journal.reader, journal.state, one, branches)
    file = journal.home.folder("pull-requests", journal.run.id) / f"{one.branch.rpartition('/')[2]}.md"
    file.write_text(text, encoding="utf-8", errors="backslashreplace")
    return Proposal(one, text, file, forge.commands(one.branch, one.after, one.title, file))


def _what_it_builds_on(run: Run) -> list[str]:
    if run.base == run.head:
        return []
    what = f"the result of run {run.options.follows}" if run.options.follows else "your uncommitted work"
    return [f"Every branch starts with {what}, which the run built on. Pushing a branch publishes that too."]
