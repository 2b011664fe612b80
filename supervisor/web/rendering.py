"""Templates, and the small words that they share. Everything that they print is escaped."""

import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from agents.verifier.text import without_colours
from core.plan import describe
from supervisor.journal.reader import Entry
from supervisor.money import show_amount, show_amounts
from supervisor.views.cost import money_in_words
from supervisor.views.outcomes import SUCCEEDED
from supervisor.views.transcript import timestamp
from supervisor.web.wording import caveat_for_a_page, reason_for_a_page

STATIC = Path(__file__).with_name("static")
# These could make a diff or a command read as something that it is not.
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SENTENCE_END = re.compile(r"(?<=[^\s.]{3}[.!?])\s|(?<=[。！？])|\n")
_WORDS = {"waiting_human": "needs you", "waiting": "needs you", "expanded": "fanned out"}


class Links:
    """Where the parts of a run are, on the server."""

    standalone = False

    def __init__(self, run: str, found: str = "", found_at: int = 0) -> None:
        """A search that led here gives its text, and the step that has it."""
        self.run, self.found, self.found_at = f"/runs/{run}", found, found_at

    def subtask(self, name: str) -> str:
        return f"{self.run}/subtasks/{quote(name)}"

    def role(self, name: str) -> str:
        return f"{self.run}/roles/{name}"

    def anchor(self, owner: str, attempt: int, seq: int) -> str:
        return f"step-{attempt}-{seq}"

    def step(self, entry: Entry, found: str = "") -> str:
        """A step's place in its transcript."""
        has_own_page = entry.subtask and entry.role != "examiner"
        page = self.subtask(entry.subtask) if has_own_page else self.role(entry.role)
        query = f"?{urlencode({'q': found, 'at': entry.seq})}" if found else ""
        return f"{page}{query}#{self.anchor('', entry.attempt, entry.seq)}"


class FileLinks(Links):
    """The same, within a report that is one file."""

    standalone = True

    def subtask(self, name: str) -> str:
        return f"#subtask-{name}"

    def role(self, name: str) -> str:
        return f"#role-{name}"

    def anchor(self, owner: str, attempt: int, seq: int) -> str:
        return f"step-{owner}-{attempt}-{seq}"


def render(template: str, **values: object) -> bytes:
    return _visible(_environment().get_template(template).render(values)).encode()


def render_block(template: str, block: str, **values: object) -> str:
    found = _environment().get_template(template)
    return _visible("".join(found.blocks[block](found.new_context(values))))


def _visible(html: str) -> str:
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], html)


def _headline(goal: str) -> str:
    return _short(_SENTENCE_END.split(goal, maxsplit=1)[0], 160)


def _marked(text: str, found: str) -> Markup:
    pieces = re.split(f"({re.escape(found)})", text, flags=re.IGNORECASE) if found else [text]
    return Markup().join(
        Markup("<mark>{}</mark>").format(piece) if index % 2 else piece for index, piece in enumerate(pieces)
    )


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms" if seconds else "0 s"
    if seconds < 60:
        return f"{seconds:.1f}".removesuffix(".0") + " s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s".removesuffix(" 0 s")
    return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")


def _compact(number: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.1f}".removesuffix(".0") + unit
    return f"{number:.0f}"


def _short(text: str, width: int) -> str:
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"SUCCEEDED": SUCCEEDED}
    environment.tests["holding"] = lambda text, found: bool(found) and found.lower() in text.lower()
    environment.filters |= {
        "amount": show_amount,
        "amounts": show_amounts,
        "money": money_in_words,
        "check": describe,
        "duration": duration,
        "compact": _compact,
        "short": _short,
        "headline": _headline,
        "uncoloured": without_colours,
        "marked": _marked,
        "worded": reason_for_a_page,
        "caveat": caveat_for_a_page,
        "iso": timestamp,
        "utc": lambda ts: datetime.fromtimestamp(ts, UTC).strftime("%d %b %Y, %H:%M UTC"),
        "number": "{:,}".format,
        "word": lambda status: _WORDS.get(status, status.replace("_", " ")),
        "count": lambda number, noun: f"{number:,} {noun}" + ("" if number == 1 else "s"),
        "percent": lambda part, whole: round(min(100.0, 100 * part / whole), 2) if whole else 0,
    }
    return environment
