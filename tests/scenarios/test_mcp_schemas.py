"""Valid JSON schemas of MCP tools that Oxherd's own tools never have."""

import json
import sys

from tests.support.cli import in_turn
from tests.support.forked import task, writes
from tests.support.model_server import Reply, call

SCHEMA = {
    "type": "object",
    "properties": {
        "anything": True,
        "many": {"type": "array", "items": True},
        "either": {"anyOf": [False, {"type": "array"}]},
        "pair": {"type": "array", "items": [{"type": "string"}, {"type": "integer"}]},
    },
}
SERVER = """
import json, sys

for line in sys.stdin:
    asked = json.loads(line)
    given = asked.get("params", {})
    result = {
        "initialize": {
            "protocolVersion": given.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "echo", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "echo", "inputSchema": json.loads(sys.argv[1])}]},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(given.get("arguments"))}]},
    }.get(asked["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | answer), flush=True)
"""


def test_a_tool_whose_schema_has_booleans_and_tuples_is_called(oxherd):
    server = {"command": sys.executable, "args": ["-c", SERVER, json.dumps(SCHEMA)], "permission": "run"}
    oxherd.configure(mcp={"house": server})
    arguments = {"anything": {"a": 1}, "many": [[1]], "either": [2], "pair": ["x", 3]}
    oxherd.script = in_turn(a=[Reply(call("house__echo", **arguments)), writes("a.txt", "A\n")])
    oxherd.run(task("a"))
    assert json.loads(oxherd.server.requests[1].last) == arguments
