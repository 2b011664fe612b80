"""Whatever runs out, the run pauses with its finished part delivered, and goes on."""

import json
import re

import pytest

from core.steps import Replied
from tests.support.cli import KEY, finish, in_turn, shell, states
from tests.support.forked import task, writes
from tests.support.model_server import Failure, Reply, call


def own_file(usage):
    def script(request):
        reply = writes(f"{request.subtask}.txt", "new\n")
        reply.usage, reply.delay = usage, 0.02
        return reply

    return script


def test_the_cap_holds_for_500_subtasks_with_calls_in_flight(oxherd):
    # This provider counts far more input than the request's size suggests.
    oxherd.script = own_file({"prompt_tokens": 30_000, "completion_tokens": 200})
    plan = oxherd.notes_plan(*(task(f"n{number}") for number in range(500)))
    done = oxherd("run", "--plan", plan, "--budget", 1, "--json", code=3)
    status = json.loads(done.stdout)
    assert 0 < done.stderr.index("estimate: 500 model calls") < done.stderr.index(": started")
    assert oxherd.server.most_at_once > 1
    assert 0.9 < oxherd.json("cost", "last")["total"] <= 1
    assert "--budget" in status["reason"]
    assert len(oxherd.subjects(status)) == len(oxherd.server.requests)

    oxherd("resume", "last", code=3)
    assert oxherd.json("cost", "last")["total"] <= 1
    assert "CNY" in oxherd("resume", "last", "--budget", "2USD", code=2).stderr
    more = oxherd.json("resume", "last", "--budget", 1.2, code=3)
    assert 1.1 < oxherd.json("cost", "last")["total"] <= 1.2
    assert len(oxherd.subjects(more)) == len({request.subtask for request in oxherd.server.requests})


def test_the_token_budget_lowers_a_calls_output_cap_and_then_pauses(oxherd):
    oxherd.configure(limits={"tokens": 5_000})
    oxherd.script = own_file({"prompt_tokens": 1_500, "completion_tokens": 500})
    status = oxherd.run(*map(task, "xyz"), code=3)
    assert "limits.tokens" in status["reason"] and len(oxherd.subjects(status)) == 2
    caps = [int(re.search(r"max_\w*tokens': (\d+)", str(r.body))[1]) for r in oxherd.server.requests]
    assert caps[1] <= 1_500 < caps[0] < 5_000
    oxherd.configure()
    assert oxherd.json("resume", "last")["status"] == "done"


def test_the_time_budget_stops_a_command_and_pauses(oxherd):
    oxherd.configure(limits={"seconds": 1})
    oxherd.script = in_turn(a=[Reply(shell("sleep 600"), finish())])
    status = oxherd.run(task("a"), code=3)
    assert (status["status"], "limits.seconds" in status["reason"]) == ("paused", True)


@pytest.mark.parametrize(("code", "message"), [(401, "Incorrect API key"), (429, "insufficient_quota")])
def test_a_bad_key_or_a_spent_quota_pauses_at_once_and_keeps_the_work(oxherd, code, message):
    refusal = Failure(code, {"error": {"message": f"{message} {KEY}"}})
    oxherd.script = in_turn(a=[writes("a.txt", "A\n")], b=[refusal, writes("b.txt", "B\n")])
    status = oxherd.run(task("a"), task("b", after=["a"]), code=3)
    assert message in status["reason"] and KEY not in status["reason"]
    assert (oxherd.subjects(status), len(oxherd.requests("b"))) == (["Do a"], 1)
    assert [s["attempts"] for s in oxherd.json("resume", "last")["subtasks"]] == [1, 1]


def test_a_broken_reply_is_retried_and_is_no_step(oxherd):
    cut = writes("a.txt", "half\n")
    cut.cut = "clean"
    oxherd.script = in_turn(
        a=[Failure(200, "<html>Busy</html>"), writes("a.txt", "A\n")], b=[cut, writes("b.txt", "B\n")]
    )
    status = oxherd.run(task("a"), task("b"))
    assert (oxherd.show(status, "a.txt"), len(oxherd.entries(Replied))) == ("A", 2)


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_reasoning_comes_back_unchanged_after_a_resume(oxherd, protocol):
    oxherd.configure(protocol)
    thinks = Reply(call("read_file", path="a.txt"), reasoning="先想一想 ")
    oxherd.script = in_turn(a=[thinks, Failure(401), writes("a.txt", "A\n")])
    oxherd.run(task("a"), code=3)
    assert states(oxherd.json("resume", "last")) == {"a": "landed"}
    _, before, after = oxherd.requests("a")
    sent = json.dumps(after.messages, ensure_ascii=False)
    assert after.messages == before.messages and '"先想一想 "' in sent
    assert ('"signature"' if protocol == "anthropic" else '"reasoning_content"') in sent


def test_an_unknown_price_is_never_zero_and_a_gateway_gets_only_its_own_token(oxherd):
    (oxherd.home / "config.toml").unlink()
    oxherd.env |= {
        "ANTHROPIC_BASE_URL": oxherd.server.url,
        "ANTHROPIC_AUTH_TOKEN": "token-of-the-gateway",
        "ANTHROPIC_API_KEY": "key-of-the-account",
    }
    oxherd.script = in_turn(a=[writes("a.txt", "A\n")])
    oxherd.run(task("a"), options=["--model", "unheard-of"])
    headers = str(oxherd.requests("a")[0].headers)
    assert "token-of-the-gateway" in headers and "key-of-the-account" not in headers
    assert oxherd.json("cost", "last")["total"] is None


def test_cached_tokens_cost_less_and_currencies_are_never_added(oxherd):
    dollars = {"price": {"currency": "USD", "input": 3.0, "output": 5.0}}
    oxherd.configure(models=oxherd.models | {"reasoning": oxherd.models["reasoning"] | dollars})
    oxherd.script = own_file(
        {"prompt_tokens": 1_000, "prompt_cache_hit_tokens": 600, "completion_tokens": 100}
    )
    oxherd.run(task("x"), task("y", model="reasoning"))
    cost = oxherd.json("cost", "last", "--by", "subtask")
    assert cost["total"] is None
    assert next(row["cost"] for row in cost["rows"] if row["key"] == "x") == pytest.approx(660e-6)


def test_a_budget_is_refused_when_a_fallback_has_no_price(oxherd):
    oxherd.make_repo()
    oxherd.configure(models={"daily": oxherd.models["daily"] | {"fallback": "spare-model"}})
    assert "spare-model has no price" in oxherd("run", "Tidy up", "--budget", "5", code=2).stderr
