"""Which target and which settings a deploy uses. All that can be refused early is refused here."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from agents.deployer.deployer import credentials_of
from agents.deployer.settings import DeploySettings, DirectoryTarget, KodoTarget
from core.errors import UsageError
from supervisor.config import REPOSITORY_FILE, UserConfig, repository_settings
from supervisor.home import Home
from supervisor.journal.state import Run
from supervisor.releases.records import embedded_site, ledgers

EMBEDDED = "local"
_PRODUCTION = re.compile(r"(?i)prod(uction)?")


class Chosen(NamedTuple):
    name: str
    target: DirectoryTarget | KodoTarget


def embedded_target(home: Home, tenant: str) -> Chosen:
    name = f"{EMBEDDED}:{tenant}" if tenant else EMBEDDED
    return Chosen(name, DirectoryTarget(kind="directory", path=embedded_site(home, tenant).absolute()))


def named_target(home: Home, config: UserConfig, name: str | None = None, tenant: str = "") -> Chosen:
    """For a run of `tenant`. With no name: the only target, or `test`, or else the embedded one."""
    names = [each for each in config.targets if not _PRODUCTION.fullmatch(each)]
    if name is None:
        name = _default_name(names)
    if name and _PRODUCTION.fullmatch(name):
        raise UsageError(
            "No flag deploys to production. Deploy to a test target, then see: oxherd release --help"
        )
    if name in names:
        return Chosen(name, _kept_from_production(name, config))
    embedded = embedded_target(home, tenant)
    if name in (EMBEDDED, embedded.name):
        return embedded
    cause = f"There is no target {name!r}" if name else "No target is named `test`"
    if tenant and name:
        cause += f" for runs of {tenant}"
    raise UsageError(f"{cause} in {home.config}. Give --target with one of: {', '.join([*names, EMBEDDED])}.")


def deployed_target(home: Home, config: UserConfig, name: str | None) -> Chosen:
    """For a command with no run to say whose embedded target is meant. The default is the last one used."""
    used = [ledger.name for _, ledger in ledgers(home) if ledger.name.partition(":")[0] == EMBEDDED]
    if name is None and used and named_target(home, config).name == EMBEDDED:
        name = used[0]
    tenant = name.partition(":")[2] if name and name in used else ""
    return named_target(home, config, name, tenant)


def _default_name(names: list[str]) -> str | None:
    if not names:
        return EMBEDDED
    if len(names) == 1:
        return names[0]
    return "test" if "test" in names else None


def require_usable(chosen: Chosen) -> Chosen:
    credentials_of(chosen.target, os.environ)
    if chosen.target.kind == "directory":
        path = Path(chosen.target.place)
        nearest = next(folder for folder in (path, *path.parents) if os.path.exists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise UsageError(f"Target {chosen.name}: {nearest} is not a folder that you can write to.")
    return chosen


def settings_of(run: Run) -> DeploySettings:
    frozen = run.settings.get("deploy")
    return DeploySettings.model_validate(frozen) if frozen else checkout_settings(Path(run.repo))


def checkout_settings(root: Path) -> DeploySettings:
    settings = repository_settings(root).deploy
    if not settings:
        raise UsageError(
            f"Nothing is set up to deploy. Add this to {root / REPOSITORY_FILE}:\n\n"
            '[deploy]\nbuild = "npm run build"\nartifacts = "dist"\n'
            'health = { path = "/index.html", contains = "Welcome" }'
        )
    return settings


def _kept_from_production(name: str, config: UserConfig) -> DirectoryTarget | KodoTarget:
    """A table that is called production is never deployed to, and only says what must be out of reach."""
    target = config.targets[name]
    for other in (each for called, each in config.targets.items() if _PRODUCTION.fullmatch(called)):
        if other.place == target.place:
            raise UsageError(
                f"Target {name} and production are both {target.place}. Give each its own place."
            )
        if target.kind == "kodo" and other.kind == "kodo" and not target.production_bucket:
            region = other.region if target.region else None
            target = target.model_copy(
                update={"production_bucket": other.bucket, "production_region": region}
            )
    return target
