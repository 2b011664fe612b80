"""The variables that `beforeEach`, `setUp` and their like give a test."""

import re
from collections import ChainMap
from dataclasses import replace

from agents.verifier.expectations.assertions import links_of
from agents.verifier.expectations.values import Closure, Value
from agents.verifier.expectations.walk import Reading, Walk

REGISTERS_A_HOOK = ("beforeEach", "beforeAll", "before")
_REGISTERED = "before each "  # no variable can have this name
_NAMED = re.compile(r"(async)?set_?up(_?(method|class))?", re.IGNORECASE)
_MARKS = {"BeforeEach", "BeforeAll", "Before", "BeforeClass", "BeforeMethod"}


def register(walk: Walk, hook: Value) -> None:
    walk.scope[f"{_REGISTERED}{len(walk.scope)}"] = hook


def hooks_in(scope: ChainMap[str, Value]) -> list[Closure]:
    """From the outermost to the innermost."""
    found = (value.closure for name, value in scope.items() if _is_a_hook(name, value))
    return list(dict.fromkeys(filter(None, found)))


def scope_after(walk: Walk, hooks: list[Closure]) -> ChainMap[str, Value]:
    """A name that had a value keeps it, since a hook's own variables cannot be told from the shared ones."""
    assigned: dict[str, Value] = {}
    for hook in hooks:
        inside = replace(walk, scope=hook.scope.new_child(assigned), reading=Reading())
        inside.value(hook.function.parts[1])

    return walk.scope.new_child({name: value for name, value in assigned.items() if name not in walk.scope})


def _is_a_hook(name: str, value: Value) -> bool:
    if value.closure is None or "." in name:
        return False
    marks = (links_of(mark)[-1].word for mark in value.closure.function.parts[2:])
    return name.startswith(_REGISTERED) or bool(_NAMED.fullmatch(name)) or not _MARKS.isdisjoint(marks)
