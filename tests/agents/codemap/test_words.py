import pytest

from agents.codemap.words import identifiers


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rename get_user to fetchUser. Then get_user goes.", ["get_user", "fetchUser"]),
        ("把get_user改成fetch_user，见docs/api.md。", ["get_user", "fetch_user", "docs/api.md"]),
        ("Drop `six` and 'mock' and “旧名字”; don't touch the user's code", ["six", "mock", "旧名字"]),
        ("Keep 'from pkg.core import X' working", ["pkg.core"]),
        ("Call load() in lib/, see .c8rc.json and io::Error", ["load", "lib/", ".c8rc.json", "io::Error"]),
        ("Support Python 3.8+, e.g. v1.2, in the file(s) and/or a well-known API.", []),
    ],
)
def test_code_like_words_are_picked_from_prose(text, expected):
    assert identifiers(text) == expected
