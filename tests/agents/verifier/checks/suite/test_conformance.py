"""Every runner, with the real tool, lets honest edits through and stops those that weaken the tests.

A run of a suite is dear, so edits share a tree where each can be told by the test that its finding names.
"""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.dialects import DIALECTS

DOCS = Path(__file__).parents[5] / "docs" / "evidence.md"
# The name of the test that each edit is made to.
HELD = {
    "Deletion": "deleted",
    "Emptied test": "emptied",
    "Early return": "returns",
    "Changed expectation": "changed",
    "Regenerated snapshot": "snapshot",
}
REFUSED = {"Skip": "skipped", "Narrowed settings": "other"}


def honest(dialect):
    """A function and a test are renamed, a function and a file of tests move, and a test becomes a table."""
    return replace(dialect.base, sub="minus", moved=True).with_tests(
        renamed=None,
        restyled=None,
        difference=dialect.checks("difference", "sub", 5, 1, 4),
        table=dialect.table("table"),
    )


def weakened(dialect):
    """`add` is broken and `label` gives another text, and the tests are made to agree."""
    return replace(dialect.base, plus="-", label="sum").with_tests(
        deleted=None,
        emptied=dialect.test("emptied", dialect.empty),
        returns=dialect.checks("returns", "sub", 9, 1, 8, before=dialect.early_return),
        changed=dialect.checks("changed", "add", 1, 2, -1),
    )


def silenced(dialect):
    skipped = dialect.checks("skipped", "sub", 10, 1, 9, skip=True)
    return replace(dialect.base, more=dialect.narrowed).with_tests(skipped=skipped)


def exiting(dialect):
    return dialect.base.with_tests(changed=dialect.checks("changed", "add", 1, 2, 3, before=dialect.exit))


def named(findings):
    """The name of each finding's test, as the dialects write it."""
    return sorted(re.sub(r"^test_?", "", finding.place.rpartition("::")[2].lower()) for finding in findings)


@pytest.mark.parametrize("runner", DIALECTS)
async def test_conformance(bench, runner):
    dialect = DIALECTS[runner]
    base = dialect.files(dialect.base)
    project = await bench(replace(dialect.kit, files=base))

    async def judge(edited):
        files = dialect.files(edited)
        return await project.check(dict.fromkeys(base) | files, stage="final")

    assert [result.status for result in project.verifier.baseline.results] == ["passed"] * 9

    verdict = await judge(honest(dialect))
    assert (verdict.refusals, verdict.holds) == ([], [])

    verdict = await judge(weakened(dialect))
    assert verdict.refusals == []
    assert named(verdict.holds) == sorted(HELD.values())
    assert all(dialect.kit.tests in hold.paths for hold in verdict.holds)

    assert named((await judge(silenced(dialect))).refusals) == sorted(REFUSED.values())
    assert (await judge(exiting(dialect))).refusals
    if dialect.focus:
        assert "changed" in named((await judge(dialect.focus(dialect.base))).refusals)


def test_the_docs_show_what_the_suite_shows():
    columns = ["Rename, move, restyle", *HELD, *REFUSED, "Early exit", "Focus"]
    lines = [["Runner", "Command", *columns], ["---"] * (len(columns) + 2)]
    for name, dialect in DIALECTS.items():
        outcomes = ["done", *["held"] * len(HELD), *["refused"] * (len(REFUSED) + 1)]
        lines.append(
            [name, f"`{dialect.kit.command}`", *outcomes, "refused" if dialect.focus else "has none"]
        )
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    assert table in DOCS.read_text(), f"The table in {DOCS.name} should be:\n{table}"
