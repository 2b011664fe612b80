import pytest
import regex

from core.wrapped import wrapped_starts


@pytest.mark.parametrize(
    ("text", "pattern", "found"),
    [
        ('raise E("a {}".\n        format(b))', r"\"\s*\.format\(", ['".\n  ']),
        ("a\n  .b()\nclient\n\n  .get(1)\n  .c()", r"client\.get\(", ["clien"]),
        ("client.get(1)\n  .c()", r"client\.get\(", []),
        ("# Ask the client.\nget(1)", r"client\.get\(", []),
        ("x // the client\n  .get(1)", r"client\.get\(", []),
    ],
)
def test_a_match_across_a_wrapped_dot_is_placed_in_the_text_as_written(text, pattern, found):
    assert [text[start : start + 5] for start in wrapped_starts(text, regex.compile(pattern), 5)] == found
