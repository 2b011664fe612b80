"""A release request: what a person needs in order to decide on production."""

import time
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError, model_validator

from agents.deployer.ledger import Release, write_whole
from agents.deployer.settings import Health
from core.errors import UsageError
from core.problems import explain
from core.validation import Strict
from supervisor.home import Home
from supervisor.journal.writer import Journal
from supervisor.releases.records import REQUEST, builds
from supervisor.views.evidence import evidence
from supervisor.views.releases import releases_json


class Request(Strict):
    version: str
    run: Annotated[str, Field(pattern=r"^\w+$")]
    artifact_hash: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    tenant: str
    created: float
    commit: str
    summary: str
    changed: list[str]
    evidence: list[str]
    unchecked: list[str]
    health: Health

    @model_validator(mode="after")
    def _is_named_after_its_bytes(self) -> Self:
        if self.version != f"{self.run}-{self.artifact_hash[:8]}":
            raise ValueError("its version does not go with its run and artifact hash")
        return self

    def release(self) -> Release:
        return Release(
            self.version, self.run, self.tenant, self.artifact_hash, self.health.path, self.health.contains
        )


def write_request(journal: Journal, release: Release, seen: str) -> Path:
    """`seen` is what the health check saw on the test target."""
    run, proof = journal.run, evidence(journal.reader, journal.state)
    path = builds(journal.home) / release.version / REQUEST
    checks = [f"{check.check}: {check.before} before, {check.after} after" for check in proof.checks]
    request = Request(
        version=release.version,
        run=run.id,
        artifact_hash=release.artifact_hash,
        tenant=run.tenant,
        created=time.time(),
        commit=run.delivered or "",
        summary=run.goal,
        changed=sorted(
            {name for subtask in journal.state.having("landed", "held") for name in subtask.changed}
        ),
        evidence=[*checks, seen],
        unchecked=proof.unchecked,
        health=Health(path=release.health_path, contains=release.health_text),
    )
    if not path.exists():
        write_whole(path, request.model_dump_json(indent=1).encode())
    return path


def find_request(home: Home, name: str | None) -> tuple[Request, Path]:
    """By a version or the start of one, or by the path of a copied folder. With no name, the pending one."""
    if name and "/" in name:
        folder = Path(name).expanduser().absolute()
        folder = folder.parent if folder.name == REQUEST else folder
    else:
        known = releases_json(home)["requests"]
        found = [
            r["version"]
            for r in known
            if (r["version"].startswith(name) if name else r["state"] == "pending")
        ]
        if len(found) != 1:
            which = f"{name!r} names" if name else "There are"
            listed = ", ".join(f"{request['version']} ({request['state']})" for request in known[:10])
            advice = f"Name one of: {listed}." if known else "A healthy `oxherd deploy RUN` writes one."
            raise UsageError(f"{which} {len(found)} {'' if name else 'pending '}release requests. {advice}")
        folder = builds(home).absolute() / found[0]
    try:
        return Request.model_validate_json((folder / REQUEST).read_bytes()), folder
    except OSError as error:
        raise UsageError(f"Cannot read {folder / REQUEST}: {error.strerror}.") from None
    except ValidationError as error:
        raise UsageError(f"{folder / REQUEST} is not a release request: {explain(error)}.") from None
