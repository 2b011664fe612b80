"""Splits a fan-out's files into batches of like size, keeping files that import one another together."""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence

from agents.codemap.imports import Imports
from agents.codemap.sources import read_source
from core.trees import Entry, Trees

DEFAULT_FILES = 5
DEFAULT_BYTES = 44_000  # about 12,000 tokens
_TOO_SMALL_TO_BALANCE = 4_000


def batches(
    trees: Trees, files: Mapping[str, Entry], paths: Sequence[str], size: int | None
) -> list[list[str]]:
    if size is not None and size < 1:
        raise ValueError(f"A batch holds at least one file, not {size}.")
    weights, links = _measure(trees, files, sorted(set(paths)))
    if not weights:
        return []
    most_files, total = size or DEFAULT_FILES, sum(weights.values())
    count = max(math.ceil(len(weights) / most_files), 0 if size else math.ceil(total / DEFAULT_BYTES))
    most_bytes = math.inf if size else DEFAULT_BYTES
    share = min(max(1.3 * total / count, _TOO_SMALL_TO_BALANCE), most_bytes)
    groups = _related(weights, links, most_files, share)
    return sorted(sorted(batch) for batch in _pack(groups, weights, count, most_files, most_bytes) if batch)


def _measure(
    trees: Trees, files: Mapping[str, Entry], paths: list[str]
) -> tuple[dict[str, int], list[tuple[str, str]]]:
    imports, weights, links = Imports(trees, files), {}, set[tuple[str, str]]()
    for path in paths:
        content = read_source(trees, path, files[path]) if path in files else b""
        # A larger file is preloaded only in part.
        weights[path] = min(len(content) + 1, DEFAULT_BYTES)
        links.update((path, target) for target in imports.of(path, content).paths)
    return weights, [link for link in links if link[1] in weights]


def _related(
    weights: Mapping[str, int], links: list[tuple[str, str]], most_files: int, most_bytes: float
) -> list[list[str]]:
    """Joins files along their imports. Links to a file that everything imports say least, so they go last."""
    degree = Counter(path for link in links for path in link)
    group_of = {path: [path] for path in weights}
    for one, other in sorted(links, key=lambda link: (degree[link[0]] + degree[link[1]], link)):
        if group_of[one] is not group_of[other]:
            joined = group_of[one] + group_of[other]
            if len(joined) <= most_files and sum(weights[path] for path in joined) <= most_bytes:
                group_of.update(dict.fromkeys(joined, joined))
    return [group for path, group in group_of.items() if group[0] == path]


def _pack(
    groups: list[list[str]], weights: Mapping[str, int], count: int, most_files: int, most_bytes: float
) -> list[list[str]]:
    """The heaviest group goes to the lightest batch that has room. One that fits nowhere is halved."""

    def queued(group: list[str]) -> tuple[bool, int, list[str]]:
        return len(group) == 1, -sum(weights[path] for path in group), group

    packed: list[list[str]] = [[] for _ in range(count)]
    by_room = {most_files: [(0, number) for number in range(count)]}
    waiting = sorted(map(queued, groups))
    while waiting:
        _, minus_weight, group = heapq.heappop(waiting)
        fits = [(heap[0], room) for room, heap in by_room.items() if heap and room >= len(group)]
        if fits and min(fits)[0][0] - minus_weight <= most_bytes:
            room = min(fits)[1]
            load, number = heapq.heappop(by_room[room])
        elif len(group) > 1:
            for half in (group[: len(group) // 2], group[len(group) // 2 :]):
                heapq.heappush(waiting, queued(half))
            continue
        else:
            room, load, number = most_files, 0, len(packed)
            packed.append([])
        packed[number] += group
        heapq.heappush(by_room.setdefault(room - len(group), []), (load - minus_weight, number))
    return packed
