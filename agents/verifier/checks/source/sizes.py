"""Names the changed files that are too large for the other checks to read."""

from collections.abc import Iterator

from agents.languages.formats import LARGEST_READ, format_of
from agents.languages.registry import is_code
from agents.languages.source import LARGEST_PARSED, is_minified
from agents.verifier.checks.protocol import EVERY_STAGE, Case
from agents.verifier.snapshots import Sides
from core.verdict import Finding


class ChangedFilesCanBeRead:
    title = "changed files are small enough to check"
    stages = EVERY_STAGE
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        return await case.compute(list, _too_large(case.sides))


def _too_large(sides: Sides) -> Iterator[Finding]:
    for edit in sides.unchecked_edits:
        path = edit.new or ""
        if not is_code(path) and not format_of(path):
            continue
        if sides.old.blob(edit.old) == sides.new.blob(path):
            continue
        content = sides.new.content(path)
        limit = LARGEST_PARSED if is_code(path) else LARGEST_READ
        if len(content) > limit:
            text = f"{path} is larger than {limit // 1_000_000} MB, so its syntax and names were not checked."
            yield Finding("too large", path, "note", text, weakens=True)
        elif is_code(path) and is_minified(len(content), content.count(b"\n")):
            text = (
                f"{path} has lines as long as a minified file's, so the names that it uses were not followed."
            )
            yield Finding("too large", path, "note", text, weakens=True)
