"""Targets, their releases and the requests for production, from files alone."""

import json
from pathlib import Path

from agents.deployer.ledger import Ledger
from core.codec import Json
from supervisor.home import Home
from supervisor.releases.preview import preview_url
from supervisor.releases.records import REQUEST, builds, ledgers


def releases_json(home: Home, tenant: str | None = None, run: str | None = None) -> Json:
    """Newest first. A target's `url` is None while the preview that serves it is stopped."""
    known = ledgers(home)
    targets: dict[str, Json] = {}
    for folder, ledger in known:
        target = _target(folder, ledger, tenant, run)
        if target["releases"]:
            targets.setdefault(ledger.name, target)
    stored = (json.loads(path.read_bytes()) for path in builds(home).glob(f"*/{REQUEST}"))
    requests = [
        {name: request[name] for name in ("version", "run", "artifact_hash", "summary", "created")}
        | {"state": request_state(request["version"], [ledger for _, ledger in known])}
        for request in sorted(stored, key=lambda request: -request["created"])
        if tenant in (None, request["tenant"]) and run in (None, request["run"])
    ]
    return {"targets": list(targets.values()), "requests": requests}


def request_state(version: str, known: list[Ledger]) -> str:
    states = {(each.production, each.releases[version].state) for each in known if version in each.releases}
    if states & {(True, "live"), (True, "replaced"), (True, "propagating")}:
        return "released"
    if any(state in ("rolled_back", "failed") for _, state in states):
        return "withdrawn"
    return "superseded" if (False, "replaced") in states and (False, "live") not in states else "pending"


def link(kind: str, url: str | None) -> str | None:
    """A bucket serves its entry page at `/` only if it is set up to."""
    return url and (f"{url}/index.html" if kind == "kodo" else f"{url}/")


def _target(folder: Path, ledger: Ledger, tenant: str | None, run: str | None) -> Json:
    url = ledger.url or preview_url(folder)
    visible = {r.version: r for r in ledger.releases.values() if tenant in (None, r.tenant)}
    if tenant is not None and ledger.live not in visible:
        url = None  # it would show another tenant's site
    releases = [
        {
            "version": release.version,
            "run": release.run,
            "created": release.created,
            "actor": release.actor,
            "state": release.state,
            "reason": release.reason,
            "url": link(ledger.kind, url) if release.version == ledger.live else None,
        }
        for release in sorted(visible.values(), key=lambda release: -release.created)
        if run in (None, release.run)
    ]
    return {
        "name": ledger.name,
        "kind": ledger.kind,
        "url": link(ledger.kind, url),
        "live": ledger.live if ledger.live in visible else None,
        "live_run": visible[ledger.live].run if ledger.live in visible else None,
        "production": ledger.production,
        "releases": releases,
    }
