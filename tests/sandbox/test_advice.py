"""What real tools print when the sandbox lacks something, and the line that each failure is answered with."""

import pytest

from sandbox.advice import advice_for
from tests.support.repos import make_repo, project_of, write_files


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("advice")
    checkout = make_repo(folder / "repo", {".gitignore": ".env\ndist\ntarget\n", "pom.xml": ""})
    write_files(checkout, {"target/rat.txt": ""})
    write_files(checkout, {".env": "\ufeffexport API_BASE=private-7731\r\n", "dist/esm/shop.js": ""})
    return project_of(checkout, folder)[0]


@pytest.mark.parametrize(
    ("output", "line"),
    [
        (
            'connection to server at "localhost" (::1), port 5433 failed: Connection refused psycopg',
            "ports = [5433]",
        ),
        (
            "redis.exceptions.ConnectionError: Error 111 connecting to localhost:6379. Connection refused.",
            "redis-server",
        ),
        ("Error: connect ECONNREFUSED 127.0.0.1:27017", "ports = [27017]"),
        ("OSError: [Errno 111] Connect call failed ('127.0.0.1', 5432)", "initdb"),
        ("ImproperlyConfigured: Set the SECRET_KEY environment variable", 'env = { SECRET_KEY = "…" }'),
        ("1 validation error for Settings\napi_base\n  Field required", 'env = { API_BASE = "…" }'),
        ("Cannot find module '../dist/esm/shop.js'", 'include = ["dist/**"]'),
        ("[oxherd: stopped: it used more than 2048 MiB of memory (sandbox.memory)]", "memory = "),
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", "network = true"),
        ("module lookup disabled by GOPROXY=off", "`setup`"),
    ],
)
def test_a_failure_gets_one_line_to_add_and_no_value(project, output, line):
    (advice,) = advice_for(project, output)
    assert line in advice and "private-7731" not in advice


def test_an_ordinary_failure_gets_no_advice(project):
    assert advice_for(project, "AssertionError: 3 != 4\nKeyError: 'name'") == []
    assert advice_for(project, "[ERROR] See RAT report in: 'target/rat.txt'.") == []


@pytest.mark.parametrize(("user", "count"), [(0, 1), (1000, 0)])
def test_only_root_is_told_that_the_sandbox_has_no_privileges(project, monkeypatch, user, count):
    monkeypatch.setattr("os.getuid", lambda: user)
    advice = advice_for(project, "PermissionError: [Errno 1] Operation not permitted: 'log'")
    assert ["You are root" in paragraph for paragraph in advice] == [True] * count
