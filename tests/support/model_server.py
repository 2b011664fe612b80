"""A scripted model on loopback that speaks OpenAI chat, OpenAI Responses and Anthropic messages.

    def script(request):
        return Reply(call("finish", summary="Done"))

    with ModelServer(script) as server:
        ...  # base_url is server.url + "/v1" for the OpenAI protocols, and server.url for Anthropic

Each request is answered on a thread of its own. A script that raises answers 400, and the exception is
raised again when the `with` block ends.
"""

import json
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support import model_wire
from tests.support.model_wire import sse

_PROTOCOLS = {
    "/v1/chat/completions": "openai",
    "/v1/responses": "openai-responses",
    "/v1/messages": "anthropic",
}


@dataclass
class Call:
    name: str
    arguments: str  # need not be JSON
    id: str | None = None  # None: the server makes one up


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments, ensure_ascii=False))


class Reply:
    """`usage` is in the protocol's own form; None estimates it and False leaves it out.

    `finish` is "length", "refusal" or the protocol's own word. `cut` ends a stream before its finish reason:
    "clean" as if it were whole, "reset" by dropping the connection. `piece` is the characters per chunk.
    """

    def __init__(self, *calls, text="", reasoning="", usage=None, delay=0, finish=None, cut=None, piece=None):
        self.calls, self.text, self.reasoning, self.usage = calls, text, reasoning, usage
        self.delay, self.finish, self.cut, self.piece = delay, finish, cut, piece


@dataclass
class Failure:
    """Any raw HTTP answer. A dict is sent as JSON."""

    status: int
    body: dict | str = ""
    headers: dict | None = None
    delay: float = 0


@dataclass
class Drip:
    """A stream whose pieces are sent one by one, with a pause after each. There may be no end to them."""

    pieces: Iterable[str]
    delay: float = 0


def stream_of(*events):
    return Failure(200, "".join(map(sse, events)), {"Content-Type": "text/event-stream"})


def chat_stream(*deltas):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": "stop"}]
    return stream_of(*({"choices": [choice]} for choice in choices))


class Request:
    def __init__(self, path, headers, data):
        self.path, self.headers, self.body, self.size = path, headers, json.loads(data), len(data)
        self.protocol = _PROTOCOLS.get(path.partition("?")[0])
        self.run, self.role, self.subtask = (
            unquote(headers.get(f"X-Oxherd-{name}", "")) for name in ("Run", "Role", "Subtask")
        )
        self.model = self.body.get("model")
        self.messages = self.body.get("messages") or self.body.get("input") or []
        self.step = 0  # earlier requests from this run, role and subtask
        self.number = 0  # earlier requests of any kind

    @cached_property
    def text(self):
        """All message text: the system prompt, tool calls and tool results too."""
        return _text_of([self.body.get("system"), self.body.get("instructions"), self.messages])

    @cached_property
    def last(self):
        """The text of the messages after the model's latest one."""
        spoken = [index for index, message in enumerate(self.messages) if _from_model(message)]
        return _text_of(self.messages[spoken[-1] + 1 :]) if spoken else self.text

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]


def _from_model(message):
    return message.get("role") == "assistant" or message.get("type") in ("function_call", "reasoning")


def _text_of(value):
    if isinstance(value, dict):
        if value.get("type") == "tool_use":
            return json.dumps(value["input"], ensure_ascii=False)
        value = [
            value.get(key) for key in ("content", "text", "output", "tool_calls", "function", "arguments")
        ]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_of, value)))
    return value or ""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # clients get cancelled and killed
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        request = Request(self.path, self.headers, data)
        answer = self.server.answer(request)
        if isinstance(answer, Failure):
            self._send(answer.status, answer.body, answer.headers)
        elif isinstance(answer, Drip):
            self._stream(answer.pieces, pause=0.02)
        elif request.body.get("stream"):
            self._stream(model_wire.events(request, answer), answer.cut)
        else:
            self._send(200, model_wire.whole(request, answer))

    def _send(self, status, body, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(data)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, events, cut=None, pause=0):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            data = event.encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            if pause:
                self.wfile.flush()
                time.sleep(pause)
        if cut == "reset":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


class ModelServer(ThreadingHTTPServer):
    """With `keep=False` requests are counted but not kept, so that a long benchmark stays small."""

    request_queue_size = 512

    def __init__(self, script, port=0, keep=True):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = script
        self.requests = []
        self.connections = []
        self.count = 0
        self.most_at_once = 0
        self._keep, self._at_once, self._steps, self._errors = keep, 0, Counter(), []
        self._lock, self._closing = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors[0]

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)

    def answer(self, request):
        with self._lock:
            speaker = (request.run, request.role, request.subtask)
            request.step, request.number = self._steps[speaker], self.count
            self._steps[speaker] += 1
            self.count += 1
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            if self._keep:
                self.requests.append(request)
        try:
            if request.protocol is None:
                return Failure(404, {"error": {"message": f"no route {request.path}"}})
            answer = self.script(request)
            self._closing.wait(answer.delay)
            return answer
        except Exception as error:
            self._errors.append(error)
            return Failure(400, {"error": {"message": f"the script raised {error!r}"}})
        finally:
            with self._lock:
                self._at_once -= 1
