"""New errors from a type checker."""

from sandbox.api import Outcome

FEES = "def fee(price: int) -> int:\n    return price\n"
FILES = {"fees.py": FEES, "job.py": "from fees import fee\n\n\ndef job() -> int:\n    return fee(1)\n"}
OLD_ERROR = "def wrong() -> int:\n    return 'text'\n"
ADD_ARGUMENT = {"fees.py": ("price: int", "price: int, rate: int")}


async def test_a_project_with_no_checker_is_told_only_of_the_new_errors(bench):
    project = await bench(FILES | {"old.py": OLD_ERROR})
    moved = {"old.py": "", "fees.py": FEES + OLD_ERROR}
    assert not any("ty finds" in note for note in (await project.check(moved, stage="final")).notes)
    verdict = await project.check(ADD_ARGUMENT, stage="final")
    [note] = [finding for finding in verdict.findings if finding.kind == "types"]
    assert (note.severity, note.paths) == ("note", ("job.py",))
    assert "job.py:5: error[missing-argument]" in note.text


async def test_the_projects_own_clean_checker_holds(bench):
    project = await bench(FILES | {"mypy.ini": "[mypy]\nfiles = job.py\n"})
    [hold] = (await project.check(ADD_ARGUMENT, stage="final")).holds
    assert hold.place == "mypy" and 'job.py:5: error: Missing positional argument "rate"' in hold.text


async def test_a_checker_that_cannot_run_is_named(bench):
    project = await bench({"tsconfig.json": "{}", "a.ts": "export const a = 1\n"})
    [note] = (await project.check({"a.ts": ("1", "2")}, stage="final")).notes
    assert "Types were not checked" in note and "tsc" in note


async def test_the_spare_checker_is_not_given_a_very_large_file(bench):
    project = await bench(FILES | {"table.py": "VERSION = 1\n" + "# a row\n" * 130_000})
    notes = (await project.check({"table.py": ("= 1", "= 2")}, stage="final")).notes
    assert "Types were not checked, since table.py is larger than 1 MB." in notes


async def test_the_spare_checker_is_not_given_a_very_large_project(bench, monkeypatch):
    monkeypatch.setattr("agents.verifier.checks.source.types._MOST_FILES", 1)
    notes = (await (await bench(FILES)).check(ADD_ARGUMENT, stage="final")).notes
    assert "Types were not checked, since the project has more than 1 Python files." in notes


async def test_a_checker_that_now_stops_in_an_installed_package_is_a_caveat(bench, monkeypatch):
    project = await bench(FILES | {"mypy.ini": "[mypy]\n"})

    async def mypy_0_971(sandbox, tree, command):
        said = "job.py:4: error: Function is missing a return type annotation"
        if tree != project.base:
            said = ".venv/lib/pydantic_core.pyi:64: error: Positional-only parameters are only supported in Python 3.8"
        return Outcome(1, f"/repo\n{said}\n", "", 0, tree)

    monkeypatch.setattr("agents.verifier.checks.source.types.run_clean", mypy_0_971)
    verdict = await project.check(ADD_ARGUMENT, stage="final")
    [note] = [finding for finding in verdict.findings if finding.kind == "types"]
    assert note.weakens and "may no longer check the project" in note.text
