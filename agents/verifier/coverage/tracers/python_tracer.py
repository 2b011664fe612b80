"""Notes which of the wanted lines run. It is placed on PYTHONPATH as `sitecustomize`.

A wanted file is compiled with one assignment in front of each wanted statement. No trace function is set, so the
project's own coverage and debugger work as before, and other code runs at full speed. The marks are bytes of one
file that every process maps, so they outlive a fork, a kill or `os._exit`.

The project's own Python runs this, so it keeps to old syntax and imports next to nothing.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
EXCHANGE = os.path.dirname(os.path.dirname(HERE))
MARKS = "__oxherd_ran__"
# The bytes of the file: these two flags, then for each wanted file a flag (it ran unmarked) and its lines.
PROJECT_LOADED, CHILD_UNSEEN, FIRST_FILE = 0, 1, 2
ONLY_AST = 0x400
FUNCTIONS = ("FunctionDef", "AsyncFunctionDef")
# The parts of an expression that may be skipped although the expression runs.
SKIPPABLE = {
    "IfExp": ("body", "orelse"),
    "BoolOp": ("values",),
    "Lambda": ("body",),
    "Assert": ("msg",),
    "ListComp": ("elt",),
    "SetComp": ("elt",),
    "GeneratorExp": ("elt",),
    "DictComp": ("key", "value"),
    "comprehension": ("ifs",),
}


def children(node: Any) -> Iterator[tuple[str, Any]]:
    for field in node._fields:
        value = getattr(node, field, None)
        for child in value if isinstance(value, list) else [value]:
            if hasattr(child, "_fields"):
                yield field, child


def line_range(node: Any) -> range:
    if type(node).__name__ == "match_case":
        return range(node.pattern.lineno, node.body[-1].end_lineno + 1)
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
    return range(first, node.end_lineno + 1)


def must_come_first(statement: Any) -> bool:
    is_text = type(statement).__name__ == "Expr" and isinstance(getattr(statement.value, "value", None), str)
    return is_text or getattr(statement, "module", None) == "__future__"


def parsed_at(source: str, place: Any) -> Any:
    """A statement that has the position of `place`, so that tracebacks and coverage see no new line."""
    statement = compile(source, "", "exec", ONLY_AST, dont_inherit=True).body[0]
    pending = [statement]
    while pending:
        node = pending.pop()
        node.lineno = node.end_lineno = place.lineno
        node.col_offset = node.end_col_offset = place.col_offset
        pending += [child for _, child in children(node)]
    return statement


class Marking:
    """Gives each wanted line to the innermost piece of code on it that may not run, and marks those pieces."""

    def __init__(self, slots: dict[int, int]) -> None:
        self.slots = slots
        self.owners: dict[int, tuple[Any, str, Any]] = {}  # by line: a parent, its field, and the piece

    def claim(self, parent: Any, taken_line: int = 0) -> None:
        kind = type(parent).__name__
        for field, child in children(parent):
            is_statement = field in ("body", "orelse", "finalbody", "handlers", "cases")
            if not is_statement and field not in SKIPPABLE.get(kind, ()):
                self.claim(child, taken_line)
                continue
            span = line_range(child)
            wanted = [line for line in span if line in self.slots]
            for line in wanted:
                if line != taken_line or kind == "Lambda":
                    self.owners[line] = (parent, field, child)
            if wanted:
                self.claim(child, span[0])

    def mark(self) -> None:
        pieces: dict[tuple[Any, str, Any], list[int]] = {}
        for line, owner in self.owners.items():
            pieces.setdefault(owner, []).append(self.slots[line])
        for (parent, field, piece), slots in pieces.items():
            if field in SKIPPABLE.get(type(parent).__name__, ()):
                self.mark_expression(parent, field, piece, slots)
            elif field in ("handlers", "cases") or type(piece).__name__ in FUNCTIONS:
                self.mark_statement(piece.body, 0, slots)  # a heading has run once its body is entered
            else:
                block = getattr(parent, field)
                self.mark_statement(block, block.index(piece), slots)

    def mark_statement(self, block: list[Any], index: int, slots: list[int]) -> None:
        while index < len(block) and must_come_first(block[index]):
            index += 1
        source = "".join(f"{MARKS}[{slot}] = " for slot in slots) + "1"
        block.insert(index, parsed_at(source, block[min(index, len(block) - 1)]))

    def mark_expression(self, parent: Any, field: str, piece: Any, slots: list[int]) -> None:
        source = "".join(f"{MARKS}.__setitem__({slot}, 1) or " for slot in slots) + "0"
        marked = parsed_at(source, piece).value
        marked.values[-1] = piece
        held = getattr(parent, field)
        if isinstance(held, list):
            held[held.index(piece)] = marked
        else:
            setattr(parent, field, marked)


class Tracer:
    def __init__(self) -> None:
        import mmap

        with open(os.path.join(EXCHANGE, "ran-root"), "rb") as file:
            self.root = os.fsdecode(file.read().rstrip(b"\n")) + "/"
        self.wanted: dict[str, tuple[int, dict[int, int]]] = {}  # by path: its flag, and a slot for each line
        self.namesakes: dict[str, list[str]] = {}
        self.marked: dict[int, Any] = {}
        size = FIRST_FILE
        with open(os.path.join(HERE, "wanted"), "rb") as file:
            for row in file.read().splitlines():
                lines, _, path = os.fsdecode(row).partition(" ")
                slots = {int(line): size + 1 + index for index, line in enumerate(lines.split(","))}
                self.wanted[self.root + path] = (size, slots)
                self.namesakes.setdefault(module_name(path), []).append(self.root + path)
                size += 1 + len(slots)
        descriptor = os.open(os.path.join(EXCHANGE, "ran-python"), os.O_RDWR | os.O_CREAT)
        os.ftruncate(descriptor, size)
        self.marks = mmap.mmap(descriptor, size)
        os.close(descriptor)

    def marked_code(self, loader: Any) -> Any:
        if module_name(loader.path) not in self.namesakes:
            return None
        try:
            slots = self.wanted[os.path.realpath(loader.path)][1]
            tree = compile(loader.get_data(loader.path), loader.path, "exec", ONLY_AST, dont_inherit=True)
            marking = Marking(slots)
            marking.claim(tree)
            marking.mark()
            code = compile(tree, loader.path, "exec", dont_inherit=True)
        except Exception:  # Python then loads the file in its own way, and raises its own error
            return None
        self.marked[id(code)] = code
        return code

    def note_code(self, code: Any) -> None:
        """A wanted file may also run as a script, through another loader, or as an installed copy."""
        path = getattr(code, "co_filename", "<")
        if path.startswith("<"):
            return
        inside = path.startswith(self.root) and "-packages/" not in path
        if inside or not path.startswith("/"):
            self.marks[PROJECT_LOADED] = 1
        if id(code) in self.marked:
            return
        for wanted in self.namesakes.get(module_name(path), ()):
            if is_copy(path, wanted):
                self.marks[self.wanted[wanted][0]] = 1

    def note_child(self, arguments: Any, environment: Any) -> None:
        words = " ".join(map(str, arguments)) if isinstance(arguments, (list, tuple)) else str(arguments)
        isolated = "python" in words and any(f" -{flag}" in words for flag in "IES")
        if isolated or HERE not in str(os.environ if environment is None else environment):
            self.marks[CHILD_UNSEEN] = 1

    def watch(self) -> None:
        loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
        get_code = loader.get_code

        def get_marked_code(this: Any, name: str) -> Any:
            code = self.marked_code(this) if type(this) is loader else None
            return code or get_code(this, name)

        def audit(event: str, details: Any) -> None:
            if event not in {"exec", "subprocess.Popen", "os.exec", "os.posix_spawn"}:
                return
            try:
                if event == "exec":
                    self.note_code(details[0])
                else:
                    self.note_child(details[1], details[-1])
            except Exception:  # a test has replaced something that these use
                self.marks[CHILD_UNSEEN] = 1

        setattr(sys.modules["builtins"], MARKS, self.marks)
        sys.addaudithook(audit)
        loader.get_code = get_marked_code


def module_name(path: str) -> str:
    return path.replace("/__init__.py", ".py").rpartition("/")[2]


def is_copy(path: str, original: str) -> bool:
    with open(path, "rb") as one, open(original, "rb") as other:
        return one.read() == other.read()


def install() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    search_path = os.environ.get("PYTHONPATH", "")
    if HERE not in search_path:
        os.environ["PYTHONPATH"] = (search_path + ":" + HERE).lstrip(":")
    if hasattr(sys, "addaudithook"):
        Tracer().watch()
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")  # the one that this file stands in front of
    except ImportError:
        sys.modules["sitecustomize"] = this


if __name__ == "sitecustomize":
    install()
