"""Setting a repository up, checking the machine, and freeing disk space."""

import asyncio
import os
import shutil
import uuid
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import tomli_w

from agents.gateway.presets import TIERS, require_keys, resolve_models
from agents.languages.files import Files
from agents.verifier.runners.detection import usual_command
from core.errors import UsageError
from core.file_lock import exclusively
from sandbox.backends import Diagnosis, diagnose, remove_orphans
from sandbox.workspace.disk import remove
from supervisor.actions.licence_header import licence_header
from supervisor.config import REPOSITORY_FILE, UserConfig, user_config
from supervisor.git.checkout import find_root
from supervisor.git.process import GitFailed, git, paths
from supervisor.home import Home
from supervisor.journal.ownership import is_owned
from supervisor.journal.reader import Reader
from supervisor.journal.schema import transaction
from supervisor.journal.writer import Journal, forget

_OPTIONAL_SETTINGS = """
# format = "ruff format {files}"   # run on each subtask's changed files
# include = ["generated/**"]       # ignored files that the tests need
# deny = ["config/prod/**"]        # files that no model may see
# env = { APP_ENV = "test" }       # variables that the tests need
"""


def init(folder: Path) -> tuple[Path, str | None]:
    """Writes oxherd.toml. Returns its path, and the test command if one was recognised."""
    root = find_root(folder)
    path = root / REPOSITORY_FILE
    if os.path.lexists(path):
        raise UsageError(f"{path} exists already, and was left as it is.")
    files = _files(root)
    command = usual_command(files)
    verify = tomli_w.dumps({"verify": [command]}) if command else '# verify = ["make test"]\n'
    text = f"{licence_header(files)}# The commands that must keep passing.\n{verify}{_OPTIONAL_SETTINGS}"
    try:
        path.write_text(text, "utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return path, command


def _files(root: Path) -> Files:
    listed = paths(git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    return Files(
        {path for path in listed if (root / path).is_file()}, lambda path: (root / path).read_bytes()
    )


def doctor(
    home: Home, folder: Path, progress: Callable[[str], None], *, live: bool = False
) -> list[Diagnosis]:
    from supervisor.actions.rehearsal import diagnose_repository

    found = [Diagnosis("git", bool(shutil.which("git")), shutil.which("git") or "Install git.")]
    config = UserConfig()
    try:
        Reader(home).close()
        config = user_config(home)
        found.append(Diagnosis("home", True, f"{home.data}; configuration in {home.config}"))
        models = resolve_models(config.models, os.environ)
        require_keys((models[tier] for tier in TIERS), os.environ)
        for tier in TIERS:
            spec = models[tier]
            price = f"priced in {spec.price.currency}" if spec.price else "price unknown"
            called = "" if live else "; not called (try --live)"
            found.append(Diagnosis(f"{tier} model", True, f"{spec.id} at {spec.base_url}, {price}{called}"))
        if live:
            from agents.gateway.trial import try_models

            found += asyncio.run(try_models(config.models, os.environ))
    except UsageError as error:
        found.append(Diagnosis("configuration", False, str(error)))
    machine = asyncio.run(diagnose(config.sandbox))
    try:
        root = find_root(folder)
    except GitFailed as error:
        return [*found, *machine, Diagnosis("repository", False, str(error))]
    except UsageError:
        return found + machine
    has_sandbox = all(part.ok for part in machine if part.name == "sandbox")
    return [*found, *machine, *diagnose_repository(home, root, config, progress, has_sandbox=has_sandbox)]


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
        shutil.rmtree(home.data / "pull-requests" / name, ignore_errors=True)
    trash = home.folder("trash")
    projects = _set_aside_unused(reader, emptied, trash)
    with exclusively(trash.with_suffix(".lock")):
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
