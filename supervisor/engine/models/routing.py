"""Which model a call goes to. No model is ever asked."""

from typing import NamedTuple

from core.steps import Role
from supervisor.journal.state import Run

KEYWORDS = (
    "architecture",
    "refactor",
    "design",
    "performance",
    "troubleshoot",
    "架构",
    "重构",
    "设计方案",
    "性能优化",
    "排查",
)
MOST_FILES, MOST_STEPS = 5, 8


class Route(NamedTuple):
    model: str
    rule: str


def route(run: Run, role: Role, routing: str, *, for_rerun: str = "", in_plan: str | None = None) -> Route:
    if for_rerun:
        return Route(for_rerun, "explicit: rerun --model")
    if in_plan:
        return Route(in_plan, "explicit: the subtask's model")
    chosen = run.options.model
    if chosen:
        return Route(chosen, "explicit: --model")
    if run.escalated:
        return Route("reasoning", "rules: a keyword and a large plan")
    if role == "planner" and routing == "rules" and run.terms is None:
        return Route("daily", "rules: first draft")
    return Route("daily" if role == "coder" else "reasoning", f"role: {role}")


def reason_to_escalate(goal: str, files: int, steps: int) -> str:
    keyword = next((word for word in KEYWORDS if word in goal.lower()), None)
    if keyword and (files > MOST_FILES or steps > MOST_STEPS):
        return f"the goal says {keyword!r}, and the plan has {files} files and {steps} steps"
    return ""
