"""Calls of a method that no class has any more, in languages where no compiler would say so."""

import re
from collections.abc import Iterator

from agents.languages.nodes import find, first_line
from agents.languages.source import Source
from agents.languages.uses import is_member, line_of, text_after, words_in
from agents.verifier.stale.losses import Losses, Stale

# A value of a built-in type has these, whatever the project's classes have.
_OF_BUILT_IN_TYPES = words_in(
    " ".join([*dir(str), *dir(list), *dir(dict), *dir(set)])
    + " apply bind call catch close concat delete emit end entries every exec filter finally flush forEach has"
    " includes indexOf json length log map match name next off on once open push read reduce shift size slice"
    " some splice test text then toJSON toString trim value write"
)
_ASSIGNED = re.compile(r"\s*(:[^=\n]+)?=[^=>]")


class LostMethods:
    """Is shown every file that has one of the names, since any of them may define it anew."""

    def __init__(self, losses: Losses) -> None:
        self._losses = losses
        self._sought = set(losses.methods) - _OF_BUILT_IN_TYPES
        if self._sought:
            self._sought -= losses.defined_now
        self._uses: list[tuple[str, Stale]] = []

    def look_at(self, path: str, source: Source) -> None:
        if source.language.is_compiled or not self._sought:
            return
        words = words_in(source.text)
        imported = {found.alias for found in source.imports}
        old_text = self._losses.sides.old.text(self._losses.sides.change.origins.get(path, path))
        for name in words & self._sought:
            owner, home = self._losses.methods[name]
            for node in find(source.root, [{"regex": "^" + name.replace("$", r"\$") + "$"}]):
                if not is_member(node) or _ASSIGNED.match(text_after(source, node)):
                    self._sought.discard(name)
                    continue
                access = node.parent()
                receiver = access.children()[0].text() if access else ""
                # A line that the change wrote was written knowing that the method is gone.
                is_old = line_of(source, node) in old_text or path.endswith(".ipynb")
                if is_old and (receiver == owner or receiver not in imported):
                    text = f"uses .{name}, which {owner} in {home} no longer has, and no other class here defines"
                    self._uses.append(
                        (name, Stale(path, first_line(node), f"{home}:{owner}.{name}", text, False, home))
                    )

    def stale(self) -> Iterator[Stale]:
        return (use for name, use in self._uses if name in self._sought)
