"""Grouping the patches that git really writes."""

import random
import subprocess
from collections import Counter

import pytest

from core.account import Account, AccountEntry, Span
from core.examination import Covered, Difference, Examination, KeptProbe, Part, Probe
from supervisor.views.review.grouping import Rank, grouped
from supervisor.views.review.patch import parse_patch
from supervisor.views.review.places import places_of, title_of
from supervisor.views.review.shapes import shape_of
from tests.support.repos import commit_files, git, make_repo

BODY = "def total(cart):\n    subtotal = sum(cart.prices)\n\n    return subtotal + cart.delivery\n"
ODD_NAMES = ["a.py", "b c/d b/e.py", 'say "hi".txt', "tab\there.py", "价格.py", "line\nbreak.py"]
ODD_LINES = [
    "",
    "diff --git a/x b/x",
    "@@ -1 +1 @@",
    "-- a/x",
    "\\ No",
    "caf\udce9",
    "caf\udce8",
    "x\r",
    "\f",
]


def diff_of(folder, old, new):
    repo = make_repo(folder, old)
    git(repo, "rm", "-rq", ".")
    commit_files(repo, new)
    return parse_patch(subprocess.check_output(["git", "diff-tree", "-p", "-M", "HEAD~", "HEAD"], cwd=repo))


def titles(files, account=Account(), examination=Examination()):  # noqa: B008
    sections = grouped(files, account, examination)
    return [(section.rank, title_of(group)) for section in sections for group in section.groups]


def random_change(chance, folder):
    def some_lines(count):
        usual = [
            f"total_{chance.randrange(40)} = get_user(cart, {chance.randrange(3)})" for _ in range(count)
        ]
        return [chance.choice(ODD_LINES) if chance.random() < 0.2 else line for line in usual]

    old = {f"{folder}/{name}": some_lines(chance.randrange(30)) for name in ODD_NAMES}
    new = {path: list(lines) for path, lines in old.items()}
    for _ in range(chance.randrange(1, 12)):
        source, target = (chance.choice(list(new)) for _ in range(2))
        start, at = chance.randrange(30), chance.randrange(30)
        part = slice(start, start + chance.randrange(9))
        match chance.randrange(4):
            case 0:
                indent = chance.choice(["", "    ", "\t"])
                moved, new[source][part] = [indent + line for line in new[source][part]], []
                new[target][at:at] = moved
            case 1:
                new[source] = [line.replace("get_user", "fetch_user") for line in new[source]]
            case 2:
                new[source][part] = some_lines(chance.randrange(4))
            case 3:
                new[f"{source}.moved"] = new.pop(source)
    return [
        {
            path: ("\n".join(lines) + "\n" * (chance.random() < 0.9)).encode(errors="surrogateescape")
            for path, lines in side.items()
        }
        for side in (old, new)
    ]


def lines_of(content):
    return content.decode(errors="surrogateescape").replace("\n", "\n\0").removesuffix("\0").split("\0")


def test_the_groups_hold_each_changed_line_once_and_rebuild_the_new_files_from_the_old(tmp_path):
    chance, old, new = random.Random(18), {}, {}
    for number in range(150):
        before, after = random_change(chance, number)
        old, new = old | before, new | after
    files = diff_of(tmp_path, old, new)
    groups = [group for section in grouped(files, Account(), Examination()) for group in section.groups]
    edits = [edit for group in groups for edit in group.edits]
    removed = [((edit.source or edit.file).old_path, line.old) for edit in edits for line in edit.removed]
    added = [(edit.file.path, line.new, line) for edit in edits for line in edit.added]
    assert set(Counter(removed).values()) == set(Counter(added).values()) == {1}
    assert len(removed) + len(added) == sum(file.added + file.removed for file in files) > 5000

    rebuilt, gone = dict(old), set(removed)
    for file in files:
        rebuilt.pop(file.old_path, None)
    for file in files:
        was = lines_of(old[file.old_path]) if old.get(file.old_path) else []
        lines = [text for number, text in enumerate(was, 1) if (file.old_path, number) not in gone]
        for _, number, line in sorted(each for each in added if each[0] == file.path):
            lines.insert(number - 1, line.text + "\n" * (not line.lacks_newline))
        if "deleted file" not in file.notes:
            rebuilt[file.path] = "".join(lines).encode(errors="surrogateescape")
    assert rebuilt == new

    moves = [edit for edit in edits if edit.source]
    assert len(moves) > 30
    for move in moves:
        assert [line.exact.lstrip() for line in move.removed] == [line.exact.lstrip() for line in move.added]
    for group in groups:
        if not group.shape:
            assert {line for edit in group.edits for line in edit.lines} <= set(group.shown_lines)


def test_a_slip_among_like_edits_is_shown_first_and_alone(tmp_path):
    old = {f"m{n}.py": f"x{n} = get_user({n}) >= {n}\n" for n in range(5)}
    new = {path: text.replace("get_user", "fetch_user") for path, text in old.items()}
    new["m3.py"] = new["m3.py"].replace(">=", ">")
    files = diff_of(tmp_path, old, new)
    assert titles(files) == [
        (Rank.UNLIKE, "m3.py:1"),
        (Rank.REST, "`get_user` → `fetch_user`: 4 times in 4 files"),
    ]
    [repeated] = grouped(files, Account(), Examination())[1].groups
    assert places_of(repeated) == {f"m{n}.py": ["1"] for n in (0, 1, 2, 4)}


def test_a_slip_that_was_made_twice_still_comes_before_the_usual_edit(tmp_path):
    old = {"a.py": "".join(f"x{n} = get_user({n})\n" for n in range(50))}
    new = {"a.py": old["a.py"].replace("get_user", "fetch_users", 2).replace("get_user", "fetch_user")}
    assert titles(diff_of(tmp_path, old, new)) == [
        (Rank.UNLIKE, "`get_user` → `fetch_users`: 2 times in 1 file"),
        (Rank.REST, "`get_user` → `fetch_user`: 48 times in 1 file"),
    ]


def test_moved_code_is_a_move_and_an_edit_made_on_the_way_is_not(tmp_path):
    rest = "".join(f"RATE_{n} = {n}\n" for n in range(20))
    old = {"a.py": rest + BODY + "LIMIT = 100\n", "b.py": "import os\n"}
    assert titles(diff_of(tmp_path, old, {"a.py": rest, "b.py": "import os\n" + BODY + "LIMIT = 10\n"})) == [
        (Rank.UNLIKE, "a.py:25"),
        (Rank.UNLIKE, "b.py:6"),
        (Rank.REST, "code moved from a.py to b.py, unchanged: 4 lines"),
    ]


def test_code_is_no_move_when_one_of_its_lines_changed_indent(tmp_path):
    old = {"a.py": "import os\n" * 9 + BODY, "b.py": "import re\n"}
    new = {"a.py": "import os\n" * 9, "b.py": "import re\n" + BODY.replace("    return", "        return")}
    assert {rank for rank, _ in titles(diff_of(tmp_path, old, new))} == {Rank.UNLIKE}


def test_differences_come_first_then_code_that_no_test_ran_and_proved_code_last(tmp_path):
    names = ["proved", "odd", "unrun", "differs"]
    old = {f"{name}.py": f"def {name}(): return 0\n" for name in names}
    new = {f"{name}.py": f"def {name}(): return {n}\n" for n, name in enumerate(names, 1)}
    kinds = {"proved": ("same", None), "odd": ("changed", True), "unrun": ("changed", False)}
    entries = [
        AccountEntry(f"{name}.py", name, *kinds.get(name, ("changed", False)), new_span=Span(1, 1))
        for name in names
    ]
    probe = KeptProbe(Probe((), "python -c 'differs()'"), (Difference("x", "0", "4", "minor", ""),))
    part = Part("examine-1", tuple(Covered(f"{name}.py", name, "") for name in names[1:]), (probe,))
    found = titles(diff_of(tmp_path, old, new), Account(tuple(entries)), Examination(parts=(part,)))
    assert found == [(rank, f"{name}.py:1 {name}") for rank, name in zip(Rank, names[::-1], strict=True)]


@pytest.mark.parametrize(
    ("old", "new", "shape"),
    [
        ("r.add(Item(a, b), 'x, y', 5)", "r.add('x, y', Item(a, b), rank=5)", "`add($1, $2, $3)` → `add($2, $1, rank=$3)`"),
        ("add(a, b, 5)", "add(b, a, rank=6)", "`add($1, $2, 5)` → `add($2, $1, rank=6)`"),
        ("require('./headRoute')", "require('./head-route')", "a name is respelled in kebab-case"),
        ("getUser(1)", "get_users(1)", "`getUser` → `get_users`"),
        ("    x = old", "x = new", "`old` → `new`, indented 4 less"),
        ("x = 1\r", "x = 1", "drop `\\r`"),
    ],
)  # fmt: skip
def test_a_shape_names_all_that_changed(old, new, shape):
    assert shape_of([old], [new]) == shape


def test_arguments_on_a_line_of_their_own_belong_to_the_call_above():
    shape = shape_of(["    a, b, 5"], ["    b, a, rank=5"], above="registry.add(")
    assert shape == "`add($1, $2, $3)` → `add($2, $1, rank=$3)`"


def test_an_edit_of_several_lines_has_one_shape_at_any_depth():
    old = ["try:", "    kind = kinds[name]", "", "except KeyError:", "    raise Unknown(name)"]
    new = ["kind = kind_of(name)", "count(kind)"]

    def nested(lines, margin):
        return [margin + line if line else line for line in lines]

    shapes = {shape_of(nested(old, margin), nested(new, margin)) for margin in ("", "    ", "\t\t")}
    assert len(shapes) == 1
    assert shape_of(nested(old, "    "), ["    kind = kind_of(name)", "count(kind)"]) not in shapes
