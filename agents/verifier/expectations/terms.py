"""Test code as a few kinds of term that all languages share."""

import re
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "literal",  # text: its value
    "name",  # parts: of a parameter, its default
    "member",  # text: the name; parts: the object
    "index",  # parts: the object and the index
    "call",  # parts: what is called, and then the arguments
    "operator",  # text: the operator; parts: the operands
    "data",  # text: its type, or for a method's parameters the method's; parts: the items of a list or record
    "rest",  # parts: a parameter that takes all further arguments, or a list that is spread out
    "keyed",  # text: the key; parts: the value
    "bind",  # parts: the target and the value
    "loop",  # text: "keys" or "pairs", unless each turn gives an item; parts: the target, the items and the body
    "if",  # parts: the condition and both branches
    "try",  # parts: the body, and a "keyed" for each handler: the names that it catches, its body and its variable
    "with",  # parts: what is entered, its target and the body
    "leave",  # `return`, `break` or `continue`; parts: the value
    "throw",
    "function",  # text: its name; parts: the parameters, the body and then the decorators
    "class",  # text: its name; parts: the body
    "test",  # text: its position among the file's tests; parts: its function or call
    "block",
]


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    kind: Kind
    text: str = ""
    parts: tuple["Term", ...] = ()

    def names(self) -> set[str]:
        """The variables that it mentions."""
        if self.kind == "name":
            return {self.text}
        return {name for part in self.parts for name in part.names()}


NOTHING = Term("block")


def literal(text: str) -> Term:
    """Quotes, escapes, anchors and the amount of space differ from style to style, so they are left out."""
    text = re.sub(r"\\+[nrt]", " ", text).replace("\\", "")
    return Term("literal", re.sub(r"\s+", " ", text).removeprefix("^").removesuffix("$"))


def number(text: str) -> Term:
    digits = re.sub(r"(?<=[\d.])([iuf](8|16|32|64|128|size)|[lLn])$", "", text.replace("_", ""))
    try:
        value = (
            int(digits, 0) if re.fullmatch(r"0[xob]\w+|[1-9]\d*", digits) else float(digits.rstrip("fFdD"))
        )
        return Term("literal", str(value).removesuffix(".0"))
    except ValueError:
        return Term("literal", text)
