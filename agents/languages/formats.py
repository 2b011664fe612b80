"""Formats of data and configuration, each with a real parser."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.parsers import expat

import yaml

from agents.languages.files import extension

LARGEST_READ = 5_000_000  # bytes

_JSON_WITH_COMMENTS = re.compile(
    r"(^|/)(\.vscode/.*|([tj]sconfig|\.eslintrc|\.?devcontainer|deno)[^/]*)\.json$|\.jsonc$"
)
_STRING = r'("(?:\\.|[^"\\\n])*")'
_JSON_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[]}])")
_TEMPLATE_ACTION = r"(?:(?<!\$)\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|@[\w.]+@)"
_LINE_OF_ACTIONS = re.compile(rf"^[ \t]*{_TEMPLATE_ACTION}[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[str], object]  # raises ValueError
    looser: Callable[[str], object] | None = None  # a dialect that some programs take under the same ending
    is_standard: bool = True  # False where every program reads it in its own way

    def fault_in(self, text: str, *, loosely: bool = False) -> str:
        """Empty if it parses. Loosely, it may also be a dialect or a template."""
        read = self.read
        if loosely:
            read = self.looser or read
            text = re.sub(_TEMPLATE_ACTION, "0", _LINE_OF_ACTIONS.sub("", text))
        try:
            read(text)
        except (ValueError, RecursionError) as error:
            return " ".join(str(error).split())[:300]
        return ""


def read_json_with_comments(text: str) -> object:
    text = _JSON_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return json.loads(_TRAILING_COMMA.sub(lambda found: found[1] or "", text).strip() or "{}")


def _read_json_lines(text: str) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            json.loads(line.strip() or "{}")
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number}: {error.msg}") from None


def _read_xml(text: str) -> None:
    try:
        expat.ParserCreate().Parse(text, True)
    except expat.ExpatError as error:
        raise ValueError(str(error)) from None


def _read_ini(text: str) -> None:
    try:
        configparser.RawConfigParser().read_string(text, "the file")
    except configparser.Error as error:
        raise ValueError(str(error)) from None


@dataclass
class _Collection:
    is_mapping: bool
    nodes: int = 0
    keys: set[str] = field(default_factory=set)


def repeated_yaml_keys(text: str) -> dict[str, int]:
    """Each key that a mapping has twice, with its line. It builds no values, so tags and aliases cost nothing."""
    repeated: dict[str, int] = {}
    anchors = set()
    around = [_Collection(False)]
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            line = event.start_mark.line + 1 if event.start_mark else 1
            if isinstance(event, yaml.CollectionEndEvent):
                around.pop()
            if not isinstance(event, yaml.NodeEvent):
                continue
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
                raise ValueError(f"line {line}: there is no anchor for *{event.anchor}")
            anchors.add(event.anchor)
            parent = around[-1]
            if parent.is_mapping and parent.nodes % 2 == 0 and isinstance(event, yaml.ScalarEvent):
                if event.value in parent.keys and event.value != "<<":
                    repeated[event.value] = line
                parent.keys.add(event.value)
            parent.nodes += 1
            if isinstance(event, yaml.CollectionStartEvent):
                around.append(_Collection(isinstance(event, yaml.MappingStartEvent)))
            if len(around) > 500:
                raise ValueError(f"line {line}: it is nested more than 500 deep")
    except yaml.MarkedYAMLError as error:
        raise ValueError(
            f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
        ) from None
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
    return repeated


YAML = Format("YAML", repeated_yaml_keys)
_JSON = Format("JSON", json.loads, read_json_with_comments)
_TOML = Format("TOML", tomllib.loads)
_INI = Format("INI", _read_ini)
_XML_ENDINGS = "xml xsd xsl xslt svg xhtml plist csproj vbproj fsproj props targets resx wsdl xaml fxml"
_BY_EXTENSION = {
    **dict.fromkeys(("json", "ipynb", "geojson", "webmanifest", "avsc"), _JSON),
    **dict.fromkeys(("jsonl", "ndjson"), Format("JSON Lines", _read_json_lines)),
    **dict.fromkeys(("yaml", "yml", "cff"), YAML),
    **dict.fromkeys(_XML_ENDINGS.split(), Format("XML", _read_xml)),
    **dict.fromkeys(("ini", "cfg"), Format("INI", _read_ini, is_standard=False)),
    "toml": _TOML,
}
_BY_NAME = {
    **dict.fromkeys(("setup.cfg", "tox.ini", "pytest.ini", "mypy.ini", ".coveragerc", ".flake8"), _INI),
    **dict.fromkeys(("Pipfile", "Cargo.lock", "poetry.lock", "uv.lock", "pdm.lock"), _TOML),
    **dict.fromkeys(("Pipfile.lock", "composer.lock"), _JSON),
}


def format_of(path: str) -> Format | None:
    if _JSON_WITH_COMMENTS.search(path):
        return Format("JSON", read_json_with_comments)
    return _BY_NAME.get(path.rpartition("/")[2]) or _BY_EXTENSION.get(extension(path))
