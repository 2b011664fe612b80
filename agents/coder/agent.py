"""The coder's seam: whoever does a subtask is an AutoGen agent, whose task is the brief."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import BaseChatMessage, TextMessage
from autogen_core import CancellationToken

from agents.runtime.agent_state import AgentState
from agents.runtime.collaborators import Failed
from agents.runtime.loop import Prompt, converse
from agents.runtime.prompts import render
from agents.runtime.tools.toolbox import Toolbox
from core.steps import ToolRan


def ending_of(state: AgentState) -> ToolRan | None:
    """The result of the call that ended this attempt, if one has."""
    return next((turn for turn in state.history if isinstance(turn, ToolRan) and turn.ends), None)


class CodingAgent(BaseChatAgent):
    """It answers with why it stopped. Whether its work was accepted is read from the transcript, not from that."""

    def __init__(self, state: AgentState, toolbox: Toolbox, shared: str) -> None:
        super().__init__("coder", "Does one subtask of a refactor.")
        self._state, self._toolbox = state, toolbox
        self._shared = shared  # comes before the task, and is the same for every coder of the run

    @abstractmethod
    async def _work_on(self, task: str) -> ToolRan | Failed:
        """Goes on until a tool ends the attempt, and returns its result."""

    async def on_messages(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Response:
        ending = await self._work_on("\n\n".join(message.to_model_text() for message in messages))
        if isinstance(ending, Failed):
            words = ending.reason
        elif ending.tool == "give_up":
            words = f"It gave up: {ending.arguments['reason']}"
        else:
            words = ending.result
        return Response(chat_message=TextMessage(content=words, source=self.name))

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        """All that it knows is in the journal, which is never reset."""

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return (TextMessage,)


class BuiltInAgent(CodingAgent):
    """Oxherd's own. It shortens a long conversation, notices when it is stuck, and resumes at any step."""

    def __init__(
        self,
        state: AgentState,
        toolbox: Toolbox,
        shared: str,
        task_without_files: Callable[[], Awaitable[str]],
    ) -> None:
        super().__init__(state, toolbox, shared)
        self._task_without_files = task_without_files

    async def _work_on(self, task: str) -> ToolRan | Failed:
        async def opening(with_files: bool) -> str:
            return task if with_files else await self._task_without_files()

        prompt = Prompt(render("coder/system.md"), self._shared, opening, "finish or give_up")
        return await converse(self._state, self._toolbox, prompt)
