"""The tests that a change can affect. It is a short cut that may miss: "done" always takes the whole suite."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from agents.languages import source
from agents.languages.files import Files, extension, folders_above
from agents.languages.protocol import Import
from agents.languages.registry import is_outlined, is_test_file, language_of
from core.baseline import Baseline, Selection
from core.results import TestId
from core.trees import SUBMODULE, Trees

# These decide how everything is built or run.
_SETTINGS = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|(tox|\.?pytest)\.ini|noxfile\.py|requirements.*\.txt|package\.json|.*\.lock"
    r"|.*-lock\.(json|yaml)|[jt]sconfig.*\.json|.*\.(config|setup)\.[cm]?[jt]s|\.(babel|mocha)rc.*|go\.(mod|sum|work)"
    r"|Cargo\.toml|build\.rs|pom\.xml|.*\.gradle(\.kts)?|Makefile|oxherd\.toml"
)
_STANDS_FOR_ITS_FOLDER = ("__init__", "__main__", "index", "mod", "lib", "main")
_NAMES_WITHOUT_IMPORTS = ("java", "rs")  # a class of the same package, or a path such as `crate::fees::total`
_NEAREST_FILES = 2

Use = tuple[str, str]  # a file, and the name that is taken from it; empty for all of it


@dataclass(frozen=True)
class _Facts:
    imports: tuple[Import, ...] = ()
    words: frozenset[str] = frozenset()
    has_tests: bool = False
    defines: frozenset[str] = frozenset()


class Impact:
    """What it reads from each file is kept, so one object should serve a whole run."""

    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._facts = lru_cache(maxsize=100_000)(self._read)

    def affected(self, baseline: Baseline, since: str, tree: str) -> Selection | None:
        """None when every test may be affected. It blocks, so it belongs in a thread."""
        changed = {change.path for change in self._trees.changes(since, tree)}
        if any(_SETTINGS.fullmatch(posixpath.basename(path)) for path in changed):
            return None
        tests = {result.test.file for result in baseline.results}
        if "" in tests:
            return None
        edited = (change.path for change in self._trees.changes(baseline.tree, tree))
        tests |= {path for path in edited if is_test_file(path) and self.facts(tree, path).has_tests}
        graph = _Graph(self, tree, since, tests)
        chosen = {test for path in changed for test in graph.tests_of(path)}
        return Selection(frozenset(chosen))

    def nearest(self, tests: Collection[str], since: str, tree: str) -> Selection:
        """For each changed file, the few `tests` likeliest to show a slip in it. It blocks too."""
        chosen: set[str] = set()
        for change in self._trees.changes(since, tree):
            closeness = {test: self._closeness(test, change.path, since, tree) for test in tests}
            ranked = sorted(closeness, key=lambda test: (closeness[test], test), reverse=True)
            chosen.update(test for test in ranked[:_NEAREST_FILES] if any(closeness[test]))
        return Selection(frozenset(chosen))

    def likeliest_causes(self, failed: Collection[TestId], trees: Sequence[str]) -> dict[TestId, int]:
        """For each test that is near any step from one of `trees` to the next, the nearest step."""
        best: dict[str, tuple[tuple[bool, int], int]] = {}
        for step, (since, tree) in enumerate(pairwise(trees)):
            for change in self._trees.changes(since, tree):
                for file in {test.file for test in failed}:
                    closeness = self._closeness(file, change.path, since, tree)
                    if any(closeness) and (file not in best or closeness > best[file][0]):
                        best[file] = closeness, step
        return {test: best[test.file][1] for test in failed if test.file in best}

    def _closeness(self, test: str, path: str, since: str, tree: str) -> tuple[bool, int]:
        """Whether the file of tests is named after `path`, and how many of its definitions it mentions."""
        defined = self.facts(since, path).defines | self.facts(tree, path).defines
        is_namesake = test == path or _subject_of(test) == _name_of(path).lower()
        return is_namesake, len(defined & self.facts(tree, test).words)

    def facts(self, tree: str, path: str) -> _Facts:
        entry = self._trees.entry(tree, path)
        if not entry or entry.mode == SUBMODULE or not is_outlined(path):
            return _Facts()
        return self._facts(entry.blob, extension(path))

    def files(self, tree: str, since: str) -> Files:
        """With the files that are gone, so that a stale import of one still leads somewhere."""
        entries = {**self._trees.entries(since), **self._trees.entries(tree)}
        return Files(entries, lambda path: self._trees.blob(entries[path].blob))

    def _read(self, blob: str, ending: str) -> _Facts:
        text = self._trees.blob(blob).decode("utf-8-sig", "replace")
        parsed = source.parse(f"file.{ending}", text)
        if not parsed:
            return _Facts()
        # An import holds its statement, and through it the whole syntax tree, which is far too big to keep.
        nothing = source.Source(parsed.language, "").root
        imports = tuple(replace(each, node=nothing) for each in parsed.imports)
        words = re.findall(r"[\w-]+", text) + re.findall(r"\w+", text)
        defines = frozenset(each.name for each in parsed.definitions if not each.parent)
        return _Facts(imports, frozenset(map(sys.intern, words)), bool(parsed.tests), defines)


class _Graph:
    """Who uses whom, among the files that the tests lead to."""

    def __init__(self, impact: Impact, tree: str, since: str, tests: set[str]) -> None:
        self._impact, self._tree, self._tests = impact, tree, tests
        self._files = impact.files(tree, since)
        self._users: defaultdict[Use, set[Use]] = defaultdict(set)
        self._uses_of_file: defaultdict[str, set[Use]] = defaultdict(set)
        self._fixtures = set(self._files.named("conftest.py"))
        waiting = [(path, "") for path in tests | self._fixtures]
        while waiting:
            use = waiting.pop()
            if use in self._uses_of_file[use[0]]:
                continue
            self._uses_of_file[use[0]].add(use)
            for used in self._used_by(*use):
                self._users[used].add(use)
                waiting.append(used)

    def tests_of(self, path: str) -> set[str]:
        """By imports first. Failing that by who names it, and then by the fixtures or the folder that it is in."""
        reached = self._reaching([path])
        if not reached & self._tests:
            name = _name_of(path)
            naming = [each for each in self._uses_of_file if name in self._facts(each).words]
            reached |= self._reaching(naming)
        found = reached & self._tests
        if not found or path in self._fixtures:
            folders = {posixpath.dirname(each) for each in reached & self._fixtures}
            found |= {test for test in self._tests if folders.intersection(folders_above(test))}
        if not found and (is_test_file(path) or path.endswith("__init__.py")):
            return self._tests_near(path)
        return found

    def _reaching(self, paths: Iterable[str]) -> set[str]:
        waiting = [use for path in paths for use in self._uses_of_file.get(path, ())]
        seen = set(waiting)
        while waiting:
            fresh = self._users[waiting.pop()] - seen
            seen |= fresh
            waiting += fresh
        return {path for path, _ in seen}

    def _tests_near(self, path: str) -> set[str]:
        for folder in folders_above(path):
            found = {test for test in self._tests if folder in folders_above(test)}
            if found:
                return found
        return set()

    def _used_by(self, path: str, name: str) -> list[Use]:
        language, facts = language_of(path), self._facts(path)
        if not language:
            return []
        # A package's front file often passes on every module. A name taken from it leads to only one.
        passed_on = [each for each in facts.imports if name and name in (each.alias, each.exported_as)]
        used = []
        for imported in passed_on or facts.imports:
            target = language.resolve(path, imported, self._files)
            if target:
                used += [(each, self._narrowed(each, target.name)) for each in target.paths]
        siblings = self._files.inside(posixpath.dirname(path))
        if extension(path) == "go":
            used += [
                (each, "") for each in siblings if each.endswith(".go") and not each.endswith("_test.go")
            ]
        if extension(path) in _NAMES_WITHOUT_IMPORTS:
            used += [
                (each, "") for word in facts.words for each in self._files.named(f"{word}.{extension(path)}")
            ]
        return used

    def _narrowed(self, path: str, name: str) -> str:
        return (
            name if any(name in (each.alias, each.exported_as) for each in self._facts(path).imports) else ""
        )

    def _facts(self, path: str) -> _Facts:
        return self._impact.facts(self._tree, path)


def _name_of(path: str) -> str:
    """The word by which other code would name it."""
    folder, name = posixpath.split(path)
    stem = name.lstrip(".").partition(".")[0]
    return posixpath.basename(folder) if stem in _STANDS_FOR_ITS_FOLDER and folder else stem


def _subject_of(test: str) -> str:
    """What a file of tests is named after: `cart` for test_cart.py, cart.spec.ts and CartTest.java."""
    return re.sub(r"^tests?_|_?tests?$", "", _name_of(test).lower())
