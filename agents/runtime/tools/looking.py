"""Tools that change nothing: reading, searching and asking."""

import asyncio
import difflib
from collections import Counter
from itertools import groupby
from typing import Annotated

from pydantic import AfterValidator

from agents.runtime.agent_state import AgentState, ToolError
from agents.runtime.tools.toolbox import OUTPUT_PREFIX, Tool, result
from core.globs import Globs
from core.search import PatternTooSlow, search
from core.steps import ToolRan
from core.text import as_text, is_binary
from core.trees import read
from core.validation import Pattern, Strict, Text, usable_glob

READ_CHARS = 40_000
SHOWN_MATCHES = 150
SHOWN_NAMES = 100


class ReadArguments(Strict):
    path: str
    start: int | None = None
    end: int | None = None


class SearchArguments(Strict):
    pattern: Pattern
    glob: Annotated[str, AfterValidator(usable_glob)] | None = None


class AskArguments(Strict):
    question: Text


def content_of(state: AgentState, path: str) -> bytes:
    content = read(state.collaborators.trees, state.tree, path)
    if content is not None:
        return content
    names = list(state.visible())
    prefix = "" if path == "." else f"{path}/"
    inside = sorted(
        {"".join(name[len(prefix) :].partition("/")[:2]) for name in names if name.startswith(prefix)}
    )
    if inside:
        raise ToolError(f"{path} is a folder. It holds: {', '.join(inside[:SHOWN_NAMES])}")
    same_name = [name for name in names if name.rpartition("/")[2] == path.rpartition("/")[2]]
    near = same_name[:3] or difflib.get_close_matches(path, names[:5_000], 3)
    raise ToolError(f"There is no file {path}." + (f" Did you mean {' or '.join(near)}?" if near else ""))


async def read_file(state: AgentState, arguments: ReadArguments) -> ToolRan:
    name, text = _text_to_read(state, arguments.path)
    lines = text.removesuffix("\n").split("\n") if text else []
    start, end = max(arguments.start or 1, 1), min(arguments.end or len(lines), len(lines))
    if lines and start > end:
        raise ToolError(f"{name} has {len(lines)} lines, and none of them is in that range.")
    shown: list[str] = []
    room = READ_CHARS
    for line in lines[start - 1 : end]:
        if shown and len(line) >= room:
            break
        shown.append(line if len(line) < room else f"{line[:room]}[the line goes on]")
        room -= len(line) + 1
    last = start + len(shown) - 1
    extent = f"{len(lines)} lines" if len(shown) == len(lines) else f"lines {start}-{last} of {len(lines)}"
    more = f"\n[go on with start={last + 1}]" if last < end else ""
    return result(f"{name} ({extent})\n" + "\n".join(shown) + more)


def _text_to_read(state: AgentState, given: str) -> tuple[str, str]:
    outputs = (earlier.overflow for earlier in state.results if earlier.overflow)
    for number, output in enumerate(outputs, 1):
        if given == f"{OUTPUT_PREFIX}{number}":
            return given, output
    path = state.locate(given)
    content = content_of(state, path)
    if is_binary(content):
        raise ToolError(f"{path} is a binary file of {len(content):,} bytes.")
    return path, as_text(content)


async def search_files(state: AgentState, arguments: SearchArguments) -> ToolRan:
    wanted = Globs([(arguments.glob or ".").removeprefix(f"{state.collaborators.checkout}/")])
    files = [(path, entry) for path, entry in state.visible().items() if path in wanted]
    if not files:
        raise ToolError(f"The glob {arguments.glob!r} matches no file.")
    try:
        matches = await asyncio.to_thread(
            lambda: list(search(state.collaborators.trees, files, arguments.pattern))
        )
    except PatternTooSlow as error:
        raise ToolError(str(error)) from None
    lines = []
    for path, found in groupby(matches[:SHOWN_MATCHES], lambda match: match.path):
        lines += [path, *(f"  {match.line}: {match.text}" for match in found)]
    rest = list(Counter(match.path for match in matches[SHOWN_MATCHES:]).items())
    if rest:
        counts = ", ".join(f"{path} ({count})" for path, count in rest[:SHOWN_NAMES])
        lines.append(f"[{len(matches) - SHOWN_MATCHES} more lines in {len(rest)} files: {counts}]")
    return result("\n".join(lines) or f"No match for {arguments.pattern} in {len(files)} files.")


async def ask_human(state: AgentState, arguments: AskArguments) -> ToolRan:
    _, words = state.collaborators.ask(
        str(len(state.history)), "question", state.collaborators.redact(arguments.question)
    )
    return result(words or "There is no answer. Take the most careful choice, or give up if there is none.")


LOOKING = [
    Tool(
        "read_file",
        "Read a file, or its lines start to end.",
        ReadArguments,
        read_file,
        {"planner": "run", "coder": "run"},
        pages_itself=True,
    ),
    Tool(
        "search",
        "Find a regular expression in all files, or those matching glob.",
        SearchArguments,
        search_files,
        {"planner": "run", "coder": "run"},
    ),
    Tool(
        "ask_human",
        "Ask the user what the code cannot tell you. Work stops until they answer.",
        AskArguments,
        ask_human,
        {"planner": "run", "coder": "run"},
    ),
]
