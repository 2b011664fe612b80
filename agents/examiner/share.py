"""The examiner's share of a run's budget, and of its time."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from agents.runtime.collaborators import Model
from core.errors import Paused
from core.steps import Replied, Turn

SPENT = "the examiner's share of the budget was spent"
REPLY_SECONDS = 900
_CHARS_PER_TOKEN = 3
_TOKENS_AROUND = 2_500  # the instructions, the tools and a probe


def tokens_of_a_call(chars: int) -> int:
    return chars // _CHARS_PER_TOKEN + _TOKENS_AROUND


@dataclass
class Share:
    """Tokens that are neither spent nor promised to a part that is under way."""

    left: int


class Allowance:
    """A model that one part may call while the share lasts."""

    def __init__(self, model: Model, share: Share, promised: int) -> None:
        self._model, self._share, self._own = model, share, promised
        share.left -= promised

    async def reply(self, conversation: Sequence[Turn]) -> Replied:
        replies = [turn for turn in conversation if isinstance(turn, Replied)]
        expected = replies[-1].input_tokens + replies[-1].output_tokens if replies else 0
        if expected > self._own + self._share.left:
            raise Paused(SPENT)
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                reply = await self._model.reply(conversation)
        except TimeoutError:
            raise Paused(f"its model gave no reply in {REPLY_SECONDS} s") from None
        used = reply.input_tokens + reply.output_tokens
        self._share.left -= max(used - self._own, 0)
        self._own = max(self._own - used, 0)
        return reply

    def give_back(self) -> None:
        self._share.left += self._own
        self._own = 0
