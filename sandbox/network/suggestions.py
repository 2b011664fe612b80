"""The `mirrors` and `env` that would let installs reach what the user's own package managers reach."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from sandbox.user_settings import cargo_settings, go_settings, maven_mirrors, without_credentials

Source = tuple[str, tuple[str, ...]]  # a URL, and the variables that point a tool to it

_PYPI = ("https://pypi.org", "https://files.pythonhosted.org")
_PYTHON_FILES = {"pyproject.toml", "setup.py", "Pipfile", "requirements.txt"}


def suggested_settings(checkout: Path, names: Iterable[str], environ: Mapping[str, str]) -> str:
    """Lines for config.toml, given the names of the project's files. Empty if it has no manifest."""
    present = set(names)
    sources: list[Source] = []
    if present & _PYTHON_FILES:
        sources += _python(environ)
    if "package.json" in present:
        sources += _npm(checkout, environ, "yarn.lock" in present)
    if "go.mod" in present:
        sources += _go(environ)
    if "Cargo.toml" in present:
        sources += _cargo(environ)
    if present & {"pom.xml", "build.gradle", "build.gradle.kts"}:
        sources += [(mirror["url"], ()) for mirror in maven_mirrors()] or [
            ("https://repo.maven.apache.org", ())
        ]
    sources = [
        (without_credentials(url), variables) for url, variables in sources if re.match("https?://", url)
    ]
    if not sources:
        return ""
    origins = dict.fromkeys(f"{urlsplit(url).scheme}://{urlsplit(url).netloc}" for url, _ in sources)
    pairs = ", ".join(f"{name} = {json.dumps(url)}" for url, variables in sources for name in variables)
    lines = f"  [sandbox]\n  mirrors = {json.dumps(list(origins))}"
    return f"{lines}\n  env = {{ {pairs} }}" if pairs else lines


def _python(environ: Mapping[str, str]) -> list[Source]:
    named = (environ.get(name) for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
    index = next(filter(None, (*named, *_python_indexes(environ))), None)
    if not index or index.startswith(_PYPI[0]):
        return [(url, ()) for url in _PYPI]
    return [(index, ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"))]


def _python_indexes(environ: Mapping[str, str]) -> Iterator[str | None]:
    config = Path(environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    try:
        uv = tomllib.loads(_text(config / "uv/uv.toml"))
        yield uv.get("index-url")
        yield from (index.get("url") for index in uv.get("index", ()) if index.get("default"))
    except (ValueError, AttributeError):
        yield None
    folders = (platformdirs.user_config_path("pip"), config / "pip", Path.home() / ".pip", Path("/etc"))
    for file in (Path(environ.get("PIP_CONFIG_FILE", "")), *(folder / "pip.conf" for folder in folders)):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(_text(file))
        except configparser.Error:
            continue
        yield parser.get("global", "index-url", fallback=None)


def _npm(checkout: Path, environ: Mapping[str, str], uses_yarn: bool) -> list[Source]:
    text = "\n".join(_text(folder / ".npmrc") for folder in (checkout, Path.home()))
    named = [environ.get("npm_config_registry"), environ.get("NPM_CONFIG_REGISTRY")]
    registry = next(filter(None, named + re.findall(r"^registry *= *(\S+)", text, re.MULTILINE)), None)
    if registry:
        return [
            (registry, ("npm_config_registry", "YARN_REGISTRY") if uses_yarn else ("npm_config_registry",))
        ]
    usual = ["https://registry.npmjs.org", *(["https://registry.yarnpkg.com"] if uses_yarn else [])]
    return [(url, ()) for url in usual]


def _go(environ: Mapping[str, str]) -> list[Source]:
    proxy = re.split("[,|]", go_settings(environ).get("GOPROXY", ""))[0]
    if proxy.startswith("http") and not proxy.startswith("https://proxy.golang.org"):
        return [(proxy, ("GOPROXY",)), ("https://sum.golang.org", ())]
    return [("https://proxy.golang.org", ()), ("https://sum.golang.org", ())]


def _cargo(environ: Mapping[str, str]) -> list[Source]:
    tables = cargo_settings(environ).get("source", {}).values()
    urls = [table["registry"].removeprefix("sparse+") for table in tables if "registry" in table]
    return [(url, ()) for url in urls or ("https://index.crates.io", "https://static.crates.io")]


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""
