import itertools

import pytest

from agents.runtime.collaborators import Bounds
from agents.runtime.progress import failures_in, standing
from agents.runtime.rounds import Round
from core.steps import Replied, ToolRan

BOUNDS = Bounds(steps=30, patience=3, retries=2, context_tokens=80_000)
WORDS = ["".join(letters) for letters in itertools.product("bcdfgh", "aeiou", "x")]


def command(text, stdout="", exit_code=0, tree="start"):
    failures = failures_in(exit_code, stdout, "")
    result = f"exit_code: {exit_code}\nstdout:\n{stdout}"
    return ToolRan(
        "run_command", {"command": text}, result, "id", not exit_code, exit_code, tree=tree, failures=failures
    )


def suite(*failing, error="AssertionError: 4 != 3", text="pytest", more="", exit_code=1, tree="start"):
    lines = [f"E   {error}", *(f"FAILED tests/test_calc.py::test_{name} - {error}" for name in failing), more]
    return command(text, "\n".join(lines), exit_code, tree)


def read(path, lines=("x = 1",), tree="start", **arguments):
    return ToolRan(
        "read_file", {"path": path, **arguments}, "\n".join([f"{path} (9 lines)", *lines]), tree=tree
    )


def edit(path, tree):
    return ToolRan("edit_file", {"path": path}, f"Edited {path}.", tree=tree)


def mistake(tool, text, **arguments):
    return ToolRan(tool, arguments, text, ok=False, tree="start", failures=[f"{tool}: {text}"])


def refusal(count, tree):
    return ToolRan("finish", {}, "Refused.", ok=False, tree=tree, failures=WORDS[:count])


def standings(steps):
    """`steps(n, word)` gives the results of some rounds, one result or list of results for each."""
    given = itertools.chain.from_iterable(itertools.starmap(steps, enumerate(WORDS)))
    rounds = [
        Round(Replied("", [], "m"), r if isinstance(r, list) else [r]) for r in itertools.islice(given, 30)
    ]
    return [standing(rounds[:count], BOUNDS) for count in range(1, len(rounds) + 1)]


CIRCLES = {
    "more flags": lambda n, _: [suite("add", text="pytest -" + "v" * n, more=f"1 failed in 0.{n}s")],
    "an echo": lambda _, w: [suite("add", text=f"pytest; echo {w}", more=w, exit_code=0)],
    "an echo after an unknown runner": lambda _, w: [command(f"./check; echo {w}", f"mismatch\n{w}")],
    "an echo as the error": lambda _, w: [command(f"./check || (echo {w}; exit 1)", w, 1)],
    "another folder": lambda _, w: [
        command(f"cd {w} && pytest", f"bash: cd: {w}: No such file or directory", 1)
    ],
    "a folder of its own": lambda _, w: [suite("add", text=f"mkdir {w}; cd {w}; pytest ..", tree=w)],
    "parts of one failure": lambda n, _: [suite(*WORDS[n % 7 : 7 + (not n)])],
    "read, failed edit, failed test": lambda n, w: [
        read("calc.py", start=n),
        mistake("edit_file", f"{w} is not in calc.py", path="calc.py", old=w),
        suite("add"),
    ],
    "an edit that changes no outcome": lambda _, w: [edit("calc.py", w), suite("add", tree=w)],
    "an edit and its undoing": lambda n, _: [edit("calc.py", f"tree {n % 2}")],
    "guessed names": lambda _, w: [mistake("read_file", f"There is no file {w}.py.", path=f"{w}.py")],
    "the clock": lambda n, _: [command("date", f"Sat Jan 2 17:49:{n:02} UTC")],
    "talk": lambda *_: [[]],
}
HONEST = {
    "reading many like files": lambda _, w: [read(f"{w}.py")],
    "reading while a test fails": lambda n, w: [read(f"{w}.py"), suite("add")],
    "paging through one file": lambda n, _: [read("big.py", [f"value = {n}"], start=n)],
    "printing files that differ by a number": lambda n, _: [command(f"cat f{n}.py", f"VALUE = {n}")],
    "listing folders": lambda _, w: [suite("add"), command(f"ls {w}", f"src/{w}/one.py")],
    "searches that find nothing": lambda _, w: [
        ToolRan("search", {"pattern": w}, f"No match for {w}.", tree="start")
    ],
    "shrinking failures": lambda n, w: [edit("calc.py", w), suite(*WORDS[n:], tree=w)],
    "one test, through one error after another": lambda _, w: [
        edit("calc.py", w),
        suite("add", error=f"NameError: name {w} is not defined", tree=w),
    ],
    "many edits to one file": lambda n, w: [edit("calc.py", w) if n else suite("add")],
    "edits that are read back": lambda n, w: [edit("a.py", w), read("a.py", [w], w)] if n else [suite("add")],
    "silent codemods": lambda n, w: [command(f"sed -i s/{w}/y/ a.py", tree=w)],
    "shrinking refusals": lambda n, w: [[edit("calc.py", w), refusal(30 - n, w)]],
}


@pytest.mark.parametrize("name", CIRCLES)
def test_circling_is_warned_once_and_stopped_within_eight_calls(name):
    seen = standings(CIRCLES[name])[:8]
    assert "stuck" in seen
    assert seen[: seen.index("stuck")].count("warned") == 1


@pytest.mark.parametrize("name", HONEST)
def test_long_honest_work_raises_no_alarm(name):
    assert standings(HONEST[name]) == ["fine"] * 30


def test_a_third_refusal_with_no_fewer_failures_ends_the_attempt():
    assert standings(lambda _, w: [[edit("calc.py", w), refusal(2, w)]])[:3] == ["fine", "fine", "failing"]


def test_progress_after_a_warning_clears_it():
    seen = standings(lambda _, w: [suite("add")] * 3 + [read(f"{w}.py")])
    assert "warned" in seen and "stuck" not in seen
