"""Runs `setup` once for each set of lock files, and shares what it installed, read-only."""

import shutil
import stat
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sandbox.api import Command, Outcome, SandboxUnavailable
from sandbox.digest import digest
from sandbox.installs import holds_a_copy
from sandbox.layout import PACKAGES, Additions, Mount, make_cache_folders
from sandbox.network.routes import describe_reach, to_mirrors
from sandbox.session import Host, LocalSession, Surroundings
from sandbox.setup.lock_files import LockFiles
from sandbox.workspace import disk
from sandbox.workspace.extras import Extras
from sandbox.workspace.locks import locked
from sandbox.workspace.pool import Pool

# Where tools put packages that live outside the project: a folder of the cache, then the variable for it.
_PACKAGE_HOMES = {
    "python": ("PYTHONUSERBASE", "{}"),
    "npm": ("npm_config_prefix", "{}"),
    "go": ("GOMODCACHE", "{}"),
    "cargo": ("CARGO_HOME", "{}"),
    "maven": ("MAVEN_OPTS", "-Dmaven.repo.local={} -Daether.connector.http.useSystemProperties=true"),
    "gradle": ("GRADLE_USER_HOME", "{}"),
}


class SetupCache:
    def __init__(self, host: Host, extras: Extras, progress: Callable[[str], None]) -> None:
        self._host = host
        self._extras = extras
        self._progress = progress
        self._lock_files = LockFiles(host.objects, host.project.setup)
        self._results: dict[str, Surroundings | Outcome] = {}

    async def check_base(self) -> None:
        if isinstance(failed := await self.surroundings(self._host.project.base), Outcome):
            raise SandboxUnavailable(f"{failed.stdout[-2000:]}\n{failed.stderr[-4000:]}".strip())

    async def surroundings(self, tree: str) -> Surroundings | Outcome:
        """An outcome means that setup failed. A change to the lock files may be to blame."""
        host = self._host
        lock_files = self._lock_files.of(host.censor(host.objects.tree_of(tree)))
        toolchain = host.runner.identity, host.policy.env, host.policy.mirrors, host.policy.mounts
        key = digest((toolchain, host.project.checkout, host.project.setup, host.project.env, lock_files))
        if key not in self._results:
            async with locked(host.project.scratch / "setup" / f"{key}.lock"):
                if key not in self._results:
                    self._results[key] = await self._provide(host.project.scratch / "setup" / key, tree)
        result = self._results[key]
        return replace(result, tree=tree) if isinstance(result, Outcome) else result

    async def _provide(self, folder: Path, tree: str) -> Surroundings | Outcome:
        if not (done := folder / "done").exists():
            await disk.remove(folder)
            if failed := await self._install(folder, tree):
                await disk.remove(folder)
                return failed
            disk.replace(done, self._host.objects.tree_of(tree).encode())
        return self._installed(folder, done.read_text())

    async def _install(self, folder: Path, tree: str) -> Outcome | None:
        host, packages = self._host, folder / "packages"
        folder.mkdir()
        disk.make_folder(packages, host.runner.owner)
        env, path = self._package_settings(packages, list(_PACKAGE_HOMES))
        env |= {"PIP_BREAK_SYSTEM_PACKAGES": "1", "UV_LINK_MODE": "copy"}
        root = host.runner.path_inside(folder / "0/files", str(host.project.checkout))
        path = [f"{root}/.venv/bin", f"{root}/venv/bin", f"{root}/node_modules/.bin", *path]
        session = LocalSession(host, Pool(folder, host.objects, host.runner.owner), sees_denied=False)
        async with to_mirrors(host.policy, host.project, host.runner) as way_out:
            additions = Additions([Mount(str(packages), PACKAGES, writable=True)], env, path) + way_out
            around = Surroundings(self._extras.without_dependencies(), additions, installing=True)
            try:
                for script in host.project.setup:
                    self._progress(f"Setup: {script}")
                    # Builds can need more room than /tmp has.
                    command = Command(f'export TMPDIR="$HOME"; {script}', host.policy.setup_timeout)
                    if (outcome := await session.run_in(around, tree, command)).exit_code:
                        return self._explained(outcome, f"`{script}` exited with {outcome.exit_code}")
            finally:
                await session.close()
        await disk.remove(folder / "0/home")
        make_cache_folders(folder / "0/files/node_modules")
        if any(holds_a_copy(place, root) for place in (packages / "python", *folder.glob("0/files/*"))):
            problem = (
                "it installed a copy of the project, which tests would import in place of the changed code"
            )
            return Outcome(1, "", f"[oxherd: setup failed: {problem}. Install it with -e.]\n", 0, tree)
        return None

    def _explained(self, outcome: Outcome, problem: str) -> Outcome:
        note = f"setup failed: {problem}. {describe_reach(self._host.policy)}".strip()
        return replace(outcome, stderr=f"{outcome.stderr}\n[oxherd: {note}]\n")

    def _installed(self, folder: Path, tree: str) -> Surroundings:
        host, packages = self._host, folder / "packages"
        used = [name for name in _PACKAGE_HOMES if _is_used(packages / name)]
        env, path = self._package_settings(packages, used)
        if gradle := env.pop("GRADLE_USER_HOME", None):
            env["GRADLE_RO_DEP_CACHE"] = f"{gradle}/caches"
        # The user's virtual environments would hide packages that setup installed outside of one.
        extras = self._extras.without_dependencies("pyvenv.cfg") if "python" in used else self._extras.copy()
        extras.add_installed(folder / "0/files", host.project, host.objects, tree)
        return Surroundings(extras, Additions([Mount(str(packages), PACKAGES)], env, path))

    def _package_settings(self, packages: Path, names: list[str]) -> tuple[dict[str, str], list[str]]:
        inside = self._host.runner.path_inside(packages, PACKAGES)
        env = {_PACKAGE_HOMES[name][0]: _PACKAGE_HOMES[name][1].format(f"{inside}/{name}") for name in names}
        path = [f"{inside}/{name}/bin" for name in names if name in ("python", "npm", "cargo")]
        on_host = "python" in names and self._host.runner.name != "docker"
        return env, path + (_python_behind_active_environment() if on_host else [])


def _python_behind_active_environment() -> list[str]:
    """A virtual environment on the PATH is read-only, and blind to what pip installs for the user."""
    program = Path(shutil.which("python3") or "/")
    return [str(program.resolve().parent)] if (program.parent.parent / "pyvenv.cfg").is_file() else []


def _is_used(folder: Path) -> bool:
    return not folder.is_symlink() and any(not stat.S_ISDIR(found.st_mode) for _, found in disk.walk(folder))
