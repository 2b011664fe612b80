"""Clears most edits of a Python file without having pyflakes read the definitions that they left alone."""

import re
from functools import lru_cache

from agents.languages.abridging import Abridged
from agents.languages.uses import words_among
from agents.verifier.probe.python_faults import find_faults
from agents.verifier.snapshots import abridged
from core.text import declared_encoding
from core.trees import Trees

# These bind or unbind a module's names out of sight.
_UNCLEAR = re.compile(r"\b(del|global)\b|:=|import[\s\\]*\*|\nexcept\b.*\bas\b")


@lru_cache(maxsize=50_000)
def is_plainly_sound(trees: Trees, old: str, new: str, is_package: bool) -> bool:
    """True only if the new blob gained no syntax error and no undefined name. False says nothing."""
    versions = abridged(trees, old, new, "py")
    if versions is None or any(_UNCLEAR.search(one.source.text) for one in versions):
        return False
    if _futures(versions[0]) != _futures(versions[1]):
        return False
    # What was left out is as it was, so only where it stands or how the file is decoded could break it.
    if not _is_plain_utf_8(trees.blob(new)) or "__future__" in versions[1].source.text[versions[1].gaps[0] :]:
        return False
    text = _with_stand_ins(*versions)
    return not any(find_faults(text.encode(errors="replace"), is_package))


def _is_plain_utf_8(content: bytes) -> bool:
    if declared_encoding(content) not in (None, "utf-8") or b"\0" in content:
        return False
    return content == content.decode(errors="replace").encode()


def _futures(version: Abridged) -> set[str]:
    """They decide by when a name in an annotation must be bound."""
    return {one.name for one in version.source.imports if one.module == "__future__"}


def _with_stand_ins(old: Abridged, new: Abridged) -> str:
    """Each gap gets a line that uses the module's names that may have been bound by then and are needed."""
    needed = words_among(new.left_out, old.source.exports.names)
    text = new.source.text
    pieces = [text[: new.gaps[0]], *(f"{name} = 0;" for name in words_among(text, new.names))]
    start = 0
    for old_gap, gap, end in zip(old.gaps, new.gaps, [*new.gaps[1:], len(text)], strict=True):
        named = words_among(old.source.text[start:old_gap], needed)
        pieces += [*(f"{name};" for name in named), text[gap:end]]
        needed -= named
        start = old_gap
    return "".join(pieces) + "\n" + "".join(f"{name};" for name in needed)
