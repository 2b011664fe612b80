"""Building a run's verified commit in the sandbox, once, and keeping the result."""

import asyncio
import shlex
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agents.deployer.ledger import Ledger, Release, write_whole
from agents.deployer.orders import Failed
from agents.deployer.settings import DeploySettings, Health
from agents.deployer.site import MANIFEST, MAX_BYTES, Files, artifact_hash, listing_hash, read_files
from agents.guard.secrets import Redactor
from core.steps import ToolRan
from sandbox.api import EXCHANGE_VARIABLE, Command, Outcome, Project
from sandbox.backends import open_sandbox
from sandbox.policy import Policy
from supervisor.deploy.artifacts import TOO_LARGE, refuse_secrets, unpack
from supervisor.home import Home
from supervisor.journal.state import Run
from supervisor.releases.records import FILES, builds

_ARCHIVE_BYTES = MAX_BYTES + 50 * 10**6  # room for tar's headers, within what the exchange folder returns
_SHOWN_OUTPUT = 4000
# One command, because a workspace keeps only its tree from one command to the next.
_SCRIPT = """\
(eval {build}) || exit
root=$(pwd -P); out=${exchange}
cd {artifacts} 2>/dev/null || {{ echo missing >"$out/packed"; exit 1; }}
case "$(pwd -P)/" in "$root"/*) ;; *) echo outside >"$out/packed"; exit 1;; esac
{{ COPYFILE_DISABLE=1 tar -cf - . && echo ok >"$out/packed"; }} | head -c {most} >"$out/site.tar"
"""


@dataclass(frozen=True)
class Builder:
    home: Home
    run: Run
    settings: DeploySettings
    policy: Policy
    project: Project
    redactor: Redactor
    record: Callable[[ToolRan], None]
    progress: Callable[[str], None]

    async def release(self, tree: str, ledger: Ledger) -> Release:
        """An earlier build of the same tree is used again, unless it is damaged or failed on this target."""
        key = listing_hash({"tree": tree, "settings": self.settings.model_dump_json()})
        pointer = builds(self.home) / f".{self.run.id}-{key[:16]}"
        if pointer.exists():
            version = pointer.read_text()
            files, earlier = read_files(builds(self.home) / version / FILES), ledger.releases.get(version)
            kept = self._release_of(files)
            has_failed = earlier is not None and earlier.state == "failed"
            if kept.version == version and not has_failed:
                self._screen(files)
                self.progress(f"build: {version} is built already")
                return kept
        files = await self._build(tree)
        self._screen(files)
        release = self._release_of(files)
        self._keep(release, files)
        write_whole(pointer, release.version.encode())
        return release

    async def _build(self, tree: str) -> dict[str, bytes]:
        settings, redact = self.settings, self.redactor.redact
        self.progress(redact(f"building: {settings.build or settings.artifacts}"))
        outcome = await self._run(tree)
        output = redact(outcome.stdout + outcome.stderr)
        arguments = {"command": redact(settings.build or ""), "commit": self.run.delivered}
        code, seconds, node = outcome.exit_code, outcome.seconds, outcome.node
        self.record(
            ToolRan("build", arguments, output, ok=not code, exit_code=code, seconds=seconds, node=node)
        )
        archive, packed = outcome.outputs.get("site.tar"), outcome.outputs.get("packed", b"").strip()
        if packed == b"missing":
            raise Failed(f"The build left no folder {settings.artifacts}. Check [deploy] artifacts.")
        if packed == b"outside":
            raise Failed(f"{settings.artifacts} is a link that points outside the repository.")
        if code:
            raise Failed(f"The build failed with exit {code}.\n{output[-_SHOWN_OUTPUT:]}".strip())
        if archive and len(archive) >= _ARCHIVE_BYTES:
            raise Failed(TOO_LARGE)
        if packed != b"ok" or not archive:
            raise Failed(f"tar could not pack {settings.artifacts}.\n{output[-_SHOWN_OUTPUT:]}".strip())
        return await asyncio.to_thread(unpack, archive)

    async def _run(self, tree: str) -> Outcome:
        script = _SCRIPT.format(
            build=shlex.quote(self.settings.build or ":"),
            artifacts=shlex.quote(f"./{self.settings.artifacts}"),
            exchange=EXCHANGE_VARIABLE,
            most=_ARCHIVE_BYTES,
        )
        sandbox = await open_sandbox(self.policy, self.project, self.progress)
        session = sandbox.session()
        try:
            return await session.run(tree, Command(script))
        finally:
            await session.close()
            await sandbox.close()

    def _screen(self, files: Files) -> None:
        refuse_secrets(files, self.settings, self.project.denied, self.redactor)

    def _release_of(self, files: Files) -> Release:
        run, digest = self.run, artifact_hash(files)
        health = self.settings.health or Health(
            path="/index.html" if "index.html" in files else f"/{MANIFEST}"
        )
        return Release(f"{run.id}-{digest[:8]}", run.id, run.tenant, digest, health.path, health.contains)

    def _keep(self, release: Release, files: Files) -> None:
        folder = self.home.folder("deploy", "builds", release.version)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            for name, content in files.items():
                path = Path(scratch, FILES, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            shutil.rmtree(folder / FILES, ignore_errors=True)
            Path(scratch, FILES).rename(folder / FILES)
