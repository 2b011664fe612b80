import pytest

from agents.codemap.overview import BYTES_PER_TOKEN
from core.trees import SUBMODULE, SYMLINK, Entry

PROJECT = {
    "app/__init__.py": "",
    "app/users.py": "import six\n\n\ndef get_user(key):\n    return key\n\n\ndef helper():\n    pass\n",
    "app/views.py": (
        "from app.users import get_user\n# get_user is slow\nget_user(1)\nf = get_user\ns = 'get_user'\n"
        "get_user_name = 1\n"
    ),
    "app/aaa.py": "def other():\n    pass\n",
    "docs/使用 说明.md": "调用get_user即可\n",
    "setup.cfg": "entry = app.users:get_user\nrequires = six\n",
}


def main_files(overview):
    section = overview.partition("Main files, with line ranges:\n")[2].partition("\n\n")[0]
    return [line.partition(" (")[0] for line in section.split("\n")]


@pytest.mark.parametrize("goal", ["Rename get_user to fetch_user.", "把app.users.get_user改名为fetch_user"])
def test_an_overview_ranks_the_definition_and_counts_every_kind_of_file(codemap, stored, goal):
    text = codemap.overview(stored(PROJECT), goal)
    assert main_files(text)[:2] == ["app/users.py", "app/views.py"]
    for fact in (
        "app/users.py (9 lines, imported by 1): def get_user 4-5",
        "get_user: 8 in 4 files (not counting get_user_name)",
        "app/: users.py, views.py 5",
        "Not in any text, as written: fetch_user",
        "1: entry = app.users:get_user",
    ):
        assert fact in text


def test_plain_words_count_only_if_the_repository_imports_or_defines_them(codemap, stored):
    assert "six: 2 in 2 files" in codemap.overview(stored(PROJECT), "Get rid of six, it is slow")
    text = codemap.overview(stored(PROJECT), "Inline helper, it is slow")
    assert "helper: 1 in 1 file" in text
    assert "slow:" not in text


def test_ordinary_words_are_counted_when_the_goal_has_nothing_better(codemap, stored):
    assert "key: 2 in 1 file" in codemap.overview(stored(PROJECT), "Rename key to ident")


def test_a_named_folder_is_listed_with_the_files_that_refer_to_it(codemap, stored):
    files = stored({"lib/a.js": "", "main.js": "require('./lib/a')", "c.json": '["lib/a.js", "zlib/b"]'})
    text = codemap.overview(files, "Rename the files in lib/")
    assert "lib/: a.js" in text
    assert "lib/: 2 in 2 files" in text


def test_a_path_with_spaces_is_found_inside_chinese_text(codemap, stored):
    assert (
        main_files(codemap.overview(stored(PROJECT), "请更新docs/使用 说明.md里的例子"))[0]
        == '"docs/使用 说明.md"'
    )


def test_with_nothing_named_the_most_imported_file_leads(codemap, stored):
    assert main_files(codemap.overview(stored(PROJECT), "整理代码"))[0] == "app/users.py"


@pytest.mark.parametrize("tokens", [0, 300, 1000, 3000])
def test_a_large_repository_stays_within_the_budget_and_is_barely_parsed(codemap, stored, tmp_path, tokens):
    kinds = list(stored({n: f"def f{n}():\n    get_user()\n" for n in range(97)}).values())
    files = {f"p{n % 30}/q{n % 7}/m{n}.py": kinds[n % 97] for n in range(1500)}
    text = codemap.overview(files, "Rename get_user", tokens)
    assert len(text.encode()) <= tokens * BYTES_PER_TOKEN
    assert not tokens or "get_user: 1500 in 1500 files" in text
    assert len(list(tmp_path.glob("cache/*"))) < 20


def test_references_tell_code_from_text(codemap, stored):
    lines = codemap.references(stored(PROJECT), "users.get_user").split("\n")
    assert [line.partition(":")[0].strip() for line in lines[1:]] == [
        *("app/users.py", "4 definition"),
        *("app/views.py", "1 import", "3 call", "4 use", "2 text", "5 text"),
        *('"docs/使用 说明.md"', "1 text", "setup.cfg", "1 text"),
    ]
    assert "nowhere" in codemap.references(stored(PROJECT), "get_use")


def test_references_are_bounded_but_count_everything(codemap, stored):
    files = stored({"z.py": "def get_user(): pass\n", "one": "get_user()\n" * 30})
    files = {f"p{n % 9}/m{n}.py": files["one"] for n in range(400)} | {"z.py": files["z.py"]}
    text = codemap.references(files, "get_user")
    assert len(text) < 6500
    assert "12001 times in 401 files" in text
    assert text.split("\n")[1] == "z.py"
    assert "Not listed above" in text


def test_awkward_files_break_nothing(codemap, stored):
    files = stored(
        {
            "-dash.py": "def get_user(:\n",
            "new\nline.py": "get_user()",
            "caf\udce9.py": b"# caf\xe9\nget_user()",
            "blob.py": b"\0get_user",
            "min.js": "get_user();" * 5000,
            "deep.js": "[\n" * 3000 + "get_user" + "]\n" * 3000,
            "link.py": "get_user",
            ".py": "",
        }
    )
    files |= {"link.py": files["link.py"]._replace(mode=SYMLINK), "sub.js": Entry("1" * 40, SUBMODULE)}
    overview = codemap.overview(files, "get_user in sub.js, link.py, blob.py, min.js \ud800 `\udce9` '(['")
    references = codemap.references(files, "get_user")
    assert b"get_user: 5004 in 5 files" in overview.encode()
    assert b"5004 times in 5 files" in references.encode()
    assert "new\nline" not in overview + references
    assert sum(map(len, codemap.batches(files, list(files), None))) == len(files)
    assert all(len(codemap.excerpt(path, entry, ["get_user"], 900)) <= 900 for path, entry in files.items())
    assert codemap.overview({}, "get_user").endswith("Not in any text, as written: get_user")


def test_the_map_names_the_projects_test_tools_and_type_checkers(codemap, stored):
    files = {
        "pyproject.toml": "[tool.mypy]\nstrict = true\nfiles = ['a']\n[tool.pytest.ini_options]\n",
        "web/package.json": '{"devDependencies": {"vitest": "3"}}',
        "tsconfig.json": "{}",
        "go.mod": "module x.org/a\n",
    }
    overview = codemap.overview(stored(files), "Tidy up")
    assert "tests: go test, vitest, pytest\n" in overview
    assert "types: `go vet ./...`, `node_modules/.bin/tsc --noEmit --pretty false`, `mypy`\n" in overview


def test_many_files_that_are_alike_are_told_once_with_their_exceptions(codemap, stored):
    files = {f"app/part{number}.py": "get_user(1)\nget_user(2)\n" for number in range(30)}
    files |= {"app/users.py": "def get_user(key):\n    pass\n", "app/idle.py": "pass\n"}
    text = codemap.overview(stored(files), "Rename get_user to fetch_user.")
    assert "app/: 2 in each of its 32 files, except users.py 1, idle.py 0" in text
    assert main_files(text) == ["app/users.py", "app/part0.py", "app/part1.py", "app/part10.py"]


def test_a_name_in_hundreds_of_files_is_counted_and_not_listed(codemap, stored):
    files = {
        f"app/land{number // 3}/tax{number}.py": "get_user(1)\n" * (1 + number % 4) for number in range(200)
    }
    text = codemap.overview(stored(files), "Rename get_user to fetch_user.")
    assert "get_user: 500 in 200 files\n app/: 500 in 200 files\n" in text
