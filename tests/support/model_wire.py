"""A scripted reply in each protocol's wire format, whole or as server-sent events."""

import json
from contextlib import suppress


def whole(request, reply):
    build = {"openai": _chat, "anthropic": _message, "openai-responses": _response}[request.protocol]
    body = build(request, reply)
    if reply.usage is False:
        del body["usage"]
    elif reply.usage is not None:
        body["usage"] = reply.usage
    return body


def events(request, reply):
    split = {"openai": _chat_events, "anthropic": _message_events, "openai-responses": _response_events}
    opening, closing = split[request.protocol](whole(request, reply), reply)
    for event in opening if reply.cut else opening + closing:
        yield sse(event)
    if request.protocol == "openai" and not reply.cut:
        yield "data: [DONE]\n\n"


def sse(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _tokens(request, reply):
    written = (
        len(reply.text) + len(reply.reasoning) + sum(len(c.name) + len(c.arguments) for c in reply.calls)
    )
    return request.size // 4, written // 4 + 1


def _calls(request, reply):
    return [
        (f"call_{request.number}_{index}" if call.id is None else call.id, call)
        for index, call in enumerate(reply.calls)
    ]


def _pieces(text, reply):
    size = reply.piece or len(text) // 2 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def _chat(request, reply):
    message = {"role": "assistant", "content": reply.text}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [
            {"id": id_, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for id_, call in _calls(request, reply)
        ]
    words = {None: "tool_calls" if reply.calls else "stop", "refusal": "content_filter"}
    sent, written = _tokens(request, reply)
    return {
        "id": f"chatcmpl-{request.number}",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": words.get(reply.finish, reply.finish)}],
        "usage": {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written},
    }


def _chat_events(body, reply):
    choice, usage = body["choices"][0], body.pop("usage", None)
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in _pieces(reply.reasoning, reply)]
    deltas += [{"content": piece} for piece in _pieces(reply.text, reply)]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        parts = [call | {"function": call["function"] | {"arguments": ""}}]
        parts += [{"function": {"arguments": p}} for p in _pieces(call["function"]["arguments"], reply)]
        deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]

    def chunk(delta, finish=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return body | {"object": "chat.completion.chunk", "choices": choices}

    closing = [chunk({}, choice["finish_reason"])]
    if usage:
        closing.append(chunk({}) | {"choices": [], "usage": usage})
    return [chunk(delta) for delta in deltas], closing


def _message(request, reply):
    blocks = []
    if reply.reasoning:
        blocks.append({"type": "thinking", "thinking": reply.reasoning, "signature": f"sig-{request.number}"})
    if reply.text:
        blocks.append({"type": "text", "text": reply.text})
    for id_, call in _calls(request, reply):
        blocks.append({"type": "tool_use", "id": id_, "name": call.name, "input": {}})
        with suppress(ValueError):
            blocks[-1]["input"] = json.loads(call.arguments)
    words = {None: "tool_use" if reply.calls else "end_turn", "length": "max_tokens"}
    sent, written = _tokens(request, reply)
    return {
        "id": f"msg_{request.number}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": blocks,
        "stop_reason": words.get(reply.finish, reply.finish),
        "usage": {"input_tokens": sent, "output_tokens": written},
    }


def _message_events(body, reply):
    start = body | {"content": [], "stop_reason": None}
    end = {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}}
    if "usage" in body:
        start["usage"] = body["usage"] | {"output_tokens": 1}
        end["usage"] = {"output_tokens": body["usage"].get("output_tokens", 0)}
    opening, calls = [{"type": "message_start", "message": start}, {"type": "ping"}], iter(reply.calls)
    for index, block in enumerate(body["content"]):
        if block["type"] == "tool_use":
            empty = block | {"input": {}}
            pieces = _pieces(next(calls).arguments, reply)
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        else:
            fields = [key for key in block if key != "type"]
            empty = block | dict.fromkeys(fields, "")
            deltas = [{"type": f"{key}_delta", key: p} for key in fields for p in _pieces(block[key], reply)]
        opening.append({"type": "content_block_start", "index": index, "content_block": empty})
        opening += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        opening.append({"type": "content_block_stop", "index": index})
    return opening, [end, {"type": "message_stop"}]


def _response(request, reply):
    items, number = [], request.number
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        items.append(
            {
                "type": "reasoning",
                "id": f"rs_{number}",
                "summary": summary,
                "encrypted_content": f"sig-{number}",
            }
        )
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    items += [
        {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": c.name, "arguments": c.arguments}
        for id_, c in _calls(request, reply)
    ]
    reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(reply.finish, reply.finish)
    sent, written = _tokens(request, reply)
    return {
        "id": f"resp_{number}",
        "object": "response",
        "model": request.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "output": items,
        "usage": {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written},
    }


def _response_events(body, reply):
    opening = [{"type": "response.created", "response": body | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(body["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        kind, text = {
            "reasoning": ("reasoning_summary_text", reply.reasoning),
            "message": ("output_text", reply.text),
            "function_call": ("function_call_arguments", item.get("arguments")),
        }[item["type"]]
        opening += [{"type": f"response.{kind}.delta", "delta": p} | place for p in _pieces(text, reply)]
        opening.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return opening, [{"type": f"response.{body['status']}", "response": body}]
