"""Handing an order to the deployer, and putting its outcome into the form that commands print."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agents.deployer.deployer import Deployer
from agents.deployer.ledger import Ledger, Release
from agents.deployer.orders import Order, Outcome
from agents.guard.secrets import Redactor
from core.codec import Json
from core.steps import ToolRan
from supervisor.deploy.targets import Chosen
from supervisor.home import Home
from supervisor.journal.writer import Journal
from supervisor.releases.preview import start_preview, stop_preview
from supervisor.releases.records import LEDGER, target_folder
from supervisor.views.releases import link

Progress = Callable[[str], None]


@dataclass
class Dispatcher:
    home: Home
    chosen: Chosen
    actor: str
    progress: Progress
    journal: Journal | None = None  # of the run whose transcript gets the steps
    redactor: Redactor | None = None
    production: bool = False

    def __post_init__(self) -> None:
        self.home.make_private()
        self._folder = target_folder(self.home, self.chosen.target.place).absolute()
        self._url = self.chosen.target.url

    def ledger(self) -> Ledger:
        return Ledger.read(self._folder / LEDGER)

    def record(self, step: ToolRan) -> None:
        if self.journal:
            self.journal.record(step, "deployer")
        said = f"exit {step.exit_code} in {step.seconds:.1f} s" if step.tool == "build" else step.result
        self.progress(f"{step.tool}: {said}")

    async def send(
        self, release: Release | None = None, files: Path | None = None, version: str = ""
    ) -> Outcome:
        name, target = self.chosen
        preview = None if target.url else start_preview(self._folder, Path(target.place))
        self._url = target.url or preview
        order = Order(
            name=name,
            target=target,
            ledger=self._folder / LEDGER,
            actor=self.actor,
            preview=preview,
            production=self.production,
            release=release,
            files=files and files.absolute(),
            version=version,
        )
        keys = (os.environ.get(variable, "").strip() for variable in target.variables)
        redactor = self.redactor or Redactor(keys, [], lambda _: False)
        outcome = await Deployer(os.environ, redactor.redact, self.record, self.progress)(order)
        if preview and outcome.status != "busy" and not self.ledger().live:
            stop_preview(self._folder)
        return outcome

    def conclude(self, outcome: Outcome) -> Json:
        name, target = self.chosen
        live = self.ledger().live
        failed = outcome.status in ("failed", "refused")
        if self.journal and outcome.reason:
            self.journal.record(
                ToolRan("stop", {"status": outcome.status}, outcome.reason, ok=False), "deployer"
            )
        return {
            "status": outcome.status,
            "target": name,
            "version": outcome.version,
            "live": live,
            "url": link(target.kind, self._url) if live else None,
            "preview": not target.url,
            "reason": outcome.reason,
        } | ({"error": outcome.reason} if failed else {})
