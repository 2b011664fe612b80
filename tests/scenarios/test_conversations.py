"""The loop that planner and coders share, as a model meets it."""

from itertools import pairwise

from agents.runtime.loop import WARNING
from tests.support.cli import UNITTEST, edit, finish, in_turn, shell, states, write
from tests.support.forked import NOTES, task, writes
from tests.support.model_server import Call, Failure, Reply, call

OVERFLOW = Failure(400, {"error": {"message": "This model's maximum context length is 8192 tokens"}})
LONG_FILES = {f"{letter}.md": f"contents of {letter}\n" * 100 for letter in "pqrstuvw"}
READS = [Reply(call("read_file", path=name)) for name in LONG_FILES]


def test_a_circling_coder_is_warned_and_stopped_and_a_busy_one_runs_out_of_steps(oxherd):
    oxherd.make_repo()
    oxherd.configure(limits={"replans": 0, "steps": 10})
    breaks = edit("calc.py", "a + b", "a * b")
    variants = [UNITTEST, f"{UNITTEST} -v", f"{UNITTEST}; echo again", f"cd . && {UNITTEST} -f", UNITTEST]
    cycle = [
        call("read_file", path="calc.py"),
        edit("calc.py", "missing", "x"),
        shell("python -c 'import nope'"),
    ]
    oxherd.script = in_turn(
        varies=[Reply(step) for step in (breaks, *map(shell, variants))],
        cycles=[Reply(step) for step in cycle * 4],
        wanders=[Reply(shell(f"cd {name} && ls")) for name in "abcdefghijk"],
        busy=[Reply(write(f"{number}.txt", "x")) for number in range(12)],
    )
    circling = ["varies", "cycles", "wanders"]
    status = oxherd.run(*map(task, [*circling, "busy"]), verify=["true"], code=3)
    causes = {subtask["id"]: subtask["failures"][0] for subtask in status["subtasks"]}
    for name in circling:
        requests = oxherd.requests(name)
        assert ("stuck" in causes[name], len(requests) <= 8, requests[-1].text.count(WARNING)) == (
            True,
            True,
            1,
        )
    assert ("its 10 steps" in causes["busy"], len(oxherd.requests("busy"))) == (True, 10)


def test_bad_calls_get_errors_to_act_on_and_a_cut_call_never_runs(oxherd):
    bad = [Call("write_file", '{"path": '), call("write_file", path="a.txt"), call("teleport"), finish()]
    cut = Reply(write("b.txt", "half"), finish(), finish="length")
    repairable = Reply(write("a.txt", "A\n"), finish(facts='["one", "two"]'), write("c.txt", "late"))
    oxherd.script = in_turn(a=[Reply(*bad), cut, repairable])
    status = oxherd.run(task("a"))
    _, errors, was_cut = (request.last for request in oxherd.requests("a"))
    assert all(text in errors for text in ("not valid JSON", "content", "no tool called", "Not run"))
    assert "length limit" in was_cut
    assert (status["subtasks"][0]["changed"], status["subtasks"][0]["facts"]) == (["a.txt"], ["one", "two"])


def test_a_long_conversation_starts_anew_and_is_otherwise_only_added_to(oxherd):
    oxherd.make_repo(NOTES | LONG_FILES)
    oxherd.configure(limits={"context_tokens": 3_500})
    start = Reply(write("a.txt", "A\n"), shell("echo it went wrong >&2; exit 1"))
    oxherd.script = in_turn(a=[start, *READS, Reply(finish())])
    assert oxherd.show(oxherd.run(task("a")), "a.txt") == "A"
    requests = oxherd.requests("a")
    pairs = pairwise(requests)
    anew = [now for before, now in pairs if now.messages[: len(before.messages)] != before.messages]
    assert 1 <= len(anew) <= 2 and len(anew[-1].messages) == 2
    text = anew[-1].text
    assert all(part in text for part in ("Tidy up", "Do a.", "it went wrong", "read p.md (100 lines)"))
    assert sum(content.strip() in text for content in LONG_FILES.values()) == 3


def test_an_overflow_shortens_the_conversation_until_nothing_is_left_to_cut(oxherd):
    oxherd.make_repo(NOTES | LONG_FILES)
    oxherd.configure(limits={"replans": 0})
    oxherd.script = in_turn(fits=[*READS[:5], OVERFLOW, OVERFLOW, writes("a.txt", "A\n")], never=[OVERFLOW])
    assert states(oxherd.run(task("fits"), task("never"), code=3)) == {"fits": "landed", "never": "failed"}
    sizes = [request.size for request in oxherd.requests("fits")[-3:]]
    assert sizes[0] > sizes[1] > sizes[2]
    assert len(oxherd.requests("never")) == 3
