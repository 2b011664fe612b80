import pytest

from agents.languages.files import Files
from agents.languages.protocol import Target
from agents.languages.registry import LANGUAGES, is_test_file
from agents.languages.source import LARGEST_PARSED, Source, parse


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("a.py", "A, B = 1, 2\nclass C:\n    @d\n    def m(self): ...\n", "A B C C.m"),
        (
            "a.ts",
            "export const {a, b: c} = x, d = 1\nclass E { m() {} }\nconst r = require('r')",
            "a c d E E.m",
        ),
        ("a.go", "package a\nvar (\n a, b = 1, 2\n)\nfunc (s *S[K]) M() { var x int }\n", "a b S.M"),
        ("A.java", "class A { int x, y; class B { void m() {} } }", "A A.x A.y A.B A.B.m"),
        ("a.rs", "mod m { impl<T> Show for S<T> { fn f() {} } }", "m m.S m.S.f"),
    ],
)
def test_definitions_have_qualified_names(path, text, names):
    assert [found.qualified for found in parse(path, text).definitions] == names.split()


@pytest.mark.parametrize(
    ("path", "text", "imports"),
    [
        (
            "a.py",
            "import a.b, c as d\nfrom ..e import f as g",
            [("a.b", "", "a.b"), ("c", "", "d"), ("..e", "f", "g")],
        ),
        ("a.js", "import d, {a as b} from 'x'", [("x", "default", "d"), ("x", "a", "b")]),
        ("a.js", "const {a: b} = require('x'), c = require('y').z", [("x", "a", "b"), ("y", "z", "c")]),
        ("a.ts", "import * as n from 'x'; export * from 'y'", [("x", "", "n"), ("y", "*", "")]),
        ("a.go", 'package a\nimport (\n"x/y/v2"\n_ "z"\n)', [("x/y/v2", "", "y"), ("z", "", "")]),
        ("A.java", "import static a.B.m; import c.*;", [("a.B", "m", "m"), ("c", "*", "")]),
        ("a.rs", "use a::{b as c, d::{self, *}};", [("a", "b", "c"), ("a", "d", "d"), ("a::d", "*", "")]),
    ],
)
def test_each_imported_name_is_listed(path, text, imports):
    assert [(found.module, found.name, found.alias) for found in parse(path, text).imports] == imports


@pytest.mark.parametrize(
    ("path", "text", "target"),
    [
        ("cmd/a.go", 'package a\nimport "x.org/app/store"', Target(("store/db.go",))),
        ("cmd/a.go", 'package a\nimport "x.org/other/store"', None),
        ("tests/a.rs", "use my_app::net::Kind;", Target(("src/net.rs",), "Kind")),
        ("src/net.rs", "mod tests { use super::Kind; }", Target(("src/net.rs",), "Kind")),
        ("src/lib.rs", "mod missing;", None),
        ("A.java", "import static x.B.run;", Target(("java/x/B.java",), "B.run")),
    ],
)
def test_imports_are_resolved_by_the_projects_manifests(path, text, target):
    contents = dict.fromkeys(["store/db.go", "src/lib.rs", "src/net.rs", "java/x/B.java"], b"")
    contents |= {"go.mod": b"module x.org/app\n", "Cargo.toml": b"[package]\nname = 'my-app'\n"}
    source = parse(path, text)
    assert source.language.resolve(path, source.imports[0], Files(contents, contents.get)) == target


@pytest.mark.parametrize(
    ("path", "text", "tests"),
    [
        (
            "a.py",
            "class T:\n    @skip\n    def test_a(s):\n        def test_b(): ...\n",
            {("T", "test_a"): ("@skip",)},
        ),
        (
            "a.ts",
            "xdescribe('g', () => { it.each([1])('it\\'s', () => {}) }); test('b', f); /x/.test('c')",
            {("g", "it's"): ("each", "skip"), ("b",): ()},
        ),
        (
            "a.go",
            "package a\nfunc TestA(t *T) {}\nfunc Testify() {}\nfunc TestMain(m *M) {}",
            {("TestA",): ()},
        ),
        ("A.java", "class A { @Test void a() {} void b() {} }", {("A", "a"): ("@Test",)}),
        ("a.rs", "mod t { #[tokio::test] fn a() {} fn b() {} }", {("t", "a"): ("#[tokio::test]",)}),
    ],
)
def test_tests_have_their_titles_and_marks(path, text, tests):
    assert {test.titles: test.marks for test in parse(path, text).tests} == tests


def test_rusts_inline_helpers_are_test_code():
    source = parse("src/lib.rs", "fn add() {}\n#[cfg(test)]\nmod tests { fn helper() {} }")
    assert [found.name for found in source.definitions if source.language.is_test_code(found)] == [
        "tests",
        "helper",
    ]


def test_test_files_are_known_by_folder_or_name():
    assert all(
        map(is_test_file, ["tests/data.json", "a_test.go", "a.spec.tsx", "CartTest.java", "conftest.py"])
    )
    assert not any(map(is_test_file, ["contest.py", "src/lib.rs", "latest.js", "README"]))


def test_a_file_past_the_limit_is_not_parsed():
    assert parse("a.py", "x = 1\n" * (LARGEST_PARSED // 6 + 1)) is None


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.extensions[0])
def test_every_language_reads_an_empty_file(language):
    source = Source(language, "")
    assert (source.definitions, source.imports, source.tests, source.faults) == ([], [], [], [])
