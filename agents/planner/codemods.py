"""Trying a codemod on a throwaway copy."""

import shlex
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from agents.guard.commands import Ruling, judge_command
from agents.planner.scripts import TRY_CODEMOD, Scripts
from agents.runtime.agent_state import AgentState
from agents.runtime.tools.running import CommandArguments, run_command, run_on
from agents.runtime.tools.toolbox import Tool
from core.steps import ToolRan
from core.validation import Strict, Text
from core.verdict import Verdict, in_words
from sandbox.api import Command
from sandbox.locking.relock import Relocked

# The verifier's checks that run none of the project's commands, on the change from one tree to another.
StaticChecks = Callable[[str, str], Awaitable[Verdict]]
# The second tree, with the lock files that the change from the first has made stale brought up to date.
Relock = Callable[[str, str], Awaitable[Relocked]]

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
    scripts = Scripts(state)
    run, then = shlex.quote(scripts.written_out(arguments.run)), scripts.written_out(arguments.then)
    script = _TRIAL.format(run=run, failed=_FAILED)
    ran = await run_command(state, CommandArguments(command=script), keep_changes=True)
    if ran.ok:
        ran = await _then(relock, state, ran, then)
    findings = (await static_checks(state.tree, ran.tree)).findings if ran.tree != state.tree else []
    # Another subtask may yet mend a reference, so that fails the plan only at its end.
    refused = [found for found in findings if found.severity == "refuse" and found.kind != "reference"]
    later = [found for found in findings if found.severity != "note" and found not in refused]
    parts = [f'This is "{scripts.next_name("codemod")}".']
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
    return Tool(TRY_CODEMOD, description, TrialArguments, run, {"planner": "run"}, judge=_judge, edits=True)
