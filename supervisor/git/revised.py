"""A folder's listing as its differences from another, since a run makes several versions for each edit."""

from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping

from core.objects import Listing, Node

_MOST_DIFFERENCES = 40
_OVERHEAD = 20  # as much memory as this many names take in a dictionary


class Revised(Mapping[str, Node]):
    """It has the names of `original`, and other nodes for some of them."""

    __slots__ = ("nodes", "original")

    def __init__(self, original: Listing, nodes: dict[str, Node]) -> None:
        self.original, self.nodes = original, nodes

    def __getitem__(self, name: str) -> Node:
        return self.nodes.get(name) or self.original[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.original)

    def __len__(self) -> int:
        return len(self.original)

    # The inherited ones would look each name up by itself.
    def keys(self) -> KeysView[str]:
        return self.original.keys()

    def items(self) -> ItemsView[str, Node]:
        return {**self.original, **self.nodes}.items()


def revised(listing: Listing, nodes: dict[str, Node]) -> tuple[Listing, int]:
    """With its weight in names."""
    original, earlier = _parts(listing)
    nodes = earlier | nodes
    if len(nodes) > _MOST_DIFFERENCES:
        return {**original, **nodes}, len(original)
    return Revised(original, nodes), len(nodes) + _OVERHEAD


def names_that_may_differ(one: Listing, other: Listing) -> Iterable[str]:
    (first, changed), (second, also_changed) = _parts(one), _parts(other)
    names = {*changed, *also_changed}
    return names if first is second else names.union(name for name, _ in first.items() ^ second.items())


def _parts(listing: Listing) -> tuple[Listing, dict[str, Node]]:
    return (listing.original, listing.nodes) if isinstance(listing, Revised) else (listing, {})
