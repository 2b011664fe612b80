"""Whole runs against servers that misbehave as real providers are reported to."""

import itertools
import json

import pytest
import tomli_w

from supervisor.journal.events import Noted
from tests.support.cli import KEY, finish, in_turn, write
from tests.support.forked import task, writes
from tests.support.model_context import coders_replies
from tests.support.model_server import Drip, Failure, Reply, call, chat_stream, stream_of

A = writes("a.txt", "A\n")


def with_daily(oxherd, protocol="openai", **fields):
    oxherd.configure(protocol)
    models = oxherd.models | {"daily": oxherd.models["daily"] | fields}
    (oxherd.home / "config.toml").write_text(tomli_w.dumps({"models": models}))


def error(status, message, **fields):
    return Failure(status, {"error": {"message": message, **fields}})


def notices(oxherd):
    return "\n".join(entry.event.text for entry in oxherd.entries(Noted))


def test_a_model_that_is_turned_away_gives_way_to_its_fallback(oxherd):
    with_daily(oxherd, fallback="reasoning")
    gone = error(400, "no available channels for model daily-model")
    oxherd.script = lambda request: gone if request.model == "daily-model" else A
    assert oxherd.run(task("a"))["status"] == "done"
    assert [request.model for request in oxherd.requests("coder")] == ["daily-model", "reasoning-model"]


def test_rate_limits_in_disguise_are_waited_out(oxherd):
    with_daily(oxherd, "openai-responses")
    limit = {"code": "rate_limit_exceeded", "message": "Rate limit reached. Please try again in 0.6s."}
    failed = {"error": limit, "instructions": "Rename insufficient_balance."}
    by_the_minute = error(
        429, "You exceeded your current quota: error-code#token-limit", code="insufficient_quota"
    )
    oxherd.script = in_turn(a=[stream_of({"type": "response.failed", "response": failed}), by_the_minute, A])
    assert oxherd.run(task("a"))["status"] == "done"
    assert "trying again in 0.6 s" in notices(oxherd)


def test_reasoning_goes_back_merged_and_the_upstream_error_is_shown(oxherd):
    block = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    fragments = [block | {"text": "Let "}, block | {"text": "me see."}, block | {"signature": "signed"}]
    read = {"index": 0, "id": "r", "function": {"name": "read_file", "arguments": '{"path": "a.txt"}'}}
    thinking = chat_stream(*({"reasoning_details": [each]} for each in fragments), {"tool_calls": [read]})
    upstream = json.dumps({"type": "error", "error": {"message": "tools.3: the name is taken"}})
    oxherd.script = in_turn(a=[thinking, error(400, "Provider returned error", metadata={"raw": upstream})])
    assert "tools.3: the name is taken" in oxherd.run(task("a"), code=3)["reason"]
    sent = oxherd.requests("a")[1].messages[2]
    assert sent["reasoning_details"] == [block | {"text": "Let me see.", "signature": "signed"}]


def test_a_proxy_of_openai_that_asks_for_responses_gets_them(oxherd):
    (oxherd.home / "config.toml").unlink()
    oxherd.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{oxherd.server.url}/v1"}
    complaint = error(
        400, "Function tools with reasoning_effort are not supported. Please use /v1/responses."
    )
    oxherd.script = lambda request: complaint if request.protocol == "openai" else A
    assert oxherd.run(task("a"))["status"] == "done"
    assert [request.protocol for request in oxherd.requests("coder")] == ["openai", "openai-responses"]


def test_coders_share_a_cached_prefix_on_responses(oxherd):
    with_daily(oxherd, "openai-responses")
    oxherd.script = in_turn(a=[A], b=[writes("b.txt", "B\n")])
    oxherd.run(task("a"), task("b"))
    one, other = oxherd.requests("coder")
    (shared, own), (also_shared, others) = (request.messages[0]["content"] for request in (one, other))
    assert shared == also_shared and shared["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert own != others and "prompt_cache_breakpoint" not in own
    assert one.body["prompt_cache_key"] == other.body["prompt_cache_key"]


def test_a_refusal_runs_no_call_and_pauses_with_its_reason(oxherd):
    with_daily(oxherd, "anthropic")
    use = {"type": "tool_use", "id": "w", "name": "write_file", "input": {"path": "b.txt", "content": "no"}}
    details = {"type": "refusal", "category": "cyber", "explanation": "It looks like an exploit."}
    refusal = stream_of(
        {"type": "content_block_start", "index": 0, "content_block": use},
        {"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}},
    )
    oxherd.script = in_turn(a=[refusal, A])
    status = oxherd.run(task("a"), code=3)
    assert (status["status"], len(oxherd.requests("coder"))) == ("paused", 1)
    assert "cyber: It looks like an exploit" in status["reason"]
    assert oxherd.json("resume", "last")["subtasks"][0]["changed"] == ["a.txt"]


@pytest.mark.parametrize("protocol", ["openai", "anthropic", "openai-responses"])
def test_after_a_refusal_the_fallback_has_the_rest_of_that_conversation_and_all_is_paid_for(oxherd, protocol):
    with_daily(oxherd, protocol, fallback="reasoning")
    refusal = Reply(write("c.txt", "no"), finish(), text="I decline.", finish="refusal")
    oxherd.script = in_turn(a=[refusal, Reply(call("read_file", path="b.txt")), A], b=[writes("b.txt", "B")])
    status = oxherd.run(task("a"), task("b", after=["a"]))
    assert [subtask["changed"] for subtask in status["subtasks"]] == [["a.txt"], ["b.txt"]]
    models = ["daily-model", "reasoning-model", "reasoning-model", "daily-model"]
    assert [request.model for request in oxherd.requests("coder")] == models
    assert [entry.event.model for entry in coders_replies(oxherd) if entry.event.cost] == models


@pytest.mark.parametrize(("table", "refused"), [({"context": 16_384}, 0), ({}, 1)])
def test_the_output_cap_is_fitted_to_a_small_server_whether_or_not_its_size_is_given(oxherd, table, refused):
    with_daily(oxherd, **table)
    answers = [Reply(write("a.txt", "A\n")), Reply(finish())]

    def script(request):
        prompt, cap = request.size // 4, request.body["max_tokens"]
        if prompt + cap <= 16_384:
            return answers.pop(0)
        return error(
            400,
            f"This model's maximum context length is 16384 tokens. However, you requested {prompt + cap} "
            f"tokens ({prompt} in the messages, {cap} in the completion).",
        )

    oxherd.script = script
    assert oxherd.run(task("a"), options=["--no-examine"])["status"] == "done"
    assert len(oxherd.requests("coder")) == 2 + refused
    assert oxherd.requests("coder")[-1].body["max_tokens"] > 8_000


def test_an_overflow_in_geminis_words_shortens_the_conversation(oxherd):
    words = "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."
    overflow = Failure(400, [{"error": {"code": 400, "message": words}}])
    oxherd.script = in_turn(a=[Reply(call("read_file", path="b.txt")), overflow, A])
    assert oxherd.run(task("a"))["status"] == "done"
    assert [len(request.messages) for request in oxherd.requests("coder")] == [2, 4, 2]


def test_the_model_that_a_gateways_set_up_tool_named_is_asked_for(oxherd):
    (oxherd.home / "config.toml").unlink()
    given = {"AUTH_TOKEN": KEY, "BASE_URL": oxherd.server.url, "DEFAULT_SONNET_MODEL": "house/small"}
    oxherd.env |= {f"ANTHROPIC_{name}": value for name, value in given.items()}
    oxherd.script = in_turn(a=[A])
    oxherd.run(task("a"))
    assert [request.model for request in oxherd.requests("coder")] == ["house/small"]


def test_a_call_that_gets_only_keep_alives_times_out(oxherd):
    with_daily(oxherd, timeout=1)
    oxherd.script = in_turn(a=[Drip(itertools.repeat(": keep-alive\n\n")), A])
    assert oxherd.run(task("a"))["status"] == "done"
    assert "no token came within the model's `timeout` of 1 s" in notices(oxherd)


def test_an_impossible_usage_is_named_and_estimated(oxherd):
    usage = {"prompt_tokens": 2**64 - 1, "completion_tokens": 5}
    oxherd.script = in_turn(a=[Reply(write("a.txt", "A\n"), finish(), usage=usage)])
    assert oxherd.run(task("a"))["status"] == "done"
    assert "impossible usage" in notices(oxherd)
    (reply,) = coders_replies(oxherd)
    assert reply.event.input_tokens == oxherd.requests("coder")[0].size // 4


def test_doctor_calls_the_models_only_when_asked_and_names_the_one_that_cannot_go_on(oxherd):
    def script(request):
        usage = {"prompt_tokens": 5000, "prompt_cache_hit_tokens": 4000, "completion_tokens": 9}
        if request.last.endswith("it gives."):
            return Reply(call("look_up", shelf="north"), usage=usage)
        if request.model == "reasoning-model":
            return error(400, "Invalid signature in thinking block")
        return Reply(text=request.last[-8:], usage=usage)

    oxherd.script = script
    oxherd("doctor", code=None)
    assert not oxherd.server.requests
    found = {row["name"]: row for row in oxherd.json("doctor", "--live", code=2)}
    assert all(found[f"daily: {stage}"]["ok"] for stage in ("tool call", "next turn", "caching", "usage"))
    assert not found["reasoning: next turn"]["ok"]
    assert "Invalid signature" in found["reasoning: next turn"]["detail"]
