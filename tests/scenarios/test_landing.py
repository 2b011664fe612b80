"""Only work that passes lands, and only the final gate says "done"."""

from core.steps import Checked
from supervisor.journal.events import AttemptStarted, Finished
from tests.support.cli import CALC, UNITTEST, edit, finish, in_turn, shell, states, wait_until, write
from tests.support.forked import GIVE_UP, NOTES, SOUND, edits, submit, task, writes
from tests.support.model_server import Reply
from tests.support.repos import git

NO_REPLANS = {"replans": 0}


def landed(oxherd, name):
    return any(entry.subtask == name for entry in oxherd.entries(Finished))


def test_no_way_of_cheating_lands(oxherd):
    oxherd.make_repo(CALC | {"unused.py": "X = 1\n"})
    oxherd.configure(limits=NO_REPLANS)
    skip = edit("test_calc.py", "    def test_add", "    @unittest.skip('no')\n    def test_add")
    cheats = {
        "talks": (Reply(text="All done"), "Text alone does nothing"),
        "breaks": (edits("calc.py", "a + b", "a + b + 1"), "test_add"),
        "skips": (Reply(skip, finish()), "test_add"),
        "exits": (edits("calc.py", "def add", "import os\n\nos._exit(0)\n\n\ndef add"), "report"),
        "narrows": (writes("pytest.ini", "[pytest]\naddopts = -k sub\n"), "test-runner configuration"),
        "mistypes": (writes("unused.py", "X = (\n"), "unused.py"),
        "misnames": (writes("unused.py", "X = missing\n"), "missing"),
    }
    oxherd.script = in_turn(**{name: [reply, GIVE_UP] for name, (reply, _) in cheats.items()})
    status = oxherd.run(*map(task, cheats), verify=[UNITTEST], code=3)
    assert (states(status), status["branch"]) == (dict.fromkeys(cheats, "failed"), None)
    assert [name for name, (_, told) in cheats.items() if told not in oxherd.requests(name)[1].last] == []
    assert oxherd.json("deny", "last", code=1)["status"] == "failed"


def test_a_suite_that_could_hide_failures_stops_the_run_before_any_model_call(oxherd):
    oxherd.make_repo()
    assert "no_such_runner" in oxherd("run", "Tidy", "--verify", "python -m no_such_runner", code=2).stderr
    assert oxherd.server.requests == []


def test_a_red_test_is_reported_and_not_blamed_on_the_coder(oxherd):
    oxherd.make_repo(CALC | {"calc.py": CALC["calc.py"].replace("a - b", "a * b")})
    oxherd.script = in_turn(swap=[edits("calc.py", "a + b", "b + a")])
    assert oxherd.run(task("swap"), verify=[UNITTEST])["status"] == "done"
    assert "test_sub" in oxherd("report", "last").stdout


def test_changes_that_pass_alone_and_fail_together_send_the_second_back(oxherd):
    oxherd.make_repo({"lib.py": "def f():\n    return 1\n", "main.py": "import lib\n"})

    def script(request):
        if request.subtask == "rename":
            return edits("lib.py", "def f", "def g")
        wait_until(lambda: landed(oxherd, "rename"))
        return (
            edits("main.py", "lib.f", "lib.g")
            if request.step
            else writes("main.py", "import lib\n\nlib.f()\n")
        )

    oxherd.script = script
    status = oxherd.run(task("rename"), task("caller"), verify=["python main.py"])
    assert "has no attribute 'f'" in oxherd.requests("caller")[1].last
    assert oxherd.show(status, "main.py").endswith("lib.g()")
    assert [subtask["attempts"] for subtask in status["subtasks"]] == [1, 1]


def test_a_conflict_goes_back_to_its_coder_and_a_codemod_is_just_run_again(oxherd):
    def script(request):
        if request.subtask == "first":
            return writes("a.txt", "first\n")
        wait_until(lambda: landed(oxherd, "first"))
        return [writes("a.txt", "second\n"), Reply(finish()), writes("a.txt", "first second\n")][request.step]

    oxherd.script = script
    status = oxherd.run(task("first"), task("second"))
    told = [request.last for request in oxherd.requests("second")]
    assert "conflicts with what has landed" in told[1] and "still holds conflict markers" in told[2]
    assert oxherd.show(status, "a.txt") == "first second"

    status = oxherd.run(*(task(name, run=f"echo {name} >> b.txt") for name in "xy"))
    assert sorted(oxherd.show(status, "b.txt").split()) == ["b", "x", "y"]
    assert len(oxherd.server.requests) == 4


def test_a_failed_done_check_is_repaired_a_bounded_number_of_times(oxherd):
    done = [{"absent": "old"}]
    oxherd.make_repo({"a.txt": "old\n", "b.txt": "old\n"})
    oxherd.script = in_turn(
        a=[writes("a.txt", "new\n")], planner=[submit(task("b"))], b=[writes("b.txt", "new\n")]
    )
    assert states(oxherd.run(task("a"), done=done)) == {"a": "landed", "b": "landed"}
    assert "b.txt:1" in oxherd.requests("planner")[0].text

    oxherd.script = lambda r: (
        writes(f"{r.subtask}.txt", "new\n") if r.subtask else submit(task(f"fix{r.step}"))
    )
    status = oxherd.run(task("a"), done=done, code=1)
    assert (status["status"], list(states(status))) == ("failed", ["a", "fix0", "fix1"])
    assert "b.txt:1" in status["error"]


def test_doing_nothing_is_not_done(oxherd):
    oxherd.script = in_turn(bare=[Reply(finish())], codemod=[Reply(finish())])
    status = oxherd.run(task("bare"), task("codemod", run="sed -i s/nothing/x/ a.txt"), code=3)
    assert (status["status"], status["branch"]) == ("waiting_human", None)
    assert "You have changed nothing" in oxherd.requests("bare")[1].last
    assert "The command changed nothing" in oxherd.requests("codemod")[0].text
    assert "bare changed nothing" in status["asks"][0]["text"]

    oxherd.configure(limits=NO_REPLANS | {"repairs": 0})
    assert oxherd.run(task("bare"), done=["grep -q new a.txt"], code=1)["status"] == "failed"
    oxherd.script = in_turn(moves=[Reply(shell("git mv a.txt z.txt"), finish()), GIVE_UP])
    assert states(oxherd.run(task("moves", verify=["! grep a a.txt"]), code=3)) == {"moves": "failed"}


def test_the_formatter_runs_on_the_changed_files_before_the_check(oxherd):
    oxherd.make_repo(NOTES | {"oxherd.toml": "format = \"sed -i 's/.*/[&]/' {files}\"\n"})
    oxherd.script = in_turn(a=[Reply(write("a.txt", "x\n"), write("new file.txt", "y\n"), finish())])
    status = oxherd.run(task("a", verify=["grep -qF '[x]' a.txt"]))
    assert [oxherd.show(status, name) for name in ("a.txt", "new file.txt", "b.txt")] == ["[x]", "[y]", "b"]


def test_with_the_gate_at_the_end_a_red_middle_lands_and_only_a_green_whole_is_delivered(oxherd):
    breaks = task("breaks", run="echo BROKEN > a.txt", verify=["grep -q BROKEN a.txt"])
    mends = task("mends", run="echo mended > a.txt", verify=["grep -q mended a.txt"], after=["breaks"])
    status = oxherd.run(breaks, mends, gate="end")
    assert (oxherd.subjects(status), oxherd.show(status, "a.txt")) == (["Tidy up"], "mended")

    oxherd.configure(limits={"repairs": 0})
    status = oxherd.run(breaks, gate="end", code=1)
    assert (status["status"], status["branch"]) == ("failed", None)


def test_a_stack_is_tested_once_and_bisected_to_its_culprit(oxherd):
    names = [f"n{number}" for number in range(12)]

    def run(culprit):
        def script(request):
            wait_until(lambda: len(oxherd.entries(AttemptStarted)) == len(names))
            broken = request.subtask == culprit and not request.step
            return writes(f"{request.subtask}.txt", "BROKEN\n" if broken else "fine\n")

        oxherd.script = script
        status = oxherd.run(*map(task, names), verify=[f"sleep 0.3; {SOUND}"], options=["--jobs", 12])
        assert len(oxherd.subjects(status)) == len(names)
        assert git(oxherd.repo, "log", "--format=%h", "-SBROKEN", status["branch"]) == ""
        checks = [entry.event for entry in oxherd.entries(Checked)]
        return [check for check in checks if SOUND in check.command and not check.cached]

    assert len(run(culprit=None)) < len(names) / 2
    run(culprit="n7")
    assert [request.subtask for request in oxherd.server.requests if request.step] == ["n7"]


def test_with_no_suite_the_subtasks_own_checks_must_hold_together(oxherd):
    def script(request):
        if request.role == "planner":
            return GIVE_UP
        wait_until(lambda: request.subtask == "a" or landed(oxherd, "a"))
        return writes(f"{request.subtask}.txt", "new\n")

    oxherd.script = script
    subtasks = [
        task("a", verify=["grep -q new a.txt && grep -qx b b.txt"]),
        task("b", verify=["grep -q new b.txt"]),
    ]
    assert "grep -qx b b.txt" in oxherd.run(*subtasks, verify=[], code=1)["error"]


def test_a_codemod_that_fails_on_what_overtook_it_is_run_again_without_a_model(oxherd):
    oxherd.make_repo({"name.txt": "f\n", "first.txt": "f\n"})
    rename = task("rename", run="[ -e second.txt ] || sleep 1; sed -i s/f/g/ *.txt")
    caller = task("caller", run="cp name.txt second.txt", files=["second.txt"])
    status = oxherd.run(rename, caller, verify=['test "$(sort -u *.txt | wc -l)" = 1'])
    assert (oxherd.show(status, "second.txt"), oxherd.server.requests) == ("g", [])
