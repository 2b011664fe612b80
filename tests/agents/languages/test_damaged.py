"""A coder may hand in anything, so no question about a file may raise."""

import random

import pytest

from agents.languages.files import Files
from agents.languages.formats import format_of
from agents.languages.source import parse
from agents.languages.uses import members_after, names_in, words_in

JS = """import d, * as n from './a'; import {a as b} from '@/c'; export * as m from 'x'; export {b as c}
const {u, v: [w = 1]} = require('..').k; module.exports = {...require('./e'), f() {}}; await import('g')
/** Doc. */ export default class A extends B { @d m() {} }; describe.each([1])('t', () => { it(`x`, () => n.a) })
"""
SAMPLES = {
    "p/a.py": "from .. import a as b\nfrom .x import *\nimport p.q\nA, B = 1, 2\n@pytest.fixture\ndef test_a():\n"
    "    '''Doc.'''\n    try:\n        p.q.r()\n    except ImportError:\n        pass\n",
    "p/a.js": JS,
    "p/a.ts": JS
    + "export type * from './a'\nimport q = require('q')\nnamespace N { export const a: T = 1 }\n",
    "p/a.go": 'package p\nimport (\n a "x/y"\n . "z"\n)\nvar (\n b, c = 1, T{K: 2}\n)\nfunc (r *T[K]) TestM() { a.F() }\n',
    "p/A.java": "package p; import static a.B.m; import a.*;\n"
    "class A extends B { @Test private void t() { a.B.m(); } int x; }",
    "src/a.rs": "use super::{b as c, d::{self, *}}; mod q; extern crate z as y;\n"
    "#[cfg(test)] mod t { use super::*; #[test] fn t() { crate::b::c!(); } } impl<T> Tr for X<T> {}",
}
DATA = {
    "a.yml": "a: &a [1, {b: !T 2}]\n? [c]\n: *a\n---\nd: |\n  e\n",
    "tsconfig.json": '{"a": "//", /* b */ "c": [1,],}',
    "a.xml": '<?xml version="1.0" encoding="UTF-16"?><a b="&amp;"><![CDATA[c]]></a>',
    "setup.cfg": "[a]\nb =\n  c\n[d]\n",
}


def damaged(text):
    chance = random.Random(text)
    for _ in range(150):
        start = chance.randrange(len(text))
        yield (
            text[:start]
            + chance.choice(["", "", "\0", "中", "(", '"', "\n"])
            + text[start + chance.randrange(12) :]
        )


@pytest.mark.parametrize("path", SAMPLES)
def test_damaged_source_is_read_as_far_as_it_goes(path):
    files = Files([*SAMPLES, "src/lib.rs"], lambda path: b"")
    for text in damaged(SAMPLES[path]):
        source = parse(path, text)
        language = source.language
        lines = range(1, text.count("\n") + 2)
        for found in source.definitions:
            assert found.start <= found.line <= found.end and found.start in lines
            assert language.documentation_of(found) in text
            assert language.is_public(found) in (True, False)
        for imported in source.imports:
            target = language.resolve(path, imported, files)
            assert target is None or set(target.paths) <= set(files.paths)
            assert language.is_local(path, imported, files) in (True, False)
        for name in names_in(source, words_in(text)).values():
            assert all(member in text for node in name.uses for member in members_after(source, node))
        assert all(test.start in lines for test in source.tests)
        assert all(fault.line in lines for fault in source.faults)
        assert set(source.exports.wildcards) <= set(source.imports) or language.family == "js"


@pytest.mark.parametrize("path", DATA)
def test_damaged_data_gives_a_message(path):
    kind = format_of(path)
    assert kind.fault_in(DATA[path]) == ""
    faults = [kind.fault_in(text) for text in damaged(DATA[path])]
    assert any(faults) and not any("\n" in fault for fault in faults)
