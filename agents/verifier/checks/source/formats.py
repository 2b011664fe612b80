"""Changed data and configuration must still parse."""

from collections.abc import Iterator
from functools import lru_cache

from agents.languages.formats import LARGEST_READ, YAML, Format, format_of, repeated_yaml_keys
from agents.verifier.checks.protocol import EVERY_STAGE, Case
from agents.verifier.checks.source.scope import edits_to_check, is_sample, version_of
from agents.verifier.checks.source.syntax import doubted, unparsed
from agents.verifier.compilers import Version
from agents.verifier.snapshots import Sides
from core.text import as_text
from core.trees import Trees
from core.verdict import Finding


class ChangedDataParses:
    title = "changed data and configuration parse"
    stages = EVERY_STAGE
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        return await case.compute(list, _findings(case.sides, case.trees))


def _findings(sides: Sides, trees: Trees) -> Iterator[Finding]:
    for edit in edits_to_check(sides.edits):
        kind = format_of(edit.new or "")
        new = version_of(sides.new, edit.new, LARGEST_READ) if kind else None
        if kind is None or new is None:
            continue
        old = version_of(sides.old, edit.old, LARGEST_READ) if format_of(edit.old or "") else None
        if old and not trees.blob(old.blob):
            old = None
        if old is None and not trees.blob(new.blob):
            continue  # a new empty file is a marker, which nothing reads
        if _fault(trees, new.blob, kind, False):
            yield from _judge_fault(trees, kind, old, new)
        elif kind == YAML:
            yield from _repeated_keys(trees, old, new)


def _judge_fault(trees: Trees, kind: Format, old: Version | None, new: Version) -> Iterator[Finding]:
    fault = _fault(trees, new.blob, kind, False)
    loose_fault = _fault(trees, new.blob, kind, True)
    if old and _fault(trees, old.blob, kind, False):
        if loose_fault and not _fault(trees, old.blob, kind, True):
            yield doubted(new.path, loose_fault)
    elif old is None and not kind.is_standard:
        return
    elif is_sample(new.path) or not kind.is_standard:
        if loose_fault:
            yield doubted(new.path, fault)
    elif loose_fault or (old and kind.looser):
        yield unparsed(new.path, fault)
    else:
        yield doubted(new.path, f"{fault}. It is valid only as a template, or as a dialect of {kind.name}")


def _repeated_keys(trees: Trees, old: Version | None, new: Version) -> Iterator[Finding]:
    for key, line in _repeated(trees, new.blob).items():
        if old and (_fault(trees, old.blob, YAML, False) or key in _repeated(trees, old.blob)):
            continue
        text = f"{new.path}:{line}: the key {key!r} is there twice. Readers refuse that, or drop one of the values."
        yield Finding("repeated key", f"{new.path}:{key}", "hold", text, paths=(new.path,))


@lru_cache(maxsize=50_000)
def _fault(trees: Trees, blob: str, kind: Format, loosely: bool) -> str:
    return kind.fault_in(as_text(trees.blob(blob)), loosely=loosely)


@lru_cache(maxsize=50_000)
def _repeated(trees: Trees, blob: str) -> dict[str, int]:
    return repeated_yaml_keys(as_text(trees.blob(blob)))
