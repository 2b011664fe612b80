"""Tools from the MCP servers in the user's configuration. Their SDK is an optional extra."""

import asyncio
import json
import logging
import re
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from agents.gateway.presets import KEY_VARIABLES
from agents.gateway.spec import Seconds, Table, VariableName, WebAddress
from agents.runtime.collaborators import Permission
from core.errors import UsageError
from core.steps import ToolSpec

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, Tool

McpRole = Literal["planner", "coder"]
_NAME_LENGTH = 64
_MOST_TOOLS = 500
_START_SECONDS = 60


class McpServer(Table):
    """One `[mcp.NAME]` table: a `command` that speaks over stdio, or a `url`."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: tuple[VariableName, ...] = ()  # variables to pass on, besides HOME, PATH and the like
    cwd: str | None = None  # by default an empty folder, so that no code is picked up from the repository
    url: WebAddress | None = None
    token_env: VariableName | None = None
    roles: tuple[McpRole, ...] = ("planner", "coder")
    permission: Permission = "ask"
    tools: dict[str, Permission] = Field(default={})  # exceptions to `permission`
    timeout: Seconds = 60

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either command or url, and not both")
        misplaced = self.token_env if self.command else (self.args or self.env or self.cwd)
        if misplaced:
            raise ValueError("args, env and cwd go with command; token_env goes with url")
        keys = sorted(set(self.variables) & set(KEY_VARIABLES))
        if keys:
            raise ValueError(f"{keys[0]} is a model's key; give the server a variable of its own")
        return self

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.token_env,) if self.token_env else self.env


@dataclass(frozen=True)
class McpTool:
    spec: ToolSpec
    roles: tuple[McpRole, ...]
    permission: Permission
    own_name: str  # as its server knows it
    timeout: float
    client: "Client" = field(repr=False)

    async def call(self, arguments: dict[str, Any]) -> tuple[bool, str]:
        """Whether it worked, and what to tell the model."""
        try:
            async with asyncio.timeout(self.timeout):
                result = await self.client.call_tool(self.own_name, arguments)
        except TimeoutError:
            return False, f"{self.spec['name']} gave no answer within {self.timeout:g} s."
        except Exception as error:  # whatever another program does wrong is a result, not a crash
            return False, f"{self.spec['name']} failed: {_cause(error)}"
        return not result.is_error, _as_text(result)


@asynccontextmanager
async def connect(
    servers: Mapping[str, McpServer], environ: Mapping[str, str]
) -> AsyncIterator[list[McpTool]]:
    if servers and not find_spec("mcp"):
        raise UsageError(
            "config.toml names an MCP server, but the MCP SDK is not installed. "
            "Install Oxherd with its `mcp` extra: pip install 'oxherd[mcp]'."
        )
    for name, server in servers.items():
        unset = [variable for variable in server.variables if not environ.get(variable)]
        if unset:
            raise UsageError(f"mcp.{name} needs {unset[0]}, which is not set. Export it.")
    sessions = [_Session(name, server, environ) for name, server in servers.items()]
    try:
        tools: list[McpTool] = []
        for session in sessions:
            tools += await session.tools({tool.spec["name"] for tool in tools})
        yield tools
    finally:
        await asyncio.gather(*(session.close() for session in sessions))


class _Session:
    """Holds a server open in a task of its own, because the SDK cancels that task if the transport breaks."""

    def __init__(self, name: str, server: McpServer, environ: Mapping[str, str]):
        self._name, self._server = name, server
        self._given = {variable: environ[variable] for variable in server.variables}
        self._folder = tempfile.TemporaryDirectory(prefix="oxherd-mcp-")
        self._stderr = Path(self._folder.name, "stderr")
        self._stderr.touch()
        self._opened: asyncio.Future[tuple[Client, list[Tool]]] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._hold())

    async def tools(self, taken: set[str]) -> list[McpTool]:
        either: list[asyncio.Future[Any]] = [self._opened, self._task]
        await asyncio.wait(either, timeout=_START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if not self._opened.done():
            raise UsageError(
                f"mcp.{self._name} did not start: {self._why_not()}. Check its table in config.toml."
            )
        (client, listed), server = self._opened.result(), self._server
        unknown = sorted(server.tools.keys() - {tool.name for tool in listed})
        if unknown:
            offered = ", ".join(tool.name for tool in listed)
            raise UsageError(
                f"mcp.{self._name}.tools: the server has no {unknown[0]!r}. It offers: {offered}."
            )
        tools = []
        for tool in listed:
            spec = ToolSpec(
                name=_unique(f"{self._name}__{tool.name}", taken),
                description=tool.description or "",
                parameters={"type": "object", "properties": {}} | tool.input_schema,
            )
            permission = server.tools.get(tool.name, server.permission)
            tools.append(McpTool(spec, server.roles, permission, tool.name, server.timeout, client))
        return tools

    async def close(self) -> None:
        self._closing.set()
        if not self._opened.done():
            self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)
        self._folder.cleanup()

    async def _hold(self) -> None:
        from mcp import Client

        # With no handler, logging would print the SDK's tracebacks over the run's display.
        logging.getLogger("mcp").addHandler(logging.NullHandler())
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(Client(await self._transport(stack)))
            page = await client.list_tools()
            listed = list(page.tools)
            while page.next_cursor and len(listed) <= _MOST_TOOLS:
                page = await client.list_tools(cursor=page.next_cursor)
                listed += page.tools
            if len(listed) > _MOST_TOOLS:
                raise ValueError(f"it offers more than {_MOST_TOOLS} tools")
            self._opened.set_result((client, listed))
            await self._closing.wait()

    async def _transport(self, stack: AsyncExitStack) -> Any:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self._server
        if server.url:
            token = self._given.get(server.token_env or "", "").strip()
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            timeout = httpx2.Timeout(None, connect=10)
            http = httpx2.AsyncClient(
                headers=headers, timeout=timeout, trust_env=server.url.startswith("https:")
            )
            return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        folder = Path(server.cwd or self._folder.name).expanduser()
        command = str(Path(server.command or "").expanduser())
        launch = StdioServerParameters(command=command, args=list(server.args), env=self._given, cwd=folder)
        return stdio_client(launch, errlog=stack.enter_context(self._stderr.open("w")))

    def _why_not(self) -> str:
        error = self._task.exception() if self._task.done() else None
        last_words = self._stderr.read_text(errors="replace").strip().splitlines()[-1:]
        said = "; ".join([_cause(error) if error else f"no answer within {_START_SECONDS} s", *last_words])
        for value in self._given.values():
            said = said.replace(value.strip(), "[hidden]")
        return said[:500].rstrip(".")


def _unique(wanted: str, taken: set[str]) -> str:
    name = stem = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)[:_NAME_LENGTH]
    number = 1
    while name in taken:
        number += 1
        name = f"{stem[: _NAME_LENGTH - 5]}_{number}"
    taken.add(name)
    return name


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _as_text(result: "CallToolResult") -> str:
    parts = []
    for block in result.content:
        inner = getattr(block, "resource", block)
        text = getattr(inner, "text", None)
        parts.append(str(getattr(inner, "uri", f"({block.type} left out)")) if text is None else text)
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)
