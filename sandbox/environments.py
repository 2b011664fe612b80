"""The Python environment that Poetry, Pipenv or conda keeps for a project, outside its folder."""

import base64
import hashlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from sandbox.toolchain import is_own_environment
from sandbox.workspace.disk import text_or_empty


def activated(checkout: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """The user's variables as they would be after `poetry shell`, `pipenv shell` or `conda activate`.

    The tools are not asked, since they would load the repository's plugins outside the sandbox.
    """
    found = dict(environ)
    active = environ.get("VIRTUAL_ENV")
    if active and not is_own_environment(active, str(checkout)):
        return found
    environment = kept_elsewhere(checkout, environ)
    if environment:
        return found | {"VIRTUAL_ENV": environment}
    if environ.get("CONDA_DEFAULT_ENV", "base") == "base":
        for prefix in _of_conda(checkout, environ):
            path = f"{prefix}/bin{os.pathsep}{environ.get('PATH', os.defpath)}"
            return found | {"CONDA_PREFIX": str(prefix), "PATH": path}
    return found


def kept_elsewhere(checkout: Path, environ: Mapping[str, str]) -> str:
    """Poetry's or Pipenv's, unless the project has its own. Empty if there is none."""
    if (checkout / ".venv").is_dir():
        return ""
    found = (*_of_poetry(checkout, environ), *_of_pipenv(checkout, environ))
    return next((str(folder) for folder in found if (folder / "pyvenv.cfg").is_file()), "")


def _of_poetry(checkout: Path, environ: Mapping[str, str]) -> list[Path]:
    settings = Path(environ.get("POETRY_CONFIG_DIR") or platformdirs.user_config_path("pypoetry"))
    config = _toml(settings / "config.toml")
    cache = (
        environ.get("POETRY_CACHE_DIR") or config.get("cache-dir") or platformdirs.user_cache_dir("pypoetry")
    )
    path = environ.get("POETRY_VIRTUALENVS_PATH") or config.get("virtualenvs", {}).get("path")
    folder = Path((path or "{cache-dir}/virtualenvs").replace("{cache-dir}", cache)).expanduser()
    mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(checkout.resolve())).digest())[:8].decode()
    # `poetry env use` records its choice. Without one, the newest is the likeliest.
    chosen = [f"{name}-py{entry.get('minor')}" for name, entry in _toml(folder / "envs.toml").items()]
    found = folder.glob(f"*-{mark}-py*")
    return sorted(found, key=lambda place: (place.name in chosen, place.stat().st_mtime), reverse=True)


def _of_pipenv(checkout: Path, environ: Mapping[str, str]) -> Iterator[Path]:
    if (checkout / "Pipfile").is_file():
        folder = Path(environ.get("WORKON_HOME") or "~/.local/share/virtualenvs").expanduser()
        for record in folder.glob("*/.project"):
            if os.path.realpath(text_or_empty(record).strip()) == os.path.realpath(checkout):
                yield record.parent


def _of_conda(checkout: Path, environ: Mapping[str, str]) -> Iterator[Path]:
    text = text_or_empty(checkout / "environment.yml") or text_or_empty(checkout / "environment.yaml")
    name = re.search(r"""^name: *["']?([\w.-]+)""", text, re.MULTILINE)
    if not name:
        return
    known = [Path(line) for line in text_or_empty(Path.home() / ".conda/environments.txt").splitlines()]
    if environ.get("MAMBA_ROOT_PREFIX"):
        known.append(Path(environ["MAMBA_ROOT_PREFIX"], "envs", name[1]))
    yield from (folder for folder in known if folder.name == name[1] and (folder / "conda-meta").is_dir())


def _toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_or_empty(file))
    except tomllib.TOMLDecodeError:
        return {}
