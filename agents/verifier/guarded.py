"""The files that judge a change, and so may not be edited in passing: tests and their runners' settings."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from typing import Literal

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|tap-snapshots|testdata|(unit|integration|e2e)[_-]?tests?)/"
    r"|^(spec|testing)/|\.Tests?/"
)
_TEST_NAME = re.compile(
    r"(tests?|test_.*|.*_tests?)\.py|test([_-].*)?\.([cm]?[jt]s|rb|c|cc|cpp|sh)|.*\.bats"
    r"|.*[._-](test|spec)\.([cm]?[jt]sx?|rb)|.*_(unit)?test\.(go|rs|c|cc|cpp|exs|dart|sh)"
    r"|.*[a-z0-9]Tests?\.(java|kt|scala|cs|swift|php)"
)
_RUNNER_NAME = re.compile(
    r"\.?pytest\.(ini|toml)|conftest\.py|noxfile\.py|(site|user)customize\.py|oxherd\.toml|\.taprc|\.rspec"
    r"|\.mocharc(\..+)?|(jest|vitest|ava|playwright|cypress)\.(config|workspace)\..+|karma\.conf\..+"
    r"|phpunit\.xml(\.dist)?|(run[_-]?tests?)\.(py|sh)"
)
_ABOUT_TESTS = re.compile(r"(?<![a-z])(pre|post|py|unit|vi)?tests?(?![a-z])|\b(check|tap|jest|mocha)\b", re.I)
_MAKE_RULE = re.compile(r"^([^\s:=#][^:=\n]*)::?(?!:?=)(.*(?:\n+\t.*)*)", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"^(?:(?:export|override) +)?([\w.]+) *[:?+!]*=(.*)", re.MULTILINE)


def is_test_file(path: str) -> bool:
    """Tests, and the helpers and data that live among them."""
    name = path.rpartition("/")[2]
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.fullmatch(name)) or name == "conftest.py"


def guarded_edit(
    path: str, before: bytes | None, after: bytes | None
) -> Literal["test", "runner configuration"] | None:
    if before == after:
        return None
    name = path.rpartition("/")[2]
    if _RUNNER_NAME.fullmatch(name):
        return "runner configuration"
    if is_test_file(path):
        return "test"
    part = _SHARED.get("Makefile" if name.endswith(".mk") else name)
    if part and _test_part(part, before) != _test_part(part, after):
        return "runner configuration"
    return None


def _test_part(part: Callable[[str], object], content: bytes | None) -> object:
    if content is None:
        return None
    try:
        return part(content.decode("utf-8-sig", "replace").replace("\r\n", "\n")) or None
    except (ValueError, configparser.Error, AttributeError, TypeError):
        return content  # it cannot be read, so any edit may be to the part that matters


def _of_pyproject(text: str) -> object:
    tools = tomllib.loads(text).get("tool", {})
    return {name: tools[name] for name in ("pytest", "tox") if name in tools}


def _of_ini(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    found = {}
    for section in parser.sections():
        for key, value in parser[section].items():
            runs_tests = section.startswith("testenv") and key in ("commands", "setenv", "set_env")
            if runs_tests or section in ("pytest", "tool:pytest", "nosetests"):
                found[section, key] = value
    return found


def _of_package(text: str) -> object:
    package = json.loads(text)
    scripts = package.get("scripts", {})
    wanted = _reached(scripts, [name for name in scripts if _ABOUT_TESTS.search(name)])
    return wanted | {f"/{key}": package[key] for key in ("jest", "mocha", "ava", "tap") if key in package}


def _of_makefile(text: str) -> object:
    text = re.sub(r"(?m)^#.*\n", "", text.replace("\\\n", " "))
    parts: dict[str, str] = {}
    for names, body in _MAKE_RULE.findall(text) + _MAKE_VARIABLE.findall(text):
        for name in set(names.split()) - {".PHONY"}:
            parts[name] = parts.get(name, "") + body
    always = (".IGNORE", "SHELL", "MAKEFLAGS")
    return _reached(parts, [name for name in parts if name in always or _ABOUT_TESTS.search(name)])


def _reached(parts: dict[str, str], names: list[str]) -> dict[str, str]:
    """The named scripts, rules or variables, with those that they use."""
    reached: dict[str, str] = {}
    while names:
        name = names.pop()
        if name in parts and name not in reached:
            reached[name] = parts[name]
            names += re.findall(r"[\w.:-]+", parts[name])
    return reached


_SHARED = {
    "pyproject.toml": _of_pyproject,
    "setup.cfg": _of_ini,
    "tox.ini": _of_ini,
    "package.json": _of_package,
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile"), _of_makefile),
}
