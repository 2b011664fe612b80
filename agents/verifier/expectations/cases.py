"""The cases that decorators, annotations and attributes give a test."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from agents.verifier.expectations.assertions import links_of
from agents.verifier.expectations.terms import Term, literal, number
from agents.verifier.expectations.values import Value, collection, constant

MOST_CASES = 2_000
Arguments = dict[Term | str, Value]  # by parameter, or by its name

_EMPTY_ROWS = {"NullSource": ["null"], "EmptySource": [""], "NullAndEmptySource": ["null", ""]}
_ONE_ROW = ("case", "test_case")
_ROWS_AS_ARGUMENTS = ("data", "params")
_ROWS_IN_A_LIST = ("expand", "parameterized", "ValueSource")


def request_of(fixture: Term, evaluate: Callable[[Term], Value]) -> Arguments:
    """What pytest gives a fixture that has `params`."""
    arguments = [argument for mark in fixture.parts[2:] for argument in links_of(mark)[-1].arguments or ()]
    for argument in arguments:
        if argument.kind == "keyed" and argument.text == "params":
            return {"request": collection([replace(evaluate(argument).any_part(), key="param")])}
    return {}


def rows_of(table: Value) -> Sequence[Value]:
    if table.items is None or len(table.items) > MOST_CASES:
        return [table.any_part()]
    return table.items


def spread(row: Value, parameters: Sequence[Term | str], unpacks: bool = False) -> Arguments:
    """`unpacks` says that a row lists its arguments even if there is only one."""
    if len(parameters) == 1:
        is_wrapped = (unpacks or row.operator == "row") and row.items
        return {parameters[0]: row.part("0") if is_wrapped else row}
    return {parameter: row.part(str(index)) for index, parameter in enumerate(parameters)}


def cases_of(test: Term, evaluate: Callable[[Term], Value]) -> list[Arguments]:
    """At least one, unless a table is empty."""
    parameters = test.parts[0].parts
    tables: list[list[Arguments]] = []  # every row of each goes with every row of the others
    rows: list[Value] = []
    for mark in test.parts[2:]:
        link = links_of(mark)[-1]
        arguments = link.arguments or ()
        if link.word == "parametrize" and len(arguments) > 1:
            listed = evaluate(arguments[0])
            names = ",".join(name.text or "" for name in listed.items or [listed]).replace(",", " ").split()
            unpacks = listed.items is not None
            tables.append([spread(row, names, unpacks) for row in rows_of(evaluate(arguments[1]))])
        elif link.word == "MethodSource":
            name = evaluate(arguments[0]).text if arguments else test.text
            rows += rows_of(evaluate(Term("call", parts=(Term("name", name or ""),))))
        elif link.word == "ArgumentsSource" and arguments:
            provider = Term("name", f"{arguments[0].text}.provideArguments")
            rows += rows_of(evaluate(Term("call", parts=(provider,))))
        elif link.word == "CsvSource" and arguments:
            rows += _csv_rows([evaluate(argument) for argument in arguments], len(parameters))
        elif link.word in _EMPTY_ROWS:
            rows += map(constant, _EMPTY_ROWS[link.word])
        elif link.word in _ROWS_IN_A_LIST and arguments:
            rows += rows_of(evaluate(arguments[0]))
        elif link.word in _ROWS_AS_ARGUMENTS:
            rows += map(evaluate, arguments)
        elif link.word in _ONE_ROW:
            cells = [evaluate(argument) for argument in arguments]
            rows.append(cells[0] if len(cells) == 1 else collection(cells))
    if rows:
        tables.append([spread(row, parameters) for row in rows])
    combinations = itertools.islice(itertools.product(*tables), MOST_CASES)
    return [{name: value for row in rows for name, value in row.items()} for rows in combinations]


def _csv_rows(options: Sequence[Value], wanted: int) -> list[Value]:
    by_name = {option.key or "value": option for option in options}
    delimiter = by_name.get("delimiter") or by_name.get("delimiterString") or constant(",")
    table = by_name.get("value") or by_name.get("textBlock") or collection([])
    separator = re.escape(delimiter.text or ",")
    if "textBlock" in by_name:  # its line ends have become spaces
        separator += r"|\s"
    return [_cells(row.text or "", separator, wanted) for row in table.items or [table]]


def _cells(line: str, separator: str, wanted: int) -> Value:
    written = re.findall(rf"\s*('[^']*'|(?:(?!{separator}).)*)(?:\s*(?:{separator})|$)", line)
    cells = [cell.strip().strip("'") for cell in written]
    if len(cells) == wanted + 1 and not cells[-1]:
        cells.pop()  # the pattern also matches at the very end
    values = [constant((number(cell) if cell[:1].isdecimal() else literal(cell)).text) for cell in cells]
    if len(values) != wanted:
        return collection(values).any_part()
    return values[0] if wanted == 1 else collection(values)
