"""Puts a mark in front of each wanted Go statement, on its own line. `go test -overlay` builds the marked copy.

Go's own coverage would build a changed package twice, and its runtime besides, which doubles a short suite's time.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from agents.languages.nodes import children_of_kind, find, first_line, kinds, last_line, parts
from agents.languages.source import parse

_FUNCTIONS = ("function_declaration", "method_declaration")
_CLAUSES = ("expression_case", "type_case", "communication_case", "default_case")
_IMPORT = '; import oxherd_os "os"'
# A mark is written the first time that it is reached, so it outlives a panic or an exit.
_RECORDER = """
var oxherd_trace_{file} = oxherd_os.Getenv("OXHERD_GO_TRACE")
var oxherd_seen_{file} [{count}]bool

//go:norace
func oxherd_ran_{file}(mark int, note string) {{
	if !oxherd_seen_{file}[mark] {{
		oxherd_seen_{file}[mark] = true
		oxherd_note_{file}(note)
	}}
}}

func oxherd_note_{file}(note string) {{
	path := oxherd_trace_{file}
	if path == "" {{ // the package's variables are still being set
		path = oxherd_os.Getenv("OXHERD_GO_TRACE")
	}}
	trace, _ := oxherd_os.OpenFile(path, oxherd_os.O_WRONLY|oxherd_os.O_APPEND, 0)
	trace.WriteString(note)
	trace.Close()
}}
"""


@dataclass(frozen=True)
class Marked:
    text: str
    lines: tuple[int, ...]  # the wanted lines that a mark speaks for; the others are declarations


@dataclass(frozen=True)
class _Site:
    """Lines, and the place whose being reached says that they ran."""

    first: int
    last: int
    offset: int
    closes_at: int | None = None  # the `if` after an `else` needs a block around it to hold a mark


def marked(path: str, content: bytes, lines: list[int], file: int) -> Marked | None:
    """A mark writes `file:line` for each of its lines. None if the file cannot be read, or has nothing to mark."""
    source = parse(path, content.decode("utf-8-sig", "replace"))
    if source is None or source.faults or "\ufffd" in source.text:
        return None
    packages = children_of_kind(source.root, "package_clause")
    owned = _by_site(source.root, lines)
    if not packages or not owned:
        return None
    insertions = [(_end(packages[0]), _IMPORT)]
    for mark, (site, own) in enumerate(owned.items()):
        note = "".join(f"{file}:{line} " for line in own)
        call = f'oxherd_ran_{file}({mark}, "{note}"); '
        if site.closes_at is None:
            insertions.append((site.offset, call))
        else:
            insertions += [(site.offset, "{ " + call), (site.closes_at, " }")]
    pieces, cursor = [], 0
    for offset, insertion in sorted(insertions):
        pieces += [source.text[cursor:offset], insertion]
        cursor = offset
    pieces += [source.text[cursor:], _RECORDER.format(file=file, count=len(owned))]
    return Marked("".join(pieces), tuple(line for own in owned.values() for line in own))


def _by_site(root: SgNode, lines: list[int]) -> dict[_Site, list[int]]:
    """A line belongs to the outermost site that starts on it, or else to the innermost one around it."""
    wanted = set(lines)
    owners: dict[int, _Site] = {}
    for site in sorted(_sites(root), key=lambda site: (site.first, -site.last, site.offset)):
        for line in wanted.intersection(range(site.first, site.last + 1)):
            if line not in owners or owners[line].first != line:
                owners[line] = site
    owned = defaultdict(list)
    for line in sorted(owners):
        owned[owners[line]].append(line)
    return owned


def _sites(root: SgNode) -> Iterator[_Site]:
    for node in find(root, kinds("statement_list", "if_statement", *_FUNCTIONS, *_CLAUSES)):
        body, otherwise = node.field("body"), node.field("alternative")
        if node.kind() == "statement_list":
            yield from (_site(statement, _start(statement)) for statement in parts(node))
        elif node.kind() in _CLAUSES:
            yield _site(node, _end(children_of_kind(node, ":")[0]))
        elif body:
            yield _site(node, _start(body) + 1)
        elif otherwise and otherwise.kind() == "if_statement":
            yield _site(otherwise, _start(otherwise), _end(otherwise))


def _site(node: SgNode, offset: int, closes_at: int | None = None) -> _Site:
    return _Site(first_line(node), last_line(node), offset, closes_at)


def _start(node: SgNode) -> int:
    return node.range().start.index


def _end(node: SgNode) -> int:
    return node.range().end.index
