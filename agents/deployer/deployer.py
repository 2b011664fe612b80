"""Runs an order in a process whose environment holds one target's credentials, and no others."""

import asyncio
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from agents.deployer.orders import Order, Outcome
from agents.deployer.settings import DirectoryTarget, KodoTarget
from core.errors import UsageError
from core.steps import ToolRan

# What Python needs in order to start, and to trust a private certificate authority.
_MACHINERY = ("LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")
_PACKAGES = Path(__file__).parents[2]


def credentials_of(target: DirectoryTarget | KodoTarget, environ: Mapping[str, str]) -> dict[str, str]:
    keys = {name: environ.get(name, "").strip() for name in target.variables}
    unusable = [name for name, key in keys.items() if not (key and key.isascii() and key.isprintable())]
    if unusable:
        raise UsageError(f"Set {' and '.join(unusable)} to the keys for {target.place}.")
    return keys


@dataclass(frozen=True)
class Deployer:
    environ: Mapping[str, str]
    redact: Callable[[str], str]
    record: Callable[[ToolRan], None]
    progress: Callable[[str], None]

    async def __call__(self, order: Order) -> Outcome:
        env = {name: self.environ[name] for name in _MACHINERY if name in self.environ}
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-X", "utf8", "-m", "agents.deployer.worker"),
            cwd=_PACKAGES,
            env=env | credentials_of(order.target, self.environ),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            limit=2**24,
            start_new_session=True,
        )
        assert process.stdin and process.stdout and process.stderr
        complaints = asyncio.create_task(process.stderr.read())
        try:
            process.stdin.write(order.model_dump_json().encode() + b"\n")
            outcome = await self._follow(process.stdout)
        finally:
            process.stdin.close()
            await process.wait()
        said = self.redact((await complaints).decode(errors="replace"))[-2000:]
        died = (
            f"The deployer stopped with exit {process.returncode}. Give the command again to go on.\n{said}"
        )
        return outcome or Outcome(
            "failed", order.release.version if order.release else None, reason=died.strip()
        )

    async def _follow(self, lines: asyncio.StreamReader) -> Outcome | None:
        async for line in lines:
            if not line.endswith(b"\n"):
                break
            kind, content = json.loads(line)
            if kind == "Outcome":
                return replace(Outcome(**content), reason=self.redact(content["reason"]))
            if kind == "ToolRan":
                self.record(replace(ToolRan(**content), result=self.redact(content["result"])))
            else:
                self.progress(self.redact(content))
        return None
