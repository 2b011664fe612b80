"""A custom coder's attempt: the user's AutoGen agent or team, on Oxherd's model and tools."""

import asyncio
import inspect
import logging

from autogen_agentchat.base import ChatAgent, Team

from agents.coder.agent import CodingAgent, ending_of
from agents.coder.outsider_client import MeteredClient
from agents.coder.outsider_gate import AttemptOver, Gate
from agents.coder.outsider_loading import CustomCoder, describe_error
from agents.coder.outsider_restart import noting_a_wait, rounds_kept
from agents.coder.outsider_tools import ToolRunner
from agents.coder.outsider_transcript import OutsiderTranscript
from agents.runtime.agent_state import AgentState
from agents.runtime.collaborators import Failed
from agents.runtime.compaction import WHOLE_ROUNDS, recap
from agents.runtime.prompts import render
from agents.runtime.tools.toolbox import Toolbox
from core.errors import Paused
from core.steps import Replied, ToolRan

_UNCHANGED = (
    "No file has changed, and text alone does nothing. Use the tools, and end with finish or give_up."
)
_SECONDS_TO_STOP = 2
_NO_OUTPUT = logging.NullHandler()


class Outsider(CodingAgent):
    """Runs the user's agent or team, and holds it to the attempt's limits."""

    def __init__(self, state: AgentState, toolbox: Toolbox, shared: str, custom: CustomCoder) -> None:
        super().__init__(state, toolbox, shared)
        self._custom = custom
        self._gate = Gate()
        self._transcript = OutsiderTranscript(state, shared)
        self._client = MeteredClient(state.collaborators, self._transcript, self._gate)
        self._runner = ToolRunner(state.collaborators.bounds, toolbox, self._transcript, self._gate)
        self._idle_returns = 0
        # With no handler, logging would print AutoGen's tracebacks over the run's display.
        for name in ("autogen_core", "autogen_agentchat"):
            logging.getLogger(name).addHandler(_NO_OUTPUT)

    async def _work_on(self, task: str) -> ToolRan | Failed:
        parts = [f"{self._shared}# How to work\n{render('coder/system.md')}", task]
        rounds = rounds_kept(self._state)
        if rounds:
            parts.append(recap(rounds, WHOLE_ROUNDS))
        with noting_a_wait(self._state):
            return ending_of(self._state) or await self._until_the_gate_closes("\n\n".join(parts))

    async def _until_the_gate_closes(self, task: str) -> ToolRan | Failed:
        driving = asyncio.create_task(self._drive(task))
        try:
            ending = await asyncio.shield(self._gate.ending)
        finally:
            # Cancelling an agent while its tools run hangs it, so it first gets time to notice the closed gate.
            self._gate.close(AttemptOver())
            await self._gate.emptied()
            await asyncio.wait([driving], timeout=_SECONDS_TO_STOP)
            driving.cancel()
        if isinstance(ending, BaseException):
            raise ending
        return ending

    async def _drive(self, task: str) -> None:
        try:
            agent = await self._make()
            await self._run(agent, task)
        except (Exception, SystemExit) as error:
            said = self._state.collaborators.redact(describe_error(error, self._custom.path))
            self._gate.close(Paused(f"The custom coder {self._custom} failed: {said}. Mend it, then resume."))

    async def _make(self) -> ChatAgent | Team:
        made = self._custom.function(self._client, self._runner.tools())
        if inspect.isawaitable(made):
            made = await made
        if not isinstance(made, ChatAgent | Team):
            raise TypeError(
                f"{self._custom.name}() returned {type(made).__name__}, not an AutoGen agent or team"
            )
        return made

    async def _run(self, agent: ChatAgent | Team, task: str) -> None:
        collaborators = self._state.collaborators
        message, told = task, 0
        for _ in range(collaborators.bounds.steps + 1):
            notes = collaborators.notes()[told:]
            told += len(notes)
            parts = [message, *(f"From the person running this refactor: {note}" for note in notes)]
            known = len(self._transcript.exchanges)
            await agent.run(task=collaborators.redact("\n\n".join(filter(None, parts))) or None)
            if self._gate.ending.done():
                return
            replies = [exchange.reply for exchange in self._transcript.exchanges[known:]]
            message = await self._answer(replies[-1] if replies else None)
            if self._gate.ending.done():
                return
        self._gate.close(Failed(f"It used all of its {collaborators.bounds.steps} steps."))

    async def _answer(self, last: Replied | None) -> str:
        """What to tell an agent that has returned without `finish`. If it has work, that is handed in for it."""
        state = self._state
        if last and last.calls:
            return ""  # a stock AssistantAgent returns after each round of tools
        if last and last.stop == "length":
            return "Your reply was cut at its length limit; do less in one reply."
        if not state.collaborators.trees.changes(state.base, state.tree):
            self._idle_returns += 1
            if self._idle_returns > state.collaborators.bounds.patience:
                self._gate.close(Failed("It was stuck: it kept answering in words, and changed no file."))
            return _UNCHANGED
        summary = last.text.strip() if last else ""
        handed_in = await self._runner.run("finish", {"summary": summary or "Done."})
        return f"Your work was checked, and is not accepted yet.\n{handed_in.result}"
