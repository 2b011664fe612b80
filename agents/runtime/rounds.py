"""A transcript as rounds: one reply of the model, with the results of its tool calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from core.steps import Opened, Replied, ToolRan, Turn


@dataclass
class Round:
    reply: Replied
    results: list[ToolRan] = field(default_factory=list)


def rounds_of(turns: Sequence[Turn]) -> list[Round]:
    rounds: list[Round] = []
    for turn in turns:
        if isinstance(turn, Replied) and not _is_refusal(turn):
            rounds.append(Round(turn))
        elif isinstance(turn, ToolRan) and turn.call_id and rounds:
            rounds[-1].results.append(turn)
    return rounds


def conversation_of(turns: Sequence[Turn]) -> list[Turn]:
    """Exactly what the model is sent after these turns."""
    starts = [index for index, turn in enumerate(turns) if isinstance(turn, Opened)]
    current = turns[starts[-1] :] if starts else []
    current = [turn for turn in current if not _is_refusal(turn)]
    return [turn for turn in current if not isinstance(turn, ToolRan) or turn.call_id]


def _is_refusal(turn: Turn) -> bool:
    """It is paid for and shown, but going on from it would only bring more refusals."""
    return isinstance(turn, Replied) and turn.stop == "refusal" and not turn.calls
