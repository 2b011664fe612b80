"""Which changed files an ignored build is likely to be made from, and how the project makes it again."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sandbox.workspace.view import View

_NATIVE = re.compile(r".*\.(so(\.\d+)*|pyd|dylib|node|a|wasm|exe)|(.*/)?(bin|build|out|target)/(.*/)?[^./]+")
_NATIVE_SOURCE = re.compile(
    r".*\.(c|h|cc|cpp|cxx|hh|hpp|pyx|pxd|pxi|rs|go|zig|f|f90|cu)"
    r"|(.*/)?(Cargo\.(toml|lock)|CMakeLists\.txt|meson\.build|binding\.gyp)"
)
_BUNDLE = re.compile(
    r"(.*/)?(dist|build|lib|out|bin|es|esm|cjs|umd|compiled)[^/]*/.*\.([cm]?js|d\.[cm]?ts|css|map)"
)
_SCRIPT_SOURCE = re.compile(r".*\.([cm]?[jt]sx?|vue|svelte|s?css)|(.*/)?tsconfig[^/]*\.json")
_JVM, _JVM_SOURCE = (".jar", ".class"), (".java", ".kt", ".scala")
_TEST = re.compile(r"(^|/)(tests?|__tests__|spec|docs?|examples?)/|[._](test|spec)\.\w+$")
_NOT_BUILT = re.compile(r"\.(egg|dist)-info/|(^|/)_*(scm_)?version_*\.pyi?$|Cargo\.lock$")
_BUILD_SCRIPTS = ("build", "compile", "pretest", "prepare")


@dataclass(frozen=True)
class Build:
    """What one command makes."""

    script: str  # empty if the project does not say how
    outputs: tuple[str, ...]  # the files and folders that it writes
    stale: dict[str, str]  # each file that we have of it, with one changed source
    sources: frozenset[str]


def stale_builds(view: View, built: Iterable[str], changed: Iterable[str]) -> list[Build]:
    """In an order in which they can be made."""
    sources = [path for path in changed if not _TEST.search(path)]
    finder = _Finder(view, sources)
    groups: dict[tuple[int, str], dict[str, list[str]]] = {}
    for path in built:
        made_from = [] if _NOT_BUILT.search(path) else finder.sources_of(path)
        if made_from:
            groups.setdefault((finder.rank(path), finder.script_for(path)), {})[path] = made_from
    return [
        Build(
            script,
            tuple(dict.fromkeys(map(finder.output_of, files))),
            {path: made_from[0] for path, made_from in files.items()},
            frozenset(source for made_from in files.values() for source in made_from),
        )
        for (_, script), files in sorted(groups.items())
    ]


def stem_of(path: str) -> str:
    return re.sub(r"_pb2(_grpc)?$", "", posixpath.basename(path).partition(".")[0])


@dataclass(frozen=True)
class _Package:
    name: str
    uses: set[str]
    scripts: set[str]


class _Finder:
    def __init__(self, view: View, sources: list[str]) -> None:
        self._view = view
        self._native = [path for path in sources if _NATIVE_SOURCE.fullmatch(path)]
        self._jvm = [path for path in sources if path.endswith(_JVM_SOURCE)]
        self._by_stem: dict[str, list[str]] = {}
        self._by_package: dict[str | None, list[str]] = {}
        self._packages: dict[str, _Package] = {}
        for path in sources:
            self._by_stem.setdefault(stem_of(path), []).append(path)
            if _SCRIPT_SOURCE.fullmatch(path):
                self._by_package.setdefault(self._above(path, "package.json"), []).append(path)

    def sources_of(self, path: str) -> list[str]:
        namesakes = [source for source in self._by_stem.get(stem_of(path), []) if stem_of(path)]
        if path.endswith(".mo"):
            return [source for source in namesakes if source == f"{path[:-3]}.po"]
        if _NATIVE.fullmatch(path):
            # Cython and mypyc also compile plain Python, and the result is imported in its place.
            beside = [source for source in namesakes if posixpath.dirname(source) == posixpath.dirname(path)]
            return beside + self._native
        if _BUNDLE.fullmatch(path):
            package = self._above(path, "package.json")
            changed = [package, *self._changed_dependencies(package)]
            return [source for folder in changed for source in self._by_package.get(folder, [])]
        return self._jvm if path.endswith(_JVM) else namesakes

    def rank(self, path: str) -> int:
        """A package is built after those that it uses."""
        return len(self._changed_dependencies(self._above(path, "package.json")))

    def script_for(self, path: str) -> str:
        for folder in _folders_above(path):
            script = self._script_in(folder, path.removeprefix(folder))
            if script:
                return f"cd {shlex.quote(f'./{folder}')} && {script}" if folder else script
        return ""

    def output_of(self, path: str) -> str:
        """A bundler's whole folder, since the names in it change with the sources."""
        if _BUNDLE.fullmatch(path):
            ignored = [folder for folder in _folders_above(path) if not self._view.listing(folder)]
            return ignored[-1].rstrip("/") if ignored else path
        return path

    def _script_in(self, folder: str, path: str) -> str:
        if path.endswith(".mo"):
            return f"msgfmt -o {shlex.quote(f'./{path}')} {shlex.quote(f'./{path[:-3]}.po')}"
        is_extension = path.endswith((".so", ".pyd"))
        if is_extension and re.search("ext_modules|rust_extensions", self._view.text(f"{folder}setup.py")):
            return "python setup.py -q build_ext --inplace --force"
        makefile = self._view.text(f"{folder}Makefile")
        if re.search(rf"^([^\t#:\n]* )?{re.escape(path)}( [^:\n]*)?:", makefile, re.MULTILINE):
            return f"make {shlex.quote(path)}"
        scripts = self._package(folder).scripts
        named = next((name for name in _BUILD_SCRIPTS if name in scripts), None)
        if named and not is_extension:
            return f"npm run {named}"
        return "make build" if re.search(r"^build *:", makefile, re.MULTILINE) else ""

    def _changed_dependencies(self, package: str | None) -> list[str]:
        """The other packages of a workspace that this one uses, and may have bundled."""
        uses = self._package(package or "").uses
        others = (folder for folder in self._by_package if folder and folder != package)
        return [folder for folder in others if self._package(folder).name in uses]

    def _package(self, folder: str) -> _Package:
        if folder not in self._packages:
            try:
                found = json.loads(self._view.text(f"{folder}package.json"))
                uses = {*found.get("dependencies", ()), *found.get("devDependencies", ())}
                self._packages[folder] = _Package(str(found.get("name")), uses, set(found.get("scripts", ())))
            except (ValueError, AttributeError, TypeError, RecursionError):
                self._packages[folder] = _Package("", set(), set())
        return self._packages[folder]

    def _above(self, path: str, name: str) -> str | None:
        return next((folder for folder in _folders_above(path) if self._view.has(folder + name)), None)


def _folders_above(path: str) -> Iterator[str]:
    """Nearest first, each with its final slash."""
    while path:
        path = posixpath.dirname(path)
        yield f"{path}/" if path else ""
