"""Code may not give way to a placeholder, such as `...  # rest unchanged`."""

import re
from collections.abc import Iterator

from agents.languages.formats import format_of
from agents.languages.nodes import first_line, is_comment, last_line
from agents.languages.protocol import Definition
from agents.languages.registry import is_code
from agents.languages.source import Source
from agents.verifier.checks.protocol import EVERY_STAGE, Case
from agents.verifier.checks.source.scope import is_sample
from agents.verifier.moved import EarlierVersions
from agents.verifier.snapshots import Edit, Sides
from agents.verifier.summary import is_stub, statements_of
from core.verdict import Finding

_DOTS = r"(?:\.\.\.|…)"
_PART = (
    r"(?:code|file|class|module|functions?|methods?|implementations?|logic|body|imports|fields|tests|cases"
    r"|handlers|routes|contents?|config\w*|settings|lines|definitions|helpers|entries|steps|jobs)"
)
_KEPT = r"(?:unchanged|the same|same as (?:before|above)|as before|as is|omitted|elided|(?:goes |go )?here)"
# The whole comment must say this and no more, since a sentence may well have the same words in it.
_ELISION = re.compile(
    rf"""(?:keep\s)?(?:the\s)?(?:
        (?:rest|remainder|everything\selse)(?:\sof(?:\s\w+){{1,3}}?)?
        | (?:existing|previous|original|remaining|other|same)\s(?:\w+\s){{0,2}}?{_PART}
    )(?:,?\s(?:is\s|are\s|remains?\s|stays?\s|left\s)?(?P<kept>{_KEPT.replace(" ", "[ ]")}))?
    (?P<why>\sfor\sbrevity)?""",
    re.IGNORECASE | re.VERBOSE,
)
_ENOUGH_ALONE = re.compile(
    rf"(?:the )?rest of (?:the )?{_PART}|(?:\w+ ){{0,3}}(?:omitted|elided|truncated) for brevity"
    rf"|{_PART} (?:remains? |stays? |is )?(?:unchanged|omitted|as before|the same)"
    r"|(?:其余|其他|其它|以下).{0,8}(?:不变|省略)",
    re.IGNORECASE,
)
_ENOUGH_WITH_DOTS = re.compile(rf"{_KEPT}|snip|no changes?|and so on", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s|\{)(?:#|//+|/\*+|<!--|--)(?P<words>[^\n]{3,120}?)(?:\*/|-->|$)")
_DECORATION = re.compile(rf"{_DOTS}|[()\[\]<>{{}}.。]")
_DECLARED_EMPTY = re.compile(r"abstract|overload|[Dd]eprecated")


class NoCodeIsLeftOut:
    title = "no code gave way to a placeholder"
    stages = EVERY_STAGE
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        return await case.compute(_findings, case.sides)


def _findings(sides: Sides) -> list[Finding]:
    earlier = EarlierVersions(sides)
    findings = []
    for edit in sides.unchecked_edits:
        path = edit.new or ""
        if is_sample(path) or not (is_code(path) or format_of(path)):
            continue
        problems = [*_emptied(sides, earlier, edit), *_elisions(sides, edit)]
        if problems:
            line, problem = problems[0]
            more = f" ({len(problems) - 1} more in this file)" if problems[1:] else ""
            text = f"{path}:{line}: {problem}{more}. Write the code out in full."
            findings.append(Finding("placeholder", path, "hold", text, paths=(path,)))
    return findings


def _elisions(sides: Sides, edit: Edit) -> Iterator[tuple[int, str]]:
    known = set(sides.old.text(edit.old).split("\n"))
    for number, line in enumerate(sides.new.text(edit.new).split("\n"), 1):
        if line in known or not _says_code_is_left_out(line):
            continue
        source = sides.new.source(edit.new)
        comments = [node for node in source.comments if is_comment(node)] if source else []
        if source and not any(first_line(node) <= number <= last_line(node) for node in comments):
            continue
        if not any(line.strip() in sides.old.text(other.old) for other in sides.edits):
            yield number, f"`{line.strip()}` stands where code should be"


def _says_code_is_left_out(line: str) -> bool:
    comment = _COMMENT.search(line[-300:])
    if comment is None:
        return False
    words = " ".join(_DECORATION.sub(" ", comment["words"]).split())
    has_dots = bool(re.search(_DOTS, line))
    elision = _ELISION.fullmatch(words)
    if elision and (has_dots or elision["kept"] or elision["why"]):
        return True
    return bool(_ENOUGH_ALONE.fullmatch(words) or (has_dots and _ENOUGH_WITH_DOTS.fullmatch(words)))


def _emptied(sides: Sides, earlier: EarlierVersions, edit: Edit) -> Iterator[tuple[int, str]]:
    old, summary = sides.summaries(edit)
    if summary is None or not summary.stubs or (edit.new or "").endswith(".pyi"):
        return
    fresh = [name for name in summary.stubs if old is None or name not in old.stubs]
    source = sides.new.source(edit.new) if fresh else None
    if source is None:
        return
    for name in fresh:
        stub = source.by_name[name][0]
        is_test = any(test.start <= stub.line <= test.end for test in source.tests)
        if is_test or source.language.is_test_code(stub):
            continue  # the checks on tests judge those, and a plan can declare such a change
        if any(_DECLARED_EMPTY.search(mark.text()) for mark in stub.attributes):
            continue
        before = earlier.of(edit, stub)
        written = [
            one for one in before if one.definition.body and not is_stub(source.language, one.definition)
        ]
        if (
            before
            and len(written) == len(before)
            and not _lives_on(sides, source, stub, written[0].definition)
        ):
            yield stub.line, f"{name} had a body, and now has only a placeholder"


def _lives_on(sides: Sides, source: Source, stub: Definition, old: Definition) -> bool:
    """A method may become a hook, with its code moved to a subclass or to wherever it is called."""
    if stub.parent is None or old.body is None:
        return False
    lines = {line.strip() for node in statements_of(old.body) for line in node.text().split("\n")}
    lines -= {line.strip() for line in source.language.documentation_of(old).split("\n")}
    written: set[str] = set()
    for edit in sides.edits:
        written.update(line.strip() for line in sides.new.text(edit.new).split("\n"))
    return lines <= written
