"""Code as tokens that are the same however a formatter lays it out.

This is no parser: a diff holds only fragments, in any language. What it does not recognise it keeps as it is.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

CLOSER_OF = {"(": ")", "[": "]", "{": "}"}
OPENER_OF = {closer: opener for opener, closer in CLOSER_OF.items()}
STRING = re.compile(
    r"""(?P<prefix>[a-zA-Z]{0,2})(?P<quote>"{3}|'{3}|["'])(?P<body>.*)(?P=quote)""", re.DOTALL
)
# Stands in a rule for code that is carried over. No token of the code looks like it.
HOLE = re.compile(r"\$\d+…?")

_KEYWORDS = frozenset(
    "and as assert async await class const def del elif else fn for from func function if import in instanceof "  # noqa: SIM905
    "is lambda let new not of or raise range return throw typeof var while with yield".split()
)
_DOUBLE, _SINGLE = r'"(?:\\.|[^"\\\n])*"', r"'(?:\\.|[^'\\\n])*'"
_TRIPLE = r'"""(?s:.*?)"""' + r"|'''(?s:.*?)'''"
_BACKTICKS = r"`[^`]*`"
_CHARACTER = r"'(?:\\.|[^'\\\n])'"
_NUMBER = r"(?<![\w)\]])-?\d+(?:\.\d+)?\w*"
_SPACE = r"[ \t]*(?:\\\n[ \t]*|(?:\n[ \t]*)+)|[ \t]+"
_OPERATOR = r"[-+*/%<>=!&|^:]=+|[-=]>|::"


@dataclass(frozen=True, eq=False)
class Syntax:
    strings: str = f"{_DOUBLE}|{_SINGLE}"
    comment: str = ""  # what starts one
    quotes_are_alike: bool = False  # 'a' means "a"
    joins_strings: bool = False  # "a" "b" means "ab"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        comment = f"{self.comment}.*|" if self.comment else ""
        return re.compile(
            rf"{comment}(?<!\w)[rbufRBUF]{{0,2}}(?:{self.strings})|{_NUMBER}|\w+|{_SPACE}|{_OPERATOR}|."
        )

    @cached_property
    def brackets(self) -> re.Pattern[str]:
        """Finds those outside strings and comments, faster than `pattern` does."""
        comment = f"{self.comment}.*|" if self.comment else ""
        return re.compile(rf"{comment}{self.strings}|([][(){{}}])")

    def is_comment(self, token: str) -> bool:
        return bool(self.comment) and token.startswith(self.comment)


PLAIN = Syntax()
_SYNTAXES = {
    extension: syntax
    for extensions, syntax in {
        "py pyi": Syntax(f"{_TRIPLE}|{_DOUBLE}|{_SINGLE}", "#", quotes_are_alike=True, joins_strings=True),
        "js jsx mjs cjs ts tsx mts cts": Syntax(
            f"{_DOUBLE}|{_SINGLE}|{_BACKTICKS}", "//", quotes_are_alike=True
        ),
        "go": Syntax(f"{_DOUBLE}|{_CHARACTER}|{_BACKTICKS}", "//"),
        "rs java kt cs c h cc cpp hpp swift": Syntax(f"{_TRIPLE}|{_DOUBLE}|{_CHARACTER}", "//"),
    }.items()
    for extension in extensions.split()
}


def syntax_of(path: str) -> Syntax:
    return _SYNTAXES.get(path.rpartition(".")[2], PLAIN)


def tokens_of(text: str, syntax: Syntax) -> list[str]:
    """As if each statement were on one line. A line break that may mean something is kept, with its indent."""
    written = syntax.pattern.findall(text)
    brackets = [_Bracket(OPENER_OF[closer]) for closer in reversed(unmatched(written)[0])]
    tokens: list[str] = []
    for previous, token, following in zip(["", *written], written, [*written[1:], ""], strict=False):
        if "\n" in token and tokens and syntax.joins_strings and token.strip() == "\\":
            token = _space("\n", previous, following, "(", syntax)
        elif tokens and token.isspace():
            token = _space(token, previous, following, brackets[-1].opener if brackets else "", syntax)
        elif token in CLOSER_OF:
            is_applied = bool(tokens) and (tokens[-1].isidentifier() or tokens[-1] in OPENER_OF)
            brackets.append(_Bracket(token, is_applied))
        elif token == "," and brackets:
            brackets[-1].commas += 1
        elif token in OPENER_OF:
            is_optional = brackets.pop().may_end_in_comma and syntax is not PLAIN
            if is_optional and "\n" in previous and tokens[-1:] == [","]:
                tokens.pop()
        elif syntax.quotes_are_alike and token[-1] in "'\"":
            token = _in_double_quotes(token)
            if (
                syntax.joins_strings
                and tokens[-1:] == [" "]
                and (joined := _joined("".join(tokens[-2:-1]), token))
            ):
                token = joined
                del tokens[-2:]
        if token:
            tokens.append(token)
    return tokens


@dataclass
class _Bracket:
    opener: str
    is_applied: bool = False  # it follows a value, as in a call or an index
    commas: int = 0

    @property
    def may_end_in_comma(self) -> bool:
        """Whether a last comma means nothing. In `(a,)` and `rows[a,]`, it makes a tuple."""
        return self.commas > 1 or self.opener == "{" or self.is_applied == (self.opener == "(")


def _space(space: str, previous: str, following: str, opener: str, syntax: Syntax) -> str:
    if syntax.is_comment(following) or syntax.is_comment(previous):
        return " " if opener in ("(", "[") or "\n" not in space else space
    if previous == "{" or following == "}":
        return ""
    if "\n" not in space:
        return space
    if previous in CLOSER_OF or following in OPENER_OF:
        return ""
    if (following == "." and syntax is not PLAIN) or (previous == "." and opener == "("):
        return ""
    return " " if opener in ("(", "[") or (opener and previous == ",") else space


def _in_double_quotes(token: str) -> str:
    string = STRING.fullmatch(token)
    if not string or string["quote"] != "'" or '"' in string["body"]:
        return token
    return f'{string["prefix"]}"{string["body"]}"'


def _joined(left: str, right: str) -> str:
    """One string for two that stand side by side, or nothing."""
    first, second = STRING.fullmatch(left), STRING.fullmatch(right)
    if not first or not second or re.search(r"\\\d{1,2}$", first["body"]):  # the escape could take a digit
        return ""
    prefixes = {first["prefix"], second["prefix"]}
    if len(prefixes) > 1 and prefixes != {"", "f"}:
        return ""
    body = "".join(
        re.sub(r"[{}]", r"\g<0>\g<0>", part["body"]) if part["prefix"] != max(prefixes) else part["body"]
        for part in (first, second)
    )
    quote = "'" if '"' in body else '"'
    return f"{max(prefixes)}{quote}{body}{quote}"


def unmatched(tokens: Sequence[str]) -> tuple[list[str], list[str]]:
    """The brackets that close what was opened before these tokens, and those that are left open."""
    closers: list[str] = []
    openers: list[str] = []
    for token in tokens:
        if token in CLOSER_OF:
            openers.append(token)
        elif token in OPENER_OF and openers:
            openers.pop()
        elif token in OPENER_OF:
            closers.append(token)
    return closers, openers


def after(tokens: Sequence[str], start: int) -> int:
    """The index after the token at `start`, or after all that it brackets."""
    if tokens[start] not in CLOSER_OF:
        return start + 1
    depth = 0
    for index in range(start, len(tokens)):
        if tokens[index] in CLOSER_OF:
            depth += 1
        elif tokens[index] in OPENER_OF:
            depth -= 1
            if not depth:
                return index + 1
    return len(tokens)


def operand_end(tokens: Sequence[str], start: int) -> int:
    """Where a name, a literal or a bracket ends, with the calls, indexes and attributes that follow it."""
    first = tokens[start]
    is_value = first[-1].isalnum() or first[-1] in "_'\"`" or HOLE.fullmatch(first) or first in CLOSER_OF
    is_keyword = first in _KEYWORDS and "".join(tokens[start + 1 : start + 2]) != "."
    if not is_value or is_keyword or first.startswith(("#", "//")):
        return start
    index = after(tokens, start)
    while index < len(tokens):
        if tokens[index] in CLOSER_OF:
            index = after(tokens, index)
        elif tokens[index] in (".", "::") and "".join(tokens[index + 1 : index + 2]).isidentifier():
            index += 2
        else:
            break
    return index


def arguments(tokens: Sequence[str], start: int) -> Iterator[range]:
    """What lies between the commas, from `start` to the bracket that closes around it."""
    index = start
    while True:
        is_last = index == len(tokens) or tokens[index] in OPENER_OF
        if is_last or tokens[index] == ",":
            written = [each for each in range(start, index) if not tokens[each].isspace()]
            if written:
                yield range(written[0], written[-1] + 1)
            start = index + 1
        if is_last:
            return
        index = after(tokens, index)


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the front, and then at the back."""
    shortest = min(len(old), len(new))
    front = back = 0
    while front < shortest and old[front] == new[front]:
        front += 1
    while front + back < shortest and old[-1 - back] == new[-1 - back]:
        back += 1
    return front, back
