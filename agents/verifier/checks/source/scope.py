"""Which files the checks of source look at."""

import re

from agents.verifier.compilers import Version
from agents.verifier.snapshots import Edit, Snapshot

_SAMPLES = re.compile(r"(^|/)(_*fixtures?_*|testdata|templates?|tests?/(data|samples|cases))/")


def is_sample(path: str) -> bool:
    """Input for tests, or a template. It need not be valid."""
    return bool(_SAMPLES.search(path))


def edits_to_check(edits: list[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit.old or not is_sample(edit.new or "")]


def version_of(snapshot: Snapshot, path: str | None, largest: int) -> Version | None:
    """None for what is no file, or has more than `largest` bytes."""
    blob = snapshot.blob(path)
    if path is None or blob is None or len(snapshot.trees.blob(blob)) > largest:
        return None
    return Version(path, blob)
