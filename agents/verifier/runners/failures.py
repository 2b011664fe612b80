"""Makes a result of a failure: its cause, and a message and a trace without colour codes or others' frames."""

import re

from agents.verifier.text import head_and_tail, without_colours
from core.results import ASSERTION, LOAD, REFERENCE, Result, TestId

_LONGEST_READ = 16_000  # it is cut again once secrets are out, which drops any that this cut has halved
_MOST_FRAMES = 6

BROKEN_REFERENCE = re.compile(
    r"\b(Import|ModuleNotFound|Attribute|Name|Type|Syntax|Indentation|Reference|NoSuch\w+|NoClassDefFound)Error\b"
    r"|MODULE_NOT_FOUND|Cannot find module|ClassNotFoundException"
)
_FRAME = re.compile(r"^\s+at \S", re.MULTILINE)
_FOREIGN_FRAME = re.compile(
    r"node_modules/|node:|<anonymous>\)$|at (java\.|jdk\.|sun\.|worker\.|org\.(junit|gradle|opentest4j|apache\.maven))"
)


def failed(test: TestId, exception: str, message: str, trace: str = "") -> Result:
    """`exception` is its name, LOAD, or empty for a failed assertion."""
    message = head_and_tail(without_colours(message).strip(), _LONGEST_READ)
    trace = head_and_tail(without_colours(trace).strip("\n"), _LONGEST_READ)
    return Result(test, "failed", cause_of(exception, message.partition("\n")[0]), message, trace)


def failed_with_stack(test: TestId, exception: str, text: str) -> Result:
    """For JavaScript and Java, whose stacks follow the message in lines that start with `at`."""
    text = without_colours(text)
    first_frame = _FRAME.search(text)
    if not first_frame:
        return failed(test, exception, text)
    lines = text[first_frame.start() :].splitlines()
    own = [line.strip() for line in lines if line.strip() and not _FOREIGN_FRAME.search(line)]
    return failed(test, exception, text[: first_frame.start()], "\n".join(own[:_MOST_FRAMES]))


def cause_of(exception: str, message: str) -> str:
    """An assertion about a caught import or signature error counts as that error."""
    if exception in (LOAD, REFERENCE):
        return exception
    if BROKEN_REFERENCE.search(f"{exception} {message}") and "DID NOT RAISE" not in message:
        return ASSERTION if message.endswith(" not raised") else REFERENCE
    if not exception or re.search(r"Assert|Fail|Expectation", exception):
        return ASSERTION
    return exception.rpartition(".")[2]
