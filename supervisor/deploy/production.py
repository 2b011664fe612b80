"""Promoting a tested release. Only `oxherd release` imports this module or reads its configuration."""

import asyncio
from pathlib import Path

from agents.deployer.settings import KodoTarget, Target
from core.codec import Json
from core.errors import UsageError
from core.validation import Strict
from supervisor.deploy.dispatch import Dispatcher, Progress
from supervisor.deploy.requests import Request
from supervisor.deploy.targets import Chosen, require_usable
from supervisor.home import Home
from supervisor.releases.records import FILES
from supervisor.toml_files import read_toml

CONFIRM_CHARS = 12


class ProductionConfig(Strict):
    production: Target


def production_target(path: Path) -> Chosen:
    target = read_toml(path, ProductionConfig).production
    if isinstance(target, KodoTarget) and target.production_bucket:
        raise UsageError(f"{path}: `production_bucket` belongs in the test target's table.")
    if not target.url:
        raise UsageError(f"{path}: production.url is required, because health is checked through it.")
    return require_usable(Chosen("production", target))


def confirms(request: Request, typed: str) -> bool:
    return len(typed) >= CONFIRM_CHARS and request.artifact_hash.startswith(typed)


def promote(
    home: Home, chosen: Chosen, request: Request, folder: Path, actor: str, progress: Progress
) -> Json:
    sender = Dispatcher(home, chosen, actor, progress, production=True)
    outcome = asyncio.run(sender.send(request.release(), folder / FILES))
    return sender.conclude(outcome) | {"run": request.run, "artifact_hash": request.artifact_hash}


def roll_back(home: Home, chosen: Chosen, version: str, actor: str, progress: Progress) -> Json:
    sender = Dispatcher(home, chosen, actor, progress, production=True)
    return sender.conclude(asyncio.run(sender.send(version=version)))
