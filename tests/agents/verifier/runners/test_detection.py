import pytest

from agents.languages.files import Files
from agents.verifier.runners.detection import usual_command
from tests.support.toolchains import package_json

PACKAGE = {"package.json": package_json("vitest")}
MEMBER = {"packages/a/package.json": package_json("jest")}
PYTHON = {"tests/test_a.py": ""}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (PACKAGE, "npm test"),
        (PACKAGE | {"pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": "\ufeff" + package_json("jest", packageManager="yarn@4.1.0")}, "yarn test"),
        (MEMBER | {"package.json": "{}", "pnpm-workspace.yaml": ""}, "pnpm -r test"),
        (MEMBER | {"package.json": '{"workspaces": ["packages/*"]}'}, "npm test --workspaces --if-present"),
        ({"package.json": package_json('echo "Error: no test specified" && exit 1')}, None),
        ({"package.json": "[not json"}, None),
        (PYTHON, "python -m pytest -q"),
        (PYTHON | {"pyproject.toml": "[tool.poetry]\n"}, "poetry run pytest -q"),
        (PYTHON | {"uv.lock": ""}, "uv run pytest -q"),
        (PYTHON | PACKAGE | {"a.py": "", "docs.js": ""}, "python -m pytest -q"),
        ({"tests.py": "", "my app/tests.py": ""}, "python -m pytest -q 'my app/tests.py' tests.py"),
        (PYTHON | {"shop/tests.py": ""}, "python -m pytest -q"),
        ({"tests.py": "", "pytest.ini": "[pytest]\npython_files = *.py\n"}, "python -m pytest -q"),
        ({"manage.py": "", "shop/tests.py": ""}, "python manage.py test"),
        ({"Cargo.toml": "[workspace]\n", ".config/nextest.toml": ""}, "cargo nextest run --workspace"),
        ({"go.work": "go 1.22\nuse (\n\t./a\n\t./b\n)\n"}, "go test ./a/... ./b/..."),
        ({"build.gradle.kts": "", "gradlew": ""}, "./gradlew --offline test"),
        ({"Makefile": "test: all\n\t./run\n"}, "make test"),
    ],
)
def test_the_projects_own_command_is_read_from_its_files(files, command):
    assert usual_command(Files(files, lambda path: files[path].encode())) == command
