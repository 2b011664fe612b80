"""Lays out tests/fixtures/released_home. It imports nothing of the product, whose formats may move on."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pygit2
from pygit2.enums import ObjectType

from tests.support.repos import git, write_files

FIXTURE = Path(__file__).parents[1] / "fixtures" / "released_home"
NAMES = json.loads((FIXTURE / "names.json").read_text())


def restore(oxherd, receiver):
    """`receiver` is the address that the tenant's webhook points at."""
    site = oxherd.home / "deploy" / "site"
    places = {
        "@FOLDER@": str(oxherd.folder),
        "@MODEL@": oxherd.server.url,
        "@RECEIVER@": receiver,
        "@TARGET@": _short_hash(site),
    }

    def read(name):
        text = (FIXTURE / name).read_text()
        for placeholder, value in places.items():
            text = text.replace(placeholder, value)
        return text

    with closing(sqlite3.connect(oxherd.home / "journal.db")) as journal:
        journal.executescript(read("journal.sql"))
    write_files(oxherd.folder, json.loads(read("files.json")))
    [release] = (site / "releases").iterdir()
    (site / "current").symlink_to(release.relative_to(site))

    objects, repositories = json.loads(read("objects.json")), json.loads(read("repositories.json"))
    for name in ("repo", "billing"):
        checkout = oxherd.folder / name
        store = oxherd.home / "projects" / _short_hash(checkout) / "store.git"
        _fill(pygit2.init_repository(checkout, initial_head="main"), repositories[name], objects)
        _fill(pygit2.init_repository(store, bare=True), repositories[f"{name} store"], objects)
        git(checkout, "reset", "-q", "--hard")


def _short_hash(path):
    return hashlib.sha256(bytes(path)).hexdigest()[:12]


def _fill(repository, contents, objects):
    for name in contents["objects"]:
        [(kind, body)] = objects[name].items()
        raw = b"".join(map(_tree_entry, body)) if kind == "tree" else body.encode()
        assert str(repository.odb.write(ObjectType[kind.upper()], raw)) == name
    for name, target in contents["refs"].items():
        repository.references.create(name, target)


def _tree_entry(line):
    mode, target, name = line.split(" ", 2)
    return f"{mode} {name}\0".encode() + bytes.fromhex(target)
