"""The planner's attempt: look, then submit plans until the supervisor finds no fault."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pydantic.json_schema import SkipJsonSchema

from agents.codemap.codemap import CodeMap
from agents.planner import amending
from agents.planner.codemods import Relock, StaticChecks, try_codemod_tool
from agents.planner.scripts import NAMED_COMMAND, Scripts
from agents.runtime.agent_state import AgentState
from agents.runtime.collaborators import Collaborators, Failed
from agents.runtime.loop import Prompt, converse
from agents.runtime.progress import normalised
from agents.runtime.prompts import render
from agents.runtime.tools.looking import LOOKING
from agents.runtime.tools.references import references_tool
from agents.runtime.tools.toolbox import Tool, Toolbox, result
from core.codec import decode
from core.plan import Absent, Check, Plan
from core.plan_format import WrittenPlan
from core.steps import ToolRan
from core.text import as_text
from core.trees import SUBMODULE
from core.validation import TextList

WHOLE_REPOSITORY_CHARS = 10_000
ALL_DONE_CHECKS = "done"  # a keyword of the shell, so never a command


class ProposedPlan(WrittenPlan):
    # These are the user's to set, so the planner is not offered them.
    goal: SkipJsonSchema[str] = ""
    known_failures: SkipJsonSchema[TextList] = []
    amend: bool = False

    def as_plan(self) -> Plan:
        return decode(Plan, self.model_dump(exclude={"amend"}))


@dataclass(frozen=True)
class PlannerBrief:
    goal: str
    base: str  # commit
    tree: str
    checks: Sequence[str]  # what is already settled, and how the baseline went
    conventions: str = ""
    history: str = ""  # when planning again: the task state, and what went wrong


@dataclass(frozen=True)
class PlanReview:
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # said once; the same plan may then be submitted again


class Planner:
    def __init__(
        self,
        collaborators: Collaborators,
        codemap: CodeMap,
        review: Callable[[Plan], Awaitable[PlanReview]],
        static_checks: StaticChecks,
        relock: Relock,
    ) -> None:
        self._collaborators = collaborators
        self._codemap = codemap
        self._review = review
        self._try_codemod = try_codemod_tool(static_checks, relock)

    async def attempt(self, brief: PlannerBrief) -> Plan | Failed:
        state = AgentState(self._collaborators, brief.base, brief.tree)
        own = [
            references_tool(self._codemap),
            Tool(
                "submit_plan",
                "Submit the plan. Faults come back as text.",
                ProposedPlan,
                self._submit,
                {"planner": "run"},
                closes=True,
                if_not_run=amending.ADVICE,
                complete=amending.whole_plan,
            ),
        ]
        toolbox = Toolbox(state, "planner", [*LOOKING, NAMED_COMMAND, self._try_codemod, *own])
        prompt = Prompt(render("planner/system.md"), "", partial(self._task, state, brief), "submit_plan")
        ending = await converse(state, toolbox, prompt)
        if isinstance(ending, Failed):
            return ending
        return _written_out(state, ProposedPlan.model_validate(ending.arguments))

    async def _task(self, state: AgentState, brief: PlannerBrief, with_map: bool) -> str:
        overview = await asyncio.to_thread(self._overview, state, brief.goal) if with_map else ""
        return render("planner/task.md", brief=brief, overview=overview)

    def _overview(self, state: AgentState, goal: str) -> str:
        """A repository that is no longer than its map would be is shown whole."""
        files, texts, room = state.visible(), [], WHOLE_REPOSITORY_CHARS
        for path, entry in files.items():
            content = self._collaborators.trees.blob(entry.blob) if entry.mode != SUBMODULE else b""
            texts.append(f'<file path="{path}">\n{as_text(content[:room]).rstrip()}\n</file>')
            room -= max(len(content), len(texts[-1]))
            if room <= 0:
                return self._codemap.overview(files, goal)
        return "\n".join(["# Every file of the repository", *texts])

    async def _submit(self, state: AgentState, plan: ProposedPlan) -> ToolRan:
        review = await self._review(_written_out(state, plan))
        warnings = [] if any(earlier.warnings for earlier in state.results) else review.warnings
        if not review.faults and not warnings:
            return result("The plan is valid.", ends=True)
        advice = "Mend this." if review.faults else "If that is meant, submit it again."
        text = "\n".join(
            [
                *(f"Fault: {fault}" for fault in review.faults),
                *(f"Warning: {warning}" for warning in warnings),
                f"{advice} {amending.ADVICE}",
            ]
        )
        failures = [normalised(fault) for fault in review.faults]
        return result(text, ok=False, failures=failures, warnings=["warned"] if warnings else [])


def _written_out(state: AgentState, proposed: ProposedPlan) -> Plan:
    """The plan without the names that spare the planner writing a script or a check twice."""
    plan = Scripts(state).written_into(proposed.as_plan())
    done = [_everywhere(check) for check in plan.done]
    subtasks = []
    for subtask in plan.subtasks:
        checks = [check for check in subtask.verify if check != ALL_DONE_CHECKS]
        if ALL_DONE_CHECKS in subtask.verify:
            checks += done
        subtasks.append(replace(subtask, verify=checks))
    return replace(plan, subtasks=subtasks)


def _everywhere(check: Check) -> Check:
    """In a subtask, a search that names no place would cover only the subtask's files."""
    if isinstance(check, Absent) and not check.within:
        return replace(check, within=["**"])
    return check
