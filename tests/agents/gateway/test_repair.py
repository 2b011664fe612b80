import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.gateway.repair import repair_calls
from core.steps import Replied, ToolRan
from tests.support.model_server import Call, Reply

TOOLS = ["read", "finish"]
CODE = '  if a < b:\n    print("<x>")\n'
HERMES = json.dumps({"name": "read", "arguments": {"path": CODE}})
GLM = f"read<arg_key>path</arg_key>\n<arg_value>{CODE}</arg_value>"
DSML = (
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="read">\n'
    f'<｜DSML｜parameter name="path" string="true">{CODE}</｜DSML｜parameter>\n'
    "</｜DSML｜invoke>\n</｜DSML｜tool_calls>"
)


def parsed(reply):
    return [(call["name"], json.loads(call["arguments"])) for call in reply.calls]


def named(name, arguments):
    return Replied("", [{"id": "a", "name": name, "arguments": arguments}], "m")


@pytest.mark.parametrize(
    "markup",
    [
        f"<tool_call>\n{HERMES}\n</tool_call>",
        f"<tool_call>[{HERMES}]",
        f"<tool_call>{GLM}</tool_call>",
        f"<tool_call>\n<function=read>\n<parameter=path>\n{CODE}\n</parameter>\n</function>\n</tool_call>",
        DSML,
        DSML.replace("｜", "|").replace("tool_calls", "function_calls"),
        DSML.replace("｜DSML｜", "｜｜DSML｜｜ "),
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>"
        f"{json.dumps({'path': CODE})}<｜tool▁call▁end｜>",
    ],
)
def test_markup_in_the_text_becomes_a_call(markup):
    reply = repair_calls(Replied(f"I will `read` it.\n{markup}\n", [], "m"), TOOLS)
    assert (reply.text, parsed(reply)) == ("I will `read` it.", [("read", {"path": CODE})])


def test_several_calls_keep_their_order_and_dsml_keeps_its_types():
    finish = '<｜DSML｜invoke name="finish">'
    finish += '<｜DSML｜parameter name="facts" string="false">["a"]</｜DSML｜parameter>'
    reply = repair_calls(Replied(f"{DSML}{finish}</｜DSML｜invoke>", [], "m"), TOOLS)
    assert parsed(reply) == [("read", {"path": CODE}), ("finish", {"facts": ["a"]})]


def test_a_reply_that_is_only_a_call_in_json_becomes_one():
    assert parsed(repair_calls(Replied(f"```json\n{HERMES}\n```", [], "m"), TOOLS)) == [
        ("read", {"path": CODE})
    ]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        (GLM, "{}"),
        (f"<tool_call>{GLM}</tool_call>", "{}"),
        (DSML, "{}"),
        *(
            (name, json.dumps({"path": CODE}))
            for name in ("read</arg_value>", "functions.read:0", " read\n", "read<|channel|>commentary", GLM)
        ),
    ],
)
def test_markup_in_the_name_is_taken_out(name, arguments):
    assert parsed(repair_calls(named(name, arguments), TOOLS)) == [("read", {"path": CODE})]


@pytest.mark.parametrize(
    "reply",
    [
        Replied(f"<tool_call>{HERMES}</tool_call>", [], "m", stop="length"),
        Replied(f"<tool_call>{HERMES}</tool_call><tool_call>{HERMES[:-9]}", [], "m"),
        Replied(f"<tool_call>{GLM[:-5]}", [], "m"),
        Replied("<tool_call>finish", [], "m"),
        Replied(f"<tool_call>{HERMES}</tool_call> is how a call looks.", [], "m"),
        Replied(f"For example:\n```\n<tool_call>{HERMES}</tool_call>", [], "m"),
        Replied('<tool_call>{"name": "delete", "arguments": {}}</tool_call>', [], "m"),
        Replied('{"name": "finish"}', [], "m"),
        Replied("finish", [], "m"),
        named(GLM, '{"path": "another"}'),
        named("read_everything", "{}"),
        named("read finish", "{}"),
    ],
)
def test_anything_ambiguous_or_unfinished_is_left_alone(reply):
    assert repair_calls(reply, TOOLS) == reply


PIECES = [
    "<tool_call>",
    "</tool_call>",
    "<function=",
    "</function>",
    ">",
    "read",
    "{",
    "}",
    "[",
    GLM,
    DSML,
    HERMES,
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_repair_only_ever_yields_known_tools_with_json_arguments(text):
    assert all(name in TOOLS for name, _ in parsed(repair_calls(Replied(text, [], "m"), TOOLS)))
    assert len(parsed(repair_calls(named(text, "{}"), TOOLS))) == 1


@pytest.mark.parametrize(
    "broken", [Reply(text=DSML, reasoning="Hmm."), Reply(Call(GLM, ""), reasoning="Hmm.")]
)
async def test_the_history_holds_the_repaired_call_and_the_reasoning(rig, protocol, broken):
    model = rig(broken, protocol=protocol)
    first = await model.reply()
    await model.reply(first, ToolRan("read", {}, "contents", first.calls[0]["id"]))
    sent = json.dumps(model.requests[1].messages)
    assert parsed(first) == [("read", {"path": CODE})]
    assert sent.count(f'"{first.calls[0]["id"]}"') == 2
    assert "Hmm." in sent and '"name": "read"' in sent
    assert "DSML" not in sent and "arg_key" not in sent
