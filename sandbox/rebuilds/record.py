"""The stale builds that each tree's checks ran on."""

from collections.abc import Mapping

from sandbox.api import Outcome


class StaleBuilds:
    def __init__(self) -> None:
        self._by_tree: dict[str, Mapping[str, str]] = {}

    def note(self, tree: str, outcome: Outcome) -> None:
        """A build that any of the checks makes again is theirs to keep fresh."""
        known = self._by_tree.get(tree, outcome.stale_builds)
        self._by_tree[tree] = {path: source for path, source in known.items() if path in outcome.stale_builds}

    def of(self, tree: str) -> Mapping[str, str]:
        return self._by_tree.get(tree, {})
