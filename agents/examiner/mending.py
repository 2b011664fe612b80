"""A probe that is sent as edits to the one before, so that a slip in one line does not cost the whole again."""

from typing import Any

from pydantic import ValidationError

from agents.runtime.agent_state import AgentState, ToolError
from agents.runtime.tools.editing import EditError, replace
from core.validation import Strict, Text

ADVICE = (
    "To mend it, give a file `old` too: then `content` replaces only that text, and the other files are kept."
)


class FileArgument(Strict):
    path: str
    content: str
    old: str = ""


class ProbeArguments(Strict):
    files: list[FileArgument] = []
    command: Text


def whole_probe(state: AgentState, sent: dict[str, Any]) -> dict[str, Any]:
    try:
        given = ProbeArguments.model_validate(sent).files
    except ValidationError:
        return sent  # the toolbox says what is wrong
    if not any(file.old for file in given):
        return sent
    earlier = [ran for ran in state.results if ran.tool == "run_probe" and ran.exit_code is not None]
    before = ProbeArguments.model_validate(earlier[-1].arguments).files if earlier else []
    files = {file.path: file.content for file in before}
    for file in given:
        if file.old and file.path not in files:
            raise ToolError(f"The last probe that ran has no {file.path}. Send it whole, with no `old`.")
        files[file.path] = _edited(files[file.path], file) if file.old else file.content
    return sent | {"files": [{"path": path, "content": content} for path, content in files.items()]}


def _edited(content: str, edit: FileArgument) -> str:
    try:
        return replace(content.encode(), edit.old, edit.content, everywhere=True)[0].decode()
    except EditError as error:
        raise ToolError(f"{edit.path}: {error}") from None
