"""The planner's map of a repository, ranked for a goal and cut to a budget."""

import math
import re
from collections.abc import Iterator
from itertools import groupby

from agents.codemap.layout import layout
from agents.codemap.outline import Item, Outlines
from agents.codemap.samples import samples
from agents.codemap.sources import cost, folder_of, shown, within
from agents.codemap.survey import Survey, Term
from agents.codemap.tally import tally
from agents.languages.files import Files
from agents.languages.registry import FAMILIES, is_outlined
from core.listing import counted

BYTES_PER_TOKEN = 3.2  # paths and numbers are denser than prose
_MOST_FILES = 14
_EXAMPLES_OF_MANY = 3
_PARSED_BYTES = 200_000  # past this, lesser files go without their definitions
_SECONDARY = re.compile(r"(?:^|[/_.])(?:tests?|specs?|examples?|vendor|third_party|fixtures|dist)[/_.]")


def overview(survey: Survey, outlines: Outlines, tokens: int) -> str:
    budget = int(tokens * BYTES_PER_TOKEN)
    ranked = _ranked(survey)
    # Each section has a share of what those before it left.
    mentions = _section(
        "The goal's names as whole words, in all text files (no number means once):",
        _mentions(survey, budget * 2 // 5),
    )
    tools = _section("Tools that the project's settings name:", within(_tools(survey), budget // 10))
    left = budget - cost(mentions) - cost(tools)
    folders = _section(
        "Layout:",
        layout(survey.files, survey.named_folders, [folder_of(path) for path in ranked], left * 2 // 7),
    )
    left -= cost(folders) + 100
    examples = samples(survey, left * 3 // 5)
    described = within(_described(survey, outlines, ranked, left - cost(examples)), left - cost(examples))
    lines = [
        *folders,
        *tools,
        *_section("Main files, with line ranges:", described),
        *mentions,
        *_section("Sample lines:", examples),
    ]
    return "\n".join(within(lines, budget)).strip()


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", title, *lines] if lines else []


def _tools(survey: Survey) -> list[str]:
    files = Files(survey.files, survey.content)
    toolsets = [language.toolset_of(files) for language in FAMILIES.values()]
    tests = ", ".join(tool for toolset in toolsets for tool in toolset.test_tools)
    checks = ", ".join(f"`{command}`" for toolset in toolsets for command in toolset.type_checks)
    return [f"{title}: {found}" for title, found in (("tests", tests), ("types", checks)) if found]


def _ranked(survey: Survey) -> list[str]:
    scores = dict.fromkeys(survey.files, 0.0)
    for term in survey.terms:
        rarity = math.log(2 + len(scores) / (1 + len(term.counts))) * (0.6 if term.plain else 1)
        definers = survey.definers.get(term.word, set())
        for path, count in term.counts.items():
            scores[path] += rarity * (1 + math.log(count) / 2) + (
                10 / len(definers) if path in definers else 0
            )
    words = {word.lower() for word in survey.plain}
    for path in scores:
        scores[path] += len(words.intersection(re.split(r"[/_.-]", path.lower())))
        scores[path] += math.log1p(len(survey.importers.get(path, ()))) / 2 + 0.1
        if path in survey.named_files:
            scores[path] += 1000
        elif survey.in_named_folder(path):
            scores[path] += 10
        elif _SECONDARY.search(path) or not is_outlined(path):
            scores[path] /= 3
    useful = (path for path in scores if survey.sizes[path] and not survey.is_generated(path))
    ranked = sorted(useful, key=lambda path: (-round(scores[path], 6), path))
    # Where the cut falls among many files that rank alike, a few stand for them all.
    main: list[str] = []
    for _, group in groupby(ranked, key=lambda path: round(scores[path], 6)):
        alike = list(group)
        if len(alike) > _MOST_FILES and alike[0] not in survey.named_files:
            return [*main, *alike[:_EXAMPLES_OF_MANY]][:_MOST_FILES]
        main += alike
    return main[:_MOST_FILES]


def _described(survey: Survey, outlines: Outlines, ranked: list[str], budget: int) -> Iterator[str]:
    """Lazy, so that only the files that make the cut are parsed."""
    words = {term.word for term in survey.terms}
    unparsed = _PARSED_BYTES
    for number, path in enumerate(ranked):
        importers = len(survey.importers.get(path, ()))
        facts = counted(survey.lines[path], "line")
        if importers:
            facts += f", imported by {importers}"
        named = path in survey.named_files
        room = 240 if number < 4 else 110
        if named:
            room = budget // max(len(survey.named_files), 2)
        definitions: tuple[Item, ...] = ()
        if is_outlined(path) and (named or number < 2 or survey.sizes[path] <= unparsed):
            definitions = outlines.of(path, survey.files[path]).definitions
            unparsed -= survey.sizes[path]
        yield f"{shown(path)} ({facts}){_main_definitions(definitions, words, room)}"


def _main_definitions(definitions: tuple[Item, ...], words: set[str], room: int) -> str:
    """Those that the goal names, then the largest at the top level, or one level in if those are few."""
    top_level = [found for found in definitions if found.depth == 0 and found.kind]
    depth = 1 if len(top_level) < 2 else 0
    eligible = [found for found in definitions if found.depth <= depth or found.name in words]
    eligible.sort(key=lambda found: (found.name not in words, not found.kind, found.start - found.end))
    kept = sorted(eligible[: len(within(map(str, eligible), room))], key=lambda found: found.line)
    more = f", +{len(eligible) - len(kept)}" if len(kept) < len(eligible) else ""
    return f": {', '.join(map(str, kept))}{more}" if kept else ""


def _mentions(survey: Survey, budget: int) -> list[str]:
    lists = [(_heading(term), term.counts) for term in survey.terms if term.counts or term.longer]
    for path in list(survey.named_files)[:8]:
        importers = sorted(survey.importers.get(path, ()))
        if importers:
            lists.append(
                (
                    f"{shown(path)} is imported by {counted(len(importers), 'file')}",
                    dict.fromkeys(importers, 1),
                )
            )
    notes = []
    # `str.format` or a file's name can be in use although that text appears nowhere.
    names = (term for term in survey.terms if term.word.isidentifier())
    absent = [term.word for term in names if not term.counts and not term.longer]
    if absent:
        notes.append(f"Not in any text, as written: {', '.join(absent)}")
    if survey.weak:
        notes.append("; ".join(map(_heading, survey.weak)))
    if survey.unsought:
        notes.append(f"Not searched for: {', '.join(survey.unsought[:20])}")
    spare = budget - cost(notes) - cost(heading for heading, _ in lists)
    # Short lists go first and pass on what they do not need.
    details = {}
    for done, (heading, counts) in enumerate(sorted(lists, key=lambda pair: len(pair[1]))):
        room = spare // (len(lists) - done)
        details[heading] = tally(counts, room, tuple(survey.named_folders), survey.files)
        spare -= cost(details[heading])
    return within([*(line for heading, _ in lists for line in (heading, *details[heading])), *notes], budget)


def _heading(term: Term) -> str:
    total = f"{sum(term.counts.values())} in {counted(len(term.counts), 'file')}" if term.counts else "0"
    longer = [name for name, _ in term.longer.most_common(4)]
    if len(term.longer) > 4:
        longer.append("…")
    if longer:
        total += f" (not counting {', '.join(longer)})"
    return f"{term.word}: {total}"
