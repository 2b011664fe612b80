"""One side of a change: a tree's files, and what each name in them refers to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakValueDictionary

from agents.languages.files import Files, extension
from agents.languages.meaning import NEVER, Slot
from agents.languages.protocol import Import, Target
from agents.languages.registry import is_outlined, language_of
from agents.languages.source import Source, parse
from agents.verifier.account.tokens import Token
from agents.verifier.account.units import Binding, File, Unit
from core.text import is_binary, readings, with_lf
from core.trees import EXECUTABLE, REGULAR, Trees

Chain = tuple[str, ...]
# By blob and ending. The sides share them, so that a file that is on both is parsed once.
Sources = WeakValueDictionary[tuple[str, str], Source]


@dataclass(frozen=True)
class Referent:
    path: str  # empty for what lies outside the project; a package that is a folder ends in "/"
    name: str = ""  # qualified; empty for the module itself
    rest: Chain = ()  # the members that are then taken from it
    copied: bool = False  # reached through an import of the name, which does not follow later assignments
    when: str = ""  # the condition of an import on the way
    is_guessed: bool = False  # an import on the way relies on a search path or an alias

    def __str__(self) -> str:
        if not self.path:
            return f"`{self.name.lstrip('?')}`"
        return f"`{self.name.lstrip('?')}` of {self.path}" if self.name else self.path


class Side:
    def __init__(self, trees: Trees, tree: str, sources: Sources) -> None:
        self._trees, self._sources = trees, sources
        self.entries = trees.entries(tree)
        self.files = Files.of_tree(trees, tree)
        self._texts: dict[str, str | None] = {}
        self._targets: dict[Hashable, Target | None] = {}
        self._codecs: dict[str, str] = {}
        self._parsed: dict[str, File | None] = {}
        self._found: dict[tuple[Unit, Chain, bool], Referent | None] = {}
        self._packages: dict[tuple[str, str], dict[str, list[File]]] = {}

    def text(self, path: str) -> str | None:
        """None for what is no text file."""
        if path not in self._texts:
            self._texts[path] = self.read(path)
        return self._texts[path]

    def forget(self, paths: Set[str]) -> None:
        """Frees what was read of these files. It is read again if it is needed."""
        for path in paths & self._texts.keys():
            del self._texts[path]
            self._parsed.pop(path, None)
        self._targets.clear()
        self._found.clear()
        self._packages.clear()

    def read(self, path: str) -> str | None:
        """As `text`, for one pass over many files: it keeps none of them."""
        entry = self.entries.get(path)
        content = self._trees.blob(entry.blob) if entry and entry.mode in (REGULAR, EXECUTABLE) else None
        if content is None or is_binary(content):
            return None
        reading = next(readings(content))
        if reading.codec != "utf-8" and not reading.text.isascii():
            self._codecs[path] = reading.codec
        return with_lf(reading.text)

    def codec(self, path: str) -> str:
        """Of a file that was read. It is empty for UTF-8."""
        return self._codecs.get(path, "")

    def source(self, path: str) -> Source | None:
        text = self.text(path) if is_outlined(path) else None
        if text is None:
            return None
        key = self.entries[path].blob, extension(path)
        source = self._sources.get(key) or parse(path, text)
        if source:
            self._sources[key] = source
        return source

    def file(self, path: str) -> File | None:
        """None for a file that can only count as a whole."""
        if path not in self._parsed:
            source = self.source(path)
            meaning = source.language.meaning if source else None
            self._parsed[path] = File(path, source, meaning, self.codec(path)) if source and meaning else None
        return self._parsed[path]

    def resolve(self, file: File, imported: Import) -> Target | None:
        """None also for a package that has no file of its own."""
        # Where `super` leads also depends on the inline modules around it.
        key = file.path, imported, imported.node if file.meaning.path_separator else None
        if key not in self._targets:
            target = file.source.language.resolve(file.path, imported, self.files)
            self._targets[key] = target if target and target.paths else None
        return self._targets[key]

    def relies_on_guesses(self, file: File) -> bool:
        targets = (self.resolve(file, one) for one in file.source.imports)
        return any(target and target.is_guessed for target in targets)

    def unit(self, referent: Referent) -> Unit | None:
        file = self.file(referent.path) if referent.path and referent.name else None
        return file.unit(referent.name) if file else None

    def referent(self, unit: Unit, token: Token) -> Referent:
        """What a name that is not local refers to."""
        if token.imported:
            return self.follow(unit.file, token.imported, token.chain[1:])
        stores = token.slot is Slot.STORE
        for scope in _scopes_of(unit, token):
            found = self.find(scope, token.chain, stores)
            if found:
                return found
        return self._in_package(unit.file, token.chain) or self._unbound(unit, token)

    def find(self, scope: Unit, chain: Chain, stores: bool = False) -> Referent | None:
        """What a module's or a class's own definitions and imports make of a name."""
        key = scope, chain, stores
        if key not in self._found:
            self._found[key] = None  # imports may go round in a circle
            self._found[key] = self._find(scope, chain, stores)
        return self._found[key]

    def _find(self, scope: Unit, chain: Chain, stores: bool) -> Referent | None:
        file, head = scope.file, chain[0]
        own = scope.by_name.get(head, [])
        bindings = [one for one in scope.contents.bindings if _binds(one.imported.alias, chain)]
        if file.meaning.last_binding_wins:
            bindings.sort(key=lambda one: one.imported.alias.count("."))
        if own or head in scope.bound or (stores and bindings and len(chain) == 1):
            offset = own[-1].offset if own else len(file.source.text)
            later = [one for one in bindings if one.offset > offset]
            if not later or not file.meaning.last_binding_wins:
                return self._starred(scope, chain, offset) or self._member(scope, chain)
        if bindings:
            binding = bindings[-1]
            rest = chain[binding.imported.alias.count(".") + 1 :]
            return self._starred(scope, chain, binding.offset) or self._bound_by(file, binding, rest, stores)
        for binding in scope.contents.bindings:
            if binding.imported.alias.startswith(f"{head}."):  # `import a.b` also binds `a`
                return self.follow(file, Import(head, "", head, binding.imported.node), chain[1:], stores)
        return self._starred(scope, chain, -1)

    def _bound_by(self, file: File, binding: Binding, rest: Chain, stores: bool) -> Referent:
        found = self.follow(file, binding.imported, rest, stores)
        return replace(found, when=binding.when) if binding.when else found

    def _member(self, scope: Unit, chain: Chain) -> Referent:
        own = scope.by_name.get(chain[0])
        if own and chain[1:] and own[-1].kind in scope.file.meaning.member_scopes:
            inner = self.find(own[-1], chain[1:])
            if inner:
                return inner
        return Referent(scope.file.path, scope.prefix + chain[0], chain[1:])

    def _starred(self, scope: Unit, chain: Chain, after: int) -> Referent | None:
        file = scope.file
        if after >= 0 and not file.meaning.last_binding_wins:
            return None
        for binding in reversed(scope.contents.bindings):
            if binding.imported.name == "*" and binding.offset > after:
                found = self._through_star(file, binding.imported, chain)
                if found:
                    return replace(found, copied=True, when=binding.when or found.when)
        return None

    def _through_star(self, file: File, imported: Import, chain: Chain) -> Referent | None:
        target = self.resolve(file, imported)
        if target is None:
            return None
        paths = list(target.paths)
        if file.meaning.member_scopes and paths[1:]:
            paths = [path for path in paths if posixpath.basename(path).partition(".")[0] == chain[0]]
        for other in filter(None, map(self.file, paths)):
            inside = target.name.removesuffix("*").rstrip(".")
            scope = self.unit(Referent(other.path, inside)) if inside else other.module
            if other.meaning.last_binding_wins:
                is_listed = chain[0] in other.exports if other.exports else not chain[0].startswith("_")
                scope = scope if is_listed else None
            found = self.offered(scope, chain) if scope else None
            if found:
                return found
        return None

    def offered(self, scope: Unit, chain: Chain, stores: bool = False) -> Referent | None:
        """What another file gets under a name."""
        file = scope.file
        if not file.meaning.hides_names or scope.definition:
            return self.find(scope, chain, stores)
        if chain[0] in file.exports:
            local = (file.exports[chain[0]], *chain[1:])
            return self.find(scope, local) or Referent("", f"?{'.'.join(local)}")
        key = scope, ("export", *chain), stores
        if key not in self._found:
            self._found[key] = None
            passed = [one for one in scope.contents.bindings if one.imported.exported_as == chain[0]]
            if passed:
                self._found[key] = self.follow(file, passed[-1].imported, chain[1:])
            else:
                self._found[key] = self._starred(scope, chain, -1)
        return self._found[key]

    def follow(self, file: File, imported: Import, rest: Chain, stores: bool = False) -> Referent:
        target = self.resolve(file, imported)
        if target is None and rest and file.meaning.last_binding_wins:  # a module of such a package
            deeper = replace(imported, name=".".join(filter(None, [imported.name, *rest])))
            if self.resolve(file, deeper):
                return replace(self.follow(file, deeper, ()), copied=False)
        if target is None:
            place = f"{file.folder}/" if imported.module.startswith((".", "self", "super")) else ""
            names = [place + imported.module.replace("::", "."), imported.name, *rest]
            return Referent("", ".".join(filter(None, names)))
        taken = tuple(filter(None, target.name.split(".")))
        found = self._inside(target.paths, taken + rest, stores and bool(rest))
        return replace(found, copied=found.copied or bool(taken), is_guessed=target.is_guessed)

    def _inside(self, paths: tuple[str, ...], chain: Chain, stores: bool) -> Referent:
        file = self.file(paths[0])
        if file is None:
            return Referent(paths[0], "?" + ".".join(chain) if chain else "")
        if file.package and not file.meaning.member_scopes:
            found = self._in_package(file, chain) if chain else None
            return found or Referent(f"{file.folder}/", "?" + ".".join(chain) if chain else "")
        found = self.offered(file.module, chain, stores) if chain else None
        if found:
            return found
        if "" in file.exports:  # the module is one of its own definitions
            whole = self.find(
                file.module, (file.exports[""], *(chain[1:] if chain[:1] == ("default",) else chain))
            )
            if whole:
                return whole
        if chain and re.search(file.meaning.facade, file.path):
            inner = self.resolve(file, Import(".", chain[0], "", file.source.root))
            if inner and not inner.name:
                return self._inside(inner.paths, chain[1:], stores)
        return Referent(file.path, f"?{chain[0]}", chain[1:]) if chain else Referent(file.path)

    def _in_package(self, file: File, chain: Chain) -> Referent | None:
        for other in self._neighbours(file, chain[0]):
            if chain[0] in other.module.by_name:
                return self.find(other.module, chain)
        return None

    def _neighbours(self, file: File, name: str) -> Iterator[File]:
        """The files of the same package that may define a name."""
        package = file.package
        if file.meaning.package == NEVER:
            return
        if file.meaning.member_scopes:  # a class is found by its file's name
            paths = self.files.named(name + posixpath.splitext(file.path)[1])
            yield from (one for one in map(self.file, paths) if one and one.package == package)
            return
        if (file.folder, package) not in self._packages:
            index = self._packages[file.folder, package] = defaultdict(list)
            paths = [
                path for path in self.files.inside(file.folder) if language_of(path) is file.source.language
            ]
            for other in filter(None, map(self.file, sorted(paths))):
                for defined in other.module.by_name if other.package == package else ():
                    index[defined].append(other)
        yield from self._packages[file.folder, package].get(name, ())

    def _unbound(self, unit: Unit, token: Token) -> Referent:
        """A built-in, something inherited, or a name that is written in full."""
        file, chain = unit.file, token.chain
        own_module = re.match(file.meaning.own_module + r"(\.|$)", ".".join(chain))
        if own_module:
            return self._inside((file.path,), chain[own_module[0].rstrip(".").count(".") + 1 :], False)
        separator = file.meaning.path_separator
        is_receiver = chain[0] == "self" and ("self::" not in (token.node.parent() or token.node).text())
        if separator and chain[1:] and not is_receiver:
            in_full = Import(separator.join(chain[:-1]), chain[-1], "", token.node)
            if self.resolve(file, in_full):
                return self.follow(file, in_full, ())
        stars = "" if is_receiver or chain[0] in _KEYWORDS else self._outside_stars(file)
        return Referent("", f"?{chain[0]}", chain[1:], when=stars)

    def _outside_stars(self, file: File) -> str:
        imports = [one.imported for one in file.module.contents.bindings if one.imported.name == "*"]
        modules = [one.module for one in imports if not one.exported_as and not self.resolve(file, one)]
        return (
            "perhaps from " + ", ".join(modules if file.meaning.last_binding_wins else sorted(modules))
            if modules
            else ""
        )

    @cached_property
    def stems(self) -> set[str]:
        return {stem(path) for path in self.entries if is_outlined(path)}


_KEYWORDS = ("Self", "String", "Object", "Override")


def stem(path: str) -> str:
    """What an import calls a file."""
    folder, name = posixpath.split(path)
    name = name.partition(".")[0]
    return posixpath.basename(folder) if name in ("__init__", "index", "mod") else name


def _binds(alias: str, chain: Chain) -> bool:
    return alias == chain[0] or ("." in alias and alias == ".".join(chain[: alias.count(".") + 1]))


def _scopes_of(unit: Unit, token: Token) -> Iterator[Unit]:
    """The classes and modules whose names are visible there, the innermost first."""
    meaning = unit.file.meaning
    scope: Unit | None = unit
    is_innermost = True
    while scope:
        sees_members = scope.kind in meaning.member_scopes
        # A Python class's names are visible while its body runs, and not inside its methods.
        sees_members |= meaning.last_binding_wins and token.eager and is_innermost and scope.kind == "class"
        if scope.definition is None or sees_members:
            yield scope
        if scope.kind == "mod":
            return
        is_innermost = is_innermost and scope.kind != "class"
        scope = scope.parent
