"""What a command sees of the machine, on every backend that isolates it."""

import hashlib
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from core.new_file import Owner
from sandbox.api import Project
from sandbox.digest import digest
from sandbox.policy import Policy
from sandbox.toolchain import SYSTEM, Toolchain, blank_for, own_programs, within
from sandbox.user_settings import settings_files
from sandbox.workspace import disk
from sandbox.workspace.pool import Workspace

CONTROL, EXCHANGE, OBJECTS = "/oxherd/control", "/oxherd/exchange", "/oxherd/objects"
TOOLS, PACKAGES, GATE = "/oxherd/bin", "/oxherd/packages", "/oxherd/gate"
BUILDS = "/oxherd/builds"
SOCKETS = "/var/run/postgresql"  # Debian's PostgreSQL does not start without it.

# Test runners and bundlers insist on writing these folders of node_modules.
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


class Mount(NamedTuple):
    source: str
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Additions:
    """What one part of the sandbox adds to a command."""

    mounts: list[Mount] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    path: list[str] = field(default_factory=list)
    opening: str = ""  # whole lines of shell, run before it

    def __add__(self, other: "Additions") -> "Additions":
        mounts, path = self.mounts + other.mounts, other.path + self.path
        return Additions(mounts, self.env | other.env, path, self.opening + other.opening)


def home_for(project: Project) -> str:
    """The user's own path, because toolchains are found by it."""
    home = str(Path.home())
    return "/home/oxherd" if home in ("/", "/tmp") or within(home, (*SYSTEM, str(project.checkout))) else home


def common_mounts(
    policy: Policy, project: Project, toolchain: Toolchain, user: tuple[int, int]
) -> list[Mount]:
    programs = own_programs() if sys.platform == "linux" else {}
    settings = settings_files(os.environ, home_for(project))
    passwd = f"oxherd:x:{user[0]}:{user[1]}::{home_for(project)}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n"
    return [
        *(Mount(path, path) for path in (*toolchain.mounts, *map(str, policy.mounts))),
        *(made_file(project, path, blank_for(path)) for path in toolchain.masked),
        *(Mount(source, f"{TOOLS}/{place}") for place, source in programs.items()),
        *(made_file(project, path, text) for path, text in settings.items()),
        made_file(project, "/etc/passwd", passwd),
        made_file(project, "/etc/group", f"oxherd:x:{user[1]}:\nroot:x:0:\n"),
    ]


def made_file(project: Project, target: str, text: str) -> Mount:
    file = project.scratch / "mounted" / hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        disk.replace(file, os.fsencode(text))
    return Mount(str(file), target)


def made_folder(project: Project, files: dict[str, str]) -> Path:
    """One that holds these files, which may be run."""
    folder = project.scratch / "mounted" / digest(sorted(files.items()))
    folder.parent.mkdir(parents=True, exist_ok=True)
    disk.make_folders(folder, "bin")
    for path, text in files.items():
        if not (folder / path).exists():
            disk.make_folders(folder, os.path.dirname(path))
            disk.replace(folder / path, text.encode(errors="replace"), 0o755)
    return folder


def workspace_mounts(workspace: Workspace, checkout: Path, home: str) -> list[Mount]:
    return [
        Mount(str(workspace.home), home, writable=True),
        Mount(str(workspace.root), str(checkout), writable=True),
        Mount(str(workspace.exchange), EXCHANGE, writable=True),
        Mount(str(workspace.control), CONTROL),
        Mount(str(workspace.sockets), SOCKETS, writable=True),
    ]


def dependency_mounts(
    caches: Path, checkout: Path, dependencies: dict[str, str], owner: Owner
) -> list[Mount]:
    mounts = []
    for path, source in dependencies.items():
        mounts.append(Mount(source, str(checkout / path)))
        for name in _CACHES:
            if os.path.isdir(f"{source}/{name}") and not os.path.islink(f"{source}/{name}"):
                disk.make_folders(caches, f"modules/{path}/{name}", owner)
                mounts.append(Mount(f"{caches}/modules/{path}/{name}", f"{checkout}/{path}/{name}", True))
    return mounts


def make_cache_folders(modules: Path) -> None:
    """Only a folder that exists can be mounted over, so we add them to a node_modules that is ours."""
    if modules.is_dir() and not modules.is_symlink():
        for name in _CACHES:
            disk.make_folders(modules, name)


def missing_cache_folders(source: str) -> list[str]:
    is_modules = os.path.basename(source) == "node_modules"
    return [name for name in _CACHES if is_modules and not os.path.lexists(f"{source}/{name}")]


def arrange(mounts: list[Mount], owner: Owner) -> list[Mount]:
    """Orders mounts parents first, and clears any link that an earlier command left where one will go."""
    ordered = sorted({m.target: m for m in mounts}.values(), key=lambda mount: mount.target.count("/"))
    for number, mount in enumerate(ordered):
        holders = (m for m in reversed(ordered[:number]) if mount.target.startswith(f"{m.target}/"))
        holder = next(holders, None)
        if holder and holder.writable:
            inside = mount.target[len(holder.target) + 1 :]
            if os.path.isdir(mount.source):
                disk.make_folders(holder.source, inside, owner)
            else:
                disk.make_folders(holder.source, os.path.dirname(inside), owner)
                placeholder = f"{holder.source}/{inside}"
                if os.path.islink(placeholder):
                    os.unlink(placeholder)
    return ordered
