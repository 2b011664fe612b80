"""The command with which a project runs its own tests, as far as its files tell."""

import re
import shlex
from collections.abc import Callable

from agents.languages.files import Files
from core.scripts import scripts_of_package

_PACKAGE_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_PYTHON_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini")
_PYTHON_TESTS = re.compile(r"(^|/)(test_\w*|\w+_test|tests)\.py$")


def usual_command(files: Files) -> str | None:
    """Where a project has several kinds, the one that has the most files of its language."""
    kinds: list[tuple[Callable[[Files], str | None], tuple[str, ...]]] = [
        (_javascript, (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue")),
        (_python, (".py",)),
        (_rust, (".rs",)),
        (_go, (".go",)),
        (_java, (".java", ".kt")),
    ]
    found: dict[str, int] = {}
    for command_of, endings in kinds:
        command = command_of(files)
        if command:
            found[command] = sum(path.endswith(endings) for path in files.paths)
    if found:
        return max(found, key=found.__getitem__)
    return "make test" if re.search(r"^test *:(?!=)", files.text("Makefile"), re.MULTILINE) else None


def _javascript(files: Files) -> str | None:
    named = re.search(r'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@', files.text("package.json"))
    locked = [manager for name, manager in _PACKAGE_MANAGERS.items() if name in files]
    manager = named[1] if named else [*locked, "npm"][0]
    if _has_test_script(files, "."):
        return "bun run test" if manager == "bun" else f"{manager} test"
    has_workspaces = "pnpm-workspace.yaml" in files or '"workspaces"' in files.text("package.json")
    folders = [path.rpartition("/")[0] for path in files.named("package.json") if "/" in path]
    if not has_workspaces or not any(_has_test_script(files, folder) for folder in folders):
        return None
    if manager == "yarn":
        return "yarn workspaces foreach -A run test" if ".yarnrc.yml" in files else "yarn workspaces run test"
    return {"pnpm": "pnpm -r test", "bun": "bun run --filter '*' test"}.get(
        manager, "npm test --workspaces --if-present"
    )


def _has_test_script(files: Files, folder: str) -> bool:
    script = scripts_of_package(folder, lambda path: files.text(path).encode()).get("test", "")
    return bool(script) and "no test specified" not in script  # `npm init` writes one that only fails


def _python(files: Files) -> str | None:
    settings = "\n".join(files.text(name) for name in _PYTHON_SETTINGS)
    names_pytest = "pytest" in settings or "pytest.ini" in files or bool(files.named("conftest.py"))
    has_tests = any(map(_PYTHON_TESTS.search, files.paths))
    if not (names_pytest or has_tests or any(name in files for name in _PYTHON_SETTINGS)):
        return None
    managers = [manager for name, manager in _PYTHON_MANAGERS.items() if name in files]
    if "[tool.poetry" in settings:
        managers.append("poetry")
    prefix = f"{managers[0]} run " if managers else ""
    if "manage.py" in files and not names_pytest:
        return f"{prefix}python manage.py test"
    command = f"{prefix}pytest -q" if managers else "python -m pytest -q"
    return shlex.join([*command.split(), *_tests_that_pytest_misses(files, settings)])


def _tests_that_pytest_misses(files: Files, settings: str) -> list[str]:
    """Pytest does not look in a `tests.py` unless it is told to, so a project with no other tests names them."""
    tests = sorted(filter(_PYTHON_TESTS.search, files.paths))
    is_told = re.search(r"python_files|testpaths", settings + files.text("pytest.ini"))
    if is_told or any(path.rpartition("/")[2] != "tests.py" for path in tests):
        return []
    return tests


def _rust(files: Files) -> str | None:
    if "Cargo.toml" not in files:
        return None
    workspace = " --workspace" if "[workspace]" in files.text("Cargo.toml") else ""
    return (
        f"cargo nextest run{workspace}"
        if ".config/nextest.toml" in files
        else f"cargo test --offline{workspace}"
    )


def _go(files: Files) -> str | None:
    if "go.mod" in files:
        return "go test ./..."
    folders = re.findall(r"^\s*(?:use\s+)?(\./[\w./-]+)", files.text("go.work"), re.MULTILINE)
    return "go test " + " ".join(f"{folder.rstrip('/')}/..." for folder in folders) if folders else None


def _java(files: Files) -> str | None:
    if "pom.xml" in files:
        return "mvn -o -q test"
    if "gradlew" in files:
        return "./gradlew --offline test"
    return "gradle --offline test" if "build.gradle" in files or "build.gradle.kts" in files else None
