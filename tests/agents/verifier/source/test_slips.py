"""Placeholders, lost headers, and what a refactor leaves behind."""

import pytest

LICENCE = "# Copyright 2020 The Shop Authors\n# SPDX-License-Identifier: MIT\n"
LICENSED = {f"m{number}.py": f"{LICENCE}A = {number}\n" for number in range(5)}
FEE = 'def fee(price):\n    """What the bank takes."""\n    return price * 2\n'
OTHERS = "".join(f"def other_{number}():\n    return {number}\n" for number in range(20))
WRITTEN = {
    "fees.py": FEE + OTHERS,
    "a.js": "export const fee = (price) => {\n  return price * 2\n}\n",
    "a.ts": "class Cart {\n  fee(price: number) {\n    return price * 2\n  }\n}\n",
    "a.go": "package a\nfunc Fee(price int) int {\n\treturn price * 2\n}\n",
    "A.java": "class A {\n  int fee(int price) {\n    return price * 2;\n  }\n}\n",
    "a.rs": "fn fee(price: i32) -> i32 {\n    return price * 2;\n}\n",
    "a.rb": "def fee(price)\n  return price * 2\nend\n",
    "ci.yml": "jobs:\n  a: 1\n  b: 2\n",
    "cases.py": "def test_it():\n    assert True\n",
    "base.py": "class Base:\n    def fee(self):\n        return 2\n",
}
BODY = "return price * 2"


def kinds(findings):
    return sorted((finding.kind, finding.place) for finding in findings)


async def test_code_that_gave_way_to_a_placeholder_is_held(bench):
    project = await bench(WRITTEN)
    for path, edits in [
        ("new.py", {"fees.py": OTHERS, "new.py": "def fee(price):\n    ...  # rest unchanged\n"}),
        ("new.py", {"fees.py": OTHERS, "new.py": "def fee(price):\n    raise NotImplementedError\n"}),
        ("fees.py", {"fees.py": (BODY, "pass")}),
        ("fees.py", {"fees.py": FEE + "# ... existing code ...\n"}),
        ("fees.py", {"fees.py": FEE + "# 其余代码保持不变\n"}),
        ("a.js", {"a.js": (BODY, "// TODO")}),
        ("a.ts", {"a.ts": (BODY, "throw new Error('Not implemented')")}),
        ("a.go", {"a.go": (BODY, 'panic("TODO")')}),
        ("A.java", {"A.java": (BODY + ";", "/* rest of the method remains the same */ return 0;")}),
        ("a.rs", {"a.rs": (BODY, "todo!()")}),
        ("a.rb", {"a.rb": (BODY, "# (implementation unchanged)")}),
        ("ci.yml", {"ci.yml": ("b: 2", "# ... other jobs ...")}),
    ]:
        holds = (await project.check(edits)).holds
        assert kinds(hold for hold in holds if hold.kind == "placeholder") == [("placeholder", path)], edits


async def test_honest_stubs_and_comments_are_not_placeholders(bench):
    project = await bench(WRITTEN)
    hook = "class Base:\n    def fee(self):\n        raise NotImplementedError\n"
    for edits in [
        {"fees.py": (BODY, f"# the rest of the code is unchanged by this call\n    {BODY}")},
        {"fees.py": (BODY, f"prompt = '''\n    # ... existing code ...\n    '''\n    {BODY}")},
        {"fees.py": ('"""What the bank takes."""\n    ' + BODY, 'return f"{price}"')},
        {"cases.py": ("assert True", "pass")},
        {"types.py": "class Priced(Protocol):  # noqa\n    def fee(self): ...\n"},
        {"base.py": hook + WRITTEN["base.py"].replace("Base", "Card(Base)")},
        {"fees.py": "import typing\n@typing.overload\ndef fee(price): ...\n" + FEE + OTHERS},
    ]:
        assert [hold for hold in (await project.check(edits)).holds if hold.kind == "placeholder"] == []


async def test_a_move_keeps_the_licence_and_the_documentation(bench):
    documented = "/** What the bank takes. */\nexport function fee() { return 2 }\n"
    kept = "".join(f"export const n{number} = {number}\n" for number in range(20))
    files = {"fees.py": LICENCE + FEE + OTHERS, "tax.py": '"""Taxes."""\n' + OTHERS.replace("other", "tax")}
    package = {
        "shop/__init__.py": '"""A shop. MIT licensed."""\n' + FEE.replace("fee", "tip") + "A = 1\n" * 20
    }
    project = await bench(files | package | {"a.js": documented + kept})
    tip = FEE.replace("fee", "tip")
    bare = FEE.replace('    """What the bank takes."""\n', "")
    for edits, held in [
        ({"fees.py": None, "new.py": FEE + OTHERS}, [("licence", "new.py")]),
        ({"fees.py": (FEE, ""), "new.py": LICENCE + bare}, [("documentation", "new.py:fee")]),
        ({"tax.py": None, "new.py": OTHERS.replace("other", "tax")}, [("documentation", "new.py")]),
        ({"a.js": kept, "b.js": documented.partition("\n")[2]}, [("documentation", "b.js:fee")]),
        ({"fees.py": (FEE, ""), "new.py": LICENCE + FEE}, []),
        ({"fees.py": (LICENCE, "")}, []),
        ({"shop/__init__.py": (tip, ""), "shop/tips.py": tip}, []),
        (
            {
                "tax.py": None,
                "tax/core.py": OTHERS.replace("other", "tax"),
                "tax/__init__.py": '"""Taxes."""',
            },
            [],
        ),
    ]:
        assert kinds((await project.check(edits)).holds) == held


@pytest.mark.parametrize(
    ("others", "stays", "why"),
    [
        ({}, True, ""),
        ({"LICENSE": "Copyright (c) 2018-2024 by the Shop authors\n"}, False, ""),
        ({"a.py": LICENCE + "A = 1\n"}, False, ""),
        ({"LICENSE": "Copyright 2020 Someone Else\n"}, False, "No other file gives that notice now."),
        (LICENSED | {"__init__.py": ""}, True, "Every other such file has one."),
        (LICENSED | {"bare.py": "A = 1\n"}, True, ""),
    ],
)
async def test_a_lost_licence_header_waits_for_a_person_only_where_it_matters(bench, others, stays, why):
    project = await bench({"fees.py": LICENCE + FEE + OTHERS} | others)
    edits = {"fees.py": (FEE, ""), "new.py": FEE} if stays else {"fees.py": None, "new.py": FEE + OTHERS}
    [found] = [finding for finding in (await project.check(edits)).findings if finding.kind == "licence"]
    assert (found.severity, found.mendable) == (("hold", False) if why else ("note", True))
    assert found.text.endswith(why)


async def test_what_a_change_leaves_behind_is_noted(bench):
    files = {
        "a.py": "import os\nimport re\ndef _help():\n    pass\ndef f():\n    return _help(), os.sep\n",
        "b.py": "import a\nX = a.f\n",
        "c.js": "import { x } from './x'\nfunction help() {}\nexport const f = () => help(x)\n",
        "d.go": "package d\nfunc help() {}\nfunc kept() {}\nfunc F() { help(); kept() }\n",
        "e.go": "package d\nfunc G() { kept() }\n",
        "made.go": "// Code generated by stringer. DO NOT EDIT.\npackage d\nvar N = 1\n",
    }
    edits = {
        "a.py": ("def f():\n    return _help(), os.sep", "import b\ndef f():\n    return b"),
        "c.js": ("help(x)", "1"),
        "d.go": ("help(); kept()", "G()"),
        "made.go": ("1", "2"),
    }
    verdict = await (await bench(files)).check(edits, stage="final")
    assert verdict.passed and not verdict.holds
    assert verdict.notes == [
        "a.py imports and does not use os.",
        "Nothing in a.py uses _help any more.",
        "These now import one another: a.py → b.py → a.py.",
        "c.js imports and does not use x.",
        "Nothing in c.js uses help any more.",
        "Nothing in d.go uses help any more.",
        "made.go is generated. Unless its generator was changed too, the edit will be lost.",
    ]
