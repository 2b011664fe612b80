"""The places where tests write a value down, and how to alter one so that a failure can be traced to it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from agents.languages.source import Source
from agents.verifier.expectations.terms import literal, number
from agents.verifier.expectations.translation import literals_in

_MARK = "Qz"
_FAR = 101  # from the value, and still in the range of a byte for most
_TAIL = 8  # characters; runners shorten long values, but show where they differ
_WHOLE_PART = re.compile(r"-?(0(?![\dxXoObB])|[1-9][\d_]*)")
_CELL = re.compile(
    r""""(?P<quoted>(?:[^"\\\n]|\\.)*)"|(?P<bare>[^\s,:|"\[\]{}](?:[^,|\t\r\n"\[\]{}:]*[^\s,:|"\[\]{}])?)"""
)
_PLACE = re.compile(r"(?<=\.go):\d+")  # Go starts each message with its line
_NOTHING_SHOWN = re.compile(r"''|\"\"|<>|\[\]")


@dataclass(frozen=True, order=True)
class Site:
    path: str
    start: int  # of what is between the quotes, or of a number's whole part
    end: int
    value: str  # as expectations spell it
    whole: int | None = None  # of a number

    def is_shown_in(self, message: str) -> bool:
        """Whether a failure shows the value as it was, which is then what the test was given."""
        text = literal(_PLACE.sub("", message)).text
        if not self.value:
            return bool(_NOTHING_SHOWN.search(text))
        before = r"(?<![\w.-])" if len(self.value) <= _TAIL else ""
        return bool(re.search(rf"{before}{re.escape(self.value[-_TAIL:])}(?!\w|\.\d| ?\[?{_MARK})", text))


def sites_in_code(path: str, source: Source) -> Iterator[Site]:
    calls = filter(None, (test.node.field("arguments") for test in source.tests))
    titles = {title.range().start.index for call in calls for title in call.named_children()[:1]}
    for start, end, is_number in literals_in(source):
        if is_number:
            is_negative = source.text[start - 1 : start] == "-"
            yield from _number(path, source.text, start - is_negative, end)
        elif start - 1 not in titles:
            yield Site(path, start, end, literal(source.text[start:end]).text.strip())


def sites_in_data(path: str, text: str) -> Iterator[Site]:
    """The cells of JSON, YAML, CSV and their like."""
    for cell in _CELL.finditer(text):
        start, end = cell.span(cell.lastgroup or 0)
        if cell["bare"] and re.fullmatch(r"-?\d+(\.\d+)?", cell["bare"]):
            yield from _number(path, text, start, end)
        else:
            yield Site(path, start, end, literal(text[start:end]).text.strip())


def raised(sites: Sequence[Site]) -> dict[Site, str]:
    """For each a mark of its own: a larger number, or an ending for the text."""
    taken = {site.whole for site in sites}
    marks = {}
    for index, site in enumerate(sites):
        if site.whole is None:
            marks[site] = f"{_MARK}{index}"
            continue
        larger = site.whole + _FAR
        while larger in taken:
            larger += 1
        taken.add(larger)
        marks[site] = str(larger)
    return marks


def lowered(sites: Sequence[Site]) -> dict[Site, str]:
    """A number less one, or no text at all. `>=`, `in` and `startswith` let those pass, and `==` does not."""
    return {site: "" if site.whole is None else str(site.whole - 1) for site in sites}


def shows_mark(message: str, mark: str) -> bool:
    before = "" if mark.startswith(_MARK) else r"(?<![\w.])"
    return bool(re.search(rf"{before}{mark}(?!\d)", _PLACE.sub("", message)))


def altered(text: str, marks: Mapping[Site, str]) -> str:
    for site in sorted(marks, key=lambda site: -site.start):
        start = site.end if marks[site].startswith(_MARK) else site.start
        text = text[:start] + marks[site] + text[site.end :]
    return text


def _number(path: str, text: str, start: int, end: int) -> Iterator[Site]:
    whole = _WHOLE_PART.match(text, start, end)
    if whole:
        sign = "-" if whole[0].startswith("-") else ""
        value = sign + number(text[start + len(sign) : end]).text
        yield Site(path, start, whole.end(), value, int(whole[0].replace("_", "")))
