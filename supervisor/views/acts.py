"""What people did to a run and to its releases, in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from core.codec import Json
from supervisor.journal import events as e
from supervisor.journal.reader import Entry, Reader
from supervisor.releases.records import ledgers

_KINDS = (e.RunCreated, e.Asked, e.Answered, e.Told, e.CancelRequested, e.Noted, e.RerunStarted)
# For each kind of question: the words for a yes, and for a no.
_REPLIES = {
    "plan": ("Approved the plan", "Denied the plan"),
    "checks": ("Allowed looser checks", "Refused looser checks"),
    "hold": ("Accepted held changes", "Denied held changes"),
    "permission": ("Allowed a command", "Refused a command"),
    "question": ("Answered a question", "Declined to answer a question"),
    "stalled": ("Asked for another plan", "Gave up on the stalled run"),
}


@dataclass(frozen=True)
class Act:
    ts: float
    actor: str
    verb: str  # the command's name
    words: str
    arguments: Json
    said: str = ""  # what the person typed
    seq: int = 0  # in the journal, unless it is about a release


def acts_of_people(reader: Reader, run: str) -> list[Act]:
    """Oldest first."""
    return sorted([*_steering(reader, run), *_releasing(reader, run)], key=lambda act: act.ts)


def _steering(reader: Reader, run: str) -> Iterator[Act]:
    entries = list(reader.entries_of_kinds(run, *_KINDS))
    asked: dict[str, e.Asked] = {}
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        event = entry.event
        if isinstance(event, e.Asked):
            asked[event.key] = event
        if not entry.actor:
            continue
        match event:
            case e.RunCreated(run=created):
                words = "Asked for a check" if created.options.check_only else "Started the run"
                yield _act(entry, "submit", words, {"goal": created.goal}, created.goal)
            case e.Answered():
                yield _reply(entry, event, asked.get(event.key))
            case e.Told():
                yield _act(entry, "tell", "Sent the agents a note", {"text": event.text}, event.text)
            case e.CancelRequested():
                yield _act(entry, "cancel", "Cancelled the run", {})
            case e.Noted():
                yield _noted(entry, event, following)


def _act(entry: Entry, verb: str, words: str, arguments: Json, said: str = "") -> Act:
    return Act(entry.ts, entry.actor, verb, words, arguments, said, entry.seq)


def _reply(entry: Entry, reply: e.Answered, ask: e.Asked | None) -> Act:
    yes, no = _REPLIES[ask.kind] if ask else ("Approved", "Denied")
    verb, words = ("approve", yes) if reply.approved else ("deny", no)
    arguments: Json = {"ask": reply.key, "text": reply.text}
    if reply.plan:
        words = "Edited the plan and approved it"
        arguments["edited"] = True
    if ask and ask.kind == "question" and reply.approved:
        verb = "answer"
    if ask and ask.subtask:
        words += f" from {ask.subtask}"
    return _act(entry, verb, words, arguments, reply.text)


def _noted(entry: Entry, noted: e.Noted, following: Entry | None) -> Act:
    openings = {"resume": "Resumed the run", "update": "Moved the result", "rerun": "Reran"}
    details, hint = noted.text, ""
    if noted.topic == "rerun" and following and isinstance(following.event, e.RerunStarted):
        # The note names the subtask, the model and the step, and ends with the hint.
        hint = following.event.restarts[following.event.targets[0]].hint
        details = details.removesuffix(hint)
    if noted.topic == "resume" and details:
        details = f"with {details}"
    words = f"{openings.get(noted.topic, f'{noted.topic.capitalize()}:')} {details}".strip()
    return _act(entry, noted.topic, words, {"text": noted.text}, hint)


def _releasing(reader: Reader, run: str) -> Iterator[Act]:
    for _, ledger in ledgers(reader.home):
        own = {version for version, release in ledger.releases.items() if release.run == run}
        verb = "release" if ledger.production else "deploy"
        moved = {move.version for move in ledger.moves if not move.rollback}
        for version in own - moved:
            release = ledger.releases[version]
            arguments = {"target": ledger.name, "version": version}
            opening = "Tried to deploy" if release.state in ("failed", "unfinished") else "Deployed"
            yield Act(
                release.created, release.actor, verb, f"{opening} {version} to {ledger.name}", arguments
            )
        for move in ledger.moves:
            arguments = {"target": ledger.name, "version": move.version}
            if move.version in own and move.rollback:
                yield Act(
                    move.at, move.actor, "rollback", f"Rolled {ledger.name} back to {move.version}", arguments
                )
            elif move.version in own:
                yield Act(move.at, move.actor, verb, f"Deployed {move.version} to {ledger.name}", arguments)
            elif move.replaced in own:
                # The release that took its place is not named, since it may be another tenant's.
                arguments = {"target": ledger.name, "replaced": move.replaced}
                if move.rollback:
                    words = f"Rolled back {move.replaced} on {ledger.name}"
                    yield Act(move.at, move.actor, "rollback", words, arguments)
                else:
                    words = f"Replaced {move.replaced} on {ledger.name} with another release"
                    yield Act(move.at, move.actor, verb, words, arguments)
