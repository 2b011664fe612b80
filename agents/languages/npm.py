"""Where package.json and tsconfig.json send an import. JavaScript and TypeScript share this."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from agents.languages.files import Files, folders_above, joined
from agents.languages.formats import read_json_with_comments
from agents.languages.protocol import Toolset

_MOST_EXTENDED = 5
_MOST_MANIFESTS = 200
_TEST_TOOLS = ("jest", "vitest", "mocha", "ava", "tap", "tape", "jasmine", "@playwright/test")


def stems_for(importer: str, module: str, files: Files) -> Iterator[str]:
    """The paths that a module may stand for, the likeliest first. Endings and `/index` are still to be tried."""
    if module.startswith("."):
        stem = joined(posixpath.dirname(importer), module)
        yield stem
        yield from _entries(stem, files)
        return
    for pattern, places in files.derived(_aliases, posixpath.dirname(importer)):
        matched = re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)"), module)
        if matched:
            yield from (place.replace("*", "".join(matched.groups())) for place in places)
    if module.startswith(("@/", "~/")):
        yield from (
            joined(folder, src, module[2:]) for folder in folders_above(importer) for src in ("src", "")
        )
    names = module.split("/")
    length = 2 if module.startswith("@") else 1
    package = files.derived(_packages).get("/".join(names[:length]))
    if package is not None and names[length:]:
        yield from (joined(package, src, *names[length:]) for src in ("", "src"))
    elif package is not None:
        yield from _entries(package, files)
        yield from (package, joined(package, "src"))


def toolset_in(files: Files) -> Toolset:
    manifests = "\n".join(map(files.text, files.named("package.json")[:_MOST_MANIFESTS]))
    test_tools = [tool for tool in _TEST_TOOLS if re.search(rf'"{tool}"\s*:', manifests)]
    if "node --test" in manifests:
        test_tools.append("node --test")
    if "tsconfig.json" not in files:
        return Toolset(tuple(test_tools))
    # Plain `tsc` checks nothing in a project that only refers to others.
    options = "--build" if files.derived(_settings, "tsconfig.json").get("references") else "--noEmit"
    return Toolset(tuple(test_tools), (f"node_modules/.bin/tsc {options} --pretty false",))


def _settings(files: Files, path: str) -> dict[str, Any]:
    try:
        settings = read_json_with_comments(files.text(path))
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _entries(folder: str, files: Files) -> list[str]:
    manifest = files.derived(_settings, joined(folder, "package.json"))
    entries = [manifest.get(key) for key in ("source", "main", "module", "exports")]
    return [joined(folder, entry) for entry in entries if isinstance(entry, str)]


def _packages(files: Files) -> dict[str, str]:
    """The folder of each package in the repository, by its name."""
    manifests = sorted(files.named("package.json"), key=len, reverse=True)
    return {str(files.derived(_settings, path).get("name")): posixpath.dirname(path) for path in manifests}


def _aliases(files: Files, folder: str) -> list[tuple[str, list[str]]]:
    """The `paths` and `baseUrl` of the nearest tsconfig.json, or of what that extends."""
    names = ("tsconfig.json", "jsconfig.json")
    candidates = [joined(above, name) for above in folders_above(f"{folder}/") for name in names]
    path = next((candidate for candidate in candidates if candidate in files), "")
    for _ in range(_MOST_EXTENDED):
        settings = files.derived(_settings, path)
        options = settings.get("compilerOptions")
        if isinstance(options, dict) and ("paths" in options or "baseUrl" in options):
            return _patterns(joined(posixpath.dirname(path), str(options.get("baseUrl", "."))), options)
        path = joined(posixpath.dirname(path), str(settings.get("extends")).removesuffix(".json") + ".json")
    return []


def _patterns(base: str, options: dict[str, Any]) -> list[tuple[str, list[str]]]:
    paths = options.get("paths")
    patterns = []
    for pattern, places in paths.items() if isinstance(paths, dict) else ():
        if isinstance(places, list):
            patterns.append((pattern, [joined(base, str(place)) for place in places]))
    if "baseUrl" in options:
        patterns.append(("*", [joined(base, "*")]))
    return patterns
