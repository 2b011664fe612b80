import asyncio
import itertools
import socket
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest

from agents.gateway.failures import classify
from agents.gateway.gateway import Gateway
from agents.gateway.pacing import Patience, Throttle
from agents.gateway.presets import resolve_models
from core.errors import ContextOverflow, Paused
from core.steps import Opened
from tests.support.model_server import Drip, Failure, ModelServer, Reply, call, chat_stream, sse

FINE = Reply(text="Fine.")
STREAM = {"Content-Type": "text/event-stream"}


def error(status, message, headers=None, **fields):
    return Failure(status, {"error": {"message": message, **fields}}, headers)


async def test_each_kind_of_transient_failure_is_retried(rig, protocol):
    failures = [
        error(500, "oops"),
        error(529, "overloaded"),
        error(429, "slow down"),
        error(200, "upstream failed"),
        Failure(200, "<html><title>Sign in</title></html>"),
        Failure(200, {"choices": None, "content": None, "output": None}),
        Failure(200, "data: {not json\n\nevent: message_start\ndata: {\n\n", STREAM),
        Failure(200, 'event: error\ndata: {"type": "error", "error": {"message": "Overloaded"}}\n\n', STREAM),
        Failure(200, "", STREAM),
        Reply(call("finish"), cut="clean"),
        Reply(call("finish"), cut="reset"),
    ]
    model = rig(*failures, FINE, protocol=protocol, patience=Patience(tries=20, first_wait=0))
    reply = await model.reply()
    assert (reply.text, reply.calls) == ("Fine.", [])
    assert len(model.notices) == len(failures)
    assert "a web page (Sign in)" in model.notices[4]


async def test_a_silent_server_is_a_transient_failure(rig):
    model = rig(Reply(text="Late.", delay=30), FINE, timeout=0.3)
    assert (await model.reply()).text == "Fine."
    assert "went silent" in model.notices[0]


@pytest.mark.parametrize(
    ("protocol", "keep_alive"),
    [
        ("openai", ": keep-alive\n\n"),
        ("openai", sse({"choices": [{"delta": {"role": "assistant", "content": ""}}]})),
        ("anthropic", sse({"type": "ping"})),
        ("openai-responses", sse({"type": "response.in_progress", "response": {}})),
    ],
)
async def test_keep_alives_do_not_put_off_the_timeout(rig, protocol, keep_alive):
    model = rig(Drip(itertools.repeat(keep_alive)), FINE, protocol=protocol, timeout=0.3)
    assert (await model.reply()).text == "Fine."
    assert "no token came" in model.notices[0]


async def test_a_slow_reply_outlasts_the_timeout_while_tokens_keep_coming(rig):
    events = chat_stream(*[{"reasoning_content": "."}] * 50, {"content": "Fine."}).body
    model = rig(Drip(events.splitlines(keepends=True)), timeout=1.5)
    assert ((await model.reply()).text, len(model.requests)) == ("Fine.", 1)


@pytest.mark.parametrize(
    "ours",
    ["agents.gateway.gateway.priced", "agents.gateway.gateway.repair_calls", "openai.AsyncOpenAI.post"],
)
async def test_a_bug_of_our_own_is_not_retried_as_the_providers(rig, monkeypatch, ours):
    monkeypatch.setattr(ours, lambda: None)
    model = rig(FINE)
    with pytest.raises(TypeError):
        await model.reply()
    assert model.notices == []


@pytest.mark.parametrize("message", [{"content": 5}, {"tool_calls": [{"function": {"name": ["read"]}}]}, []])
async def test_a_reply_of_the_wrong_shape_is_still_the_providers_fault(rig, message):
    model = rig(Failure(200, {"choices": [{"message": message, "finish_reason": "stop"}]}), FINE)
    assert (await model.reply()).text == "Fine."
    assert "not in the openai protocol" in model.notices[0]


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("try again in 45.5s.", 45.5),
        ("try again in 820ms", 0.82),
        ("Try again in 1m2s", 62),
        ("retry after 7 seconds", 7),
    ],
)
def test_a_wait_that_is_named_in_words_is_kept_in_full(words, seconds):
    failure = classify(200, f"Rate limit reached. Please {words}")
    assert (failure.kind, Patience().wait(failure, 1, 0)) == ("busy", pytest.approx(seconds))


async def test_an_endpoint_that_is_down_pauses_the_run(rig, protocol):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Paused, match=f"main at {url}: could not connect"):
            await rig(FINE, protocol=protocol, base_url=url).reply()


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (error(401, "Incorrect API key: key-0123456789\x1b[2J"), "The key in KEY was refused"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "quota or balance is used up"),
        (error(400, "Unknown parameter: thinking"), "Unknown parameter: thinking"),
    ],
)
async def test_what_retrying_cannot_fix_pauses_at_once(rig, protocol, failure, cause):
    model = rig(failure, protocol=protocol, fallback="spare")
    with pytest.raises(Paused, match=cause) as paused:
        await model.reply()
    assert len(model.requests) == 1
    assert model.key not in str(paused.value) and str(paused.value).isprintable()


async def test_an_overflow_is_left_to_the_caller(rig, protocol):
    model = rig(error(400, "prompt is too long: 9 tokens > 8 maximum"), protocol=protocol, fallback="spare")
    with pytest.raises(ContextOverflow):
        await model.reply()
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (400, "This model's maximum context length is 8192 tokens", "overflow"),
        (400, "Your input exceeds the context window of this model", "overflow"),
        (500, '{"error": {"type": "exceed_context_size_error"}}', "overflow"),
        (413, "", "overflow"),
        (400, '[{"error": {"message": "The input token count (9) exceeds the maximum (8)"}}]', "overflow"),
        (400, "This model's maximum prompt length is 8 but the request contains 9 tokens", "overflow"),
        (400, "The number of tokens to keep from the prompt is greater than the context length", "overflow"),
        (400, "invalid params, context window exceeds limit (2013)", "overflow"),
        (400, "Please reduce the length of the messages or completion", "overflow"),
        (400, "no available channels for model x", "gone"),
        (400, "The supported API model names are a or b, but you passed x", "gone"),
        (400, "x/y is not a valid model ID", "gone"),
        (400, "当前分组下对于模型 x 无可用渠道", "gone"),
        (200, '{"type": "error", "error": {"type": "rate_limit_error"}}', "busy"),
        (200, '{"error": {"code": 429, "message": "Provider returned error"}}', "busy"),
        (200, '{"error": {"code": 402, "message": "Provider returned error"}}', "quota"),
        (429, "insufficient_quota: You exceeded your current quota. See error-code#token-limit", "busy"),
        (429, "insufficient_quota: Allocated quota exceeded, please increase your quota limit", "busy"),
        (429, "Free allocated quota exceeded", "quota"),
        (400, "Access denied, please make sure your account is in good standing", "quota"),
        (402, "", "quota"),
        (400, "Your credit balance is too low", "quota"),
        (429, r'{"error": {"message": "\u4f59\u989d\u4e0d\u8db3"}}', "quota"),
        (403, "quota exceeded", "quota"),
        (429, "Quota exceeded for requests per minute", "busy"),
        (403, "Forbidden", "key"),
        (400, "The model `x` has been retired", "gone"),
        (400, "Model Not Exist", "gone"),
        (404, "", "gone"),
        (400, "This model refuses temperature: the parameter is deprecated", "rejected"),
        (503, "The model server was not found by the balancer, try again", "transient"),
        (502, "<html>Bad gateway</html>", "transient"),
        (422, "messages: field required", "rejected"),
    ],
)
def test_failures_are_told_apart_by_status_and_words(status, body, kind):
    assert classify(status, body).kind == kind


@pytest.mark.parametrize(("failure", "tries"), [(error(404, "model not found"), 1), (error(503, "down"), 7)])
async def test_the_fallback_takes_over_and_stays(rig, failure, tries):
    price = {"currency": "USD", "input": 1, "output": 1}
    model = rig(lambda request: failure if request.model == "main" else FINE, fallback="spare", price=price)
    replies = [await model.reply(), await model.reply()]
    assert [request.model for request in model.requests] == ["main"] * tries + ["spare"] * 2
    assert [(reply.model, reply.cost) for reply in replies] == [("spare", None)] * 2
    assert "falling back to spare" in model.notices[-1]


async def test_a_model_that_was_only_down_is_tried_again_after_a_rest(rig):
    model = rig(error(503, "down"), FINE, fallback="spare", patience=Patience(tries=1, rest=0))
    assert [(await model.reply()).model for _ in range(2)] == ["spare", "main"]


async def test_a_pause_names_every_model_that_failed(rig):
    with pytest.raises(Paused, match=r"main at .*HTTP 503: down; then spare at .*HTTP 503: down"):
        await rig(error(503, "down"), fallback="spare").reply()


async def test_retry_after_is_honoured_up_to_a_cap(rig):
    waits = [error(429, "wait", {"Retry-After": value}) for value in ("0.1", "4000000", "soon")]
    model = rig(*waits, FINE, patience=Patience(first_wait=0.0005, retry_after=0.2))
    await model.reply()
    assert [notice.rpartition(" in ")[2] for notice in model.notices] == ["0.1 s", "0.2 s", "0.0 s"]
    assert (
        500
        < classify(429, "", {"retry-after": formatdate(time.time() + 600, usegmt=True)}).retry_after
        <= 600
    )


@pytest.mark.parametrize(
    ("failure", "each_takes", "most"),
    [
        (classify(503, ""), 0, 16),
        (classify(503, ""), 5, 21),
        (classify(429, "", {"retry-after": "9999"}), 0, 65),
    ],
)
def test_default_patience_is_bounded(failure, each_takes, most):
    failed, spent = 1, each_takes
    while (wait := Patience().wait(failure, failed, spent)) is not None:
        failed, spent = failed + 1, spent + wait + each_takes
    assert failed >= 3 and spent <= most


async def test_no_more_than_jobs_calls_are_in_flight(rig):
    together = threading.Barrier(3, timeout=30)

    def script(request):
        together.wait()
        return Reply(text="Fine.", delay=0.01)

    model = rig(script, jobs=3)
    await asyncio.gather(*(model.reply() for _ in range(12)))
    assert model.server.most_at_once == 3


async def test_all_calls_get_through_a_server_that_takes_two_at_a_time(rig):
    room = threading.Semaphore(2)

    def script(request):
        if not room.acquire(blocking=False):
            return error(429, "too many")
        time.sleep(0.01)
        room.release()
        return FINE

    model = rig(script, jobs=16, patience=Patience(first_wait=0.01))
    assert len(await asyncio.gather(*(model.reply() for _ in range(40)))) == 40
    assert model.notices


async def test_concurrency_halves_once_for_a_burst_of_429s_and_recovers():
    throttle, in_flight, seen = Throttle(8), set(), []

    async def one(number, busy=False):
        async with throttle.slot():
            in_flight.add(number)
            seen.append(len(in_flight))
            for _ in range(50):
                await asyncio.sleep(0)
            in_flight.remove(number)
            if busy:
                raise classify(429, "")

    await asyncio.gather(*(one(n, busy=True) for n in range(8)), return_exceptions=True)
    seen.clear()
    await asyncio.gather(*(one(n) for n in range(40)))
    assert seen[:4] == [1, 2, 3, 4] and seen[4] < 5
    assert max(seen) == 8


async def test_a_cancelled_call_frees_its_place(rig):
    model = rig(Reply(text="Late.", delay=30), FINE, jobs=1)
    slow = asyncio.create_task(model.reply())
    while not model.requests:
        await asyncio.sleep(0.01)
    slow.cancel()
    assert (await model.reply()).text == "Fine."


async def test_a_gateway_gets_only_its_own_token(monkeypatch):
    with ModelServer(lambda request: FINE) as server:
        environ = {"ANTHROPIC_API_KEY": "the-real-key", "ANTHROPIC_AUTH_TOKEN": "the-gateway-token"}
        environ["ANTHROPIC_BASE_URL"] = server.url
        for name, value in environ.items():
            monkeypatch.setenv(name, value)
        models = resolve_models({}, environ)
        gateway = Gateway(models, 1, environ, print)
        await gateway.reply(models["daily"], [Opened("s", [], "", "Hello")], {}, 100)
        await gateway.close()
    assert server.requests[0].headers["Authorization"] == "Bearer the-gateway-token"
    assert "the-real-key" not in str(server.requests[0].headers)


@pytest.mark.parametrize("variable", ["KEY", None])
async def test_the_sdks_take_nothing_from_the_environment(rig, protocol, monkeypatch, variable):
    elsewhere = rig(FINE)
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, elsewhere.server.url)
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        for vendor in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{vendor}_{name}", "Authorization: ambient\nX-Extra: ambient")
    model = rig(FINE, protocol=protocol, api_key_env=variable)
    await model.reply()
    assert "ambient" not in str(model.requests[0].headers)
    assert not elsewhere.requests


async def test_a_socks_proxy_is_accepted_and_a_malformed_one_is_named(rig, monkeypatch):
    usable, malformed = (rig(FINE, base_url="https://127.0.0.1:1") for _ in range(2))
    monkeypatch.setenv("all_proxy", "socks5://127.0.0.1:1")
    usable.gateway.warm(usable.spec)
    monkeypatch.setenv("all_proxy", "gopher://127.0.0.1:1")
    with pytest.raises(Paused, match="ALL_PROXY"):
        await malformed.reply()


async def test_a_redirect_is_not_followed(rig, protocol):
    elsewhere = rig(FINE)
    moved = Failure(307, "", {"Location": f"{elsewhere.server.url}/v1/chat/completions"})
    with pytest.raises(Paused, match="redirect"):
        await rig(moved, protocol=protocol).reply()
    assert not elsewhere.requests


def test_nothing_heavy_is_imported_before_it_is_needed():
    code = """
import sys, agents.gateway.gateway, agents.guard.commands, agents.runtime.tools.mcp
from agents.guard.secrets import Redactor
Redactor(["key-0123456789"], [], lambda _: False).redact("TestSomethingQuiteLong at " + "3fa9c1" * 6)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True)
    assert "agents.gateway.gateway" in loaded.split()
    assert not {"openai", "anthropic", "httpx2", "mcp", "detect_secrets", "ast_grep_py"} & set(loaded.split())
