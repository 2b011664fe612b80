"""Passing over a path for lack of a pattern's letters never changes what the pattern matches."""

import random

from core import globs

PIECES = ["a", "b", "A", ".", "/", "*", "**/", "?", "{a,b}", "{a,}", "{a,{b,c}}", "[ab]", "[!a]", "\\a", "{"]


def test_the_same_paths_match_without_the_short_cut(monkeypatch):
    chance = random.Random(1)
    names = ["a", "b", "ab", "A.b", ".a", "b.a", "c", "[ab]", "{", "a\nb"]
    paths = ["/".join(chance.choices(names, k=chance.randint(1, 3))) for _ in range(60)]
    patterns = ["".join(chance.choices(PIECES, k=chance.randint(1, 4))) for _ in range(250)]

    def matches():
        return [globs.Globs([one], loose=loose).select(paths) for one in patterns for loose in (False, True)]

    quick = matches()
    monkeypatch.setattr(globs, "_spelled_out", lambda pattern: [""])
    assert quick == matches()
    assert sum(map(bool, quick)) > 100
