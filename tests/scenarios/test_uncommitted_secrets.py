"""Only a commit excuses a secret. One that is not committed reaches neither a model nor the branch."""

import json
import subprocess

from tests.supervisor.git.helpers import PATIENT, files_of
from tests.support.cli import finish, in_turn, shell, write
from tests.support.forked import NOTES, task
from tests.support.model_server import Reply, call
from tests.support.repos import git, write_files

KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
PEM = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n{KEY_LINE[::-1]}\n-----END PRIVATE KEY-----\n"
FIXTURE = "ghp_" + "Zk3Vb8Nq1Xw7Lr5Ty2Hd9Fs4Gc6Jm0PaUe1O"
# The secret in each file, and the file's text.
LEAKS = {
    ".npmrc": ("npm_" + "h7Kd2Lq9Zx4Vb1Nm8Rt5Yw3Pc6Fs0GjAe2Uo", "//registry.example.org/:_authToken={}\n"),
    "web/.npmrc": ("dXNlcjpodW50ZXIy", "_auth={}\n"),
    "gcp-3fa9.json": (KEY_LINE, json.dumps({"type": "service_account", "private_key": PEM})),
    "settings.py": ("AKIA" + "Q3EGRT7XK2LM9PZW", "DEBUG = True\nKEY = '{}'\n"),
    "staged.py": ("Tr0ub4dor&3", "DB_PASSWORD = '{}'\n"),
    "compose.yml": ("hunter2hunter2", "services:\n  db:\n    POSTGRES_PASSWORD: {}\n"),
    ".pgpass": ("plainwords", "db:5432:shop:admin:{}\n"),
    "paste.md": ("q8Zr-x2Lm-77Kp", "Use {} to log in.\n"),
    "wide.ps1": ("glpat-" + "x7Kd2Lq9Zx4Vb1Nm8Rt5", "$key = '{}'\n"),
}
HARMLESS = {
    "moved.py": f"SAMPLE = '{FIXTURE}'\n",
    "login.py": "password = form.password1\ntoken_type = 'bearer-v2'\nTOKEN = 'your-token-here-123'\n",
    "tests/test_login.py": "password = 'n0t-a-real-one'\n",
    "ci.yml": "token: ${{ secrets.TOKEN_2 }}\n",
    "docs/.npmrc": "engine-strict=true\n",
}


def test_uncommitted_secrets_stay_out_and_other_uncommitted_work_goes_in(oxherd):
    committed = {"settings.py": "DEBUG = False\n", "sample.py": HARMLESS["moved.py"], ".gitignore": ".env\n"}
    repo = oxherd.make_repo(NOTES | committed)
    leaks = {path: text.replace("{}", secret) for path, (secret, text) in LEAKS.items()}
    leaks["wide.ps1"] = leaks["wide.ps1"].encode("utf-16")
    write_files(repo, leaks | HARMLESS | {".env": f"ADMIN_PASSWORD={LEAKS['paste.md'][0]}\n"})
    git(repo, "add", "staged.py")
    oxherd.configure(limits=PATIENT)
    looking = Reply(
        *(call("read_file", path=path) for path in LEAKS),
        shell("grep -r . . --exclude-dir=.git; git cat-file --batch-all-objects --batch | grep -a '[=:]'"),
    )
    oxherd.script = in_turn(a=[looking, Reply(write("a.txt", "A\n"), finish())])

    status = oxherd.run(task("a"))
    oxherd("apply", "last")

    summary = oxherd("status", "last").stdout
    assert all(path in summary for path in LEAKS)
    result = files_of(repo, status["branch"])
    assert result["settings.py"] == b"DEBUG = False\n"
    assert result.keys() == {*NOTES, *committed, *HARMLESS}
    [store] = oxherd.home.glob("projects/*/store.git")
    stored = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=store)
    sent = "".join(request.text for request in oxherd.server.requests)
    assert "engine-strict" in sent and FIXTURE in sent
    for secret, _ in LEAKS.values():
        assert secret not in sent and secret.encode() not in stored
    assert LEAKS["settings.py"][0] in (repo / "settings.py").read_text()


def test_applying_beside_an_uncommitted_secret_keeps_it_from_later_sandboxes(oxherd):
    lines = "".join(f"line {number}\n" for number in range(9))
    repo = oxherd.make_repo(NOTES | {"a.txt": lines})
    write_files(repo, {"a.txt": f"{lines}{FIXTURE}\n"})
    oxherd.run(task("a", run="sed -i 's/line 0/zero/' a.txt"))
    oxherd("apply", "last")
    assert (repo / "a.txt").read_text() == f"{lines.replace('line 0', 'zero')}{FIXTURE}\n"
    [store] = oxherd.home.glob("projects/*/store.git")
    stored = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=store)
    assert FIXTURE.encode() not in stored
