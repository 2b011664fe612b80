"""Messages in the pages' own words. Most are written for a terminal, and name its commands and options."""

import re

from pydantic import ValidationError

from core.errors import TERMINAL_ADVICE, Shortage, UsageError
from core.examination import TURNED_OFF
from supervisor.journal.writer import RunIsBusy

# The label that each field has on the pages.
LABELS = {
    "goal": "Goal",
    "repository": "Repository",
    "verify": "Must keep passing",
    "done": "Fails now and must pass after",
    "jobs": "Model calls at once",
    "model": "Model",
    "budget": "Budget",
    "from_step": "Keep steps up to",
    "hint": "Hint",
    "feedback": "What to do instead",
    "text": "Your text",
}
_CAUSES = {
    "missing": "is empty",
    "int_parsing": "must be a whole number",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "string_too_long": "is too long: it can have {max_length:,} characters",
    "too_long": "can have at most {max_length} lines",
}
# Only where a sentence starts: elsewhere it may be part of a command that is being quoted.
_OPTION = re.compile(r"(?:^|(?<=\. ))--(verify|done|jobs|model|budget|from-step)\b", re.MULTILINE)
_COMMAND_ADVICE = re.compile(r"(?<=\.) [A-Z][^.:\n]*: oxherd [^\n]*")
_ADVICE: dict[Shortage, str] = {
    "money": "Resume with a larger budget.",
    "tokens": "Have the server's owner raise the limit on tokens, then resume.",
    "time": "Have the server's owner raise the limit on time, then resume.",
    "prices": "The server's owner can give it one.",
}


def error_for_a_page(error: UsageError) -> str:
    if isinstance(error, RunIsBusy):
        return "Oxherd is still working on this run."
    return for_a_page(error.cause)


def reason_for_a_page(reason: str, shortage: Shortage | None) -> str:
    if shortage:
        reason = reason.removesuffix(TERMINAL_ADVICE[shortage]) + _ADVICE[shortage]
    return for_a_page(reason)


def caveat_for_a_page(caveat: str) -> str:
    return for_a_page(caveat.replace(TURNED_OFF, "the examiner was turned off"))


def for_a_page(message: str) -> str:
    """For any message: an option becomes its field's label, and a command to type is left out."""
    message = _OPTION.sub(lambda found: f"“{LABELS[found[1].replace('-', '_')]}”", message)
    return _COMMAND_ADVICE.sub("", message)


def field_problems(error: ValidationError) -> str:
    sentences = []
    for problem in error.errors(include_input=False, include_url=False):
        name = str(problem["loc"][0])
        cause = _CAUSES.get(problem["type"], "cannot be used").format(**problem.get("ctx", {}))
        sentences.append(f"“{LABELS.get(name, name)}” {cause}.")
    return " ".join(dict.fromkeys(sentences))
