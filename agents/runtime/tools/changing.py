"""Tools that edit files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import Field

from agents.guard.secrets import markers_in
from agents.runtime.agent_state import AgentState, Forbidden, ToolError
from agents.runtime.tools import editing
from agents.runtime.tools.looking import content_of
from agents.runtime.tools.toolbox import Tool, result
from core.steps import ToolRan
from core.text import as_text
from core.trees import REGULAR, Entry, read
from core.validation import Strict


class EditArguments(Strict):
    path: str
    old: str
    new: str
    everywhere: bool = Field(default=False, alias="all")


class WriteArguments(Strict):
    path: str
    content: str


class MoveArguments(Strict):
    path: str
    start: int
    end: int
    to: str


async def edit_file(state: AgentState, arguments: EditArguments) -> ToolRan:
    path = state.locate(arguments.path)
    with _editing(path):
        content, count = editing.replace(
            content_of(state, path), arguments.old, arguments.new, arguments.everywhere
        )
    return _save(state, {path: content}, f"Edited {path}" + (f" in {count} places." if count > 1 else "."))


async def write_file(state: AgentState, arguments: WriteArguments) -> ToolRan:
    path = state.locate(arguments.path)
    if arguments.path.endswith("/"):
        raise ToolError(f"{arguments.path} names a folder. Write a file inside it, and it is made.")
    with _editing(path):
        content = editing.rewrite(read(state.collaborators.trees, state.tree, path), arguments.content)
    return _save(state, {path: content}, f"Wrote {path}.")


async def move_lines(state: AgentState, arguments: MoveArguments) -> ToolRan:
    path, target = state.locate(arguments.path), state.locate(arguments.to)
    with _editing(path):
        rest, piece = editing.cut_lines(content_of(state, path), arguments.start, arguments.end)
        joined = editing.append_lines(
            rest if target == path else read(state.collaborators.trees, state.tree, target), piece
        )
    lines = as_text(piece).strip().split("\n")
    moved = f"Moved {lines[0].strip()!r} ... {lines[-1].strip()!r} to the end of {target}."
    shift = f" Later lines of {path} moved up by {arguments.end - arguments.start + 1}."
    return _save(state, {path: rest, target: joined}, moved + shift)


@contextmanager
def _editing(path: str) -> Iterator[None]:
    try:
        yield
    except editing.EditError as error:
        raise ToolError(f"{path}: {error}") from None


def _save(state: AgentState, contents: Mapping[str, bytes], text: str) -> ToolRan:
    trees = state.collaborators.trees
    edits, created = {}, []
    markers = sum(map(markers_in, contents.values()))
    if markers and markers > sum(markers_in(read(trees, state.tree, path)) for path in contents):
        raise Forbidden(
            "That would write a redaction marker in place of a real value. Edit around it instead."
        )
    for path, content in contents.items():
        before = trees.entry(state.tree, path)
        if before is None:
            if path == "." or trees.is_folder(state.tree, path):
                raise ToolError(f"{path} is a folder.")
            created.append(path)
        edits[path] = Entry(trees.store(content), before.mode if before else REGULAR)
    return result(text, tree=trees.edit(state.tree, edits), created=created)


CHANGING = [
    Tool(
        "edit_file",
        "Replace old with new. old must match once, unless all is true.",
        EditArguments,
        edit_file,
        {"coder": "run"},
        edits=True,
    ),
    Tool(
        "write_file", "Create or overwrite a file.", WriteArguments, write_file, {"coder": "run"}, edits=True
    ),
    Tool(
        "move_lines",
        "Cut lines start to end from path and append them, unchanged, to the file to. Later lines shift up.",
        MoveArguments,
        move_lines,
        {"coder": "run"},
        edits=True,
    ),
]
