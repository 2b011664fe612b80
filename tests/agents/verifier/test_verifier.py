import asyncio
from dataclasses import replace

from agents.verifier import suites
from agents.verifier.runs import execute
from core.plan import Absent
from tests.support.calculator import BREAK_ADD, SOURCE, UNITTEST, UNITTEST_PROJECT

FILES = {"a.py": "old = 1\n", "b.py": "new = 'hunter2'\n", ".env": "KEY=old-secret\n"}
MOVE = {"a.py": None, "moved.py": "old = 1\n"}


def absent(pattern, within=(), excluding=()):
    return Absent(pattern, list(within), list(excluding))


async def test_absent_prints_its_lines_but_no_secret(bench):
    project = await bench(FILES)
    verdict = await project.check({}, [absent("old|new"), "exit 0"])
    assert "a.py:1: old = 1" in verdict.output
    assert ".env:1" in verdict.output
    assert not any(secret in f"{verdict}{project.steps}" for secret in ("old-secret", "hunter2"))
    assert project.commands_run == 0


async def test_absent_finds_a_call_that_is_wrapped_at_its_dot_in_code_only(bench):
    wrapped = 'one = 1\ntext = ("{}".\n        format(one))\n'
    project = await bench({"a.py": wrapped, "notes.txt": wrapped})
    verdict = await project.check({}, [absent(r'"\.format\(')])
    assert "1 line in 1 file" in verdict.output and "a.py:2: text" in verdict.output


async def test_absent_fails_on_a_glob_that_matches_nothing(bench):
    project = await bench(FILES)
    assert "no file matches a.py" in (await project.check(MOVE, [absent("old", ["a.py", "b.py"])])).output
    assert (await project.check({}, [absent("old", ["*.py"], ["a.py"])])).passed


async def test_a_subtasks_files_are_followed_when_they_move(bench):
    project = await bench(FILES)
    assert "moved.py:1" in (await project.check(MOVE, [absent("old")], files=["a.py"])).output
    assert not (await project.check(MOVE, ["! grep old {files}"], files=["a.py"])).passed
    assert (await project.check({"a.py": None}, [absent("old")], files=["a.py"])).passed
    assert (await project.check({"a.py": None}, ["wc -l {files} | grep -q a.py"], files=["a.py"])).passed


async def test_files_reach_a_command_as_they_are_named(bench):
    names = ["-n", "a b'$(touch x)\".txt", "文件.txt"]
    project = await bench(dict.fromkeys(names, "x\n"))
    verdict = await project.check({}, ['test "$(cat {files} | wc -l)" = 3'], files=[*names, "gone.txt"])
    assert verdict.passed, verdict.output


async def test_a_search_that_could_not_look_proves_nothing(bench):
    project = await bench(FILES)
    blind = ["! grep old a.py", "! grep -E '(' b.py", "! cat a.py | grep old", "! git grep old -- a.py"]
    outside = "cp b.py /tmp && cd /tmp && ! git grep --no-index old --"
    for check in [*blind, 'test -z "$(grep -s old a.py)"', f"{outside} a.py"]:
        assert "proves nothing" in (await project.check(MOVE, [check])).output, check
    seeing = ["! grep old b.py", "! git grep -n old -- '*b.py'", f"{outside} b.py"]
    assert (await project.check(MOVE, seeing)).passed


async def test_a_tree_is_tested_once_however_many_ask(bench):
    project = await bench(UNITTEST_PROJECT, UNITTEST)
    assert (await project.check({})).passed
    assert project.commands_run == 0
    verdicts = await asyncio.gather(*(project.check({"new.py": ""}) for _ in range(3)))
    verdicts.append(await project.check({"new.py": ""}, stage="final"))
    assert [verdict.tallies[0].counts["passed"] for verdict in verdicts] == [2] * 4
    assert project.commands_run == 1


async def test_a_cancelled_caller_does_not_end_a_shared_run(bench, monkeypatch):
    project = await bench(FILES)
    started, go_on = asyncio.Event(), asyncio.Event()

    async def held_back(*arguments):
        started.set()
        await go_on.wait()
        return await execute(*arguments)

    monkeypatch.setattr(suites, "execute", held_back)
    first, second = (asyncio.create_task(project.check({}, ["true"])) for _ in range(2))
    await started.wait()
    first.cancel()
    go_on.set()
    assert (await second).passed


async def test_a_flaky_test_gets_one_retry_and_is_named(bench, monkeypatch):
    project = await bench(UNITTEST_PROJECT, UNITTEST)
    unlucky = [project.tree(BREAK_ADD)]

    async def first_run_goes_wrong(sandbox, job, *rest):
        return await execute(sandbox, replace(job, tree=unlucky.pop()) if unlucky else job, *rest)

    monkeypatch.setattr(suites, "execute", first_run_goes_wrong)
    verdict = await project.check({"new.py": ""})
    assert verdict.passed
    assert verdict.notes[0].startswith("tests/test_calc.py::CalcTest::test_add is flaky")
    assert [
        f.text for f in (await project.check({"new.py": ""}, stage="final")).findings if f.weakens
    ] == verdict.notes


async def test_only_what_can_be_a_flake_is_retried(bench):
    project = await bench(UNITTEST_PROJECT, UNITTEST, "test ! -e bad")
    for edits, runs in ((BREAK_ADD, 3), ({"calc.py": ("add", "plus")}, 2), ({"bad": ""}, 3)):
        project.steps.clear()
        assert not (await project.check(edits)).passed
        assert project.commands_run == runs


async def test_a_slow_suite_gets_three_times_its_baseline(bench):
    project = await bench(FILES, "sleep 0.4", timeout=0.1)
    assert (await project.check({"new.py": ""})).passed
    assert "sandbox.timeout" in (await project.check({}, ["sleep 30"])).output


async def test_output_is_bounded(bench):
    project = await bench(FILES)
    verdict = await project.check({}, ["seq 200000; exit 1"])
    assert verdict.output.endswith("200000")
    assert max(len(verdict.output), len(project.steps[-1].output)) < 70_000


async def test_done_checks_must_fail_on_the_base_for_a_reason_that_a_change_can_mend(bench):
    project = await bench(FILES | {"src/pkg/c.py": "old\n"})
    fine = [absent("old"), absent("x", ["src/new/*.py"]), "test -e new.py", "./new.sh", "grep -q x new.py"]
    assert await project.fails_before(*fine) == []
    for check, fault in [
        (absent("nowhere"), "already passes"),
        ("true", "already passes"),
        ("no-such-tool --check", "cannot run"),
        ("if then", "cannot run"),
        ("! grep -E '(' a.py", "cannot run"),
        (absent("old", ["pkg/*.py"]), "src/pkg/c.py"),
    ]:
        assert fault in "".join(await project.fails_before(check)), check


async def test_a_done_check_that_picks_out_a_red_test_wants_it_green(bench):
    project = await bench(UNITTEST_PROJECT | {"calc.py": SOURCE.replace("a - b", "0")}, UNITTEST)
    done = f"{UNITTEST} -k sub"
    assert await project.fails_before(done) == []
    assert not (await project.check({"new.py": ""}, [UNITTEST, done], "final")).passed
    assert (await project.check({"calc.py": SOURCE}, [UNITTEST, done], "final")).passed


async def test_an_alias_left_behind_fails_done(bench):
    project = await bench(UNITTEST_PROJECT, UNITTEST)
    edits = {"calc.py": SOURCE.replace("add", "plus") + "add = plus\n", "tests/test_calc.py": ("add", "plus")}
    assert (await project.check(edits)).passed
    assert "add = plus" in (await project.check(edits, [UNITTEST, absent(r"\badd\b")], "final")).output
