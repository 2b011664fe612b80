"""Slicing, on random changes whose files need one another."""

import random
from types import SimpleNamespace

from supervisor.actions.splitting.pieces import Piece
from supervisor.actions.splitting.slicing import Slicer

# A tree is the set of the files that are changed in it.
VERSIONS = SimpleNamespace(
    tree_with=lambda pieces: frozenset(path for piece in pieces for path in piece.files),
    stages_of=lambda piece: [],
)


def all_needed(needs, names):
    more = {needed for name in names for needed in needs[name]} | set(names)
    return more if more == set(names) else all_needed(needs, more)


async def test_only_what_needs_itself_is_joined_and_each_slice_stands_on_just_what_it_needs():
    chance, joined, stacked = random.Random(2), 0, 0
    for _ in range(300):
        names = list("abcdefg")[: chance.randint(1, 7)]
        needs = {name: [other for other in names if chance.random() < 0.17] for name in names}

        async def faults(tree, what, needs=needs):
            return sorted({other for name in tree for other in needs[name]} - tree)

        slices = await Slicer(VERSIONS, faults).slices([Piece(name, {name: 1}) for name in names])
        assert sorted(piece.name for one in slices for piece in one.pieces) == names
        for index, one in enumerate(slices):
            own = {piece.name for piece in one.pieces}
            assert set(one.below) <= set(slices[:index])
            assert all(all_needed(needs, {name}) == VERSIONS.tree_with(one.with_all_below) for name in own)
            assert bool(one.reasons) == (len(own) > 1 or bool(one.below))
            joined, stacked = joined + (len(own) > 1), stacked + (len(one.after) > 1)
    assert joined > 20 and stacked > 20
