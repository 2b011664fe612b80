import math
import random

import pytest


@pytest.mark.parametrize("seed", range(12))
def test_a_size_gives_the_fewest_batches_whatever_the_order(codemap, stored, seed):
    chance = random.Random(seed)
    count, size = chance.randint(1, 40), chance.randint(1, 7)
    files = stored(
        {
            f"m{n}.py": f"import m{chance.randrange(count)}\n" + "#" * 10 ** chance.randint(1, 5)
            for n in range(count)
        }
    )
    batches = codemap.batches(files, list(files), size)
    assert len(batches) == math.ceil(count / size)
    assert all(1 <= len(batch) <= size for batch in batches)
    assert sorted(path for batch in batches for path in batch) == list(files)
    assert codemap.batches(files, chance.sample(list(files), count), size) == batches


def test_files_that_import_one_another_stay_together(codemap, stored):
    files = stored(
        {"a.py": "import d", "b.py": "import f", "c.py": "", "d.py": "", "e.py": "import c", "f.py": ""}
    )
    assert codemap.batches(files, list(files), 2) == [["a.py", "d.py"], ["b.py", "f.py"], ["c.py", "e.py"]]


def test_large_files_are_spread_out(codemap, stored):
    files = stored({f"{n}.txt": "x" * (20_000 if n < 3 else 100) for n in range(9)})
    assert [batch[0] for batch in codemap.batches(files, list(files), 3)] == ["0.txt", "1.txt", "2.txt"]


def test_without_a_size_batches_are_bounded_by_files_and_bytes(codemap, stored):
    small, large = (stored({f"{n}.py": "x" * size for n in range(10)}) for size in (100, 30_000))
    assert [len(batch) for batch in codemap.batches(small, list(small), None)] == [5, 5]
    assert [len(batch) for batch in codemap.batches(large, list(large), None)] == [1] * 10
    assert codemap.batches(small, [], None) == []


def test_with_sites_the_edits_are_balanced_and_not_the_bytes(codemap, stored):
    busy = {f"busy{n}.py": "old()\n" * 12 for n in range(2)}
    files = stored(busy | {f"long{n}.py": "old()\n" + "#" * 30_000 for n in range(6)})
    batches = codemap.batches(files, list(files), None, ["old"])
    assert [(batch[0], len(batch)) for batch in batches] == [("busy0.py", 4), ("busy1.py", 4)]


def test_the_last_round_of_jobs_is_filled_unless_a_size_is_given(codemap, stored):
    files = stored({f"{n}.py": "old()\n" * 3 for n in range(24)})
    assert [len(batch) for batch in codemap.batches(files, list(files), None, ["old"], 4)] == [3] * 8
    assert len(codemap.batches(files, list(files), None, ["old"], 8)) == 5
    assert len(codemap.batches(files, list(files), 5, ["old"], 4)) == 5


def test_a_batch_keeps_to_one_owner_and_one_package(codemap, stored):
    rules = "\ufeff/pay/ @org/pay @ada\r\n[bad @x\r\n/ads/ @org/ads # was @bob\r\n/fees/ @ada @org/pay\r\nseo/ @org/ads\r\n"
    expected = [["ads/a.py", "seo/a.py"], ["fees/a.py", "pay/a.py"], ["pay/web/src/a.js"], ["top.py"]]
    paths = [path for batch in expected for path in batch]
    files = stored(dict.fromkeys([*paths, "pay/web/package.json"], "") | {".github/CODEOWNERS": rules})
    assert codemap.batches(files, paths, 5) == expected
