"""Changing a part of the plan that was last sent, so that a long plan is written only once."""

from typing import Any

from agents.runtime.agent_state import AgentState, ToolError

ADVICE = (
    'Send submit_plan with "amend": true and only what changes; the rest is kept. '
    "Subtasks are merged by id, key by key, and `subtasks` may be []. To drop one, send the whole plan."
)


def whole_plan(state: AgentState, sent: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a `submit_plan` call, with what it leaves out taken from the one before."""
    if sent.get("amend") is not True:
        return sent
    earlier = [ran.arguments for ran in state.results if ran.tool == "submit_plan" and ran.arguments]
    if not earlier:
        raise ToolError("There is no plan to amend. Send the whole plan.")
    subtasks = _by_id(earlier[-1])
    for name, changes in _by_id(sent).items():
        subtasks[name] = subtasks.get(name, {}) | changes
    return earlier[-1] | sent | {"subtasks": list(subtasks.values())}


def _by_id(plan: dict[str, Any]) -> dict[str, dict[str, Any]]:
    subtasks = plan.get("subtasks", [])
    if isinstance(subtasks, list) and all(isinstance(one, dict) and "id" in one for one in subtasks):
        by_id = {str(one["id"]): one for one in subtasks}
        if len(by_id) == len(subtasks):
            return by_id
    raise ToolError("To amend, every subtask needs an id of its own. Send the whole plan.")
