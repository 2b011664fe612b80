"""Runs each case from its goal alone, with the models in your configuration, and prints one table."""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import tomli_w

from benchmarks.evaluation.cases import HERE, Case, environment, load_cases

HEAD = ("Case", "Hidden check", "Oxherd said", "Subtasks", "Planner", "Coders", "Replans", "Questions")


def evaluate(case: Case, folder: Path, command: str, single: bool) -> tuple[object, ...]:
    def oxherd(*arguments: str) -> Any:
        done = subprocess.run(
            [command, *arguments, "--json"],
            cwd=folder / "repo",
            env=environment(folder),
            stdout=subprocess.PIPE,
        )
        return json.loads(done.stdout)

    if not folder.exists():
        case.set_up(folder)
    case.shell("git checkout -qf main && git clean -qfd", folder)
    given = [case.goal]
    if single:
        subtask = {"id": "all", "instruction": case.goal, "files": ["**"]}
        plan = folder / "single.toml"
        plan.write_text(tomli_w.dumps({"verify": [case.test], "subtasks": [subtask]}), encoding="utf-8")
        given += ["--plan", str(plan)]
    status = oxherd("run", *given, "--yes")
    if "id" not in status:
        raise SystemExit(2)
    roles = {row["key"]: row for row in oxherd("cost", status["id"])["rows"]}
    attempts = {step["attempt"] for step in oxherd("transcript", status["id"], "--role", "planner")}
    return (
        case.name + " (one subtask)" * single,
        judge(case, folder, status["branch"]),
        status["status"],
        len(status["subtasks"]),
        *(usage(roles.get(role)) for role in ("planner", "coder")),
        len(attempts) - (not single),
        len(status["asks"]),
    )


def judge(case: Case, folder: Path, branch: str | None) -> str:
    if not branch:
        return "not solved: no branch"
    case.shell(f"git checkout -q --detach {shlex.quote(branch)}", folder)
    tests = case.shell(case.test, folder)
    check = case.shell(shlex.join(["python", "-P", str(HERE / "checks.py"), case.name]), folder)
    (folder / "judgement.log").write_text(tests.stdout + check.stdout, encoding="utf-8")
    passed = int([0, *re.findall(case.passing, tests.stdout)][-1])
    if tests.returncode or passed < case.at_least:
        return f"not solved: the tests exit {tests.returncode}, and {passed} of {case.at_least} pass"
    return "not solved: the check fails" if check.returncode else "solved"


def usage(row: dict[str, int] | None) -> str:
    return f"{row['calls']} / {row['input_tokens']:,} / {row['output_tokens']:,}" if row else "0"


def main() -> None:
    cases = load_cases()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"default: all of {', '.join(cases)}")
    parser.add_argument("--single", action="store_true", help="run each as one subtask, with no planner")
    parser.add_argument("--folder", type=Path, help="where to set the cases up; they are used again")
    parser.add_argument("--oxherd", default=shutil.which("oxherd"), help="the command to evaluate")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(cases):
        parser.error(f"there is no case {min(unknown)}")
    folder = (arguments.folder or Path(tempfile.mkdtemp(prefix="oxherd-cases-"))).resolve()
    rows = [
        evaluate(cases[name], folder / name, arguments.oxherd, arguments.single)
        for name in arguments.names or cases
    ]
    for row in (HEAD, ["---"] * len(HEAD), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(f"\nPlanner and Coders: calls / input tokens / output tokens. The results are in {folder}.")


main()
