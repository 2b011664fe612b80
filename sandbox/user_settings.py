"""The parts of the user's own tool settings that builds depend on. Credentials never come along."""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit, urlunsplit
from xml.etree import ElementTree

import platformdirs
import tomli_w

# How npm and pnpm run a script, and which version of itself pnpm starts.
_NPM_SETTINGS = (
    *("manage-package-manager-versions", "package-manager-strict", "package-manager-strict-version"),
    *("ignore-scripts", "enable-pre-post-scripts", "shell-emulator", "legacy-peer-deps"),
)
_NPM_SETTING = re.compile(rf"^[ \t]*({'|'.join(_NPM_SETTINGS)})[ \t]*=[ \t]*(true|false)\b", re.MULTILINE)
_PASSED_ON = re.compile(
    r"LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|PYENV_VERSION|RBENV_VERSION|RUSTUP_TOOLCHAIN|RUSTFLAGS"
    r"|GOPATH|GOFLAGS|GOTOOLCHAIN|GOEXPERIMENT|CGO_ENABLED|GOSUMDB|GONOSUMDB"
    r"|COREPACK_ENABLE_(STRICT|PROJECT_SPEC|AUTO_PIN)"
    rf"|(?i:npm_config_({'|'.join(_NPM_SETTINGS).replace('-', '_')}))"
)
# Other options in these may hold a password, or name a file that the sandbox lacks.
_LISTS_OF_OPTIONS = ("NODE_OPTIONS", "MAVEN_OPTS", "GRADLE_OPTS", "JAVA_TOOL_OPTIONS")
_HARMLESS_OPTION = re.compile(
    r"--(max[-_]old[-_]space[-_]size=\d+|openssl-legacy-provider|(no-)?experimental-(?!loader|policy)[a-z-]+)"
    r"|-X(mx|ms|ss)\w+|--add-(opens|exports)=\S+|-D(file\.encoding|user\.(language|country|timezone))=\S+"
)
_CARGO_TABLES = ("source", "registries", "profile", "alias")


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))


def go_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """What `go env -w` has stored, under the environment."""
    file = Path(environ.get("GOENV") or platformdirs.user_config_path("go") / "env")
    lines = file.read_text(errors="replace").splitlines() if file.is_file() else []
    return dict(line.partition("=")[::2] for line in lines) | dict(environ)


def variables(environ: Mapping[str, str], checkout: str) -> dict[str, str]:
    found = {name: value for name, value in go_settings(environ).items() if _PASSED_ON.fullmatch(name)}
    for name in _LISTS_OF_OPTIONS:
        options = [word for word in environ.get(name, "").split() if _HARMLESS_OPTION.fullmatch(word)]
        if options:
            found[name] = " ".join(options)
    folders = filter(None, environ.get("PYTHONPATH", "").split(os.pathsep))
    own = [folder for folder in folders if Path(checkout, folder).is_relative_to(checkout)]
    if own:
        found["PYTHONPATH"] = ":".join(own)
    return found


def cargo_settings(environ: Mapping[str, str]) -> dict[str, Any]:
    """Cargo files its downloads under the mirror's name, so it finds them only if it knows the mirror."""
    folder = Path(environ.get("CARGO_HOME") or Path.home() / ".cargo")
    try:
        settings = tomllib.loads((folder / "config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return {name: _scrubbed(settings[name]) for name in _CARGO_TABLES if name in settings}


def maven_mirrors() -> list[dict[str, str]]:
    """Maven, too, uses a download only if it knows the repository that it came from."""
    return [
        {key: _scrubbed(mirror.findtext(f"{{*}}{key}", "").strip()) for key in ("id", "mirrorOf", "url")}
        for mirror in _maven_settings().iterfind("{*}mirrors/{*}mirror")
    ]


def maven_repository(environ: Mapping[str, str]) -> str:
    """Where the user has told Maven to keep its downloads. Empty for the usual place."""
    option = re.search(r"-Dmaven\.repo\.local=(\S+)", environ.get("MAVEN_OPTS", ""))
    folder = option[1] if option else _maven_settings().findtext("{*}localRepository", "").strip()
    return re.sub(r"^\$\{(user\.home|env\.HOME)\}", lambda _: str(Path.home()), folder)


def _maven_settings() -> ElementTree.Element:
    try:
        return ElementTree.parse(Path.home() / ".m2/settings.xml").getroot()
    except (OSError, ElementTree.ParseError):
        return ElementTree.Element("settings")


def _npm_settings() -> dict[str, str]:
    """`pnpm config set` writes to a file of its own, over which ~/.npmrc wins."""
    settings: dict[str, str] = {}
    for file in (platformdirs.user_config_path("pnpm") / "rc", Path.home() / ".npmrc"):
        with suppress(OSError):
            settings.update(_NPM_SETTING.findall(file.read_text("utf-8-sig", errors="replace")))
    return settings


def settings_files(environ: Mapping[str, str], home: str) -> dict[str, str]:
    """By their path in the sandbox. Cargo looks in each folder above the project, wherever its home is."""
    files = {}
    cargo = cargo_settings(environ)
    if cargo:
        files["/.cargo/config.toml"] = tomli_w.dumps(cargo)
    npm = _npm_settings()
    if npm:
        files[f"{home}/.npmrc"] = "".join(f"{name}={value}\n" for name, value in npm.items())
    settings = ElementTree.Element("settings")
    mirrors = ElementTree.SubElement(settings, "mirrors")
    for mirror in maven_mirrors():
        element = ElementTree.SubElement(mirrors, "mirror")
        for key, value in mirror.items():
            ElementTree.SubElement(element, key).text = value
    if len(mirrors):
        files[f"{home}/.m2/settings.xml"] = ElementTree.tostring(settings, encoding="unicode")
    return files


def _scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        kept = (key for key in value if not re.search("token|credential|secret", key))
        return {key: _scrubbed(value[key]) for key in kept}
    if isinstance(value, str) and re.match(r"[\w+]+://", value):
        return without_credentials(value)
    return value
