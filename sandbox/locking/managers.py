"""One entry for each package manager."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# What a manifest says about other packages, and what else of it the lock file records.
Summary = tuple[Any, Any]


@dataclass(frozen=True)
class Manager:
    marks: tuple[str, ...]  # a folder that holds one of these files is locked by this manager
    manifest: str
    summarise: Callable[[str], Summary]
    lock: str
    install: str
    into: str = ""  # the folder that it installs into. With none, the build itself obeys the lock file
    also_reads: tuple[str, ...] = ()
    also_writes: tuple[str, ...] = ()
    packages: Callable[[str], object] | None = None  # the outside packages that a lock file's text pins
    check: str = ""  # with none, the lock file is fresh if `lock` leaves it alone
    format: str = ""  # a pattern that finds the version of a lock file's format
    reads_source: bool = False  # what is locked follows the code's imports too


def _pick(table: Any, *paths: str) -> list[Any]:
    found = []
    for path in paths:
        value = table
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        found.append(value or None)
    return found


_STANDARD = ("project.dependencies", "project.optional-dependencies", "dependency-groups")


def _uv(text: str) -> Summary:
    manifest = tomllib.loads(text)
    settings = _pick(manifest, "tool.uv")[0] or {}
    resolving = {
        key: settings[key] for key in settings if key not in ("build-backend", "package", "cache-keys")
    }
    identity = _pick(
        manifest, "project.name", "project.version", "project.requires-python", "tool.uv.package"
    )
    return [*_pick(manifest, *_STANDARD), resolving], [*identity, "build-system" in manifest]


def _poetry(text: str) -> Summary:
    manifest = tomllib.loads(text)
    own = (f"tool.poetry.{key}" for key in ("dependencies", "dev-dependencies", "group", "source", "extras"))
    return _pick(manifest, *_STANDARD, *own), _pick(manifest, "project.requires-python")


def _node(text: str) -> Summary:
    kinds = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
    manifest = json.loads(text)
    return _pick(manifest, *kinds, "overrides", "resolutions", "pnpm", "workspaces"), None


def _npm(text: str) -> Summary:
    return _node(text)[0], _pick(json.loads(text), "name", "version", "bin")


def _cargo(text: str) -> Summary:
    manifest = tomllib.loads(text)
    kinds = (
        "dependencies",
        "dev-dependencies",
        "build-dependencies",
        "target",
        "patch",
        "replace",
        "features",
    )
    identity = ("package.name", "package.version", "workspace.package.version", "workspace.members")
    return _pick(manifest, *kinds, "workspace.dependencies"), _pick(manifest, *identity)


def _go(text: str) -> Summary:
    lines = (line.partition("//")[0].split() for line in text.splitlines())
    return [words for words in lines if words and words[0] not in ("module", "go", "toolchain")], None


def _python_packages(text: str) -> object:
    return [
        (package.get("name"), package.get("version"), package.get("source"))
        for package in tomllib.loads(text).get("package", ())
        if not {"editable", "virtual"} & set(package.get("source", ()))
    ]


def _crates(text: str) -> object:
    """Those of the repository itself have no source."""
    return [package for package in tomllib.loads(text).get("package", ()) if "source" in package]


_NEW_ENVIRONMENT = (
    '{ [ -n "$OXHERD_SEEDED" ] && "$OXHERD_PYTHON" -m venv .venv || "$OXHERD_PYTHON" -m venv --without-pip .venv; }'
    ' && export VIRTUAL_ENV="$PWD/.venv" && '
)
_IS_YARN_1 = 'yarn --version | grep -q "^1[.]"'
# Later versions fetch into a cache in the home folder, and the user's own is mounted read-only.
_LATER_YARN = 'YARN_GLOBAL_FOLDER="$HOME/.yarn-packages" yarn install'
# Plug'n'Play leaves no folder to put in the place of the user's, so the tests would get the old packages.
_YARN_INSTALL = (
    f"if {_IS_YARN_1}; then yarn install; else {_LATER_YARN} && if [ -e .pnp.cjs ] || [ -e .pnp.js ]; then "
    "echo 'Oxherd can test new Yarn packages only with nodeLinker: node-modules in .yarnrc.yml.' >&2; false; fi; fi"
)
_POETRY_LOCK = (
    "{ poetry check --lock >/dev/null 2>&1 || poetry lock $(poetry lock --help | grep -om1 -e --no-update); }"
)
# Poetry 2 installs an application's dependencies, and then fails because it has no package of its own.
_POETRY_INSTALL = (
    'poetry_install() { said=$(poetry install "$@" 2>&1); code=$?; echo "$said"; [ "$code" = 0 ] || '
    'echo "$said" | grep -q "project could not be installed: No file/folder found for package"; } && '
    "{ poetry_install --all-extras || poetry_install; }"
)

MANAGERS = (
    Manager(
        ("uv.lock",),
        "pyproject.toml",
        _uv,
        lock="uv lock",
        install=_NEW_ENVIRONMENT
        + "{ uv sync --all-packages --all-extras --all-groups || uv sync --all-packages; }",
        into=".venv",
        packages=_python_packages,
        format=r"^version = (\d+)",
    ),
    Manager(
        ("poetry.lock",),
        "pyproject.toml",
        _poetry,
        lock=_POETRY_LOCK,
        install=f"{_NEW_ENVIRONMENT}{_POETRY_LOCK} && {_POETRY_INSTALL}",
        into=".venv",
        packages=_python_packages,
        format=r'^lock-version = "([\d.]+)',
    ),
    Manager(
        ("pnpm-lock.yaml",),
        "package.json",
        _node,
        lock="pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
        install="pnpm install --no-frozen-lockfile",
        into="node_modules",
        also_reads=("pnpm-workspace.yaml",),
        format=r"^lockfileVersion: ['\"]?([\d.]+)",
    ),
    Manager(
        ("yarn.lock",),
        "package.json",
        _node,
        lock=f"if {_IS_YARN_1}; then yarn install --ignore-scripts; else {_LATER_YARN} --mode=update-lockfile; fi",
        install=_YARN_INSTALL,
        format=r"^(?:# yarn lockfile v|__metadata:\s+version: )(\d+)",
        into="node_modules",
    ),
    Manager(
        ("package-lock.json", "npm-shrinkwrap.json"),
        "package.json",
        _npm,
        lock="npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
        install="npm install --no-audit --no-fund",
        format=r'"lockfileVersion": *(\d+)',
        into="node_modules",
    ),
    Manager(
        ("Cargo.lock",),
        "Cargo.toml",
        _cargo,
        lock="cargo update --workspace",
        install="cargo fetch",
        packages=_crates,
        format=r"^version = (\d+)",
    ),
    Manager(
        ("go.mod",),
        "go.mod",
        _go,
        # Tidying needs the tests' dependencies of every dependency, which an offline machine seldom has.
        lock="{ go mod tidy || go list -deps -test ./... >/dev/null; } && { [ ! -d vendor ] || go mod vendor; }",
        install="go mod download",
        also_reads=("go.sum",),
        also_writes=("go.sum", "vendor"),
        check="go list -deps -test ./... >/dev/null",
        reads_source=True,
    ),
)
