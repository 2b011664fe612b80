"""The coder's own tools, in the form of AutoGen tools."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any, cast

from autogen_core import CancellationToken
from autogen_core.tools import BaseTool, ParametersSchema, ToolSchema
from pydantic import BaseModel, ConfigDict

from agents.coder.outsider_gate import AttemptOver, Gate
from agents.coder.outsider_transcript import OutsiderTranscript
from agents.runtime.collaborators import Bounds, Failed
from agents.runtime.progress import standing
from agents.runtime.rounds import Round
from agents.runtime.tools.toolbox import Toolbox
from core.steps import Replied, ToolCall, ToolRan, ToolSpec

_NO_REPLY = Replied("", [], "")


class AnyArguments(BaseModel):
    """The toolbox checks them, and journals its complaint."""

    model_config = ConfigDict(extra="allow")


class ToolRunner:
    def __init__(self, bounds: Bounds, toolbox: Toolbox, transcript: OutsiderTranscript, gate: Gate) -> None:
        self._bounds = bounds
        self._every_result = Round(_NO_REPLY)
        self._toolbox, self._transcript, self._gate = toolbox, transcript, gate
        # AutoGen starts all the calls of a reply at once. They take this lock in the order of the reply.
        self._one_at_a_time = asyncio.Lock()

    def tools(self) -> list["CoderTool"]:
        return [CoderTool(spec, self) for spec in self._toolbox.specs]

    async def run(self, name: str, arguments: object, call_id: str | None = None) -> ToolRan:
        return await self._gate.through(self._run(name, json.dumps(arguments, default=str), call_id))

    async def _run(self, name: str, arguments: str, call_id: str | None) -> ToolRan:
        async with self._one_at_a_time:
            round_ = self._transcript.round_waiting_for(call_id, name)
            if round_ is None:  # the agent's own code made the call
                round_, call_id = Round(_NO_REPLY), ""
            call = ToolCall(id=call_id or "", name=name, arguments=arguments)
            _note_malformed_calls(round_, before=call)
            ran = await self._toolbox.answer(call, round_)
            round_.results.append(ran)
            self._every_result.results.append(ran)
            if ran.ends:
                self._gate.close(ran)
            elif ran.tool == "finish" and standing([self._every_result], self._bounds) == "failing":
                times = self._bounds.retries + 1
                self._gate.close(Failed(f"Its work was refused {times} times in a row.\n{ran.result}"))
            return ran


class CoderTool(BaseTool[AnyArguments, Any]):
    def __init__(self, spec: ToolSpec, runner: ToolRunner) -> None:
        super().__init__(AnyArguments, str, spec["name"], spec["description"])
        self._parameters = cast(ParametersSchema, spec["parameters"])
        self._runner = runner

    @property
    def schema(self) -> ToolSchema:
        return ToolSchema(name=self.name, description=self.description, parameters=self._parameters)

    async def run(self, args: AnyArguments, cancellation_token: CancellationToken) -> str:
        return await self.run_json(args.model_dump(), cancellation_token)

    async def run_json(
        self, args: Mapping[str, Any], cancellation_token: CancellationToken, call_id: str | None = None
    ) -> str:
        try:
            return (await self._runner.run(self.name, args, call_id)).result
        except AttemptOver:
            return "Not run: the attempt is over."


def _note_malformed_calls(round_: Round, before: ToolCall) -> None:
    """AutoGen answers these itself, but `finish` must know that an edit before it has failed."""
    for call in round_.reply.calls:
        if call["id"] == before["id"]:
            return
        if not _is_json(call["arguments"]):
            round_.results.append(ToolRan(call["name"], {}, "", ok=False))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
