"""A plan that is sent as changes to the one before."""

from types import SimpleNamespace

import pytest

from agents.planner.amending import whole_plan
from agents.runtime.agent_state import ToolError
from core.steps import ToolRan

FIRST = {"id": "first", "instruction": "Rename it.", "run": "codemod:1"}
SECOND = {"id": "second", "instruction": "Mend the docs."}
PLAN = {"done": ["false"], "gate": "end", "subtasks": [FIRST, SECOND]}


def after(*plans):
    return SimpleNamespace(results=[ToolRan("submit_plan", plan, "Not run") for plan in plans])


def test_only_what_is_sent_changes_and_a_new_subtask_goes_last():
    third = {"id": "third", "instruction": "Tidy up."}
    sent = {"amend": True, "done": ["! true"], "subtasks": [third, {"id": "first", "run": "codemod:2"}]}
    assert whole_plan(after({"gate": "each"}, PLAN, {}), sent) == {
        "amend": True,
        "done": ["! true"],
        "gate": "end",
        "subtasks": [FIRST | {"run": "codemod:2"}, SECOND, third],
    }


def test_a_whole_plan_inherits_nothing():
    assert whole_plan(after(PLAN), {"subtasks": [SECOND]}) == {"subtasks": [SECOND]}


@pytest.mark.parametrize(
    ("earlier", "subtasks"),
    [([], []), ([PLAN], [{"run": "true"}]), ([PLAN], "all"), ([{"subtasks": [FIRST, FIRST]}], [])],
)
def test_an_amendment_that_cannot_be_placed_is_refused(earlier, subtasks):
    with pytest.raises(ToolError, match="Send the whole plan"):
        whole_plan(after(*earlier), {"amend": True, "subtasks": subtasks})
