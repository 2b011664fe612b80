"""Planning, planning again, and a person's say in it."""

import tomllib

from tests.support.cli import in_turn, states
from tests.support.forked import GIVE_UP, NOTES, SOUND, submit, task, writes
from tests.support.model_server import Reply, call

GOAL = ("run", "Tidy up", "--verify", SOUND)
FAN_OUT = {"glob": "*.txt", "batch": 1}


def test_a_replan_keeps_what_landed_and_is_told_what_was_tried(oxherd):
    good, bad, later = task("good"), task("bad"), task("later", after=["bad"])
    oxherd.script = in_turn(
        good=[writes("a.txt", "A\n", facts=["a is upper case"])],
        bad=[*[writes("b.txt", f"BROKEN {n}\n") for n in "xyz"], writes("b.txt", "B\n")],
        later=[writes("c.txt", "C\n")],
        planner=[submit(good, bad | {"instruction": "Another way."}, later)],
    )
    status = oxherd.run(good, bad, later)
    assert [(s["id"], s["attempts"]) for s in status["subtasks"]] == [("good", 1), ("bad", 2), ("later", 1)]
    assert oxherd.subjects(status) == ["Do good", "Another way", "Do later"]
    [asked] = oxherd.requests("planner")
    assert all(text in asked.text for text in ("a is upper case", "refused 3 times", SOUND))


def test_after_two_replans_a_person_is_asked_and_their_advice_reaches_the_planner(oxherd):
    oxherd.script = in_turn(a=[GIVE_UP] * 3 + [writes("a.txt", "A\n")], planner=[submit(task("a"))])
    status = oxherd.run(task("a"), task("other", run="echo B > b.txt"), options=["--yes"], code=3)
    assert ([ask["kind"] for ask in status["asks"]], len(oxherd.requests("planner"))) == (["stalled"], 2)
    assert oxherd.subjects(status) == ["Do other"]
    assert oxherd.json("deny", "last", code=1)["status"] == "failed"
    oxherd("resume", "last", code=3)
    assert oxherd.json("answer", "last", "Use capitals")["status"] == "done"
    assert "Use capitals" in oxherd.requests("planner")[2].text


def test_a_subtask_that_a_replan_drops_needs_a_persons_word(oxherd):
    oxherd.script = in_turn(hard=[GIVE_UP], planner=[submit(task("easy", run="echo B > b.txt"))])
    assert "hard was dropped" in oxherd.run(task("hard"), code=3)["asks"][0]["text"]


def test_a_replan_may_give_a_fan_outs_id_to_a_plain_subtask(oxherd):
    oxherd.script = in_turn(
        **{"all-1": [writes("a.txt", "A\n")], "all-2": [GIVE_UP], "all-3": [GIVE_UP]},
        planner=[submit(task("all"))],
        all=[writes("b.txt", "B\n")],
    )
    oxherd.run(task("all", each=FAN_OUT | {"contains": "."}), done=["grep B b.txt"])
    assert oxherd.json("rerun", "last", "all-1")["status"] == "done"
    oxherd.json("rerun", "last", "all")
    assert (len(oxherd.requests("all-1")), len(oxherd.requests("all"))) == (2, 2)


def test_a_planner_that_never_gives_a_valid_plan_fails_the_run(oxherd):
    oxherd.make_repo(NOTES)
    oxherd.script = in_turn(planner=[submit(task("a", after=["b"]), task("b", after=["a"]))])
    assert "cycle" in oxherd.json(*GOAL, "--yes", code=1)["error"]
    assert [request.role for request in oxherd.server.requests] == ["planner"] * 3


def test_a_plan_waits_for_approval_and_feedback_redrafts_it(oxherd):
    oxherd.make_repo(NOTES)
    question = Reply(call("ask_human", question="Which file?"))
    oxherd.script = in_turn(
        planner=[question, submit(task("a")), submit(task("b"))], b=[writes("b.txt", "B\n")]
    )
    assert oxherd.json(*GOAL, code=3)["asks"][0]["text"] == "Which file?"
    assert "a: Do a" in oxherd("answer", "last", "Any", code=3).stdout
    assert "b: Do b" in oxherd("deny", "last", "--feedback", "Not that one", code=3).stdout
    assert "Not that one" in oxherd.requests("planner")[2].text
    assert oxherd.requests("coder") == []
    assert states(oxherd.json("approve", "last")) == {"b": "landed"}
    assert "not waiting" in oxherd("approve", "last", code=2).stderr

    oxherd.script = in_turn(planner=[submit(task("a"))])
    oxherd(*GOAL, code=3)
    assert oxherd.json("deny", "last", code=1)["status"] == "cancelled"


def test_a_faulty_edit_of_a_plan_is_refused_and_costs_nothing(oxherd):
    oxherd.make_repo(NOTES)
    oxherd.script = in_turn(
        planner=[submit(task("a"))], a=[writes("a.txt", "A\n")], b=[writes("b.txt", "B\n")]
    )
    oxherd(*GOAL, code=3)
    unknown, passes = oxherd.notes_plan(task("b", after=["z"])), oxherd.notes_plan(task("b"), done=["true"])
    assert "'z'" in oxherd("approve", "last", "--plan", unknown, code=2).stderr
    assert "already passes" in oxherd("approve", "last", "--plan", passes, code=2).stderr
    assert states(oxherd.json("approve", "last")) == {"a": "landed"}
    assert states(oxherd.json("replay", "last")) == {"a": "landed"}

    oxherd(*GOAL, code=3)
    assert states(oxherd.json("approve", "last", "--plan", oxherd.notes_plan(task("b")))) == {"b": "landed"}


def test_a_written_plan_holds_all_that_the_planner_said_and_runs(oxherd):
    oxherd.make_repo(NOTES)
    awkward = 'Say "大写"\\n, and \'\'\' or """.\n\tThen stop.\\'
    subtasks = [
        task("one", instruction=awkward, run="echo A > a.txt", files=["a.txt"]),
        task("all", each=FAN_OUT | {"contains": r"\b[bc]\b"}, run="sed -i 's/./X/' {files}", after=["one"]),
    ]
    terms = {
        "done": [{"absent": "[a-c]", "in": ["*.txt"], "except": ["z.txt"]}],
        "test_changes": [{"tests": "t*", "reason": "Two\nlines"}],
    }
    oxherd.script = in_turn(planner=[submit(*subtasks, **terms)])
    path = oxherd.folder / "plan.toml"
    oxherd("plan", "Tidy up", "--verify", SOUND, "-o", path)
    subtasks[1]["each"]["glob"] = ["*.txt"]
    assert (
        tomllib.loads(path.read_text())
        == {"goal": "Tidy up", "verify": [SOUND], "subtasks": subtasks} | terms
    )
    assert list(states(oxherd.json("run", "--plan", path))) == ["one", "all-1", "all-2"]


def test_a_follow_up_starts_from_the_earlier_result_and_keeps_its_checks(oxherd):
    first = oxherd.run(task("a", run="echo A > a.txt"))
    oxherd.script = in_turn(planner=[submit(task("b"))], b=[writes("b.txt", "BROKEN"), writes("b.txt", "B")])
    second = oxherd.json("run", "More", "--from", first["id"], "--yes")
    assert (oxherd.subjects(first), oxherd.subjects(second)) == (["Do a"], ["Do a", "Do b"])
    assert oxherd.show(second, "b.txt") == "B"


def test_the_rules_move_only_a_large_plan_with_a_keyword_to_the_reasoning_model(oxherd):
    oxherd.make_repo(NOTES | {f"{n}.txt": "n\n" for n in range(3)})
    oxherd.configure(routing="rules")

    def models(goal, files, *options, **fields):
        oxherd.server.requests.clear()
        oxherd.script = in_turn(
            planner=[submit(task("a", files=files, **fields))], a=[writes("a.txt", "A\n")]
        )
        oxherd("run", goal, "--verify", SOUND, "--yes", "--no-examine", *options)
        return [request.model.removesuffix("-model") for request in oxherd.server.requests]

    assert models("重构它", ["*.txt"]) == ["daily", "reasoning", "reasoning"]
    assert oxherd.json("replay", "last")["status"] == "done"
    assert models("Refactor it", ["[ab012].txt"]) == ["daily", "daily"]
    assert models("Rename it", ["*.txt"], model="reasoning") == ["daily", "reasoning"]
    assert models("Refactor it", ["*.txt"], "--model", "daily") == ["daily", "daily"]


def test_a_replan_that_sheds_a_subtasks_failing_check_needs_a_persons_word(oxherd):
    checked = task("a", verify=["grep -q new a.txt"])
    oxherd.script = in_turn(a=[GIVE_UP, writes("a.txt", "other\n")], planner=[submit(task("a"))])
    assert "grep -q new a.txt" in oxherd.run(checked, code=3)["asks"][0]["text"]
    oxherd.script = in_turn(a=[GIVE_UP, writes("a.txt", "new\n")], planner=[submit(task("a"))])
    assert oxherd.run(checked)["status"] == "done"
