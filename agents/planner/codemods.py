"""Trying a codemod, and naming it in the plan afterwards, so that a long script is written only once."""

import re
import shlex
from dataclasses import replace

from agents.contracts.collaborators import Permission
from agents.contracts.plan import Plan, Strict, Subtask, Text
from agents.contracts.steps import ToolRan
from agents.guard.commands import judge_command
from agents.tools.desk import Desk, ToolError
from agents.tools.running import CommandArguments, run_command
from agents.tools.toolbox import Tool

_NAME = "try_codemod"


class TrialArguments(Strict):
    run: Text
    then: Text = "git diff --stat"


async def try_codemod(desk: Desk, arguments: TrialArguments) -> ToolRan:
    show_new_files = "git add --intent-to-add . ':!*__pycache__/*'"
    failed = '{ code=$?; echo "The codemod itself failed, so the rest did not run." >&2; exit $code; }'
    script = f"bash -c {shlex.quote(arguments.run)} || {failed}\n{show_new_files}\n{arguments.then}"
    ran = await run_command(desk, CommandArguments(command=script), keep_changes=False)
    return replace(ran, result=f'This is "codemod:{len(_tried(desk)) + 1}".\n{ran.result}')


def with_tried_codemods(desk: Desk, plan: Plan) -> Plan:
    scripts = {f"codemod:{number}": script for number, script in enumerate(_tried(desk), 1)}

    def written_out(subtask: Subtask) -> Subtask:
        name = (subtask.run or "").strip()
        if not re.fullmatch(r"codemod:\w+", name):
            return subtask
        if name not in scripts:
            raise ToolError(f"You have not tried {name}. Give `run` the command itself.")
        return subtask.model_copy(update={"run": scripts[name]})

    return plan.model_copy(update={"subtasks": [written_out(subtask) for subtask in plan.subtasks]})


def _tried(desk: Desk) -> list[str]:
    return [ran.arguments["run"] for ran in desk.results if ran.tool == _NAME and ran.exit_code is not None]


def _judge(arguments: TrialArguments) -> tuple[Permission, str]:
    ruling = judge_command(f"{arguments.run}\n{arguments.then}")
    return ruling.permission, ruling.reason


TRY_CODEMOD = Tool(
    _NAME,
    "Run a codemod on a throwaway copy, then the command `then` (tests, searches, git diff, which shows new files too). "
    'Your Nth try is named "codemod:N": give that as a subtask\'s `run` instead of the script. '
    "submit_plan may follow in the same reply; it runs only if both exited 0.",
    TrialArguments,
    try_codemod,
    {"planner": "run"},
    judge=_judge,
    edits=True,
)
