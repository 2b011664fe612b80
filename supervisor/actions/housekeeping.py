"""Setting a repository up, checking the machine, and freeing disk space."""

import asyncio
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import tomli_w

from agents.contracts.errors import UsageError
from agents.gateway.presets import TIERS, require_keys, resolve_models
from sandbox.backends import Diagnosis, diagnose, remove_orphans
from sandbox.workspace.disk import remove
from supervisor.config import REPOSITORY_FILE, UserConfig, repository_settings, user_config
from supervisor.git.checkout import find_root, inspect
from supervisor.home import Home
from supervisor.store.journal import Journal, RunIsBusy, forget
from supervisor.store.reader import Reader

_TEST_COMMANDS = {
    "Cargo.toml": "cargo test --offline",
    "go.mod": "go test ./...",
    "pom.xml": "mvn -o -q test",
    "gradlew": "./gradlew --offline test",
    **dict.fromkeys(
        ["pytest.ini", "pyproject.toml", "setup.py", "setup.cfg", "conftest.py"], "python -m pytest -q"
    ),
}
_OPTIONAL_SETTINGS = """
# format = "ruff format {files}"   # run on each subtask's changed files
# include = ["generated/**"]       # ignored files that the tests need
# deny = ["config/prod/**"]        # files that no model may see
"""


def init(folder: Path) -> tuple[Path, str | None]:
    """Writes oxherd.toml. Returns its path, and the test command if one was recognised."""
    root = find_root(folder)
    path = root / REPOSITORY_FILE
    if os.path.lexists(path):
        raise UsageError(f"{path} exists already, and was left as it is.")
    command = next(_test_commands(root), None)
    verify = tomli_w.dumps({"verify": [command]}) if command else '# verify = ["make test"]\n'
    path.write_text(f"# The commands that must keep passing.\n{verify}{_OPTIONAL_SETTINGS}", encoding="utf-8")
    return path, command


def _test_commands(root: Path) -> Iterator[str]:
    package = root / "package.json"
    if package.is_file() and b'"test"' in package.read_bytes():
        yield "npm test"
    yield from (command for name, command in _TEST_COMMANDS.items() if (root / name).exists())
    if any(root.glob("test*/test_*.py")) or any(root.glob("test_*.py")):
        yield _TEST_COMMANDS["pytest.ini"]


def doctor(home: Home, folder: Path) -> list[Diagnosis]:
    found = [Diagnosis("git", bool(shutil.which("git")), shutil.which("git") or "Install git.")]
    config = UserConfig()
    try:
        Reader(home).close()
        config = user_config(home)
        found.append(Diagnosis("home", True, f"{home.data}; configuration in {home.config}"))
        models = resolve_models(config.models, os.environ)
        require_keys((models[tier] for tier in TIERS), os.environ)
        for tier, spec in ((tier, models[tier]) for tier in TIERS):
            price = f"priced in {spec.price.currency}" if spec.price else "price unknown"
            found.append(
                Diagnosis(f"{tier} model", True, f"{spec.id} at {spec.base_url}, {price}; not called")
            )
    except UsageError as error:
        found.append(Diagnosis("configuration", False, str(error)))
    return found + asyncio.run(diagnose(config.sandbox)) + list(_repository(folder))


def _repository(folder: Path) -> Iterator[Diagnosis]:
    try:
        root = find_root(folder)
    except UsageError:
        return
    try:
        verify = repository_settings(inspect(root).root).model_dump(mode="json")["verify"]
        yield Diagnosis(
            "repository", True, f"{root}; verify: {json.dumps(verify) if verify else 'left to the planner'}"
        )
    except UsageError as error:
        yield Diagnosis("repository", False, str(error))


def clean(reader: Reader, forgotten: list[str]) -> tuple[int, int]:
    """Removes workspaces and caches, and the runs in `forgotten`. Returns the projects and orphans cleaned."""
    home = reader.home
    for run in forgotten:
        with Journal.open(home, run) as journal:
            forget(journal)
        for path in (home.data / "logs" / f"{run}.log", home.data / "replays" / f"{run}.json"):
            path.unlink(missing_ok=True)
    runs, projects = reader.runs(), 0
    for folder in home.folder("projects").iterdir():
        own = [run.id for run in runs if home.project(run.repo) == folder]
        try:
            with ExitStack() as held:
                # Holding the runs that are not finished keeps them from starting meanwhile.
                for run in (
                    run.id for run in runs if run.id in own and run.status not in ("done", "cancelled")
                ):
                    held.enter_context(Journal.open(home, run))
                target = folder if forgotten and not own else folder / "scratch"
                projects += target.exists()
                asyncio.run(remove(target))
        except RunIsBusy:
            continue
    return projects, remove_orphans(user_config(home).sandbox)
