"""Ways to look at a checkout, and to make trees without one."""

import os
import re
import stat
import subprocess

from core.trees import REGULAR, Entry
from tests.support.repos import git

PATIENT = {"patience": 20, "retries": 20}


def fingerprint(*folders):
    """Every file's mode, bytes and time, apart from git's objects and the result branches."""
    found = {}
    for path in (path for folder in folders for path in folder.rglob("*")):
        status = path.lstat()
        if not (stat.S_ISDIR(status.st_mode) or "/objects/" in str(path) or "/heads/oxherd/" in str(path)):
            content = os.readlink(path) if path.is_symlink() else path.read_bytes()
            found[str(path)] = (status.st_mode, status.st_mtime_ns, content)
    return found


def files_of(repo, revision):
    def output(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=repo)

    rows = (
        re.split(b"[ \t]", row, maxsplit=3) for row in output("ls-tree", "-rz", revision).split(b"\0") if row
    )
    return {
        os.fsdecode(name): output("cat-file", "blob", oid) for _, kind, oid, name in rows if kind == b"blob"
    }


def tool_results(request):
    """What each of the model's calls so far gave, as the model was told it."""
    return [message["content"] for message in request.messages if message["role"] == "tool"]


def tree_with(store, files, onto=None):
    def entry(content):
        return Entry(store.store(content if isinstance(content, bytes) else content.encode()), REGULAR)

    onto = onto or str(store.repo.TreeBuilder().write())
    return store.edit(
        onto, {path: None if content is None else entry(content) for path, content in files.items()}
    )


def texts_of(store, tree):
    return {path: store.blob(entry.blob).decode() for path, entry in store.entries(tree).items()}


def sign_with_ssh(repo):
    """Makes the repository sign with a new key, and trust it. Returns the key's path."""
    key = repo.parent / "signing-key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    trusted = key.with_name("trusted")
    trusted.write_text(f"* {key.with_suffix('.pub').read_text()}")
    settings = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key}
    for name, value in (settings | {"gpg.ssh.allowedSignersFile": trusted}).items():
        git(repo, "config", name, str(value))
    return key
