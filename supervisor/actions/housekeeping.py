"""Setting a repository up, checking the machine, and freeing disk space."""

import asyncio
import fcntl
import json
import os
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import tomli_w

from agents.gateway.presets import TIERS, require_keys, resolve_models
from core.errors import UsageError
from sandbox.backends import Diagnosis, diagnose, remove_orphans
from sandbox.workspace.disk import remove
from supervisor.config import REPOSITORY_FILE, UserConfig, repository_settings, user_config
from supervisor.git.checkout import find_root, inspect
from supervisor.home import Home
from supervisor.journal.ownership import is_owned
from supervisor.journal.reader import Reader
from supervisor.journal.schema import transaction
from supervisor.journal.writer import Journal, forget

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
    try:
        path.write_text(f"# The commands that must keep passing.\n{verify}{_OPTIONAL_SETTINGS}", "utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return path, command


def _test_commands(root: Path) -> Iterator[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        # `npm init` writes a test script that only fails.
        if "no test specified" not in json.loads((root / "package.json").read_bytes())["scripts"]["test"]:
            yield "npm test"
    yield from (command for name, command in _TEST_COMMANDS.items() if (root / name).exists())
    if any(root.glob("test*/test_*.py")) or any(root.glob("test_*.py")):
        yield _TEST_COMMANDS["pytest.ini"]
    with suppress(OSError):
        if re.search(rb"^test *:(?!=)", (root / "Makefile").read_bytes(), re.MULTILINE):
            yield "make test"


def doctor(home: Home, folder: Path, *, live: bool = False) -> list[Diagnosis]:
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
            called = "" if live else "; not called (try --live)"
            found.append(Diagnosis(f"{tier} model", True, f"{spec.id} at {spec.base_url}, {price}{called}"))
        if live:
            from agents.gateway.trial import try_models

            found += asyncio.run(try_models(config.models, os.environ))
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
    home, sandbox = reader.home, user_config(reader.home).sandbox
    emptied = set()
    for name in forgotten:
        with Journal.open(home, name) as journal:
            emptied.add(home.project(journal.run.repo))
            forget(journal)
        for path in (home.data / "logs" / f"{name}.log", home.data / "replays" / f"{name}.json"):
            path.unlink(missing_ok=True)
    trash = home.folder("trash")
    projects = _set_aside_unused(reader, emptied, trash)
    with open(trash.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for folder in trash.iterdir():
            asyncio.run(remove(folder))
    return projects, remove_orphans(sandbox)


def _set_aside_unused(reader: Reader, emptied: set[Path], trash: Path) -> int:
    home, count = reader.home, 0
    # A run writes to the journal before it takes a workspace, so none can start while this holds the journal.
    with transaction(reader.db):
        runs = defaultdict(list)
        for run in reader.runs():
            runs[home.project(run.repo)].append(run.id)
        for folder in home.folder("projects").iterdir():
            target = folder if folder in emptied and not runs[folder] else folder / "scratch"
            if target.exists() and not any(is_owned(home, name) for name in runs[folder]):
                target.rename(trash / uuid.uuid4().hex)
                count += 1
    return count
