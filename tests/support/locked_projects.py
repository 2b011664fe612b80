"""For each package manager, a project that depends on version 1 of the mirror's `tiny`."""

import os
import subprocess
from dataclasses import dataclass

from tests.support import toolchains
from tests.support.repos import commit_files, make_repo, write_files

PRINT_PYTHON = "python -c 'import tiny; print(tiny.NUMBER)'"
PRINT_NODE = "node -p 'require(\"tiny\")'"
PACKAGE = {"package.json": '{"name": "shop", "version": "1.0.0", "dependencies": {"tiny": "1.0.0"}}\n'}
PYPROJECT = '[project]\nname = "shop"\nversion = "0"\nrequires-python = ">=3.9"\ndependencies = ["tiny==1"]\n'
POETRY_TABLES = (
    '[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "own"\nurl = "MIRROR/simple"\n'
)
YARN_4 = (
    "nodeLinker: node-modules\nenableTelemetry: false\nnpmMinimalAgeGate: 0\n"
    "npmRegistryServer: MIRROR/npm\nunsafeHttpWhitelist: [127.0.0.1]\n"
)
CARGO_MIRROR = '[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+MIRROR/cargo/"\n'


@dataclass(frozen=True)
class Locked:
    files: dict  # the manifest first
    upgrade: tuple  # in the manifest
    lock: str
    install: str
    show: str  # prints the version of `tiny` that the tests would get
    node_tools: dict | None = None  # in place of the usual ones

    @property
    def manifest(self):
        return next(iter(self.files))

    def set_up(self, repo, home, mirror):
        """Installs it as its owner would. Returns their variables."""
        modules = toolchains.node_modules(self.node_tools or toolchains.NODE_PACKAGES)
        path = [toolchains.python_tools(), modules / ".bin", os.environ["PATH"]]
        to_mirror = {
            "UV_DEFAULT_INDEX": f"{mirror}/simple",
            "npm_config_registry": f"{mirror}/npm/",
            "YARN_REGISTRY": f"{mirror}/npm/",
            "GOPROXY": f"{mirror}/go",
            "GOSUMDB": "off",
        }
        env = toolchains.CARGO.variables | {"HOME": str(home), "PATH": os.pathsep.join(map(str, path))}
        write_files(home, {".cargo/config.toml": CARGO_MIRROR.replace("MIRROR", mirror)})
        files = {name: text.replace("MIRROR", mirror) for name, text in self.files.items()}
        make_repo(repo, files | {".gitignore": f"{toolchains.IGNORED}.venv\n.yarn\n"})
        own = (
            env
            | to_mirror
            | {"GOFLAGS": "-modcacherw", "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring"}
        )
        done = subprocess.run(self.install, shell=True, cwd=repo, env=own, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        commit_files(repo, {}, "Lock")
        return env | to_mirror


_NPM_UPGRADE = ('"tiny": "1', '"tiny": "2')
LOCKED = {
    "uv": Locked(
        {"pyproject.toml": PYPROJECT}, ("==1", "==2"), "uv.lock", "uv sync", f"uv run {PRINT_PYTHON}"
    ),
    "poetry": Locked(
        {"pyproject.toml": PYPROJECT + POETRY_TABLES},
        ("==1", "==2"),
        "poetry.lock",
        "poetry install",
        f"poetry run {PRINT_PYTHON}",
    ),
    "poetry-with-no-package": Locked(
        {"pyproject.toml": PYPROJECT + POETRY_TABLES.replace("package-mode = false\n", "")},
        ("==1", "==2"),
        "poetry.lock",
        "poetry install --no-root",
        f"poetry run {PRINT_PYTHON}",
    ),
    "npm": Locked(PACKAGE, _NPM_UPGRADE, "package-lock.json", "npm install --no-audit", PRINT_NODE),
    "pnpm": Locked(PACKAGE, _NPM_UPGRADE, "pnpm-lock.yaml", "pnpm install", PRINT_NODE),
    "yarn": Locked(PACKAGE, _NPM_UPGRADE, "yarn.lock", "yarn install", PRINT_NODE),
    "yarn-4": Locked(
        PACKAGE | {".yarnrc.yml": YARN_4},
        _NPM_UPGRADE,
        "yarn.lock",
        "yarn install",
        PRINT_NODE,
        {"@yarnpkg/cli-dist": "4"},
    ),
    "go": Locked(
        {
            "go.mod": "module shop\n\ngo 1.19\n\nrequire example.com/tiny v1.1.0\n",
            "shop.go": 'package shop\n\nimport "example.com/tiny"\n\nconst Number = tiny.Number\n',
        },
        ("v1.1.0", "v1.2.0"),
        "go.sum",
        "go mod tidy",
        "go build ./... && grep -o '[12]' \"$(go list -f '{{.Dir}}' example.com/tiny)/tiny.go\"",
    ),
    "cargo": Locked(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n[dependencies]\ntiny = "1"\n',
            "src/main.rs": 'extern crate tiny;\nfn main() { println!("{}", tiny::NUMBER); }\n',
        },
        ('tiny = "1"', 'tiny = "2"'),
        "Cargo.lock",
        "cargo fetch",
        "cargo run -q --locked",
    ),
}
