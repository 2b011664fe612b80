"""A coder's attempt: a codemod or a replay first, if there is one, and a model only when that is not enough."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from agents.codemap.codemap import CodeMap
from agents.coder.agent import BuiltInAgent, CodingAgent, ending_of
from agents.coder.brief import CoderBrief, Review
from agents.coder.preload import preload
from agents.runtime.agent_state import AgentState
from agents.runtime.collaborators import Collaborators, Failed
from agents.runtime.prompts import render
from agents.runtime.rounds import conversation_of
from agents.runtime.tools.changing import CHANGING
from agents.runtime.tools.looking import LOOKING
from agents.runtime.tools.running import RUN_COMMAND
from agents.runtime.tools.toolbox import Tool, Toolbox, result
from core.errors import Paused, UsageError
from core.steps import Opened, Replied, Said, ToolRan, Turn
from core.tasks import cancel_all
from core.validation import Strict, TextList
from core.work import Maker, Work

_SHOWN_CHANGES = 40

# Why the change from one tree to another would be refused, as far as a glance at its files can tell.
Objections = Callable[[str, str], list[str]]


class FinishArguments(Strict):
    summary: str
    facts: TextList = []


class GiveUpArguments(Strict):
    reason: str


class Coder:
    """Turns a brief, and then each review, into work. Its `finish` waits while the engine judges that."""

    def __init__(
        self,
        collaborators: Collaborators,
        codemap: CodeMap,
        brief: CoderBrief,
        own: str | None,
        objections: Objections,
    ) -> None:
        self._own = own  # the user's coder, as FILE:FUNCTION
        self._objections = objections
        self._agent_has_begun = False
        self._collaborators, self._codemap, self._brief = collaborators, codemap, brief
        self._handed_in: asyncio.Queue[Work | None] = asyncio.Queue()
        self._reviews: asyncio.Queue[Review] = asyncio.Queue()
        self._attempting: asyncio.Task[Failed | None] | None = None

    async def work(self, review: Review | None = None) -> Work | Failed | None:
        """`review` is of the work that it gave last. None once a review has accepted it."""
        if review:
            self._reviews.put_nowait(review)
        if not self._attempting:
            self._attempting = asyncio.create_task(self._attempt(self._brief))
            self._attempting.add_done_callback(lambda _: self._handed_in.put_nowait(None))
        return await self._handed_in.get() or self._attempting.result()

    async def close(self) -> None:
        if self._attempting:
            await cancel_all(self._attempting)

    async def _attempt(self, brief: CoderBrief) -> Failed | None:
        state = AgentState(self._collaborators, brief.base, brief.tree)
        changing = [replace(tool, run=partial(self._change, tool)) for tool in (*CHANGING, RUN_COMMAND)]
        toolbox = Toolbox(state, "coder", [*LOOKING, *changing, *self._closing_tools()])
        if self._collaborators.inherited:
            _go_on_from_fork(state, brief)
        elif await _suffices_without_a_model(state, toolbox, brief):
            return None
        self._agent_has_begun = True
        agent = await self._agent(state, toolbox)
        # A conversation that is being resumed has had its files already.
        with_files = bool(self._own) or not conversation_of(state.turns)
        answer = await agent.run(task=await self._task(state, brief, with_files))
        ending = ending_of(state)
        if ending and ending.tool == "finish":
            return None
        return Failed(answer.messages[-1].to_text())

    async def _change(self, tool: Tool, state: AgentState, arguments: Any) -> ToolRan:
        """Says at once what `finish` would refuse, before more work is built on it."""
        ran = await tool.run(state, arguments)
        if not self._agent_has_begun or ran.tree in ("", state.tree):
            return ran
        known = self._objections(state.base, state.tree)
        new = [text for text in self._objections(state.base, ran.tree) if text not in known]
        if not new:
            return ran
        return replace(
            ran, result="\n".join([ran.result, "`finish` will refuse this:", *new[:_SHOWN_CHANGES]])
        )

    async def _agent(self, state: AgentState, toolbox: Toolbox) -> CodingAgent:
        shared = render("coder/shared.md", brief=self._brief) + "\n\n"
        if not self._own:
            return BuiltInAgent(state, toolbox, shared, partial(self._task, state, self._brief, False))
        # Few runs have a custom coder, and the others start sooner without these.
        from agents.coder.outsider import Outsider
        from agents.coder.outsider_loading import load_custom_coder
        from agents.coder.outsider_restart import take_up

        try:
            custom = load_custom_coder(self._own)
        except UsageError as error:
            raise Paused(f"{state.collaborators.redact(str(error))} Mend it, then resume.") from None
        await take_up(self._brief, state, toolbox)
        return Outsider(state, toolbox, shared, custom)

    async def _task(self, state: AgentState, brief: CoderBrief, with_files: bool) -> str:
        changed = [change.path for change in self._collaborators.trees.changes(state.base, state.tree)]
        preloaded, unread = (
            await asyncio.to_thread(preload, state, self._codemap, brief) if with_files else ([], [])
        )
        prelude = [step for step in _before_any_agent(state) if isinstance(step, ToolRan)]
        values = {
            "prelude": prelude,
            "changed": changed[:_SHOWN_CHANGES],
            "preloaded": preloaded,
            "has_sites": any(text.startswith("[sites of ") for _, text in preloaded),
            "unread": unread,
        }
        return render("coder/task.md", brief=brief, **values)

    def _closing_tools(self) -> list[Tool]:
        finish = "Check your change and land it. summary: its commit message body. facts: what later subtasks must know."
        return [
            Tool("finish", finish, FinishArguments, self._finish, {"coder": "run"}, closes=True),
            Tool(
                "give_up",
                "Hand the subtask back to the planner.",
                GiveUpArguments,
                _give_up,
                {"coder": "run"},
            ),
        ]

    async def _finish(self, state: AgentState, arguments: FinishArguments) -> ToolRan:
        # Only what was said before the latest reply can have been read by the model.
        replies = [index for index, turn in enumerate(state.history) if isinstance(turn, Replied)]
        read = [turn for turn in state.history[: replies[-1]] if isinstance(turn, ToolRan)] if replies else []
        work = Work(
            base=state.base,
            tree=state.tree,
            created=frozenset(state.created),
            made_by=self._maker(),
            summary=arguments.summary,
            facts=arguments.facts,
            warned_of=frozenset(key for turn in read for key in turn.warnings),
        )
        self._handed_in.put_nowait(work)
        review = await self._reviews.get()
        return result(
            review.text,
            ok=review.accepted,
            ends=review.accepted,
            failures=review.failures,
            warnings=review.warnings,
            base=review.base,
            tree=review.tree,
            created=_new_files(state, review.base, review.tree),
        )

    def _maker(self) -> Maker:
        if self._agent_has_begun:
            return "outsider" if self._own else "model"
        return "replay" if self._brief.carried else "codemod"


async def _give_up(state: AgentState, arguments: GiveUpArguments) -> ToolRan:
    return result("The subtask goes back to the planner.", ends=True)


def _before_any_agent(state: AgentState) -> Iterator[Turn]:
    return takewhile(lambda turn: not isinstance(turn, Opened), state.turns)


def _new_files(state: AgentState, base: str, tree: str) -> list[str]:
    return (
        [change.path for change in state.collaborators.trees.changes(base, tree) if not change.old]
        if tree
        else []
    )


def _go_on_from_fork(state: AgentState, brief: CoderBrief) -> None:
    if not state.history:
        hint = f" Hint from the user: {brief.hint}" if brief.hint else ""
        told = max((turn.told for turn in state.turns if isinstance(turn, Said)), default=0)
        text = f"The user restarted the subtask from this point. None of it is on the branch now; go on and finish.{hint}"
        state.add(Said(state.collaborators.redact(text), told))


async def _suffices_without_a_model(state: AgentState, toolbox: Toolbox, brief: CoderBrief) -> bool:
    carried = brief.carried
    if not state.history and carried:
        text = carried.conflicts or "Your earlier change applied cleanly to the newer files."
        created = _new_files(state, brief.tree, carried.tree)
        replayed = result(text, ok=not carried.conflicts, tree=carried.tree, created=created)
        toolbox.keep(replayed, "replay", {"commit": carried.commit}, time.monotonic())
    elif not state.history and brief.codemod:
        await toolbox.use("run_command", {"command": brief.codemod}, approved=brief.codemod_approved)
    first = state.history[0] if len(state.history) == 1 else None
    if not isinstance(first, ToolRan) or not first.ok or brief.hint:
        return False
    # The workspace is free for others while this waits its turn to merge.
    await state.collaborators.session.close()
    summary, facts = (brief.carried.summary, list(brief.carried.facts)) if brief.carried else ("", [])
    return (await toolbox.use("finish", {"summary": summary, "facts": facts})).ends
