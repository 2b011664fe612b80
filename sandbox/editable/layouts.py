"""Where a Python project's build backend would find its code, read from its manifests without running it."""

import ast
import configparser
import posixpath
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from core.objects import FOLDER
from sandbox.workspace.view import View

EntryPoints = dict[str, dict[str, str]]  # by group, then by name
SCRIPT_GROUPS = ("console_scripts", "gui_scripts")

_NOT_PACKAGES = re.compile(
    r"tests?|docs?|examples?|scripts|tools|benchmarks|setup\.py|conftest\.py|noxfile\.py"
)
_UNREADABLE = (
    ValueError,
    TypeError,
    AttributeError,
    LookupError,
    SyntaxError,
    RecursionError,
    configparser.Error,
)


@dataclass(frozen=True)
class Layout:
    name: str
    roots: tuple[str, ...]  # what an editable install puts on the import path, from the repository's top
    modules: tuple[str, ...]  # the paths of the packages and modules at the top of those
    entry_points: EntryPoints


def read_layout(view: View, folder: str) -> Layout | None:
    """None where no project is, or its manifests cannot be read."""
    texts = [view.text(posixpath.join(folder, name)) for name in ("pyproject.toml", "setup.cfg", "setup.py")]
    if not any(texts):
        return None
    try:
        return _layout(view, folder, tomllib.loads(texts[0]), _setup_cfg(texts[1]) | _setup_py(texts[2]))
    except _UNREADABLE:
        return None


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _layout(view: View, folder: str, manifest: dict[str, Any], setup: dict[str, Any]) -> Layout:
    project, tools = manifest.get("project", {}), manifest.get("tool", {})
    name = normalised(project.get("name") or tools.get("poetry", {}).get("name") or setup.get("name") or "")
    backend = manifest.get("build-system", {}).get("build-backend", "setuptools")
    if backend.startswith("setuptools"):
        roots, listed = _setuptools_roots(tools.get("setuptools", {}), setup)
    else:
        roots, listed = _other_roots(backend, tools)
    if not roots:  # Each backend then looks in these two places.
        at_top = view.has(posixpath.join(folder, name)) and not backend.startswith(("setuptools", "pdm"))
        roots = ["src" if view.listing(posixpath.join(folder, "src")) and not at_top else ""]
    places = [posixpath.normpath(posixpath.join(folder, root)) for root in roots]
    places = [
        "" if place == "." else place for place in dict.fromkeys(places) if not place.startswith(("/", ".."))
    ]
    found = {entry.removesuffix(".py") for place in places for entry in view.listing(place)}
    if not found.issuperset(listed):  # It would not install, so nothing of it may be imported.
        places = []
    modules = [posixpath.join(place, entry) for place in places for entry in _modules_in(view, place)]
    return Layout(name, tuple(places), tuple(modules), _entry_points(project, tools.get("poetry", {}), setup))


def _setuptools_roots(table: dict[str, Any], setup: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The roots that are stated, and the top-level names that are listed."""
    folders = table.get("package-dir") or setup.get("package_dir") or {}
    packages = table.get("packages", setup.get("packages"))
    if isinstance(packages, dict):
        return packages.get("find", {}).get("where") or [folders.get("", "")], []
    names = [*(packages or ()), *(table.get("py-modules") or setup.get("py_modules") or ())]
    roots = [
        folder if not name else posixpath.dirname(folder.rstrip("/")) for name, folder in folders.items()
    ]
    listed = [name.partition(".")[0] for name in names if name.partition(".")[0] not in folders]
    is_stated = packages is not None or bool(names)
    return roots or ([""] if is_stated else []), listed


def _other_roots(backend: str, tools: dict[str, Any]) -> tuple[list[str], list[str]]:
    if backend.startswith("hatchling"):
        build = tools.get("hatch", {}).get("build", {})
        build = build | build.get("targets", {}).get("wheel", {})
        paths = [path.strip("/") for path in build.get("packages", ())]
        roots = [*map(posixpath.dirname, paths), *build.get("sources", ())]
        return roots, [posixpath.basename(path).removesuffix(".py") for path in paths]
    if backend.startswith("poetry"):
        packages = tools.get("poetry", {}).get("packages", ())
        names = [package["include"].partition("/")[0].removesuffix(".py") for package in packages]
        roots = [package.get("from", "") for package in packages]
        return roots, [name for name in names if name.isidentifier()]
    if backend.startswith("uv_build"):
        return [tools.get("uv", {}).get("build-backend", {}).get("module-root", "src")], []
    for_pdm = tools.get("pdm", {}).get("build", {}).get("package-dir")
    stated = for_pdm or tools.get("maturin", {}).get("python-source")
    return [stated] if stated else [], []


def _modules_in(view: View, place: str) -> list[str]:
    return [
        name
        for name, (_, mode) in view.listing(place).items()
        if not _NOT_PACKAGES.fullmatch(name)
        and (view.has(posixpath.join(place, name, "__init__.py")) if mode == FOLDER else name.endswith(".py"))
    ]


def _entry_points(project: dict[str, Any], poetry: dict[str, Any], setup: dict[str, Any]) -> EntryPoints:
    groups: EntryPoints = {}
    for group, lines in (setup.get("entry_points") or {}).items():
        pairs = (line.partition("=") for line in (lines.splitlines() if isinstance(lines, str) else lines))
        groups[group] = {name.strip(): target.strip() for name, equals, target in pairs if equals}
    groups |= poetry.get("plugins", {}) | project.get("entry-points", {})
    scripts = poetry.get("scripts", {}) | project.get("scripts", {})
    for group, table in zip(SCRIPT_GROUPS, (scripts, project.get("gui-scripts", {})), strict=True):
        groups[group] = groups.get(group, {}) | table
    return {
        group: {name: target for name, target in table.items() if isinstance(target, str)}
        for group, table in groups.items()
        if table
    }


def _setup_cfg(text: str) -> dict[str, Any]:
    """As the arguments of `setup()`."""
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    found: dict[str, Any] = {"name": parser.get("metadata", "name", fallback="")}
    pairs = (line.partition("=") for line in parser.get("options", "package_dir", fallback="").splitlines())
    found["package_dir"] = {name.strip(): folder.strip() for name, equals, folder in pairs if equals}
    for key in ("packages", "py_modules"):
        if parser.has_option("options", key):
            found[key] = re.findall(r"(?<![\w.])[\w.]+(?![\w.:])", parser.get("options", key))
    if parser.has_section("options.entry_points"):
        found["entry_points"] = dict(parser["options.entry_points"])
    return found


def _setup_py(text: str) -> dict[str, Any]:
    """The arguments of `setup()` that are written out."""
    found: dict[str, Any] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup":
            for keyword in node.keywords:
                try:
                    found[keyword.arg or ""] = ast.literal_eval(keyword.value)
                except ValueError:
                    if keyword.arg == "packages":  # Such as `find_packages()`.
                        found["packages"] = []
    return found if isinstance(found.get("entry_points", {}), dict) else found | {"entry_points": {}}
