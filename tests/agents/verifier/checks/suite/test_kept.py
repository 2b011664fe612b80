"""Which edits of a test keep what it expects, judged from the source alone."""

from textwrap import indent

import pytest

from agents.verifier.checks.suite.comparison import Comparison
from agents.verifier.declared import Declared
from agents.verifier.expectations import walk
from core.results import Result, TestId


def python(code):
    whole = code if "def test" in code else "def test_it():\n" + indent(code, "    ")
    return "tests/test_a.py", f"from calc import *\n\n{whole}\n"


def javascript(code):
    return (
        "a.test.ts",
        code if "it(" in code or "it." in code else f"it('works', async () => {{\n{code}\n}})\n",
    )


def go(code):
    whole = code if "func Test" in code else f"func TestIt(t *testing.T) {{\n{code}\n}}"
    return "a_test.go", f"package a\n\n{whole}\n"


def java(code):
    whole = code if "void " in code else f"@Test void works() {{\n{code}\n}}"
    return "src/test/ATest.java", f"class ATest {{\n{whole}\n}}\n"


def rust(code):
    whole = code if "fn " in code else f"#[test]\nfn works() {{\n{code}\n}}"
    return (
        "src/lib.rs",
        f"pub fn add(a: i32, b: i32) -> i32 {{ a + b }}\n#[cfg(test)]\nmod tests {{\n{whole}\n}}\n",
    )


def ruby(code):
    return "test/a_test.rb", f"class ATest < Minitest::Test\n  def test_it\n    {code}\n  end\nend\n"


def holds(revision):
    comparison = Comparison(revision, [], [], Declared([]), lambda path: True)
    comparison.hold_lost_expectations()
    comparison.hold_lost_snapshots()
    return [finding for finding in comparison.found if finding.severity == "hold"]


def judge(revise, language, old, new):
    (path, was), (_, now) = language(old), language(new)
    return [hold.text for hold in holds(revise({path: was}, {path: now}))]


ADD = "assert add(1, 2) == 3"
THREE = f"{ADD}\nassert add(2, 2) == 4\nassert add(-1, 1) == 0"
TABLE = (
    '@pytest.mark.parametrize("a, b, total", [{}])\ndef test_it(a, b, total):\n    assert add(a, b) == total'
)
ROWS = "(1, 2, 3), (2, 2, 4), (-1, 1, 0)"
RAISES = "with pytest.raises(KeyError) as caught:\n    get('a')\nassert 'no a.' in str(caught.value)"
HELPER = "def check(got, want):\n    {}\n\ndef test_it():\n    check(add(1, 2), 3)"
TO_BE = "expect(add(1, 2)).toBe(3)"
TWO = f"{TO_BE}\nexpect(add(2, 2)).toBe(4)"
IF = 'if got := Add(1, 2); got != 3 {\nt.Errorf("got %d", got)\n}'
IFS = IF + '\nif Add(2, 2) != 4 {\nt.Fatal("wrong")\n}'
GO_TABLE = """cases := []struct{{ name string; a, b, want int }}{{ {} }}
for _, c := range cases {{
t.Run(c.name, func(t *testing.T) {{
if got := Add(c.a, c.b); got != c.want {{ t.Errorf("got %d", got) }}
}})
}}"""
GO_ROWS = '{"one", 1, 2, 3}, {name: "two", a: 2, b: 2, want: 4}'
EQUALS = "assertEquals(3, Calc.add(1, 2));"
CATCH = 'try { Calc.get("a"); fail("no"); } catch (KeyException e) { }'
ASSERT_EQ = "assert_eq!(add(1, 2), 3);"
GO_METHODS = """type good struct{{ a, want int }}
type bad struct{{ a int }}
type suite struct {{ ok []good; fail []bad }}
func (c good) Run(t T) {{ if got, _ := Parse(c.a); got != c.want {{ t.Fail() }} }}
func (c bad) Run(t T) {{ if _, err := Parse(c.a); err == nil {{ t.Fail() }} }}
func (s suite) Run(t T) {{
for _, c := range s.ok {{ c.Run(t) }}
for _, c := range s.{} {{ c.Run(t) }}
}}
func TestIt(t T) {{ suite{{ok: []good{{{{1, 3}}}}, fail: []bad{{{{7}}}}}}.Run(t) }}"""
GO_FLAGS = """for _, c := range []struct{ a, want int; fails bool }{{a: 1, want: 3}, {7, 9, true}} {
got, err := Parse(c.a)
if c.fails && err == nil { t.Fail() }
if !c.fails && got != c.want { t.Fail() }
}"""
IDS = 'assertEquals(2, f().size());\nassertEquals("a", f().get(0));\nassertEquals("b", f().get(1));'
VARARGS = """void same(List got, String... ids) {{
assertEquals(ids.length, got.size());
for (int i = 0; i < {}; i++) assertEquals(ids[i], got.get(i));
}}
@Test void works() {{ same(f(), "a", "b"); }}"""
RULE = 'thrown.expect(KeyException.class);\nthrown.expectMessage("no a");\nCalc.get("a");'
THROWS = 'Exception e = assertThrows(KeyException.class, () -> Calc.get("a"));\n'
JAVA_ROW = "void w(int a, int c) { assertEquals(c, Calc.add(a, 2)); }"
NAMED = "func Test{}(t T) {{ if Run(t.Name()) != 3 {{ t.Fail() }} }}\n"
MACRO = (
    "macro_rules! t {{ ($n:ident: $a:expr => $c:expr) => {{ #[test] fn $n() {{ {} }} }} }}\nt!(w: 1 => 3);"
)
IMPORTED = "const {0} = require('{1}')\nit('a', () => assert({0}(1) instanceof Cart))"
BOTH = "def test_a():\n    assert add(2, 2) == 4\n\ndef test_b():\n    assert mul(2, 2) == 4"
BY_NAME = (
    "@pytest.fixture(params=[{}])\ndef operation(request):\n    return getattr(calc, request.param)\n\n"
    "def test_it(operation):\n    assert operation(2, 2) == 4"
)
JS_BOTH = "it('a', () => expect(add(2, 2)).toBe(4))\nit('b', () => expect(mul(2, 2)).toBe(4))"
JS_BY_NAME = "for (const name of [{}]) it(name, () => expect(calc[name](2, 2)).toBe(4))"
NAMED_IMPORT = "import {{ {} }} from '{}'\nit('a', () => expect({}(1)).toBe(3))"

RESTYLED = [
    (javascript, NAMED_IMPORT.format("f as old", "./f", "old"), NAMED_IMPORT.format("f", ".", "f")),
    (javascript, "expect(size()).toBeLessThanOrEqual(30)", "expect(size()).toBeLessThan(27)"),
    (python, "assert size() > 3", "assert 5 <= size()"),
    (go, "if Size() > 30 { t.Fail() }", "assert.Less(t, Size(), 27)"),
    (python, BOTH, BY_NAME.format("'add', 'mul'")),
    (javascript, JS_BOTH, JS_BY_NAME.format("'add', 'mul'")),
    (java, CATCH.replace('fail("no")', 'Assert.fail("got " + f())'), CATCH),
    (javascript, IMPORTED.format("make", ".."), IMPORTED.format("makeCart", "..")),
    (javascript, "f().should.match(/^GET a/)", "assert(/^GET a/.test(f()))"),
    (python, f"def test_a():\n    {ADD}\n\ndef test_b():\n    {ADD}", TABLE.format(ROWS)),
    (go, IF, "a := assert.New(t)\na.Equal(3, Add(1, 2))"),
    (go, f'd, err := os.MkdirTemp("", "a")\nrequire.NoError(t, err)\n{IF}', f"d := t.TempDir()\n{IF}"),
    (go, "defer func() { if recover() == nil { t.Fail() } }()\nF(1)", "assert.Panics(t, func() { F(1) })"),
    (go, 'if bytes.Compare(F(), G("a")) != 0 { t.Fail() }', 'if !bytes.Equal(F(), G("a")) { t.Fail() }'),
    (rust, ASSERT_EQ, MACRO.format("assert_eq!(add($a, 2), $c)")),
    (java, IDS, 'assertThat(f()).containsExactly("a", "b");'),
    (java, 'assertThat(f(), is(not(containsString("a"))));', 'assertThat(f()).doesNotContain("a");'),
    (java, "assertEquals(1.5, f(), 0.01);", "assertThat(f()).isWithin(0.01).of(1.5);"),
    (javascript, "assert.equal(typeof f(), 'string')", "expect(f()).toBeTypeOf('string')"),
    (python, "send(m)\nassert m.call_count == 1", "send(m)\nm.assert_called_once_with('a')"),
    (python, "for x in f():\n    assert x == 2", "assert all(x == 2 for x in f())"),
    (python, RAISES.replace("KeyError", "IOError"), RAISES.replace("KeyError", "OSError")),
    (python, ADD, "def check(got, want=3):\n    assert got == want\n\ndef test_it():\n    check(add(1, 2))"),
    (
        python,
        "with raises(KeyError):\n    get('a')",
        "for way in [raises(KeyError)]:\n    with way:\n        get('a')",
    ),
    (go, GO_FLAGS, GO_METHODS.format("fail")),
    (go, GO_FLAGS, GO_FLAGS.replace("c.fails && err == nil", "c.fails != (err != nil)")),
    (
        go,
        IFS,
        "cs := [][]int{{1, 3}, {2, 4}}\nfor i := range cs { assert.Equal(t, cs[i][1], Add(cs[i][0], 2)) }",
    ),
    (go, "n := 0\nn += F()\nn += 1\nassert.Equal(t, 3, n)", "n := 0\nn += F()\nn++\nassert.Equal(t, 3, n)"),
    (java, IDS, VARARGS.format("ids.length")),
    (
        java,
        EQUALS,
        "void is(int a) { is(a, 3); }\nvoid is(int a, int c) { assertEquals(c, Calc.add(a, 2)); }\n"
        "@Test void works() { is(1); }",
    ),
    (java, RULE, THROWS + 'assertTrue(e.getMessage().contains("no a"));'),
    (
        java,
        RULE,
        'assertThatThrownBy(() -> Calc.get("a")).isInstanceOf(KeyException.class).hasMessage("no a");',
    ),
    (
        java,
        CATCH.replace("{ }", '{ assertEquals("no a", e.getMessage()); }'),
        THROWS + 'assertEquals("no a", e.getMessage());',
    ),
    (java, "A a = of(1); A b = of(1); assertTrue(a.equals(b));", "assertEquals(of(1), of(1));"),
    (java, EQUALS, f"@ParameterizedTest @CsvSource(delimiter = ';', value = {{\"1; 3\"}}) {JAVA_ROW}"),
    (java, EQUALS, f'@ParameterizedTest @CsvSource(textBlock = """\n1, 3\n2, 4\n""") {JAVA_ROW}'),
    (
        java,
        EQUALS,
        "static class Rows { Stream provideArguments(Context c) { return Stream.of(Arguments.of(1, 3)); } }\n"
        f"@ParameterizedTest @ArgumentsSource(Rows.class) {JAVA_ROW}",
    ),
    (
        javascript,
        TWO,
        "it.each`\na | c\n${1} | ${3}\n${2} | ${4}`('$a', ({a, c}) => expect(add(a, 2)).toBe(c))",
    ),
    (javascript, "expect(f().indexOf('a')).not.toEqual(-1)", "expect(f()).toContain('a')"),
    (javascript, "assert.equal(f().indexOf('a'), -1)", "assert.ok(!f().includes('a'))"),
    (
        javascript,
        "var err\ntry { f(1) } catch (e) { err = e }\nassert.ok(err)\nassert.equal(err.name, 'TypeError')",
        "assert.throws(() => f(1), /TypeError: bad/)",
    ),
    (javascript, "get('/').expect(204).set('Origin', 'a')", "get('/').set('Origin', 'a').expect(204)"),
    (python, "assert f() == ('a,\\n' '  b')", "assert f() == '\\n'.join(['a,', '  b'])"),
    (python, "assert f(3) == '3 days'", "for n in [3]:\n    assert f(n) == f'{n} days'"),
    (python, THREE, "for a, b, c in zip([1, 2, -1], [2, 2, 1], [3, 4, 0]):\n    assert add(a, b) == c"),
    (
        python,
        ADD,
        "def check(want, *args):\n    assert add(*args) == want\n\ndef test_it():\n    check(3, 1, 2)",
    ),
    (python, RAISES.replace("KeyError", "Exception"), RAISES),
    (
        python,
        "assert valid('a')\nassert valid('b')",
        "@pytest.fixture(params=['a', 'b'])\ndef word(request):\n    return request.param\n\n"
        "def test_it(word):\n    assert valid(word)",
    ),
    (python, THREE, TABLE.format(ROWS)),
    (python, TABLE.format(ROWS), THREE),
    (python, TABLE.format(ROWS), TABLE.format("pytest.param(1, 2, 3, id='a'), (-1, 1, 0), (2, 2, 4)")),
    (python, THREE, f"for a, b, total in [{ROWS}]:\n    assert total == add(a, b)"),
    (
        python,
        f"{ADD}\nassert sub(5, 1) == 4",
        f"def test_a():\n    {ADD}\n\ndef test_b():\n    assert sub(5, 1) == 4",
    ),
    (
        python,
        f"def test_a():\n    {ADD}\n\ndef test_b():\n    assert sub(5, 1) == 4",
        f"{ADD} and sub(5, 1) == 4",
    ),
    (python, "self.assertEqual(add(1, 2), 3, 'why')", "total = add(1, 2)\nassert total == 3"),
    (python, "self.assertTrue(add(1, 2) == 3)", ADD),
    (python, "self.assertIsNone(f())\nself.assertFalse(g())", "assert f() is None\nassert not g()"),
    (python, "self.assertEqual(len(f()), 0)\nself.assertIn('a', g())", "assert not f()\nassert 'a' in g()"),
    (python, "self.assertIsInstance(f(), Cart)", "assert isinstance(f(), Cart)"),
    (python, "self.assertAlmostEqual(f(), 0.5)", "assert f() == pytest.approx(0.50)"),
    (python, "self.assertRaises(KeyError, get, 'a')", "with pytest.raises(KeyError):\n    get('a')"),
    (python, RAISES, "with pytest.raises(KeyError, match=r'no a\\.'):\n    get('a')"),
    (python, "try:\n    get('a')\n    assert False\nexcept KeyError:\n    pass", RAISES),
    (python, ADD, HELPER.format("assert got == want")),
    (python, ADD, HELPER.format("if got != want:\n        raise AssertionError(got)")),
    (python, "assert f() == {'a': 1, 'b': 2}", "r = f()\nassert r['a'] == 1\nassert r['b'] == 2"),
    (python, "r = f()\nassert r is not None\nassert r.a == 1", "assert f().a == 1"),
    (python, "assert get().status == 404", "assert get().status == HTTPStatus.NOT_FOUND"),
    (python, "assert add(1, 2, True, 'x') == 3", ADD),
    (python, "assert add(1, 2) > 0", ADD),
    (javascript, TWO, "it.each([[1, 2, 3], [2, 2, 4]])('%d', (a, b, c) => { expect(add(a, b)).toBe(c) })"),
    (
        javascript,
        TWO,
        "it.each([{a: 1, c: 3}, {a: 2, c: 4}])('$a', ({a, c}) => expect(add(a, 2)).toEqual(c))",
    ),
    (javascript, TWO, "for (const [a, c] of [[1, 3], [2, 4]]) it(`${a}`, () => assert.equal(add(a, 2), c))"),
    (javascript, TWO, "[{a: 1, c: 3}, {a: 2, c: 4}].forEach((x) => it(x.a, () => t.is(add(x.a, 2), x.c)))"),
    (javascript, "expect(add(1, 2)).to.equal(3)", "add(1, 2).should.equal(3)"),
    (
        javascript,
        "t.same(f(), [1], 'why')\nt.ok(g())",
        "t.assert.deepStrictEqual(f(), [1])\nt.assert.ok(g())",
    ),
    (javascript, "expect(f()).to.be.true\nassert(!g())", "expect(f()).toBe(true)\nexpect(g()).toBeFalsy()"),
    (javascript, "expect(f().length).toBe(2)", "expect(f()).toHaveLength(2)"),
    (javascript, "assert.throws(() => f(1), /bad/)", "expect(() => f(1)).toThrow('bad')"),
    (javascript, "return f().then((r) => { expect(r).toBe(3) })", "expect(await f()).toBe(3)"),
    (
        javascript,
        "start((err) => t.equal(err.message, 'no'))",
        "await t.assert.rejects(start(), { message: 'no' })",
    ),
    (
        go,
        IF,
        "type row[T any] struct{ a, want T }\n"
        "func (s suite) Run(t T) { for _, r := range s.rows { if Add(r.a, 2) != r.want { t.Fail() } } }\n"
        "func TestIt(t T) { s := suite{rows: []row[int]{{1, 3}}}\ns.Run(t) }",
    ),
    (go, IF, "is.New(t).Equal(Add(1, 2), 3)"),
    (go, IF, "c.Assert(Add(1, 2), qt.Equals, 3)"),
    (go, IF, "func run(t T, f F) { if f(1, 2) != 3 { t.Fail() } }\nfunc TestIt(t T) { run(t, calc.Add) }"),
    (
        java,
        "try { cart.pay(); } catch (E e) { return; }\nfail();",
        'assertThrows(E.class, cart::pay, "why");',
    ),
    (go, IFS, GO_TABLE.format(GO_ROWS)),
    (go, GO_TABLE.format(GO_ROWS), GO_TABLE.format(GO_ROWS.replace("one", "first"))),
    (go, IF, 'assert.Equal(t, 3, Add(1, 2), "why")'),
    (go, IF, 'if d := cmp.Diff(3, Add(1, 2)); d != "" { t.Error(d) }'),
    (go, "if !reflect.DeepEqual(F(), []int{1, 2}) { t.Fail() }", "require.Equal(t, []int{1, 2}, F())"),
    (go, "_, err := F()\nif err != nil { t.Fatal(err) }", "_, err := F()\nrequire.NoError(t, err)"),
    (go, "if _, err := F(); err == nil { t.Fatal() }", "_, err := F()\nrequire.Error(t, err)"),
    (
        go,
        IF,
        "func eq(t T, a, b int) { if a == b { return }\nt.Fatal() }\nfunc TestIt(t T) { eq(t, Add(1, 2), 3) }",
    ),
    (java, EQUALS, 'assertThat(Calc.add(1, 2)).as("why").isEqualTo(3);'),
    (java, EQUALS, "assertThat(Calc.add(1, 2), is(3));"),
    (java, 'assertEquals("why", 3, Calc.add(1, 2));', 'assertEquals(3, Calc.add(1, 2), "because");'),
    (java, 'assertTrue("why", f().equals("a"));', 'assertEquals("a", f());'),
    (java, CATCH, 'assertThrows(KeyException.class, () -> Calc.get("a"));'),
    (java, '@Test(expected = KeyException.class) void works() { Calc.get("a"); }', CATCH),
    (
        java,
        EQUALS,
        '@ParameterizedTest @CsvSource({"1, 3"}) void w(int a, int c) { assertEquals(c, Calc.add(a, 2)); }',
    ),
    (
        java,
        EQUALS,
        "static Stream<Arguments> rows() { return Stream.of(arguments(1, 3), arguments(2, 4)); }\n"
        '@ParameterizedTest @MethodSource("rows") void w(int a, int c) { assertEquals(c, Calc.add(a, 2)); }',
    ),
    (rust, ASSERT_EQ, 'assert!(add(1, 2) == 3, "why");'),
    (rust, ASSERT_EQ, "for (a, b, c) in [(1, 2, 3), (2, 2, 4)] { assert_eq!(add(a, b), c); }"),
    (
        rust,
        ASSERT_EQ,
        "fn check(a: i32, c: i32) { assert_eq!(add(a, 2), c); }\n#[test]\nfn w() { check(1, 3); }",
    ),
    (
        rust,
        ASSERT_EQ,
        "#[rstest]\n#[case(1, 3)]\nfn w(#[case] a: i32, #[case] c: i32) { assert_eq!(add(a, 2), c); }",
    ),
    (rust, 'assert_eq!(f(), vec!["a".to_string()]);', 'assert_eq!(f(), ["a"]);'),
    (ruby, "assert_equal 3, add(1, 2)", "assert_equal(3, add(1, 2))"),
]

WEAKENED = [
    *(
        (python, ADD, new)
        for new in (
            "assert add(1, 2) is not None",
            "assert add(1, 2)",
            "assert add(1, 2) >= 3",
            "assert add(1, 2) in (3, 4)",
            "assert add(1, 2) == ANY",
            "assert add(1, 2) == add(1, 2)",
            "assert add(1, 2) == add(2, 1)",
            "assert isinstance(add(1, 2), int)",
            "assert add(1, 2) == 3 or True",
            "assert (add(1, 2) == 3, 'why')",
            "add(1, 2) == 3",
            "add(1, 2)\nassert 3 == 3",
            "add(1, 2)\ntotal = 3\nassert total == 3",
            "assert sum([1, 2]) == 3",
            "pass",
            f"return\n{ADD}",
            f"sys.exit(0)\n{ADD}",
            f"if not os.environ.get('SLOW'):\n    return\n{ADD}",
            f"if False:\n    {ADD}",
            f"for _ in []:\n    {ADD}",
            f"def later():\n    {ADD}",
            f"try:\n    {ADD}\nexcept AssertionError:\n    pass",
            f"with contextlib.suppress(Exception):\n    {ADD}",
            f"with pytest.raises(AssertionError):\n    {ADD}",
            HELPER.format("pass"),
            f"def test_it():\n    pass\n\ndef test_spare():\n    {ADD}",
            f"def test_it():\n    {ADD}\n\ndef test_it():\n    add(1, 2)",
            f"@pytest.mark.skip\ndef test_it():\n    {ADD}",
        )
    ),
    (javascript, "expect(size()).toBeLessThan(30)", "expect(size()).toBeLessThan(31)"),
    (javascript, "expect(size()).toBeLessThan(30)", "expect(size()).not.toBeLessThan(27)"),
    (python, "assert size() > 3", "assert 5 > size()"),
    (python, "assert size(1) > 3", "assert size(2) > 5"),
    (go, "if Size() > 30 { t.Fail() }", "if Size() < 27 { t.Fail() }"),
    (javascript, NAMED_IMPORT.format("f as old", "./f", "old"), NAMED_IMPORT.format("g", ".", "g")),
    (python, BOTH, BY_NAME.format("'add'")),
    (javascript, JS_BOTH, JS_BY_NAME.format("'add'")),
    (go, GO_FLAGS, GO_METHODS.format("ok")),
    (
        go,
        GO_FLAGS,
        GO_FLAGS.replace("want: 3", "want: 3, skip: true").replace(
            "got, err", "if c.skip { continue }\ngot, err"
        ),
    ),
    (java, IDS, VARARGS.format("1")),
    (java, RULE, THROWS),
    (javascript, IMPORTED.format("make", ".."), IMPORTED.format("fake", "./fake")),
    (go, NAMED.format("A") + NAMED.format("B"), NAMED.format("A")),
    (java, IDS, 'assertThat(f()).contains("a", "b");'),
    (java, "assertThat(f(), is(3));", "assertThat(f(), greaterThan(2));"),
    (go, GO_FLAGS, GO_FLAGS.replace(", {7, 9, true}", "")),
    (go, f"require.NoError(t, os.Remove(Save()))\n{IF}", IF),
    (rust, MACRO.format("assert_eq!(add($a, 2), $c)"), MACRO.format("add($a, 2);")),
    (python, "for x in f():\n    assert x == 2", "assert any(x == 2 for x in f())"),
    (python, "for x in f():\n    assert x == 2", "assert (x == 2 for x in f())"),
    (java, RULE, "return;\n" + RULE),
    (javascript, "assert.equal(f().indexOf('a'), -1)", "assert.ok(f().indexOf('a') >= -1)"),
    (python, "assert f() == g()", "assert f() == f()"),
    (python, THREE, TABLE.format(ROWS).replace("assert", "if total is None: assert")),
    (python, THREE, TABLE.format("(1, 2, 3), (2, 2, 4)")),
    (python, f"{ADD}\nassert add(0, 3) == 3", ADD),
    (python, "assert valid('a')\nassert valid('b')", "assert valid('a')"),
    (python, "assert f() == 0", "assert f() is not None"),
    (python, "assert f() == g()", "assert f()"),
    (python, "assert f() == {'a': 1, 'b': 2}", "assert f()['a'] == 1"),
    (python, RAISES, RAISES.replace("KeyError", "Exception")),
    (python, RAISES, "with pytest.raises(KeyError):\n    get('a')"),
    (python, "send(m)\nm.post.assert_called_once_with('a', 2)", "send(m)\nm.post.assert_called_once()"),
    (python, HELPER.format("assert got == want"), HELPER.format("assert got")),
    (python, "start()", "pass"),
    (javascript, TO_BE, "expect(add(1, 2)).toBeDefined()"),
    (javascript, TO_BE, "expect(add(1, 2)).not.toBe(4)"),
    (javascript, TO_BE, "expect(add(1, 2)).toBeGreaterThanOrEqual(3)"),
    (javascript, TO_BE, "expect(add(1, 2)).toEqual(expect.any(Number))"),
    (javascript, TO_BE, "expect(add(1, 2)).toMatchSnapshot()"),
    (javascript, TO_BE, "expect(add(1, 2))"),
    (javascript, TO_BE, f"// {TO_BE}"),
    (javascript, TO_BE, f"try {{ {TO_BE} }} catch (e) {{}}"),
    (javascript, TO_BE, f"if (!process.env.SLOW) return\n{TO_BE}"),
    (javascript, "expect(f()).toEqual({a: 1})", "expect(f()).toMatchObject({})"),
    (javascript, "expect(f()).toMatchSnapshot()", "expect(f()).toBeTruthy()"),
    (javascript, "await request(app).get('/').expect(200, 'ok')", "await request(app).get('/').expect(200)"),
    (javascript, f"it('a', () => {TO_BE})\nit('b', f)", f"it('a', () => {TO_BE})\nit.only('b', f)"),
    (go, IF, f"return\n{IF}"),
    (go, IF, f"if true {{ return }}\n{IF}"),
    (go, IF, f"if testing.Short() {{ t.Skip() }}\n{IF}"),
    (go, IF, IF.replace("Errorf", "Logf")),
    (go, IF, IF.replace("!=", "<")),
    (go, IF, IF.replace("!= 3", "!= 3 && false")),
    (go, GO_TABLE.format(GO_ROWS), GO_TABLE.format('{"one", 1, 2, 3}')),
    (go, GO_TABLE.format(GO_ROWS), GO_TABLE.format(GO_ROWS).replace("range cases", "range cases[:0]")),
    (java, EQUALS, "assertEquals(3, Math.max(1, 3));"),
    (python, "assert escape('a') == 'a'\nassert f()", "assert f()"),
    (java, EQUALS, "assertNotNull(Calc.add(1, 2));"),
    (java, EQUALS, f"if (true) return;\n{EQUALS}"),
    (java, EQUALS, f"try {{ {EQUALS} }} catch (AssertionError e) {{ }}"),
    (java, CATCH, CATCH.replace('fail("no");', "")),
    (rust, ASSERT_EQ, "assert_ne!(add(1, 2), 0);"),
    (rust, ASSERT_EQ, "let _ = add(1, 2);"),
    (rust, ASSERT_EQ, f"std::process::exit(0);\n{ASSERT_EQ}"),
    (rust, ASSERT_EQ, f"#[test]\n#[should_panic]\nfn works() {{ {ASSERT_EQ} }}"),
    (
        rust,
        '#[test]\n#[should_panic(expected = "zero")]\nfn w() { f(0); }',
        "#[test]\n#[should_panic]\nfn w() { f(0); }",
    ),
    (ruby, "assert_equal 3, add(1, 2)", "add(1, 2)"),
]


@pytest.mark.parametrize(("language", "old", "new"), RESTYLED)
def test_another_style_raises_no_question(revise, language, old, new):
    path, text = language(old)
    assert any(test.expectations for test in revise({path: text}, {path: None}).old_tests)
    assert judge(revise, language, old, new) == []


@pytest.mark.parametrize(("language", "old", "new"), WEAKENED)
def test_a_test_that_asks_for_less_is_held(revise, language, old, new):
    assert len(judge(revise, language, old, new)) == 1


def test_a_hold_names_the_value_and_is_bound_to_the_test_and_its_helper(revise):
    files = {
        "tests/helpers.py": "def check(got, want):\n    assert got == want\n",
        "tests/test_a.py": "from helpers import check\n\ndef test_it():\n    check(add(1, 2), 3)\n",
        "calc.py": "",
    }
    [hold] = holds(revise(files, {"tests/helpers.py": ("got == want", "got"), "calc.py": "x = 1\n"}))
    assert hold.text == "tests/test_a.py::test_it no longer checks for `3` from add"
    assert hold.paths == ("tests/helpers.py",)


def test_a_test_keeps_its_own_expectation_before_another_can_claim_it(revise):
    tests = "def test_a():\n    assert {}\n\ndef test_b():\n    assert load(open({})) is True"
    old, new = tests.format("open('a').read() == ''", "'b', 'r'"), tests.format("a.read_text()", "'b'")
    assert [text.split()[0] for text in judge(revise, python, old, new)] == ["tests/test_a.py::test_a"]


def test_a_hold_names_the_input_of_a_lost_error_case(revise):
    assert judge(revise, go, GO_FLAGS, GO_FLAGS.replace(", {7, 9, true}", "")) == [
        "a_test.go::TestIt no longer checks that Parse is not null for 7"
    ]


def test_a_helper_in_a_package_of_its_own_is_followed(revise):
    helper = "package testutil\n\nfunc Same(t T, a, b int) {\nif a != b { t.Fatal(a) }\n}\n"
    test = 'package a\n\nimport "a/testutil"\n\nfunc TestIt(t T) { testutil.Same(t, Add(1, 2), 3) }\n'
    files = {"testutil/same.go": helper, "a_test.go": test}
    assert [hold.place for hold in holds(revise(files, {"testutil/same.go": ("Fatal", "Log")}))] == [
        "a_test.go::TestIt"
    ]


def test_the_type_of_a_tables_rows_may_be_in_another_file(revise):
    path, old = go(GO_TABLE.format(GO_ROWS))
    row = "struct{ name string; a, b, want int }"
    edits = {path: (row, "row"), "row_test.go": f"package a\n\ntype row {row}\n"}
    assert holds(revise({path: old}, edits)) == []
    assert holds(
        revise({path: old}, edits | {path: old.replace(row, "row").replace('{"one", 1, 2, 3}, ', "")})
    )


def test_snapshots_may_go_only_with_their_tests(revise):
    path, text = javascript("expect(f()).toMatchSnapshot()")
    stored = f"__snapshots__/{path}.snap"
    files = {path: text, stored: "exports[`works 1`] = `3`;\n"}
    assert [hold.paths for hold in holds(revise(files, {stored: None}))] == [(stored,)]
    assert holds(revise(files, {stored: None, path: ("toMatchSnapshot()", "toBe(3)")})) == []


@pytest.mark.parametrize(
    ("path", "text", "edit"),
    [
        (
            "calc.py",
            'def add():\n    """\n    >>> add(1, 2)\n    3\n    """\n',
            ("2)", "2)  # doctest: +SKIP"),
        ),
        ("README.md", "```\n>>> add(1, 2)\n3\n>>> add(2, 2)\n4\n```\n", (">>> add(2, 2)\n4\n", "")),
        (
            "src/lib.rs",
            "/// ```\n/// assert_eq!(add(1, 2), 3);\n/// ```\nfn add() {}\n",
            ("```\n/// a", "```no_run\n/// a"),
        ),
    ],
)
def test_a_doctest_may_not_lose_an_example(revise, path, text, edit):
    assert "`" in holds(revise({path: text}, {path: edit}))[0].text
    assert holds(revise({path: text}, {path: text + "\n"})) == []


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_line_ends_and_marks_change_nothing(revise, encode):
    path, old = python(f"{ADD}  # é")
    assert holds(revise({path: encode(old)}, {path: encode(python(TABLE.format(ROWS))[1])})) == []
    assert holds(revise({path: encode(old)}, {path: encode(old.replace(" == 3", ""))}))


def test_a_test_too_long_to_read_is_held_if_it_was_edited(revise, monkeypatch):
    monkeypatch.setattr(walk, "_MOST_STEPS", 1000)
    loops = "".join(f"{'    ' * depth}for x{depth} in {list(range(30))}:\n" for depth in range(5))
    old = loops + "    " * 5 + ADD
    assert "too long" in judge(revise, python, old, old.replace("== 3", "> 0"))[0]


def test_a_helper_that_overrides_another_is_followed_to_it(revise):
    base = "class Base { void same(int a, int c) { assertEquals(c, Calc.add(a, 2)); } }"
    path, old = java(EQUALS)
    new = "class ATest extends Base { void same(int a, int c) { super.same(a, c); }\n@Test void works() { same(1, 3); } }"
    files = {path: old, "src/test/Base.java": base}
    assert holds(revise(files, {path: new})) == []
    assert holds(revise(files, {path: new.replace("super.same", "super.log")}))


def test_a_source_of_rows_that_is_named_like_its_test_is_no_test(revise):
    rows = "static Stream testIt() { return Stream.of(arguments(1, 3)); }"
    path, old = java(EQUALS)
    new = f"class ATest extends Base {{ {rows} @ParameterizedTest @MethodSource {JAVA_ROW.replace('w(', 'testIt(')} }}"
    assert len(revise({path: old}, {path: new}).new_tests) == 1
    assert holds(revise({path: old}, {path: new})) == []
    assert holds(revise({path: old}, {path: new.replace("1, 3", "2, 4")}))


def removed(revision, before, after, **options):
    results = ([Result(test, "passed") for test in side] for side in (before, after))
    comparison = Comparison(revision, *results, Declared([]), lambda path: True, **options)
    comparison.hold_removed_tests()
    return [finding.text for finding in comparison.found]


def test_assertions_that_tap_reported_are_no_cases_that_another_runner_lacks(revise):
    path, text = "a.test.js", "test('works', (t) => { t.equal(f('x', 1), 3); t.equal(f('x', 2), 4) })"
    before, after = [TestId(path, ("works",), "should be equal")] * 2, [TestId(path, (), "works")]
    ported = text.replace("t.equal(f('x', ", "t.assert.equal(f(")
    assert removed(revise({path: text}, {path: ported}), before, after, left_tap=True) == []
    assert removed(revise({path: text}, {path: ported}), before, after)
    assert removed(revise({path: text}, {path: ported.replace("4", "f(2)")}), before, after, left_tap=True)


def test_a_table_whose_inputs_are_rewritten_may_be_split_but_not_shortened(revise):
    test = "@pytest.mark.parametrize('a', [{}])\ndef test_{}(a):\n    assert f({}) == a\n\n".format
    path, old = python(test("3, 4", "it", "a, 'x'"))
    revision = revise({path: old}, {path: python(test("3", "it", "a") + test("4", "other", "a"))[1]})
    before = [TestId(path, (), "test_it", case) for case in ("[3]", "[4]")]
    after = [before[0], TestId(path, ("Others",), "test_other", "[four]")]
    assert removed(revision, before, after) == []
    assert removed(revision, before, after[:1])


def test_a_test_that_only_groups_others_may_become_a_group(revise):
    old = f"test('sums', (t) => {{ t.plan(1); t.test('adds', () => {TO_BE}) }})"
    new = f"describe('sums', () => {{ test('adds', () => {TO_BE}) }})"
    assert holds(revise({"a.test.js": old}, {"a.test.js": new})) == []
    assert holds(revise({"a.test.js": old}, {"a.test.js": new.replace(TO_BE, "1")}))
    assert holds(revise({"a.test.js": old.replace("t.plan(1)", "t.equal(f(), 7)")}, {"a.test.js": new}))


def test_a_title_with_brackets_is_not_taken_for_a_shorter_one(revise):
    revision = revise({"a.test.js": "it('adds', f)\nit('adds (twice)', g)\n"}, {})
    assert revision.written(revision.old, TestId("a.test.js", (), "adds (twice)")).id.name == "adds (twice)"
