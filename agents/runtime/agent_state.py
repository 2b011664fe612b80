"""An agent's files and turns. The files are a git tree, so no tool can reach anything outside them."""

import os
import posixpath
import re
from collections.abc import Mapping

from agents.runtime.collaborators import Collaborators
from core.steps import ToolRan, Turn
from core.trees import MAX_LINKS, SUBMODULE, SYMLINK, Entry

_MAX_DEPTH = 100
# With the spellings that Windows and macOS take for the same folder.
_GIT_FOLDER = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:$|[/\\:])", re.IGNORECASE)
_IGNORED_BY_MACOS = re.compile(r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class ToolError(Exception):
    """A mistake that the model can put right. It becomes the tool's result."""


class Forbidden(ToolError):
    """The role may not do this."""


def is_inside_git(path: str) -> bool:
    return bool(_GIT_FOLDER.search(_IGNORED_BY_MACOS.sub("", path)))


class AgentState:
    def __init__(self, collaborators: Collaborators, base: str, tree: str) -> None:
        self.collaborators = collaborators
        self.base = base
        self.tree = tree
        self.created: set[str] = set()
        self.history = list(collaborators.history)
        for turn in self.turns:
            self._follow(turn)

    @property
    def turns(self) -> list[Turn]:
        return [*self.collaborators.inherited, *self.history]

    @property
    def results(self) -> list[ToolRan]:
        return [turn for turn in self.turns if isinstance(turn, ToolRan)]

    def add(self, turn: Turn) -> None:
        self.collaborators.record(turn)
        self.history.append(turn)
        self._follow(turn)

    def visible(self) -> Mapping[str, Entry]:
        entries = self.collaborators.trees.entries(self.tree)
        return {path: entry for path, entry in entries.items() if path not in self.collaborators.denied}

    def locate(self, given: str) -> str:
        """The path in the tree that `given` leads to, through any symbolic links."""
        if not given.strip() or "\0" in given or len(given) > 4_096:
            raise ToolError("path must name a file.")
        path = given
        for _ in range(MAX_LINKS):
            path = self._permitted(path, given)
            followed = self._follow_first_link(path)
            if followed is None:
                return path
            path = followed
        raise ToolError(f"{given} leads through too many symbolic links.")

    def _permitted(self, path: str, given: str) -> str:
        path = f"{posixpath.normpath(path)}/".removeprefix(f"{self.collaborators.checkout}/")[:-1] or "."
        parts = path.split("/")
        if path.startswith("/") or ".." in parts:
            raise Forbidden(f"{given} is outside the repository. File tools take paths from its root.")
        if is_inside_git(path):
            raise Forbidden(f"{given} is inside .git, which is off limits.")
        if path in self.collaborators.denied:
            raise Forbidden(f"{given} is on the deny list, so you can neither see nor change it.")
        if len(parts) > _MAX_DEPTH or any(len(os.fsencode(part)) > 255 for part in parts):
            raise ToolError("That path is too long.")
        return path

    def _follow_first_link(self, path: str) -> str | None:
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            prefix = "/".join(parts[:depth])
            entry = self.collaborators.trees.entry(self.tree, prefix)
            if entry and entry.mode == SYMLINK:
                target = os.fsdecode(self.collaborators.trees.blob(entry.blob))
                return posixpath.join(*parts[: depth - 1], target, *parts[depth:])
            if entry and entry.mode == SUBMODULE:
                raise ToolError(f"{prefix} is a submodule. It cannot be changed; read it with run_command.")
            if entry and depth < len(parts):
                raise ToolError(f"{prefix} is a file, not a folder.")
        return None

    def _follow(self, turn: Turn) -> None:
        if isinstance(turn, ToolRan):
            self.tree = turn.tree or self.tree
            self.base = turn.base or self.base
            self.created.update(turn.created)
