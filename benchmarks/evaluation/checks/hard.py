"""Checks of the cases that need judgement. That behaviour is kept is for each case's probe to show."""

import ast
import datetime
import importlib
import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.evaluation.checks.searches import calls, files_with, nodes, nowhere

PROBES = Path(__file__).parents[1] / "probes"


def stdnum_shared_helpers() -> None:
    util = importlib.import_module("stdnum.util")
    assert util.weighted_sum("123", (3, 2, 1, 9)) == 10
    assert util.weighted_sum("BC", [2, 5], alphabet="ABC") == 12
    assert util.to_date(2020, 2, 29) == datetime.date(2020, 2, 29)
    try:
        util.to_date(2021, 2, 29)
    except util.InvalidComponent:
        pass
    else:
        raise AssertionError("an impossible date was accepted")
    copy = r"try:\s+return datetime\.date\(.*\)\s+except ValueError:\s+raise InvalidComponent\(\)"
    copies = [
        path for path in Path("stdnum").rglob("*.py") if re.search(copy, path.read_text(encoding="utf-8"))
    ]
    assert set(copies) <= {Path("stdnum/util.py")}, copies
    left = [ast.unparse(call) for call in calls("stdnum", "sum") if _is_weighted_sum(call)]
    # One is the helper itself.
    assert len(left) <= 1, left


def _is_weighted_sum(call: ast.Call) -> bool:
    """Whether each term is a plain weight times the value of a character, over zip or enumerate."""
    terms = call.args[0]
    if not isinstance(terms, ast.GeneratorExp | ast.ListComp) or terms.generators[0].ifs:
        return False
    if not isinstance(terms.elt, ast.BinOp) or not isinstance(terms.elt.op, ast.Mult):
        return False
    factors = (ast.unparse(terms.elt.left), ast.unparse(terms.elt.right))
    has_value = any(re.fullmatch(r"(int|\w+\.index)\(\w+\)", factor) for factor in factors)
    return has_value and ast.unparse(terms.generators[0].iter).startswith(("zip(", "enumerate("))


def holidays_drop_relativedelta() -> None:
    nowhere(r"^\s*(from|import) .*\brelativedelta\b|\brd\(", "holidays")
    dates = importlib.import_module("holidays.dates")
    monday, friday = 0, 4
    assert dates.nth_weekday_of_month(2021, 3, monday, 1) == datetime.date(2021, 3, 1)
    assert dates.nth_weekday_of_month(2021, 12, friday, -1) == datetime.date(2021, 12, 31)
    assert dates.nth_weekday_of_month(2024, 2, monday, -2) == datetime.date(2024, 2, 19)
    assert dates.nth_weekday_from(datetime.date(2021, 3, 1), monday, -1) == datetime.date(2021, 3, 1)
    assert dates.nth_weekday_from(datetime.date(2021, 3, 2), monday, 2) == datetime.date(2021, 3, 15)
    uses = [ast.unparse(call) for call in calls("holidays", "nth_weekday_from")]
    assert not [use for use in uses if use.startswith("nth_weekday_from(easter(")]
    in_a_month = [use for use in uses if re.search(r"date\(year, \w+, (1\), \w+, \+?\d|31\), \w+, -\d)", use)]
    # Five rules are for holidays that fall on the 1st and are observed on the next Monday.
    assert len(in_a_month) <= 5, in_a_month


def zod_merge_locales() -> None:
    locales = ("src/v4/locales", ":!src/v4/locales/shared.ts")
    nowhere(r"typeof data|Number\.isNaN|getPrototypeOf|Sizable\[", *locales)
    assert len(files_with(r"\bdescribeType\(", *locales)) == 39
    assert len(files_with(r"\bsizingOf\(", *locales)) == 39
    nowhere(r'^\s*(number|array|null|NaN): "\1"', *locales)
    script = """import { describeType, sizingOf } from "./src/v4/locales/shared.ts";
    process.exit(describeType([], {}) === "array" && sizingOf({ set: 7 }, "set") === 7 ? 0 : 1)"""
    subprocess.run(["node_modules/.bin/tsx", "--eval", script], check=True)


def zod_merge_size_messages() -> None:
    for path in Path("src/v4/locales").glob("*.ts"):
        text = path.read_text(encoding="utf-8")
        if path.name != "index.ts":
            assert re.search(r'(case "too_(big|small)":\s*){2}\{?\s*return sizeMessage\(', text), path
            assert len(re.findall(r"getSizing\(issue|Sizable\[issue", text)) == 1, path


def query_async_await() -> None:
    nowhere(r"^(?!\s*(//|\*)).*\.(then|catch|finally)\(", "src", ":!src/tests", ":!src/utils.ts")
    subprocess.run(["git", "diff", "--exit-code", "main", "--", "src/tests"], check=True)


def trello_thread_context() -> None:
    nowhere(
        r"^(?!\s*//).*(context\.(Background|TODO)\(|\.ctx\b|\*Client\) WithContext)", "*.go", ":!*_test.go"
    )
    nowhere(
        r"client\.WithContext|\.(GetBoard|GetCards|GetLists|GetMember|AddCard)\((?!ctx|context)", "README.md"
    )
    shutil.copy(PROBES / "trello_test.go", "hidden_test.go")
    subprocess.run(["go", "test", "-run", "^TestHiddenContexts$", "."], check=True)


def gods_merge_loops() -> None:
    method = re.compile(r"(?ms)^func \([^)]*\) (NextTo|PrevTo|Each|Any|All|Find|String)\(.*?^}")
    drawn = {"avltree", "btree", "redblacktree"}
    for path in Path().glob("*/*/*.go"):
        if path.parts[0] in ("examples", "internal") or path.name.endswith("_test.go"):
            continue
        for found in method.finditer(path.read_text(encoding="utf-8")):
            if found[1] != "String" or path.parent.name not in drawn:
                assert not re.search(r"(?m)^\s*for\b", found[0]), f"{found[1]} in {path} has its own loop"
    subprocess.run(["go", "vet", "./internal/..."], check=True)


def commons_cli_split_formatter() -> None:
    package = "src/main/java/org/apache/commons/cli"
    for name in ("TextWrapper", "UsageRenderer", "OptionTableRenderer"):
        assert files_with(rf"^(final )?class {name}\b", f"{package}/{name}.java")
        assert files_with(rf"\b{name}\b", f"{package}/HelpFormatter.java")
    nowhere(r"^\s*(for|while) \(", f"{package}/HelpFormatter.java")


def iso8601_drop_nom() -> None:
    nowhere(r"\bnom::|\buse nom\b|\bcrate nom\b", "src", "tests")
    tree = subprocess.check_output(["cargo", "tree", "--offline", "--edges", "normal"], text=True)
    assert len(tree.splitlines()) == 1, tree
    subprocess.run(["cargo", "check", "-q", "--offline", "--all-features"], check=True)
    subprocess.run(["git", "diff", "--exit-code", "main", "--", "docs", "CHANGELOG.md"], check=True)


def stdnum_name_components() -> None:
    for path in Path("stdnum").rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        raised = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Raise)]
        named = [text for text in raised if text.startswith("raise InvalidComponent")]
        checksums = [text for text in raised if text.startswith("raise InvalidChecksum")]
        if len(checksums) > 1:
            named += checksums
        for text in named:
            assert re.search(r"component=(?!'(number|value|component|part|)')", text), f"{path}: {text}"
    samples = [
        ("pl.pesel", "44053101353", "checksum", None),
        ("cz.rc", "7113192745", "component", "date"),
        ("ec.ci", "9914307103", "component", "province"),
        ("isin", "QQ0378331005", "component", "country"),
        ("us.ein", "07-1144442", "component", "prefix|campus"),
    ]
    for module, number, kind, expected in samples:
        try:
            importlib.import_module(f"stdnum.{module}").validate(number)
        except ValueError as error:
            assert kind in type(error).__name__.lower(), (module, error)
            assert re.search(expected, error.component) if expected else error.component is None, (
                module,
                error.component,
            )
        else:
            raise AssertionError(f"{module} accepts {number}")


def holidays_split_rules() -> None:
    for folder in ("holidays/countries", "holidays/financial"):
        for node in nodes(folder):
            if isinstance(node, ast.FunctionDef):
                assert node.end_lineno - node.lineno < 100, f"{node.name} is too long"
                assert not re.search(r"part_?\d", node.name), node.name
    _assert_comments_kept("#", "holidays")


def holidays_observed_days() -> None:
    base = importlib.import_module("holidays").HolidayBase
    saturday, sunday, monday = (datetime.date(2022, 1, day) for day in (8, 9, 10))
    for observed, expected in ((True, {monday: "Late"}), (False, {})):
        calendar = base(observed=observed, expand=False)
        calendar._observe(sunday, "Late", {6: 1})
        calendar._observe(saturday, "Not moved", {6: 1})
        assert dict(calendar) == expected
    ladder = (
        r"if self\.observed and (\w+|date\([^()]*\))\.weekday\(\) (==|in) [\w(), ]+:\s+self\[\1 \+ rd\([^\n]*"
    )
    left = [ast.unparse(node) for node in nodes("holidays/countries") if isinstance(node, ast.If)]
    left = [text for text in left if re.fullmatch(ladder, text)]
    assert not left, left
    assert len(files_with(r"\._observe\(", "holidays/countries")) >= 15


def goldmark_split_functions() -> None:
    folders = ("parser", "extension", "renderer", "text")
    for folder in folders:
        for path in Path(folder).rglob("*.go"):
            if not path.name.endswith("_test.go"):
                for function in re.findall(
                    r"(?ms)^func [^\n]*[^}\n]\n.*?^}", path.read_text(encoding="utf-8")
                ):
                    assert function.count("\n") < 60, f"{path}: {function.splitlines()[0]} is too long"
    _assert_comments_kept("//", *folders)
    assert not subprocess.check_output(["gofmt", "-l", *folders])


def commons_codec_flatten_nesting() -> None:
    sources = [str(path) for path in Path("src/main/java").rglob("*.java")]
    too_deep = subprocess.check_output(["java", PROBES / "DeepNesting.java", *sources], text=True)
    assert not too_deep, too_deep
    _assert_same_lines(r"^\s*(public|protected) ", "src/main")
    _assert_comments_kept(r"(?:\S.*)?//", "src/main")


def xml_split_functions() -> None:
    function = re.compile(r"(?ms)^( *)(?:pub(?:\(\w+\))? )?(?:const )?fn (\w+)(?:[^;{]|; )*\{\n.*?^\1\}")
    for path in Path("src").rglob("*.rs"):
        code = path.read_text(encoding="utf-8").partition("#[cfg(test)]\nmod")[0]
        for found in function.finditer(code):
            assert found[0].count("\n") < 40, f"{found[2]} in {path} is too long"
            assert not re.search(r"part_?\d", found[2]), found[2]
    _assert_same_lines(r"^\s*(pub (fn|struct|enum|mod) |macro_rules!)", "src", ":!src/reader/parser*")
    _assert_comments_kept("//", "src")


def number_words_merge_loops() -> None:
    languages = [path.name for path in Path().glob("??-??.go") if path.name != "ja-jp.go"]
    assert len(languages) == 17
    own_loop = r"\bgoto\b|integerToTriplets\(|/ 100 % 10|\*= -1|for idx :?= len"
    table_in_a_function = r'^\t+(var \w+ =|\w+ :=) (\[\w*\])+string\{("[^"]*", "|$)'
    nowhere(rf"^(?!\s*//).*({own_loop})|{table_in_a_function}", *languages)
    _assert_same_lines(r"^(func|type|var|const) [A-Z]", "*.go", ":!*_test.go")
    subprocess.run(["git", "diff", "--exit-code", "main", "ja-jp.go", "roman.go", "aegean.go"], check=True)
    subprocess.run(["go", "build", "./..."], check=True)
    assert not subprocess.check_output(["gofmt", "-l", *languages])


def chrono_drop_dayjs() -> None:
    nowhere(r"""^(?!\s*(//|/?\*)).*(["'/]dayjs|\bdayjs\(|\bDayjs\b)""", "src")
    nowhere(r"^(export )?class ", "src/utils/dates.ts")
    assert Path("src/utils/dates.ts").exists() and not Path("src/utils/dayjs.ts").exists()
    assert not json.loads(Path("package.json").read_bytes()).get("dependencies")
    subprocess.run(["git", "diff", "--exit-code", "main", "--", "test"], check=True)
    script = """const found = require("./src/index.ts").parse("in 1 month", new Date(2024, 0, 31))[0].start;
    const loaded = Object.keys(require.cache).some((path) => path.includes("node_modules/dayjs"));
    process.exit(found.get("day") === 29 && !found.dayjs && !loaded ? 0 : 1)"""
    subprocess.run(["node_modules/.bin/tsx", "--eval", script], check=True)


def chrono_limit_complexity() -> None:
    sources = [str(path) for path in Path("src").rglob("*.ts")]
    too_complex = subprocess.check_output(["node", PROBES / "too_complex.cjs", *sources], text=True)
    assert not too_complex, too_complex
    nowhere(r"(function|private|const) \w*[pP]art_?\d", "src")
    _assert_same_lines(r"^export ", "src/index.ts", ":(glob)src/locales/**/index.ts")
    _assert_comments_kept(r"(?:\S.*)?//", "src")
    subprocess.run(["git", "diff", "--exit-code", "main", "--", "test"], check=True)


def docutils_flatten_nesting() -> None:
    for node in nodes("docutils"):
        if isinstance(node, ast.FunctionDef):
            assert node.end_lineno - node.lineno < 80, f"{node.name} is too long"
            assert _depth_within(node) <= 3, f"{node.name} is too deep"
            assert not re.search(r"part_?\d", node.name), node.name
    _assert_same_lines(r"^(def|class) [^_]", "docutils")
    _assert_comments_kept(r"(?:\S.*)?#", "docutils")
    subprocess.run(["git", "diff", "--exit-code", "main", "--", "test"], check=True)


def _depth_within(parent: ast.AST) -> int:
    depths = [0]
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.FunctionDef | ast.ClassDef):
            is_block = isinstance(node, ast.If | ast.For | ast.While | ast.Try | ast.With)
            is_elif = isinstance(parent, ast.If) and is_block and node.col_offset == parent.col_offset
            depths.append(_depth_within(node) + (is_block and not is_elif))
    return max(depths)


def _assert_same_lines(pattern: str, *places: str) -> None:
    """The lines that match may move, but none comes, goes or changes."""
    sides = [
        subprocess.check_output(["git", "grep", "-hP", pattern, side, "--", *places], text=True).splitlines()
        for side in ("main", "HEAD")
    ]
    before, after = (Counter(line.strip() for line in lines) for lines in sides)
    assert before == after, (before - after, after - before)


def _assert_comments_kept(marker: str, *places: str) -> None:
    diff = subprocess.check_output(["git", "diff", "main", "--", *places], text=True)
    # Where copies of some code are merged, so are the copies of its comment.
    removed = len(set(re.findall(rf"(?m)^-\s*{marker}(.*)", diff)))
    added = len(set(re.findall(rf"(?m)^\+\s*{marker}(.*)", diff)))
    assert added >= removed, f"{removed - added} lines of comments are gone"
