"""Rust's macros, whose text the grammar leaves unparsed, rewritten as the functions and calls that they resemble."""

import re

from ast_grep_py import SgNode, SgRoot


def macro_arguments(tokens: SgNode) -> str:
    """With commas in place of the other separators, as in `check!(name: "a" => 3)`."""
    text, start = tokens.text(), tokens.range().start.index
    for position, token in enumerate(tokens.children()):
        if token.text() == "=>" or (token.text() == ":" and position == 2):
            offset, width = token.range().start.index - start, len(token.text())
            text = text[:offset] + ",".ljust(width) + text[offset + width :]
    return text[1:-1]


def macro_as_function(definition: SgNode) -> SgNode | None:
    """Only one with a single rule and no repetition. The tests that it defines become calls within it."""
    name, rules = definition.field("name"), definition.find_all(kind="macro_rule")
    if name is None or len(rules) != 1 or "$(" in rules[0].text():
        return None
    pattern, expansion = rules[0].children()[0].text(), rules[0].children()[-1].text()[1:-1]
    parameters = ", ".join(f"{parameter}: T" for parameter in re.findall(r"\$(\w+)\s*:", pattern))
    body = expansion.replace("$", "")
    tests = "".join(f"; {test}()" for test in re.findall(r"#\[test\]\s*fn (\w+)", body))
    root = SgRoot(f"fn {name.text()}({parameters}) {{ {body} {tests} }}", "rust").root()
    return root.find(kind="function_item")
