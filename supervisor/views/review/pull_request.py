"""The text of one slice's pull request."""

from dataclasses import dataclass

from core.listing import capped
from core.verdict import Verdict
from supervisor.journal.reader import Reader
from supervisor.journal.state import TaskState
from supervisor.views import markdown
from supervisor.views.evidence import evidence, final_judgement

_SHOWN_FILES = 300
_SHOWN_DEFINITIONS = 50


@dataclass(frozen=True)
class SliceBranch:
    branch: str
    title: str
    after: list[str]  # the branches that it is stacked on
    owners: list[str]
    files: list[str]
    reasons: list[str]  # why it is stacked or joined
    verdict: Verdict  # on the branch itself


def pull_request_text(reader: Reader, state: TaskState, one: SliceBranch, slices: list[SliceBranch]) -> str:
    run, whole = state.run, evidence(reader, state)
    place = f"This is slice {slices.index(one) + 1} of {len(slices)} of Oxherd run `{run.id}`."
    order = "It needs no other slice."
    if one.after:
        order = f"Merge it after {', '.join(map(markdown.code, one.after))}."
    checks = [(markdown.code(tally.command, in_table=True), tally.outcome) for tally in one.verdict.tallies]
    accepted = [f"Accepted by a person: {hold.text}" for hold in one.verdict.holds]
    of_the_whole = [
        *(f"{each.kind.capitalize()} difference: {each.as_text()}" for each in whole.differences),
        *whole.caveats,
        *whole.unchecked,
    ]
    sections = {
        "Goal": f"{markdown.text(run.goal)}\n\n{place} {order}",
        "Why it is cut this way": markdown.bullets(one.reasons),
        "Owners": markdown.bullets(one.owners),
        "Worth reading": markdown.bullets(capped(_unproved(reader, state, one), _SHOWN_DEFINITIONS)),
        "Evidence on this branch": markdown.table(("Check", "Outcome"), checks)
        or "Only the built-in checks ran.",
        "Changes to tests": markdown.bullets([*one.verdict.test_changes, *accepted]),
        "About the whole result": markdown.bullets(of_the_whole),
        "Files": markdown.bullets(capped(one.files, _SHOWN_FILES)),
    }
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items() if body) + "\n"


def _unproved(reader: Reader, state: TaskState, one: SliceBranch) -> list[str]:
    """The definitions in its files that the whole result does not leave the same."""
    judged, files = final_judgement(reader, state.run), set(one.files)
    entries = judged.account.entries if judged and judged.account else ()
    own = [
        entry for entry in entries if entry.path in files and entry.kind != "same" and entry.role == "code"
    ]
    return [
        f"`{entry.name}` in {entry.path} is {entry.kind}{', and no test ran it' if entry.ran is False else ''}"
        for entry in sorted(own, key=lambda entry: entry.ran is not False)
    ]
