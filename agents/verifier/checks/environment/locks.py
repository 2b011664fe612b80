"""A lock file must agree with its manifests, or the next install gets other packages than the tests had."""

from collections.abc import Iterable

from agents.verifier.brief import Stage
from agents.verifier.change import TreeChange
from agents.verifier.checks.protocol import Case
from core.verdict import Finding
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS, Manifests
from sandbox.locking.relock import Relocked, manifests_of, relock

_SHOWN_PATCH = 3000


class FreshLocks:
    title = "lock files agree with their manifests"
    stages: tuple[Stage, ...] = ("subtask", "landing", "final")
    needs_runs = False

    def __init__(self) -> None:
        self._fresh: list[dict[str, str]] = []  # the manifests and lock files that were seen to agree

    async def find(self, case: Case) -> Iterable[Finding]:
        change = case.whole if case.brief.stage == "final" else case.change
        edited = tuple(file.path for file in change.files if file.path in MANIFESTS_AND_LOCKS)
        if not edited:
            return []
        before, after = (manifests_of(case.trees, tree, case.project) for tree in (change.old, change.new))
        findings = _new_formats(before, after)
        if after.blobs not in self._fresh:
            findings += await self._stale(case, change, edited, before, after)
        return findings

    async def _stale(
        self, case: Case, change: TreeChange, edited: tuple[str, ...], before: Manifests, after: Manifests
    ) -> list[Finding]:
        result = await relock(case.sandbox, case.trees, case.project, change.old, change.new, only_check=True)
        if result.problem:
            return [_unchecked(result, edited, before, after)]
        stale = [file.path for file in case.trees.changes(change.new, result.tree)]
        if not stale:
            self._fresh.append(after.blobs)
            return []
        patch = case.trees.patch(change.new, result.tree)[:_SHOWN_PATCH]
        commands = " and ".join(f"`{script}`" for script, _ in result.ran)
        heading = f"These lock files are stale, since {commands} changes them:"
        return [Finding("lock file", path, "refuse", path, heading, patch) for path in stale]


def _unchecked(result: Relocked, edited: tuple[str, ...], before: Manifests, after: Manifests) -> Finding:
    """The command may have failed for want of a network, so only a lock file that was left behind is refused."""
    stale = after.stale_since(before)
    followed = [lock for lock in stale if lock.path in edited and lock.name != lock.manager.manifest]
    if not stale or followed != stale:
        return Finding("lock file", "", "refuse", result.problem, witness=result.output)
    is_alone = {lock.path for lock in stale}.issuperset(edited)
    if is_alone and all(after.pins_the_same(lock, before) for lock in stale):
        text = f"An edit to {', '.join(edited)} could not be checked, but it changes no outside package."
        return Finding("lock file", "", "note", text, weakens=True)
    text = f"An edited lock file could not be checked. {result.problem}"
    return Finding("lock file", "", "hold", text, witness=result.output, paths=edited)


def _new_formats(before: Manifests, after: Manifests) -> list[Finding]:
    findings = []
    for lock, old, new in after.formats_changed_since(before):
        text = (
            f"{lock.path} went from format {old} to {new}, which an older version of its package manager may "
            "not read. See which version CI, images and instructions install."
        )
        findings.append(Finding("lock format", lock.path, "note", text, weakens=True))
    return findings
