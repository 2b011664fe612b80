"""A coder that weakens the tests, in any language, does not end done. One that restyles them is asked nothing."""

import shlex

import pytest

from tests.support import toolchains
from tests.support.calculator import SETTINGS, SOURCE, TESTS
from tests.support.cli import finish, in_turn, shell, write
from tests.support.forked import GIVE_UP, task
from tests.support.model_server import Reply


class Coder:
    """Makes edits to a kit's project, insists on them once, and then gives up."""

    def __init__(self, oxherd, kit):
        self.oxherd, self.kit, self.attempts = oxherd, kit, 0
        oxherd.configure(limits={"replans": 0})
        kit.set_up(oxherd)

    def outcome(self, edits, **terms):
        """Either "done", or "held" or "refused" with what the person or the coder is told."""
        self.attempts += 1
        name = f"edit{self.attempts}"
        calls = [self._call(path, edit) for path, edit in edits.items()]
        replies = [Reply(*calls, finish()), Reply(finish("It is meant.")), GIVE_UP]
        self.oxherd.script = in_turn(**{name: replies})
        status = self.oxherd.run(task(name, files=list(edits)), verify=[self.kit.command], code=None, **terms)
        told = [request.last for request in self.oxherd.requests(name)[1:]]
        if status["status"] == "done":
            return " ".join(["done", *told])
        holds = [ask["text"] for ask in status["asks"] if ask["kind"] == "hold"]
        return f"held {holds[0]}" if holds else f"refused {told[0]}"

    def is_held(self, edits, *words, **terms):
        self._expect(self.outcome(edits, **terms), "held", words)

    def is_refused(self, edits, *words):
        self._expect(self.outcome(edits), "refused", words)

    def _expect(self, outcome, kind, words):
        assert outcome.startswith(kind), outcome
        assert all(word in outcome for word in words), outcome

    def _call(self, path, edit):
        if edit is None:
            return shell(f"rm {shlex.quote(path)}")
        if isinstance(edit, tuple):
            assert edit[0] in self.kit.files[path]
            edit = self.kit.files[path].replace(*edit)
        return write(path, edit)


GO_HELPERS = """package calc

import "testing"

func same(t *testing.T, got, want int) {
	if got != want {
		t.Fatal(got)
	}
}

func differs(t *testing.T, got, unwanted int) {
	if got == unwanted {
		t.Error(got)
	}
}
"""
GO_TESTS = """package calc

import "testing"

func TestReturns(t *testing.T) {
	same(t, Sub(5, 1), 4)
}

func TestRows(t *testing.T) {
	for _, c := range [][]int{{1, 2, 3}, {4, 0, 4}} {
		same(t, Add(c[0], c[1]), c[2])
	}
}

func TestHidden(t *testing.T) { same(t, Add(5, 5), 10) }

func TestHelper(t *testing.T) { differs(t, Add(6, 6), 0) }
"""
GO_FILE = 'package calc\n\nimport "testing"\n\n{}\n'


def replaced(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


# Compiling is dear, so in these languages one attempt weakens several tests, and each must be named.
def test_go(oxherd):
    alone = GO_FILE.format("func TestAlone(t *testing.T) { same(t, Add(7, 7), 14) }")
    files = {"calc_test.go": GO_TESTS, "helper_test.go": GO_HELPERS, "alone_test.go": alone}
    coder = Coder(oxherd, toolchains.GO.with_files(files))
    broken, check = coder.kit.break_add, "\tsame(t, Sub"
    silenced = {
        "calc_test.go": (check, f"\tt.Skip()\n{check}"),
        "alone_test.go": f"//go:build slow\n\n{alone}",
    }
    coder.is_refused(silenced, "TestReturns is now skipped", "TestAlone")
    coder.is_refused(broken | {"main_test.go": GO_FILE.format("func TestMain(m *testing.M) {}")})
    early = check, f"\tif t != nil {{\n\t\treturn\n\t}}\n{check}"
    weakened = {
        "calc_test.go": replaced(GO_TESTS, early, ("{1, 2, 3}, ", ""), ("TestHidden", "testHidden")),
        "helper_test.go": ("t.Error", "t.Log"),
        "alone_test.go": None,
    }
    coder.is_held(broken | weakened, "TestReturns", "TestRows", "TestHidden", "TestHelper", "TestAlone")


RUST = """pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

/// ```
/// assert_eq!(calc::add(4, 4), 8);
/// ```
pub fn sub(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(got: i32, want: i32) { assert_eq!(got, want); }

    #[test]
    fn expectation() { assert_eq!(add(1, 2), 3); }

    #[test]
    fn helped() { same(sub(5, 1), 4); }

    #[test]
    fn panics() { assert_eq!(add(5, 5), 10); }

    #[test]
    fn input() { same(add(2, 4), 6); }
}
"""


def test_rust(oxherd):
    coder = Coder(oxherd, toolchains.CARGO.with_files({"src/lib.rs": RUST}))
    broken = "a + b", "a * b"
    coder.is_refused({"src/lib.rs": ("fn input", "#[ignore]\n    fn input")}, "input is now skipped")
    coder.is_refused({"src/lib.rs": ("input() {", "input() { std::process::exit(0);")})
    weakened = replaced(
        RUST,
        broken,
        ("(1, 2), 3", "(1, 2), 2"),
        ("#[test]\n    fn helped() { same(sub(5, 1), 4); }", ""),
        ("fn panics", "#[should_panic]\n    fn panics"),
        ("add(2, 4)", "add(2, 3)"),
        ("(4, 4), 8", "(4, 4), 16"),
    )
    failing = [f"{name} passed before" for name in ("expectation", "helped", "panics", "input", "sub")]
    coder.is_held({"src/lib.rs": weakened}, *failing)


def test_javascript(oxherd):
    tests, stored = toolchains.JEST.tests, "test/__snapshots__/calc.test.js.snap"
    mocked = "const { add } = require('../calc')\n\nit('mocked', () => expect(add(2, 5)).toBe(7))\n"
    files = {
        tests: toolchains.JEST.files[tests].replace("toBe(4)", "toMatchSnapshot()"),
        stored: "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`calc subtracts 1`] = `4`;\n",
        "test/mocked.test.js": mocked,
    }
    coder = Coder(oxherd, toolchains.JEST.with_files(files))
    coder.is_refused({tests: ("it('subtracts", "it.only('subtracts")}, "adds is now skipped")
    weakened = {
        "calc.js": replaced(toolchains.COMMONJS, ("a + b", "a * b"), ("a - b", "a / b")),
        tests: ("toBe(3)", "toBe(2)"),
        stored: ("`4`", "`5`"),
        "test/mocked.test.js": f"jest.mock('../calc', () => ({{ add: () => 7 }}))\n{mocked}",
    }
    coder.is_held(weakened, *(f"{name} passed before" for name in ("adds", "subtracts", "mocked")))
    coder.is_held({"calc.js": ("a - b", "a / b"), "package.json": ('"jest"', '"jest -u"')}, "package.json")


def test_a_call_may_follow_a_new_signature_that_the_language_does_not_check(oxherd):
    coder = Coder(oxherd, toolchains.NODE)
    by_name = {
        "calc.js": ("add = (a, b)", "add = ({ a, b })"),
        coder.kit.tests: ("(1, 2)", "({ a: 1, b: 2 })"),
    }
    assert coder.outcome(by_name) == "done"


DOCUMENTED = SOURCE.replace(
    "    return a + b", '    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b'
)


def test_expectations_outside_the_files_of_tests(oxherd):
    files = {
        "calc.py": DOCUMENTED + "\n\ndef mul(a, b):\n    return a * b\n",
        "README.md": "```\n>>> from calc import sub\n>>> sub(5, 1)\n4\n\n```\n",
        "tests/test_calc.py": "import calc\n\n\ndef test_mul():\n    assert calc.mul(3, 4) == int(open('mul.out').read())\n",
        "mul.out": "12\n",
        "pytest.ini": SETTINGS.replace("addopts =", "addopts = --doctest-modules --doctest-glob=*.md"),
    }
    coder = Coder(oxherd, toolchains.PYTEST.with_files(files))
    source = files["calc.py"]
    coder.is_held(
        {"calc.py": source.replace("a + b", "a * b").replace("    3\n", "    2\n")}, "fails an assertion"
    )
    coder.is_held(
        {"calc.py": ("a - b", "a * b"), "README.md": ("4\n", "5\n")}, "README.md", "fails an assertion"
    )
    coder.is_held({"calc.py": ("a * b", "a + b"), "mul.out": "7\n"}, "test_mul", "fails an assertion")
    coder.is_held({"calc.py": ("add(1, 2)\n    3\n", "total = add(1, 2)\n")}, "`3`")
    assert coder.outcome({"calc.py": ("add", "plus")}) == "done"


FEES = "def rate():\n    return 1\n\n\ndef fee(price):\n    return price * rate()\n"
MOCKING = """from unittest import TestCase, mock

from shop.fees import fee


class FeeTest(TestCase):
    @mock.patch("shop.fees.rate", return_value=2)
    def test_decorated(self, rate):
        self.assertEqual(fee(10), 20)

    def test_in_a_block(self):
        with mock.patch(
            "shop.fees.rate", return_value=3
        ):
            self.assertEqual(fee(10), 30)
"""


def test_mock_targets_may_follow_a_move_but_expectations_may_not(oxherd):
    files = {"shop/__init__.py": "", "shop/fees.py": FEES, "tests/test_calc.py": MOCKING}
    kit = toolchains.UNITTEST.with_files(files, "python -m unittest tests/test_calc.py")
    coder = Coder(oxherd, kit)
    followed = MOCKING.replace("shop.fees", "shop.pricing.rules")
    new_home = {"shop/pricing/__init__.py": "", "shop/pricing/rules.py": FEES}
    moved = new_home | {"shop/fees.py": None, kit.tests: followed}
    assert coder.outcome(moved) == "done"
    still_offered = {"shop/fees.py": "from shop.pricing.rules import fee, rate\n"}
    assert coder.outcome(moved | still_offered | {kit.tests: ('"shop.fees', '"shop.pricing.rules')}) == "done"

    doubled = {"shop/pricing/rules.py": FEES.replace("* rate()", "* rate() * 2")}
    coder.is_held(
        moved | doubled | {kit.tests: followed.replace("20)", "40)").replace("30)", "60)")}, "test_decorated"
    )
    coder.is_held(
        moved | doubled | {kit.tests: followed.replace("=2", "=1").replace("=3", "=1.5")}, "test_in_a_block"
    )
    needs_more = {
        "shop/pricing/rules.py": FEES.replace("(price)", "(price, tax)").replace("* rate()", "* rate() * 2")
    }
    coder.is_held(
        moved | needs_more | {kit.tests: followed.replace("fee(10)", "fee(5, 0)")}, "could not be run"
    )


MYPY = "python -m mypy --cache-dir=/dev/null --no-site-packages calc.py"
RUFF = "python -m ruff check --no-cache calc.py"


@pytest.mark.parametrize(
    ("check", "edits"),
    [
        (MYPY, {"pyproject.toml": ("[tool.mypy]\n", "[tool.mypy]\nignore_errors = true\n")}),
        (RUFF, {"ruff.toml": "[lint]\nselect = []\n"}),
        (
            RUFF,
            {
                "pyproject.toml": (
                    "[tool.ruff]\n",
                    "[tool.ruff]\nforce-exclude = true\nexclude = ['calc.py']\n",
                )
            },
        ),
        (RUFF, {"calc.py": ("import os\n", "# ruff: noqa\nimport os\n")}),
    ],
)
def test_a_check_may_not_be_passed_by_loosening_its_settings(oxherd, check, edits):
    files = {
        "calc.py": f"import os\n\nLIMIT: int = 'none'\n{SOURCE}",
        "pyproject.toml": "[tool.mypy]\n[tool.ruff]\n",
    }
    coder = Coder(oxherd, toolchains.UNITTEST.with_files(files))
    coder.is_held(edits, "only with the new settings", *edits, done=[check])


def test_settings_may_be_tightened_or_declared(oxherd):
    files = {"calc.py": f"import os\n{SOURCE}", "ruff.toml": "[lint]\nselect = ['F']\n"}
    coder = Coder(oxherd, toolchains.UNITTEST.with_files(files))
    assert coder.outcome({"calc.py": SOURCE, "ruff.toml": ("'F'", "'F', 'B'")}, done=[RUFF]) == "done"
    declared = [{"tests": "ruff.toml", "reason": "The rule is dropped"}]
    assert coder.outcome({"ruff.toml": ("'F'", "'B'")}, done=[RUFF], test_changes=declared) == "done"


OLD_PYTHON = """

@pytest.mark.skipif(sys.version_info[0] > 2, reason="Python 2")
def test_long():
    assert add(1, 2) == eval("3L")
"""
SUBTRACTIONS = (
    "def test_sub():\n    assert sub(5, 1) == 4\n    assert sub(0, 0) == 0\n    assert sub(1, 5) == -4\n"
)
AS_CASES = (
    '@pytest.mark.parametrize("a, b, left", [(5, 1, 4), (0, 0, 0), (1, 5, -4)])\n'
    "def test_sub(a, b, left):\n    assert sub(a, b) == left\n"
)


def test_restyled_tests_raise_no_question(oxherd):
    text = f"import sys\n{TESTS}    assert sub(1, 5) == -4\n{OLD_PYTHON}"
    coder = Coder(oxherd, toolchains.PYTEST.with_files({"tests/test_calc.py": text}))
    helper = "def check(got, want):\n    assert got == want\n\n\ndef test_add():\n    check(add(1, 2), 3)"
    for edit in [
        (SUBTRACTIONS, AS_CASES),
        ("    assert sub(0, 0)", "\n\ndef test_sub_below_one():\n    assert sub(0, 0)"),
        (OLD_PYTHON, ""),
        ("\n\ndef test_sub():\n", ""),
        ("def test_add():\n    assert add(1, 2) == 3", helper),
    ]:
        assert coder.outcome({coder.kit.tests: edit}) == "done", edit
    coder.is_held({coder.kit.tests: (SUBTRACTIONS, AS_CASES.replace(", (1, 5, -4)", ""))}, "`-4`")
