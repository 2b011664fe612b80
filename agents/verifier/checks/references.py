"""At the end of a run: what still points at files, modules and names that are gone."""

import asyncio
import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from agents.verifier.brief import Stage
from agents.verifier.change import TreeChange, is_code, is_file, names_defined
from agents.verifier.checks.protocol import Case
from agents.verifier.findings import Findings
from agents.verifier.guarded import is_test_file
from agents.verifier.modules import idle_lines, imports_of, module_names, top_level_names
from agents.verifier.text import listed
from core.globs import Globs
from core.search import Match
from core.trees import Entry, Trees, looks_binary

_PROSE = re.compile(
    r"\.(md|mdx|rst|txt|adoc|html|po|pot|log|lock|patch|diff|snap|map|svg|ipynb)$|ignore$|\.egg-info/"
    r"|(^|/)(CHANGE|HISTORY|NEWS|RELEASE|README|AUTHORS|CODEOWNERS)[^/.]*$|(^|/)(?i:change(s|log)[^/]*)/"
)
_COMMENT = re.compile(r"(^|\s)(#|//|/\*)|^\s*\*")
_EXPECTS_ABSENCE = re.compile(r"\bnot\b|[a-z]Not|False|false|[rR]aises|throws|None|!")
_NOT_A_MODULE = re.compile(
    r"(?i)logger|sys\.modules|\.(db|log|json|ya?ml|ini|cfg|conf|toml|csv|html|sql|env)$"
)
_TOKEN = re.compile(r"[\w@./-]+")
_IMPLIED_ENDINGS = (
    "",
    ".js",
    ".ts",
    ".jsx",
    ".tsx",
    ".cjs",
    ".mjs",
    ".json",
    ".rb",
    "/index.js",
    "/index.ts",
)
_EXPORT = re.compile(
    rb"^export (?:default |async )*(?:function\*?|class|const|let|type|interface) (\w+)", re.M
)
_MOST_BYTES, _LONGEST_LINE, _FEW_WORDS = 2_000_000, 2000, 50


class NothingRefersToWhatIsGone:
    title = "nothing refers to what is gone"
    stages: tuple[Stage, ...] = ("final",)
    needs_runs = False

    async def find(self, case: Case) -> Findings:
        return await asyncio.to_thread(lambda: References(case.whole, case.denied).check())


class References:
    def __init__(self, change: TreeChange, denied: Globs) -> None:
        self.change, self.trees, self.denied = change, change.trees, denied
        self.gone = {file.path for file in change.files if not file.new}
        self.broken: dict[str, str] = {}
        self.mentions: list[str] = []

    def check(self) -> Findings:
        found = Findings()
        modules = self._vanished_modules()
        names = self._vanished_names(found)
        stems = {_longest_word(_stem(path)) for path in self.gone}
        lost = {name.encode() for module in names.values() for name in module}
        homes = {module.rpartition(".")[2].encode() for module in names}
        for path, entry in self.trees.entries(self.change.new).items() if stems or lost else ():
            content = self.trees.blob(entry.blob) if is_file(entry) and path not in self.denied else b""
            if len(content) > _MOST_BYTES or looks_binary(content):
                continue
            mentioned = _words_in(content, stems)
            if path.endswith(".py") and (mentioned or _may_import(content, homes, lost)):
                self._check_imports(path, entry, modules, names)
            for number, line in enumerate(content.splitlines() if mentioned else (), 1):
                if len(line) < _LONGEST_LINE and _words_in(line, mentioned):
                    self._check_line(Match(path, number, line.decode(errors="replace")), modules)
        found.refuse_each("reference", "These still refer to what the change moved or removed:", self.broken)
        if self.mentions:
            found.note(
                "old file names",
                "",
                f"Old names of files are still mentioned in {listed(self.mentions, 20, ', ')}",
            )
        return found

    def _vanished_modules(self) -> dict[str, str]:
        """Each name that can no longer be imported, with the path that it had."""
        old = {path: module_names(self.trees, self.change.old, path) for path in self.gone}
        if not any(old.values()):
            return {}
        paths = [path for path in self.trees.entries(self.change.new) if path.endswith((".py", ".pyx"))]
        stems = {_stem(path) for path in self.gone}
        kept = {
            ".".join(name.split(".")[:length])
            for path in paths
            if not stems.isdisjoint(path.rpartition(".")[0].split("/"))
            for name in module_names(self.trees, self.change.new, path.removesuffix("x"))
            for length in range(1, name.count(".") + 2)
        }
        kept |= sys.stdlib_module_names
        return {name: path for path, names in old.items() for name in names if name not in kept}

    def _vanished_names(self, found: Findings) -> dict[str, set[str]]:
        """The top-level names that each module lost. Public ones are noted."""
        lost: dict[str, set[str]] = {}
        for file in self.change.files:
            old = self.change.before(file)
            if not old or not is_file(old) or file.path in self.change.moves or file.path in self.denied:
                continue
            if (
                file.new
                and is_file(file.new)
                and not _may_have_lost_names(self.trees, file.path, old, file.new)
            ):
                continue
            was, now = (
                self.trees.blob(old.blob),
                self.trees.blob(file.new.blob) if file.new and is_file(file.new) else b"",
            )
            if file.path.endswith(".py"):
                before, after = top_level_names(was, file.path), top_level_names(now, file.path)
                if before is None or after is None or after.open_ended:
                    continue
                public = before.public - after.bound - after.public
                public -= {name for name in public if "." in name and name.split(".")[0] not in after.public}
                if file.new and (names := before.bound - after.bound):
                    lost |= dict.fromkeys(module_names(self.trees, self.change.new, file.path), names)
            else:
                public = {n.decode() for n in _EXPORT.findall(was) if not re.search(rb"\b%b\b" % n, now)}
            if public and is_code(file.path) and not is_test_file(file.path):
                found.note(
                    "public names gone",
                    file.path,
                    f"Public names gone from {file.path}: {listed(sorted(public), 20, ', ')}",
                )
        return lost

    def _check_imports(
        self, path: str, entry: Entry, modules: dict[str, str], names: dict[str, set[str]]
    ) -> None:
        own = module_names(self.trees, self.change.new, path)
        for line, module, name in imports_of(self.trees.blob(entry.blob), path, own[0] if own else ""):
            if vanished := next(_within(f"{module}.{name}" if name else module, modules), None):
                if vanished == f"{module}.{name}" and self._defines(modules[vanished], name):
                    continue
                if "." in vanished or _can_see(path, modules[vanished]):
                    self._break(path, line, modules[vanished], f"imports {vanished}")
            elif name in names.get(module, ()) and not self._is_submodule(module, name):
                self.broken[f"{path}:{module}.{name}"] = (
                    f"{path}:{line}: imports {name} from {module}, which no longer has it"
                )

    def _defines(self, old_module: str, name: str) -> bool:
        """Whether the package around a vanished module still offers its name."""
        folder = posixpath.dirname(old_module.removesuffix("/__init__.py"))
        entry = self.trees.entry(self.change.new, posixpath.join(folder, "__init__.py"))
        names = top_level_names(self.trees.blob(entry.blob), "__init__.py") if entry else None
        return bool(names and (names.open_ended or name in names.bound))

    def _is_submodule(self, module: str, name: str) -> bool:
        stem = f"/{module.replace('.', '/')}/{name}"
        return any(
            f"{stem}/" in f"/{path.removesuffix('.py')}/" for path in self.trees.entries(self.change.new)
        )

    @cached_property
    def _file_names(self) -> set[str]:
        return {posixpath.basename(path) for path in self.trees.entries(self.change.new)}

    @cached_property
    def _vanished_file_names(self) -> dict[str, str]:
        names = {posixpath.basename(path): path for path in self.change.moves if is_code(path)}
        return {name: path for name, path in names.items() if name not in self._file_names}

    def _check_line(self, match: Match, modules: dict[str, str]) -> None:
        for token in _TOKEN.finditer(match.text):
            word, before = token[0].rstrip("."), match.text[: token.start()]
            if old := self._vanished_path(match.path, word):
                # A bare file name may be joined to another folder, and a deleted file may now be generated.
                clear = "/" in word or (is_code(old) and word not in self._file_names)
                clear = clear and (old in self.change.moves or is_code(old))
            elif old := self._vanished_file_names.get(word):
                clear = posixpath.basename(posixpath.dirname(old)) in _TOKEN.findall(before)
            elif (module := next(_within(word, modules), "")) and "." in module:
                old = modules[module]
                is_text = before.endswith(("'", '"')) or not is_code(match.path) or match.path.endswith(".sh")
                clear = is_text and not self._defines(old, module.rpartition(".")[2])
                clear = clear and not _NOT_A_MODULE.search(f"{before}{word}")
            else:
                continue
            expected = is_test_file(match.path) and _EXPECTS_ABSENCE.search(match.text)
            idle = expected or _PROSE.search(match.path) or _COMMENT.search(before)
            if clear and not idle and not self._is_idle_python(match):
                self._break(match.path, match.line, old, f"names {word}")
            elif f"{match.path}:{old}" not in self.broken:
                self.mentions.append(f"{match.path}:{match.line} ({word})")

    def _is_idle_python(self, match: Match) -> bool:
        entry = self.trees.entry(self.change.new, match.path)
        if not entry or not match.path.endswith(".py"):
            return False
        return match.line in idle_lines(self.trees.blob(entry.blob))

    def _vanished_path(self, referrer: str, word: str) -> str | None:
        if "/" not in word and "." not in word:
            return None
        folders = [posixpath.dirname(referrer)]
        if not (word.startswith(".") and re.search(r"\.[cm]?[jt]sx?$", referrer)):
            folders.append("")
        endings = _IMPLIED_ENDINGS if "/" in word else ("",)
        paths = [posixpath.normpath(posixpath.join(f, word)) + end for f in folders for end in endings]
        old = next((path for path in paths if path in self.gone), None)
        if old is None:
            return None
        compiled_from = [re.sub(r"\.([cm]?)js(x?)$", r".\1ts\2", path) for path in paths]
        if any(self.trees.entry(self.change.new, path) for path in paths + compiled_from):
            return None
        is_folder = not word.endswith(PurePosixPath(old).suffix) and not word.startswith(".")
        if is_folder and any(p.startswith(f"{word}/") for p in self.trees.entries(self.change.new)):
            return None
        return old

    def _break(self, path: str, line: int, old: str, what: str) -> None:
        fate = f"is now {self.change.moves[old]}" if old in self.change.moves else "is deleted"
        self.broken.setdefault(f"{path}:{old}", f"{path}:{line}: {what}, but {old} {fate}")


def _may_have_lost_names(trees: Trees, path: str, old: Entry, new: Entry) -> bool:
    """Spares parsing the many files that only use names. Those that pass names on are always parsed."""
    had = names_defined(trees, old.blob)
    return not had or path.endswith("__init__.py") or not had <= names_defined(trees, new.blob)


def _stem(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index") and file.parent.name else file.stem


def _longest_word(stem: str) -> bytes:
    return max(re.split(rb"\W", stem.encode(errors="replace")), key=len)


def _words_in(content: bytes, words: set[bytes]) -> set[bytes]:
    """A sieve: it may let through a word that is only part of a longer one."""
    if len(words) < _FEW_WORDS:
        return {word for word in words if word in content}
    return words.intersection([b"", *re.findall(rb"\w+", content)])


def _may_import(content: bytes, modules: set[bytes], names: set[bytes]) -> bool:
    return bool(_words_in(content, names)) and (b". import" in content or bool(_words_in(content, modules)))


def _within(dotted: str, modules: dict[str, str]) -> Iterator[str]:
    parts = dotted.split(".")
    return (name for end in range(len(parts), 0, -1) if (name := ".".join(parts[:end])) in modules)


def _can_see(importer: str, module: str) -> bool:
    """A one-word import may be of an installed package, unless the old module stood where Python looks."""
    return posixpath.dirname(module.removesuffix("/__init__.py")) in ("", "src", posixpath.dirname(importer))
