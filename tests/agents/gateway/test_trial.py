import pytest

from agents.gateway.spec import ModelSpec
from agents.gateway.trial import try_models
from tests.support.model_server import Call, Failure, ModelServer, Reply, call

PRICE = {"currency": "USD", "input": 2, "cached": 0.2, "output": 8}


def healthy(request):
    cached = 4000 if request.number else 0
    usage = {
        "openai": {"prompt_tokens": 5000, "prompt_cache_hit_tokens": cached, "completion_tokens": 9},
        "anthropic": {"input_tokens": 5000 - cached, "cache_read_input_tokens": cached, "output_tokens": 9},
        "openai-responses": {
            "input_tokens": 5000,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": 9,
        },
    }[request.protocol]
    if request.last.endswith("it gives."):
        return Reply(call("look_up", shelf="north"), reasoning="Look.", usage=usage)
    return Reply(text=request.last[-8:], usage=usage)


def error(status, message):
    return Failure(status, {"error": {"message": message}})


async def tried(script, **table):
    with ModelServer(script) as server:
        spec = ModelSpec(base_url=f"{server.url}/v1", id="main", api_key_env="KEY", price=PRICE, **table)
        return await try_models({"daily": spec}, {"KEY": "key-0123456789"}), server.requests


async def test_a_healthy_model_passes_in_three_calls(protocol):
    found, requests = await tried(healthy, protocol=protocol)
    stages = ["tool call", "next turn", "caching", "usage"]
    assert [(each.name, each.ok) for each in found] == [(f"daily: {stage}", True) for stage in stages]
    assert found[-1].detail == "3 calls took 15,000 tokens in and 27 out, for 0.0158 USD"
    assert len(requests) == 3


@pytest.mark.parametrize(
    ("number", "answer", "stage", "words"),
    [
        (0, error(401, "Incorrect API key key-0123456789"), "tool call", "The key in KEY was refused"),
        (0, Reply(text="No tools for key-0123456789"), "tool call", "made no tool call"),
        (0, Reply(Call("look_up", "{north")), "tool call", "do not fit"),
        (0, Reply(reasoning="Hmm", finish="length"), "tool call", "max_output"),
        (0, Reply(text="I decline.", finish="refusal"), "tool call", "refused to answer: I decline"),
        (0, error(400, "prompt is too long"), "tool call", "Set `context`"),
        (0, error(400, "Please use /v1/responses"), "settings", "openai-responses"),
        (0, Reply(call("look_up", shelf="north"), usage=False), "usage", "no usable token counts"),
        (1, error(400, "Invalid signature in thinking block"), "next turn", "Invalid signature"),
        (1, Reply(text="What code?"), "next turn", "lacks the tool's result"),
    ],
)
async def test_a_mismatch_is_named_at_its_stage(number, answer, stage, words):
    found, _ = await tried(lambda request: answer if request.number == number else healthy(request))
    (problem,) = (each for each in found if not each.ok)
    assert problem.name == f"daily: {stage}" and words in problem.detail
    assert "key-0123456789" not in problem.detail


async def test_a_cache_that_the_price_counts_on_is_missed():
    def never_cached(request):
        request.number = 0
        return healthy(request)

    found, _ = await tried(never_cached)
    assert [each.name for each in found if not each.ok] == ["daily: caching"]


async def test_a_fallback_is_tried_too_and_does_not_answer_for_its_model():
    found, _ = await tried(
        lambda r: error(404, "gone") if r.model == "main" else healthy(r), fallback="spare"
    )
    verdicts = {each.name: each.ok for each in found}
    assert (verdicts["daily: tool call"], verdicts["daily's fallback: next turn"]) == (False, True)
