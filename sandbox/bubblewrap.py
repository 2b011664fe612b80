"""The default on Linux: each command gets namespaces of its own and sees only what is listed here."""

import asyncio
import glob
import os
import shutil
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from core.new_file import Owner
from sandbox.api import Project, SandboxUnavailable
from sandbox.environments import activated
from sandbox.layout import (
    CONTROL,
    GATE,
    SOCKETS,
    Mount,
    arrange,
    common_mounts,
    home_for,
    made_file,
    make_cache_folders,
    missing_cache_folders,
    workspace_mounts,
)
from sandbox.limits import Limits, descendants
from sandbox.network.relay import open_gate
from sandbox.policy import Policy
from sandbox.process import supervise
from sandbox.runner import START, Exit, Gate, Job
from sandbox.toolchain import SYSTEM, SYSTEM_PATH, Finder, within
from sandbox.workspace.extras import private_paths
from sandbox.workspace.pool import Workspace

# With the shell as the first process, bubblewrap cannot exit before the kernel has ended all the others.
ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL")

_ETC = (
    *("alternatives", "ld.so.cache", "localtime", "os-release", "mime.types", "services", "protocols"),
    *("ssl/certs", "ssl/openssl.cnf", "ssl/cert.pem", "pki/tls/certs", "pki/ca-trust", "crypto-policies"),
    *("ca-certificates/extracted", "fonts", "java", "java-*", "maven/m2.conf", "maven/logging", "R", "php"),
)
_NOT_INSTALLED = """bubblewrap is not installed, and commands never run without a sandbox. Install it:
  sudo apt-get install bubblewrap    (or dnf, pacman, zypper)
or set backend = "docker" under [sandbox] in config.toml."""
_APPARMOR = """AppArmor stops it from making user namespaces. Load the profile that allows it:
  sudo apt-get install apparmor-profiles
  sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""
_NAMESPACES = """It needs user namespaces. On a host, allow them:
  sudo sysctl -w user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1
In a container, start it with --security-opt set to seccomp=unconfined, apparmor=unconfined and
systempaths=unconfined. Or set backend = "docker" under [sandbox] in config.toml."""
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


async def probe() -> str:
    """The program, once it has run a real command."""
    program = shutil.which("bwrap")
    if not program:
        raise SandboxUnavailable(_NOT_INSTALLED)
    errors = await _failure_of(program, *ISOLATION, *_identity(), *_system())
    if errors:
        restricted = _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1"
        fix = _APPARMOR if restricted or "RTM_NEWADDR" in errors or "uid map" in errors else _NAMESPACES
        raise SandboxUnavailable(f"bubblewrap cannot start a sandbox ({errors}).\n{fix}")
    return program


async def _failure_of(*start: str) -> str:
    """Why a sandbox with these arguments cannot run a command; empty when it can."""
    process = await asyncio.create_subprocess_exec(
        *start, "/bin/sh", "-c", ":", env={}, stdin=asyncio.subprocess.DEVNULL, stderr=asyncio.subprocess.PIPE
    )
    errors = (await process.communicate())[1].decode(errors="replace").strip()
    return (errors or f"exit {process.returncode}") if process.returncode else ""


class Bubblewrap:
    name = "bubblewrap"
    owner: Owner = None
    uses_host_dependencies = True
    isolates = True

    def __init__(self, program: str, policy: Policy, project: Project, dependencies: Iterable[str]) -> None:
        self._policy = policy
        self._checkout = project.checkout
        self._limits = Limits(policy)
        self.has_own_loopback = not policy.network
        self.user = _user()
        self._home = home_for(project)
        self._private = private_paths(project)
        finder = Finder(self._private, activated(project.checkout, os.environ))
        self._toolchain = finder.everything(dependencies)
        self.identity = f"{self.name} {self._toolchain.path}"
        self._mounts = [*common_mounts(policy, project, self._toolchain, self.user), *_etc(policy, project)]
        self._start = [program, *ISOLATION, *_identity(), *_system()]
        if policy.network:
            self._start.append("--share-net")
        # The system folders are mounted whole, so anything private that lives in one is covered.
        private = {os.path.realpath(path) for path in self._private} - {str(project.checkout)}
        for path in sorted(path for path in private if within(path, SYSTEM) and os.path.isdir(path)):
            if path not in (*SYSTEM, *SYSTEM_PATH):
                self._start += ["--tmpfs", path]

        self._overlaid: dict[str, list[str]] = {}

    async def make_room_for_caches(self, scratch: Path, dependencies: Iterable[str]) -> None:
        """A read-only node_modules cannot gain a folder, but an overlay can show it with one."""
        for source in filter(missing_cache_folders, dependencies):
            folders = scratch / "cache-folders"
            folders.mkdir(parents=True, exist_ok=True)
            make_cache_folders(folders)
            overlay = ["--overlay-src", str(folders), "--overlay-src", source, "--ro-overlay"]
            # It takes bubblewrap 0.11, and a file system that the kernel will overlay.
            if not await _failure_of(*self._start, *overlay, "/run"):
                self._overlaid[source] = overlay

    def environment(self, workspace: Workspace, dependencies: dict[str, str]) -> dict[str, str]:
        return {**self._toolchain.env, "HOME": self._home, "PATH": ":".join(self._toolchain.path)}

    def path_inside(self, source: Path, target: str) -> str:
        return target

    async def run(self, job: Job) -> Exit:
        workspace = job.workspace
        mounts = [
            Mount(str(workspace.tmp), "/tmp", writable=True),
            Mount(str(workspace.shm), "/dev/shm", writable=True),
            *self._mounts,
            *workspace_mounts(workspace, self._checkout, self._home),
            *job.mounts,
        ]
        arguments = list(self._start)
        for mount in arrange(mounts, None):
            arguments += self._mounting(mount)
        arguments += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(self._checkout)]
        arguments += ["/bin/sh", "-c", f"{self._limits.backstop}{START}; exit $?", f"{CONTROL}/script"]
        with self._limits.guard(workspace) as guard:
            return await guard.conclude(await supervise(job, guard.wrap(arguments), guard.watch, _kill))

    def _mounting(self, mount: Mount) -> Iterator[str]:
        overlay = self._overlaid.get(mount.source)
        if overlay:
            yield from (*overlay, mount.target)
            for name in missing_cache_folders(mount.source):
                yield from ("--size", str(int(self._policy.tmp_size)), "--tmpfs", f"{mount.target}/{name}")
        else:
            yield from ("--bind" if mount.writable else "--ro-bind", mount.source, mount.target)

    async def release(self, workspace: Workspace) -> None:
        """Nothing outlives a command."""

    async def close(self) -> None:
        self._limits.close()

    @asynccontextmanager
    async def gate(self, folder: Path) -> AsyncIterator[Gate]:
        python = os.path.realpath(sys.executable)
        needed = Finder(self._private, os.environ).program(python)
        servers = await open_gate(str(folder), str(folder))
        try:
            yield Gate([Mount(str(folder), GATE), *(Mount(path, path) for path in needed.mounts)], python)
        finally:
            for server in servers:
                server.close()


def _etc(policy: Policy, project: Project) -> list[Mount]:
    names = (*_ETC, "hosts", "resolv.conf", "nsswitch.conf") if policy.network else _ETC
    paths = [path for name in names for path in glob.glob(f"/etc/{name}") if os.path.exists(path)]
    hosts = made_file(project, "/etc/hosts", "127.0.0.1 localhost oxherd\n::1 localhost\n")
    return [hosts, *(Mount(path, path) for path in paths)]


def _user() -> tuple[int, int]:
    return os.getuid() or 1000, os.getgid() or 1000


def _identity() -> list[str]:
    uid, gid = map(str, _user())
    return ["--unshare-user", "--uid", uid, "--gid", gid, "--hostname", "oxherd"]


def _system() -> Iterator[str]:
    for folder in SYSTEM:
        if os.path.islink(folder):
            yield from ("--symlink", os.readlink(folder), folder)
        elif os.path.isdir(folder):
            yield from ("--ro-bind", folder, folder)
    yield from ("--proc", "/proc", "--dev", "/dev", "--dir", "/run", "--symlink", "/tmp", "/var/tmp")
    yield from ("--symlink", SOCKETS, "/run/postgresql")


def _kill(pid: int, exited: bool) -> None:
    """Kills the sandbox's first process, upon which the kernel kills the rest and bubblewrap exits."""
    if exited:
        return
    with suppress(psutil.NoSuchProcess):
        # A first process that bubblewrap made just as it was killed would outlive it, so it is held still.
        outer = psutil.Process(pid)
        outer.suspend()
        try:
            psutil.Process(descendants(pid, 2)[-1]).kill()
        finally:
            outer.resume()
