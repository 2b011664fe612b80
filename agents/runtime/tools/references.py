"""The tool that finds a name's uses."""

import asyncio

from agents.codemap.codemap import CodeMap
from agents.runtime.agent_state import AgentState
from agents.runtime.tools.toolbox import Tool, result
from core.steps import ToolRan
from core.validation import Strict, Text

_DESCRIPTION = (
    "List the definitions, imports, calls and other mentions of a name, in code, docs and configuration."
)


class ReferenceArguments(Strict):
    name: Text


def references_tool(codemap: CodeMap) -> Tool:
    async def references(state: AgentState, arguments: ReferenceArguments) -> ToolRan:
        return result(await asyncio.to_thread(codemap.references, state.visible(), arguments.name))

    return Tool(
        "references", _DESCRIPTION, ReferenceArguments, references, {"planner": "run", "examiner": "run"}
    )
