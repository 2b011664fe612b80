"""Running `oxherd check` on every case, so that whoever plays the examiner cannot tell which has a slip."""

import json
import random
import shlex
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import tomli_w

from benchmarks.slips.corpus import Case, Refactor, cases_of
from benchmarks.slips.workshop import StepFailed, Workshop

# The list price of the default reasoning model, per million tokens.
_PRICE = {"currency": "CNY", "input": 8, "cached": 2, "output": 28}
_PATIENCE_SECONDS = 900


@dataclass(frozen=True)
class Result:
    case: str
    language: str
    has_slip: bool
    run: str
    exit_code: int
    differences: list[dict[str, str]]
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float

    @property
    def has_regression(self) -> bool:
        return any(difference["kind"] == "regression" for difference in self.differences)


@dataclass(frozen=True)
class Player:
    """One endpoint. All share one data folder, so that they share its build caches."""

    workshop: Workshop
    command: str
    settings: Path

    def configure(self, base_url: str, model: str) -> None:
        table = {"base_url": base_url, "id": model, "price": _PRICE, "timeout": _PATIENCE_SECONDS}
        file = self.settings / "oxherd/config.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(tomli_w.dumps({"models": {"reasoning": table}}), encoding="utf-8")

    def check(self, case: Case, commit: str) -> Result:
        refactor = case.refactor
        arguments = ["check", commit, "--base", "main", "--goal", refactor.goal, "--verify", refactor.test]
        exit_code, status = self._oxherd(refactor, *arguments)
        _, report = self._oxherd(refactor, "report", status["id"])
        _, cost = self._oxherd(refactor, "cost", status["id"])
        used = next((row for row in cost["rows"] if row["key"] == "examiner"), {})
        return Result(
            case.name,
            refactor.language,
            case.slip is not None,
            status["id"],
            exit_code,
            report["differences"],
            used.get("calls", 0),
            used.get("input_tokens", 0),
            used.get("output_tokens", 0),
            used.get("cost") or 0.0,
        )

    def _oxherd(self, refactor: Refactor, *arguments: str) -> tuple[int, Any]:
        places = {
            "OXHERD_HOME": "",
            "XDG_CONFIG_HOME": str(self.settings),
            "XDG_DATA_HOME": str(self.workshop.folder),
        }
        done = subprocess.run(
            [*shlex.split(self.command), *arguments, "--json"],
            cwd=self.workshop.repo(refactor),
            env=self.workshop.environment | places,
            capture_output=True,
            text=True,
        )
        if done.returncode == 2 or not done.stdout:
            raise StepFailed(
                f"`oxherd {arguments[0]}` failed for {refactor.name}:\n{done.stdout}{done.stderr}"
            )
        return done.returncode, json.loads(done.stdout)


def dealt(refactors: Sequence[Refactor], hands: int, chance: random.Random) -> list[list[Case]]:
    """With as many hands as a refactor has cases, no hand holds one refactor twice."""
    dealt_out: list[list[Case]] = [[] for _ in range(hands)]
    for refactor in refactors:
        cases = cases_of(refactor)
        chance.shuffle(cases)
        first = chance.randrange(hands)
        for number, case in enumerate(cases):
            dealt_out[(first + number) % hands].append(case)
    for hand in dealt_out:
        chance.shuffle(hand)
    return dealt_out


def check_all(
    refactors: Sequence[Refactor], players: Sequence[Player], jobs: int, file: Path
) -> list[Result]:
    """Each result is added to `file` at once, and a case that is already there is not run again."""
    done = {result.case for result in read_results(file)}
    workshop = players[0].workshop
    commits = {case: workshop.commit_of(case) for refactor in refactors for case in cases_of(refactor)}

    def check(player: Player, case: Case) -> None:
        try:
            result = player.check(case, commits[case])
        except StepFailed as error:
            print(error, flush=True)
            return
        with file.open("a", encoding="utf-8") as results:
            results.write(json.dumps(asdict(result), ensure_ascii=False) + "\n")
        done.add(case.name)
        print(f"{len(done)} of {len(commits)} checked", flush=True)

    def play(player: Player, hand: list[Case]) -> None:
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(lambda case: check(player, case), [case for case in hand if case.name not in done]))

    with ThreadPoolExecutor(len(players)) as pool:
        list(pool.map(play, players, dealt(refactors, len(players), random.Random(file.name))))
    return read_results(file)


def read_results(file: Path) -> list[Result]:
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return [Result(**json.loads(line)) for line in lines]


def tally(results: Sequence[Result]) -> list[str]:
    head = (
        "| Language | Slips | Stopped by a regression | Stopped otherwise | Right results | Stopped or held |"
    )
    lines = [head, "|---" * 6 + "|"]
    for language in [*sorted({result.language for result in results}), "all"]:
        own = [result for result in results if language in (result.language, "all")]
        slips = [result for result in own if result.has_slip]
        right = [result for result in own if not result.has_slip]
        caught = sum(result.has_regression and result.exit_code != 0 for result in slips)
        otherwise = sum(result.exit_code != 0 for result in slips) - caught
        alarms = sum(result.exit_code != 0 for result in right)
        lines.append(f"| {language} | {len(slips)} | {caught} | {otherwise} | {len(right)} | {alarms} |")
    lines += ["", "| The examiner, for each | Calls | Tokens in | Tokens out | CNY |", "|---" * 5 + "|"]
    for name, has_slip in (("slip", True), ("right result", False)):
        own = [result for result in results if result.has_slip == has_slip]
        columns = zip(
            *((one.calls, one.input_tokens, one.output_tokens, one.cost) for one in own), strict=True
        )
        calls, sent, written, cost = [sum(column) / len(own) for column in columns] or [0] * 4
        lines.append(f"| {name} | {calls:.1f} | {sent:,.0f} | {written:,.0f} | {cost:.3f} |")
    lines.append("")
    for result in results:
        if result.has_slip and not result.has_regression:
            kinds = sorted({difference["kind"] for difference in result.differences})
            lines.append(
                f"Missed: {result.case} (run {result.run}; differences: {', '.join(kinds) or 'none'})"
            )
        if not result.has_slip and result.exit_code:
            lines.append(f"Stopped: {result.case} (run {result.run}; exit code {result.exit_code})")
    return lines
