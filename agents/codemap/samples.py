"""A few matching lines, as unlike one another as possible: they show whether a change is mechanical."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

from agents.codemap.sources import clipped, cost, shown, whole_word
from agents.codemap.survey import Survey
from agents.languages.files import extension
from agents.languages.registry import is_outlined
from core.text import as_text

_FILES, _LINES_PER_FILE, _LINES_PER_WORD = 40, 40, 16
_KEYWORD = re.compile(r"(?:from|import|class|if|raise|except|with|return|use)\b|")
_DEFINES = re.compile(r"\b(?:def|class|function|func|fn|struct|type|interface) $")
_IMPORTS = re.compile(r"\b(?:from|import|require|use|mod)\b")
_COMMENT = re.compile(r"#|//|/?\*|\"\"\"|:param")


class _Sample(NamedTuple):
    path: str
    line: int
    before: str
    word: str
    after: str

    @property
    def is_prose(self) -> bool:
        if _DEFINES.search(self.before) or _IMPORTS.match(self.before) or self.after.startswith("("):
            return False
        wordy = re.search(r"[a-z]+ [a-z]+ [a-z]+ [a-z]+", self.before + self.word + self.after)
        return bool(wordy or _COMMENT.match(self.before) or "`" in self.before + self.after)

    @property
    def shape(self) -> tuple[object, ...]:
        """What is left of the line without its particular names."""
        if self.is_prose:
            return ()
        marks = (
            re.match(r"\.\w+|\W?", self.after),
            _KEYWORD.match(self.before),
            re.search(r"\W?$", self.before),
        )
        arguments = (
            (self.after.count(","), "=" in self.after, self.after[-1]) if self.after[:1] == "(" else ()
        )
        return *(mark and mark[0] for mark in marks), *arguments


def samples(survey: Survey, budget: int) -> list[str]:
    """By file. The words take turns, so that each has its best lines shown wherever the budget ends."""
    offers = [_varied(survey, _found(survey, term.word, term.counts)) for term in survey.terms]
    for path in list(survey.named_files)[:4]:
        lines = _found(survey, PurePosixPath(path).stem, sorted(survey.importers.get(path, ())))
        offers.append(_varied(survey, (line for line in lines if _IMPORTS.search(line.before)))[:3])
    chosen: dict[str, dict[int, str]] = defaultdict(dict)
    for path, line, before, word, after in (
        found for turn in zip_longest(*offers) for found in turn if found
    ):
        if line not in chosen.get(path, ()):
            text = f" {line}: {clipped(before + word + after, len(before), 120)}"
            budget -= cost([text] if path in chosen else [text, shown(path)])
            if budget < 0:
                break
            chosen[path][line] = text
    return [
        text
        for path in sorted(chosen)
        for text in (shown(path), *map(chosen[path].__getitem__, sorted(chosen[path])))
    ]


def _found(survey: Survey, word: str, paths: Collection[str]) -> Iterator[_Sample]:
    pattern = whole_word(word)
    for path in _spread(survey, word, [path for path in paths if not survey.is_generated(path)]):
        text, line, position = as_text(survey.content(path)), 1, 0
        for match in islice(pattern.finditer(text), _LINES_PER_FILE):
            line, position = line + text.count("\n", position, match.start()), match.start()
            before = text[max(position - 200, 0) : position].rpartition("\n")[2].lstrip()
            after = text[match.end() : match.end() + 200].partition("\n")[0].rstrip()
            yield _Sample(path, line, before, word, after)


def _spread(survey: Survey, word: str, paths: list[str]) -> list[str]:
    first = [path for path in paths if path in survey.named_files or path in survey.definers.get(word, ())]
    of_each_kind = {extension(path): path for path in paths}.values()
    rest = [path for path in paths if survey.in_named_folder(path)] or paths
    return list(dict.fromkeys([*first[:8], *rest[:: len(rest) // _FILES + 1], *islice(of_each_kind, 8)]))


def _varied(survey: Survey, found: Iterator[_Sample]) -> list[_Sample]:
    """The definition, then the commonest shapes in code, mixed with a few from other kinds of file."""
    first: dict[tuple[str, object], _Sample] = {}
    frequency = Counter[tuple[str, object]]()
    for sample in found:
        kind = "" if is_outlined(sample.path) else extension(sample.path) or sample.path
        kind = sample.path if sample.path in survey.named_files and kind else kind
        key: tuple[str, object] = (
            kind,
            "definition" if not kind and _DEFINES.search(sample.before) else sample.shape,
        )
        first.setdefault(key, sample)
        frequency[key] += 1
    turn, taken = {}, Counter[str]()
    for key, _ in sorted(
        frequency.most_common(), key=lambda pair: (pair[0][1] != "definition", not pair[0][1])
    ):
        kind, shape = key
        delay = 0
        if kind:
            delay = 1 if kind in survey.named_files else 3
        turn[key] = taken[kind] + delay + (0 if shape else 8)
        taken[kind] += 1 + delay
    return [first[key] for key in sorted(turn, key=turn.__getitem__)[:_LINES_PER_WORD]]
