import re

import pytest

SOURCE = "import os\nimport sys\n\n" + "".join(
    f"def f{n}(value):\n" + "    value += 1\n" * 30 + f"    return helper{n % 10}(value)\n\n"
    for n in range(60)
)


@pytest.fixture
def excerpt(codemap, stored):
    return lambda focus, most, source=SOURCE, path="a.py": codemap.excerpt(
        path, stored({path: source})[path], focus, most
    )


def test_a_file_that_fits_is_whole_and_plain(excerpt):
    assert excerpt(["a"], 4, b"\xef\xbb\xbfa\r\nb\r\n") == "a\nb\n"


def test_a_match_comes_with_imports_its_definition_and_an_outline(excerpt):
    text = excerpt([r"\bf7\b"], 4000)
    assert "[lines 1-2]\nimport os\nimport sys\n[lines 235-266]\ndef f7(value):\n" in text
    assert "return helper7(value)\n[outline" in text
    assert "or checks is shown" in text
    assert "def f8 268-299" in text
    assert "def f7 " not in text


@pytest.mark.parametrize("most", [600, 1000, 2000, 4000, 8000, 20_000])
def test_regions_are_true_within_budget_and_omissions_are_owned_up_to(excerpt, most):
    text, lines = excerpt([r"helper\d"], most), SOURCE.split("\n")
    assert len(text) <= most
    regions = re.findall(r"\[lines (\d+)-(\d+)\]\n([^\[]*)", text)
    assert regions
    for start, end, body in regions:
        assert body == "\n".join(lines[int(start) - 1 : int(end)]) + "\n"
    missing = 60 - text.count("return helper")
    assert (f"{missing} matching lines LEFT OUT" if missing else "or checks is shown") in text
    assert most < 8000 or not missing


def test_no_match_and_a_bad_pattern_are_told_apart(excerpt):
    assert "No line matched" in excerpt(["absent"], 3000)
    assert "may be left out" in excerpt(["("], 3000)


def test_a_minified_line_is_cut_around_its_match(excerpt):
    text = excerpt(["needle"], 2000, "a();" * 9000 + "needle();" + "b();" * 9000, "a.js")
    assert "a();needle();b();" in text
    assert "Long lines are cut" in text
