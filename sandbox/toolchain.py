"""Finds the user's interpreters and compilers, and the least of the machine that they need mounted."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from sandbox import user_settings

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")

_INSTALL_VARIABLES = ("JAVA_HOME", "GOROOT", "MAVEN_HOME", "GRADLE_HOME", "DOTNET_ROOT", "CONDA_PREFIX")
_INSTALL_MARKS = ("pyvenv.cfg", "conda-meta", "lib", "libexec", "pkg/tool")
_MANAGER_PARTS = ("bin", "shims", "libexec", "versions", "version", "plugins", "installs")
_CARGO_PARTS = ("registry/index", "registry/cache", "registry/src", "git/db", "git/checkouts")
_SECRET_FOLDERS = (".ssh", ".aws", ".gnupg", ".kube", ".docker", ".config", ".local/share", ".cache")
_NEVER = ("/etc", "/run", "/var/run", "/proc", "/sys", "/dev")
_CREDENTIALS = (".condarc", "pip.conf", "etc/npmrc", ".npmrc", ".netrc", ".env", "conf/settings.xml")
# After `pip install` this hook rewrites pyenv's shims, and would fail because they are read-only.
_BLANKED = (*_CREDENTIALS, "pyenv.d/exec/pip-rehash.bash")


@dataclass
class Toolchain:
    path: list[str] = field(default_factory=list)
    mounts: list[str] = field(default_factory=list)
    masked: list[str] = field(default_factory=list)  # files inside the mounts that are shown as empty
    env: dict[str, str] = field(default_factory=dict)


def blank_for(masked: str) -> str:
    """Maven does not start with an empty file of settings."""
    return "<settings/>\n" if masked.endswith("/settings.xml") else ""


def own_programs() -> dict[str, str]:
    """Those that are installed with Oxherd, by their place under the sandbox's folder of tools.

    `first` comes before the user's PATH, and `last` after it, so that a project's own version wins.
    """
    folders = (sysconfig.get_path("scripts"), os.path.dirname(sys.executable), os.environ.get("PATH", ""))
    programs = {}
    for place in ("first/ast-grep", "last/ty"):
        found = shutil.which(os.path.basename(place), path=os.pathsep.join(folders))
        if found:
            programs[place] = os.path.realpath(found)
    return programs


def within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(f"{folder.rstrip('/')}/") for folder in folders)


def is_own_environment(prefix: str, checkout: str) -> bool:
    """Whether `uv run` made Oxherd's environment active to launch it, which the user's shell does not."""
    if sys.prefix == sys.base_prefix or os.path.realpath(prefix) != os.path.realpath(sys.prefix):
        return False
    return _launcher() in ("uv", "uvx") and not within(prefix, [checkout])


def project_path(root: str, dependencies: Mapping[str, str]) -> list[str]:
    """The program folders of the dependencies at the project's top."""
    names = sorted((name for name in dependencies if "/" not in name), key=lambda n: (n != ".venv", n))
    folders = ((name, part) for name in names for part in ("bin", ".bin"))
    return [
        f"{root}/{name}/{part}" for name, part in folders if os.path.isdir(f"{dependencies[name]}/{part}")
    ]


class Finder:
    """`private` starts with the checkout; nothing that holds one of its paths is ever mounted."""

    def __init__(self, private: Iterable[Path], environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._home = environ.get("HOME") or str(Path.home())
        self._checkout, *others = map(str, private)
        personal = (self._home, "/tmp", *(f"{self._home}/{name}" for name in _SECRET_FOLDERS))
        self._private = {
            form(p) for p in (self._checkout, *others, *personal) for form in (str, os.path.realpath)
        }
        self._found: set[str] = set()
        self._seen: set[str] = set()
        self._env = user_settings.variables(environ, self._checkout)

    def everything(self, dependencies: Iterable[str]) -> Toolchain:
        path = self._user_path()
        for folder in path:
            self._add_programs(folder)
        for name in (*_INSTALL_VARIABLES, "VIRTUAL_ENV"):
            folder = self._environ.get(name, "")
            if folder.startswith("/") and not is_own_environment(folder, self._checkout):
                self._add_install(folder)
                self._env[name] = folder
        self._add_package_caches()
        self._add_java_packages()
        self._add_javascript_tools()
        self._add_install(sys.prefix)  # Not on the PATH, but a command may name its interpreter in full.
        toolchain = self.interpreters(dependencies)
        toolchain.path = [p for p in path if within(p, (*SYSTEM, self._checkout, *toolchain.mounts))]
        toolchain.path = list(dict.fromkeys([*toolchain.path, *SYSTEM_PATH]))
        toolchain.env = self._env
        return toolchain

    def for_a_container(self, dependencies: Iterable[str], active: str) -> Toolchain:
        """The image has the tools, so only the project's Python environments are needed."""
        if not active or not self._add(active):
            return self.interpreters(dependencies)
        toolchain = self.interpreters([active, *dependencies])
        toolchain.path, toolchain.env = [f"{active}/bin"], {"VIRTUAL_ENV": active}
        return toolchain

    def program(self, path: str) -> Toolchain:
        self._add_home_of(os.path.dirname(path))
        return self.interpreters(())

    def interpreters(self, dependencies: Iterable[str]) -> Toolchain:
        """What the project's virtual environments stand on."""
        for folder in dependencies:
            self._add_interpreter(folder)
        mounts: list[str] = []
        for path in sorted(self._found):
            if not within(path, mounts):
                mounts.append(path)
        candidates = (f"{mount}/{name}" for mount in mounts for name in _BLANKED)
        masked = [file for file in candidates if os.path.isfile(file) and not os.path.islink(file)]
        return Toolchain(mounts=mounts, masked=masked)

    def _user_path(self) -> list[str]:
        listed = [
            os.path.normpath(p) for p in self._environ.get("PATH", "").split(os.pathsep) if p[:1] == "/"
        ]
        active = self._environ.get("VIRTUAL_ENV")
        if active:
            listed.insert(0, os.path.normpath(f"{active}/bin"))
        path = [folder for folder in dict.fromkeys(listed) if os.path.isdir(folder)]
        # Oxherd's own environment comes last, where it can supply a program but shadow none.
        return sorted(path, key=lambda folder: is_own_environment(os.path.dirname(folder), self._checkout))

    def _add(self, path: str) -> bool:
        path = os.path.normpath(path)
        real = os.path.realpath(path)
        if within(path, (*SYSTEM, self._checkout)) or within(real, (*_NEVER, self._checkout)):
            return False
        if not os.path.exists(real) or any(within(kept, (path, real)) for kept in self._private):
            return False
        self._found.update({path} if within(real, SYSTEM) else {path, real})
        return True

    def _add_programs(self, folder: str) -> None:
        if within(folder, [self._checkout]):
            return
        self._add_home_of(folder)
        if folder in ("/usr/local/bin", "/usr/local/sbin") or not within(folder, SYSTEM):
            for link in _links(folder):
                self._add_link(link)

    def _add_home_of(self, folder: str) -> None:
        """A folder of programs, with the installation that it belongs to."""
        if folder in self._seen or within(folder, SYSTEM):
            return
        self._seen.add(folder)
        parent, name = os.path.split(folder)
        if name == "shims":
            for part in _MANAGER_PARTS:
                self._add(f"{parent}/{part}")
            self._add(f"{self._home}/.tool-versions")
        elif name in ("bin", "condabin") and any(
            os.path.exists(f"{parent}/{mark}") for mark in _INSTALL_MARKS
        ):
            self._add_install(parent)
        self._add(folder)

    def _add_install(self, prefix: str) -> None:
        if self._add(prefix):
            self._add_interpreter(prefix)

    def _add_interpreter(self, environment: str) -> None:
        if os.path.isfile(f"{environment}/pyvenv.cfg"):
            self._add_link(f"{environment}/bin/python")

    def _add_link(self, link: str) -> None:
        """Every step of a chain of links, since each must resolve inside."""
        for _ in range(10):
            if not os.path.islink(link):
                return
            link = os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)))
            folder, modules, _ = link.partition("/node_modules/")
            if modules:
                self._add(folder + modules)
            elif os.path.basename(os.path.dirname(link)) == "bin":
                self._add_home_of(os.path.dirname(link))
            elif os.path.isfile(link) and os.access(link, os.X_OK):
                self._add(link)

    def _add_package_caches(self) -> None:
        """Downloaded packages, without the settings beside them, which may hold tokens."""
        home, get = self._home, user_settings.go_settings(self._environ).get
        cargo, rustup = get("CARGO_HOME", f"{home}/.cargo"), get("RUSTUP_HOME", f"{home}/.rustup")
        go = get("GOMODCACHE") or f"{get('GOPATH', f'{home}/go').split(os.pathsep)[0]}/pkg/mod"
        for variable, folder in (("RUSTUP_HOME", rustup), ("GOMODCACHE", go)):
            if self._add(folder):
                self._env[variable] = folder
        added = [self._add(f"{cargo}/{part}") for part in _CARGO_PARTS]
        if any(added):
            self._env["CARGO_HOME"] = cargo
        self._add(f"{home}/.local/lib")
        if any(os.access(f"{folder}/uv", os.X_OK) for folder in self._seen | set(SYSTEM_PATH)):
            self._add(get("UV_PYTHON_INSTALL_DIR", f"{home}/.local/share/uv/python"))

    def _add_java_packages(self) -> None:
        gradle = self._environ.get("GRADLE_USER_HOME") or f"{self._home}/.gradle"
        if self._add(f"{gradle}/caches/modules-2"):
            self._env["GRADLE_RO_DEP_CACHE"] = f"{gradle}/caches"
        # The wrapper writes a lock beside each distribution, so the folder that holds it stays writable.
        for part in Path(self._home).glob(".gradle/wrapper/dists/*/*/*"):
            if part.suffix != ".lck":
                self._add(str(part))
        self._add(f"{self._home}/.m2/repository")
        self._add(f"{self._home}/.m2/wrapper")
        maven = user_settings.maven_repository(self._environ)
        if maven.startswith("/") and self._add(maven):
            self._env["MAVEN_OPTS"] = f"{self._env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={maven}".lstrip()

    def _add_javascript_tools(self) -> None:
        """The versions of package managers that projects have pinned, and Yarn's packages."""
        home, get = self._home, self._environ.get
        corepack = get("COREPACK_HOME") or f"{get('XDG_CACHE_HOME') or f'{home}/.cache'}/node/corepack"
        if self._add(f"{corepack}/v1"):
            self._add(f"{corepack}/lastKnownGood.json")
            self._env["COREPACK_HOME"] = corepack
        pnpm = get("PNPM_HOME") or f"{get('XDG_DATA_HOME') or f'{home}/.local/share'}/pnpm"
        if self._add(f"{pnpm}/.tools"):
            self._env["PNPM_HOME"] = pnpm
        self._add(f"{home}/.yarn/berry/cache")


def _launcher() -> str:
    try:
        return psutil.Process(os.getppid()).name()
    except psutil.Error:
        return ""


def _links(folder: str) -> Iterator[str]:
    if os.access(folder, os.R_OK):
        yield from (entry.path for entry in os.scandir(folder) if entry.is_symlink())
