"""A release's files, their hash and their manifest."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

MANIFEST = "oxherd-release.json"
MAX_BYTES = 200 * 10**6
MAX_FILES = 20_000
Files = Mapping[str, bytes]


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def listing_hash(listing: Mapping[str, str]) -> str:
    return sha256(json.dumps(listing, sort_keys=True).encode())


def artifact_hash(files: Files) -> str:
    return listing_hash({name: sha256(content) for name, content in files.items()})


def read_files(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def manifest(version: str, artifact_hash: str, files: Files) -> bytes:
    """It is public, so it does not name the files."""
    size = sum(map(len, files.values()))
    fields = {"version": version, "artifact_hash": artifact_hash, "files": len(files), "bytes": size}
    return json.dumps(fields).encode() + b"\n"


def file_for(path: str) -> str:
    """The file that a web server answers a request for `path` with."""
    name = unquote(urlsplit(path).path)
    return (f"{name}index.html" if name.endswith("/") else name).removeprefix("/")
