"""The account of a change, and what the examiner left out of it, in words."""

from collections import Counter

from core.account import FILE, Account, AccountEntry
from core.examination import Examination
from core.listing import capped, counted, in_a_row

_SHOWN_NAMES = 5
_ORDER = (
    "proved the same",
    "changed and run by tests",
    "changed and only probed",
    "changed and probed",
    "changed and not run by tests",
    "changed, and not known to be run by tests",
    "added",
    "removed",
)


def account_in_words(account: Account, examination: Examination) -> list[str]:
    """As in `212 definitions: 187 proved the same, 21 changed and run by tests, 4 changed and only probed`."""
    definitions = [entry for entry in account.entries if entry.name != FILE and entry.role != "test"]
    in_tests = [entry for entry in account.entries if entry.name != FILE and entry.role == "test"]
    files = [entry for entry in account.entries if entry.name == FILE]
    lines = []
    if definitions:
        probed = examination.probed
        counts = Counter(_standing(entry, probed) for entry in definitions)
        parts = [f"{counts[standing]:,} {standing}" for standing in _ORDER if counts[standing]]
        lines.append(f"{counted(len(definitions), 'definition')}: {', '.join(parts)}")
    others = [
        _briefly(entries, noun)
        for entries, noun in ((in_tests, "test definition"), (files, "other file"))
        if entries
    ]
    if others:
        lines.append("; ".join(others))
    mended = [
        f"Caught and mended: {one.label} was {one.old}, and had become {one.new}"
        for one in examination.mended
    ]
    return lines + capped(mended, _SHOWN_NAMES)


def left_out_in_words(examination: Examination) -> list[str]:
    lines = []
    for reason, covered in examination.left_out.items():
        names = in_a_row(
            [one.path if one.name == FILE else f"{one.path}: {one.name}" for one in covered], _SHOWN_NAMES
        )
        lines.append(f"Not examined, because {reason}: {names}")
    return lines


def _standing(entry: AccountEntry, probed: set[tuple[str, str]]) -> str:
    if entry.kind == "same":
        return "proved the same"
    if entry.kind != "changed":
        return entry.kind
    if entry.ran:
        return "changed and run by tests"
    if (entry.path, entry.name) in probed:
        return "changed and probed" if entry.ran is None else "changed and only probed"
    if entry.ran is None:
        return "changed, and not known to be run by tests"
    return "changed and not run by tests"


def _briefly(entries: list[AccountEntry], noun: str) -> str:
    counts = Counter("the same" if entry.kind == "same" else entry.kind for entry in entries)
    return (
        f"{counted(len(entries), noun)}: {', '.join(f'{count:,} {kind}' for kind, count in counts.items())}"
    )
