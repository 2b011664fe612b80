"""A custom agent's memory does not outlive its process, so an attempt that was stopped gets a new agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from agents.coder.agent import ending_of
from agents.coder.brief import CoderBrief
from agents.runtime.agent_state import AgentState
from agents.runtime.rounds import Round, rounds_of
from agents.runtime.tools.toolbox import Toolbox
from core.errors import NeedsPerson
from core.steps import Opened, Said, ToolRan

_WAITING = Said("(The agent is stopped until a person answers.)")
_RESTART = "restart"


@contextmanager
def noting_a_wait(state: AgentState) -> Iterator[None]:
    try:
        yield
    except NeedsPerson:
        state.add(_WAITING)
        raise


async def take_up(brief: CoderBrief, state: AgentState, toolbox: Toolbox) -> None:
    """Keeps the work of an agent that waited for a person, and discards that of one that was interrupted."""
    was_waiting = state.history[-1:] == [_WAITING]
    # A question is known by its place in the history, which the note of the wait must not shift.
    state.history = [turn for turn in state.history if turn != _WAITING]
    rounds = _rounds_since_restart(state)
    if not rounds or ending_of(state):
        return
    if not was_waiting:
        _start_again(brief, state)
        return
    latest, offered = rounds[-1], {spec["name"] for spec in toolbox.specs}
    answered = {result.call_id for result in latest.results}
    with noting_a_wait(state):
        for call in latest.reply.calls:
            if call["id"] not in answered and call["name"] in offered:
                latest.results.append(await toolbox.answer(call, latest))


def rounds_kept(state: AgentState) -> list[Round]:
    """The rounds whose work the files hold."""
    return [*rounds_of(state.collaborators.inherited), *_rounds_since_restart(state)]


def _rounds_since_restart(state: AgentState) -> list[Round]:
    start = 0
    for index, turn in enumerate(state.history):
        if isinstance(turn, ToolRan) and turn.tool == _RESTART and not turn.call_id:
            start = index
    return rounds_of(state.history[start:])


def _start_again(brief: CoderBrief, state: AgentState) -> None:
    opening = next((index for index, turn in enumerate(state.history) if isinstance(turn, Opened)), 0)
    start = AgentState(replace(state.collaborators, history=state.history[:opening]), brief.base, brief.tree)
    text = "An earlier agent was interrupted, and its edits are gone."
    state.add(ToolRan(_RESTART, {}, text, base=start.base, tree=start.tree))
    state.created = start.created
