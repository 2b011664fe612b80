"""Telling the files that a coder meant to make from those that its commands left behind."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from core.globs import Globs, fixed_part
from core.text import is_binary
from core.trees import SYMLINK, Change, Trees, content_of, followed
from supervisor.engine.work.new_files import successors, used
from supervisor.git.ignoring import ignored
from supervisor.git.snapshot import CACHES
from supervisor.git.store import Store

_BY_PRODUCTS = Globs(["*.{db,sqlite,sqlite3,log,orig,rej,bak,tmp}", "*.egg-info", "node_modules"], loose=True)
_SOURCES = "*.{py,pyi,js,jsx,mjs,cjs,ts,tsx,vue,go,rs,java,kt,scala,rb,php,c,h,cc,cpp,hpp,cs,swift,sh,sql}"
_BUILDS = "**/{dist,build,target,out,coverage,htmlcov,_build,.*}/**"


@dataclass(frozen=True)
class Tidied:
    tree: str
    left_out: list[str]


def worth_capturing(trees: Trees, base: str, files: Sequence[str]) -> Globs:
    """New files that a command may leave although git ignores them. `without_by_products` decides which stay."""
    new_places = [pattern for pattern in files if _is_a_new_place(trees, base, fixed_part(pattern))]
    return Globs([_SOURCES], [_BUILDS], always=new_places)


def without_by_products(
    store: Store, base: str, tree: str, files: Sequence[str], created: Collection[str]
) -> Tidied:
    """The tree with only the new files that were meant. For a codemod that names no files, `files` is `["."]`."""
    tree = _with_links_restored(store, base, tree)
    changes, named = store.changes(base, tree), {*created, *files}
    doubtful = [change for change in changes if not change.old and change.path not in named]
    if not doubtful:
        return Tidied(tree, [])
    renames = store.renames(base, tree)
    moved = set(renames.values())
    unmeant = {change.path for change in doubtful if change.path not in moved}
    candidates = [c for c in doubtful if c.path in unmeant and not _is_by_product(store, c)]
    planned, hidden = _planned(store, tree, [change.path for change in candidates], files)
    unmeant -= planned
    gone = [change for change in changes if not change.new and change.path not in renames]
    unmeant -= successors(store, [c for c in candidates if c.path in unmeant and c.path not in hidden], gone)
    kept = [change for change in changes if change.new and change.path not in unmeant]
    unmeant -= used(store, kept, [change for change in candidates if change.path in unmeant], hidden)
    left_out = sorted(unmeant)
    return Tidied(store.edit(tree, dict.fromkeys(left_out)), left_out)


def _planned(store: Store, tree: str, paths: list[str], files: Sequence[str]) -> tuple[set[str], set[str]]:
    """Those that `files` asks for, and those that git ignores. A glob must spell an ignored folder out."""
    folders = {pattern: f"{fixed_part(pattern)}/" for pattern in files if fixed_part(pattern)}
    hidden = ignored(store, tree, [*paths, *folders.values()]) if paths else set()
    wanted = Globs(files)
    spelled_out = Globs(pattern for pattern, folder in folders.items() if folder in hidden)
    return {path for path in paths if path in (spelled_out if path in hidden else wanted)}, hidden


def _is_a_new_place(trees: Trees, base: str, path: str) -> bool:
    return bool(path) and not trees.is_folder(base, path) and not trees.entry(base, path)


def _is_by_product(trees: Trees, change: Change) -> bool:
    if change.path in CACHES or change.path in _BY_PRODUCTS:
        return True
    return is_binary(content_of(trees, change.new) or b"")


def _with_links_restored(trees: Trees, base: str, tree: str) -> str:
    """`sed -i` over a link and its target leaves two equal files. The link says the same."""
    changes = trees.changes(base, tree)
    changed = {change.path for change in changes}
    links = {}
    for path, old, new in changes:
        if old and new and old.mode == SYMLINK and new.mode != SYMLINK:
            target = followed(trees, base, path) or ""
            now = trees.entry(tree, target)
            if now and now.blob == new.blob and target in changed:
                links[path] = old
    return trees.edit(tree, links)
