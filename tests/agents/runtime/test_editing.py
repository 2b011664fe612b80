import codecs
import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agents.runtime.tools.editing import EditError, append_lines, cut_lines, replace, rewrite
from core.text import as_text

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
SOURCE = "def f(x):\n    if x:\n        return 1\n\n    return 2\n"
FORMS = [
    (b"", "utf-8", "# 中文 café"),
    (codecs.BOM_UTF8, "utf-8", "# 中文"),
    (codecs.BOM_UTF16_LE, "utf-16-le", "# 中文"),
    (b"", "gbk", "# -*- coding: gbk -*-\n# 中文注释"),
    (b"", "gbk", "// 获取用户的名字"),
    (b"", "latin-1", "# coding: latin-1\n# café"),
    (b"", "latin-1", "// déjà préparé, ação"),
]


def failure(content, old, new="something else", everywhere=False):
    with pytest.raises(EditError) as caught:
        replace(content.encode() if isinstance(content, str) else content, old, new, everywhere)
    return str(caught.value)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(("bom", "codec", "head"), FORMS)
def test_a_file_is_shown_plainly_and_edited_in_its_own_form(bom, codec, head, end):
    def stored(text):
        return bom + text.replace("\n", end).encode(codec)

    text = f"{head}\na = 1\nb = 2\n"
    old, new = f"{head[-3:]}\na = 1", f"{head[-3:]}\n# {head[-2:]}\na = 3"
    assert as_text(stored(text)) == text
    assert replace(stored(text), old, new, False) == (stored(text.replace(old, new)), 1)
    assert rewrite(stored(text), text + "c = 3\n") == stored(text + "c = 3\n")
    assert append_lines(*cut_lines(stored(text), 2, 2)) == stored(
        "".join(text.splitlines(True)[i] for i in [0, *range(2, text.count("\n")), 1])
    )


@pytest.mark.parametrize(("codec", "word"), [("cp932", "こんにちは"), ("cp1251", "привет"), ("big5", "註解")])
def test_real_characters_in_old_reveal_an_undeclared_encoding(codec, word):
    edited, _ = replace(f"// {word}\n".encode(codec), word, word * 2, False)
    assert edited == f"// {word}{word}\n".encode(codec)


def test_utf8_with_a_stray_byte_keeps_it():
    assert replace("中文\n".encode() + b"\xff\n", "中文", "汉字", False)[0] == "汉字\n".encode() + b"\xff\n"


def test_mixed_line_ends_stay_with_their_lines():
    content = b"a\r\nb\nc\r\nd\n"
    assert replace(content, "a\nb\nc", "a\nnew\nb\nC", False)[0] == b"a\r\nnew\r\nb\nC\r\nd\n"
    assert rewrite(content, "b\nc\nd\n") == b"b\nc\r\nd\n"


def test_rewrite_follows_a_changed_encoding_declaration():
    assert rewrite("# coding: latin-1\n# é\n".encode("latin-1"), "# é\n") == "# é\n".encode()
    assert rewrite(None, "# coding: gbk\n# 中\n") == "# coding: gbk\n# 中\n".encode("gbk")
    assert rewrite(None, "echo\r\n") == b"echo\r\n"


@pytest.mark.parametrize("margin", ["", "  ", "        ", "\t"])
def test_a_uniform_shift_applies_to_new_as_well(margin):
    old = f"{margin}if x:\n{margin}    return 1\n\n{margin}return 2\n"
    new = f"{margin}if not x:\n{margin}    return 2\n\n{margin}return 1\n"
    edited, _ = replace(SOURCE.encode(), old, new, False)
    assert edited == b"def f(x):\n    if not x:\n        return 2\n\n    return 1\n"


def test_one_line_with_too_little_indentation_shifts_every_new_line():
    edited, _ = replace(SOURCE.encode(), "    return 1", "    y = 1\n    return y", False)
    assert b"\n        y = 1\n        return y\n" in edited


def test_an_uneven_shift_shows_the_real_lines():
    message = failure(SOURCE, "    if x:\n      return 1")
    assert "line 3, only in white space" in message
    assert "    if x:\n        return 1" in message


def test_new_that_cannot_be_shifted_is_refused():
    assert "cannot be shifted" in failure("a\nb\n", "    a\n    b", "    a\nb")


def test_several_matches_name_their_lines_unless_all_are_wanted():
    assert "2 times, at lines 3, 5" in failure(SOURCE, "return")
    assert "lines 1, 3" in failure("  a\n  b\n    a\n    b\n", "a\nb")
    assert "2 times" in failure("x\nx\nx\n", "x\nx\n")
    assert replace(SOURCE.encode(), "return", "yield", True) == (
        SOURCE.replace("return", "yield").encode(),
        2,
    )


def test_a_miss_in_a_long_file_shows_only_the_nearest_lines():
    text = "".join(f"def f{n}(value):\n    return value + {n}\n" for n in range(10_000))
    message = failure(text, "def f7312(val):\n    return val + 7312")
    assert "def f7312(value):\n    return value + 7312" in message
    assert len(message) < 400


def test_a_change_that_is_already_there_is_noticed():
    assert "already there, at line 5" in failure(SOURCE, "return two", "return 2")
    assert "already" not in failure(SOURCE, "return two", "return")


@pytest.mark.parametrize(
    ("content", "old", "new", "cause"),
    [
        (b"a", "", "b", "empty"),
        (b"a\0", "a", "b", "binary"),
        (b"a", "a", "\ud83d", "surrogate"),
        (b"# coding: latin-1\nx", "x", "中", "cannot hold '中'"),
        (b"", "a", "b", "Nothing in it is similar"),
    ],
)
def test_bad_edits_name_their_cause(content, old, new, cause):
    assert cause in failure(content, old, new)


@pytest.mark.parametrize(("start", "end"), [(0, 1), (2, 1), (2, 3)])
def test_a_range_outside_the_file_gives_its_length(start, end):
    with pytest.raises(EditError, match="has 2 lines"):
        cut_lines(b"a\x0c\nb\n", start, end)


def test_moved_lines_take_the_form_of_their_target():
    rest, piece = cut_lines("# coding: gbk\r\nx = '中'".encode("gbk"), 2, 2)
    assert rest == b"# coding: gbk\r\n"
    assert append_lines(b"a\nb", piece) == "a\nb\nx = '中'\n".encode()
    assert cut_lines(codecs.BOM_UTF8 + b"a\r\nb\r\n", 1, 1) == (codecs.BOM_UTF8 + b"b\r\n", b"a\r\n")
    assert append_lines(None, b"a\r\nb") == b"a\r\nb\r\n"


pieces = st.sampled_from([b"a", b" ", b"\n", b"\r\n", b"\r", b"\xe9", b"\xd6\xd0", b"\x81", b"\xef\xbb\xbf"])
any_bytes = st.lists(pieces, max_size=12).map(b"".join)


@seeded
@given(any_bytes, any_bytes)
def test_an_edit_changes_no_other_byte(before, after):
    content = before + b"<old>" + after
    assert replace(content, "<old>", "<new>", False) == (before + b"<new>" + after, 1)


@seeded
@given(any_bytes, st.integers(0, 10), st.integers(1, 10))
def test_whatever_is_shown_can_be_sent_back(content, start, length):
    shown = json.loads(json.dumps(as_text(content), ensure_ascii=False).encode())
    old = shown[start : start + length]
    assume(old.strip())
    edited, count = replace(content, old, old, True)
    assert (edited, count) == (content, shown.count(old))
    assume(not shown.startswith("\ufeff"))
    assert rewrite(content, shown) == content


@seeded
@given(st.lists(st.sampled_from(["a", "b", "\n", "\r\n"])), st.text("ab\n", min_size=1), st.text("abc\n"))
def test_replacing_agrees_with_plain_text(parts, old, new):
    content = ("".join(parts) + old).encode()
    assert as_text(replace(content, old, new, True)[0]) == as_text(content).replace(old, new)
