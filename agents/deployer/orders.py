"""What the deployer is asked to do, and how it went."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agents.deployer.ledger import Release
from agents.deployer.settings import Target
from core.validation import Strict

Status = Literal["live", "propagating", "failed", "busy", "refused"]


class Order(Strict):
    """With a `release`, publish `files` as that release. Without, go back to `version` or the previous one."""

    name: str
    target: Target
    ledger: Path
    actor: str
    preview: str | None = None  # serves a target that has no `url`
    production: bool = False
    release: Release | None = None
    files: Path | None = None
    version: str = ""
    busy_seconds: float = 30


@dataclass(frozen=True)
class Outcome:
    status: Status
    version: str | None = None  # that was to go live
    live: str | None = None
    reason: str = ""
    evidence: str = ""  # what the health check saw


class Failed(Exception):
    """A step did not succeed. The message says what was seen."""
