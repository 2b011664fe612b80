import json
from dataclasses import asdict, replace

import pytest

from core.errors import Paused
from core.steps import Replied, Said, ToolRan
from tests.support import model_wire
from tests.support.model_server import Call, Failure, Reply, call, chat_stream

PRICE = {"currency": "CNY", "input": 2, "cached": 0.5, "cache_write": 4, "output": 8}


def results(reply):
    return [ToolRan(made["name"], {}, f"result {made['id']}", made["id"]) for made in reply.calls]


def stored(reply):
    return Replied(**json.loads(json.dumps(asdict(reply))))


async def test_a_streamed_reply_is_put_together(rig, protocol):
    calls = [call("read", path="文档/a b.py"), call("finish", summary="好 🎉")]
    model = rig(Reply(*calls, text="Reading.", reasoning="Hmm.", piece=1), protocol=protocol)
    reply = await model.reply()
    assert (reply.text, reply.reasoning, reply.stop, reply.model) == ("Reading.", "Hmm.", "end", "main")
    assert [(c["name"], c["arguments"]) for c in reply.calls] == [(c.name, c.arguments) for c in calls]
    (request,) = model.requests
    assert request.body["stream"] is True
    assert request.tools == ["read", "finish"]
    assert request.headers["Authorization"] == f"Bearer {model.key}"


async def test_a_server_that_does_not_stream_is_understood(rig, protocol):
    def script(request):
        return Failure(200, model_wire.whole(request, Reply(call("read", path="a"), text="Hello")))

    reply = await rig(script, protocol=protocol).reply()
    assert (reply.text, reply.calls[0]["arguments"]) == ("Hello", '{"path": "a"}')


async def test_reasoning_goes_back_unchanged_after_being_stored(rig, protocol):
    answer = Reply(call("read", path="a"), text="Look.", reasoning="  秘密\n", piece=2)
    model = rig(answer, protocol=protocol)
    first = stored(await model.reply())
    await model.reply(first, *results(first), Said("Hurry."))
    original, second = model_wire.whole(model.requests[0], answer), model.requests[1]
    if protocol == "openai":
        assert second.messages[2] == original["choices"][0]["message"]
    elif protocol == "anthropic":
        assert second.messages[1]["content"] == original["content"]
    else:
        assert second.messages[1:4] == original["output"]
    assert second.last == "result call_0_0\nHurry."
    assert len(model.server.connections) == 1


@pytest.mark.parametrize("maker", ["openai", "anthropic", "openai-responses"])
async def test_another_models_reply_is_rebuilt_without_its_signatures(rig, protocol, maker):
    answer = Reply(Call("read", '{"path": "a"}', id="functions.read:0"), text="Look.", reasoning="Private.")
    first = await rig(answer, protocol=maker, id="other").reply()
    model = rig(Reply(text="Fine."), protocol=protocol)
    await model.reply(first, *results(first))
    sent = json.dumps(model.requests[0].messages)
    assert "Private." not in sent and "sig-" not in sent
    assert sent.count('"functions_read_0"' if protocol == "anthropic" else '"functions.read:0"') == 2
    assert 'Look.\n{"path": "a"}' in model.requests[0].text


async def test_a_server_that_demands_reasoning_gets_it_for_a_rebuilt_reply(rig):
    def script(request):
        if "reasoning_content" not in request.messages[2]:
            return Failure(400, {"error": {"message": "The reasoning_content must be passed back"}})
        return Reply(text="Fine.")

    model = rig(script)
    earlier = Replied("Hello", [], "other", reasoning="Earlier thought")
    for _ in range(2):
        await model.reply(earlier, Said("Go on"))
    assert len(model.requests) == 3
    assert model.requests[-1].messages[2]["reasoning_content"] == "Earlier thought"


async def test_the_first_message_is_one_string_on_chat_completions(rig):
    model = rig(Reply(text="Hi"))
    await model.reply()
    assert model.requests[0].messages[1] == {"role": "user", "content": "Shared part. Own part."}


@pytest.mark.parametrize("field", ["prompt_cache_breakpoint", "prompt_cache_key"])
async def test_a_cache_field_that_a_responses_server_refuses_is_left_out(rig, field):
    refusal = Failure(400, {"error": {"message": f"Unknown parameter: '{field}'."}})
    model = rig(lambda r: refusal if field in json.dumps(r.body) else Reply(), protocol="openai-responses")
    await model.reply()
    await model.reply()
    assert len(model.requests) == 3
    assert json.dumps(model.requests[-1].body).count("prompt_cache_") == 1


async def test_blocks_of_reasoning_stay_apart_by_type_and_index_and_encrypted_ones_stay_whole(rig):
    encrypted = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in ("AA", "BB")]
    fragments = [
        {"type": "reasoning.summary", "index": 0, "summary": "In "},
        {"type": "reasoning.text", "index": 1, "text": "One", "signature": "one"},
        {"type": "reasoning.summary", "index": 0, "summary": "short"},
        {"type": "reasoning.text", "index": 1, "text": None, "signature": ""},
        {"type": "reasoning.text", "index": 2, "text": "Two"},
        *encrypted,
    ]
    reply = await rig(chat_stream(*({"reasoning_details": [each]} for each in fragments))).reply()
    summary = {"type": "reasoning.summary", "index": 0, "summary": "In short"}
    assert reply.raw["reasoning_details"] == [summary, fragments[1], fragments[4], *encrypted]


async def test_anthropic_breakpoints_follow_the_shared_part_and_the_latest_turns(rig):
    model, turns = rig(Reply(call("read"), reasoning="Hmm"), protocol="anthropic"), []
    for _ in range(5):
        reply = await model.reply(*turns)
        turns += [reply, *results(reply)]
    blocks = [block for message in model.requests[-1].messages for block in message["content"]]
    marked = [block.get("text") or block["content"] for block in blocks if "cache_control" in block]
    assert marked == ["Shared part. ", "result call_2_0", "result call_3_0"]
    assert "cache_control" not in json.dumps([asdict(turn) for turn in turns])


async def test_every_call_is_answered_before_anything_else_is_said(rig, protocol):
    model = rig(Reply(call("read"), call("finish")), protocol=protocol)
    first = await model.reply()
    await model.reply(first, Said("Note."), ToolRan("format", {}, "not the model's"), results(first)[0])
    assert model.requests[1].last == "result call_0_0\nThis call was not run.\nNote."


async def test_an_empty_reply_leaves_no_empty_message_in_the_history(rig, protocol):
    model = rig(Reply(reasoning="Only thought."), protocol=protocol)
    first = await model.reply()
    await model.reply(first, Said("Use a tool."))
    assert first.text == ""
    assert "(no reply)\nUse a tool." in model.requests[1].text


async def test_a_cut_call_is_reported_as_written_but_goes_back_as_valid_json(rig, protocol):
    model = rig(Reply(Call("read", '{"path": "unfini'), finish="length"), protocol=protocol)
    first = await model.reply()
    await model.reply(first, *results(first))
    assert (first.stop, first.calls[0]["arguments"]) == ("length", '{"path": "unfini')
    assert "unfini" not in model.requests[1].text


async def test_text_that_stops_exactly_at_the_cap_was_cut_whatever_the_server_says(rig):
    model = rig(
        Reply(text="I wi", usage={"input_tokens": 9, "output_tokens": 20}), protocol="openai-responses"
    )
    assert [(await model.reply(max_output=cap)).stop for cap in (20, 21)] == ["length", "end"]


async def test_a_refusal_comes_with_its_cost_and_without_its_calls_and_is_not_asked_for_twice(rig, protocol):
    model = rig(Reply(call("read"), text="Not that.", finish="refusal"), protocol=protocol, price=PRICE)
    refused = await model.reply()
    assert (refused.stop, refused.calls, refused.cost > 0) == ("refusal", [], True)
    with pytest.raises(Paused, match="refused to answer: Not that"):
        await model.reply()
    assert len(model.requests) == 1


@pytest.mark.parametrize("count", [2**64 - 1, 2**32 - 1, 1e308, float("inf"), float("nan"), -5, "many"])
async def test_a_count_that_cannot_be_true_is_estimated(rig, protocol, count):
    usage = dict.fromkeys(["prompt_tokens", "completion_tokens", "input_tokens", "output_tokens"], count)
    reply = await rig(Reply(text="Hi", usage=usage), protocol=protocol, price=PRICE).reply()
    assert 50 < reply.input_tokens < 500 and reply.output_tokens == 1


async def test_missing_and_repeated_call_ids_are_made_unique(rig, protocol):
    calls = [Call("read", json.dumps({"n": n}), id=id_) for n, id_ in enumerate(["", "same", "same"])]
    model = rig(Reply(*calls), protocol=protocol)
    first = await model.reply()
    second = await model.reply(first, *results(first))
    await model.reply(first, *results(first), second, *results(second))
    ids = [made["id"] for made in first.calls + second.calls]
    assert len(set(ids) - {""}) == 6
    assert all(json.dumps(model.requests[2].messages).count(f'"{id_}"') == 2 for id_ in ids)


@pytest.mark.parametrize("numbering", [{"index": 0}, {}])
async def test_calls_that_a_server_does_not_number_stay_apart(rig, numbering):
    parts = [
        {"function": {"name": "read", "arguments": {"n": n}}, "signature": n} | numbering for n in (1, 2)
    ]
    reply = await rig(chat_stream(*({"tool_calls": [part]} for part in parts))).reply()
    assert [made["arguments"] for made in reply.calls] == ['{"n": 1}', '{"n": 2}']
    assert [made["signature"] for made in reply.raw["tool_calls"]] == [1, 2]


async def test_an_id_and_name_repeated_in_every_piece_make_one_call(rig):
    parts = [{"index": 0, "id": "a", "function": {"name": "read", "arguments": p}} for p in ('{"n"', ": 1}")]
    reply = await rig(chat_stream(*({"tool_calls": [part]} for part in parts))).reply()
    assert reply.calls == [{"id": "a", "name": "read", "arguments": '{"n": 1}'}]


async def test_empty_reasoning_keeps_its_key_and_a_split_emoji_is_rejoined(rig):
    reply = await rig(
        chat_stream({"reasoning_content": ""}, {"content": "\ud83c"}, {"content": "\udf89"})
    ).reply()
    assert reply.raw == {"role": "assistant", "content": "🎉", "reasoning_content": ""}


@pytest.mark.parametrize(
    ("protocol", "usage", "written"),
    [
        ("openai", {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 900}, 0),
        ("openai", {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}}, 0),
        (
            "anthropic",
            {"input_tokens": 60, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 40},
            40,
        ),
        (
            "openai-responses",
            {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900, "cache_write_tokens": 40}},
            40,
        ),
    ],
)
async def test_cost_is_exact_with_each_form_of_cached_usage(rig, protocol, usage, written):
    usage = usage | {"completion_tokens" if protocol == "openai" else "output_tokens": 50}
    reply = await rig(Reply(text="Hi", usage=usage), protocol=protocol, price=PRICE).reply()
    tokens = (reply.input_tokens, reply.cached_tokens, reply.cache_write_tokens, reply.output_tokens)
    assert tokens == (1000, 900, written, 50)
    assert (reply.cost, reply.currency) == (0.00113 if written else 0.00105, "CNY")
    assert reply.seconds > 0


async def test_missing_usage_is_estimated_and_a_missing_price_is_unknown(rig, protocol):
    reply = await rig(Reply(text="word " * 400, usage=False), protocol=protocol).reply(Said("x" * 4000))
    assert 1000 < reply.input_tokens < 1400
    assert 400 < reply.output_tokens < 600
    assert (reply.cost, reply.currency) == (None, None)


async def test_headers_and_text_of_any_kind_can_be_sent(rig, protocol):
    model = rig(Reply(text="Hi"), protocol=protocol)
    model.opened = replace(model.opened, text="caf\udce9")
    await model.reply(headers={"X-Oxherd-Run": "a-1_b.c:d", "X-Oxherd-Subtask": "改名-1%\r\nX-Other: 1"})
    (request,) = model.requests
    assert request.headers["X-Oxherd-Run"] == "a-1_b.c:d"
    assert request.subtask == "改名-1%\r\nX-Other: 1"
    assert "caf?" in request.text


async def test_the_output_cap_and_extra_body_are_sent(rig):
    model = rig(Reply(text="Hi"), max_output=500, extra_body={"thinking": {"type": "disabled"}})
    await model.reply(max_output=9000)
    await model.reply(max_output=70)
    assert [request.body["max_tokens"] for request in model.requests] == [500, 70]
    assert model.requests[0].body["thinking"] == {"type": "disabled"}


async def test_a_server_that_wants_the_newer_cap_field_gets_it(rig):
    refusal = Failure(400, {"error": {"message": "Unsupported: 'max_tokens'. Use 'max_completion_tokens'."}})
    model = rig(lambda request: refusal if "max_tokens" in request.body else Reply(text="Hi"))
    await model.reply(max_output=70)
    assert model.requests[1].body["max_completion_tokens"] == 70
