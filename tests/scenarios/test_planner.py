"""What the planner is shown, and the codemods that it tries."""

from tests.support.cli import CALC, UNITTEST, finish, in_turn, write
from tests.support.locked_projects import LOCKED
from tests.support.mirror import packages
from tests.support.model_server import Reply, call

RENAME = "sed -i 's/\\bsub\\b/subtract/' calc.py test_calc.py"


def submit(run):
    subtask = {"id": "rename", "instruction": "Rename sub.", "files": ["*.py"], "run": run}
    return call("submit_plan", done=[{"absent": r"\bsub\b"}], subtasks=[subtask])


def test_a_tried_codemod_is_named_in_the_plan_and_a_failed_try_stops_the_submission(oxherd):
    oxherd.make_repo()
    half = call("try_codemod", run=RENAME.removesuffix(" test_calc.py"), then=UNITTEST)
    whole = call("try_codemod", run="codemod:1\n" + RENAME.replace(" calc.py", ""), then=UNITTEST)
    replies = [
        Reply(half, submit("codemod:1")),
        Reply(submit("codemod:7"), call("try_codemod", run="true")),
        Reply(whole, call("submit_plan", amend=True, subtasks=[{"id": "rename", "run": "codemod:3"}])),
    ]
    oxherd.script = in_turn(planner=replies)
    status = oxherd.json("run", "Rename sub to subtract", "--verify", UNITTEST, "--yes")
    first, second, third = oxherd.server.requests
    assert "return a - b" in first.text
    assert "has no attribute 'sub'" in second.last and "Not run" in second.last
    assert '"amend": true' in second.last
    assert "You have not tried codemod:7" in third.last and "changed nothing" in third.last
    assert "def subtract" in oxherd.show(status, "calc.py")


def test_a_subtask_can_take_the_done_checks_by_name_and_its_coder_is_spared_a_long_script(oxherd):
    oxherd.make_repo()
    script = "grep -q subtract calc.py\n" + "# padding\n" * 50
    done = [{"absent": r"\bsub\b"}, "command:1"]
    half = RENAME.removesuffix(" test_calc.py")
    subtask = {"id": "rename", "instruction": "Rename sub.", "run": half, "verify": ["done"]}
    oxherd.script = in_turn(
        planner=[
            Reply(call("run_command", command=script)),
            Reply(call("submit_plan", done=done, subtasks=[subtask])),
        ],
        coder=[Reply(call("run_command", command=RENAME), finish())],
    )
    status = oxherd.json("run", "Rename sub to subtract", "--verify", UNITTEST, "--yes")
    _, planner, coder = oxherd.server.requests
    assert 'This is "command:1"' in planner.last
    assert status["status"] == "done"
    assert r"Checks: absent: \bsub\b in **; grep -q subtract calc.py …;" in coder.text
    assert "padding" not in coder.text


def test_a_tried_codemod_meets_the_checks_of_source(oxherd):
    oxherd.make_repo(CALC | {"job.py": "import calc\n\ncalc.sub(2, 1)\n", "ci.yml": "a: 1\n"})
    careless = call("try_codemod", run=RENAME + "; echo ' b: [' >> ci.yml")
    careful = call("try_codemod", run=RENAME + " job.py")
    oxherd.script = in_turn(
        planner=[Reply(careless, submit("codemod:1")), Reply(careful, submit("codemod:2"))]
    )
    status = oxherd.json("run", "Rename sub to subtract", "--verify", UNITTEST, "--yes")
    told = oxherd.requests("planner")[1].last
    assert "It would be refused" in told and "ci.yml, line 2" in told and "Not run" in told
    assert "job.py:3: uses calc.sub, but calc.py no longer has sub" in told
    assert oxherd.show(status, "ci.yml") == "a: 1"


def test_a_tried_codemod_that_changes_dependencies_is_locked_and_meets_the_new_packages(oxherd):
    locked = LOCKED["uv"]
    upgrade = call("try_codemod", run="sed -i s/==1/==2/ pyproject.toml", then=f'test "$({locked.show})" = 2')
    subtask = {"id": "up", "instruction": "Upgrade tiny.", "files": ["pyproject.toml"], "run": "codemod:2"}
    unknown = call("try_codemod", run="sed -i s/==1/==9/ pyproject.toml", then="echo tested")
    plan = call("submit_plan", done=[{"absent": "tiny==1"}], subtasks=[subtask])
    oxherd.script = in_turn(planner=[Reply(unknown), Reply(upgrade, plan)])
    with packages() as mirror:
        oxherd.env |= locked.set_up(oxherd.repo, oxherd.folder / "person", mirror)
        oxherd.configure(sandbox={"mirrors": [mirror]})
        status = oxherd.json("run", "Upgrade tiny", "--verify", locked.show, "--yes")
    _, second = oxherd.requests("planner")
    assert "uv.lock could not be brought up to date" in second.last and "tiny==9" in second.last
    assert "tested" not in second.last
    assert "lock: uv lock" not in oxherd("transcript", "last", "--exact").stdout
    assert "tiny-2-py3" in oxherd.show(status, "uv.lock")


def test_a_coder_is_shown_a_codemods_files_though_the_failure_names_none(oxherd):
    others = {f"docs/{number}.md": "Sums\n" for number in range(8)}
    oxherd.make_repo(CALC | others | {"setup.cfg": "[metadata]\n", "Gemfile.lock": "GEM\n"})
    run = "echo '# Adds.' >>calc.py; echo 'name = calc' >>setup.cfg"
    subtask = {"id": "name", "files": ["**"], "run": run, "verify": ["test -e NAME"]}
    oxherd.script = in_turn(name=[Reply(write("NAME", "calc\n"), finish())])
    oxherd("run", "--plan", oxherd.plan(subtask), "--no-examine")
    shown = oxherd.requests("name")[0].text
    assert '<file path="calc.py">' in shown and '<file path="setup.cfg">' in shown
    assert "Gemfile.lock" not in shown
