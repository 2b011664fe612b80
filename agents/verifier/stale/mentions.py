"""Files and code that are named where no compiler looks: in configuration, scripts and strings."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from agents.languages.files import joined
from agents.languages.nodes import first_line, last_line
from agents.languages.protocol import Import
from agents.languages.registry import is_code, is_outlined, is_test_file
from agents.languages.source import Source
from agents.languages.uses import words_in
from agents.verifier.stale.dangling import dangling, may_be_generated
from agents.verifier.stale.imports import judge_chain
from agents.verifier.stale.losses import Losses, Stale

_PROSE = re.compile(
    r"\.(md|mdx|rst|txt|adoc|po|pot|log|patch|diff|snap|svg)$|ignore$|\.egg-info/"
    r"|(^|/)(CHANGE|HISTORY|NEWS|RELEASE|README|AUTHORS|CODEOWNERS)[^/.]*$|(^|/)(?i:change(s|log)[^/]*)/"
    r"|(^|/)docs?/.*\.html$"
)
_COMMENT = re.compile(r"(^|\s)(#|//(?!go:)|/\*|<!--)|^\s*\*")
_EXPECTS_ABSENCE = re.compile(r"\bnot\b|[a-z]Not|False|false|[rR]aises|throws|None|!")
_NOT_CODE = re.compile(
    r"(?i)logg(er|ing)|sys\.modules|\.(db|log|json|ya?ml|ini|cfg|conf|toml|csv|html|sql|env)$"
)
# A key of a package's `exports` is the name that users import, and only its value is a file.
_EXPORTED_AS = re.compile(r""""\./[\w/-]+"\s*:\s*(\{|"\./)""")
_TOKEN = re.compile(r"[\w@$./-]+(?::[A-Za-z_][\w.]*)?")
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
_BEFORE_CODE_IN_A_STRING = ("'", '"', "`", "-m ", "-X ", "=", "= ")
_LONGEST_LINE = 2_000

# What stands before a word that is certain to be loaded or run, and the files in which it means that.
_LOADED = (
    (r"\.py$", r"""\b(patch|setattr|import_module|__import__)\(\s*["']$"""),
    (r"(^|/)package\.json$", r""""(main|module|types|bin)"\s*:\s*"$"""),
    (r"^(Makefile|package\.json)$", r"""(^\t@?|": "|&& )(python3?( -m)?|node|bash|sh) $"""),
)


@dataclass(frozen=True)
class Mention:
    stale: Stale
    is_idle: bool  # it is prose, a comment or a look-alike, and so only worth a note


class Mentions:
    def __init__(self, losses: Losses) -> None:
        self._losses = losses
        self._new = losses.sides.new
        self._words = losses.words
        moved = [path for path in losses.sides.change.moves if is_code(path)]
        self._moved_by_name = {posixpath.basename(path): path for path in moved}
        self._languages = losses.sides.languages

    def found_in(self, path: str, text: str, source: Source | None) -> Iterator[Mention]:
        idle_lines = _idle_lines(source) if source else set()
        for number, line in enumerate(text.split("\n"), 1):
            if len(line) > _LONGEST_LINE or self._words.isdisjoint(words_in(line.replace("$", " "))):
                continue
            expects_absence = is_test_file(path) and bool(_EXPECTS_ABSENCE.search(line))
            is_idle = expects_absence or number in idle_lines or bool(_PROSE.search(path))
            for token in _TOKEN.finditer(line):
                mention = self._of_word(path, line, token)
                if mention:
                    yield Mention(replace(mention.stale, line=number), mention.is_idle or is_idle)

    def _of_word(self, path: str, line: str, token: re.Match[str]) -> Mention | None:
        word = token[0].rstrip(".")
        if self._words.isdisjoint(words_in(word.replace("$", " "))):
            return None
        before = line[: token.start()]
        is_loaded = _is_loaded(path, line, token.start())
        as_path = word.partition(":")[0]
        mention = self._of_file(path, as_path, before) or self._of_code(path, word, before, is_loaded)
        mention = mention or self._of_folder(path, as_path)
        if mention is None:
            return None
        stale = replace(mention.stale, is_certain=mention.stale.is_certain and is_loaded)
        is_idle = _COMMENT.search(before) or _EXPORTED_AS.match(line, max(token.start() - 1, 0))
        return Mention(stale, mention.is_idle or bool(is_idle))

    def _of_folder(self, path: str, word: str) -> Mention | None:
        """One word with no slash may mean anything. In code, so may a path such as a URL's."""
        candidates = [joined(posixpath.dirname(path), word), joined(word)]
        old = next((folder for folder in candidates if folder in self._losses.gone_folders), None)
        if "/" not in word or old is None:
            return None
        if any(self._new.trees.is_folder(self._new.tree, folder) for folder in candidates):
            return None
        is_idle = is_outlined(path) or may_be_generated(self._new, old)
        return Mention(Stale(path, 0, old, f"names {word}, but the folder {old} is gone", False), is_idle)

    def _of_file(self, path: str, word: str, before: str) -> Mention | None:
        moves = self._losses.sides.change.moves
        old = self._vanished_path(path, word)
        if old:
            # A bare file name may be joined to another folder, and a deleted file may now be generated.
            is_clear = "/" in word or (
                not self._new.files.named(word) and _means_that_file(path, before, old)
            )
            is_clear = is_clear and (old in moves or is_code(old))
        else:
            old = self._moved_by_name.get(posixpath.basename(word))
            if old is None or self._new.files.named(posixpath.basename(word)):
                return None
            is_clear = posixpath.basename(posixpath.dirname(old)) in words_in(before + word)
        text = f"names {word}, but {self._losses.fate_of(old)}"
        return Mention(Stale(path, 0, old, text, old in moves, old), not is_clear)

    def _of_code(self, path: str, word: str, before: str, is_loaded: bool) -> Mention | None:
        is_quoted = sum(map(before.count, "\"'`")) % 2 == 1
        if is_outlined(path) and not is_quoted:
            return None
        is_in_a_sentence = is_outlined(path) and not before.endswith(_BEFORE_CODE_IN_A_STRING)
        for language in self._languages:
            named = language.named_by(word)
            if named is None:
                continue
            module = Import(named.module, "", "")
            stale = judge_chain(self._losses, language, "", module, named.name.split("."))
            if stale is None and is_loaded and ":" in word and word not in self._losses.sides.old.text(path):
                stale = dangling(self._losses, language, "", named)
            if stale:
                stale = replace(stale, path=path, text=f"names {stale.text}")
                return Mention(stale, is_in_a_sentence or bool(_NOT_CODE.search(before + word)))
        return None

    def _vanished_path(self, referrer: str, word: str) -> str | None:
        if "/" not in word and "." not in word:
            return None
        folders = [posixpath.dirname(referrer)]
        if not (word.startswith(".") and re.search(r"\.[cm]?[jt]sx?$", referrer)):
            folders.append("")
        endings = _IMPLIED_ENDINGS if "/" in word else ("",)
        paths = [joined(folder, word) + ending for folder in folders for ending in endings]
        old = next((path for path in paths if path in self._losses.gone), None)
        if old is None:
            return None
        compiled_from = [re.sub(r"\.([cm]?)js(x?)$", r".\1ts\2", path) for path in paths]
        if any(path in self._new.files for path in paths + compiled_from):
            return None
        may_be_a_folder = not word.endswith(PurePosixPath(old).suffix) and not word.startswith(".")
        if may_be_a_folder and self._new.trees.is_folder(self._new.tree, word):
            return None
        return old


def _means_that_file(referrer: str, before: str, old: str) -> bool:
    """Of a name with no folder: it is not a word in a message, nor in the settings of another folder."""
    if is_outlined(referrer):
        return is_code(old) and bool(re.search(r"""["'`]$|\b(python3?|node|sh|bash|run) $""", before))
    is_near = posixpath.dirname(referrer) == posixpath.dirname(old)
    return is_code(old) and (is_near or is_code(referrer) or referrer.startswith("."))


def _is_loaded(path: str, line: str, start: int) -> bool:
    if re.search(r"\bcd |create=True|raising=False", line):
        return False
    for files, before in _LOADED:
        if re.search(files, path) and re.search(before, line[:start]):
            return True
    is_entry_point = re.match(r"[\w.]+:\w", line[start:]) and re.search(r"""= *["']?$""", line[:start])
    return bool(is_entry_point) and posixpath.basename(path) in ("pyproject.toml", "setup.cfg", "setup.py")


def _idle_lines(source: Source) -> set[int]:
    """Docstrings and block comments, and imports that are ready to fail."""
    nodes = [node for node in source.comments if node.kind() == "string" or node.text().startswith("/*")]
    nodes += [found.node for found in source.imports if source.language.is_optional(found.node)]
    return {line for node in nodes for line in range(first_line(node), last_line(node) + 1)}
