"""Reading files in bulk, and writing about them within a budget."""

import json
import re
from collections.abc import Iterable

from agents.languages.files import extension
from core.text import is_binary
from core.trees import EXECUTABLE, REGULAR, Entry, Trees

# A tree tells no sizes, so these names are what saves large binaries from being read at all.
_BINARY = re.compile(
    "png|jpe?g|gif|webp|ico|pdf|zip|gz|tgz|xz|bz2|7z|jar|whl|so|dll|exe|dylib|class|pyc|wasm|woff2?|ttf|otf"
    "|mp[34]|mov|wav|onnx|safetensors|npy|parquet"
)


def read_source(trees: Trees, path: str, entry: Entry) -> bytes:
    """Empty for what holds no text: a binary, a symlink or a submodule."""
    if entry.mode not in (REGULAR, EXECUTABLE) or _BINARY.fullmatch(extension(path)):
        return b""
    content = trees.blob(entry.blob)
    return b"" if is_binary(content) else content


def whole_word(word: str) -> re.Pattern[str]:
    """It looks behind only after the word, since a literal start is what makes a pattern fast."""
    ending = "" if word.endswith("/") else r"(?!\w)"
    return re.compile(rf"{re.escape(word)}(?<!\w{re.escape(word)}){ending}", re.ASCII)


def folder_of(path: str) -> str:
    """With its closing slash, and empty at the root."""
    return path[: path.rfind("/") + 1]


def shown(path: str) -> str:
    """Quoted where it could be taken for two names, or two lines."""
    if path.isprintable() and " " not in path:
        return path
    return json.dumps(path, ensure_ascii=not path.isprintable())


def clipped(line: str, around: int = 0, width: int = 140) -> str:
    """At most `width` characters of a line, taking in the position `around`."""
    start = max(0, min(around - width // 3, len(line) - width))
    return window(line, start, width)


def window(text: str, start: int, width: int) -> str:
    """Part of a text, with an ellipsis at each end that was cut."""
    before = "…" if start > 0 else ""
    after = "…" if start + width < len(text) else ""
    return before + text[start : start + width] + after


def cost(lines: Iterable[str]) -> int:
    """In UTF-8 bytes, which follow tokens more closely than characters do."""
    return sum(len(line.encode()) + 1 for line in lines)


def within(lines: Iterable[str], budget: int) -> list[str]:
    """The first lines, as many as fit."""
    kept = []
    for line in lines:
        budget -= cost([line])
        if budget < 0:
            break
        kept.append(line)
    return kept
