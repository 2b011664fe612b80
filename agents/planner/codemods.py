"""Trying a codemod, and naming it in the plan afterwards, so that a long script is written only once."""

import re
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from agents.guard.commands import Ruling, judge_command
from agents.runtime.agent_state import AgentState, ToolError
from agents.runtime.tools.running import CommandArguments, run_command, run_on
from agents.runtime.tools.toolbox import Tool
from core.plan import Plan
from core.steps import ToolRan
from core.validation import Strict, Text
from core.verdict import Verdict, in_words
from sandbox.api import Command
from sandbox.locking.relock import Relocked

# The verifier's checks that run none of the project's commands, on the change from one tree to another.
StaticChecks = Callable[[str, str], Awaitable[Verdict]]
# The second tree, with the lock files that the change from the first has made stale brought up to date.
Relock = Callable[[str, str], Awaitable[Relocked]]

_NAME = "try_codemod"
_EARLIER_TRY = re.compile(r"^ *codemod:(\d{1,4}) *$", re.MULTILINE)
_FAILED = "The codemod itself failed, so the rest did not run."
_RELOCKED = "The lock files were brought up to date, and `then` ran on the new packages."
_TRIAL = """bash -c {run} || {{ code=$?; echo "{failed}" >&2; exit $code; }}
git add --intent-to-add . ':!*__pycache__/*'
! git diff --quiet HEAD || {{ echo "The codemod changed nothing." >&2; exit 1; }}"""
_THEN = """git diff --shortstat HEAD
{then}"""


class TrialArguments(Strict):
    run: Text
    then: Text = "git diff --stat"


async def _try(
    static_checks: StaticChecks, relock: Relock, state: AgentState, arguments: TrialArguments
) -> ToolRan:
    tried = _tried(state)
    run = shlex.quote(_written_out(arguments.run, tried))
    script = _TRIAL.format(run=run, failed=_FAILED)
    ran = await run_command(state, CommandArguments(command=script), keep_changes=True)
    if ran.ok:
        ran = await _then(relock, state, ran, arguments.then)
    findings = (await static_checks(state.tree, ran.tree)).findings if ran.tree != state.tree else []
    # Another subtask may yet mend a reference, so that fails the plan only at its end.
    refused = [found for found in findings if found.severity == "refuse" and found.kind != "reference"]
    later = [found for found in findings if found.severity != "note" and found not in refused]
    parts = [f'This is "codemod:{len(tried) + 1}".']
    if refused:
        parts.append(f"It would be refused. {in_words(refused)}")
    if later:
        parts.append(f"Unless the plan mends this too, it would stop the run:\n{in_words(later)}")
    parts += [found.text for found in findings if found.kind == "lock format"]
    text = "\n".join([*parts, ran.result])
    return replace(ran, result=text, ok=ran.ok and not refused, tree=state.tree, created=[])


async def _then(relock: Relock, state: AgentState, ran: ToolRan, then: str) -> ToolRan:
    """A subtask's lock files follow its manifests, so a try's must too."""
    locked = await relock(state.tree, ran.tree)
    if locked.problem:
        # With the tree as it was, the checks do not try to lock it a second time.
        return replace(ran, result=f"{locked.problem}\n{locked.output}", ok=False, tree=state.tree)
    after = await run_on(state, locked.tree, Command(_THEN.format(then=then)))
    parts = [ran.result.removeprefix("exit_code: 0").strip(), after.result]
    if locked.tree != ran.tree:
        parts.insert(1, _RELOCKED)
    return replace(after, result="\n".join(filter(None, parts)))


def with_tried_codemods(state: AgentState, plan: Plan) -> Plan:
    tried = _tried(state)
    subtasks = [replace(s, run=s.run and _written_out(s.run, tried)) for s in plan.subtasks]
    return replace(plan, subtasks=subtasks)


def _written_out(run: str, tried: list[str]) -> str:
    def script(name: re.Match[str]) -> str:
        if not 1 <= int(name[1]) <= len(tried):
            raise ToolError(f"You have not tried codemod:{name[1]}. Give `run` the command itself.")
        earlier = tried[int(name[1]) - 1]
        return earlier if name[0].strip() == run.strip() else f"(\n{earlier}\n) || exit"

    return _EARLIER_TRY.sub(script, run)


def _tried(state: AgentState) -> list[str]:
    scripts: list[str] = []
    for ran in state.results:
        if ran.tool == _NAME and ran.exit_code is not None:
            scripts.append(_written_out(ran.arguments["run"], scripts))
    return scripts


def _judge(arguments: TrialArguments) -> Ruling:
    return judge_command(f"{arguments.run}\n{arguments.then}")


def try_codemod_tool(static_checks: StaticChecks, relock: Relock) -> Tool:
    description = (
        "Run a codemod on a throwaway copy, then the command `then` (tests, searches, git diff, which shows "
        "new files too). Syntax, undefined names and uses of what is gone are checked for you. "
        'Your Nth try is named "codemod:N": give that as a subtask\'s `run` instead of the script, '
        "or as a line of a script that builds on it. "
        "submit_plan may follow in the same reply; it runs only if both exited 0 and nothing was refused."
    )
    run = partial(_try, static_checks, relock)
    return Tool(_NAME, description, TrialArguments, run, {"planner": "run"}, judge=_judge, edits=True)
