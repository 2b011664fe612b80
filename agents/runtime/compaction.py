"""A short account of a long conversation, built without a model."""

import json
from collections.abc import Sequence

from agents.runtime.rounds import Round
from agents.runtime.tools.clipping import head_and_tail
from core.steps import ToolRan

WHOLE_ROUNDS = 3
_ERROR_CHARS = 1_500


def recap(rounds: Sequence[Round], whole: int) -> str:
    """The last `whole` rounds in full. Before them, a line for each success, and each failure with its error."""
    lines = ["# What you have done so far", "Your files hold all of it. Go on from there."]
    for number, round_ in enumerate(rounds, 1):
        if number > len(rounds) - whole:
            lines.append(f"\n## Step {number}\n{round_.reply.text}".rstrip())
            for result in round_.results:
                lines.append(
                    f"{result.tool}({json.dumps(result.arguments, ensure_ascii=False)})\n{result.result}"
                )
        else:
            lines.extend(f"{number}. {_in_brief(result)}" for result in round_.results)
    return "\n".join(lines)


def _in_brief(result: ToolRan) -> str:
    subject = next((str(value) for value in result.arguments.values()), "").partition("\n")[0][:160]
    if result.tool == "ask_human":
        return f"asked {subject!r}: {result.result}"
    if not result.ok:
        return f"{result.tool} {subject} failed:\n{head_and_tail(result.result, _ERROR_CHARS)}"
    if result.tool == "read_file":
        return f"read {result.result.partition(chr(10))[0]}"
    return f"{result.tool} {subject}: ok"
