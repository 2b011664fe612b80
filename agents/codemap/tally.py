"""Counts by file, folded into counts by folder as far as a budget demands."""

from collections import defaultdict
from collections.abc import Mapping

from agents.codemap.sources import cost, folder_of, shown, within
from core.listing import counted


def tally(counts: Mapping[str, int], budget: int, first: tuple[str, ...] = ()) -> list[str]:
    """One line for each folder. Those under `first` keep their file names longest, then those with few."""
    for depth in range(max((path.count("/") for path in counts), default=0), -1, -1):
        folders: dict[str, dict[str, int]] = defaultdict(dict)
        for path, count in counts.items():
            folder = "".join(f"{part}/" for part in folder_of(path).split("/")[:-1][:depth])
            folders[folder][path.removeprefix(folder)] = count
        brief = {folder: _line(folder, inside, False) for folder, inside in sorted(folders.items())}
        spare = budget - cost(brief.values())
        if spare >= 0 or depth <= 1:
            break
    if spare < 0:
        largest = sorted(brief, key=lambda folder: -sum(folders[folder].values()))
        kept = within((brief[folder] for folder in largest), budget - 30)
        return within([*sorted(kept), f" and {counted(len(brief) - len(kept), 'more folder')}"], budget)
    full = {folder: _line(folder, inside, True) for folder, inside in folders.items()}
    extra = {folder: cost([full[folder]]) - cost([brief[folder]]) for folder in full}
    for folder in sorted(full, key=lambda folder: (not folder.startswith(first), extra[folder])):
        if extra[folder] <= spare:
            brief[folder], spare = full[folder], spare - extra[folder]
    return list(brief.values())


def _file(name: str, count: int) -> str:
    return shown(name) if count == 1 else f"{shown(name)} {count}"


def _line(folder: str, inside: Mapping[str, int], by_name: bool) -> str:
    if len(inside) == 1:
        return " " + _file(folder + min(inside), sum(inside.values()))
    if by_name:
        return f" {shown(folder or './')}: " + ", ".join(_file(name, count) for name, count in inside.items())
    return f" {shown(folder or './')}: {sum(inside.values())} in {len(inside)} files"
