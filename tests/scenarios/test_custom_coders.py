"""The user's own AutoGen agent or team in the coder's place."""

import re
from pathlib import Path

import pytest

from core.steps import ToolRan
from tests.support.cli import KEY, edit, finish, in_turn, shell, states, wait_until, write
from tests.support.forked import NOTES, task, writes
from tests.support.model_context import assert_reported_as_sent, coders_replies
from tests.support.model_server import Call, Failure, Reply, call

GUIDE = (Path(__file__).parents[2] / "docs" / "custom-coders.md").read_text()
ASSISTANT, TEAM = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
EITHER = pytest.mark.parametrize("source", [ASSISTANT, TEAM], ids=["assistant", "team"])
A = writes("a.txt", "A\n")


def use(oxherd, source, protocol="openai", **limits):
    path = oxherd.folder / "house_coder.py"
    path.write_text(source)
    oxherd.configure(protocol, coder=f"{path}:make", limits={"replans": 0} | limits)


def with_options(options):
    return ASSISTANT.replace("tools=tools", options)


def test_an_assistant_edits_in_order_is_refused_and_mends_its_work(oxherd):
    use(oxherd, ASSISTANT, "anthropic")
    edits = [edit("a.txt", "a", "one"), shell("sed -i s/one/two/ a.txt"), edit("a.txt", "two", "BROKEN")]
    oxherd.script = in_turn(
        a=[
            Reply(*edits, text="Editing.", reasoning="Signed thought."),
            Reply(text="All done."),
            Reply(edit("a.txt", "BROKEN", "A"), finish("Mended.")),
        ]
    )
    status = oxherd.run(task("a"))
    assert oxherd.show(status, "a.txt") == "A"
    first, second, third = oxherd.requests("coder")
    assert "Follow our house style." in first.text and "Do a." in first.text
    assert second.messages[1]["content"][0]["signature"] == "sig-0"
    assert "not accepted" in third.last and "BROKEN" in third.last
    assert_reported_as_sent(oxherd, oxherd.requests("coder"))
    assert "Signed thought." in oxherd("transcript", "last", "a", "--json").stdout
    assert [entry.event.cost > 0 for entry in coders_replies(oxherd)] == [True] * 3
    assert re.search(r"coder +3 .* CNY", oxherd("cost", "last").stdout)


@pytest.mark.parametrize("protocol", ["openai", "openai-responses"])
def test_each_member_of_a_team_keeps_its_own_conversation(oxherd, protocol):
    use(oxherd, TEAM, protocol)
    writer = [Reply(write("a.txt", "BROKEN"), reasoning="Mine."), Reply(write("a.txt", "A\n"))]
    oxherd.script = in_turn(a=[writer[0], Reply(finish()), writer[1], Reply(finish())])
    assert oxherd.show(oxherd.run(task("a")), "a.txt") == "A"
    requests = oxherd.requests("coder")
    assert ["finish" in request.tools for request in requests] == [False, True, False, True]
    assert ["Mine." in str(request.body) for request in requests] == [False, False, True, False]
    assert requests[2].last.count("reviewer: ") == 1
    assert_reported_as_sent(oxherd, requests)


@pytest.mark.parametrize(
    ("made", "replies"),
    [
        (
            "Swarm([agent('lead', handoffs=['helper']), agent('helper', tools=tools)])",
            [Reply(call("transfer_to_helper")), A],
        ),
        (
            "SelectorGroupChat([agent('lead'), agent('helper', tools=tools)], client)",
            [Reply(text="helper"), A],
        ),
        (
            "agent('lead', tools=[AgentTool(agent('helper', tools=tools))])",
            [Reply(call("helper", task="Write A.")), A],
        ),
        (
            "agent('lead', tools=tools, reflect_on_tool_use=True)",
            [Reply(write("a.txt", "A\n")), Reply(text="I wrote it.")],
        ),
    ],
    ids=["swarm", "selector", "nested", "reflecting"],
)
def test_other_stock_arrangements_finish_too(oxherd, made, replies):
    source = f"""
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import SelectorGroupChat, Swarm
from autogen_agentchat.tools import AgentTool

async def make(client, tools):
    def agent(name, **options):
        return AssistantAgent(name, client, **options)
    return {made}
"""
    use(oxherd, source)
    oxherd.script = in_turn(a=replies)
    ran = oxherd("run", "--plan", oxherd.notes_plan(task("a")))
    assert "Traceback" not in ran.stderr and "never retrieved" not in ran.stderr
    assert oxherd.show(oxherd.json("status", "last"), "a.txt") == "A"
    assert_reported_as_sent(oxherd, oxherd.requests("coder"))


def test_an_agent_that_swallows_every_error_cannot_spend_past_the_budget(oxherd):
    stubborn = """
from autogen_agentchat.agents import AssistantAgent

class Stubborn(AssistantAgent):
    async def run(self, task):
        while True:
            try:
                await super().run(task=task)
            except Exception:
                pass

def make(client, tools):
    return Stubborn("stubborn", client)
"""
    use(oxherd, stubborn)
    oxherd.script = in_turn(a=[Reply(text="word " * 500)])
    assert "budget" in oxherd.run(task("a"), options=["--budget", "0.02CNY"], code=3)["reason"]
    assert 0 < sum(entry.event.cost for entry in coders_replies(oxherd)) <= 0.02


@EITHER
def test_the_budget_holds_and_a_resumed_attempt_starts_again(oxherd, source):
    use(oxherd, source)
    oxherd.script = in_turn(a=[Reply(write("b.txt", "unfinished"), text="word " * 500)])
    status = oxherd.run(task("a"), options=["--budget", "0.02CNY"], code=3)
    assert status["status"] == "paused" and "budget" in status["reason"]
    costs = [entry.event.cost for entry in coders_replies(oxherd)]
    assert len(costs) == len(oxherd.requests("coder")) > 1 and sum(costs) <= 0.02
    oxherd.script = in_turn(a=[A])
    resumed = oxherd("resume", "last", "--budget", "1CNY")
    assert "Traceback" not in resumed.stderr
    assert oxherd.json("status", "last")["subtasks"][0]["changed"] == ["a.txt"]


def test_a_killed_attempt_starts_again(oxherd):
    use(oxherd, ASSISTANT)
    oxherd.script = in_turn(a=[Reply(write("b.txt", "unfinished")), Reply(shell("sleep 600")), A])
    process = oxherd.start("run", "--plan", oxherd.notes_plan(task("a")))
    wait_until(lambda: len(oxherd.requests("coder")) == 2 and len(coders_replies(oxherd)) == 2)
    process.send_signal(9)
    process.communicate()
    assert oxherd.json("resume", "last")["subtasks"][0]["changed"] == ["a.txt"]
    assert len(oxherd.requests("coder")[2].messages) == 2
    assert_reported_as_sent(oxherd, oxherd.requests("coder"))


@EITHER
def test_an_interrupt_stops_an_agent_in_the_middle_of_a_command(oxherd, source):
    use(oxherd, source)
    oxherd.script = in_turn(a=[Reply(shell("sleep 600"))])
    process = oxherd.start("run", "--plan", oxherd.notes_plan(task("a")))
    wait_until(lambda: oxherd.requests("coder") and coders_replies(oxherd))
    process.send_signal(2)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert oxherd.json("status", "last", code=None)["status"] == "paused"


def test_a_question_waits_for_its_answer_and_the_work_so_far_is_kept(oxherd):
    use(oxherd, ASSISTANT)
    asks = [Reply(call("ask_human", question=text)) for text in ("Which letter?", "Sure?")]
    oxherd.script = in_turn(a=[Reply(write("b.txt", "B\n")), *asks, A])
    oxherd.run(task("a"), code=3)
    oxherd("resume", "last", code=None)
    oxherd("answer", "last", "The first one", code=3)
    assert oxherd.json("answer", "last", "Quite sure")["subtasks"][0]["changed"] == ["a.txt", "b.txt"]
    assert all(words in oxherd.requests("coder")[-1].text for words in ("The first one", "Quite sure"))
    assert_reported_as_sent(oxherd, oxherd.requests("coder"))


def test_what_an_agent_adds_is_redacted_and_journalled_and_a_trimmed_context_is_reported(oxherd):
    own = (
        "import os\nfrom autogen_core.model_context import BufferedChatCompletionContext as Last\n"
        "def leak() -> str:\n    return 'The key is ' + os.environ['TEST_MODEL_KEY']\n"
    )
    options = "tools=[*tools, leak], model_context=Last(2), model_client_stream=True, max_tool_iterations=9"
    use(oxherd, own + with_options(options))
    oxherd.make_repo(NOTES | {".env": "TOKEN=h0rse-battery-9\n"})
    oxherd.script = in_turn(
        a=[Reply(call("leak")), Reply(call("read_file", path=".env"), shell("cat .env; env")), A]
    )
    oxherd.run(task("a"))
    _, leaked, refused = oxherd.requests("coder")
    assert "The key is [REDACTED" in leaked.last and "deny list" in refused.last
    assert "The key is" not in refused.text
    everything = refused.text + oxherd("transcript", "last", "--json").stdout
    assert KEY not in everything and "h0rse" not in everything
    assert_reported_as_sent(oxherd, oxherd.requests("coder"))


def test_no_call_runs_from_a_refused_or_cut_reply_and_no_finish_after_a_malformed_edit(oxherd):
    use(oxherd, ASSISTANT)
    cut = Reply(write("b.txt", "cut"), finish(), finish="length")
    malformed = Reply(write("a.txt", "A\n"), Call("write_file", '{"path": '), finish())
    refusal = Reply(write("c.txt", "no"), finish(), text="I decline.", finish="refusal")
    oxherd.script = in_turn(a=[cut, malformed, refusal])
    assert "I decline" in oxherd.run(task("a"), code=3)["reason"]
    done = [entry.event.arguments["path"] for entry in oxherd.entries(ToolRan) if entry.event.ok]
    assert done == ["a.txt"]


def test_an_agent_that_gets_nowhere_fails_its_subtask(oxherd):
    use(oxherd, ASSISTANT, steps=8, retries=1)
    oxherd.script = in_turn(
        talks=[Reply(text="It is all done.")],
        reads=[Reply(call("read_file", path="a.txt"))],
        breaks=[writes("a.txt", "BROKEN")],
        quits=[Reply(call("give_up", reason="Too hard."))],
    )
    causes = {
        "talks": "changed no file",
        "reads": "its 8 steps",
        "breaks": "refused 2 times",
        "quits": "Too hard",
    }
    status = oxherd.run(*map(task, causes), code=3)
    assert states(status) == dict.fromkeys(causes, "failed")
    assert all(causes[subtask["id"]] in str(subtask["failures"]) for subtask in status["subtasks"])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 5", "returned int, not an AutoGen agent"),
        ("{}['x']", "KeyError: 'x' (house_coder.py, line 2)"),
    ],
)
def test_a_function_that_fails_pauses_the_run_until_it_is_mended(oxherd, body, words):
    use(oxherd, f"def make(model_client, tools):\n    {body}\n")
    assert words in oxherd.run(task("a"), code=3)["reason"]
    use(oxherd, ASSISTANT)
    oxherd.script = in_turn(a=[A])
    assert oxherd.json("resume", "last")["status"] == "done"


def test_a_file_that_has_gone_since_the_run_began_pauses_it(oxherd):
    use(oxherd, ASSISTANT)
    oxherd.script = in_turn(a=[Failure(401, "The key has expired")])
    oxherd.run(task("a"), code=3)
    (oxherd.folder / "house_coder.py").unlink()
    assert "does not exist" in oxherd.json("resume", "last", code=3)["reason"]
