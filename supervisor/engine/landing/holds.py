"""Binding a finding that waits for a person to its content and its cause."""

from collections.abc import Iterable

from core.trees import Trees
from core.verdict import Finding, Hold, digest_of
from supervisor.journal.events import Finished
from supervisor.journal.state import SubtaskState, TaskState


def bind(
    state: TaskState, trees: Trees, tree: str, findings: Iterable[Finding], newest: str = ""
) -> list[Hold]:
    """`newest` is the subtask on top of `tree`, where it is known to have caused whatever is new."""
    run = state.run
    causes = {hold.finding.key: hold.subtask for hold in run.holds}
    holds = []
    for finding in findings:
        versions = [(_version(trees, run.base, path), _version(trees, tree, path)) for path in finding.paths]
        cause = finding.subtask or causes.get(finding.key) or newest or _likely_cause(state, finding)
        holds.append(Hold(finding, cause, digest_of(finding, versions)))
    return holds


def approved_files(state: TaskState, landing: Iterable[tuple[SubtaskState, Finished]] = ()) -> list[str]:
    """Globs of what the first plan named, and the files that only codemods which a person saw have changed."""
    named = [path for s in state.subtasks.values() if s.first_spec for path in s.first_spec.files]
    changes = [(s.approved and s.made_by == "codemod", s.changed) for s in state.committed()]
    changes += [(s.approved and event.made_by == "codemod", event.changed) for s, event in landing]
    seen = {path for was_seen, paths in changes if was_seen for path in paths}
    unseen = {path for was_seen, paths in changes if not was_seen for path in paths}
    return [*named, *(seen - unseen)]


def _likely_cause(state: TaskState, finding: Finding) -> str:
    """The first to change one of its files, so that no commit with any of the held change is delivered."""
    if not finding.paths:
        return ""
    commits, paths = state.committed(), set(finding.paths)
    suspects = [subtask for subtask in commits if not paths.isdisjoint(subtask.changed)] or commits
    return suspects[0].id if suspects else ""


def _version(trees: Trees, tree: str, path: str) -> str:
    entry = trees.entry(tree, path)
    return f"{entry.mode} {entry.blob}" if entry else ""
