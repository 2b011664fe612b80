"""What has been put on one target. It imports little, because views read it."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

ReleaseState = Literal["unfinished", "propagating", "live", "replaced", "rolled_back", "failed"]


@dataclass
class Release:
    version: str
    run: str
    tenant: str
    artifact_hash: str
    health_path: str
    health_text: str
    created: float = 0.0
    actor: str = ""
    state: ReleaseState = "unfinished"
    reason: str = ""  # why it failed
    previous: str | None = None  # what was live when it was deployed
    stored_hash: str = ""  # of its files as the target lists them; set once they are all there
    page_hash: str = ""  # of the page that the health check asks for


@dataclass
class Switch:
    """The intent to move the pointer. It is written first, and stays until the result is known."""

    version: str
    fallback: str | None
    rollback: bool
    refreshed: bool = False
    failure: str = ""  # set when the pointer is on its way back to `fallback`


@dataclass(frozen=True)
class Move:
    """A person made a release the live one."""

    at: float
    actor: str
    version: str
    replaced: str | None
    rollback: bool


@dataclass
class Ledger:
    name: str = ""
    kind: str = ""
    url: str | None = None  # None: a preview serves it
    production: bool = False
    live: str | None = None
    switch: Switch | None = None
    releases: dict[str, Release] = field(default_factory=dict)
    moves: list[Move] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.exists():
            return cls()
        stored = json.loads(path.read_bytes())
        stored["switch"] = stored["switch"] and Switch(**stored["switch"])
        stored["releases"] = {version: Release(**fields) for version, fields in stored["releases"].items()}
        stored["moves"] = [Move(**fields) for fields in stored.get("moves", [])]
        return cls(**stored)

    def write(self, path: Path) -> None:
        write_whole(path, json.dumps(asdict(self), indent=1).encode())


def write_whole(path: Path, content: bytes, scratch: Path | None = None) -> None:
    """Whenever the writer dies, a reader finds the old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=scratch or path.parent, prefix=".", delete=False) as file:
        file.write(content)
        file.flush()
        os.fchmod(file.fileno(), 0o644)
        os.fsync(file.fileno())
    os.replace(file.name, path)
