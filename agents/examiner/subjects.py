"""What the examiner is shown of each definition, and how a large change is divided into parts."""

import difflib
import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from agents.examiner.repeats import ShownEdit, kinds_of
from core.account import FILE, MODULE, Account, AccountEntry, Span
from core.examination import Covered
from core.globs import Globs
from core.text import as_text, is_binary
from core.trees import Trees, read

PART_CHARS = 32_000
_SHOWN_WHOLE_CHARS = 16_000  # of a larger change, repeated edits are only sampled
LARGEST_CHARS = 40_000
_WHOLE_LINES = 80  # of a longer definition, only the surroundings of its edits are shown
_CONTEXT_LINES = 5
_LONGEST_LINES = 20_000  # comparing more than this takes seconds
_MOST_HELPERS = 40
_FEWEST_FOLDED = 5
_WORD = re.compile(r"\w+")
# A Python docstring, a /** block */, or the line comments that open a definition.
_DOCUMENTATION = re.compile(
    r'''(?<=:\n) +r?"""(?:(?!""").)*"""$|^ */\*\*(?:(?!\*/).)*\*/$|\A(?:[ \t]*//[^\n]*\n)+[ \t]*//[^\n]*''',
    re.MULTILINE | re.DOTALL,
)

DENIED = "the file is on the deny list"
UNREADABLE = "the file is not text"
TOO_LARGE = "the edit is too large to show to a model"
REPEATED = "the change is large, and the edit repeats one in another definition"


@dataclass(frozen=True)
class Subject:
    entry: AccountEntry
    sections: tuple[str, ...]  # its old text beside its new, then each added definition that it uses
    why_not: str = ""

    @property
    def covered(self) -> Covered:
        digest = hashlib.sha256("\n".join(self.sections).encode(errors="replace")).hexdigest()
        return Covered(self.entry.path, self.entry.name, digest[:16])


class Subjects:
    """Reads the definitions of an account out of its two trees."""

    def __init__(self, trees: Trees, base: str, tree: str, account: Account, denied: Globs) -> None:
        self._trees, self._base, self._tree = trees, base, tree
        self._account, self._denied = account, denied
        self._file = lru_cache(maxsize=16)(self._read)  # the entries come file by file
        self._spans: dict[tuple[str, str], list[Span]] = {}
        self._added: dict[str, list[AccountEntry]] = {}
        for entry in account.entries:
            if entry.old_span:
                self._spans.setdefault((base, entry.old_path), []).append(entry.old_span)
            if entry.new_span:
                self._spans.setdefault((tree, entry.path), []).append(entry.new_span)
            if entry.kind == "added" and entry.role == "code" and entry.name not in (FILE, MODULE):
                self._added.setdefault(entry.name.rpartition(".")[2], []).append(entry)

    def all(self) -> list[Subject]:
        return [self._subject(entry) for entry in self._account.to_examine]

    def _subject(self, entry: AccountEntry) -> Subject:
        if self._is_denied(entry):
            return Subject(entry, (), DENIED)
        spans = filter(None, (entry.old_span, entry.new_span))
        if entry.name == FILE and any(span.last > _LONGEST_LINES for span in spans):
            return Subject(entry, (), TOO_LARGE)
        old, new = self._old(entry), self._new(entry)
        if old is None or new is None:
            return Subject(entry, (), UNREADABLE)
        if max(len(old), len(new)) > _LONGEST_LINES:
            return Subject(entry, (), TOO_LARGE)
        section = _section(entry, old, new)
        if len(section) > LARGEST_CHARS:
            return Subject(entry, (), TOO_LARGE)
        return Subject(entry, (section, *self._helpers(entry, old, new, LARGEST_CHARS - len(section))))

    def _helpers(self, caller: AccountEntry, old: list[str], new: list[str], room: int) -> list[str]:
        """Code that was taken out into a new function is still a part of what the caller does.

        So is a method that a class gained, such as an override, which only the account's reasons name.
        """
        sections: list[str] = []
        words = list(dict.fromkeys(_WORD.findall("\n".join([*new, *caller.changes]))))
        for word in words:  # It grows, so that the helpers of helpers are found.
            named = self._added.get(word, [])
            for entry in [one for one in named if one.path == caller.path] or named:
                body = None if self._is_denied(entry) else self._new(entry)
                if not body:
                    continue
                section = _section(entry, [], _without_moved_lines(body, old))
                if len(section) <= room and len(sections) < _MOST_HELPERS:
                    sections.append(section)
                    room -= len(section)
                    words += sorted(set(_WORD.findall("\n".join(body))).difference(words))
        return sections

    def _is_denied(self, entry: AccountEntry) -> bool:
        return any(path in self._denied for path in (entry.path, entry.old_path) if path)

    def _old(self, entry: AccountEntry) -> list[str] | None:
        return self._own_lines(self._base, entry.old_path or entry.path, entry.name, entry.old_span)

    def _new(self, entry: AccountEntry) -> list[str] | None:
        if entry.kind == "removed":
            return []
        return self._own_lines(self._tree, entry.path, entry.name, entry.new_span)

    def _own_lines(self, tree: str, path: str, name: str, span: Span | None) -> list[str] | None:
        """Without the members that have entries of their own."""
        lines = self._file(tree, path)
        if lines is None or name == FILE:
            return lines
        if span is None:
            return []
        numbers = set(range(span.first, min(span.last, len(lines)) + 1))
        for inner in self._spans.get((tree, path), []):
            if inner != span and span.first <= inner.first and inner.last <= span.last:
                numbers.difference_update(range(inner.first, inner.last + 1))
        return [lines[number - 1] for number in sorted(numbers) if lines[number - 1].strip()]

    def _read(self, tree: str, path: str) -> list[str] | None:
        content = read(self._trees, tree, path) or b""
        return None if is_binary(content) else as_text(content).removesuffix("\n").split("\n")


def _section(entry: AccountEntry, old: list[str], new: list[str]) -> str:
    heading = f"## {entry.kind}: {entry.name} in {entry.path}"
    was = (entry.old_name or entry.name, entry.old_path or entry.path)
    if was != (entry.name, entry.path):
        heading += f" (was {was[0]} in {was[1]})"
    old, new = _without_documentation(old, new)
    context = _CONTEXT_LINES
    if entry.name not in (FILE, MODULE) and len(new) <= _WHOLE_LINES:
        context = _WHOLE_LINES
    diff = list(difflib.unified_diff(old, new, n=context, lineterm=""))[3:]
    # Line numbers would change the digest of a definition that has only moved down its file.
    body = ["…" if line.startswith("@@") else line for line in diff]
    if not body:
        body = [*entry.changes, "Its own text is unchanged:", *(f" {line}" for line in new[:_WHOLE_LINES])]
        if len(new) > _WHOLE_LINES:
            body.append("…")
    return "\n".join([heading, *body])


def _without_moved_lines(helper: list[str], old: list[str]) -> list[str]:
    """Lines that came from the caller unchanged are shown there, so their first and last are enough here."""
    matcher = difflib.SequenceMatcher(
        None, [line.strip() for line in old], [line.strip() for line in helper], autojunk=False
    )
    shown = list(helper)
    for kind, old_start, old_end, start, end in reversed(matcher.get_opcodes()):
        was, now = old[old_start:old_end], helper[start:end]
        if len(now) >= _FEWEST_FOLDED and textwrap.dedent("\n".join(was)) == textwrap.dedent("\n".join(now)):
            shown[start + 1 : end - 1] = [f" … {len(now) - 2} lines, as in the old code"]
        elif kind == "delete" and 0 < start < len(helper) and len(was) < _FEWEST_FOLDED:
            # A line that was lost on the way would otherwise hide between two folds.
            shown[start:start] = [f" … the old code also had: {line.strip()}" for line in was]
    return shown


def _without_documentation(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Documentation that both sides have is cut to its first words."""
    before, after = "\n".join(old), "\n".join(new)
    for block in _DOCUMENTATION.findall(before):
        lines = block.split("\n")
        if len(lines) > 2 and block in after:
            opening = lines[:1] if _WORD.search(lines[0]) else lines[:2]
            short = "\n".join(opening) + " …"
            before, after = before.replace(block, short), after.replace(block, short)
    return (before.split("\n") if old else []), (after.split("\n") if new else [])


def divide(
    subjects: Sequence[Subject], examined: Sequence[Subject] = ()
) -> tuple[list[list[Subject]], list[Subject]]:
    """The parts, likeliest faults first, and the subjects that only repeat an edit in those or in `examined`."""
    if size_of(subjects) <= _SHOWN_WHOLE_CHARS:
        return _packed(subjects), []
    kinds = kinds_of([ShownEdit(one.entry.shape, one.sections[0]) for one in [*subjects, *examined]])
    siblings, sampled = Counter(kinds), set(kinds[len(subjects) :])
    first: list[Subject] = []
    samples: dict[Hashable, Subject] = {}
    repeats: list[Subject] = []
    for subject, kind in zip(subjects, kinds, strict=False):
        if subject.entry.ran is False or not subject.entry.shape or siblings[kind] == 1:
            first.append(subject)
        elif kind in samples or kind in sampled:
            repeats.append(subject)
        else:
            samples[kind] = subject
    first.sort(key=lambda subject: (subject.entry.role != "code", subject.entry.ran is not False))
    return _packed([*first, *samples.values()]), repeats


def _packed(subjects: Sequence[Subject]) -> list[list[Subject]]:
    parts: list[list[Subject]] = []
    for subject in subjects:
        if parts and size_of([*parts[-1], subject]) <= PART_CHARS:
            parts[-1].append(subject)
        else:
            parts.append([subject])
    return parts


def size_of(subjects: Sequence[Subject]) -> int:
    """A helper that several of them call is shown once."""
    sections = {section for subject in subjects for section in subject.sections}
    return sum(len(section) for section in sections)
