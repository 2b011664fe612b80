"""Splits a fan-out's files into batches of like work, keeping files that import one another together."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from agents.codemap.imports import Imports
from agents.codemap.ownership import Ownership
from agents.codemap.sites import CHARS_PER_SITE, count_sites
from agents.codemap.sources import read_source
from core.trees import Entry, Trees

DEFAULT_FILES = 5
DEFAULT_BYTES = 44_000  # about 12,000 tokens
_TOO_SMALL_TO_BALANCE = 4_000


def batches(
    trees: Trees,
    files: Mapping[str, Entry],
    paths: Sequence[str],
    size: int | None,
    patterns: Sequence[str],
    jobs: int,
) -> list[list[str]]:
    if size is not None and size < 1:
        raise ValueError(f"A batch holds at least one file, not {size}.")
    weights, links = _measure(trees, files, sorted(set(paths)), patterns)
    # A batch becomes a commit, and one team should be able to review and merge it.
    ownership = Ownership(trees, files)
    territories: dict[object, dict[str, int]] = defaultdict(dict)
    for path, weight in weights.items():
        territories[ownership.owners(path), ownership.package(path)][path] = weight
    parts = list(territories.values())
    counts = [_fewest_batches(part, size) for part in parts]
    if size is None:
        _fill_the_last_round(parts, counts, jobs)
    found = []
    for part, count in zip(parts, counts, strict=True):
        inside = [(path, target) for path in part for target in links[path] if target in part]
        found += _divide(part, inside, count, size)
    return sorted(found)


def _measure(
    trees: Trees, files: Mapping[str, Entry], paths: list[str], patterns: Sequence[str]
) -> tuple[dict[str, int], dict[str, set[str]]]:
    """Each file's weight, and what it imports. A coder's time goes on its reply, which grows with the sites."""
    sites = count_sites(trees, {path: files[path] for path in paths if path in files}, patterns)
    imports, weights, links = Imports(trees, files), {}, {}
    for path in paths:
        content = read_source(trees, path, files[path]) if path in files else b""
        # A larger file is preloaded only in part.
        weights[path] = sites[path] * CHARS_PER_SITE or min(len(content) + 1, DEFAULT_BYTES)
        links[path] = set(imports.of(path, content).paths)
    return weights, links


def _fewest_batches(weights: Mapping[str, int], size: int | None) -> int:
    if size:
        return math.ceil(len(weights) / size)
    by_weight = math.ceil(sum(weights.values()) / DEFAULT_BYTES)
    return max(math.ceil(len(weights) / DEFAULT_FILES), min(by_weight, len(weights)))


def _fill_the_last_round(parts: list[dict[str, int]], counts: list[int], jobs: int) -> None:
    """Nine batches on eight jobs take as long as sixteen of that size, so sixteen smaller ones are made."""
    if sum(counts) <= jobs:
        return
    totals = [sum(part.values()) for part in parts]
    for _ in range(-sum(counts) % jobs):
        divisible = [index for index, part in enumerate(parts) if counts[index] < len(part)]
        heaviest = max(divisible, key=lambda index: totals[index] / counts[index], default=None)
        if heaviest is None or totals[heaviest] / counts[heaviest] < _TOO_SMALL_TO_BALANCE:
            return
        counts[heaviest] += 1


def _divide(
    weights: Mapping[str, int], links: list[tuple[str, str]], count: int, size: int | None
) -> list[list[str]]:
    most_files = size or DEFAULT_FILES
    most_bytes = math.inf if size else DEFAULT_BYTES
    share = min(max(1.3 * sum(weights.values()) / count, _TOO_SMALL_TO_BALANCE), most_bytes)
    groups = _related(weights, links, most_files, share)
    return [sorted(batch) for batch in _pack(groups, weights, count, most_files, most_bytes) if batch]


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
