"""The words of a goal or an instruction that may name something in a repository."""

import re

# ASCII only, because Chinese runs straight into a name with no space between.
_TOKEN = re.compile(
    r"""`(?P<ticked>[^`\n]{1,200})`
    | (?<![A-Za-z0-9])["'“‘「](?P<quoted>[^"'“”‘’「」\n]{1,200})["'”’」](?![A-Za-z0-9])
    | (?P<bare>(?:(?<![\w.])\.)?[\w$@]+(?:(?:[./-]|::|/\.)[\w$@]+)*/?)(?P<call>\((?!s\)))?""",
    re.ASCII | re.VERBOSE,
)
_CODE_LIKE = re.compile(r"[_$@/.]|::|[a-z0-9][A-Z]|[A-Z]{2}|[A-Za-z]\d")
_ONE_NAME = re.compile(r"[\w$@./:-]+|[\w ./-]+/[\w .-]+\.\w+")
_NOT_NAMES = re.compile(r"[\d._/:-]*|v\d[\d.]*|e\.g|i\.e|and/or|API|APIs|OK|.", re.IGNORECASE)
_PROSE = """
a about add after again alias all alone also an and any anything are as at be because become becomes
before behavior behaviour both but by call called callers calls can change changes class classes code
completely convert def delete do doc docs does don drop each else every everything except existing file files
fine fix folder folders for from function functions get go goes has have if import imports in inside instead
into is it its just keep keeps leave library like line lines longer make method methods module modules more
move must name names need needs new no not nothing now of old on one only or other our out over package
please refactor remove rename replace return same script self set should small so some split stay stays still
support test tests than that the their them then there these they this those to too touch under up update use
used users uses using was we well what when where which while will with without work working you your"""
_COMMON = frozenset(_PROSE.split())


def identifiers(text: str) -> list[str]:
    """Code-like words in order, once each: snake_case, CamelCase, dotted, called or quoted names, paths."""
    found: list[str] = []
    for token in _TOKEN.finditer(text):
        word, marked = token["bare"], token["ticked"] or token["quoted"]
        if word:
            if _CODE_LIKE.search(word) or token["call"]:
                found.append(word)
        elif _ONE_NAME.fullmatch(marked):
            found.append(marked)
        else:
            found += identifiers(marked)
    return [word for word in dict.fromkeys(found) if not _NOT_NAMES.fullmatch(word)]


def plain_words(text: str) -> list[str]:
    """Ordinary words, such as `six` or `Context`, which only a repository can show to be names."""
    words = re.findall(r"(?<![\w./-])[A-Za-z]{2,}(?!\w|[./-]\w)", text, re.ASCII)
    return [word for word in dict.fromkeys(words) if word.lower() not in _COMMON]
