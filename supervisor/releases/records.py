"""Where builds, ledgers and release requests are kept in Oxherd's home."""

import hashlib
import os
from pathlib import Path

from agents.deployer.ledger import Ledger
from supervisor.home import Home

LEDGER, FILES, REQUEST = "ledger.json", "files", "request.json"


def builds(home: Home) -> Path:
    """A folder for each version, with its files and, after a healthy test deploy, its request."""
    return home.data / "deploy" / "builds"


def embedded_site(home: Home, tenant: str) -> Path:
    """Each tenant has a site of its own, so that its link never serves another's."""
    if tenant:
        return home.data / "deploy" / "tenants" / tenant
    return home.data / "deploy" / "site"


def target_folder(home: Home, place: str) -> Path:
    """Named after the place, so that a target's history follows it through a rename, but not a move."""
    return home.folder("deploy", "targets", hashlib.sha256(os.fsencode(place)).hexdigest()[:12])


def ledgers(home: Home) -> list[tuple[Path, Ledger]]:
    """Each target's folder and ledger, the last used first."""
    paths = sorted(home.data.glob(f"deploy/targets/*/{LEDGER}"), key=os.path.getmtime, reverse=True)
    return [(path.parent, Ledger.read(path)) for path in paths]
