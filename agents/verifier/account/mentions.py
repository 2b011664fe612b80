"""Searches one side of a change for what could see a name."""

import posixpath
import re
from collections.abc import Iterator

from agents.languages.meaning import NEVER
from agents.languages.registry import language_of
from agents.languages.source import LARGEST_PARSED
from agents.languages.uses import words_among
from agents.verifier.account.names import Side, stem
from agents.verifier.account.roles import role_of
from agents.verifier.account.tokens import Token
from agents.verifier.account.units import File, Unit

_LOADS_BY_NAME = r"""\b(import_module|__import__|forName)\(|\b(require|import)\((?!["'][^"']*["']\))"""


class Mentions:
    def __init__(self, side: Side, words: set[str]) -> None:
        """`words` are those that will be asked about, so that one pass over the tree finds them all."""
        self._side, self._words = side, words
        self._holders: dict[str, list[str]] | None = None
        self._searches: dict[tuple[str, str], str] = {}
        self._code: dict[str, list[str]] = {}

    def holding(self, word: str) -> list[str]:
        """The files, other than documents, in which a word stands."""
        if self._holders is None:
            self._holders = {}
            for path in self._side.entries:
                text = self._side.read(path) if role_of(path) != "document" else None
                if text is None or (len(text) > LARGEST_PARSED and role_of(path) != "code"):
                    continue
                for found in words_among(text, self._words):
                    self._holders.setdefault(found, []).append(path)
        return self._holders.get(word, [])

    def in_code(self, like: File, pattern: str) -> str:
        """The first file in the same language, tests aside, that matches. Empty if there is none."""
        family = like.source.language.family
        if family not in self._code:
            paths = (path for path in self._side.entries if role_of(path) == "code")
            self._code[family] = [path for path in paths if _family(path) == family]
        if (family, pattern) not in self._searches:
            search = re.compile(pattern, re.MULTILINE).search
            found = (path for path in self._code[family] if search(self._side.text(path) or ""))
            self._searches[family, pattern] = next(found, "")
        return self._searches[family, pattern]

    def matching(self, like: File, word: str, pattern: str) -> str:
        """The same, among the files that hold one of the words."""
        for path in self._peers(like, word):
            if re.search(pattern, self._side.text(path) or "", re.MULTILINE):
                return path
        return ""

    def tokens(self, like: File, word: str) -> Iterator[tuple[Unit, Token]]:
        for file in filter(None, map(self._side.file, self._peers(like, word))):
            for unit in (file.module, *file.units):
                if word in unit.own_text:
                    yield from ((unit, token) for token in unit.tokens if not token.aside)

    def unreadable(self, like: File, word: str) -> str:
        """A file that holds the word and could not be parsed."""
        return next((path for path in self._peers(like, word) if not self._side.file(path)), "")

    def in_strings(self, like: File, name: str) -> str:
        """A file with a string or a setting by which the name could be looked up."""
        word = re.escape(name)
        addressed = rf"""[\w./:]*\w[.:#]{word}["'`]$|\{{[{{%][^}}]*\.{word}\b"""
        for unit, token in self.tokens(like, name):
            if token.kind != "string" or name not in token.text:
                continue
            is_alone = re.fullmatch(rf"""\w?["'`]{word}["'`]""", token.text) is not None
            if re.search(addressed, token.text) or (is_alone and self._reflects(unit.file)):
                return unit.file.path
        for path in self.holding(name):
            text = self._side.text(path) or ""
            if role_of(path) != "data":
                continue
            if re.search(rf"\w[.:#]{word}\b(?![.-]\w)|\bimport\b.*\b{word}\b", text):
                return path
            if re.search(rf"""[:=-]\s*["']?{word}["']?,?\s*$""", text, re.MULTILINE) and self._reflects(like):
                return path
        return ""

    def module_in_strings(self, like: File, old_path: str) -> str:
        """A file with a string or a setting that still gives a module's old address."""
        name = stem(old_path)
        folder = posixpath.basename(posixpath.dirname(old_path[: old_path.rindex(name) + 1]))
        address = re.compile(
            rf"(?<![\w-]){re.escape(folder)}[./]{re.escape(name)}(?![\w-])" if folder else NEVER
        )
        word = re.split(r"[^\w$]", name)[0]
        for unit, token in self.tokens(like, word):
            if token.kind != "string" or " " in token.text:
                continue
            is_alone = token.text == f'"{name}"' and self.in_code(like, _LOADS_BY_NAME)
            if is_alone or address.search(token.text):
                return unit.file.path
        settings = (
            path for path in self.holding(word) if role_of(path) == "data" and ".egg-info/" not in path
        )
        return next((path for path in settings if address.search(self._side.text(path) or "")), "")

    def built(self, like: File, name: str) -> str:
        """A file that may put the name together, as `"visit_" + kind` does."""
        cuts = [found.start() for found in re.finditer(r"(?<=[a-z0-9]_)[A-Za-z]|(?<=[a-z])[A-Z]", name)]
        starts = [rf"""["'`]{re.escape(name[:cut])}(["'`]\s*\+|\$?\{{|%s)""" for cut in cuts]
        ends = [rf"""(\+\s*["'`]|\}}|%s)_?{re.escape(name[cut:])}["'`]""" for cut in cuts]
        if not cuts or not self._reflects(like):
            return ""
        return self.in_code(like, "|".join(starts + ends))

    def _reflects(self, file: File) -> bool:
        pattern = file.meaning.reflection
        return bool(re.search(pattern, file.source.text) or self.in_code(file, pattern))

    def _peers(self, like: File, word: str) -> list[str]:
        """A test that still has an old name fails by itself, so tests count only for one another."""
        roles = ("code", role_of(like.path))
        family = like.source.language.family
        return [path for path in self.holding(word) if _family(path) == family and role_of(path) in roles]


def _family(path: str) -> str:
    language = language_of(path)
    return language.family if language else ""
