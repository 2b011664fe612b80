"""The parts of the user's own tool settings that builds depend on. Credentials never come along."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit, urlunsplit
from xml.etree import ElementTree

import platformdirs
import tomli_w

_PASSED_ON = re.compile(
    r"LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|PYENV_VERSION|RBENV_VERSION|RUSTUP_TOOLCHAIN|RUSTFLAGS"
    r"|GOPATH|GOFLAGS|GOTOOLCHAIN|GOEXPERIMENT|CGO_ENABLED|GOSUMDB|GONOSUMDB"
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
    try:
        settings = ElementTree.parse(Path.home() / ".m2/settings.xml")
    except (OSError, ElementTree.ParseError):
        return []
    return [
        {key: _scrubbed(mirror.findtext(f"{{*}}{key}", "").strip()) for key in ("id", "mirrorOf", "url")}
        for mirror in settings.iterfind("{*}mirrors/{*}mirror")
    ]


def settings_files(environ: Mapping[str, str], home: str) -> dict[str, str]:
    """By their path in the sandbox. Cargo looks in each folder above the project, wherever its home is."""
    files = {}
    cargo = cargo_settings(environ)
    if cargo:
        files["/.cargo/config.toml"] = tomli_w.dumps(cargo)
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
