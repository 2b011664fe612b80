"""What a change took away: files, and the names that files offered."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from agents.languages.files import folders_above
from agents.languages.nodes import children_of_kind
from agents.languages.protocol import Definition
from agents.languages.registry import is_outlined
from agents.languages.source import Source
from agents.languages.uses import words_in
from agents.verifier.snapshots import Edit, Sides
from agents.verifier.stale.lookup import offers

_NAMED_AFTER_THEIR_FOLDER = ("__init__", "index", "mod")


@dataclass(frozen=True)
class Stale:
    """One place that points at something that is gone."""

    path: str
    line: int
    subject: str  # the file or name that is gone
    text: str  # follows the place, as in "imports x, but …"
    is_certain: bool
    home: str = ""  # the file that had it


class Losses:
    def __init__(self, sides: Sides) -> None:
        self.sides = sides
        self.gone = {file.path for file in sides.change.files if not file.new}
        self.names: set[str] = set()  # that some file no longer offers, and members that some class lost
        self.public: dict[str, list[str]] = {}
        self.methods: dict[str, tuple[str, str]] = {}  # each one that was lost, with its class and file
        self._without_default: set[str] = set()  # an import of that does not spell its name
        for edit in sides.edits:
            if is_outlined(edit.old or edit.new or "") and not sides.keeps_interface(edit):
                self._compare(edit)

    @cached_property
    def defined_now(self) -> set[str]:
        """At any depth, in the new versions."""
        names: set[str] = set()
        for edit in self.sides.edits:
            new = self.sides.new.source(edit.new)
            if new:
                names.update(name.rpartition(".")[2] for name in new.by_name)
        return names

    @property
    def defined_before(self) -> dict[str, str]:
        """Each top-level name of the old versions, with its file."""
        return self._names_before[0]

    @property
    def imported_before(self) -> set[str]:
        return self._names_before[1]

    @cached_property
    def _names_before(self) -> tuple[dict[str, str], set[str]]:
        defined: dict[str, str] = {}
        imported: set[str] = set()
        for edit in self.sides.edits:
            old = self.sides.old.source(edit.old)
            if old is None or edit.old is None or (edit.new and self.sides.summaries(edit)[1] is None):
                continue
            defined |= {found.name: edit.old for found in old.definitions if found.name == found.qualified}
            if not old.language.is_compiled:
                imported.update(found.alias.partition(".")[0] for found in old.imports)
        return defined, imported

    @cached_property
    def gone_folders(self) -> set[str]:
        new = self.sides.new
        folders = {folder for path in self.gone for folder in folders_above(path) if folder}
        return {folder for folder in folders if not new.trees.is_folder(new.tree, folder)}

    @cached_property
    def _file_words(self) -> set[str]:
        """For each file that is gone, a word that any reference to it must have."""
        stems = set()
        for path in map(PurePosixPath, self.gone | self._without_default):
            stems.add(path.name.partition(".")[0] or path.name)
            if path.stem in _NAMED_AFTER_THEIR_FOLDER or path.suffix == ".go":
                stems.add(path.parent.name)
        stems.update(PurePosixPath(folder).name for folder in self.gone_folders)
        return {max(words_in(stem), key=len) for stem in stems if words_in(stem)}

    @cached_property
    def words(self) -> set[str]:
        """Any reference to what is gone has one of these."""
        return self._file_words | self.names

    def fate_of(self, path: str) -> str:
        moves = self.sides.change.moves
        return f"{path} is now {moves[path]}" if path in moves else f"{path} is deleted"

    def _compare(self, edit: Edit) -> None:
        old, new = self.sides.old.source(edit.old), self.sides.new.source(edit.new)
        now = {found.qualified for found in new.definitions} if new else set()
        if old is None or edit.old is None or (new is None and edit.new):
            return
        # What used a moved file names it, except where a folder is the module.
        is_same_module = edit.old == edit.new or not old.language.is_compiled
        offered_no_more = old.exports.names - (new.exports.names if new and is_same_module else set())
        self.names |= offered_no_more - {"default"}
        if "default" in offered_no_more:
            self._without_default.add(edit.old)
        for wildcard in set(old.exports.wildcards) - set(new.exports.wildcards if new else ()):
            target = old.language.resolve(edit.old, wildcard, self.sides.old.files)
            for passed_on in map(self.sides.old.source, target.paths if target else ()):
                self.names |= passed_on.exports.names if passed_on else set()
        lost = [found for found in old.definitions if found.qualified not in now and _is_reachable(found)]
        self.names.update(
            found.name for found in lost if found.parent is None or found.parent.qualified in now
        )
        for found in lost:
            if new and found.parent and not old.language.is_compiled and _was_its_own(found, old, new):
                self.methods[found.name] = (found.parent.name, edit.old)
        self._note_public(edit, old, lost)

    def _note_public(self, edit: Edit, old: Source, lost: list[Definition]) -> None:
        path = edit.old or ""
        language = old.language
        names = {found.qualified for found in lost if _is_public(found, old)}
        if path.endswith("__init__.py"):
            names |= {
                found.alias for found in old.imports if found.module[0] == "." and found.alias[:1].isalpha()
            }
        names |= {found.exported_as for found in old.imports if found.exported_as not in ("", "*")}
        if not names:
            return
        homes = (*filter(None, [edit.new]), *language.neighbours(path, self.sides.new.files))
        gone = [name for name in names if offers(self.sides.new, homes, name) in ("no name", "no member")]
        gone = [name for name in gone if name.rpartition(".")[0] not in gone]
        if gone:
            self.public[path] = sorted(gone)


def _is_reachable(definition: Definition) -> bool:
    """What is defined inside a function cannot be used from elsewhere."""
    parent = definition.parent
    return parent is None or (
        parent.kind not in ("", "def", "function", "method", "fn", "func") and _is_reachable(parent)
    )


def _is_public(definition: Definition, source: Source) -> bool:
    if definition.name.startswith("_") or source.language.is_test_code(definition):
        return False
    return source.language.is_public(definition) and (
        not definition.parent or _is_public(definition.parent, source)
    )


def _was_its_own(method: Definition, old: Source, new: Source) -> bool:
    """A method that only overrode another can go and leave its callers working. One that was renamed cannot."""
    owner = method.parent
    if owner is None or method.body is None:
        return False
    if owner.node.field("superclasses") is None and not children_of_kind(owner.node, "class_heritage"):
        return True
    before = {found.qualified for found in old.definitions}
    added = [found for found in new.definitions if found.qualified not in before and found.body]
    return any(found.body and found.body.text() == method.body.text() for found in added)
