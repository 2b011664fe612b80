"""A diff in groups of like edits, with what deserves a reader first."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache

from core.account import FILE, MODULE, Account, AccountEntry, Span
from core.examination import Examination
from core.listing import in_a_row
from supervisor.views.review.edits import Edit, edits_of
from supervisor.views.review.patch import FileDiff, Hunk, Line
from supervisor.views.review.renames import with_renames_joined

_CONTEXT_LINES = 1
_RARE_BESIDE = 20
_SHOWN_NAMES = 3


class Rank(Enum):
    """In the order in which they are shown."""

    DIFFERS = "Where a probe showed a difference in behaviour"
    NOT_RUN = "Changed code that no test ran"
    UNLIKE = "Edits unlike the others"
    REST = "Repeated edits, moves, and code proved the same"


@dataclass(frozen=True)
class Group:
    """Edits of one shape, of which an example stands for all. Or those of one hunk that have no like."""

    shape: str  # empty for the second kind
    edits: list[Edit]
    within: str = ""  # of the second kind: the definitions that they are in
    is_shown_above: bool = False  # an earlier section has an example of this shape

    @property
    def is_move(self) -> bool:
        return self.edits[0].source is not None

    @property
    def example(self) -> Edit:
        """The first of the shortest."""
        if not self.shape:
            return self.edits[0]
        return min(self.edits, key=lambda edit: len(edit.lines) + len(edit.unchanged))

    @property
    def shown_lines(self) -> list[Line | None]:
        """None stands for lines between, which are unchanged or belong to another group."""
        example = self.example
        if example.hunk is None:
            return []
        if self.shape:
            return [*example.statement]
        return _with_context(example.hunk, self.edits)


@dataclass(frozen=True)
class Section:
    rank: Rank
    groups: list[Group]


def grouped(files: list[FileDiff], account: Account, examination: Examination) -> list[Section]:
    edits, definitions = (
        _with_scraps_attached(with_renames_joined(edits_of(files))),
        _Definitions(account, examination),
    )
    shapes = Counter(edit.shape for edit in edits)
    found: dict[Rank, dict[str | Hunk, list[Edit]]] = {rank: defaultdict(list) for rank in Rank}
    # A coder may make the same slip twice, so what is rare beside the commonest edit stands out too.
    most_if_rare = max(1, max(shapes.values(), default=0) // _RARE_BESIDE)
    for edit in edits:
        key = edit.hunk if edit.hunk and shapes[edit.shape] == 1 else edit.shape
        found[definitions.rank(edit, shapes[edit.shape] <= most_if_rare)][key].append(edit)
    sections = []
    shown: set[str | Hunk] = set()
    for rank, by_key in found.items():
        groups = [
            Group(key, members, is_shown_above=key in shown)
            if isinstance(key, str)
            else Group("", members, definitions.names(members))
            for key, members in by_key.items()
        ]
        shown.update(by_key)
        # The rarer an edit, the likelier that it is a slip.
        groups.sort(key=lambda group: (group.is_move, shapes[group.shape], definitions.siblings(group)))
        if groups:
            sections.append(Section(rank, groups))
    return sections


def _with_scraps_attached(edits: list[Edit]) -> list[Edit]:
    """A blank line or a lone bracket beside an edit that has no like is read with that edit."""
    shapes = Counter(edit.shape for edit in edits)
    kept: list[Edit] = []
    for edit in edits:
        previous = kept[-1] if kept else None
        if previous and edit.hunk and previous.hunk is edit.hunk:
            scrap, host = (edit, previous) if _is_scrap(edit) else (previous, edit)
            if shapes[host.shape] == 1 and _is_scrap(scrap) and _touch(scrap, host):
                lines = sorted((*host.lines, *scrap.lines), key=lambda line: line.position)
                kept[-1] = replace(host, lines=tuple(lines))
                continue
        kept.append(edit)
    return kept


def _is_scrap(edit: Edit) -> bool:
    return not any(character.isalnum() for line in edit.lines for character in line.text)


def _touch(one: Edit, other: Edit) -> bool:
    beside = {(line.sign, line.number + step) for line in one.lines for step in (-1, 1)}
    return any((line.sign, line.number) in beside for line in other.lines)


class _Definitions:
    """What the account and the examiner say about the definitions that an edit lies in."""

    def __init__(self, account: Account, examination: Examination) -> None:
        self._spans: dict[tuple[str, str], list[tuple[Span, AccountEntry]]] = defaultdict(list)
        for entry in account.entries:
            if entry.new_span:
                self._spans["+", entry.path].append((entry.new_span, entry))
            if entry.old_span:
                self._spans["-", entry.old_path].append((entry.old_span, entry))
        self._shapes = Counter(entry.shape for entry in account.entries if entry.shape)
        self._differing = _differing(examination)
        self._around = cache(self._find_around)

    def rank(self, edit: Edit, is_rare: bool) -> Rank:
        if edit.hunk is None:
            return Rank.REST
        entries = self._around(edit)
        unproved = [entry for entry in entries if entry.kind != "same"]
        if any((entry.path, entry.name) in self._differing for entry in unproved):
            return Rank.DIFFERS
        if any(entry.ran is False and entry.role == "code" for entry in unproved):
            return Rank.NOT_RUN
        is_proved = bool(entries) and not unproved
        return Rank.UNLIKE if is_rare and not is_proved else Rank.REST

    def names(self, edits: list[Edit]) -> str:
        names = dict.fromkeys(entry.name for edit in edits for entry in self._around(edit))
        return in_a_row([name for name in names if name not in (MODULE, FILE)], _SHOWN_NAMES)

    def siblings(self, group: Group) -> int:
        """How many definitions were edited in the same way as the one that the group starts in."""
        return max((self._shapes[entry.shape] for entry in self._around(group.edits[0])[:1]), default=0)

    def _find_around(self, edit: Edit) -> list[AccountEntry]:
        """The innermost definition around each of its lines."""
        entries = {}
        for line in edit.lines if edit.hunk else ():
            path = edit.file.path if line.sign == "+" else edit.file.old_path
            number = line.number
            around = [
                pair for pair in self._spans[line.sign, path] if pair[0].first <= number <= pair[0].last
            ]
            if around and line.text.strip():
                _, entry = min(around, key=lambda pair: pair[0].last - pair[0].first)
                entries[id(entry)] = entry
        return list(entries.values())


def _differing(examination: Examination) -> set[tuple[str, str]]:
    """The definitions that a probe with differences names. If it names none, all that it was written for."""
    found = set()
    for part in examination.parts:
        for kept in part.probes:
            if not kept.differences:
                continue
            said = " ".join(f"{each.label} {each.reason}" for each in kept.differences)
            suspects = list(part.covered)
            for text in (kept.probe.as_text(), said):
                words = set(re.findall(r"\w+", text))
                suspects = [one for one in suspects if one.name.rpartition(".")[2] in words] or suspects
            found |= {(one.path, one.name) for one in suspects}
    return found


def _with_context(hunk: Hunk, edits: list[Edit]) -> list[Line | None]:
    own = {line for edit in edits for line in edit.statement}
    # Git lists a block's removed lines before its added ones, so other edits may part the halves of one.
    halves = {(edit.removed[-1], edit.added[0]) for edit in edits if edit.removed and edit.added}
    positions = {index for index, line in enumerate(hunk.lines) if line in own}
    changed = {index for index in positions if hunk.lines[index].sign != " "}
    near = positions | {
        index + step for index in changed for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
    }
    shown: list[Line | None] = []
    previous = None
    for index in sorted(near.intersection(range(len(hunk.lines)))):
        line = hunk.lines[index]
        if index in positions or (line.sign == " " and line.text.strip()):
            if previous is not None and index > previous + 1 and (shown[-1], line) not in halves:
                shown.append(None)
            shown.append(line)
            previous = index
    return shown
