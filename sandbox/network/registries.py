"""The registries that the user's own package managers use, to suggest as mirrors and to use inside."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import platformdirs

from sandbox.user_settings import cargo_settings, go_settings, maven_mirrors, without_credentials
from sandbox.workspace.disk import text_or_empty

Source = tuple[str, tuple[str, ...]]  # a URL, and the variables that point a tool to it

_PYPI = ("https://pypi.org", "https://files.pythonhosted.org")
_PIP_FILES = {"pyproject.toml", "setup.py", "Pipfile", "requirements.txt"}
_YARN_SETTINGS = (
    ("YARN_REGISTRY", ".yarnrc", "registry"),
    ("YARN_NPM_REGISTRY_SERVER", ".yarnrc.yml", "npmRegistryServer:"),
)
_NAMED_IN = ("uv.lock", "poetry.lock", "package-lock.json", "yarn.lock", ".cargo/config.toml")
_DOWNLOAD = re.compile(r"""(?:\b(?:url|registry) = |\bresolved"?:? )"(?:sparse\+)?(https?://[^"\s]+)""")


def suggested_mirrors(checkout: Path, names: Iterable[str], environ: Mapping[str, str]) -> str:
    """Lines for config.toml, given the names of the project's manifests. Empty if it has none."""
    urls = [url for url, _ in _sources(checkout, set(names), environ)]
    if not urls:
        return ""
    # An index and its files are often on two hosts, and a project may name an index of its own.
    urls += [url for name in _NAMED_IN for url in _DOWNLOAD.findall(text_or_empty(checkout / name))]
    return f"  [sandbox]\n  mirrors = {json.dumps(list(dict.fromkeys(filter(None, map(_origin, urls)))))}"


def registry_variables(checkout: Path, mirrors: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    """They point each tool to the user's registry, unless `mirrors` are listed and it is not among them.

    Offline they matter too, since a lock file records the registry that it was made from.
    """
    listed = set(map(_origin, mirrors))
    sources = _sources(checkout, {"uv.lock", "setup.py", "package.json", "yarn.lock", "go.mod"}, environ)
    return {
        name: without_credentials(url)
        for url, names in sources
        for name in names
        if _origin(url) and (_origin(url) in listed or not listed)
    }


def _origin(url: str) -> str:
    """Empty for what is not a web address."""
    found = re.match(r"(https?://)(?:[^/]*@)?([\w.-]+(?::\d+)?|\[[0-9a-f:]+\](?::\d+)?)(?:/|$)", url)
    return found[1] + found[2] if found else ""


def _sources(checkout: Path, present: set[str], environ: Mapping[str, str]) -> list[Source]:
    sources: list[Source] = []
    if "uv.lock" in present:
        sources += _python(_uv_indexes(environ), "UV_DEFAULT_INDEX")
    if present & _PIP_FILES and not {"uv.lock", "pyproject.toml"} <= present:
        sources += _python(_pip_indexes(environ), "PIP_INDEX_URL")
    if "poetry.lock" in present and "tool.poetry.source" not in text_or_empty(checkout / "pyproject.toml"):
        sources += [(url, ()) for url in _PYPI]  # Poetry does not read pip's settings.
    if "package.json" in present:
        sources += _npm(checkout, environ, "yarn.lock" in present)
    if "go.mod" in present:
        sources += _go(environ)
    if "Cargo.toml" in present:
        sources += _cargo(environ)
    if present & {"pom.xml", "build.gradle", "build.gradle.kts"}:
        urls = [mirror["url"] for mirror in maven_mirrors()] or ["https://repo.maven.apache.org"]
        sources += [(url, ()) for url in urls]
    return sources


def _python(indexes: Iterable[str | None], variable: str) -> list[Source]:
    index = next(filter(None, indexes), None)
    if not index or _origin(index) == _PYPI[0]:
        return [(url, ()) for url in _PYPI]
    return [(index, (variable,))]


def _uv_indexes(environ: Mapping[str, str]) -> list[str | None]:
    named = [environ.get("UV_DEFAULT_INDEX"), environ.get("UV_INDEX_URL")]
    try:
        uv = tomllib.loads(text_or_empty(_config_folder(environ) / "uv/uv.toml"))
        return [
            *named,
            uv.get("index-url"),
            *(index["url"] for index in uv.get("index", ()) if index.get("default")),
        ]
    except (ValueError, AttributeError, LookupError):
        return named


def _pip_indexes(environ: Mapping[str, str]) -> Iterator[str | None]:
    yield environ.get("PIP_INDEX_URL")
    folders = (
        platformdirs.user_config_path("pip"),
        _config_folder(environ) / "pip",
        Path.home() / ".pip",
        Path("/etc"),
    )
    for file in (Path(environ.get("PIP_CONFIG_FILE", "")), *(folder / "pip.conf" for folder in folders)):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(text_or_empty(file))
        except configparser.Error:
            continue
        yield parser.get("global", "index-url", fallback=None)


def _config_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _npm(checkout: Path, environ: Mapping[str, str], uses_yarn: bool) -> list[Source]:
    text = "\n".join(text_or_empty(folder / ".npmrc") for folder in (checkout, Path.home()))
    named = [
        environ.get("npm_config_registry"),
        environ.get("NPM_CONFIG_REGISTRY"),
        environ.get("YARN_REGISTRY"),
    ]
    registry = next(filter(None, named + re.findall(r"^registry *= *(\S+)", text, re.MULTILINE)), None)
    sources: list[Source] = [(url, ()) for url in re.findall(r"^@\S+:registry *= *(\S+)", text, re.MULTILINE)]
    if registry:
        variables = ("npm_config_registry", "YARN_REGISTRY") if uses_yarn else ("npm_config_registry",)
        sources.insert(0, (registry, variables))
    else:
        sources.insert(0, ("https://registry.npmjs.org", ()))
    own = _yarn(checkout, environ) if uses_yarn else []
    if uses_yarn and not own and not registry:
        own = [("https://registry.yarnpkg.com", ())]
    return sources + own


def _yarn(checkout: Path, environ: Mapping[str, str]) -> list[Source]:
    """Yarn 1 and later versions each have settings of their own."""
    sources: list[Source] = []
    for variable, file, key in _YARN_SETTINGS:
        text = "\n".join(text_or_empty(folder / file) for folder in (checkout, Path.home()))
        written = re.findall(rf"""^{key} +["']?([^\s"']+)""", text, re.MULTILINE)
        url = next(filter(None, [environ.get(variable), *written]), None)
        if url:
            sources.append((url, (variable,)))
    return sources


def _go(environ: Mapping[str, str]) -> list[Source]:
    settings = go_settings(environ)
    proxy = re.split("[,|]", settings.get("GOPROXY", ""))[0]
    sums: list[Source] = [] if settings.get("GOSUMDB") == "off" else [("https://sum.golang.org", ())]
    return [(proxy, ("GOPROXY",)) if _origin(proxy) else ("https://proxy.golang.org", ()), *sums]


def _cargo(environ: Mapping[str, str]) -> list[Source]:
    tables = cargo_settings(environ).get("source", {}).values()
    urls = [table["registry"].removeprefix("sparse+") for table in tables if "registry" in table]
    return [(url, ()) for url in urls or ("https://index.crates.io", "https://static.crates.io")]
