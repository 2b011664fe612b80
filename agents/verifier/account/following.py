"""Carries a change's renames and moves over into text, such as a mock's target or a path in a setting."""

import posixpath
import re

from agents.verifier.account.matching import Matching, name_pairs
from agents.verifier.account.names import stem
from agents.verifier.account.units import Unit

_ADDRESS = re.compile(r"/?[\w$-]+(?:(?:::|[./:#])[\w$-]+)*")
_SEPARATOR = re.compile(r"(::|[./:#])")
_LONGEST = 12  # names in an address


class Following:
    def __init__(self, matching: Matching) -> None:
        self._old = matching.old
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        for old, new in matching.pairs.items():
            if old.definition and (old.qualified != new.qualified or matching.moved_alone(old, new)):
                self._add_definition(old, new)
        for old_path, new_path in matching.moves.items():
            self._add_file(old_path, new_path)
        for old_folder, new_folder in matching.folder_moves:
            if old_folder and not matching.new.files.inside(old_folder):
                self._add_endings(old_folder.split("/"), new_folder.split("/"), "", "", 2)

    def follows(self, old: str, new: str, *, is_prose: bool = False) -> bool:
        """Outside prose, a name alone does not count: it may be a key or a value that only looks the same."""
        old_lines, new_lines = old.split("\n"), new.split("\n")
        if len(old_lines) != len(new_lines):
            return False
        for before, after in zip(old_lines, new_lines, strict=True):
            if before == after or (is_prose and len(set(before + after)) == 1):  # a title's underline
                continue
            if _ADDRESS.sub(lambda found: self._carried(found[0], is_prose), before) != after:
                return False
        return True

    def _add_definition(self, old: Unit, new: Unit) -> None:
        for before, after in name_pairs(old, new):
            if before != after:
                self._names[before] = after
            before, after = old.qualify(before), new.qualify(after)
            if old.owner:
                self._addresses[before] = after
            for mark in (".", ":", "#"):
                self._add_endings(
                    _module(old.file.path), _module(new.file.path), mark + before, mark + after, 1
                )

    def _add_file(self, old: str, new: str) -> None:
        self._add_endings(old.split("/"), new.split("/"), "", "", 1 if "." in posixpath.basename(old) else 2)
        self._add_endings(_module(old), _module(new), "", "", 2)
        if posixpath.dirname(old) == posixpath.dirname(new):
            self._addresses.setdefault(f"/{stem(old)}", f"/{stem(new)}")

    def _add_endings(self, old: list[str], new: list[str], old_tail: str, new_tail: str, least: int) -> None:
        """An address may start at any folder that the two paths share."""
        for skipped in range(len(old) - least + 1):
            for joint in ("/", "."):
                before, after = joint.join(old[skipped:]) + old_tail, joint.join(new[skipped:]) + new_tail
                self._addresses.setdefault(before, after)
            if old[skipped : skipped + 1] != new[skipped : skipped + 1]:
                break

    def _carried(self, address: str, is_prose: bool) -> str:
        pieces = _SEPARATOR.split(address)
        if len(pieces) > 2 * _LONGEST:
            return address
        carried = []
        start = 0
        while start < len(pieces):
            ends = (
                end for end in range(len(pieces), start, -1) if "".join(pieces[start:end]) in self._addresses
            )
            end = next(ends, None)
            if end:
                carried.append(self._addresses["".join(pieces[start:end])])
            elif is_prose or (start > 1 and pieces[start - 2] in self._old.stems):
                carried.append(self._names.get(pieces[start], pieces[start]))
            else:
                carried.append(pieces[start])
            start = end or start + 1
        return "".join(carried)


def _module(path: str) -> list[str]:
    names = posixpath.splitext(path)[0].split("/")
    return names[:-1] if names[-1] == "__init__" else names
