"""What an assertion demands, in the styles of the common test libraries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from agents.verifier.expectations.bounds import Bound, bound_of
from agents.verifier.expectations.terms import Term
from agents.verifier.expectations.values import Value, collection, constant, operation, union

#   equal: `a == 3`              raises: `raises(KeyError)`      true: `assert a`, `isEmpty()`
#   loose: `a > 3`, `"x" in a`   present: `a is not None`
Strength = Literal["equal", "raises", "true", "loose", "present"]

_STARTS = re.compile(
    r"(_*|debug_|prop_|XCT)assert.*|expect(_\w+|[A-Z]\w*)?|should.*|raises|warns|deprecated_call", re.I
)
_STARTS_ALONE = re.compile(
    r"verify(No\w+)?|(strict|deep|deepStrict|notStrict)?Equal|REQUIRE\w*|CHECK\w*|refute\w*"
)
_ASSERTERS = ("t", "tt", "tap", "is", "require", "Require", "strict", "suite", "s", "qt", "c")
_MATCHER = re.compile(
    r"(not?|deep|strict|loose)*(equals?|same|ok|is|true|false|truthy|falsy|nil|null|throws?|rejects|match|err(or)?|"
    r"has|like|regex|len|empty|contains|panics|snapshot|check)(async|is|as|f|values|error|snapshot|strict)?|not",
    re.I,
)
_ON_THE_SUBJECT = re.compile(
    r"should.*|expect|assert_(called|awaited|any|has|not)_\w+|assert_(called|awaited)"
)
_CHECKER = re.compile(r"\w*Equals|Is(Not)?(Nil|True|False)|(Not)?Nil|Error\w+|Matches|HasLen|Contains")
_FAILS = re.compile(r"fail|panic|unreachable")
_FAILS_IN_GO = re.compile(r"(Error|Fatal|Fail|FailNow)f?")
_ENDS = re.compile(
    r"(^|(sys|os|process|System|runtime|pytest)\.)(_?exit|Exit|Goexit)$|^(t|pytest|self|this|ctx)\.[sS]kip\w*$"
)
_COMPARES = re.compile(r"(is|deep|Deep|array|content)?[eE]quals?(Fold)?|eq|Is|matches|isclose|allclose")
_HAMCREST = re.compile(
    r"is|not|equalTo|(notN|n)ullValue|empty|contains(String)?|(starts|ends)With|has(Size|Items?|Key)|instanceOf"
    r"|(greater|less)Than(OrEqualTo)?"
)
_DESCRIBES = ("as", "describedAs", "withFailMessage", "overridingErrorMessage", "withContext")
_SHAPES_A_REQUEST = ("set", "send", "query", "auth", "attach")  # these may follow supertest's `expect`
_ERROR_RULE = re.compile(r"thrown|[eE]xception|^expected(Ex)?$")
_WILDCARDS = {"ANY", "any", "anything", "Anything", "notNullValue", "objectContaining", "arrayContaining"}

_CONDITIONS = ("==", "!=", "<", "<=", ">", ">=", "and", "or", "not", "in", "not in", "instanceof")
_RAISES = {"raises", "raise", "throw", "throws", "thrown", "rejects", "panic", "panics", "warns", "exception"}
_PRESENT = {"null", "none", "nil", "undefined"}
_LOOSE = {
    *(
        "not",
        "ne",
        "greater",
        "less",
        "above",
        "below",
        "least",
        "most",
        "gt",
        "lt",
        "gte",
        "lte",
        "between",
        "in",
    ),
    *(
        "contain",
        "contains",
        "include",
        "includes",
        "regex",
        "regexp",
        "starts",
        "ends",
        "instance",
        "instanceof",
    ),
    *("type", "assignable", "positive", "negative", "within", "subset"),
}
_IN_PART = {"object", "like", "has", "property", "match", "matches"}
_OF_ONE_VALUE = {"true", "false", "ok", "truthy", "falsy", "empty", "zero", "err", "error", *_PRESENT}
_OF_TWO_VALUES = {
    "equal",
    "equals",
    "eq",
    "ne",
    "same",
    "is",
    "in",
    "greater",
    "less",
    "len",
    "contains",
    "match",
}


@dataclass(frozen=True)
class Expectation:
    strength: Strength
    values: frozenset[str]  # the literals and constants that are expected
    inputs: frozenset[str]  # those that went into what is checked
    calls: frozenset[str]  # the functions and attributes that what is checked came from
    subjects: frozenset[int]  # the shapes of what is checked
    computed: bool  # False if it could not depend on the code under test
    vague: bool = False  # `values` holds more of a table than is expected
    length: int | None = None  # of the list that is expected
    avoidable: bool = False  # a condition, an early return or a handler can get round it
    bound: Bound | None = None


@dataclass(frozen=True)
class Link:
    """One step of a chain such as `expect(a).not.toBe(3)`."""

    word: str
    arguments: tuple[Term, ...] | None  # None if it is not called
    before: Term | None  # the chain up to here


@dataclass(frozen=True)
class Assertion:
    words: frozenset[str]  # of its names, in lower case: `assertNotEqual` has "assert", "not" and "equal"
    operands: tuple[Term, ...]


def links_of(term: Term) -> list[Link]:
    if term.kind == "name":
        return [Link(term.text, None, None)]
    if term.kind == "member":
        return [*links_of(term.parts[0]), Link(term.text, None, term.parts[0])]
    if term.kind == "index" and term.parts[1].kind == "literal":
        return [*links_of(term.parts[0]), Link(term.parts[1].text, None, term.parts[0])]
    if term.kind != "call":
        return [Link("", None, None)]
    *earlier, last = links_of(term.parts[0])
    return [*earlier, replace(last, arguments=(*(last.arguments or ()), *term.parts[1:]))]


def is_failure(term: Term) -> bool:
    """A statement that fails the test whenever it is reached."""
    if term.kind != "call":
        return term.kind == "throw"
    *earlier, last = links_of(term)
    if last.word == "assert" and last.arguments:
        return last.arguments[0].kind == "literal" and last.arguments[0].text in ("false", "0")
    if not _FAILS_IN_GO.fullmatch(last.word):
        return bool(_FAILS.fullmatch(last.word))
    receiver = earlier[-1].word if earlier else ""
    return receiver.lower() in ("t", "b", "tb", "f") or last.word.startswith("Fa")


def ends_the_test(call: Term) -> bool:
    """An exit or a skip."""
    return bool(_ENDS.search(".".join(link.word for link in links_of(call))))


def errors_declared_by(test: Term) -> list[Term] | None:
    """Of `@Test(expected = …)` and `#[should_panic]`. None if the test is not meant to end with an error."""
    for mark in test.parts[2:]:
        link = links_of(mark)[-1]
        arguments = link.arguments or ()
        if link.word == "should_panic":
            return [argument.parts[-1] for argument in arguments if argument.parts]
        expected = [
            argument.parts[0] for argument in arguments if argument.text == "expected" and argument.parts
        ]
        if link.word == "Test" and expected:
            return expected
    return None


def errors_announced_by(statement: Term) -> list[Term] | None:
    """Of JUnit 4's `thrown.expect(…)`, after which the rest of the test has to throw."""
    links = links_of(statement)
    if len(links) != 2 or not _ERROR_RULE.search(links[0].word) or not links[1].word.startswith("expect"):
        return None
    return list(links[1].arguments or ())


def assertion_in(term: Term, asserter: bool = False) -> Assertion | None:
    """`asserter` says that the chain starts from a variable which holds a library's object for asserting."""
    links = [link for link in links_of(term) if link.word != "New"]  # as in `is.New(t).Equal(…)`
    if asserter:
        links[0] = replace(links[0], word="assert")
    start = next((index for index in range(len(links)) if _starts(links, index)), None)
    if start is None:
        return None
    links = [link for link in links[start:] if link.word not in (*_DESCRIBES, *_SHAPES_A_REQUEST)]
    called = [link.arguments for link in links if link.arguments is not None]
    on_the_subject = links[0].before is not None and _ON_THE_SUBJECT.fullmatch(links[0].word)
    if not called and not (on_the_subject and links[1:]):
        return None
    operands = [term for arguments in called for term in arguments if not _is_plumbing(term)]
    names = " ".join(link.word for link in links)
    if links[-1].word in ("Assert", "Check") and operands[1:] and _CHECKER.fullmatch(operands[1].text):
        names += " " + operands.pop(1).text  # as in `c.Assert(got, qt.Equals, want)`
    while links[-1].word == "assertThat" and operands[1:] and _is_hamcrest(operands[-1]):
        matcher, *arguments = operands.pop().parts  # as in `assertThat(got, not(hasItem(3)))`
        names += " containsExactly" if matcher.text == "contains" else f" {matcher.text}"
        operands = operands[-1:] + arguments
        called = [*called, tuple(arguments)]
    if "isWithin of" in names:
        operands, names = [operands[0], operands[-1]], "equal"
    words = frozenset(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", names))
    if on_the_subject and links[0].before and links[0].before.text not in ("t", "chai"):
        operands.insert(0, links[0].before)
    elif len(called) == 1 and links[-1].arguments is not None:
        operands = _without_message(operands, words)
    elif links[0].word == "expect" and len(called[0]) == 2:
        operands = [operand for operand in operands if operand is not called[0][1]]
    return Assertion(words, tuple(operands))


def expectations_of(assertion: Assertion, operands: Sequence[Value]) -> list[Expectation]:
    words = assertion.words
    if not operands or not any(term.names() for term in assertion.operands):
        return []
    if "once" in words:
        count = replace(expectation("equal", [operands[0], constant("1")]), subjects=frozenset())
        with_what = replace(assertion, words=words - {"once"})
        return [count, *expectations_of(with_what, operands)]
    if expects_an_error(assertion):
        return [expectation("raises", operands)]
    if "snapshot" in words and len(operands) == 1:
        return [replace(expectation("equal", operands), subjects=frozenset())]
    if len(operands) == 1:
        if "defined" in words or ("not" in words and words & _PRESENT):
            return [expectation("present", operands)]
        denied = bool(words & {"false", "falsy"}) != ("not" in words)
        return demands_of(operands[0], not denied)
    stated = operands[-1].text
    if stated in ("true", "false") and operands[0].operator and not words & _LOOSE:
        return demands_of(operands[0], stated == "true")
    if "exactly" in words and not words & {"not", "instance"}:
        return _comparison([operands[0], collection(operands[1:])], equal=True)
    if words & _LOOSE and not (words >= {"be", "type", "of"} and "not" not in words):
        bound = bound_of(words, operands, "not" not in words)
        return [replace(one, bound=bound) for one in _comparison(operands, equal=False)]
    found = _comparison(operands, equal=True)
    return [replace(one, subjects=frozenset()) for one in found] if words & _IN_PART else found


def expects_an_error(assertion: Assertion) -> bool:
    return bool(assertion.words & _RAISES) and "not" not in assertion.words


def validator_of(assertion: Assertion) -> Term | None:
    """The function to which Node's `assert.throws(run, (error) => …)` hands the error."""
    if "assert" not in assertion.words or not assertion.words & {"throws", "rejects"}:
        return None
    functions = (term for term in assertion.operands[1:2] if term.kind == "function")
    return next((function for function in functions if function.parts[0].parts), None)


def demands_of(condition: Value, holds: bool) -> list[Expectation]:
    """What follows from requiring that a condition holds, or that it does not."""
    operator, operands = condition.operator, condition.operands
    if operator == "not":
        return demands_of(operands[0], not holds)
    if operator in ("and", "or"):
        if condition.truth == holds:
            return []
        open_ones = [operand for operand in operands if operand.truth is None]
        found = [demand for operand in open_ones for demand in demands_of(operand, holds)]
        if (operator == "and") == holds or len(open_ones) == 1:
            return found
        return [replace(demand, avoidable=True) for demand in found]  # one of them is enough
    if operator in ("==", "!=") and len(operands) == 2:
        equal = (operator == "==") == holds
        if operands[0].operator == "differs" and operands[1].text in ("", "0"):
            return _comparison(operands[0].operands, equal)
        for tested, wanted in (operands, operands[::-1]):
            if tested.operator in _CONDITIONS and tested.truth is None and wanted.truth is not None:
                return demands_of(tested, equal == wanted.truth)
        return _comparison(operands, equal)
    if operator and operator != "+":
        return [replace(expectation("loose", operands), bound=bound_of([operator], operands, holds))]
    return [expectation("loose" if condition.calls & {"isinstance", "hasattr"} else "true", [condition])]


def as_comparison(name: str, receiver: Value | None, arguments: Sequence[Value]) -> Value | None:
    """Calls such as `a.equals(b)`, `reflect.DeepEqual(a, b)` and `cmp.Diff(a, b)`."""
    operands = [receiver, *arguments] if receiver and len(arguments) == 1 else list(arguments[:2])
    if len(operands) != 2:
        return None
    if name == "Diff" or (name == "Compare" and receiver and receiver.calls == {"bytes"}):
        return operation("differs", operands)
    return operation("==", operands) if _COMPARES.fullmatch(name) else None


def expectation(strength: Strength, operands: Sequence[Value]) -> Expectation:
    computed = [operand for operand in operands if operand.computed]
    # What is compared with another result of the same code is held to no value of its own.
    subjects = [
        one for one in computed if all(one is other or not one.calls & other.calls for other in computed)
    ]
    return Expectation(
        strength=strength,
        values=union(operand.stated for operand in operands),
        inputs=union(operand.inputs for operand in operands),
        calls=union(operand.calls for operand in operands),
        subjects=frozenset(subject.shape for subject in subjects),
        computed=bool(computed),
        vague=any(operand.vague for operand in operands),
        length=next((len(operand.items) for operand in operands if operand.items), None),
    )


def _comparison(operands: Sequence[Value], equal: bool) -> list[Expectation]:
    if equal and len({operand.shape for operand in operands}) == 1 and operands[0].shape:
        return [
            expectation("present", operands)
        ]  # it may be a value beside itself, which says next to nothing
    if not equal and any(operand.text == "null" for operand in operands):
        return [expectation("present", operands)]
    has_wildcard = bool(_WILDCARDS & (operands[-1].calls | operands[-1].stated))
    if has_wildcard and operands[-1].items is None:
        return [expectation("loose", operands)]
    found = expectation("equal" if equal else "loose", operands)
    return [replace(found, subjects=frozenset()) if has_wildcard else found]


def _starts(links: Sequence[Link], index: int) -> bool:
    link, following = links[index], links[index + 1 : index + 2]
    if link.word == "expect" and link.arguments is None:
        return any(one.word in ("soft", "poll") for one in following)  # `expect.any(…)` is only a pattern
    if _STARTS.fullmatch(link.word):
        return link.word not in ("expected", "assertions")
    if index == 0 and link.arguments is not None:
        return bool(_STARTS_ALONE.fullmatch(link.word))
    if link.word not in _ASSERTERS or not following:
        return False
    if link.word.lower() == "require":
        return not link.arguments  # with one, it loads a module
    return bool(_MATCHER.fullmatch(following[0].word))


def _is_hamcrest(term: Term) -> bool:
    return (
        term.kind == "call" and term.parts[0].kind == "name" and bool(_HAMCREST.fullmatch(term.parts[0].text))
    )


def _is_plumbing(term: Term) -> bool:
    if term.kind == "keyed":
        return term.text in ("msg", "err_msg")
    return links_of(term)[-1].word in ("t", "T", "done") and term.kind != "member"


def _without_message(operands: list[Term], words: frozenset[str]) -> list[Term]:
    """The message comes last, except in JUnit 4."""
    called = 2 if words & {"regex", "regexp"} else 1
    if "raises" in words and len(operands) > called and operands[called].kind != "keyed":
        return [*operands[:called], Term("call", parts=tuple(operands[called:]))]  # as unittest calls it
    if "throws" in words and len(operands) == 3 and operands[1].kind == "function":
        return operands[:2]
    if "t" in words and words & {"throws", "rejects"} and len(operands) == 3 and _is_text(operands[2]):
        return operands[:2]  # only chai's `assert.throws` takes the error's message there
    if words & _RAISES or words & {"called", "call", "calls"}:
        return operands
    if words & _OF_TWO_VALUES and not (words & _OF_ONE_VALUE - {"error"}):
        message_first = len(operands) > 2 and _is_text(operands[0]) and not _is_text(operands[-1])
        return operands[1:3] if message_first and "equals" in words else operands[:2]
    if words & _OF_ONE_VALUE or words <= {"assert", "debug"}:
        return [operand for operand in operands if not _is_text(operand)][:1]
    return operands


def _is_text(term: Term) -> bool:
    if term.kind == "operator" and term.text == "+":
        return any(map(_is_text, term.parts))
    return term.kind == "literal" and not re.fullmatch(r"[-\d.e]+|true|false|null", term.text)
