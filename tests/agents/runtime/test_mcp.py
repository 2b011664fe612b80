import json
import os
import re
import socket
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from pydantic import ValidationError

from agents.runtime.tools.mcp import McpServer, connect
from core.errors import UsageError

SERVER = '''
import asyncio, json, os, socket, sys
from mcp.server.mcpserver import MCPServer

server = MCPServer("trial", log_level="CRITICAL")

@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b

@server.tool()
def surroundings() -> str:
    return json.dumps([os.getpid(), os.getcwd(), dict(os.environ)])

@server.tool()
async def stall() -> str:
    await asyncio.sleep(100)

@server.tool()
def crash() -> str:
    os._exit(1)

for name in ("docs.search", "docs_search", "x" * 100, "x" * 101):
    server.tool(name=name)((lambda name: lambda: name)(name))

if sys.argv[1:]:
    import uvicorn
    from starlette.responses import Response

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer right-token") in scope["headers"]
        await (inner if allowed else Response(status_code=401))(scope, receive, send)

    listener = socket.socket(fileno=int(sys.argv[1]))
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
else:
    server.run()
'''


def by_name(tools):
    return {tool.own_name: tool for tool in tools}


async def test_a_stdio_servers_tools_work_and_it_sees_only_what_it_was_given(monkeypatch):
    monkeypatch.setenv("QINIU_API_KEY", "the-model-key")
    monkeypatch.setenv("DOCS_TOKEN", "its-own-token")
    server = McpServer(
        command=sys.executable, args=["-c", SERVER], env=["DOCS_TOKEN"], roles=["coder"], tools={"add": "run"}
    )
    async with connect({"我的 docs": server}, os.environ) as listed:
        tools, names = by_name(listed), {tool.spec["name"] for tool in listed}
        assert len(names) == 8 and all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
        assert tools["add"].spec["description"] == "Adds two numbers."
        assert tools["add"].spec["parameters"]["required"] == ["a", "b"]
        assert (tools["add"].permission, tools["stall"].permission) == ("run", "ask")
        assert tools["add"].roles == ("coder",)

        assert await tools["add"].call({"a": 2, "b": 3}) == (True, "5")
        assert await tools["docs.search"].call({}) == (True, "docs.search")
        assert (await tools["add"].call({"a": "two"}))[0] is False
        worked, said = await replace(tools["stall"], timeout=0.1).call({})
        assert not worked and "no answer within 0.1 s" in said

        pid, folder, environment = json.loads((await tools["surroundings"].call({}))[1])
        assert environment["DOCS_TOKEN"] == "its-own-token"
        assert "the-model-key" not in environment.values()
        assert folder != os.getcwd()
    assert not psutil.pid_exists(pid) and not os.path.exists(folder)


async def test_a_stdio_server_that_dies_gives_failures_and_ends_nothing_else():
    async with connect({"a": McpServer(command=sys.executable, args=["-c", SERVER])}, {}) as listed:
        for name in ("crash", "docs_search"):
            worked, said = await by_name(listed)[name].call({})
            assert not worked and said.startswith(f"a__{name}")


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        command = [sys.executable, "-c", SERVER, str(listener.fileno())]
        process = subprocess.Popen(command, pass_fds=[listener.fileno()])
    yield address
    process.kill()
    process.wait()


async def test_an_http_server_gets_its_token_and_may_die(url):
    server, environ = McpServer(url=url, token_env="TOKEN"), {"TOKEN": "right-token"}
    with pytest.raises(UsageError, match=r"mcp\.web did not start"):
        async with connect({"web": server}, {"TOKEN": "wrong-token"}):
            pass
    with pytest.raises(UsageError, match=r"has no 'ad'\. It offers: add"):
        async with connect({"web": server.model_copy(update={"tools": {"ad": "refuse"}})}, environ):
            pass
    async with connect({"web": server}, environ) as listed:
        tools = by_name(listed)
        assert await tools["add"].call({"a": 2, "b": 3}) == (True, "5")
        for name in ("crash", "docs_search"):
            worked, said = await tools[name].call({})
            assert not worked and "failed" in said


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"command": "/no/such/program"}, r"mcp\.a did not start: .*/no/such/program"),
        ({"command": "sh", "args": ["-c", "echo needs a licence >&2"]}, "needs a licence"),
        ({"command": "sh", "env": ["UNSET"]}, r"mcp\.a needs UNSET"),
    ],
)
async def test_a_server_that_cannot_start_is_named_with_the_cause(table, cause):
    with pytest.raises(UsageError, match=cause):
        async with connect({"a": McpServer(**table)}, {}):
            pass


async def test_without_the_extra_only_a_configured_server_is_an_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    async with connect({}, {}) as tools:
        assert tools == []
    with pytest.raises(UsageError, match=r"oxherd\[mcp\]"):
        async with connect({"a": McpServer(command="true")}, {}):
            pass


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"command": "a", "url": "http://127.0.0.1:1"},
        {"command": "a", "token_env": "TOKEN"},
        {"command": "a", "env": ["OPENAI_API_KEY"]},
        {"command": "a", "roles": ["verifier"]},
        {"url": "http://127.0.0.1:1", "tools": {"a": "always"}},
    ],
)
def test_a_bad_table_is_refused(table):
    with pytest.raises(ValidationError):
        McpServer(**table)
