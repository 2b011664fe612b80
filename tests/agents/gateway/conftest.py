from contextlib import AsyncExitStack

import pytest

from agents.gateway.gateway import Gateway
from agents.gateway.pacing import Patience
from agents.gateway.spec import ModelSpec
from core.steps import Opened
from tests.support.model_server import ModelServer

TOOLS = [{"name": name, "description": name, "parameters": {"type": "object"}} for name in ("read", "finish")]


class Rig:
    """A gateway with one model, whose server is scripted."""

    opened = Opened("Be brief.", TOOLS, "Shared part. ", "Own part.")
    key = "key-0123456789"

    def __init__(self, server, protocol, jobs, patience, table):
        self.server, self.requests, self.notices = server, server.requests, []
        endpoint = {"protocol": protocol, "base_url": f"{server.url}/v1", "api_key_env": "KEY", "id": "main"}
        self.spec = ModelSpec(**endpoint | table)
        self.gateway = Gateway({"daily": self.spec}, jobs, {"KEY": self.key}, self.notices.append, patience)

    async def reply(self, *turns, headers=None, max_output=1000):
        return await self.gateway.reply(self.spec, [self.opened, *turns], headers or {}, max_output)


@pytest.fixture(params=["openai", "anthropic", "openai-responses"])
def protocol(request):
    return request.param


@pytest.fixture
async def rig():
    """Takes a script, or answers to give in order, the last of them for ever."""
    async with AsyncExitStack() as stack:

        def build(*answers, protocol="openai", jobs=8, patience=None, **table):
            def in_order(request):
                return answers[min(request.number, len(answers) - 1)]

            server = stack.enter_context(ModelServer(answers[0] if callable(answers[0]) else in_order))
            made = Rig(server, protocol, jobs, patience or Patience(first_wait=0.0005), table)
            stack.push_async_callback(made.gateway.close)
            return made

        yield build
