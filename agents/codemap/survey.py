"""One pass over a repository for what a goal names: its files, its words, and who imports whom."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from agents.codemap.imports import Imports
from agents.codemap.sources import folder_of, read_source
from agents.codemap.words import identifiers, plain_words
from agents.languages.files import extension
from agents.languages.registry import is_outlined, language_of
from agents.languages.source import is_minified
from core.trees import Entry, Trees

_MOST_WORDS, _MOST_TERMS, _MOST_GUESSES = 60, 16, 5
_MOST_NAMESAKES = 3
_KEPT_BYTES = 32_000_000
_WORD_BEFORE = re.compile(rb"\w*\Z")


@dataclass
class Term:
    """A name to look for. A plain one is an ordinary word that the repository defines or imports."""

    word: str
    plain: bool
    counts: dict[str, int] = field(default_factory=dict)
    longer: Counter[str] = field(default_factory=Counter)


class Survey:
    def __init__(self, trees: Trees, files: Mapping[str, Entry], goal: str) -> None:
        self.trees, self.files = trees, files
        self.lines: dict[str, int] = {}
        self.sizes: dict[str, int] = {}
        self.importers: dict[str, set[str]] = defaultdict(set)
        self.definers: dict[str, set[str]] = defaultdict(set)
        self.named_files: dict[str, None] = {}
        self.named_folders: dict[str, None] = {}
        self.plain = plain_words(goal)[:_MOST_WORDS]
        self._libraries: set[str] = set()
        self._kept: dict[str, bytes] = {}
        self._imports = Imports(trees, files)
        self._by_ending = _by_ending(files)
        words = [*identifiers(goal)[:_MOST_WORDS], *self._unusual_paths(goal)]
        sought = list(dict.fromkeys(term for word in words for term in self._interpret(word)))
        self._read_all(sought + self.plain)
        self._choose_terms(sought)

    def content(self, path: str) -> bytes:
        return self._kept[path] if path in self._kept else read_source(self.trees, path, self.files[path])

    def in_named_folder(self, path: str) -> bool:
        """Whether it lies in a folder that the goal names."""
        return path.startswith(tuple(self.named_folders))

    def is_generated(self, path: str) -> bool:
        return is_minified(self.sizes[path], self.lines[path])

    def _unusual_paths(self, goal: str) -> list[str]:
        """Names with spaces or Chinese in them have no edges in a sentence, so the tree supplies them."""
        odd = (name for name in self._by_ending if not name.isascii() or " " in name)
        return [name for name in odd if name in goal and ("." in name or "/" in name)]

    def _interpret(self, word: str) -> Iterator[str]:
        """Notes the files and folders that a word names, and yields what to search the text for."""
        word = word.removeprefix("./")
        folder = word.rstrip("/") + "/"
        paths = self._named(word) if word != folder else []
        folders = self._named(folder) if "/" in word else []
        if paths:
            self.named_files.update(dict.fromkeys(paths))
            stem = word.rpartition("/")[2].rpartition(".")[0]
            if is_outlined(word) and identifiers(stem) and not stem.startswith("__"):
                yield stem
        elif folders:
            self.named_folders.update(dict.fromkeys(folders))
            yield folder
        elif "/" in word and not extension(word) and all(part[:1].isupper() for part in word.split("/")):
            yield from word.split("/")
        elif is_outlined(word) or "/" in word or word in self._by_ending:
            yield word
        else:
            yield from self._qualified(word)

    def _named(self, ending: str) -> list[str]:
        found = self._by_ending.get(ending, [])
        if ending in found:
            return [ending]
        return found if len(found) <= _MOST_NAMESAKES else []

    def _qualified(self, word: str) -> Iterator[str]:
        """`pkg.mod.Class.method` names a file and its members. `os.path` is sought as it stands."""
        parts = re.split(r"\.|::", word)
        for length in range(len(parts), 0, -1):
            module = "/".join(parts[:length])
            paths = [path for ending in ("py", "java", "rs") for path in self._named(f"{module}.{ending}")]
            if len(parts) > 1 and paths:
                self.named_files.update(dict.fromkeys(paths))
                yield from reversed(parts[length:] or [word])
                return
        yield word
        if len(parts) > 1 and parts[-2][:1].isupper() and len(parts[-1]) > 3:
            yield parts[-1]

    def _choose_terms(self, sought: list[str]) -> None:
        plain = [Term(word, True) for word in self.plain if word not in sought]
        known = [term for term in plain if term.word in self.definers or term.word in self._libraries]
        terms = [Term(word, False) for word in sought] + known
        self.unsought = [term.word for term in terms[_MOST_TERMS:]]
        terms = self._counted(terms[:_MOST_TERMS])
        found = [term for term in terms if term.counts and not term.word.endswith("/")]
        if not found:  # the goal may be about a variable or a setting, which no keyword announces
            terms += [
                term for term in self._counted(plain[:_MOST_GUESSES]) if term.counts and term not in terms
            ]
        # Beside a real name, a lower-case word that some function happens to have is likely just prose.
        weak = [
            term for term in found if term.plain and term.word.islower() and term.word not in self._libraries
        ]
        self.weak = weak if len(weak) < len(found) else []
        self.terms = [term for term in terms if term not in self.weak]

    def _read_all(self, words: list[str]) -> None:
        names = b"|".join(re.escape(word.encode()) for word in words)
        room = _KEPT_BYTES
        for path in self.files:
            content = self.content(path)
            self.sizes[path] = len(content)
            self.lines[path] = content.count(b"\n") + (content[-1:] not in b"\n")
            if len(content) <= room:
                self._kept[path], room = content, room - len(content)
            language = language_of(path)
            if language is None or self.is_generated(path):
                continue
            imported = self._imports.of(path, content)
            for target in imported.paths:
                self.importers[target].add(path)
            for library in imported.libraries:
                self._libraries.update([re.split(r"[./:]", library)[0], *library.split("/")])
            # One pattern for each keyword: a literal start is what makes the scan fast.
            for keyword in language.keywords if words else ():
                for name in re.findall(rb"%b (%b)\b" % (re.escape(keyword.encode()), names), content):
                    self.definers[name.decode()].add(path)

    def _counted(self, terms: list[Term]) -> list[Term]:
        sought = [(t, t.word.encode(), re.compile(re.escape(t.word.encode()) + rb"\w*")) for t in terms]
        for path in self.files if terms else ():
            content = self.content(path)
            for term, word, pattern in sought:
                count = _whole_words(term, word, pattern, content) if word in content else 0
                if count:
                    term.counts[path] = count
        return terms


def _whole_words(term: Term, word: bytes, pattern: re.Pattern[bytes], content: bytes) -> int:
    count = 0
    for match in pattern.finditer(content):
        start = match.start()
        before = content[start - 1 : start]
        if (match[0] == word or word.endswith(b"/")) and not before.isalnum() and before != b"_":
            count += 1
        elif not term.plain and len(term.longer) < 50:
            prefix = _WORD_BEFORE.search(content, max(start - 40, 0), start)
            term.longer[((prefix[0] if prefix else b"") + match[0]).decode()[:80]] += 1
    return count


def _by_ending(files: Mapping[str, Entry]) -> dict[str, list[str]]:
    """Files and folders, under each way in which a goal might shorten their paths."""
    folders = {folder[: end + 1] for folder in set(map(folder_of, files)) for end in _slashes(folder)}
    found = defaultdict(list)
    for path in [*files, *sorted(folders)]:
        for slash in [-1, *_slashes(path[:-1])]:
            found[path[slash + 1 :]].append(path)
    return dict(found)


def _slashes(path: str) -> list[int]:
    return [match.start() for match in re.finditer("/", path)]
