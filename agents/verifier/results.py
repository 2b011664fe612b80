"""What a test runner said, in one form for every runner."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Status = Literal["passed", "failed", "skipped", "xfailed", "xpassed"]
SET_ASIDE = ("skipped", "xfailed", "xpassed")

# A failure's cause is one of these, or else the name of the exception.
ASSERTION = "assertion"
REFERENCE = "reference"  # the test names something that is not there, or calls it with the wrong arguments
COLLECTION = "collection"  # a file of tests could not be loaded

BROKEN_REFERENCE = re.compile(
    r"\b(Import|ModuleNotFound|Attribute|Name|Type|Syntax|Indentation|Reference|NoSuch\w+|NoClassDefFound)Error\b"
    r"|MODULE_NOT_FOUND|Cannot find module|ClassNotFoundException"
)


class Result(NamedTuple):
    id: str  # parts joined by `::`, the file first where the runner names it
    status: Status
    cause: str = ""


@dataclass(frozen=True)
class Report:
    source: Literal["pytest", "unittest", "JUnit XML", "TAP"]
    results: tuple[Result, ...]
    unfinished: str = ""  # why some tests may not have run

    @property
    def probed(self) -> bool:
        return self.source in ("pytest", "unittest")


def cause_of(exception: str, message: str) -> str:
    """An assertion about a caught import or signature error counts as that error."""
    if BROKEN_REFERENCE.search(f"{exception} {message}") and "DID NOT RAISE" not in message:
        return ASSERTION if message.endswith(" not raised") else REFERENCE
    if not exception or re.search(r"Assert|Fail|Expectation", exception):
        return ASSERTION
    return exception.rpartition(".")[2]


def count(results: Iterable[Result]) -> dict[str, int]:
    found: Counter[str] = Counter(result.status for result in results)
    return {"passed": 0, "failed": 0, "skipped": 0, "xfailed": 0} | found


class Address(NamedTuple):
    path: str
    groups: tuple[str, ...]
    name: str
    case: str  # the parameters, with their brackets

    @classmethod
    def of(cls, test: str) -> "Address":
        found = re.fullmatch(r"(.*?\.py(?:::\w+)+)(\[.*)", test, re.DOTALL)
        plain, case = found.groups() if found else (test, "")
        parts = plain.split("::")
        path = parts.pop(0) if re.fullmatch(r".*\.py|\S+\.[a-z]{1,4}", parts[0]) else ""
        return cls(path, tuple(parts[:-1]), parts[-1] if parts else "", case)
