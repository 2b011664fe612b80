"""What a commit already shows. Only that excuses a string that looks like a secret."""

import re
from collections.abc import Iterator
from functools import cached_property

from agents.guard.secrets import Redactor
from core.globs import Globs
from core.text import as_text
from core.trees import EXECUTABLE, REGULAR, Trees

_TOKEN = re.compile(r"[\w+/=.%-]{8,}", re.ASCII)


def redactor_of(
    trees: Trees, head: str, denied: Globs, keys: set[str], personal_data: bool = False
) -> Redactor:
    """`head` is the commit that the person made, never a snapshot of their uncommitted work."""
    committed = CommittedText(trees, head, denied)
    return Redactor(keys, committed.contents(denied=True), committed.shows, personal_data)


class CommittedText:
    def __init__(self, trees: Trees, tree: str, denied: Globs) -> None:
        self._trees, self._tree, self._denied = trees, tree, denied

    def contents(self, *, denied: bool) -> Iterator[bytes]:
        for path, entry in self._trees.entries(self._tree).items():
            if entry.mode in (REGULAR, EXECUTABLE) and (path in self._denied) == denied:
                yield self._trees.blob(entry.blob)

    def shows(self, text: str) -> bool:
        """Whether a file that is not denied holds it."""
        if _TOKEN.fullmatch(text):
            return text in self._tokens
        if any(token not in self._tokens for token in _TOKEN.findall(text)):
            return False
        return any(text in as_text(content) for content in self.contents(denied=False))

    @cached_property
    def _tokens(self) -> str:
        """Read once, so that output with hundreds of tokens does not read every file for each."""
        found: set[str] = set()
        for content in self.contents(denied=False):
            found.update(_TOKEN.findall(as_text(content)))
        return "\n".join(found)
