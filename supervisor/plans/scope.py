"""Which files each subtask of a plan owns."""

from dataclasses import dataclass

from agents.languages.registry import is_code
from core.globs import Globs, is_literal
from core.listing import in_a_row
from core.plan import Absent, Each, Plan
from core.search import files_matching, search
from core.trees import SUBMODULE, SYMLINK, Trees

_SHOWN_FILES = 15


@dataclass(frozen=True)
class Scope:
    trees: Trees
    tree: str
    denied: Globs

    def matches(self, each: Each) -> list[str]:
        excluded = Globs(each.exclude)
        found = files_matching(self.trees, self.tree, each.glob, self.denied)
        files = [
            (p, entry)
            for p, entry in found.items()
            if p not in excluded and entry.mode not in (SYMLINK, SUBMODULE)
        ]
        if each.contains:
            return sorted({match.path for match in search(self.trees, files, each.contains, is_code)})
        return sorted(path for path, _ in files)

    def owned(self, plan: Plan) -> dict[str, list[str]]:
        """Files that exist, and those that the plan names before they do."""
        named = [path for subtask in plan.subtasks for path in subtask.files if is_literal(path)]
        to_come = [path for path in named if not self.trees.entry(self.tree, path)]
        owned = {}
        for subtask in plan.subtasks:
            existing = list(files_matching(self.trees, self.tree, subtask.files, self.denied))
            wide = [
                path
                for path in subtask.files
                if not is_literal(path) or self.trees.is_folder(self.tree, path)
            ]
            own = [*subtask.files, *existing, *(Globs(wide).select(to_come) if wide else [])]
            owned[subtask.id] = self.matches(subtask.each) if subtask.each else list(dict.fromkeys(own))
        return owned

    def unowned_matches(self, plan: Plan, owned: dict[str, list[str]]) -> list[str]:
        """A warning for each `absent` check that matches in a file which no subtask will change."""
        if any(not subtask.files and not subtask.each for subtask in plan.subtasks):
            return []
        covered = {path for paths in owned.values() for path in paths}
        warnings = []
        for check in plan.done:
            if isinstance(check, Absent):
                within = Each(glob=check.within or ["."], exclude=check.excluding, contains=check.absent)
                left = [path for path in self.matches(within) if path not in covered]
                if left:
                    warnings.append(
                        f"{check.absent} matches in files that no subtask owns: {in_a_row(left, _SHOWN_FILES)}"
                    )
        return warnings
