"""One deploy or rollback. Each step first looks at what is there, so a killed one goes on where it stopped."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from agents.deployer import health
from agents.deployer.ledger import Ledger, Move, Release, Switch
from agents.deployer.orders import Failed, Order, Outcome
from agents.deployer.site import (
    MANIFEST,
    Files,
    artifact_hash,
    file_for,
    listing_hash,
    manifest,
    read_files,
    sha256,
)
from agents.deployer.storage import Storage, open_storage
from core.errors import UsageError
from core.steps import ToolRan

Report = Callable[[ToolRan | str], None]  # a finished step, or a line of progress
_UPLOADS = 8


def carry_out(order: Order, report: Report) -> Outcome:
    try:
        outcome = _in_turn(order, report)
    except UsageError as error:
        outcome = Outcome("refused", reason=str(error))
    except (Failed, OSError) as error:
        outcome = Outcome("failed", reason=str(error))
    version = order.release.version if order.release else outcome.version
    return replace(outcome, version=version, live=Ledger.read(order.ledger).live)


def _in_turn(order: Order, report: Report) -> Outcome:
    storage, files = open_storage(order.target, order.ledger.parent), _verified_files(order)
    storage.admit(files)
    deadline, pause = time.monotonic() + order.busy_seconds, 0.1
    while True:
        with storage.claim() as claimed:
            if claimed:
                return Rollout(order, storage, report).run(files)
        if time.monotonic() >= deadline:
            return Outcome("busy", reason=f"Another deploy to {order.name} is still under way.")
        report(f"waiting for another deploy to {order.name}")
        pause = min(2 * pause, 3)
        time.sleep(pause)


def _verified_files(order: Order) -> Files:
    """They are read once, so the bytes that are hashed are the bytes that are sent."""
    release, folder = order.release, order.files
    if not release or not folder:
        return {}
    files = read_files(folder)
    if artifact_hash(files) != release.artifact_hash:
        raise Failed(f"The files in {folder} no longer have the hash {release.artifact_hash}.")
    return {**files, MANIFEST: manifest(release.version, release.artifact_hash, files)}


class Rollout:
    def __init__(self, order: Order, storage: Storage, report: Report) -> None:
        self._order, self._storage, self._report = order, storage, report
        self._url = order.target.url or order.preview or ""
        self._ledger = Ledger.read(order.ledger)

    def run(self, files: Files) -> Outcome:
        order, ledger = self._order, self._ledger
        if ledger.releases and ledger.production != order.production:
            role = "production" if ledger.production else f"the test target {ledger.name}"
            raise UsageError(
                f"{order.target.place} is {role}. Test and production each need their own place."
            )
        ledger.name, ledger.kind, ledger.url = order.name, order.target.kind, order.target.url
        ledger.production = order.production
        ledger.live = self._storage.live()
        wanted = order.release.version if order.release else order.version
        switch = ledger.switch
        if switch and switch.failure:
            outcome = self._retreat(switch, resumed=True)
            # A rollback wants no more than that retreat, unless it is the one that failed.
            wanted = wanted or (switch.fallback if not switch.rollback else None) or switch.version
            if wanted == switch.version:
                return outcome
        if order.release:
            release = replace(order.release, created=time.time(), actor=order.actor)
            release = ledger.releases.setdefault(release.version, release)
            release.health_path, release.health_text = order.release.health_path, order.release.health_text
            if release.state == "failed":
                release.state, release.reason = "unfinished", ""
            self._upload(release, files)
        else:
            release = self._earlier_release(wanted)
        self._check(release)
        return self._go_live(release)

    def _earlier_release(self, wanted: str) -> Release:
        ledger = self._ledger
        whole = {version: release for version, release in ledger.releases.items() if release.stored_hash}
        if wanted:
            found = [version for version in whole if version.startswith(wanted)]
            if len(found) != 1:
                known = ", ".join(found or whole) or "none"
                raise UsageError(
                    f"{wanted!r} does not name one release of {ledger.name}. There are: {known}."
                )
            return whole[found[0]]
        switch = ledger.switch
        if switch and switch.rollback:
            previous: str | None = switch.version
        elif switch and switch.version == ledger.live != switch.fallback:
            previous = switch.fallback
        else:
            previous = whole[ledger.live].previous if ledger.live in whole else None
        if previous not in whole:
            raise UsageError(f"{ledger.name} has no earlier release to go back to. See: oxherd releases")
        return whole[previous]

    def _upload(self, release: Release, files: Files) -> None:
        storage, version = self._storage, release.version
        self._save()
        stored = storage.listing(version)
        missing = [name for name in files if name not in stored]
        if missing:
            with self._step("upload", version) as say:
                self._put_all(version, {name: files[name] for name in missing if name != MANIFEST})
                if MANIFEST in missing:
                    storage.put(version, MANIFEST, files[MANIFEST])
                say(
                    f"{len(missing):,} of {len(files):,} files, {sum(len(files[n]) for n in missing):,} bytes"
                )
        release.stored_hash = listing_hash({name: storage.fingerprint(files[name]) for name in files})
        page = files.get(file_for(release.health_path))
        release.page_hash = "" if page is None else sha256(page)

    def _put_all(self, version: str, files: Files) -> None:
        told = time.monotonic()
        with ThreadPoolExecutor(_UPLOADS) as pool:
            puts = pool.map(partial(self._storage.put, version), files, files.values())
            for count, _ in enumerate(puts, 1):
                if time.monotonic() > told + 1:
                    self._report(f"upload: {count:,} of {len(files):,} files")
                    told = time.monotonic()

    def _check(self, release: Release) -> None:
        try:
            with self._step("check", release.version) as say:
                if listing_hash(self._storage.listing(release.version)) != release.stored_hash:
                    raise Failed(f"The target's releases/{release.version}/ differs from what was built.")
                say("every stored file has the hash that was built")
                if self._order.target.kind == "kodo":
                    sight = health.settle(
                        partial(health.look_at_release, self._url, release), 0, self._report
                    )
                    if sight.verdict != "healthy":
                        raise Failed(f"It failed its health check, so it was not switched to: {sight.text}.")
                    say(sight.text)
        except Failed as error:
            if release.state == "unfinished" and release.version != self._ledger.live:
                release.state, release.reason = "failed", str(error)
                self._save()
            raise

    def _go_live(self, release: Release) -> Outcome:
        ledger, version = self._ledger, release.version
        switch, resumed = self._intend(version), ledger.live == version
        if not resumed:
            with self._step("switch", version) as say:
                self._storage.switch(version)
                ledger.live, switch.refreshed = version, False
                self._save()
                say(f"{ledger.name} points to {version}")
        self._refresh(switch, resumed)
        began = time.monotonic()
        sight = health.settle(
            partial(self._look, release),
            self._order.target.wait_seconds,
            lambda t: self._report(f"health: {t}"),
        )
        healthy, seconds = sight.verdict == "healthy", time.monotonic() - began
        self._report(ToolRan("health", {"version": version}, sight.text, ok=healthy, seconds=seconds))
        if not healthy and sight.verdict != "cached":
            switch.failure = f"The health check failed: {sight.text}."
            self._save()
            return self._retreat(switch, resumed=False)
        if switch.fallback != version:
            if release.state != "propagating":
                ledger.moves.append(
                    Move(time.time(), self._order.actor, version, switch.fallback, switch.rollback)
                )
            left = ledger.releases.get(switch.fallback or "")
            if left:
                left.state = "rolled_back" if switch.rollback else "replaced"
            if not switch.rollback:
                release.previous = switch.fallback
        release.state, release.reason = "live" if healthy else "propagating", ""
        ledger.switch = None if healthy else switch
        self._save()
        if healthy:
            return Outcome("live", version, evidence=sight.text)
        return Outcome("propagating", version, reason=f"A cache is still behind: {sight.text}.")

    def _intend(self, version: str) -> Switch:
        ledger, rollback = self._ledger, not self._order.release
        earlier, fallback = ledger.switch, ledger.live
        if earlier and earlier.version == version == ledger.live:
            return earlier
        if earlier and earlier.version == ledger.live:
            overtaken = ledger.releases[earlier.version]
            if overtaken.state != "propagating" and earlier.fallback != earlier.version:
                # Its health was never seen, so it is nothing to fall back on.
                overtaken.state = "rolled_back" if rollback else "unfinished"
                fallback = earlier.fallback
        ledger.switch = Switch(version, fallback, rollback, refreshed=ledger.live == version)
        self._save()
        return ledger.switch

    def _retreat(self, switch: Switch, *, resumed: bool) -> Outcome:
        ledger = self._ledger
        if switch.fallback == switch.version:
            result = "It was live already, and has been left so."
        else:
            result = (
                f"Rolled back to {switch.fallback}." if switch.fallback else "Rolled back: nothing is live."
            )
            if ledger.live != switch.fallback:
                switch.refreshed = False
                self._save()
                with self._step("switch back", switch.fallback) as say:
                    self._storage.switch(switch.fallback)
                    ledger.live = switch.fallback
                    say(result)
            self._refresh(switch, resumed)
            failed = ledger.releases[switch.version]
            failed.state, failed.reason = "failed", switch.failure
            restored = ledger.releases.get(switch.fallback or "")
            if restored:
                restored.state = "live"
        ledger.switch = None
        self._save()
        return Outcome("failed", switch.version, reason=f"{switch.failure} {result}")

    def _refresh(self, switch: Switch, resumed: bool) -> None:
        """A refresh that fails only makes the wait longer."""
        live, refresh = self._ledger.live, self._storage.refresh
        if switch.refreshed or not refresh:
            return
        # The process may have died between asking and noting that it had.
        if not resumed or health.look_at_entry(self._url, live, going_back=True).verdict != "healthy":
            with suppress(Failed), self._step("refresh", live) as say:
                say(refresh())
                switch.refreshed = True
                self._save()

    def _look(self, release: Release) -> health.Sight:
        if self._order.target.kind == "kodo":
            return health.look_at_entry(self._url, release.version, going_back=not self._order.release)
        return health.look_at_site(self._url, release, {r.page_hash for r in self._ledger.releases.values()})

    def _save(self) -> None:
        self._ledger.write(self._order.ledger)

    @contextmanager
    def _step(self, tool: str, version: str | None) -> Iterator[Callable[[str], None]]:
        began, arguments = time.monotonic(), {"version": version}
        said: list[str] = []
        try:
            yield said.append
        except (Failed, OSError) as error:
            self._report(ToolRan(tool, arguments, str(error), ok=False, seconds=time.monotonic() - began))
            raise
        self._report(ToolRan(tool, arguments, "; ".join(said), seconds=time.monotonic() - began))
