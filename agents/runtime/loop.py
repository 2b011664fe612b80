"""The one loop that planner and coders share. All that it knows is in its turns, so it resumes anywhere."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agents.runtime.agent_state import AgentState
from agents.runtime.collaborators import Failed
from agents.runtime.compaction import WHOLE_ROUNDS, recap
from agents.runtime.progress import standing
from agents.runtime.rounds import conversation_of, rounds_of
from agents.runtime.tools.toolbox import Toolbox
from core.errors import ContextOverflow
from core.steps import Opened, Replied, Said, ToolRan

WARNING = (
    "Your last steps changed nothing about the outcome. Do something different now; "
    "one more step without progress ends this attempt."
)


@dataclass(frozen=True)
class Prompt:
    system: str
    shared: str
    task: Callable[[bool], Awaitable[str]]  # with the files' contents, or without them after a compaction
    closing_tool: str


async def converse(state: AgentState, toolbox: Toolbox, prompt: Prompt) -> ToolRan | Failed:
    """Go on until a tool ends the attempt, and return its result."""
    overflows = 0
    while True:
        ending = await _run_waiting_calls(state, toolbox)
        if ending:
            return ending
        failure = _reason_to_stop(state)
        if failure:
            return failure
        if overflows or _needs_opening(state):
            await _open(
                state, toolbox, prompt, whole=WHOLE_ROUNDS if overflows < 2 else 0, lean=overflows > 0
            )
        _speak(state, prompt)
        try:
            state.add(await state.collaborators.model.reply(conversation_of(state.turns)))
            overflows = 0
        except ContextOverflow as error:
            overflows += 1
            if overflows > 2:
                return Failed(f"Even its shortest context is too long for the model: {error}")


async def _run_waiting_calls(state: AgentState, toolbox: Toolbox) -> ToolRan | None:
    rounds = rounds_of(state.history)
    if not rounds:
        return None
    latest = rounds[-1]
    for call in latest.reply.calls[len(latest.results) :]:
        latest.results.append(await toolbox.answer(call, latest))
    return next((result for result in latest.results if result.ends), None)


def _reason_to_stop(state: AgentState) -> Failed | None:
    rounds, bounds = rounds_of(state.history), state.collaborators.bounds
    reasons = {
        "stuck": "It was stuck: its steps kept having the same outcome, also after a warning.",
        "failing": f"Its work was refused {bounds.retries + 1} times in a row.",
    }
    reason = reasons.get(standing(rounds, bounds))
    if not reason and len(rounds) >= bounds.steps:
        reason = f"It used all of its {bounds.steps} steps."
    if not reason:
        return None
    errors = [result for round_ in rounds for result in round_.results if not result.ok]
    errors.sort(key=lambda result: result.tool in ("finish", "submit_plan"))
    return Failed(f"{reason}\n{errors[-1].result}" if errors else reason)


def _needs_opening(state: AgentState) -> bool:
    conversation = conversation_of(state.turns)
    replies = [turn for turn in conversation if isinstance(turn, Replied)]
    if len(replies) <= WHOLE_ROUNDS:
        return not conversation
    unsent = sum(len(result.result) for result in rounds_of(conversation)[-1].results) // 4
    return (
        replies[-1].input_tokens + replies[-1].output_tokens + unsent
        > state.collaborators.bounds.context_tokens
    )


async def _open(state: AgentState, toolbox: Toolbox, prompt: Prompt, whole: int, lean: bool) -> None:
    rounds = rounds_of(state.turns)
    text = await prompt.task(not rounds and not lean)
    if rounds:
        text += f"\n\n{recap(rounds, whole)}"
    redact = state.collaborators.redact
    state.add(Opened(prompt.system, toolbox.specs, redact(prompt.shared), redact(text)))


def _speak(state: AgentState, prompt: Prompt) -> None:
    conversation, rounds = conversation_of(state.turns), rounds_of(state.history)
    told = max((turn.told for turn in conversation if isinstance(turn, Said)), default=0)
    notes = state.collaborators.notes()
    parts = [f"From the person running this refactor: {note}" for note in notes[told:]]
    if rounds and not isinstance(conversation[-1], Said):
        reply = rounds[-1].reply
        if not reply.calls:
            cut = (
                "Your reply was cut at its length limit; do less in one reply. "
                if reply.stop == "length"
                else ""
            )
            parts.append(f"{cut}Text alone does nothing. Use the tools, and end with {prompt.closing_tool}.")
        if standing(rounds, state.collaborators.bounds) == "warned":
            parts.append(WARNING)
    if parts:
        state.add(Said(state.collaborators.redact("\n\n".join(parts)), len(notes)))
