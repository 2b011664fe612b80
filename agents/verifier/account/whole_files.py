"""The entries of files that count as a whole."""

import posixpath
from difflib import SequenceMatcher

from agents.languages.source import LARGEST_PARSED
from agents.verifier.account.edits import shape_of
from agents.verifier.account.following import Following
from agents.verifier.account.matching import Matching
from agents.verifier.account.roles import role_of
from core.account import FILE, AccountEntry, Kind, Span

_MOST_DIFFED = 5_000  # lines


def whole_file(matching: Matching, following: Following, old_path: str, path: str) -> AccountEntry:
    """One of the paths is empty for a file that was added or removed."""
    before, after = matching.old.text(old_path), matching.new.text(path)
    role = role_of(path or old_path)
    old_span, new_span = _span(before), _span(after)
    if not old_path:
        return AccountEntry(path, FILE, "added", role=role, new_span=new_span, shape="added")
    if not path:
        return AccountEntry(old_path, FILE, "removed", None, role, old_path, FILE, old_span, shape="removed")
    old, new = matching.old.entries[old_path], matching.new.entries[path]
    changes = []
    lines: tuple[int, ...] = ()
    if old.mode != new.mode:
        changes.append(f"its mode was {old.mode:o} and is {new.mode:o}")
    if old_path != path and role != "document" and not _went_with_its_code(matching, old_path, path):
        changes.append(f"it moved from {old_path}, and a program may look for it there")
    shape = shape_of(posixpath.splitext(path)[1], *changes)
    is_comparable = (
        before is not None and after is not None and max(len(before), len(after)) <= LARGEST_PARSED
    )
    if old.blob != new.blob and (not is_comparable or before == after):
        changes.append("its content changed")
    elif (
        before and after and role != "code" and following.follows(before, after, is_prose=role == "document")
    ):
        pass
    elif before != after:
        changes.append("its content changed")
        lines, shape = _diff(before or "", after or "")
    kind: Kind = "changed" if changes else "same"
    return AccountEntry(
        path, FILE, kind, None, role, old_path, FILE, old_span, new_span, lines, tuple(changes), shape
    )


def _went_with_its_code(matching: Matching, old_path: str, path: str) -> bool:
    """It lies where it did, as seen from a file of code that moved as well."""
    for old, new in matching.pairs.items():
        if old.definition is None and old.file.folder != new.file.folder:
            inside = old_path.removeprefix(f"{old.file.folder}/")
            if inside != old_path and path == posixpath.join(new.file.folder, inside):
                return True
    return False


def _span(text: str | None) -> Span | None:
    return Span(1, text.count("\n") + (not text.endswith("\n"))) if text else None


def _diff(before: str, after: str) -> tuple[tuple[int, ...], str]:
    old, new = before.split("\n"), after.split("\n")
    if max(len(old), len(new)) > _MOST_DIFFED:
        return (), shape_of(len(before), len(after))
    hunks = [hunk for hunk in SequenceMatcher(None, old, new).get_opcodes() if hunk[0] != "equal"]
    lines = tuple(line + 1 for *_, start, end in hunks for line in range(start, end))
    gone = {word for _, start, end, _, _ in hunks for line in old[start:end] for word in line.split()}
    come = {word for line in lines for word in new[line - 1].split()}
    return lines, shape_of(*sorted(gone ^ come))
