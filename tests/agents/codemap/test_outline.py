from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.codemap.outline import Outlines

JS = (
    "import a from './a'\nconst { b } = require('b')\n/** Doc. */\n"
    "export class A {\n  m() { const x = 1 }\n}\n"
    "export const f = () => 1\nA.prototype.g = function () {}\n"
)
JS_OUTLINE = ["class A 3-6", " method m 5", "f 7", "A.prototype.g 8"]
SOURCES = {
    "a.py": (
        "import os\nfrom x import (\n  y)\nN = 1\n\n# 中文\n@d(\n  1)\n"
        "class A:\n    def m(self):\n        z = 1\n",
        ["N 4", "class A 6-11", " def m 10-11"],
        ((1, 1), (2, 3)),
    ),
    "a.js": (JS, JS_OUTLINE, ((1, 1), (2, 2))),
    "a.ts": (
        JS + "interface I {}\ntype T = I\n",
        [*JS_OUTLINE, "interface I 9", "type T 10"],
        ((1, 1), (2, 2)),
    ),
    "a.tsx": ("export function V() {\n  return <p/>\n}\n", ["function V 1-3"], ()),
    "a.go": (
        'package a\nimport (\n"fmt"\n)\nconst N = 1\ntype S struct{}\n// M does.\nfunc (s *S) M() {\n}\n',
        ["N 5", "type S 6", "func M 7-9"],
        ((1, 1), (2, 4)),
    ),
    "A.java": (
        "package a;\nimport b.C;\nclass A {\n  int n;\n  @Override\n  void m() {}\n}\n",
        ["class A 3-7", " n 4", " method m 5-6"],
        ((1, 1), (2, 2)),
    ),
    "a.rs": (
        "use a::b;\n#[derive(Debug)]\nstruct S;\nimpl S {\n    fn f() {}\n}\n",
        ["struct S 2-3", "impl S 4-6", " fn f 5"],
        ((1, 1),),
    ),
}


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_and_imports_have_their_lines(trees, stored, tmp_path, path):
    source, definitions, imports = SOURCES[path]
    outline = Outlines(trees, tmp_path / "cache").of(path, stored({path: source})[path])
    assert [" " * found.depth + str(found) for found in outline.definitions] == definitions
    assert outline.imports == imports


def test_a_file_that_does_not_parse_keeps_its_sound_definitions(trees, stored, tmp_path):
    entry = stored({"a.py": "def good():\n    pass\n\ndef (((:\n"})["a.py"]
    assert Outlines(trees, tmp_path / "cache").of("a.py", entry).definitions[0].name == "good"


def test_outlines_written_side_by_side_are_read_back_without_the_blob(trees, stored, tmp_path):
    entry, cache = stored({"a.js": JS})["a.js"], tmp_path / "cache"
    with ThreadPoolExecutor(4) as pool:
        (outline,) = set(pool.map(lambda _: Outlines(trees, cache).of("a.js", entry), range(8)))
    assert outline.definitions
    assert Outlines(None, cache).of("moved/b.js", entry) == outline
    assert len(list(cache.iterdir())) == 1


def test_a_damaged_or_unwritable_cache_is_only_slower(trees, stored, tmp_path):
    entry, cache = stored({"a.js": JS})["a.js"], tmp_path / "cache"
    outline = Outlines(trees, cache).of("a.js", entry)
    (file,) = cache.iterdir()
    file.write_text("[[1")
    assert Outlines(trees, cache).of("a.js", entry) == outline
    assert Outlines(trees, file / "not a folder").of("a.js", entry) == outline
