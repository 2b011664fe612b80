"""The roles as AutoGen agents. AutoGen is archived, so this is the only module that imports it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar, cast

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import BaseChatMessage
from autogen_core import CancellationToken

from core.steps import Role

Brief = TypeVar("Brief")
Outcome = TypeVar("Outcome")


class Envelope(BaseChatMessage):
    """A brief on its way to a role, or an outcome on its way back."""

    content: Any

    def to_text(self) -> str:
        return repr(self.content)

    def to_model_text(self) -> str:
        return self.to_text()

    def to_model_message(self) -> Any:
        from autogen_core.models import UserMessage

        return UserMessage(content=self.to_text(), source=self.source)


class RoleAgent(BaseChatAgent):
    def __init__(self, role: Role, work: Callable[[Any], Awaitable[Any]]) -> None:
        super().__init__(role, f"Oxherd's {role}")
        self._work = work

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return (Envelope,)

    async def on_messages(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Response:
        outcome = await self._work(cast(Envelope, messages[-1]).content)
        return Response(chat_message=Envelope(content=outcome, source=self.name))

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        """A role keeps nothing between briefs: its state is in the journal."""


async def dispatch(role: Role, work: Callable[[Brief], Awaitable[Outcome]], brief: Brief) -> Outcome:
    message = Envelope(content=brief, source="supervisor")
    response = await RoleAgent(role, work).on_messages([message], CancellationToken())
    return cast(Outcome, cast(Envelope, response.chat_message).content)
