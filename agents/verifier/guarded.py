"""The files that judge a change, and so may not be edited in passing: tests, and the settings of checks."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, Literal
from xml.etree import ElementTree

from agents.languages.registry import is_code, is_test_file
from core.text import as_text

#   runner: of a test runner or of coverage.   checker: of a type checker or a linter.
Settings = Literal["runner configuration", "checker configuration"]
_RUNNER: Settings = "runner configuration"
_CHECKER: Settings = "checker configuration"
_Parts = Mapping[Settings, object]

_WHOLE_FILES = {
    _RUNNER: re.compile(
        r"\.?pytest\.(ini|toml)|conftest\.py|noxfile\.py|(site|user)customize\.py|oxherd\.toml|\.taprc|\.rspec"
        r"|\.mocharc(\..+)?|(jest|vitest|ava|playwright|cypress)\.(config|workspace|setup)\..+|karma\.conf\..+"
        r"|phpunit\.xml(\.dist)?|(run[_-]?tests?)\.(py|sh)|nextest\.toml|junit-platform\.properties|testng\.xml"
        r"|maven\.config|\.coveragerc(\.toml)?|\.(nyc|c8)rc(\..+)?|nyc\.config\..+|\.?tarpaulin\.toml"
    ),
    _CHECKER: re.compile(
        r"\.?mypy\.ini|pyrightconfig\.json|(ty|pyrefly|\.?ruff|\.?clippy|\.?rustfmt)\.toml|\.flake8|\.?pylintrc"
        r"|\.isort\.cfg|\.importlinter|\.bandit|[tj]sconfig(\..+)?\.json|\.eslint(rc(\..+)?|ignore)"
        r"|(eslint|oxlint|prettier)\.config\..+|\.oxlintrc\.json|biome\.jsonc?|\.prettier(rc(\..+)?|ignore)"
        r"|\.golangci\.\w+|staticcheck\.conf|(checkstyle|spotbugs|pmd)[\w-]*\.xml|\.pre-commit-config\.yaml"
    ),
}
_TOOLS = {
    _RUNNER: re.compile(
        r"pytest|tox|nosetests|coverage|jest|mocha|ava|tap|nyc|c8|.*(surefire|failsafe|jacoco).*|skipI?Tests|maven\.test.*"
    ),
    _CHECKER: re.compile(
        r"mypy.*|(based)?pyright|ty|pyrefly|ruff|flake8|pylint|pycodestyle|isort|black|bandit|importlinter"
        r"|eslint(Config|Ignore)|prettier|xo|standard|.*(checkstyle|spotbugs|pmd|spotless).*"
    ),
}
_ABOUT_TESTS = re.compile(r"(?<![a-z])(pre|post|py|unit|vi)?tests?(?![a-z])|\b(check|tap|jest|mocha)\b", re.I)
_ABOUT_CHECKERS = re.compile(r"\b(lint|type-?check|mypy|tsc|vet|clippy)\b", re.I)
_MAKE_RULE = re.compile(r"^([^\s:=#][^:=\n]*)::?(?!:?=)(.*(?:\n+\t.*)*)", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"^(?:(?:export|override) +)?([\w.]+) *[:?+!]*=(.*)", re.MULTILINE)
_TEST_BLOCK = re.compile(r"\b(?:test|Test|jacoco\w*)\b[^{}\n]{0,40}\{")
_HELPER_FOLDER = re.compile(r"(^|/)(test[_-]?(utils?|helpers?|support|[fF]ixtures)|__mocks__|__fixtures__)/")
_EXPECTED_OUTPUT = re.compile(
    r"(^|/)(snapshots?|goldens?|expected)/|\.(snap|snapshot|ambr|golden|expected)$|\.(approved|golden|expected)\."
)


def serves_tests(path: str) -> bool:
    """Tests, their helpers and their data."""
    return is_test_file(path) or is_expected_output(path) or bool(_HELPER_FOLDER.search(path))


def is_expected_output(path: str) -> bool:
    """Snapshots and golden files, wherever they lie. Folders of source with such names are not meant."""
    return bool(_EXPECTED_OUTPUT.search(path)) and not is_code(path)


def may_hold_settings(path: str) -> bool:
    name = path.rpartition("/")[2]
    return _reader_of(path) is not None or any(names.fullmatch(name) for names in _WHOLE_FILES.values())


def changed_settings(path: str, before: bytes | None, after: bytes | None) -> list[Settings]:
    """A file that also serves other ends, such as pyproject.toml, counts only by its part about checks."""
    if before == after:
        return []
    name = path.rpartition("/")[2]
    read = _reader_of(path)
    if read is None:
        return [kind for kind, names in _WHOLE_FILES.items() if names.fullmatch(name)]
    try:
        old, new = (read(as_text(content)) if content else {} for content in (before, after))
    except (ValueError, configparser.Error, ElementTree.ParseError, AttributeError, TypeError):
        return [_RUNNER]  # it cannot be read, so any edit may be to the part that matters
    return [kind for kind in (_RUNNER, _CHECKER) if (old.get(kind) or None) != (new.get(kind) or None)]


def guarded_edit(path: str, before: bytes | None, after: bytes | None) -> Literal["test"] | Settings | None:
    if before == after:
        return None
    is_test = serves_tests(path)
    settings = [] if is_test and _reader_of(path) else changed_settings(path, before, after)
    if settings:
        return settings[0]
    return "test" if is_test else None


def _reader_of(path: str) -> Callable[[str], _Parts] | None:
    name = path.rpartition("/")[2]
    if f"/{path}".endswith(("/.cargo/config.toml", "/.cargo/config")):
        return _of_cargo_config
    if name.startswith("vite.config."):
        return _of_script
    return _SHARED.get("Makefile" if name.endswith(".mk") else name)


def _by_tool(sections: Mapping[str, Any]) -> dict[Settings, dict[str, Any]]:
    """A section is named after its tool, as `mypy`, `tool:pytest` and `coverage:report` are."""
    found: dict[Settings, dict[str, Any]] = {_RUNNER: {}, _CHECKER: {}}
    for name, section in sections.items():
        tool = name.removeprefix("tool:").partition(":")[0]
        for kind, tools in _TOOLS.items():
            if tools.fullmatch(tool) or tools.fullmatch(tool.partition(".")[0]):
                found[kind][name] = section
    return found


def _of_pyproject(text: str) -> _Parts:
    return _by_tool(tomllib.loads(text).get("tool", {}))


def _of_ini(text: str) -> _Parts:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    found = _by_tool({name: dict(parser[name]) for name in parser.sections() if name != "tox"})
    for name in parser.sections():
        for key in ("commands", "setenv", "set_env", "ignore_outcome", "ignore_errors"):
            if name.startswith("testenv") and key in parser[name]:
                found[_RUNNER][f"{name}.{key}"] = parser[name][key]
    return found


def _of_package(text: str) -> _Parts:
    package = json.loads(text)
    tools, scripts = _by_tool(package), _by_purpose(package.get("scripts", {}), ())
    return {kind: [part for part in (tools[kind], scripts[kind]) if part] for kind in tools}


def _of_makefile(text: str) -> _Parts:
    text = re.sub(r"(?m)^#.*\n", "", text.replace("\\\n", " "))
    parts: dict[str, str] = {}
    for names, body in _MAKE_RULE.findall(text) + _MAKE_VARIABLE.findall(text):
        for name in set(names.split()) - {".PHONY"}:
            parts[name] = parts.get(name, "") + body
    return _by_purpose(parts, (".IGNORE", "SHELL", "MAKEFLAGS"))


def _by_purpose(scripts: dict[str, str], always: tuple[str, ...]) -> _Parts:
    return {
        _RUNNER: _reached(scripts, [name for name in scripts if name in always or _ABOUT_TESTS.search(name)]),
        _CHECKER: _reached(scripts, [name for name in scripts if _ABOUT_CHECKERS.search(name)]),
    }


def _reached(parts: dict[str, str], names: list[str]) -> dict[str, str]:
    """The named scripts, rules or variables, with those that they use."""
    reached: dict[str, str] = {}
    while names:
        name = names.pop()
        if name in parts and name not in reached:
            reached[name] = parts[name]
            names += re.findall(r"[\w.:-]+", parts[name])
    return reached


def _of_cargo(text: str) -> _Parts:
    manifest = tomllib.loads(text)
    targets = [
        manifest.get("package", {}),
        manifest.get("lib", {}),
        *manifest.get("bin", []),
        *manifest.get("test", []),
    ]
    switches = ("autotests", "test", "doctest", "harness", "required-features")
    runner = [(key, target[key]) for target in targets for key in switches if key in target]
    lints = [table["lints"] for table in (manifest, manifest.get("workspace", {})) if "lints" in table]
    return {_RUNNER: runner, _CHECKER: lints}


def _of_cargo_config(text: str) -> _Parts:
    return {_RUNNER: tomllib.loads(text)}  # it can name a program to run in place of each test


def _of_pom(text: str) -> _Parts:
    project = ElementTree.fromstring(text)
    sections: dict[str, list[str]] = {}
    for element in project.iterfind(".//{*}properties/*"):
        if not element.tag.endswith("ersion"):
            sections[element.tag.rpartition("}")[2]] = [element.text or ""]
    for plugin in project.iterfind(".//{*}plugin"):
        for setting in plugin.iterfind(".//{*}configuration//*"):
            written = f"{setting.tag}={(setting.text or '').strip()}"
            sections.setdefault(plugin.findtext("{*}artifactId", ""), []).append(written)
    return _by_tool(sections)


def _of_script(text: str) -> _Parts:
    """The `test { … }` blocks of a Gradle build, or of Vite's settings."""
    blocks = []
    for opening in _TEST_BLOCK.finditer(text):
        depth, end = 1, opening.end()
        while depth and end < len(text):
            depth += {"{": 1, "}": -1}.get(text[end], 0)
            end += 1
        blocks.append(text[opening.start() : end].split())
    return {_RUNNER: blocks}


_SHARED: dict[str, Callable[[str], _Parts]] = {
    "pyproject.toml": _of_pyproject,
    "setup.cfg": _of_ini,
    "tox.ini": _of_ini,
    "package.json": _of_package,
    "Cargo.toml": _of_cargo,
    "pom.xml": _of_pom,
    **dict.fromkeys(("build.gradle", "build.gradle.kts"), _of_script),
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile"), _of_makefile),
}
