"""What the examiner is shown, and in which order."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.examiner.comments import with_comments
from agents.examiner.subjects import Subject, _section, _without_moved_lines, divide
from core.account import AccountEntry


def subject(name, shape, ran=True, size=3_000):
    return Subject(AccountEntry("a.py", name, "changed", ran, shape=shape), (name.ljust(size),))


def names(subjects):
    return [one.entry.name for one in subjects]


def test_a_large_change_starts_with_what_no_test_runs_and_shows_one_of_each_kind_of_edit():
    alike = [subject(f"alike{number}", "swap") for number in range(5)]
    parts, repeats = divide([*alike, subject("odd", "other"), subject("untested", "swap", ran=False)])
    assert [names(part) for part in parts] == [["untested", "odd", "alike0"]]
    assert repeats == alike[1:]


def test_after_a_mend_the_edits_that_were_sampled_before_are_not_sampled_again():
    examined, *alike = [subject(f"alike{number}", "swap") for number in range(8)]
    mended = subject("mended", "other")
    assert divide([mended, *alike], [examined]) == ([[mended]], alike)


def edited(name, guard, raised):
    section = f"## {name.ljust(2_000)}\n if {guard}:\n-    raise Invalid()\n+    raise {raised}"
    return Subject(AccountEntry("a.py", name, "changed", True, shape="one shape"), (section,))


def test_a_choice_repeats_another_only_in_code_that_reads_the_same():
    dates = [edited(f"date{number}", f"month > {number}", "Invalid('date')") for number in range(5)]
    lengths = [edited(f"length{number}", "len(text) > 8", "Invalid('length')") for number in range(4)]
    parts, _ = divide([*dates, *lengths, edited("slip", "len(text) > 8", "Invalid('date')")])
    assert [names(part) for part in parts] == [["slip", "date0", "length0"]]


def test_an_edit_that_follows_one_rule_repeats_whatever_the_code_around_it():
    parts, repeats = divide([edited(f"f{number}", f"flag{number}", "Refused()") for number in range(10)])
    assert ([names(part) for part in parts], len(repeats)) == ([["f0"]], 9)


def test_unlike_edits_fill_a_part_before_another_is_begun():
    parts, repeats = divide([subject(f"edit{number}", f"shape{number}") for number in range(12)])
    assert ([len(part) for part in parts], repeats) == ([10, 2], [])


def test_a_small_change_is_shown_whole():
    alike = [subject(f"alike{number}", "swap", size=100) for number in range(5)]
    assert divide(alike) == ([alike], [])


def test_a_helper_that_many_call_takes_room_once():
    entries = [AccountEntry("a.py", f"caller{number}", "changed", True) for number in range(20)]
    callers = [Subject(entry, (entry.name, "helper" * 1_000)) for entry in entries]
    assert divide(callers) == ([callers], [])


@pytest.mark.parametrize(
    "opening",
    [
        'def total():\n    """Adds up.\n    First detail.\n    Last detail."""',
        "/**\n * Adds up.\n * Last detail.\n */\nint total() {",
        "// Adds up.\n// First detail.\n// Last detail.\nfunc total() int {",
    ],
)
def test_documentation_is_shown_whole_only_when_it_changed(opening):
    entry = AccountEntry("a", "total", "changed", True)
    old, new = f"{opening}\n    return 1", f"{opening}\n    return 2"
    shown = _section(entry, old.split("\n"), new.split("\n"))
    assert "Adds up. …" in shown and "detail" not in shown
    assert shown.endswith("-    return 1\n+    return 2")
    assert "Last detail" in _section(entry, old.split("\n"), new.replace("Adds", "Sums").split("\n"))


def test_lines_that_moved_into_a_helper_are_folded_unless_they_were_edited_or_indented_unevenly():
    steps = [f"    step({number})" for number in range(12)]
    old = ["def long():", "  if ready:", *steps]
    assert _without_moved_lines(["def part():", *(line[2:] for line in steps)], old) == [
        "def part():",
        "  step(0)",
        " … 10 lines, as in the old code",
        "  step(11)",
    ]
    for slip in ("    step(-6)", "  step(6)"):
        assert slip in _without_moved_lines(["def part():", *steps[:6], slip, *steps[7:]], old)
    lost_a_line = _without_moved_lines(["def part():", *steps[:6], *steps[7:]], old)
    assert [line for line in lost_a_line if "also had" in line] == [" … the old code also had: step(6)"]


PIECES = [
    "x = 1",
    "",
    "# a comment",
    'y = """one\n\ntwo"""',
    "z = 1 + \\\n    2",
    "w = ('a'\n     'b')",
    "def f(a,\n      b):\n    '''Doc\n    more.'''\n    return f'''{a}\n{b}'''",
    "s = 'é\\\nx'",
    "u = '\u2028\f'",
]
SOURCES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("\n".join)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(SOURCES, SOURCES, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_comments_change_the_text_and_never_the_program(source, other, line_end, mark):
    text = mark + source.replace("\n", line_end)
    marked = with_comments(text, mark + other.replace("\n", line_end), "python")
    assert marked != text
    assert ast.dump(ast.parse(marked.encode())) == ast.dump(ast.parse(text.encode()))
