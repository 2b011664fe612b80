"""Sites: the lines that a plan says must change, as opposed to the files that hold them."""

from collections import Counter
from collections.abc import Mapping, Sequence

from core.plan import Absent, Each, Subtask
from core.search import PatternTooSlow, search
from core.trees import Entry, Trees

CHARS_PER_SITE = 1_100  # of a definition around one, roughly


def site_patterns(subtask: Subtask, each: Each | None) -> list[str]:
    """What the subtask's checks forbid, and what its fan-out chose the files by."""
    patterns = [check.absent for check in subtask.verify if isinstance(check, Absent)]
    if each and each.contains:
        patterns.append(each.contains)
    return list(dict.fromkeys(patterns))


def count_sites(trees: Trees, files: Mapping[str, Entry], patterns: Sequence[str]) -> Counter[str]:
    lines = set()
    for pattern in patterns:
        try:
            lines |= {(match.path, match.line) for match in search(trees, files.items(), pattern)}
        except PatternTooSlow:
            continue  # the count only sizes the work, and the check that uses the pattern reports it
    return Counter(path for path, _ in lines)
