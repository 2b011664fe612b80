"""Running one tool call: its arguments, the permission for it, and the record of what came of it."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from agents.runtime.agent_state import AgentState, Forbidden, ToolError
from agents.runtime.collaborators import OutsideTool, Permission
from agents.runtime.progress import normalised
from agents.runtime.rounds import Round
from agents.runtime.tools.arguments import compact, parse
from agents.runtime.tools.clipping import head_and_tail
from core.problems import explain
from core.steps import Role, ToolCall, ToolRan, ToolSpec

# A planner reads with commands, and each further call of its model is dear.
RESULT_CHARS = {"planner": 24_000, "coder": 12_000, "examiner": 12_000}
OUTPUT_PREFIX = "output:"


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[AgentState, Any], Awaitable[ToolRan]]
    permissions: Mapping[Role, Permission]  # a role that is not named is refused, and is not offered the tool
    judge: Callable[[Any], tuple[Permission, str]] | None = None  # may be stricter about one call
    edits: bool = False
    closes: bool = False  # not run after a failed edit in the same reply
    if_not_run: str = "Do not repeat calls that worked."
    complete: Callable[[AgentState, dict[str, Any]], dict[str, Any]] | None = None  # from earlier calls
    pages_itself: bool = False


def result(text: str, **fields: Any) -> ToolRan:
    """A tool's own part of its record; the toolbox adds the rest."""
    return ToolRan("", {}, text, **fields)


@cache
def _schema(arguments: type[BaseModel]) -> dict[str, Any]:
    return compact(arguments.model_json_schema())


class Toolbox:
    def __init__(self, state: AgentState, role: Role, tools: Sequence[Tool]) -> None:
        self._state = state
        self._role = role
        self._tools = {tool.name: tool for tool in tools if tool.permissions.get(role, "refuse") != "refuse"}
        self._outside = {tool.spec["name"]: tool for tool in state.collaborators.outside_tools}

    @property
    def specs(self) -> list[ToolSpec]:
        own = [
            ToolSpec(name=tool.name, description=tool.description, parameters=_schema(tool.arguments))
            for tool in self._tools.values()
        ]
        return own + [tool.spec for tool in self._outside.values() if tool.permission != "refuse"]

    async def answer(self, call: ToolCall, round_: Round) -> ToolRan:
        """Run a model's call, which is one of those in `round_`."""
        name, started = call["name"], time.monotonic()
        arguments: dict[str, Any] = {}
        try:
            self._require_runnable(name, round_)
            tool = self._tools.get(name)
            schema = _schema(tool.arguments) if tool else self._outside[name].spec["parameters"]
            sent = parse(call["arguments"], schema)
            arguments = tool.complete(self._state, sent) if tool and tool.complete else sent
            # Last, so that the arguments are kept for a later call to build on.
            self._require_no_failed_edit(tool, round_)
            ran = await (
                self._run(tool, arguments) if tool else self._run_outside(self._outside[name], arguments)
            )
        except ToolError as error:
            ran = _failure(name, error)
        return self.keep(replace(ran, call_id=call["id"]), name, arguments, started)

    async def use(self, name: str, arguments: dict[str, Any], *, approved: bool = False) -> ToolRan:
        """Run a call that plain code makes. `approved`: a person has already seen it."""
        started = time.monotonic()
        try:
            ran = await self._run(self._tools[name], arguments, approved)
        except ToolError as error:
            ran = _failure(name, error)
        return self.keep(ran, name, arguments, started)

    def keep(self, ran: ToolRan, name: str, arguments: dict[str, Any], started: float) -> ToolRan:
        state, tool = self._state, self._tools.get(name)
        whole = state.collaborators.redact(ran.result)
        shown = whole
        if not (tool and tool.pages_itself):
            number = 1 + sum(bool(earlier.overflow) for earlier in state.results)
            shown = head_and_tail(whole, RESULT_CHARS[self._role], f"{OUTPUT_PREFIX}{number}")
        ran = replace(
            ran,
            tool=name,
            arguments={
                key: state.collaborators.redact(v) if isinstance(v, str) else v
                for key, v in arguments.items()
            },
            result=shown,
            overflow=whole if shown != whole else "",
            failures=[state.collaborators.redact(failure) for failure in ran.failures],
            seconds=time.monotonic() - started,
            tree=ran.tree or state.tree,
        )
        state.add(ran)
        return ran

    def _require_runnable(self, name: str, round_: Round) -> None:
        if round_.reply.stop == "length":
            raise ToolError(
                "Not run: your reply was cut at its length limit. Send fewer or smaller calls at a time."
            )
        if any(earlier.ends for earlier in round_.results):
            raise ToolError("Not run: the attempt had already ended.")
        if name not in self._tools and name not in self._outside:
            offered = ", ".join(spec["name"] for spec in self.specs)
            raise Forbidden(f"You have no tool called {name!r}. Your tools: {offered}.")

    def _require_no_failed_edit(self, tool: Tool | None, round_: Round) -> None:
        failed = [
            r.tool
            for r in round_.results
            if not r.ok and (r.tool not in self._tools or self._tools[r.tool].edits)
        ]
        if tool and tool.closes and failed:
            raise ToolError(f"Not run: a call to {failed[0]} in this reply failed. {tool.if_not_run}")

    async def _run(self, tool: Tool, arguments: dict[str, Any], approved: bool = False) -> ToolRan:
        try:
            valid = tool.arguments.model_validate(arguments)
        except ValidationError as error:
            raise ToolError(f"Wrong arguments for {tool.name}: {explain(error, tool.arguments)}.") from None
        permission, why = tool.judge(valid) if tool.judge else (tool.permissions[self._role], "")
        decision = (
            "approved"
            if approved and permission == "ask"
            else self._decide(permission, why, tool.name, arguments)
        )
        return replace(await tool.run(self._state, valid), decision=decision)

    async def _run_outside(self, tool: OutsideTool, arguments: dict[str, Any]) -> ToolRan:
        decision = self._decide(tool.permission, "it is an MCP tool", tool.spec["name"], arguments)
        ok, text = await tool.call(arguments)
        return result(text, ok=ok, decision=decision, failures=[] if ok else [normalised(text)])

    def _decide(
        self, permission: Permission, why: str, name: str, arguments: dict[str, Any]
    ) -> Literal["allowed", "approved"]:
        if permission == "refuse":
            raise Forbidden(f"Refused: {why}.")
        if permission == "run":
            return "allowed"
        shown = arguments.get("command", arguments) if name == "run_command" else arguments
        question = self._state.collaborators.redact(
            f"May the {self._role} use {name}? It asks because {why}.\n{shown}"
        )
        agreed, words = self._state.collaborators.ask(str(len(self._state.history)), "permission", question)
        if not agreed:
            raise _Denied(f"The person did not allow this. {words}".strip())
        return "approved"


class _Denied(ToolError):
    pass


def _failure(name: str, error: ToolError) -> ToolRan:
    decision = "allowed"
    if isinstance(error, _Denied):
        decision = "denied"
    elif isinstance(error, Forbidden):
        decision = "refused"
    cause = normalised(str(error).partition("\n")[0])
    return result(str(error), ok=False, decision=decision, failures=[f"{name}: {cause}"])
