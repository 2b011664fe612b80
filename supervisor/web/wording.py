"""Messages in the pages' own words. Most are written for a terminal, and name its commands and options."""

import re

from pydantic import ValidationError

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
_PHRASES = {
    "a larger --budget": "a larger budget",
    "--no-examine was given": "the examiner was turned off",
    "Choose one with --ask. ": "",
    " Say it in words, in quotes.": "",
    " Check your terminal's encoding.": "",
    "Another process is running": "Oxherd is still working on run",
    "Raise limits.tokens in config.toml": "Have the server's owner raise the limit on tokens",
    "Raise limits.seconds in config.toml": "Have the server's owner raise the limit on time",
    "Add `price` to its table in config.toml": "The server's owner can give it one",
}


def for_a_page(message: str) -> str:
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    message = _OPTION.sub(lambda found: f"“{LABELS[found[1].replace('-', '_')]}”", message)
    return _COMMAND_ADVICE.sub("", message)


def field_problems(error: ValidationError) -> str:
    sentences = []
    for problem in error.errors(include_input=False, include_url=False):
        name = str(problem["loc"][0])
        cause = _CAUSES.get(problem["type"], "cannot be used").format(**problem.get("ctx", {}))
        sentences.append(f"“{LABELS.get(name, name)}” {cause}.")
    return " ".join(dict.fromkeys(sentences))
