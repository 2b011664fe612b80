"""Naming a script that the planner has run."""

from types import SimpleNamespace

import pytest

from agents.planner.scripts import Scripts
from agents.runtime.agent_state import ToolError
from core.plan import Absent, Plan, Subtask
from core.steps import ToolRan

RAN = [
    ToolRan("run_command", {"command": "refused"}, "Refused."),
    ToolRan("run_command", {"command": "measure"}, "", exit_code=1),
    ToolRan("try_codemod", {"run": "rewrite"}, "", exit_code=0),
    ToolRan("run_command", {"command": "codemod:1\ncommand:1"}, "", exit_code=0),
]
SCRIPTS = Scripts(SimpleNamespace(results=RAN))


def test_names_are_written_out_in_every_check_and_codemod_of_a_plan():
    subtask = Subtask("one", "Do it.", run="codemod:1", verify=["command:1", "echo command:1"])
    plan = Plan(verify=["command:2"], done=["command:1", Absent("command:1")], subtasks=[subtask])
    written = SCRIPTS.written_into(plan)
    assert written.verify == ["(\nrewrite\n) || exit\n(\nmeasure\n) || exit"]
    assert written.done == ["measure", Absent("command:1")]
    assert (written.subtasks[0].run, written.subtasks[0].verify) == ("rewrite", ["measure", "echo command:1"])


def test_only_a_script_that_ran_has_a_name():
    assert (SCRIPTS.next_name("command"), SCRIPTS.next_name("codemod")) == ("command:3", "codemod:2")
    with pytest.raises(ToolError, match="not tried command:3"):
        SCRIPTS.written_out("command:3")
