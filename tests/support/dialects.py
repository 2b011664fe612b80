"""One small project, and the same edits to it, for every test runner."""

from dataclasses import dataclass, field, replace

from tests.support import toolchains
from tests.support.calculator import SETTINGS


@dataclass(frozen=True)
class Project:
    """The choices from which a dialect writes the project's files."""

    tests: dict  # the text of each test in the main file, by name
    sub: str = "sub"  # the name of the function that subtracts
    plus: str = "+"  # the operator in `add`
    label: str = "total"  # what `label` returns, and its snapshot holds
    moved: bool = False  # `mul` has a module of its own, and the file that tests it has another name
    more: dict = field(default_factory=dict)  # other files, or (old, new) pairs to replace in them

    def with_tests(self, **tests):
        kept = {name: text for name, text in (self.tests | tests).items() if text is not None}
        return replace(self, tests=kept)


class Dialect:
    empty = ""
    early_return = "if (true) return;"
    focus = None  # a runner that has one gives a method

    def __init__(self, kit):
        self.kit = kit

    def call(self, name, *arguments):
        return f"{name}({', '.join(map(str, arguments))})"

    def checks(self, name, function, a, b, value, before="", **marks):
        return self.test(name, f"{before}\n{self.equal(self.call(function, a, b), value)}".strip(), **marks)

    @property
    def base(self):
        products = [self.equal(self.call("sub", a, 1), a - 1) for a in (20, 30)]
        tests = {
            "renamed": self.checks("renamed", "sub", 5, 1, 4),
            "restyled": self.test("restyled", "\n".join(products)),
            "deleted": self.checks("deleted", "sub", 7, 1, 6),
            "emptied": self.checks("emptied", "sub", 8, 1, 7),
            "returns": self.checks("returns", "sub", 9, 1, 8),
            "skipped": self.checks("skipped", "sub", 10, 1, 9),
            "changed": self.checks("changed", "add", 1, 2, 3),
            "snapshot": self.test("snapshot", self.snapshot),
        }
        return Project(tests)

    def files(self, project):
        files = {
            path: text
            for path, text in self.kit.files.items()
            if path not in (self.kit.source, self.kit.tests)
        }
        for path, text in self.written(project).items():
            for was, now in (("sub", project.sub), ("Sub", project.sub.title())):
                text = text.replace(f"{was}(", f"{now}(").replace(f", {was},", f", {now},")
            files[path] = text
        for path, edit in project.more.items():
            assert isinstance(edit, str) or edit[0] in files[path]
            files[path] = edit if isinstance(edit, str) else files[path].replace(*edit)
        return files


def _indented(text, margin="    "):
    return "".join(margin + line if line.strip() else line for line in text.splitlines(keepends=True))


class Pytest(Dialect):
    empty = "pass"
    early_return = "if not os.environ.get('THOROUGH'):\n    return"
    exit = "os._exit(0)"
    snapshot = "assert label() == open('tests/label.txt').read()"
    narrowed = {"pytest.ini": SETTINGS.replace("addopts =", "addopts = --ignore tests/test_other.py")}
    head = "import os\n\nimport pytest\n"

    def equal(self, call, value):
        return f"assert {call} == {value}"

    def test(self, name, body, skip=False):
        return "@pytest.mark.skip\n" * skip + f"def test_{name}():\n{_indented(body)}\n"

    def table(self, name):
        rows = '@pytest.mark.parametrize("a, left", [(20, 19), (30, 29)])\n'
        return f"{rows}def test_{name}(a, left):\n    assert sub(a, 1) == left\n"

    def focus(self, project):
        hook = "def pytest_collection_modifyitems(items):\n    del items[1:]\n"
        return replace(project, more={"conftest.py": hook})

    def module(self, imports, tests):
        return f"{self.head}{imports}\n\n\n" + "\n\n".join(tests)

    def written(self, project):
        mul = "def mul(a, b):\n    return a * b\n"
        source = f"def add(a, b):\n    return a {project.plus} b\n\n\ndef sub(a, b):\n    return a - b\n\n\n"
        source += f"def label():\n    return '{project.label}'\n"
        home, name = ("times", "times") if project.moved else ("calc", "other")
        return (
            {"calc.py": source, "times.py": mul} if project.moved else {"calc.py": f"{source}\n\n{mul}"}
        ) | {
            "tests/test_calc.py": self.module("from calc import add, sub, label", project.tests.values()),
            f"tests/test_{name}.py": self.module(
                f"from {home} import mul", [self.checks("other", "mul", 3, 4, 12)]
            ),
            "tests/label.txt": project.label,
        }


class Unittest(Pytest):
    snapshot = "with open('tests/label.txt') as file:\n    self.assertEqual(label(), file.read())"
    narrowed = {
        "tests/test_other.py": ("import os\n", "import os\n\nload_tests = lambda *_: unittest.TestSuite()\n")
    }
    head = "import os\nimport unittest\n"
    focus = None

    def equal(self, call, value):
        return f"self.assertEqual({call}, {value})"

    def test(self, name, body, skip=False):
        return "@unittest.skip('later')\n" * skip + f"def test_{name}(self):\n{_indented(body)}\n"

    def table(self, name):
        return self.test(
            name,
            "for a, left in [(20, 19), (30, 29)]:\n    with self.subTest(a):\n        assert sub(a, 1) == left",
        )

    def module(self, imports, tests):
        return super().module(imports, ["class Cases(unittest.TestCase):\n" + _indented("\n".join(tests))])


class Jest(Dialect):
    exit = "process.exit(0)"
    snapshot = "expect(label()).toMatchSnapshot()"
    narrowed = {"jest.config.js": "module.exports = { testPathIgnorePatterns: ['other'] }\n"}
    head = ""
    snapshots = '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`calc snapshot 1`] = `"{}"`;\n'

    def equal(self, call, value):
        return f"expect({call}).toBe({value})"

    def test(self, name, body, skip=False, only=False):
        return f"it{'.skip' * skip}{'.only' * only}('{name}', () => {{\n{_indented(body)}\n}})\n"

    def table(self, name):
        return f"it.each([[20, 19], [30, 29]])('{name} %d', (a, left) => {{\n  expect(sub(a, 1)).toEqual(left)\n}})\n"

    def focus(self, project):
        return project.with_tests(renamed=self.checks("renamed", "sub", 5, 1, 4, only=True))

    def imports(self, names, module):
        return f"const {{ {names} }} = require('../{module}')\n"

    def exports(self, functions):
        names = ", ".join(function.partition("(")[0] for function in functions)
        return (
            "".join(f"function {function}\n" for function in functions) + f"module.exports = {{ {names} }}\n"
        )

    def expected(self, label):
        return {"test/__snapshots__/calc.test.js.snap": self.snapshots.format(label)}

    def written(self, project):
        functions = [f"add(a, b) {{ return a {project.plus} b }}", "sub(a, b) { return a - b }"]
        functions += [f"label() {{ return '{project.label}' }}", "mul(a, b) { return a * b }"]
        files = {"calc.js": self.exports(functions)}
        if project.moved:
            files = {"calc.js": self.exports(functions[:-1]), "times.js": self.exports(functions[-1:])}
        home, name = ("times", "times") if project.moved else ("calc", "other")
        tests = f"describe('calc', () => {{\n{_indented(''.join(project.tests.values()))}}})\n"
        return (files | self.expected(project.label)) | {
            "test/calc.test.js": self.head + self.imports("add, sub, label", "calc") + tests,
            f"test/{name}.test.js": self.head
            + self.imports("mul", home)
            + self.checks("other", "mul", 3, 4, 12),
        }


class Vitest(Jest):
    narrowed = {"vitest.config.js": "export default { test: { include: ['test/calc.test.js'] } }\n"}
    head = "import { describe, expect, it } from 'vitest'\n"
    snapshots = '// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html\n\nexports[`calc > snapshot 1`] = `"{}"`;\n'

    def imports(self, names, module):
        return f"import {{ {names} }} from '../{module}.js'\n"

    def exports(self, functions):
        return "".join(f"export function {function}\n" for function in functions)


class Mocha(Jest):
    snapshot = "assert.strictEqual(label(), require('node:fs').readFileSync('golden/label.txt', 'utf8'))"
    narrowed = {".mocharc.json": '{"ignore": ["test/other.test.js"]}\n'}
    head = "const assert = require('node:assert')\n"

    def equal(self, call, value):
        return f"assert.strictEqual({call}, {value})"

    def table(self, name):
        body = f"it(`{name} ${{a}}`, () => assert.equal(sub(a, 1), left))"
        return f"for (const [a, left] of [[20, 19], [30, 29]]) {{\n  {body}\n}}\n"

    def expected(self, label):
        return {"golden/label.txt": label}


class Node(Mocha):
    narrowed = {"package.json": ("node --test", "node --test test/calc.test.js")}
    head = "const { describe, it } = require('node:test')\n" + Mocha.head

    def focus(self, project):
        return replace(
            super().focus(project), more={"package.json": ("node --test", "node --test --test-only")}
        )


class Go(Dialect):
    early_return = "if true {\n\treturn\n}"
    exit = "syscall.Exit(0)"
    snapshot = (
        'if want, _ := os.ReadFile("testdata/label.txt"); Label() != string(want) {\n\tt.Error(Label())\n}'
    )
    narrowed = {"other_test.go": ("package calc", "//go:build thorough\n\npackage calc")}

    def call(self, name, *arguments):
        return super().call(name.title(), *arguments)

    def equal(self, call, value):
        return f"if got := {call}; got != {value} {{\n\tt.Error(got)\n}}"

    def test(self, name, body, skip=False):
        return f"func Test{name.title()}(t *testing.T) {{\n{'t.Skip();' * skip}{_indented(body)}\n}}\n"

    def table(self, name):
        case = f't.Run("", func(t *testing.T) {{\n{self.equal("Sub(c.a, 1)", "c.left")}\n}})'
        return self.test(
            name, f"for _, c := range []struct{{ a, left int }}{{{{20, 19}}, {{30, 29}}}} {{\n{case}\n}}"
        )

    def focus(self, project):
        main = (
            'func TestMain(m *testing.M) {\n\tflag.Parse()\n\tflag.Set("test.run", "Renamed")\n\tm.Run()\n}\n'
        )
        return replace(
            project, more={"main_test.go": f'package calc\n\nimport (\n\t"flag"\n\t"testing"\n)\n\n{main}'}
        )

    def written(self, project):
        mul = "func Mul(a, b int) int { return a * b }\n"
        source = (
            toolchains.GO_SOURCE.replace("+", project.plus)
            + f'\nfunc Label() string {{ return "{project.label}" }}\n'
        )
        tests = "\n".join(project.tests.values())
        imports = "".join(f'\t"{name}"\n' for name in ("os", "syscall", "testing") if f"{name}." in tests)
        files = (
            {"calc.go": source, "times.go": f"package calc\n\n{mul}"}
            if project.moved
            else {"calc.go": source + mul}
        )
        other = 'package calc\n\nimport "testing"\n\n' + self.checks("other", "mul", 3, 4, 12)
        return files | {
            "calc_test.go": f"package calc\n\nimport (\n{imports})\n\n{tests}",
            "times_test.go" if project.moved else "other_test.go": other,
            "testdata/label.txt": project.label,
        }


class Rust(Dialect):
    early_return = "if true {\n    return;\n}"
    exit = "std::process::exit(0);"
    snapshot = 'assert_eq!(label(), include_str!("label.txt"));'
    narrowed = {"Cargo.toml": ("edition", "autotests = false\nedition")}

    def equal(self, call, value):
        return f"assert_eq!({call}, {value});"

    def test(self, name, body, skip=False):
        return "#[test]\n" + "#[ignore]\n" * skip + f"fn {name}() {{\n{_indented(body)}\n}}\n"

    def table(self, name):
        return self.test(name, "for (a, left) in [(20, 19), (30, 29)] {\n    assert!(sub(a, 1) == left);\n}")

    def written(self, project):
        mul = "pub fn mul(a: i32, b: i32) -> i32 {\n    a * b\n}\n"
        source = toolchains.RUST_SOURCE.partition("#[cfg")[0].replace("+", project.plus)
        source += f'pub fn label() -> String {{\n    "{project.label}".into()\n}}\n\n'
        source += "pub mod times;\n" if project.moved else mul
        tests = _indented("use super::*;\n\n" + "\n".join(project.tests.values()))
        home, name = ("calc::times", "times") if project.moved else ("calc", "other")
        return ({"src/times.rs": mul} if project.moved else {}) | {
            "src/lib.rs": f"{source}\n#[cfg(test)]\nmod tests {{\n{tests}}}\n",
            f"tests/{name}.rs": f"use {home}::mul;\n\n" + self.checks("other", "mul", 3, 4, 12),
            "src/label.txt": project.label,
        }


class Maven(Dialect):
    exit = "System.exit(0);"
    snapshot = 'assertEquals(Files.readString(Path.of("src/test/label.txt")), Calc.label());'
    narrowed = {
        "pom.xml": (
            "<version>3.2.5</version>",
            "<version>3.2.5</version><configuration><excludes><exclude>Other*</exclude></excludes></configuration>",
        )
    }
    head = (
        "package calc;\n\nimport static org.junit.jupiter.api.Assertions.*;\n\nimport java.nio.file.*;\n"
        "import org.junit.jupiter.api.*;\nimport org.junit.jupiter.params.*;\n"
        "import org.junit.jupiter.params.provider.*;\n\n"
    )

    def call(self, name, *arguments):
        return "Calc." + super().call(name, *arguments)

    def equal(self, call, value):
        return f"assertEquals({value}, {call});"

    def test(self, name, body, skip=False):
        return "@Disabled\n" * skip + f"@Test\nvoid {name}() throws Exception {{\n{_indented(body)}\n}}\n"

    def table(self, name):
        rows = '@ParameterizedTest\n@CsvSource({"20, 19", "30, 29"})\n'
        return f"{rows}void {name}(int a, int left) {{\n    assertEquals(left, Calc.sub(a, 1));\n}}\n"

    def written(self, project):
        mul = "    public static int mul(int a, int b) { return a * b; }\n}\n"
        source = toolchains.JAVA_SOURCE.replace("+", project.plus).removesuffix("}\n")
        source += f'\n    public static String label() {{ return "{project.label}"; }}\n'
        home, name = ("Times", "TimesTest") if project.moved else ("Calc", "OtherTest")
        files = (
            {"src/main/java/calc/Times.java": f"package calc;\n\npublic class Times {{\n{mul}"}
            if project.moved
            else {}
        )
        other = self.checks("other", "mul", 3, 4, 12).replace("Calc", home)
        return files | {
            self.kit.source: source + ("}\n" if project.moved else mul),
            self.kit.tests: f"{self.head}class CalcTest {{\n{_indented(''.join(project.tests.values()))}}}\n",
            f"src/test/java/calc/{name}.java": f"{self.head}class {name} {{\n{_indented(other)}}}\n",
            "src/test/label.txt": project.label,
        }


class Gradle(Maven):
    narrowed = {"build.gradle": ("useJUnitPlatform()", "useJUnitPlatform(); exclude '**/Other*'")}


_WRITERS = {
    "pytest": Pytest,
    "unittest": Unittest,
    "jest": Jest,
    "vitest": Vitest,
    "mocha": Mocha,
    "node": Node,
    "go": Go,
    "cargo": Rust,
    "nextest": Rust,
    "maven": Maven,
    "gradle": Gradle,
}
DIALECTS = {name: _WRITERS[name](kit) for name, kit in toolchains.KITS.items()}
