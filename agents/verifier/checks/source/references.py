"""At the end of a run, nothing may still point at a file or a name that is gone."""

import asyncio
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from agents.languages.embedded import cells_of, embedded_in
from agents.languages.python import Python
from agents.languages.registry import is_outlined, is_test_file, language_of
from agents.languages.source import LARGEST_PARSED, parse
from agents.languages.uses import words_in
from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from agents.verifier.checks.source.scope import is_sample
from agents.verifier.snapshots import Edit, Sides
from agents.verifier.stale.dangling import dangling_imports
from agents.verifier.stale.imports import stale_imports
from agents.verifier.stale.losses import Losses, Stale
from agents.verifier.stale.mentions import Mentions
from agents.verifier.stale.methods import LostMethods
from agents.verifier.stale.unbound import unbound_names
from agents.verifier.text import listed
from core.text import as_text, is_binary
from core.verdict import Finding

_HEADING = "These still refer to what the change moved or removed:"
_LOADS_A_FOLDER = re.compile(r"""["'][./]+["']""")
_LOCK_FILE = re.compile(r"\.(lock|sum|map)$|-lock\.(json|yaml)$")
_FEW_WORDS = 50
_LARGEST_SEARCHED = 20_000_000


class NothingRefersToWhatIsGone:
    title = "nothing refers to what is gone"
    stages: tuple[Stage, ...] = ("final",)
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        return await asyncio.to_thread(lambda: _Search(case.sides).findings())


class _Search:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._edited = {edit.new for edit in sides.edits if edit.new}
        self._losses = Losses(sides)
        self._reworked = {edit.new for edit in sides.edits if edit.new and self._is_reworked(edit)}
        self._mentions = Mentions(self._losses)
        self._methods = LostMethods(self._losses)
        self._stale: list[Stale] = []
        self._idle: list[Stale] = []
        self._unread: list[str] = []

    def findings(self) -> list[Finding]:
        for path, text in self._suspects():
            self._look_at(path, text)
        by_place: dict[str, Stale] = {}
        for stale in sorted([*self._stale, *self._methods.stale()], key=lambda stale: not stale.is_certain):
            by_place.setdefault(f"{stale.path}:{stale.subject}", stale)
        found = list(_findings(by_place))
        idle = [stale for stale in self._idle if f"{stale.path}:{stale.subject}" not in by_place]
        return [*found, *self._notes(idle)]

    def _is_reworked(self, edit: Edit) -> bool:
        """Any other file can only have gone wrong by a word of something that is gone."""
        # Pyflakes judges the names that Python uses with no import.
        if self._losses.methods or not isinstance(language_of(edit.new or ""), Python):
            return True
        summary = self._sides.summaries(edit)[1]
        return not (summary and summary.spells_its_imports and self._sides.keeps_interface(edit))

    def _suspects(self) -> Iterator[tuple[str, str]]:
        """The reworked files, and those that have a word of something that is gone."""
        words = self._losses.words
        # `require("..")` has no word of the file that it loads.
        indexes = tuple(
            f"{posixpath.dirname(path)}/" for path in self._losses.gone if "/index." in f"/{path}"
        )
        for path in self._sides.new.files.paths if words else sorted(self._reworked):
            content = b"" if _LOCK_FILE.search(path) else self._sides.new.content(path)
            if not content or is_binary(content):
                continue
            if len(content) > _LARGEST_SEARCHED:
                if len(words) > _FEW_WORDS or any(word.encode() in content for word in words):
                    self._unread.append(path)
                continue
            text = as_text(content)
            may_have_one = len(words) > _FEW_WORDS or any(word in text for word in words)
            is_inside = (
                bool(indexes)
                and (path.startswith(indexes) or "/" in indexes)
                and _LOADS_A_FOLDER.search(text)
            )
            if (
                path in self._reworked
                or is_inside
                or (may_have_one and not words.isdisjoint(words_in(text.replace("$", " "))))
            ):
                yield path, text

    def _look_at(self, path: str, text: str) -> None:
        embedded = embedded_in(path, text)
        if path.endswith(".ipynb"):
            text = cells_of(text)
        if len(text) > LARGEST_PARSED and (embedded or is_outlined(path)):
            self._unread.append(path)
        source = parse(f"file.{embedded.ending}", embedded.code) if embedded else self._sides.new.source(path)
        if source:
            self._stale += stale_imports(self._losses, path, source)
            self._methods.look_at(path, source)
        if source and not embedded:
            self._stale += unbound_names(self._losses, path, source)
        if source and path in self._edited and not embedded and not is_sample(path):
            self._stale += dangling_imports(self._losses, path, source)
        for mention in self._mentions.found_in(path, text, source):
            (self._idle if mention.is_idle else self._stale).append(mention.stale)

    def _notes(self, idle: list[Stale]) -> Iterator[Finding]:
        for path, names in self._losses.public.items():
            if not is_test_file(path):
                text = f"Public names gone from {path}: {listed(names, 20, ', ')}"
                yield Finding("public names gone", path, "note", text)
        if idle:
            places = dict.fromkeys(f"{stale.path}:{stale.line} ({stale.subject})" for stale in idle)
            yield Finding(
                "old names", "", "note", f"Old names are still mentioned in {listed(places, 20, ', ')}"
            )
        for path in sorted(set(self._unread) - self._edited):  # the check of sizes names the edited ones
            text = f"{path} is too large to follow its uses of what the change moved or removed."
            yield Finding("too large", path, "note", text, weakens=True)


def _findings(by_place: dict[str, Stale]) -> Iterator[Finding]:
    """A person is asked once about each thing that is gone, however many places may use it."""
    doubtful = defaultdict(list)
    for place, stale in by_place.items():
        if stale.is_certain and not is_sample(stale.path):
            yield Finding("reference", place, "refuse", _in_words(stale), _HEADING)
        else:
            doubtful[stale.subject].append(stale)
    for subject, uses in doubtful.items():
        paths = sorted({stale.path for stale in uses} | {stale.home for stale in uses if stale.home})
        text = listed([_in_words(stale) for stale in uses], 10)
        yield Finding("reference", subject, "hold", text, paths=tuple(paths))


def _in_words(stale: Stale) -> str:
    if stale.path.endswith(".ipynb"):
        return f"{stale.path}, in line {stale.line} of its code: {stale.text}"
    return f"{stale.path}:{stale.line}: {stale.text}"
