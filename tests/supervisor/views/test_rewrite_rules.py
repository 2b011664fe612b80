"""Like edits with different operands share a group, and a slip among them never does."""

import random
from collections import Counter

import pytest

from core.account import Account
from core.examination import Examination
from supervisor.cli.diffs import show_groups
from supervisor.views.review.grouping import grouped
from supervisor.views.review.places import title_of
from supervisor.views.review.shapes import shape_of
from supervisor.views.review.tokens import syntax_of
from tests.supervisor.views.test_grouping import diff_of

OPERANDS = ["total#", "cart.items[#]", "fee(cart, #)", "-#", "[#, (1, 2)]", "get(#).name", "f(key=#, g=h(1))"]
# The old code, its right rewrite, and slips. A, B and C are operands, and ~ is where a line may be wrapped.
REWRITES = [
    ("self.assertEqual(~A, ~B)", "assert A == B", ["assert B == A", "assert A != B", "assert A", "assert A == 0"]),
    ("self.assertFalse(~A)", "assert not A", ["assert A", "assert not B", "assert not A.ok"]),
    (
        "self.assertRaises(~A, ~run, ~B, ~C)",
        "with raises(A):\n    run(~B, ~C)",
        ["with raises(A):\n    run(C, B)", "with raises(A):\n    run(B)", "with raises(A):\nrun(B, C)"],
    ),
    ("add(~A, ~B, ~C)", "add(~C, ~A, ~B)", ["add(B, C, A)", "add(C, B, A)", "add(C, A)", "add(C, A, B, B)"]),
    (
        "log(~'{} of {:>4}'.format(~A, ~B))",
        "log(~f'{A} of {B:>4}')",
        ["log(f'{B} of {A:>4}')", "log(f'{A} of {B:<4}')", "log(f'{A} of  {B:>4}')", "log('{A} of {B:>4}')"],
    ),
    ("log('%r: %.2f' % (~A, ~B))", "log(f'{A!r}: {B:.2f}')", ["log(f'{A}: {B:.2f}')", "log(f'{A!r}: {B:.3f}')"]),
]  # fmt: skip


def written(chance, code, operands):
    wrap = chance.choice(["", "\n        "])
    code = code.replace(" ~", wrap or " ").replace("~", wrap)
    return "".join(operands.get(character, character) for character in code)


def some_operands(chance):
    return {name: chance.choice(OPERANDS).replace("#", str(chance.randrange(10**6))) for name in "ABC"}


def groups_of(files):
    return [group for section in grouped(files, Account(), Examination()) for group in section.groups]


def shape(old, new, path="a.py"):
    return shape_of(old.split("\n"), new.split("\n"), syntax=syntax_of(path))


def test_a_thousand_rewrites_make_one_group_for_each_rule_and_no_slip_is_in_one(tmp_path):
    chance, old, new, slipped = random.Random(1), [], [], set()
    cases = [(before, slip, True) for before, _, slips in REWRITES for slip in slips]
    cases += [(*chance.choice(REWRITES)[:2], False) for _ in range(1000)]
    chance.shuffle(cases)
    for number, (before, behind, is_slip) in enumerate(cases):
        operands = some_operands(chance)
        if chance.random() < 0.3:
            old.append(f"step_{number}()")
            new.append(old[-1])
        lines = written(chance, before, operands).split("\n")
        if is_slip:
            slipped |= set(range(len(old) + 1, len(old) + len(lines) + 1))
        old += lines
        new += written(chance, behind, operands).split("\n")
    groups = groups_of(diff_of(tmp_path, *({"a.py": "\n".join([*side, ""])} for side in (old, new))))
    usual = [group for group in groups if group.shape and len(group.edits) > 100]
    assert len(usual) == len(REWRITES)
    carried = {line.old for group in usual for edit in group.edits for line in edit.removed}
    assert carried.isdisjoint(slipped)
    assert sum(len(group.edits) for group in usual) > 990


def test_a_change_to_any_one_token_of_a_rewrite_changes_its_shape():
    chance, pattern = random.Random(2), syntax_of("a.txt").pattern
    for _ in range(1000):
        operands = some_operands(chance)
        old, new = (written(chance, code, operands) for code in chance.choice(REWRITES)[:2])
        tokens = pattern.findall(new.replace("'", "\0"))  # so that strings are changed within, too
        at = chance.choice([index for index, token in enumerate(tokens) if token.strip()])
        tokens[at] = chance.choice(
            ["", "other", f"not {tokens[at]}", f"{tokens[at]} + 1", f"{tokens[at]}, 7"]
        )
        assert shape(old, "".join(tokens).replace("\0", "'")) != shape(old, new)


def test_each_changed_line_is_in_one_group_however_the_brackets_fall(tmp_path):
    chance = random.Random(3)
    scraps = "f(|a,|b)|)|[|],|{|if a {|}||'{}'|.format(a)|f'{a}'|'|# (|x \\".split("|")  # noqa: SIM905

    def line():
        return " " * chance.choice([0, 4]) + "".join(chance.choices(scraps, k=chance.randrange(1, 3))) + "\n"

    old = {
        f"{n}.{kind}": [line() for _ in range(40)] for n in range(15) for kind in ("py", "js", "rs", "txt")
    }
    new = {
        path: [
            chance.choice(["", line(), line() + line()]) if chance.random() < 0.3 else each for each in lines
        ]
        for path, lines in old.items()
    }
    files = diff_of(
        tmp_path, *({path: "".join(lines) for path, lines in side.items()} for side in (old, new))
    )
    changed = [
        (file, each) for file in files for hunk in file.hunks for each in hunk.lines if each.sign != " "
    ]
    assert Counter(changed) == Counter(
        (edit.source if edit.source and each.sign == "-" else edit.file, each)
        for group in groups_of(files)
        for edit in group.edits
        for each in edit.lines
    )


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", 'same(\n    f("x"),\n    [1, 2],\n)', "assert f('x') == [1, 2]", "`same($1, $2)` → `assert $1 == $2`"),
        ("a.py", "true(a or b)", "assert a or b", "`true($1)` → `assert $1`"),
        ("a.py", "same(a or b, c)", "assert a or b == c", "`same($1 or $2, $3)` → `assert $1 or $2 == $3`"),
        ("a.py", "x = 2 * add(a, b)", "x = 2 * a + b", "`$1 * add($2, $3)` → `$1 * $2 + $3`"),
        ("a.py", "@meta(M)\nclass A(B):", "class A(B, metaclass=M):",
         "`@meta($1)\\nclass $2($3)` → `class $2($3, metaclass=$1)`"),
        ("a.py", "x = (\n    a,\n)", "x = (a)", "drop `,`"),
        ("a.py", "f(a,\n  b)", "f(\n    a,\n    b,\n)", "the same code, laid out anew"),
        ("a.py", "'{n.a}'.format(n=b)", "f'{b.a}'", "`.format()` → an f-string with the same text and values"),
        ("a.js", "t.equal(a.b, {\n  c: 1,\n})", "expect(a.b).toBe({ c: 1 })", "`t.equal($1, $2)` → `expect($1).toBe($2)`"),
        ("a.go", "func f(a interface{}, b interface{})", "func f(a any, b any)", "`interface{}` → `any`"),
        ("a.rs", 'say!("{} {:?}", a, b.c)', 'say!("{a} {:?}", b.c)',
         "format arguments → fields in the string with the same text and values"),
    ],
)  # fmt: skip
def test_a_rule_spells_out_all_but_what_is_carried_over(path, old, new, expected):
    assert shape(old, new, path) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("'{}'.format(a, b())", "f'{a}'"),
        ("'{0}{0}'.format(pop())", "f'{pop()}{pop()}'"),
        ("'{0[k]}'.format(a)", "f'{a[k]}'"),
        ("'{0.x}'.format(a + b)", "f'{a + b.x}'"),
        ("'%d' % a", "f'{a}'"),
        ("'%5s' % a", "f'{a:5s}'"),
        ("'{b} %s' % a", "f'{b} {a}'"),
        (r"r'\n{}'.format(a)", r"f'\n{a}'"),
    ],
)
def test_an_f_string_that_may_give_other_text_is_not_called_the_same(old, new):
    assert "the same" not in shape(old, new)


def test_names_that_change_together_are_one_group_but_for_a_line_that_keeps_one(tmp_path):
    calls = ["has(a#)", "has(a#, i=1)", "has(a#, t=1)", "has(a#, t=1, i=2)"] * 3
    old = "".join(call.replace("#", str(n)) + "\n" for n, call in enumerate(calls))
    new = old.replace("has", "matches").replace("i=", "kinds=").replace("t=", "type=")
    files = diff_of(tmp_path, {"a.py": old + "has(z, i=1)\n"}, {"a.py": new + "matches(z, i=1)\n"})
    assert [title_of(group) for group in groups_of(files)] == [
        "a.py:13",
        "`has` → `matches`, `i` → `kinds`, `t` → `type`: 12 times in 1 file",
    ]


def test_removed_imports_join_their_likes_and_a_removed_branch_stays_whole(tmp_path, capsys):
    kept = "".join(f"RATE_{n} = {n}\n" for n in range(9))
    old = {"a.py": f"import six\n{kept}", "b.py": f"import old\nimport six\n{kept}if PY2:\n    import six\n"}
    show_groups(grouped(diff_of(tmp_path, old, dict.fromkeys(old, kept)), Account(), Examination()), [])
    assert capsys.readouterr().out.splitlines() == [
        "== Edits unlike the others",
        "@@ b.py:1",
        "-import old",
        "@@ b.py:12",
        " RATE_8 = 8",
        "-if PY2:",
        "-    import six",
        "== Repeated edits, moves, and code proved the same",
        "@@ remove `import six`: 2 times in 2 files",
        "  at a.py:1 b.py:1",
    ]


def test_many_places_in_one_file_are_wrapped_and_all_listed(tmp_path, capsys):
    old = "".join(f"get({n})\n" for n in range(100))
    files = diff_of(tmp_path, {"a.py": old}, {"a.py": old.replace("get", "fetch")})
    show_groups(grouped(files, Account(), Examination()), [])
    places = capsys.readouterr().out.splitlines()[4:]
    assert max(map(len, places)) <= 120
    assert "".join(map(str.strip, places)) == "at a.py:" + ",".join(str(n + 1) for n in range(100))


def test_an_empty_diff_says_so(capsys):
    show_groups([], [])
    assert capsys.readouterr().out == "No changes.\n"
