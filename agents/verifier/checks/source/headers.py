"""Moved code keeps its licence header and its documentation."""

from collections.abc import Iterator

from agents.languages.protocol import Definition
from agents.languages.registry import is_code
from agents.languages.source import Source
from agents.verifier.checks.protocol import EVERY_STAGE, Case
from agents.verifier.checks.source.notices import Notices, has_licence
from agents.verifier.moved import Earlier, EarlierVersions
from agents.verifier.snapshots import Edit, Sides
from core.verdict import Finding, Severity


class MovesKeepTheirHeaders:
    title = "moved code keeps its licence and its documentation"
    stages = EVERY_STAGE
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        return await case.compute(list, _findings(case.sides))


def _findings(sides: Sides) -> Iterator[Finding]:
    earlier, notices = EarlierVersions(sides), Notices(sides)
    for edit in sides.unchecked_edits:
        path = edit.new or ""
        if not is_code(path) or not sides.new.text(path):
            continue
        source = None if sides.keeps_definitions(edit) else sides.new.source(path)
        moved = list(_moved_in(source, edit, earlier)) if source else []
        yield from _lost_licence(sides, notices, edit, moved)
        if source:
            yield from _lost_documentation(path, source, moved)
        old = sides.old.source(edit.old) if edit.old != path else None
        if old and source and _lost_its_docstring(sides, old, source):
            text = f"{path} lacks the docstring that it had as {edit.old}."
            yield Finding("documentation", path, "hold", text, paths=(path,))


def _moved_in(source: Source, edit: Edit, earlier: EarlierVersions) -> Iterator[tuple[Definition, Earlier]]:
    for name, namesakes in source.by_name.items():
        before = earlier.of(edit, namesakes[0])
        if len(before) == len(namesakes) and len({one.edit for one in before}) == 1 and name != "_":
            yield from (pair for pair in zip(namesakes, before, strict=True) if pair[1].edit.old != edit.new)


def _lost_licence(
    sides: Sides, notices: Notices, edit: Edit, moved: list[tuple[Definition, Earlier]]
) -> Iterator[Finding]:
    path = edit.new or ""
    if has_licence(sides.new.text(path)):
        return
    if has_licence(sides.old.text(edit.old)):
        origin, was = edit.old, "" if edit.old == path else f" as {edit.old}"
        text = f"{path} lacks the licence header that it had{was}."
    else:
        taken = next((pair for pair in moved if pair[0].body and has_licence(pair[1].source.text)), None)
        if taken is None:
            return
        origin = taken[1].edit.old
        text = f"{path} took {taken[0].qualified} from {origin}, but not that file's licence header."
    # A file that was there before, and does not stand for the licensed one, may well be meant to have none.
    if origin is None or origin == path or edit.old not in (None, origin):
        yield Finding("licence", path, "note", text)
    elif why := notices.why_it_matters(origin):
        yield Finding("licence", path, "hold", f"{text} {why}", paths=(path,))
    else:
        yield Finding("licence", path, "note", text, mendable=True)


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


def _lost_its_docstring(sides: Sides, old: Source, new: Source) -> bool:
    """When a module becomes a package, its code may go to one file and its docstring to another."""
    documentation = _module_documentation(old)
    if not documentation or _module_documentation(new):
        return False
    return not any(documentation in sides.new.text(edit.new) for edit in sides.edits)


def _module_documentation(source: Source) -> str:
    """Python's docstring, Rust's `//!`, and the like."""
    for node in source.root.named_children():
        if node.text().lstrip("rRuU").startswith(('"""', "'''", "//!", "/*!")):
            return node.text()
        if not node.kind().endswith("comment"):
            break
    return ""
