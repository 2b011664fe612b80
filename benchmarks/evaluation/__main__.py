"""Runs each case from its goal alone, with the models in your configuration, and prints one table."""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import tomli_w

from benchmarks.evaluation.cases import Case, environment, load_cases
from benchmarks.evaluation.judging import check_out, faults

ROLES = ("planner", "coder", "examiner")
HEAD = ("Case", "Hidden check", "Oxherd said", "Coders", *ROLES, "Replans", "Questions", "Diff")


def evaluate(case: Case, folder: Path, command: str, single: bool) -> tuple[object, ...]:
    def printed(*arguments: str) -> bytes:
        done = subprocess.run(
            [command, *arguments], cwd=folder / "repo", env=environment(folder), stdout=subprocess.PIPE
        )
        return done.stdout

    def oxherd(*arguments: str) -> Any:
        return json.loads(printed(*arguments, "--json"))

    check_out("main", folder)
    given = [case.goal]
    if single:
        subtask = {"id": "all", "instruction": case.goal, "files": ["**"]}
        plan = folder / "single.toml"
        plan.write_text(tomli_w.dumps({"verify": [case.test], "subtasks": [subtask]}), encoding="utf-8")
        given += ["--plan", str(plan)]
    status = oxherd("run", *given, "--yes")
    if "id" not in status:
        raise SystemExit(2)
    found = faults(case, folder, status["branch"]) if status["branch"] else ["there is no branch"]
    costs = {row["key"]: row for row in oxherd("cost", status["id"])["rows"]}
    plans = {step["attempt"] for step in oxherd("transcript", status["id"], "--role", "planner")}
    steps = oxherd("transcript", status["id"], "--role", "coder")
    coders = {step["subtask"] for step in steps if step["kind"] == "reply"}
    plain = printed("diff", status["id"]).splitlines()
    grouped = printed("diff", status["id"], "--grouped").splitlines()
    files = sum(line.startswith(b"diff --git ") for line in plain)
    return (
        f"{case.name} (one subtask)" if single else case.name,
        f"not solved: {'; '.join(found)}" if found else "solved",
        status["status"],
        len(coders),
        *(usage(costs.get(role)) for role in ROLES),
        max(len(plans) - 1, 0),
        len(status["asks"]),
        f"{files} / {len(plain):,} / {len(grouped):,}",
    )


def usage(row: dict[str, Any] | None) -> str:
    if not row or not row["calls"]:
        return "0"
    return f"{row['calls']} / {row['input_tokens']:,} / {row['output_tokens']:,} / {row['cost']:.2f}"


def main() -> None:
    cases = load_cases()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"default: all of {', '.join(cases)}")
    parser.add_argument("--single", action="store_true", help="run each as one subtask, with no planner")
    parser.add_argument(
        "--judge", metavar="BRANCH", help="call no model, and only judge this branch, such as main"
    )
    parser.add_argument("--folder", type=Path, help="where to set the cases up; they are used again")
    parser.add_argument("--oxherd", default=shutil.which("oxherd"), help="the command to evaluate")
    arguments = parser.parse_args()
    unknown = set(arguments.names) - set(cases)
    if unknown:
        parser.error(f"there is no case {min(unknown)}")
    top = (arguments.folder or Path(tempfile.mkdtemp(prefix="oxherd-cases-"))).resolve()
    rows = []
    for name in arguments.names or cases:
        case, folder = cases[name], top / name
        if not folder.exists():
            case.set_up(folder)
        if arguments.judge:
            print(f"{name}: {'; '.join(faults(case, folder, arguments.judge)) or 'solved'}")
        else:
            rows.append(evaluate(case, folder, arguments.oxherd, arguments.single))
    if rows:
        for row in (HEAD, ["---"] * len(HEAD), *rows):
            print(f"| {' | '.join(map(str, row))} |")
        print(
            "\nEach role: calls / input tokens / output tokens / cost. Diff: files / lines / lines when grouped."
        )
    print(f"The results are in {top}.")


main()
