"""What still points at files and names that are gone."""

import json

import pytest

BODY = "".join(f"line_{number} = {number}\n" for number in range(10))
PACKAGE = {
    "pkg/__init__.py": "",
    "pkg/old.py": f"def helper():\n    pass\n{BODY}",
    "pkg/api.py": "def kept():\n    pass\n\ndef dropped():\n    pass\n",
    "lib/camelCase.js": "module.exports = 1\n",
}
MOVES = {
    "pkg/old.py": None,
    "pkg/new.py": PACKAGE["pkg/old.py"],
    "pkg/api.py": "def kept():\n    pass\n",
    "lib/camelCase.js": None,
    "lib/camel-case.js": PACKAGE["lib/camelCase.js"],
}


async def test_a_clear_reference_to_what_is_gone_fails_the_final_gate(bench):
    stale = {
        "pkg/relative.py": "from .old import helper\n",
        "pkg/sibling.py": "from . import (\n    api,\n    old,\n)\n",
        "scripts/job.py": "import pkg.old\n",
        "scripts/name.py": "from pkg.api import dropped\n",
        "tests/test_patch.py": "from unittest import mock\nmock.patch('pkg.old.helper')\n",
        "setup.cfg": "[options.entry_points]\nconsole_scripts = tool = pkg.old:helper\n",
        "Makefile": "run:\n\tpython pkg/old.py\n",
        "lib/index.js": "require('./camelCase')\n",
        "build.js": "path.join(root, 'lib', 'camelCase.js')\n",
        "package.json": '{"main": "lib/camelCase.js"}',
    }
    project = await bench(PACKAGE | stale)
    assert (await project.check(MOVES)).passed
    verdict = await project.check(MOVES, stage="final")
    assert sorted(key.split(":")[1] for key in verdict.failures) == sorted(set(stale) - {"build.js"})
    assert [hold.paths for hold in verdict.holds] == [("build.js", "lib/camelCase.js")]
    assert "pkg/old.py is now pkg/new.py" in verdict.output


async def test_history_and_look_alikes_are_only_noted(bench):
    harmless = {
        "CHANGES.md": "Added pkg/old.py\n",
        "pkg/notes.py": '"""Once pkg.old, in pkg/old.py."""\nold = 1  # see pkg/old.py\n',
        "pkg/optional.py": "try:\n    import pkg.old\nexcept ImportError:\n    pass\n",
        "web.js": "pkg.old.render()\n",
        "other/camelCase.js": "const camelCase = 1\n",
        "other/index.js": "require('./camelCase'); require('lodash/camelCase')\n",
        "tests/test_gone.py": "import os\nassert not os.path.exists('pkg/old.py')\n",
    }
    verdict = await (await bench(PACKAGE | harmless)).check(MOVES, stage="final")
    assert verdict.passed and not verdict.holds, verdict.findings
    assert "Public names gone from pkg/api.py: dropped" in verdict.notes
    assert any("CHANGES.md:1" in note for note in verdict.notes)


async def test_a_module_that_became_a_package_is_still_there(bench):
    project = await bench(PACKAGE | {"use.py": "from pkg.old import helper\nimport pkg.old\n"})
    edits = {"pkg/old.py": None, "pkg/old/__init__.py": "from .impl import helper\n"}
    verdict = await project.check(edits | {"pkg/old/impl.py": PACKAGE["pkg/old.py"]}, stage="final")
    assert verdict.passed, verdict.output


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": [cell]} for cell in cells]})


# Each has a project, an edit that renames something, and the files that it leaves refused, held or alone.
PYTHON = (
    {
        "src/shop/__init__.py": "from .cart import *\n",
        "src/shop/cli.py": "def main():\n    pass\n",
        "src/shop/cart.py": "class Cart:\n    def total_due(self):\n        return 1\n\ndef fee():\n    pass\n",
    },
    {
        "src/shop/cli.py": "def other():\n    pass\n",
        "src/shop/app.py": "def main():\n    pass\n",
        "src/shop/cart.py": "class Cart:\n    def amount(self):\n        return 1\n",
    },
    {
        "pyproject.toml": '[project.scripts]\nshop = "shop.cli:main"\n',
        "setup.py": "entry_points = {'console_scripts': ['shop=shop.cli:main']}\n",
        "src/shop/__main__.py": "from . import cli\ncli.main()\n",
        "job.py": "import shop.cli\ndef job():\n    shop.cli.main()\n",
        "renamed.py": "import shop.cli as c\nc.main()\n",
        "through.py": "from shop import fee\n",
        "patched.py": "from unittest.mock import patch\npatch('shop.cli.main')\n",
        "lesson.ipynb": notebook("%matplotlib inline", "from shop.cli import main"),
        "bin/shop": "#!/usr/bin/env python\nfrom shop.cli import main\n",
    },
    {
        "Procfile": "web: gunicorn shop.cli:main\n",
        "tasks.yml": "nightly:\n  call: shop.cli.main\n",
        "settings.py": "HOOK = 'shop.cli.main'\n",
        "late.py": "from shop import cli\ngetattr(cli, 'main')()\n",
        "method.py": "def bill(cart):\n    return cart.total_due()\n",
        "star.py": "from shop.cart import *\nfee()\n",
    },
    {
        "README.md": "Call `shop.cli.main`.\n",
        "unrelated.py": "import click as cli\ncli.main()\ndef main():\n    pass\n",
        "ready.py": "try:\n    from shop.cli import main\nexcept ImportError:\n    main = None\n",
    },
)
JAVASCRIPT = (
    {
        "lib/fees.js": "function fee() {}\nmodule.exports = { fee }\n",
        "src/tax.ts": "export function tax() {}\nexport const rate = 1\n",
        "src/index.ts": "export * from './tax'\n",
        "src/own.ts": "function helper() {}\nexport const a = () => helper()\n",
        "tsconfig.json": '{"compilerOptions": {"paths": {"#app/*": ["./src/*"]}}}',
    },
    {
        "lib/fees.js": "function charge() {}\nmodule.exports = { charge }\n",
        "src/tax.ts": "export function levy() {}\nexport const rate = 1\n",
        "src/own.ts": "function helper() {}\n",
        "src/split.ts": "export const a = () => helper()\n",
    },
    {
        "a.js": "const { fee } = require('./lib/fees')\n",
        "b.js": "const fees = require('./lib/fees.js')\nfees.fee()\n",
        "c.ts": "import { tax } from './src/tax.js'\n",
        "d.ts": "import * as all from './src'\nall.tax()\n",
        "e.ts": "export { tax as vat } from './src/tax'\n",
        "Cart.vue": "<template></template>\n<script>\nimport { tax } from './src/tax'\n</script>\n",
    },
    {
        "f.ts": "import { tax } from '#app/tax'\n",
        "serverless.yml": "handler: lib/fees.fee\n",
        "src/split.ts": None,
    },
    {"g.ts": "import { rate } from './src'\nimport { tax } from 'library'\n"},
)
GO = (
    {
        "go.mod": "module x.org/app\n",
        "fees/a.go": "package fees\nvar Version = 1\nfunc Fee() {}\nfunc Tax() {}\n",
    },
    {
        "fees/a.go": "package fees\nvar Number = 1\nfunc Charge() {}\n",
        "fees/b.go": "package fees\nfunc Tax() {}\n",
    },
    {"cmd/a.go": '//go:build windows\npackage main\nimport "x.org/app/fees"\nfunc main() { fees.Fee() }\n'},
    {
        "fees/a_windows.go": "package fees\nfunc init() { Fee() }\n",
        "Makefile": "all:\n\tgo build -ldflags '-X x.org/app/fees.Version=1'\n",
    },
    {
        "cmd/b.go": 'package main\nimport "x.org/app/fees"\nfunc b() { fees.Tax() }\n',
        "fees/c.go": "package fees\nvar c = T{Fee: 1}\nfunc d(Version int) { c.Fee(Version); Tax() }\n",
    },
)
JAVA = (
    {
        "src/main/java/a/b/Fees.java": "package a.b;\npublic class Fees {\n" + "  int x;\n" * 10 + "}\n",
        "src/main/java/a/b/Tax.java": "package a.b;\npublic class Tax { static void due() {} static void up() {} }",
        "src/main/java/a/b/Sub.java": "package a.b;\npublic class Sub extends Tax { static void on() {} }",
    },
    {
        "src/main/java/a/b/Fees.java": None,
        "src/main/java/a/b/Costs.java": "package a.b;\npublic class Costs {\n" + "  int x;\n" * 10 + "}\n",
        "src/main/java/a/b/Tax.java": "package a.b;\npublic class Tax { static void on() {} static void up() {} }",
        "src/main/java/a/b/Sub.java": "package a.b;\npublic class Sub extends Tax { }",
    },
    {"it/A.java": "import a.b.Fees;\nclass A {}\n", "it/B.java": "class B { a.b.Fees fees; }\n"},
    {
        "it/C.java": "import a.b.Tax;\nclass C { void c() { Tax.due(); } }\n",
        "src/it/java/a/b/D.java": "package a.b;\nclass D { Fees fees; }\n",
        "pom.xml": "<mainClass>a.b.Fees</mainClass>",
        "src/main/resources/META-INF/services/Plugin": "a.b.Fees\n",
        "it/E.java": 'class E { Object e = Class.forName("a.b.Fees"); }\n',
    },
    {"it/F.java": "import a.b.*;\nimport other.Fees;\nclass F { Fees f() { Tax.up(); a.b.Sub.on(); } }\n"},
)
RUST = (
    {
        "Cargo.toml": "[package]\nname = 'shop'\n",
        "src/lib.rs": "pub mod fees;\nmod a;\nmod b;\nmod c;\nmod d;\n",
        "src/fees.rs": "pub fn fee() {}\npub fn tax() {}\n",
    },
    {
        "src/fees.rs": "pub fn charge() {}\nmod tax;\npub use tax::tax;\n",
        "src/fees/tax.rs": "pub fn tax() {}\n",
    },
    {
        "examples/a.rs": "use shop::fees::{fee, tax};\n",
        "src/a.rs": '#[cfg(windows)]\nfn a() { println!("{}", crate::fees::fee()); }\n',
        "src/b.rs": "use super::fees;\nfn b() { fees::fee() }\n",
    },
    {"src/c.rs": "use crate::fees::*;\nfn c() { fee() }\n"},
    {"src/d.rs": "use crate::fees::{self, tax};\nfn d(fees: Fees) { fees.fee(); tax() }\n"},
)


@pytest.mark.parametrize("case", [PYTHON, JAVASCRIPT, GO, JAVA, RUST], ids=["py", "js", "go", "java", "rust"])
async def test_a_lost_name_is_refused_where_certain_and_else_held(bench, case):
    files, edits, refused, held, harmless = case
    users = {path: content for path, content in (refused | held | harmless).items() if content}
    verdict = await (await bench(files | users)).check(edits, stage="final")
    assert {finding.place.partition(":")[0] for finding in verdict.refusals} == set(refused)
    assert {path for hold in verdict.holds for path in hold.paths} - set(files) == set(held)


async def test_a_moved_file_must_take_its_relative_imports_along(bench):
    files = {"web/a.js": "import { b } from './b.js'\n" + BODY, "web/b.js": "export const b = 1\n"}
    edits = {"web/a.js": None, "web/parts/a.js": files["web/a.js"]}
    verdict = await (await bench(files)).check(edits, stage="final")
    assert verdict.failures == ["reference:web/parts/a.js:web/b.js"]


async def test_a_deleted_module_that_may_come_from_elsewhere_is_only_held(bench):
    files = {
        "six.py": BODY,
        "pkg/__init__.py": "",
        "pkg/_version.py": "number = 1\n",
        "a.py": "import six\n",
        "b.py": "from pkg._version import number\n",
    }
    edits = {"six.py": None, "pkg/_version.py": None, ".gitignore": "pkg/_version.py\n"}
    verdict = await (await bench(files)).check(edits, stage="final")
    assert verdict.passed, verdict.output
    assert {hold.place for hold in verdict.holds} == {"six.py", "pkg/_version.py"}


async def test_imports_that_spell_no_lost_name_are_followed(bench):
    files = {
        "lib/index.js": "module.exports = 1\n",
        "lib/deep/a.js": "require('..')\n",
        "cart.ts": "export default class Cart {}\n",
        "b.ts": "import Basket from './cart'\n",
    }
    edits = {"lib/index.js": None, "cart.ts": "export class Cart {}\n"}
    verdict = await (await bench(files)).check(edits, stage="final")
    assert verdict.failures == ["reference:b.ts:cart.ts:default", "reference:lib/deep/a.js:lib/index.js"]


async def test_what_the_change_pointed_at_the_wrong_place_is_held(bench):
    files = {
        "shop/__init__.py": "",
        "shop/cli.py": "def main():\n    pass\n",
        "pyproject.toml": '[project.scripts]\nshop = "shop.cli:main"\n',
        "old.py": "from shop.built import number\n",
        ".gitignore": "dist/\n",
    }
    edits = {
        "shop/cli.py": "def run():\n    pass\n",
        "pyproject.toml": ("shop.cli", "shop.app"),
        "a.py": "from shop.cli import start\n",
        "b.js": "import './nowhere.js'\nimport './dist/index.js'\n",
        "old.py": "",
        "c.py": files["old.py"],
    }
    verdict = await (await bench(files)).check(edits, stage="final")
    assert sorted(hold.paths for hold in verdict.holds) == [("a.py",), ("b.js",), ("pyproject.toml",)]


async def test_a_module_may_exist_only_in_sys_modules(bench):
    files = {"shop/__init__.py": "", "shop/old.py": f"A = 1\n{BODY}", "job.py": "from shop.old import A\n"}
    project = await bench(files)
    registers = "import sys\nfrom shop import new\nsys.modules[__name__ + '.{}'] = new\n"
    moved = {"shop/old.py": None, "shop/new.py": files["shop/old.py"]}
    for edits, places in [
        ({"shop/__init__.py": registers.format("old")}, []),
        ({"shop/__init__.py": registers.format("older")}, ["job.py:shop/old.py"]),
        ({"shop/compat.py": registers.format("os"), "job.py": "from shop.compat.os import A\n"}, []),
        ({"shop/compat.py": registers.format("os"), "job.py": "import shop.compat.io\n"}, ["shop.compat.io"]),
    ]:
        verdict = await project.check(moved | edits, stage="final")
        assert [finding.place for finding in verdict.refusals + verdict.holds] == places


async def test_a_folder_that_is_gone_is_held_where_a_setting_names_it(bench):
    files = {
        "tools/gen/a.txt": BODY,
        "Dockerfile": "COPY tools/gen/ /gen\n",
        "README.md": "See tools/gen/.\n",
    }
    edits = {"tools/gen/a.txt": None, "tools/make/a.txt": BODY}
    [hold] = (await (await bench(files)).check(edits, stage="final")).holds
    assert hold.text == "Dockerfile:1: names tools/gen/, but the folder tools/gen is gone"


async def test_the_name_under_which_a_package_exports_a_file_is_no_path(bench):
    def manifest(target):
        return json.dumps({"exports": {"./tools": {"default": target}}}, indent=2)

    files = {"tools.js": "export * from './lib/tools.js'\n", "lib/tools.js": "export const one = 1\n"}
    project = await bench(files | {"package.json": manifest("./tools.js")})
    verdict = await project.check(
        {"tools.js": None, "package.json": manifest("./lib/tools.js")}, stage="final"
    )
    assert verdict.passed and not verdict.holds
    verdict = await project.check({"tools.js": None}, stage="final")
    assert [hold.paths for hold in verdict.holds] == [("package.json", "tools.js")]


async def test_a_name_that_a_rust_macro_declares_is_not_missing(bench):
    macro = "macro_rules! make {{ ($name:ident, $value:expr) => {{ {} }}; }}\nmake!(three, 3);\n".format
    project = await bench({"src/lib.rs": "pub fn three() -> i32 { 3 }\n"})
    verdict = await project.check({"src/lib.rs": macro("pub fn $name() -> i32 { $value }")}, stage="final")
    assert verdict.passed and not verdict.holds
    verdict = await project.check({"src/lib.rs": macro("pub fn four() -> i32 { $name() }")}, stage="final")
    assert "uses three" in verdict.holds[0].text
