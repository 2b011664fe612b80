"""Edits and merges of trees, compared with the same on plain dictionaries."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from core.trees import EXECUTABLE, SYMLINK, Entry
from supervisor.git.store import Store
from tests.supervisor.git.helpers import texts_of, tree_with
from tests.support.repos import git

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=120)


def clash(path, other):
    return other.startswith(f"{path}/") or path.startswith(f"{other}/")


def without_clashes(files):
    return {
        path: text for path, text in files.items() if not any(other.startswith(f"{path}/") for other in files)
    }


paths = st.lists(st.sampled_from(["a", "a.b", "a0", "\udce9"]), min_size=1, max_size=2).map("/".join)
layouts = st.dictionaries(paths, st.sampled_from(["", "one\n", "two\n", "\0"]), max_size=4).map(
    without_clashes
)


def difference(old, new):
    return {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}


def test_edits_give_the_tree_that_git_would_write(store):
    @seeded
    @given(layouts, layouts)
    def check(old, new):
        before, edits = tree_with(store, old), difference(old, new)
        after = tree_with(store, edits, before)
        assert after == tree_with(store, new) and texts_of(store, after) == new
        assert [change.path for change in store.changes(before, after)] == sorted(edits)
        assert all(store.entry(after, path) == entry for path, entry in store.entries(after).items())
        assert all(
            edits[gone] is None and added not in old for gone, added in store.renames(before, after).items()
        )

    check()
    assert "error" not in git(store.path, "fsck", "--strict", "--no-dangling")


@seeded
@given(layouts, layouts, layouts)
@example({}, {"a/a": "one\n"}, {"a": "two\n", "a.b": ""})
def test_a_merge_keeps_both_changes_or_names_a_conflict(store, base, ours, theirs):
    merged = store.merge(*(tree_with(store, files) for files in (base, ours, theirs)))
    mine, yours, result = difference(base, ours), difference(base, theirs), texts_of(store, merged.tree)
    both = {path: text for path, text in (base | mine | yours).items() if text is not None}
    disputed = any(mine[path] != yours[path] for path in mine.keys() & yours.keys())
    if any(clash(path, other) for path in both for other in both) or disputed:
        # A file that one side moved and the other edited merges; no content may be lost by that.
        assert merged.conflicts or {*mine.values(), *yours.values()} - {None, "", *base.values()} <= {
            *result.values()
        }
    elif not merged.conflicts:
        assert result == both
    else:
        assert mine.keys() & yours.keys()


def test_edits_to_one_file_merge_or_are_marked(store):
    lines = [f"line {number}\n" for number in range(12)]

    def version(number, text, name="caf\udce9.py"):
        return tree_with(store, {name: "".join([*lines[:number], text, *lines[number + 1 :]])})

    base = version(0, lines[0])
    moved = store.merge(base, version(1, "ours\n", "new.py"), version(9, "theirs\n"))
    assert not moved.conflicts and {"ours", "theirs"} < set(texts_of(store, moved.tree)["new.py"].split())
    marked = store.merge(base, version(1, "ours\n"), version(1, "theirs\n"))
    assert "ours\n=======\ntheirs\n>>>>>>> your change" in texts_of(store, marked.tree)["caf\udce9.py"]
    assert list(marked.conflicts) == ["caf\udce9.py"]


def test_a_mode_survives_a_conflict_and_a_link_never_gets_markers(store):
    def version(text, mode):
        return store.edit(tree_with(store, {}), {"x": Entry(store.store(text), mode)})

    base = tree_with(store, {"x": "base\n"})
    merged = store.merge(base, version(b"ours\n", EXECUTABLE), tree_with(store, {"x": "theirs\n"}))
    assert merged.conflicts and store.entry(merged.tree, "x").mode == EXECUTABLE
    merged = store.merge(*(version(target, SYMLINK) for target in (b"a", b"b", b"c")))
    assert merged.conflicts and texts_of(store, merged.tree) == {"x": "b"}


def test_thousands_of_moved_files_are_all_renames(store):
    names = [f"m{number}.py" for number in range(2_500)]
    old, new = (tree_with(store, {f"{top}/{name}": name[-4] for name in names}) for top in ("old", "new"))
    assert store.renames(old, new) == {f"old/{name}": f"new/{name}" for name in names}


def test_many_edits_in_a_large_folder_give_gits_trees_and_take_little_room(tmp_path):
    store = Store(tmp_path / "store.git")
    files = {f"pkg/module_with_a_long_name_{number}.py": "old" for number in range(2_000)}
    trees = [tree_with(store, files)]
    for path in list(files)[:150]:
        trees.append(tree_with(store, {path: "new"}, trees[-1]))
        files[path] = "new"
    assert trees[-1] == tree_with(store, files)
    reopened = Store(store.path)
    assert [len(reopened.changes(trees[0], tree)) for tree in trees[::30]] == list(range(0, 151, 30))
    git(store.path, "fsck", "--strict")
    versions = 150 * len(store.blob(str(store.repo[trees[0]]["pkg"].id)))
    assert sum(path.stat().st_size for path in store.path.rglob("*")) < versions / 4
