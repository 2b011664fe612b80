"""A repository's folders, with the names of their files where there is room."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from agents.codemap.sources import cost, folder_of, shown
from agents.languages.files import extension
from core.listing import counted


def layout(paths: Iterable[str], named: Collection[str], relevant: list[str], budget: int) -> list[str]:
    """`named` folders are listed in full first, then the root, then the `relevant` ones in their order."""
    names: dict[str, list[str]] = defaultdict(list)
    below: dict[str, Counter[str]] = defaultdict(Counter)
    for path in paths:
        folder, kind = folder_of(path), extension(path)
        names[folder].append(path.removeprefix(folder))
        below[folder][kind] += 1
        while folder:
            folder = folder_of(folder[:-1])
            below[folder][kind] += 1
    # A folder that only leads to one other, as in src/main/java/com/, needs no line of its own.
    children = Counter(folder_of(folder[:-1]) for folder in below if folder)
    folders = [folder for folder in below if folder in names or children[folder] > 1]
    rank = {folder: number for number, folder in enumerate(dict.fromkeys([*named, "", *relevant]))}
    under_named = tuple(named)

    def urgency(folder: str) -> tuple[bool, int, int, str]:
        return not folder.startswith(under_named), folder.count("/"), -below[folder].total(), folder

    lines: dict[str, str] = {}
    spare = budget - 40

    def offer(folder: str, in_full: bool, reserve: int = 0) -> None:
        nonlocal spare
        line = _line(folder, below[folder], names.get(folder, []) if in_full else [])
        extra = cost([line]) - (cost([lines[folder]]) if folder in lines else 0)
        if extra <= spare - reserve and (in_full or folder not in lines):
            lines[folder], spare = line, spare - extra

    folders.sort(key=urgency)
    for folder in folders:
        if folder.count("/") <= 1:
            offer(folder, False, budget // 2)
    for folder in [*(folder for folder in folders if folder.startswith(under_named)), ""]:
        if folder in names:
            offer(folder, True, budget // 8)
    for folder in folders:
        offer(folder, False, budget // 4)
    for folder in sorted(lines, key=lambda folder: (rank.get(folder, len(rank)), urgency(folder))):
        offer(folder, True)
    hidden = len(folders) - len(lines)
    listing = [lines[folder] for folder in sorted(lines)]
    if hidden:
        listing.append(f"({counted(hidden, 'more folder')})")
    return listing


def _line(folder: str, kinds: Counter[str], names: list[str]) -> str:
    if names:
        total = f" ({kinds.total()} files in all)" if kinds.total() > len(names) else ""
        return f"{shown(folder or './')}{total}: {' '.join(map(shown, names))}"
    main = ", ".join(f"{count} {shown('.' + kind)}" for kind, count in kinds.most_common(2) if kind)
    if len(kinds) == 1 and main:
        return f"{shown(folder or './')} ({main})"
    return f"{shown(folder or './')} ({counted(kinds.total(), 'file')}{main and ': '}{main})"
