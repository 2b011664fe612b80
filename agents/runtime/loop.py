"""The one loop that planner and coders share. All that it knows is in its turns, so it resumes anywhere."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agents.runtime.collaborators import Failed
from agents.runtime.compaction import WHOLE_ROUNDS, recap
from agents.runtime.progress import standing
from agents.runtime.rounds import conversation_of, rounds_of
from agents.runtime.tools.desk import Desk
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


async def converse(desk: Desk, toolbox: Toolbox, prompt: Prompt) -> ToolRan | Failed:
    """Go on until a tool ends the attempt, and return its result."""
    overflows = 0
    while True:
        if ending := await _run_waiting_calls(desk, toolbox):
            return ending
        if failure := _reason_to_stop(desk):
            return failure
        if overflows or _needs_opening(desk):
            await _open(desk, toolbox, prompt, whole=WHOLE_ROUNDS if overflows < 2 else 0, lean=overflows > 0)
        _speak(desk, prompt)
        try:
            desk.add(await desk.team.model.reply(conversation_of(desk.turns)))
            overflows = 0
        except ContextOverflow as error:
            overflows += 1
            if overflows > 2:
                return Failed(f"Even its shortest context is too long for the model: {error}")


async def _run_waiting_calls(desk: Desk, toolbox: Toolbox) -> ToolRan | None:
    rounds = rounds_of(desk.history)
    if not rounds:
        return None
    latest = rounds[-1]
    for call in latest.reply.calls[len(latest.results) :]:
        latest.results.append(await toolbox.answer(call, latest))
    return next((result for result in latest.results if result.ends), None)


def _reason_to_stop(desk: Desk) -> Failed | None:
    rounds, bounds = rounds_of(desk.history), desk.team.bounds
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


def _needs_opening(desk: Desk) -> bool:
    conversation = conversation_of(desk.turns)
    replies = [turn for turn in conversation if isinstance(turn, Replied)]
    if len(replies) <= WHOLE_ROUNDS:
        return not conversation
    unsent = sum(len(result.result) for result in rounds_of(conversation)[-1].results) // 4
    return replies[-1].input_tokens + replies[-1].output_tokens + unsent > desk.team.bounds.context_tokens


async def _open(desk: Desk, toolbox: Toolbox, prompt: Prompt, whole: int, lean: bool) -> None:
    rounds = rounds_of(desk.turns)
    text = await prompt.task(not rounds and not lean)
    if rounds:
        text += f"\n\n{recap(rounds, whole)}"
    redact = desk.team.redact
    desk.add(Opened(prompt.system, toolbox.specs, redact(prompt.shared), redact(text)))


def _speak(desk: Desk, prompt: Prompt) -> None:
    conversation, rounds = conversation_of(desk.turns), rounds_of(desk.history)
    told = max((turn.told for turn in conversation if isinstance(turn, Said)), default=0)
    notes = desk.team.notes()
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
        if standing(rounds, desk.team.bounds) == "warned":
            parts.append(WARNING)
    if parts:
        desk.add(Said(desk.team.redact("\n\n".join(parts)), len(notes)))
