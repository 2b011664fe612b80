"""Which files import which. Patterns read this, since ranking needs it for more files than can be parsed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from agents.codemap.languages import extension, language_of
from agents.codemap.sources import folder_of

_HEAD = 12_000
_PYTHON = re.compile(r"\n[ \t]*(?:from ([\w.]+) import (\([^)]*|.*)|import (.*))")
_JS = re.compile(r"""(?:from|import|require) ?\(?["']([^"'\n]+)["']""")
_GO = re.compile(r"\nimport ?(\([^)]*|.*)")
_JAVA = re.compile(r"\nimport (?:static )?([\w.]+)")
_RUST = re.compile(r"\n[ \t]*(?:pub\S* )?(?:mod (\w+);|use ([\w:]+)(\{[^;]*)?)")
_FIRST_OF_EACH = re.compile(r"(?:^|[,({])\s*([\w.]+)")
_FILE_PART = re.compile(r"(?:(?:^|/)(?:__init__|index|mod))?(?:\.d)?\.(?:pyi?|[cm]?[jt]sx?|java|rs)$")


def imported_modules(path: str, content: bytes) -> list[str]:
    """What the top of a file imports, with / between the parts. A leading / means from the root."""
    language = language_of(path)
    if language is None:
        return []
    head = "\n" + content[:_HEAD].decode("utf-8-sig", "replace")
    match language.family:
        case "python":
            modules = list(_python(head))
        case "js":
            modules = _JS.findall(head)
        case "go":
            modules = re.findall(r'"(.+?)"', "\n".join(_GO.findall(head)))
        case "java":
            modules = [name.replace(".", "/") for name in _JAVA.findall(head)]
        case _:
            modules = list(_rust(path, head))
    folder = "/" + folder_of(path)
    return [posixpath.normpath(folder + name) if name.startswith(".") else name for name in modules]


def _python(head: str) -> Iterator[str]:
    for source, members, plain in _PYTHON.findall(head):
        name = source.lstrip(".")
        dots = len(source) - len(name)
        base = ("./" + "../" * (dots - 1) if dots else "") + (name and name.replace(".", "/") + "/")
        yield from (
            base + member.replace(".", "/") for member in _FIRST_OF_EACH.findall(members or plain) or "*"
        )


def _rust(path: str, head: str) -> Iterator[str]:
    own = "/" + re.sub(r"(?:(?:^|/)(?:mod|lib|main))?\.rs$", "", path)
    roots = {
        "crate": own[: own.rfind("/src") + 4] if "/src" in own else "/",
        "self": own,
        "super": f"{own}/..",
    }
    for child, used, members in _RUST.findall(head):
        first, *rest = (f"self::{child}" if child else used).split("::")
        for member in _FIRST_OF_EACH.findall(members) or [""]:
            yield posixpath.normpath(posixpath.join(roots.get(first, first), *rest, member))


class Modules:
    """Finds the files that an imported name stands for."""

    def __init__(self, paths: Collection[str]) -> None:
        self._files: dict[tuple[str, str], list[str]] = defaultdict(list)
        for path in paths:
            language = language_of(path)
            if language is None or path.endswith("_test.go"):
                continue
            name = folder_of(path).rstrip("/") if language.family == "go" else _FILE_PART.sub("", path)
            self._files[language.family, f"/{name}"].append(path)
            parts = name.split("/")
            for skipped in range(1 if language.family == "go" else len(parts)):
                # Inside a package, `import types` does not mean the types.py next door.
                if "/".join([*parts[:skipped], "__init__.py"]) not in paths or not skipped:
                    self._files[language.family, "/".join(parts[skipped:])].append(path)

    def resolve(self, importer: str, module: str) -> list[str]:
        language = language_of(importer)
        family = language.family if language else ""
        for name in _spellings(family, module):
            found = self._files.get((family, name), [])
            if len(found) > 1 and family != "go":
                found = [max(found[:20], key=lambda path: _closeness(path, importer))]
            if found:
                return [path for path in found[:20] if path != importer]
        return []


def _closeness(path: str, importer: str) -> tuple[int, bool]:
    return len(posixpath.commonpath([folder_of(path), importer])), extension(path) == extension(importer)


def _spellings(family: str, module: str) -> list[str]:
    if family == "go":  # an import starts with the module's address, which is not a folder
        return [module.split("/", skipped)[-1] for skipped in range(1, module.count("/") + 1)]
    if family == "js":
        local = module[2:] if module.startswith(("@/", "~/")) else module
        return [_FILE_PART.sub("", local).removesuffix("/index") or "/"] if "/" in module else []
    return [module, module.rpartition("/")[0]]  # the last part may be a member of the module
