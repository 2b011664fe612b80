"""Counts by file, folded into counts by folder as far as a budget demands."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from agents.codemap.sources import cost, folder_of, shown, within
from core.listing import counted

_FEWEST_ALIKE = 8
# Past these, a plan takes the files by a glob, and their names would only cost.
_MOST_FOLDERS = 40
_LONGEST_LINE = 1_000


def tally(
    counts: Mapping[str, int], budget: int, first: tuple[str, ...] = (), files: Collection[str] = ()
) -> list[str]:
    """One line for each folder. Those under `first` keep their file names longest, then those with few.

    Given the repository's `files`, a folder in which most files have the same count names only the others.
    """
    for depth in range(max((path.count("/") for path in counts), default=0), -1, -1):
        folders: dict[str, dict[str, int]] = defaultdict(dict)
        for path, count in counts.items():
            folder = _folder_at(path, depth)
            folders[folder][path.removeprefix(folder)] = count
        brief = {folder: _line(folder, inside, False) for folder, inside in sorted(folders.items())}
        spare = budget - cost(brief.values())
        if (spare >= 0 and len(folders) <= _MOST_FOLDERS) or depth <= 1:
            break
    if spare < 0:
        largest = sorted(brief, key=lambda folder: -sum(folders[folder].values()))
        kept = within((brief[folder] for folder in largest), budget - 30)
        return within([*sorted(kept), f" and {counted(len(brief) - len(kept), 'more folder')}"], budget)
    full = {folder: _line(folder, inside, True) for folder, inside in folders.items()}
    crowded = {folder: dict(inside) for folder, inside in folders.items() if len(inside) >= _FEWEST_ALIKE}
    for path in files if crowded else ():
        folder = _folder_at(path, depth)
        if folder in crowded:
            crowded[folder].setdefault(path.removeprefix(folder), 0)
    for folder, inside in crowded.items() if files else ():
        full[folder] = min(full[folder], _by_exceptions(folder, inside), key=len)
    extra = {folder: cost([full[folder]]) - cost([brief[folder]]) for folder in full}
    for folder in sorted(full, key=lambda folder: (not folder.startswith(first), extra[folder])):
        if extra[folder] <= spare and len(full[folder]) <= _LONGEST_LINE:
            brief[folder], spare = full[folder], spare - extra[folder]
    return list(brief.values())


def _folder_at(path: str, depth: int) -> str:
    return "".join(f"{part}/" for part in folder_of(path).split("/")[:-1][:depth])


def _by_exceptions(folder: str, inside: Mapping[str, int]) -> str:
    [(usual, _)] = Counter(filter(None, inside.values())).most_common(1)
    others = [f"{shown(name)} {count}" for name, count in inside.items() if count != usual]
    line = f" {shown(folder or './')}: {usual} in each of its {len(inside)} files"
    return f"{line}, except {', '.join(others)}" if others else line


def _file(name: str, count: int) -> str:
    return shown(name) if count == 1 else f"{shown(name)} {count}"


def _line(folder: str, inside: Mapping[str, int], by_name: bool) -> str:
    if len(inside) == 1:
        return " " + _file(folder + min(inside), sum(inside.values()))
    if by_name:
        return f" {shown(folder or './')}: " + ", ".join(_file(name, count) for name, count in inside.items())
    return f" {shown(folder or './')}: {sum(inside.values())} in {len(inside)} files"
