"""Examples in documentation that are run as tests: Python's `>>>` lines, and Rust's fenced code in comments."""

import re
from dataclasses import dataclass

from agents.verifier.expectations.assertions import Expectation
from agents.verifier.expectations.terms import literal

_PYTHON = re.compile(
    r"""^[ \t]*>>> .*?(?=\r?\n[ \t]*(?:\r?\n|```)|\s*(?:"{3}|'{3})[ \t]*\r?$|\s*\Z)""", re.M | re.S
)
_RUST = re.compile(r"^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```", re.M)
_PROMPT = re.compile(r">>> (.*(?:\n\.\.\..*)*)((?:\n(?!>>> ).*)*)")
_LITERAL = re.compile(r"""(?<![\w.])-?\d[\d.]*|"[^"\n]*"|'[^'\n]*'""")
_NOT_RUN_IN_RUST = re.compile(r"ignore|no_run|compile_fail|text|toml|json|sh\b|console")


@dataclass(frozen=True)
class Example:
    start: int
    end: int
    margin: str  # what stands before each line: indentation, and the marks of a comment
    lines: tuple[str, ...]  # without the margin

    def in_place_of(self, other: "Example") -> str:
        return "\n".join(other.margin + line for line in self.lines)


def examples_in(path: str, text: str) -> list[Example]:
    if path.endswith(".rs"):
        return [_example(found, r"[ \t]*//[/!] ?") for found in _RUST.finditer(text)]
    if ">>> " in text and path.endswith((".py", ".pyx", ".md", ".rst", ".txt", ".doctest")):
        return [_example(found, r"[ \t]*") for found in _PYTHON.finditer(text)]
    return []


def rust_function(example: Example) -> str:
    """As rustdoc would compile it. Empty if it is not run."""
    if _NOT_RUN_IN_RUST.search(example.lines[0]):
        return ""
    code = "\n".join(line.removeprefix("# ") for line in example.lines[1:-1] if line != "#")
    return f"#[test] fn example() {{\n{code}\n{'main();' if 'fn main(' in code else ''}}}\n"


def python_expectations(example: Example) -> list[Expectation]:
    found = []
    for code, printed in _PROMPT.findall("\n".join(example.lines)):
        if not printed.strip() or re.search(r"doctest:.*\+SKIP", code):
            continue
        if printed.lstrip().startswith("Traceback"):
            printed = printed.strip().splitlines()[-1]
        code = code.partition("# doctest:")[0].strip()
        inputs = frozenset(text.strip("\"'") for text in _LITERAL.findall(code))
        calls = frozenset(re.findall(r"[^\W\d]\w*", _LITERAL.sub("", code)))
        values = frozenset([literal(printed.strip()).text])
        subjects = frozenset() if "..." in printed else frozenset([hash(code)])
        found.append(Expectation("equal", values, inputs, calls, subjects, computed=True))
    return found


def _example(found: re.Match[str], margin_pattern: str) -> Example:
    lines = found[0].splitlines()
    start = re.match(margin_pattern, lines[0])
    margin = start[0] if start else ""
    bare = (line[len(margin) :] if line.startswith(margin) else line.strip().lstrip("/!") for line in lines)
    return Example(found.start(), found.end(), margin, tuple(bare))
