"""Moved code keeps its licence header and its documentation."""

import posixpath
import re
from collections.abc import Iterator

from agents.languages.protocol import Definition
from agents.languages.registry import is_code
from agents.languages.source import Source
from agents.verifier.checks.protocol import EVERY_STAGE, Case
from agents.verifier.checks.source.scope import sides_of
from agents.verifier.moved import Earlier, EarlierVersions
from agents.verifier.snapshots import Edit, Sides
from core.verdict import Finding, Severity

_LICENCE = re.compile(
    r"(?im)^[^\w\n]*(?:(?:portions )?copyright\b.*(?:\d{4}|\(c\)|©|authors|inc\b)|spdx-|licensed (?:under|to)"
    r"|use of this source code|this source code (?:form )?is|this (?:program|file|library) is free software"
    r"|@licen[cs]e|permission is hereby granted|.*all rights reserved|.*\b(?:MIT|BSD|Apache)\b.{0,12}\blicen[cs])"
)
# Every form above has one of these, which are far quicker to look for.
_LICENCE_WORDS = ("copyright", "spdx-", "licen", "source code", "free software", "hereby", "reserved")
_HEADER = 2_000  # characters


class MovesKeepTheirHeaders:
    title = "moved code keeps its licence and its documentation"
    stages = EVERY_STAGE
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        return await case.compute(list, _findings(sides_of(case)))


def _findings(sides: Sides) -> Iterator[Finding]:
    earlier = EarlierVersions(sides)
    for edit in sides.unchecked_edits:
        path = edit.new or ""
        if not is_code(path) or not sides.new.text(path):
            continue
        source = None if sides.keeps_definitions(edit) else sides.new.source(path)
        moved = list(_moved_in(source, edit, earlier)) if source else []
        yield from _lost_licence(sides, edit, moved)
        if source:
            yield from _lost_documentation(path, source, moved)
        old = sides.old.source(edit.old) if edit.old != path else None
        if old and source and _module_documentation(old) and not _module_documentation(source):
            text = f"{path} lacks the docstring that it had as {edit.old}."
            yield Finding("documentation", path, "hold", text, paths=(path,))


def _moved_in(source: Source, edit: Edit, earlier: EarlierVersions) -> Iterator[tuple[Definition, Earlier]]:
    for name, namesakes in source.by_name.items():
        before = earlier.of(edit, namesakes[0])
        if len(before) == len(namesakes) and len({one.edit for one in before}) == 1 and name != "_":
            yield from (pair for pair in zip(namesakes, before, strict=True) if pair[1].edit.old != edit.new)


def _has_licence(text: str) -> bool:
    header = text[:_HEADER]
    folded = header.casefold()
    return any(word in folded for word in _LICENCE_WORDS) and bool(_LICENCE.search(header))


def _lost_licence(sides: Sides, edit: Edit, moved: list[tuple[Definition, Earlier]]) -> Iterator[Finding]:
    path = edit.new or ""
    if _has_licence(sides.new.text(path)):
        return
    if _has_licence(sides.old.text(edit.old)):
        # A change that takes the header from a file that stays put may well be meant to.
        severity: Severity = "note" if edit.old == path else "hold"
        was = "" if edit.old == path else f" as {edit.old}"
        yield Finding(
            "licence", path, severity, f"{path} lacks the licence header that it had{was}.", paths=(path,)
        )
        return
    for definition, before in moved:
        if definition.body and _has_licence(before.source.text):
            text = f"{path} took {definition.qualified} from {before.edit.old}, but not that file's licence header."
            is_covered = edit.old or _speaks_for_its_package(before, path)
            yield Finding("licence", path, "note" if is_covered else "hold", text, paths=(path,))
            return


def _speaks_for_its_package(before: Earlier, path: str) -> bool:
    """A notice in the docstring of `__init__.py` is about the whole package, and is no header of that one file."""
    folder, name = posixpath.split(before.edit.old or "")
    first = before.source.root.named_children()[0].text()
    is_inside = name == "__init__.py" and path.startswith(f"{folder}/")
    return is_inside and first.startswith(('"""', "'''")) and _has_licence(first)


def _lost_documentation(
    path: str, source: Source, moved: list[tuple[Definition, Earlier]]
) -> Iterator[Finding]:
    language = source.language
    for definition, before in moved:
        documentation = before.source.language.documentation_of(before.definition)
        if not documentation or language.documentation_of(definition):
            continue
        # If its code changed too, it was rewritten and not only moved.
        old_code = "".join(before.definition.node.text().replace(documentation, "").split())
        is_only_moved = old_code == "".join(definition.node.text().split())
        text = f"{path}:{definition.line}: {definition.qualified} lacks the documentation that it had in {before.edit.old}."
        severity: Severity = "hold" if is_only_moved else "note"
        yield Finding("documentation", f"{path}:{definition.qualified}", severity, text, paths=(path,))


def _module_documentation(source: Source) -> bool:
    """Python's docstring, Rust's `//!`, and the like."""
    for node in source.root.named_children():
        if node.text().lstrip("rRuU").startswith(('"""', "'''", "//!", "/*!")):
            return True
        if not node.kind().endswith("comment"):
            return False
    return False
