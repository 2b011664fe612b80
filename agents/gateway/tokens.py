"""Token counts: estimated before a call, fitted to the model's context, and priced after it."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace

from agents.gateway.spec import ModelSpec
from core.steps import Opened, Replied, Said, ToolRan, Turn

# Tokenisers give three to four bytes a token for code, English and Chinese alike.
_USUAL_BYTES_PER_TOKEN = 4
_FEWEST_BYTES_PER_TOKEN = 2.5
_SHORTEST_USEFUL_REPLY = 1024
# A hundred times the largest context. A count past it is a server's bug, such as -1 read as unsigned.
_MOST_IN_A_CALL = 100_000_000


def most_input(conversation: Sequence[Turn]) -> int:
    """The provider's own count up to its last reply, and a high estimate of what follows."""
    tokens = 0
    for turn in conversation:
        match turn:
            case Replied():
                tokens = max(tokens, turn.input_tokens) + turn.output_tokens
                text = ""
            case Opened():
                text = turn.system + json.dumps(turn.tools) + turn.shared + turn.text
            case Said():
                text = turn.text
            case ToolRan():
                text = turn.result
        tokens += most_tokens_in(text)
    return tokens


def most_tokens_in(message: str) -> int:
    return 10 + int(len(message.encode(errors="replace")) / _FEWEST_BYTES_PER_TOKEN)


def output_cap(spec: ModelSpec, conversation: Sequence[Turn], wanted: int) -> int:
    """Some servers refuse a request whose prompt and cap together pass their context."""
    room = spec.context - most_input(conversation)
    # The estimate is high, so whether there is really no room is left for the server to say.
    least = min(_SHORTEST_USEFUL_REPLY, spec.context // 8 + 1)
    return min(wanted, spec.max_output, max(room, least))


def has_impossible_usage(reply: Replied) -> bool:
    counts = (reply.input_tokens, reply.cached_tokens, reply.cache_write_tokens, reply.output_tokens)
    return max(counts) > _MOST_IN_A_CALL


def priced(reply: Replied, spec: ModelSpec, bytes_sent: int, seconds: float) -> Replied:
    """Counts that the server left out, or that cannot be true, are estimated, so that budgets still bind."""
    if has_impossible_usage(reply):
        reply = replace(reply, input_tokens=0, cached_tokens=0, cache_write_tokens=0, output_tokens=0)
    written = reply.text + reply.reasoning + "".join(call["name"] + call["arguments"] for call in reply.calls)
    sent = reply.input_tokens or bytes_sent // _USUAL_BYTES_PER_TOKEN
    sent = max(sent, reply.cached_tokens + reply.cache_write_tokens)
    output = reply.output_tokens or len(written.encode(errors="replace")) // _USUAL_BYTES_PER_TOKEN + 1
    reply = replace(reply, input_tokens=sent, output_tokens=output, seconds=seconds)
    if spec.price is None:
        return reply
    cost = spec.price.cost(sent, reply.cached_tokens, reply.cache_write_tokens, output, time.time() - seconds)
    return replace(reply, cost=cost, currency=spec.price.currency)
