"""Test ids in their string form."""

import re
from typing import Any, NamedTuple

from agents.verifier.runners.failures import BROKEN_REFERENCE
from core import results
from core.results import ASSERTION, REFERENCE, SET_ASIDE
from core.results import LOAD as COLLECTION

__all__ = ["ASSERTION", "BROKEN_REFERENCE", "COLLECTION", "REFERENCE", "SET_ASIDE", "Address", "Result"]

Result: Any = lambda test, status: results.Result(results.TestId(name=test), status)  # noqa: E731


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
