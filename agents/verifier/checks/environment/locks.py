"""A lock file must agree with its manifests, or the next install gets other packages than the tests had."""

from collections.abc import Iterable

from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from core.verdict import Finding
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS
from sandbox.locking.relock import manifests_of, relock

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
        manifests = manifests_of(case.trees, change.new, case.project)
        if manifests.blobs in self._fresh:
            return []
        result = await relock(case.sandbox, case.trees, case.project, change.old, change.new, only_check=True)
        locks = {lock.path for lock in manifests.locks if lock.name != lock.manager.manifest}
        if result.problem and locks.issuperset(edited):
            # No manifest has changed, so nothing shows that they are stale.
            text = f"An edited lock file could not be checked. {result.problem}"
            return [Finding("lock file", "", "hold", text, witness=result.output, paths=edited)]
        if result.problem:
            return [Finding("lock file", "", "refuse", result.problem, witness=result.output)]
        stale = [file.path for file in case.trees.changes(change.new, result.tree)]
        if not stale:
            self._fresh.append(manifests.blobs)
            return []
        patch = case.trees.patch(change.new, result.tree)[:_SHOWN_PATCH]
        commands = " and ".join(f"`{script}`" for script, _ in result.ran)
        heading = f"These lock files are stale, since {commands} changes them:"
        return [Finding("lock file", path, "refuse", path, heading, patch) for path in stale]
