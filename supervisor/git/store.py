"""A project's private repository: commits and merges on top of its trees."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pygit2
from pygit2.enums import ObjectType

from core.file_lock import exclusively
from core.trees import EXECUTABLE, REGULAR, Entry
from supervisor.git.process import UNCONFIGURED, git
from supervisor.git.transfer import fetch_missing_files
from supervisor.git.trees import GitTrees

_RUN_TRAILER = re.compile(r"^Oxherd-Run: (\w+)$", re.MULTILINE)
_LABELS = ("-L", "already landed", "-L", "before either", "-L", "your change")
# git merge-file exits with the number of conflicts, up to 127, and with 255 for binary files.
_MERGE_FILE_EXITS = (*range(128), 255)


@dataclass(frozen=True)
class Merged:
    tree: str  # with conflict markers, where there are conflicts
    conflicts: dict[str, str]  # path to what happened

    def describe(self) -> str:
        lines = [f"- {path}: {what}" for path, what in self.conflicts.items()]
        return "\n".join(["Your change conflicts with what has landed:", *lines]) if lines else ""


class Store(GitTrees):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = path.with_suffix(".lock")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with exclusively(self._lock):
                if not path.exists():
                    draft = path.with_suffix(".draft")
                    pygit2.init_repository(draft, bare=True)
                    draft.rename(path)
        super().__init__(path)

    def fetch(self, checkout: Path, commit: str, *, shallow: bool = False) -> None:
        """Copy a commit's history and the tags, so that nothing depends on the person's repository later."""
        if shallow:
            fetch_missing_files(checkout, commit)
        with exclusively(self._lock):
            git(
                self.path,
                "fetch",
                "--quiet",
                "--keep",
                "--prune",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                # Git has already read the checkout under the person's own safe.directory.
                "--upload-pack=git -c safe.directory='*' upload-pack",
                "--depth=1" if shallow else "--update-shallow",
                str(checkout),
                f"+{commit}:refs/oxherd/bases/{commit}",
                "--no-tags" if shallow else "+refs/tags/*:refs/tags/*",
                env=UNCONFIGURED,
            )

    @contextmanager
    def scratch(self) -> Iterator["Store"]:
        """A store that reads this one's objects and forgets its own. Sandboxes can read this one's."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "store.git")
            pygit2.init_repository(path, bare=True)
            (path / "objects/info/alternates").write_bytes(bytes(self.path.absolute() / "objects") + b"\n")
            yield Store(path)

    def tree_of(self, commit: str) -> str:
        return str(self._commit(commit).tree_id)

    def parent_of(self, commit: str) -> str:
        return str(self._commit(commit).parent_ids[0])

    def parents_of(self, commit: str) -> list[str]:
        return [str(parent) for parent in self._commit(commit).parent_ids]

    def message_of(self, commit: str) -> str:
        return self._commit(commit).message

    def commits_between(self, base: str, tip: str) -> list[str]:
        """Oldest first."""
        commits = []
        while tip != base:
            commits.append(tip)
            tip = self.parent_of(tip)
        return commits[::-1]

    def start_of_run(self, commit: str, head: str) -> str:
        """Where the run that made `commit` began, at `head` or after it. `commit` itself if no run made it."""
        run = self.run_of(commit)
        while run and commit != head and self.run_of(commit) == run and self._commit(commit).parent_ids:
            commit = self.parent_of(commit)
        return commit

    def builds_on(self, commit: str, tree: str, head: str) -> bool:
        """Whether only runs' commits lie between `tree` and `commit`."""
        while self.tree_of(commit) != tree:
            start = self.start_of_run(commit, head)
            if start == commit:
                return False
            commit = start
        return True

    def commit(
        self,
        tree: str,
        parent: str,
        message: str,
        author: list[str],
        *,
        dated_as: str = "",
        merging: Sequence[str] = (),
    ) -> str:
        name, email = (
            re.sub(r"[<>\n\ud800-\udfff]", "", part).strip(" \t.,:;\"'\\") or "Oxherd" for part in author
        )
        when = self._commit(dated_as).commit_time if dated_as else -1
        signature = pygit2.Signature(name, email, when)
        text = message.replace("\0", "").encode(errors="replace")
        content = self.repo.create_commit_string(signature, signature, text, tree, [parent, *merging])
        return self._objects.write(ObjectType.COMMIT, str(content).encode())

    def merge(self, ancestor: str, ours: str, theirs: str) -> Merged:
        """Carry the change from `ancestor` to `theirs` over to `ours`. All three are trees."""
        if ours == ancestor:
            return Merged(theirs, {})
        changes = self.changes(ancestor, theirs)
        # The usual case, files that nobody else touched, needs no index of the whole tree.
        if all(self.entry(ours, change.path) == change.old for change in changes):
            tree = self.edit(ours, {change.path: change.new for change in changes})
            # Only a new file can clash with a folder.
            if all(change.old for change in changes) or self.changes(ours, tree) == changes:
                return Merged(tree, {})
        index = self.repo.merge_trees(self._tree(ancestor), self._tree(ours), self._tree(theirs))
        edits: dict[str, Entry | None] = {}
        conflicts = {}
        for sides in list(index.conflicts or ()):
            path = next(side.path for side in reversed(sides) if side)
            edits[path], conflicts[path] = self._mark(*(s and Entry(str(s.id), int(s.mode)) for s in sides))
            for name in {side.path for side in sides if side}:
                if index.conflicts and name in index.conflicts:
                    del index.conflicts[name]
        tree = self.edit(str(index.write_tree(self.repo)), edits)
        # libgit2 misses some clashes of a file with a folder, and then keeps one of them without a word.
        for change in (*self.changes(ancestor, ours), *changes):
            if change.new and self._is_displaced(tree, change.path):
                conflicts[change.path] = "a file and a folder need the same name, so this file is missing"
        return Merged(tree, conflicts)

    def replay(self, commit: str, onto: str) -> Merged:
        return self.merge(self.tree_of(self.parent_of(commit)), self.tree_of(onto), self.tree_of(commit))

    def run_of(self, commit: str) -> str | None:
        """The id of the run that made it."""
        runs = _RUN_TRAILER.findall(self.message_of(commit))
        return runs[-1] if runs else None

    def _is_displaced(self, tree: str, path: str) -> bool:
        folders = map(str, PurePosixPath(path).parents)
        return self.is_folder(tree, path) or any(self.entry(tree, folder) for folder in folders)

    def _mark(
        self, ancestor: Entry | None, ours: Entry | None, theirs: Entry | None
    ) -> tuple[Entry | None, str]:
        if ours is None:
            return theirs, "a landed change deleted, moved or replaced it; your version is in place"
        if theirs is None:
            return ours, "you deleted or moved it, but a landed change edited it; that version is in place"
        if {ours.mode, theirs.mode} <= {REGULAR, EXECUTABLE}:
            with tempfile.TemporaryDirectory() as folder:
                names = ("ours", "ancestor", "theirs")
                for name, side in zip(names, (ours, ancestor, theirs), strict=True):
                    Path(folder, name).write_bytes(self.blob(side.blob) if side else b"")
                merging = ("merge-file", "-p", *_LABELS, *names)
                marked = git(Path(folder), *merging, env=UNCONFIGURED, ok=_MERGE_FILE_EXITS)
            if marked:
                mode = ours.mode if ancestor and ancestor.mode == theirs.mode else theirs.mode
                return Entry(self.store(marked), mode), "both changed it; conflict markers show where"
        return ours, "both changed it and it is not text; the landed version is in place"

    def _commit(self, commit: str) -> pygit2.Commit:
        return self.repo[commit].peel(pygit2.Commit)
