"""Licence notices: which files have one, and when a file that lacks one is worth a person's time."""

import posixpath
import re
from functools import cached_property

from agents.languages.files import extension
from agents.languages.registry import is_code
from agents.verifier.snapshots import Sides

_LICENCE = re.compile(
    r"(?im)^[^\w\n]*(?:(?:portions )?copyright\b.*(?:\d{4}|\(c\)|©|authors|inc\b)|spdx-|licensed (?:under|to)"
    r"|use of this source code|this source code (?:form )?is|this (?:program|file|library) is free software"
    r"|@licen[cs]e|permission is hereby granted|.*all rights reserved|.*\b(?:MIT|BSD|Apache)\b.{0,12}\blicen[cs])"
)
# Every form above has one of these, which are far quicker to look for.
_LICENCE_WORDS = ("copyright", "spdx-", "licen", "source code", "free software", "hereby", "reserved")
_HEADER = 2_000  # characters
_LICENCE_FILE = re.compile(r"(?i)(un)?licen[cs]e|copying|copyright|notice")
_HOLDER = re.compile(r"(?im)^[^\w\n]*(?:spdx-file|portions )?copyright(?:text)?\b(.*)")
_NO_NAME = re.compile(r"(?i)\b(\d+|c|by|the|and|present|all rights reserved.*|see .*)\b")
_FEWEST_FOR_A_RULE = 5


def has_licence(text: str) -> bool:
    header = text[:_HEADER]
    folded = header.casefold()
    return any(word in folded for word in _LICENCE_WORDS) and bool(_LICENCE.search(header))


class Notices:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._rules: dict[str, bool] = {}
        self._remains: dict[frozenset[str], bool] = {}

    def why_it_matters(self, old_path: str) -> str:
        """That code from this file now stands without its notice. Empty if the project covers it elsewhere."""
        if not self._is_given_elsewhere(self._sides.old.text(old_path)[:_HEADER]):
            return "No other file gives that notice now."
        return "Every other such file has one." if self._is_the_rule(extension(old_path)) else ""

    def _is_given_elsewhere(self, header: str) -> bool:
        holders = frozenset(_NO_NAME.sub("", " \n".join(_HOLDER.findall(header))).casefold().split())
        words = frozenset(word for holder in holders for word in re.findall(r"\w+", holder))
        if words not in self._remains:
            self._remains[words] = any(words <= notice for notice in self._remaining)
        return self._remains[words]

    @cached_property
    def _remaining(self) -> set[frozenset[str]]:
        """The words of each licence file and header in the result."""
        new, texts = self._sides.new, set()
        for path in new.files.paths:
            if is_code(path):
                header = new.content(path)[:_HEADER].decode(errors="replace")
                texts.add(header if has_licence(header) else "")
            elif _LICENCE_FILE.match(posixpath.basename(path)):
                texts.add(new.text(path))
        return {frozenset(re.findall(r"\w+", text.casefold())) for text in texts if text}

    def _is_the_rule(self, ending: str) -> bool:
        if ending not in self._rules:
            old = self._sides.old
            paths = [
                path for path in old.files.paths if extension(path) == ending and old.content(path).strip()
            ]
            is_on_all = all(has_licence(old.text(path)) for path in paths)
            self._rules[ending] = is_on_all and len(paths) >= _FEWEST_FOR_A_RULE
        return self._rules[ending]
