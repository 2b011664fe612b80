"""Edits that look harmless and are not, beside those that look alike and are."""

import pytest

from tests.support.accounts import move, not_same, rename, replace

CRATE = {"src/lib.rs": "mod a;\nmod b;\n"}


def moved(text, old_head="", new_head="", ending="py", folder=""):
    """The files before, and the edit that moves some text from one file to another."""
    old, new = f"{folder}a.{ending}", f"{folder}b.{ending}"
    keep = {
        "py": "def keep(): pass\n",
        "js": "function keep() {}\n",
        "go": "func keep() {}\n",
        "rs": "fn keep() {}\n",
    }
    return {old: old_head + text + keep[ending]}, {old: old_head + keep[ending], new: new_head + text}


def one(path, text, old, new):
    return {path: text}, replace(old, new)


def renaming(files, old, new, only=None):
    return files, replace(old, new, only) if only else rename(old, new)


# The entry that must be `changed`, the files, and the edit.
CHANGED = {
    "a free name binds to something else": (
        "f",
        *moved("def f(): return dumps(1)\n", "from json import dumps\n", "from pickle import dumps\n"),
    ),
    "a free name binds to a copy": ("f", *moved("def f(): return seen\n", "seen = []\n", "seen = []\n")),
    "a free name is left behind": ("f", *moved("def f(): return keep()\n")),
    "a free name becomes a built-in": (
        "f",
        *moved("def f(x): return round(x)\n", "def round(x): return x\n"),
    ),
    "a free name is only for type checkers": (
        "f",
        *moved("def f(): return D()\n", "from d import D\n", "if TYPE_CHECKING:\n    from d import D\n"),
    ),
    "a star import may shadow": ("f", *moved("def f(x): return sum(x)\n", "", "from numpy import *\n")),
    "a global is rebound elsewhere": (
        "f",
        *moved("def f():\n    global n\n    n += 1\n", "n = 0\n", "from a import n\n"),
    ),
    "a rebound global is copied": (
        "f",
        *moved("def f(): return n\n", "n = 0\ndef g():\n    global n\n    n = 1\n", "from a import n\n"),
    ),
    "__file__": ("f", *moved("def f(): return __file__\n")),
    "a logger's name": ("log", *moved("log = getLogger(__name__)\n")),
    "a registering decorator moves": (
        "f",
        *moved("@app.route('/')\ndef f(): pass\n", "from w import app\n", "from w import app\n"),
    ),
    "annotations become eager": (
        "f",
        *moved("def f(x: Later): pass\n", "from __future__ import annotations\n"),
    ),
    "a registered class moves": (
        "C",
        *moved(
            "class C(Base): pass\n",
            "class Base:\n    def __init_subclass__(c): pass\n",
            "from a import Base\n",
        ),
    ),
    "a caller in a package with no file": (
        "f",
        *renaming(
            {"p/a.py": "def g(): pass\n", "b.py": "import p\ndef f(): p.a.g()\n"}, "g()", "h()", "p/a.py"
        ),
    ),
    "a caller in a file that is not parsed": (
        "h",
        *renaming(
            {"a.js": "export function g() {}\n", "b.svelte": "<script>import { g } from './a'</script>"},
            "g()",
            "h()",
            "a.js",
        ),
    ),
    "a changed import": (
        "f",
        *one("a.py", "import json\ndef f(): return json.dumps(1)\n", "import json", "import ujson as json"),
    ),
    "a new function shadows a built-in": (
        "f",
        *one("a.py", "def f(x): return max(x)\n", "def f", "def max(x): return 0\ndef f"),
    ),
    "a later import shadows": (
        "f",
        *one("a.py", "def g(): pass\ndef f(): g()\n", "def f", "from b import g\ndef f"),
    ),
    "an untouched caller is left behind": (
        "f",
        *renaming({"a.py": "def g(): pass\n", "b.py": "import a\ndef f(): a.g()\n"}, "g()", "h()", "a.py"),
    ),
    "a rename is captured by a local": (
        "f",
        {"a.py": "def g(): pass\ndef f(h): return g(), h\n"},
        rename("g", "h"),
    ),
    "a qualified name is captured": (
        "f",
        {"a.py": "def g(): pass\n", "b.py": "import a\ndef f(g): return a.g(g)\n"},
        {"b.py": "from a import g\ndef f(g): return g(g)\n"},
    ),
    "a local takes a global's name": (
        "f",
        {"a.py": "k = 1\ndef f():\n    y = k\n    x = 2\n    return x + y\n"},
        rename("x", "k"),
    ),
    "a default is not the parameter": (
        "_f",
        *one(
            "a.py",
            "a = 1\nc = 2\ndef _f(a, /, b=a): return a\n",
            "(a, /, b=a): return a",
            "(c, /, b=c): return c",
        ),
    ),
    "a public parameter": ("f", {"a.py": "def f(x): return x\n"}, rename("x", "y")),
    "a private parameter passed by name": (
        "_f",
        *one("a.py", "def _f(x): return x\n_f(x=1)\n", "(x): return x", "(y): return y"),
    ),
    "locals()": ("f", *one("a.py", "def f():\n    x = 1\n    return T % locals()\n", "x =", "y =")),
    "a self-describing f-string": (
        "f",
        {"a.py": "def f():\n    x = 1\n    return f'{x=}'\n"},
        rename("x", "y"),
    ),
    "getattr": ("h", *one("a.py", "def g(): pass\ndef f(m): return getattr(m, 'g')\n", "g()", "h()")),
    "a name that is put together": (
        "C.run_a",
        {"a.py": "class C:\n    def do_a(self): pass\n    def f(self, k): getattr(self, 'do_' + k)\n"},
        rename("do_a", "run_a"),
    ),
    "an entry point": (
        "h",
        *renaming({"a.py": "def g(): pass\n", "setup.cfg": "x = a:g\n"}, "g()", "h()", "a.py"),
    ),
    "a module in a string": (
        "<module>",
        {"p/a.py": "X = 1\n", "s.py": "APPS = ['p.a']\n"},
        move("p/a.py", "p/b.py"),
    ),
    "a key that only looks like the name": (
        "f",
        {"a.py": "def g(): pass\ndef f(): return {'g': g()}\n"},
        rename("g", "h"),
    ),
    "a setting that only looks like the name": (
        "<file>",
        {"a.py": "def g(): pass\n", "s.yml": "g: 1\n"},
        rename("g", "h"),
    ),
    "a command's name": ("h", {"a.py": "@cli.command()\ndef g(): pass\n"}, rename("g", "h")),
    "a command's help": ("g", *one("a.py", "@cli.command()\ndef g():\n    'Go.'\n", "Go", "Stop")),
    "a model's table": (
        "B",
        {"a.py": "from django.db import models\nclass A(models.Model): pass\n"},
        rename("A", "B"),
    ),
    "a class that says its name": (
        "B",
        {"a.py": "class A:\n    def f(self): return type(self).__name__\n"},
        rename("A", "B"),
    ),
    "an overriding method": (
        "C.go",
        {"a.py": "from threading import Thread\nclass C(Thread):\n    def run(self): pass\n"},
        rename("run", "go"),
    ),
    "a method of dict too": (
        "f",
        {"a.py": "class C:\n    def get(self): pass\ndef f(d): return d.get(1)\n"},
        rename("get", "fetch"),
    ),
    "a method with a caller left": (
        "C.b",
        *one("a.py", "class C:\n    def a(self): pass\ndef f(c): c.a()\n", "def a", "def b"),
    ),
    "a method that now overrides": (
        "D.a",
        {"a.py": "class C:\n    def a(self): return 1\nclass D(C):\n    def b(self): return 2\n"},
        rename("b", "a"),
    ),
    "a new special method": (
        "C",
        *one("a.py", "class C:\n    x = 1\n", "1\n", "1\n    def __bool__(self): return False\n"),
    ),
    "a method moves to another class": (
        "D.a",
        *one(
            "a.py",
            "class C:\n    x = 1\n    def a(self): return self.x\nclass D:\n    x = 2\n",
            "    def a(self): return self.x\nclass D:\n",
            "class D:\n    def a(self): return self.x\n",
        ),
    ),
    "an attribute": ("C.f", {"a.py": "class C:\n    def f(self): self.x = 1\n"}, rename("x", "y")),
    "a dataclass field's type": (
        "C",
        *one("a.py", "@dataclass\nclass C:\n    x: int = 1\n", "int", "ClassVar"),
    ),
    "a dataclass field loses its annotation": (
        "C",
        *one("a.py", "@dataclass\nclass C:\n    x: int = 1\n", ": int", ""),
    ),
    "the order of fields": (
        "C",
        *one("a.py", "class C(NamedTuple):\n    x: int\n    y: int\n", "x: int\n    y", "y: int\n    x"),
    ),
    "annotations under a decorator": (
        "f",
        *one("a.py", "@app.get('/')\ndef f(x: int): pass\n", "int", "str"),
    ),
    "annotations that a library reads": (
        "f",
        *one("a.py", "import typer\ndef f(x: int): pass\ntyper.run(f)\n", "int", "str"),
    ),
    "the order of statements": (
        "<module>",
        *one("a.py", "start()\nstop()\n", "start()\nstop()", "stop()\nstart()"),
    ),
    "the order of calls": (
        "b",
        *one("a.py", "a = next(n)\nb = next(n)\n", "a = next(n)\nb", "b = next(n)\na"),
    ),
    "a definition after its use": (
        "f",
        {"a.py": "def f(): pass\nmain()\n"},
        {"a.py": "main()\ndef f(): pass\n"},
    ),
    "a value before its setting": (
        "x",
        {"a.py": "load()\nx = env['A']\n"},
        {"a.py": "x = env['A']\nload()\n"},
    ),
    "an import before a statement": (
        "<module>",
        {"a.py": "load()\nimport c\nx = c.X\n"},
        {"a.py": "import c\nload()\nx = c.X\n"},
    ),
    "an import for its effect": (
        "<module>",
        {"a.py": "import p\nx = 1\n", "p.py": "register()\n"},
        {"a.py": "x = 1\n"},
    ),
    "an optional import moves up": (
        "f",
        {"a.py": "def f():\n    import yaml\n    yaml.x()\n"},
        {"a.py": "import yaml\ndef f():\n    yaml.x()\n"},
    ),
    "a lost re-export": (
        "<module>",
        {"p/__init__.py": "from .a import f, g\n", "p/a.py": "def f(): pass\ndef g(): pass\n"},
        replace("f, g", "f"),
    ),
    "a name leaves __all__": (
        "<module>",
        *one("a.py", "__all__ = ['f', 'g']\ndef f(): pass\ndef g(): pass\n", ", 'g'", ""),
    ),
    "indentation": (
        "f",
        *one("a.py", "def f(x):\n    if x:\n        a()\n    b()\n", "    b()", "        b()"),
    ),
    "a comma that makes a tuple": ("f", *one("a.py", "def f(x): return x[1]\n", "1", "1,")),
    "a comma that was a tuple": ("f", *one("a.py", "def f(x): return (x,)\n", "x,", "x")),
    "a raw string": ("f", *one("a.py", "def f(): return '\\n'\n", " '", " r'")),
    "a format": ("f", *one("a.py", "def f(x): return f'{x:>4}'\n", ">4", "<4")),
    "js: a line break after return": (
        "f",
        *one("a.js", "function f() { return 1 }\n", "return ", "return\n"),
    ),
    "js: a shorthand key": ("f", {"a.js": "function f(x) { return { x } }\n"}, rename("x", "y")),
    "js: a destructured key": ("f", {"a.js": "function f({ x }) { return x }\n"}, rename("x", "y")),
    "js: a hole": ("f", *one("a.js", "function f() { return [1,,] }\n", ",,", ",")),
    "js: brackets end a chain": ("f", *one("a.js", "function f(a) { return a?.b.c }\n", "a?.b", "(a?.b)")),
    "js: an outer variable in a loop": (
        "f",
        *one("a.js", "let x, y\nfunction f(a) { for (x of a) g(x) }\n", "(x of a) g(x)", "(y of a) g(y)"),
    ),
    "js: a block's variable ends": (
        "f",
        *one(
            "a.js",
            "const x = 1, y = 2\nfunction f() { { let x } return x }\n",
            "x } return x",
            "y } return y",
        ),
    ),
    "js: strict mode": ("f", *moved("function f() { x = 1 }\n", "'use strict'\n", "", "js")),
    "js: __dirname": ("f", {"a.js": "function f() { return __dirname }\n"}, move("a.js", "lib/a.js")),
    "js: a relative path": (
        "f",
        {"a.js": "function f() { return require('./c') }\n", "c.js": "1", "lib/c.js": "2"},
        move("a.js", "lib/a.js"),
    ),
    "js: this": (
        "f",
        {
            "a.js": "exports.g = function () { return this.k }\n",
            "b.js": "const a = require('./a')\nfunction f() { a.g() }\n",
        },
        {"b.js": "const { g } = require('./a')\nfunction f() { g() }\n"},
    ),
    "js: a lost export": (
        "<module>",
        *one("a.js", "export function f() {}\nexport function g() {}\n", "export function g", "function g"),
    ),
    "js: swapped exports": (
        "<module>",
        *one(
            "a.js",
            "function f() {}\nfunction g() { 1 }\nmodule.exports = { f, g }\n",
            "{ f, g }",
            "{ f: g, g: f }",
        ),
    ),
    "js: default for named": (
        "f",
        {
            "a.js": "export default 1\nexport const x = 2\n",
            "b.js": "import { x } from './a'\nfunction f() { x }\n",
        },
        replace("{ x } from", "x from"),
    ),
    "js: a stand-in for something else": (
        "<module>",
        {"a.js": "function f() {}\nmodule.exports = f\n", "c.js": ""},
        {"b.js": "function f() {}\nmodule.exports = f\n", "a.js": "module.exports = require('./c')\n"},
    ),
    "js: a bare import": (
        "<module>",
        *one("a.js", "import 'polyfill'\nexport const x = 1\n", "import 'polyfill'\n", ""),
    ),
    "js: a tag": ("f", {"a.jsx": "function f(p) { return <p>{p}</p> }\n"}, rename("p", "b")),
    "js: space between tags": (
        "f",
        *one("a.jsx", "function f() { return <p><a/> <b/></p> }\n", "/> <", "/><"),
    ),
    "js: a constant after its use": (
        "f",
        {"a.js": "const f = () => 1\nrun()\n"},
        {"a.js": "run()\nconst f = () => 1\n"},
    ),
    "ts: a parameter property": (
        "C.constructor",
        {"a.ts": "class C { constructor(private x: number) {} }\n"},
        rename("x", "y"),
    ),
    "ts: an injected type": (
        "C.constructor",
        *one("a.ts", "@Injectable()\nclass C { constructor(x: A) {} }\n", ": A", ": B"),
    ),
    "ts: the order of an enum": ("E", *one("a.ts", "enum E { A, B }\n", "A, B", "B, A")),
    "go: a build tag": ("f", *moved("func f() {}\n", "package a\n", "//go:build linux\n\npackage a\n", "go")),
    "go: a file for one system": ("f", {"a.go": "package a\nfunc f() {}\n"}, move("a.go", "a_windows.go")),
    "go: a directive": ("s", *one("a.go", "package a\n//go:embed a.txt\nvar s string\n", "a.txt", "b.txt")),
    "go: iota": ("A", *one("a.go", "package a\nconst (\n\tA = iota\n\tB\n\tC\n)\n", "B\n\tC", "C\n\tB")),
    "go: a tag": ("S", *one("a.go", 'package a\ntype S struct{ X int `json:"x"` }\n', '"x"', '"y"')),
    "go: a field": ("S", {"a.go": "package a\ntype S struct{ X int }\n"}, rename("X", "Y")),
    "go: a key": ("f", {"a.go": "package a\nfunc f(x int) S { return S{x: x} }\n"}, rename("x", "y")),
    "go: shadowing": (
        "f",
        *one("a.go", "package a\nfunc f(x int) int { if true { x = 2 }; return x }\n", "x = 2", "x := 2"),
    ),
    "go: a sibling shadows a built-in": (
        "f",
        {"a.go": "package a\nfunc f() int { return min(1, 2) }\n"},
        {"b.go": "package a\nfunc min(a, b int) int { return b }\n"},
    ),
    "go: String": (
        "S.Text",
        {"a.go": "package a\ntype S int\nfunc (s S) String() string { return `` }\n"},
        rename("String", "Text"),
    ),
    "go: another package of that name": (
        "f",
        *one("a.go", 'package a\nimport "text/template"\nfunc f() { template.New("") }\n', "text/", "html/"),
    ),
    "go: a blank import": (
        "<module>",
        *one("a.go", 'package a\nimport _ "image/png"\n', 'import _ "image/png"\n', ""),
    ),
    "go: the order of init": (
        "init",
        {"a.go": "package a\nfunc init() { a() }\nfunc init() { b() }\n"},
        {"a.go": "package a\nfunc init() { b() }\nfunc init() { a() }\n"},
    ),
    "go: a template": (
        "S.B",
        *renaming(
            {"a.go": "package a\ntype S int\nfunc (s S) A() {}\nconst t = `x {{.A}} y`\n"},
            "A()",
            "B()",
            "a.go",
        ),
    ),
    "java: a changed import": (
        "A.f",
        *one(
            "A.java",
            "import java.util.Date;\nclass A { Object f() { return new Date(1); } }\n",
            "util",
            "sql",
        ),
    ),
    "java: a local hides a field": (
        "A.f",
        {"A.java": "class A { int n; int f(int m) { return m + n; } }\n"},
        rename("m", "n"),
    ),
    "java: a method named as a local": (
        "A.f",
        *one("A.java", "class A { int f(int a) { return a(a); } }\n", "a) { return a(a)", "b) { return b(b)"),
    ),
    "java: a new overload": (
        "A",
        *one("A.java", "class A {\n  void f(long x) {}\n}\n", "{}\n", "{}\n  void f(int x) {}\n"),
    ),
    "java: a field": ("A.m", {"A.java": "class A { private int n; }\n"}, rename("n", "m")),
    "java: a bound parameter": (
        "A.f",
        {"A.java": "class A { void f(@RequestParam String id) {} }\n"},
        rename("id", "key"),
    ),
    "java: a getter": (
        "A.getKey",
        {"A.java": "import com.fasterxml.jackson.X;\nclass A { public int getId() { return 1; } }\n"},
        rename("getId", "getKey"),
    ),
    "java: a lost override": (
        "B.g",
        *renaming(
            {"A.java": "class A { void f() {} }\n", "B.java": "class B extends A { void f() {} }\n"},
            "f()",
            "g()",
            "B.java",
        ),
    ),
    "java: less visible": ("A.f", *one("A.java", "class A { public void f() {} }\n", "public ", "")),
    "java: the order of fields": (
        "A.b",
        *one(
            "A.java", "class A {\n int a = n();\n int b = n();\n}\n", "a = n();\n int b", "b = n();\n int a"
        ),
    ),
    "rust: an attribute": ("f", *one("src/lib.rs", "#[cfg(unix)]\nfn f() {}\n", "unix", "windows")),
    "rust: an attribute is left behind": (
        "f",
        CRATE | {"src/a.rs": "#[inline]\n#[cfg(unix)]\nfn f() {}\nfn g() {}\n"},
        {"src/a.rs": "fn g() {}\n", "src/b.rs": "#[inline]\nfn f() {}\n"},
    ),
    "rust: a conditional module": (
        "<module>",
        *one("src/lib.rs", "#[cfg(unix)]\nmod a;\nmod b;\n", "mod a;\nmod b;", "mod b;\nmod a;"),
    ),
    "rust: a semicolon": ("f", *one("src/lib.rs", "fn f() -> impl Sized { g() }\n", "g()", "g();")),
    "rust: serde": ("B", {"src/lib.rs": "#[derive(Serialize)]\nstruct A;\n"}, rename("A", "B")),
    "rust: help in a comment": (
        "A",
        *one("src/lib.rs", "/// Go.\n#[derive(Parser)]\nstruct A;\n", "Go", "Stop"),
    ),
    "rust: a captured name": (
        "f",
        *one("src/lib.rs", 'fn f(a: u8, b: u8) { println!("{a}{b}") }\n', "a: u8, b", "b: u8, a"),
    ),
    "rust: stringify": ("f", {"src/lib.rs": "fn f(a: u8) { stringify!(a); }\n"}, rename("a", "b")),
    "rust: a shorthand field": (
        "f",
        {"src/lib.rs": "fn f(a: u8) -> S { S { a, ..d() } }\n"},
        rename("a", "b"),
    ),
    "rust: a constant in a pattern": (
        "f",
        *one("src/lib.rs", "fn f(x: u8) { match x { MIN => 1, _ => 2 }; }\n", "MIN", "MAX"),
    ),
    "rust: an else sees the outer name": (
        "f",
        *one(
            "src/lib.rs",
            "fn f() { if let Some(a) = g() { 1 } else { a }; }\n",
            "(a) = g() { 1 } else { a",
            "(b) = g() { 1 } else { b",
        ),
    ),
    "rust: another trait": (
        "<module>",
        *one("src/lib.rs", "use std::io::Write;\nfn f(w: W) { w.flush(); }\n", "io", "fmt"),
    ),
    "rust: module_path": ("f", *moved("fn f() { module_path!(); }\n", ending="rs", folder="src/")),
}

SAME = {
    "layout, comments and quotes": (
        {"a.py": "def f(a, b):\n    return g(a, 'x', [b])\n"},
        {"a.py": 'def f(\n    a,\n    b,\n):\n    """Doc."""\n    # why\n    return (g(a, "x", [b,]))\n'},
    ),
    "line ends and a byte order mark": (
        {"a.py": "def f():\n    return '''\n'''\n"},
        {"a.py": "\ufeffdef f():  # x\r\n    return '''\r\n'''\r\n"},
    ),
    "plain annotations": (
        {"a.py": "def f(a, b=1, *c):\n    d = a\n    return d\n"},
        {
            "a.py": "from typing import Any\ndef f(a: Any, b: int = 1, *c: str) -> Any:\n    d: Any = a\n    return d\n"
        },
    ),
    "a private function's parameter": (
        {"a.py": "def _f(x): return x\ndef g(): return _f(1)\n"},
        rename("x", "y"),
    ),
    "a lambda's and a comprehension's variables": (
        {"a.py": "def f(a): return sorted([x for x in a], key=lambda x: -x)\n"},
        rename("x", "item"),
    ),
    "the order of functions": (
        {"a.py": "def f(): g()\ndef g(): pass\n"},
        {"a.py": "def g():  pass\ndef f(): g()\n"},
    ),
    "sorted and unused imports": (
        {"a.py": "import sys, re\nimport os\ndef f(): os.a, sys.b\n"},
        {"a.py": "import os\nimport sys\ndef f(): os.a, sys.b\n"},
    ),
    "another form of import": (
        {"a.py": "import os.path\ndef f(): os.path.join()\n"},
        {"a.py": "from os.path import join\ndef f(): join()\n"},
    ),
    "an exception": ({"a.py": "class A(ValueError): pass\nclass C(A): pass\n"}, rename("A", "B")),
    "a script": ({"a.py": "def f(): pass\nif __name__ == '__main__':\n    f()\n"}, move("a.py", "b.py")),
    "addresses in strings and settings": (
        {
            "p/a.py": "def go(): pass\n",
            "pyproject.toml": 'x = "p.a:go"\n',
            "test_a.py": "def test(): patch('p.a.go')\n",
            "README.md": "Call `go`.\n",
        },
        rename("go", "run"),
    ),
    "a path in a setting": (
        {"lib/aB.js": "exports.x = () => 1\n", "package.json": '{"main": "./lib/aB.js"}'},
        rename("aB", "a-b"),
    ),
    "js: a file that leaves a stand-in": (
        {
            "index.js": "function T() {}\nT.prototype.get = function () { return this.x }\nmodule.exports = T\n",
            "use.js": "const T = require('./')\nnew T()\n",
        },
        lambda files: (
            files | {"lib/t.js": files["index.js"], "index.js": "module.exports = require('./lib/t')\n"}
        ),
    ),
    "js: semicolons and commas": (
        {"a.js": "function f(a) { return g('x', [a]) }\n"},
        {"a.js": 'function f(a) {\n  return g("x", [a,],);\n}\n'},
    ),
    "js: a shorthand that is spelled out": (
        {"a.js": "function f(x) { return { x } }\n"},
        {"a.js": "function f(y) { return { x: y } }\n"},
    ),
    "ts: types": (
        {"a.ts": "export function f(a) { const b = a; return b }\n"},
        {"a.ts": "export function f<T>(a: T): T { const b: T = a; return b }\n"},
    ),
    "ts: a method of an interface": (
        {"a.ts": "interface I { area(): number }\nclass C implements I { area() { return 1 } }\n"},
        rename("area", "extent"),
    ),
    "go: a method of an interface": (
        {
            "a.go": "package a\ntype I interface{ Area() }\ntype S int\nfunc (s S) Area() {}\nfunc f(i I) { i.Area() }\n"
        },
        rename("Area", "Extent"),
    ),
    "go: a value beside its key": (
        {"a.go": "package a\nfunc f(x int) S { return S{x: x} }\n"},
        {"a.go": "package a\nfunc f(y int) S { return S{x: y} }\n"},
    ),
    "java: an overridden method": (
        {
            "A.java": "interface A { void f(); }\n",
            "B.java": "class B implements A { @Override public void f() { f(); } }\n",
        },
        rename("f", "g"),
    ),
    "java: a constant": (
        {"A.java": "class A { static final int N = 1; int f() { return N + A.N; } }\n"},
        rename("N", "MOST"),
    ),
    "rust: a split impl": (
        {"src/lib.rs": "struct S;\nimpl S {\n    fn a() {}\n    fn b() { 1; }\n}\n"},
        {"src/lib.rs": "struct S;\nimpl S {\n    fn a() {}\n}\nimpl S {\n    pub(crate) fn b() { 1; }\n}\n"},
    ),
}


@pytest.mark.parametrize("case", CHANGED)
def test_what_could_behave_differently_is_changed(accounts, case):
    name, files, edit = CHANGED[case]
    account = accounts.of(files, edit)
    assert not_same(account).get(name) == "changed", account.entries
    assert all(entry.changes for entry in account.of_kind("changed"))


@pytest.mark.parametrize("case", SAME)
def test_what_cannot_is_the_same(accounts, case):
    account = accounts.of(*SAME[case])
    assert account.of_kind("same")
    assert account.of_kind("changed", "removed") == []
