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


@pytest.fixture
def sites(codemap, stored):
    def view(source, patterns, focus=(), path="a.py"):
        return codemap.sites(path, stored({path: source})[path], patterns, focus, 24_000)

    return view


def test_a_site_comes_with_its_whole_definition_its_class_and_what_it_calls_first_in_the_outline(sites):
    method = "    @cached\n    def total(self):\n" + "        f59(1)\n" * 200 + "        return old(self)\n"
    text = sites(f"{SOURCE}class Cart(Base):\n    def other(self):\n        pass\n\n{method}", [r"old\("])
    assert all(part in text for part in ("import os\nimport sys\n", "class Cart(Base):\n", method))
    assert "def other" not in text and "def f59" not in text
    assert "[not shown: f59 1951-1982, f0 4-35" in text


def test_uses_under_an_alias_and_names_from_the_instruction_are_shown_too(sites):
    source = f"from lib import old as short\n{SOURCE}def a():\n    old()\n\ndef b():\n    short()\n"
    text = sites(source, [r"\bold\b"], [r"\bf3\b"])
    assert all(f"def {name}(" in text for name in ("a", "b", "f3")) and "def f4(" not in text


@pytest.mark.parametrize(
    ("source", "pattern", "path"),
    [
        (SOURCE, "import os", "a.py"),
        (SOURCE, "value", "a.py"),
        (SOURCE, "nowhere", "a.py"),
        (SOURCE, "(", "a.py"),
        (SOURCE, r"\bf7\b", "a.txt"),
        (SOURCE[:2000], r"\bf1\b", "a.py"),
    ],
    ids=["only an import", "most of it", "no site", "bad pattern", "no outline", "small"],
)
def test_the_file_is_preferred_where_sites_would_mislead_or_save_little(sites, source, pattern, path):
    assert sites(source, [pattern], path=path) is None
