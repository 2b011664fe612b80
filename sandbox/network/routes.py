"""Opens the relay for a command, and gives it the certificates that the user's own tools trust."""

import json
import os
import shlex
import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from core.new_file import create_file
from sandbox.api import Project
from sandbox.layout import GATE, Additions, Mount
from sandbox.network import relay
from sandbox.network.registries import registry_variables, suggested_mirrors
from sandbox.policy import Policy
from sandbox.runner import Runner
from sandbox.workspace import disk

_RELAY = "/oxherd/relay"
_PROXY_URL = f"http://127.0.0.1:{relay.PORT}"
_PROXY = {
    **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), _PROXY_URL),
    # Yarn 2 and later would ask for a tunnel for http too, which the gate refuses. Without, it reaches loopback.
    "YARN_HTTPS_PROXY": _PROXY_URL,
    "JAVA_TOOL_OPTIONS": " ".join(
        f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={relay.PORT}" for scheme in ("http", "https")
    ),
}
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)


@asynccontextmanager
async def to_mirrors(policy: Policy, project: Project, runner: Runner) -> AsyncIterator[Additions]:
    registries = Additions(env=registry_variables(project.checkout, policy.mirrors, os.environ))
    if policy.network or not runner.isolates:
        yield registries + certificates(runner)
    elif not policy.mirrors:
        yield registries
    else:
        async with _relay(project, runner, policy.mirrors, ()) as way:
            yield way + Additions(env=_PROXY) + registries + certificates(runner)


@asynccontextmanager
async def to_ports(policy: Policy, project: Project, runner: Runner) -> AsyncIterator[Additions]:
    if policy.ports and runner.has_own_loopback:
        async with _relay(project, runner, (), policy.ports) as way:
            yield way
    else:
        yield Additions()


def certificates(runner: Runner) -> Additions:
    mounts, env = [], {}
    for name in _CERTIFICATES:
        source = os.environ.get(name, "")
        if os.path.isabs(source) and os.path.exists(source):
            mounts.append(Mount(os.path.realpath(source), f"/oxherd/certificates/{name}"))
            env[name] = runner.path_inside(Path(source), mounts[-1].target)
    return Additions(mounts, env)


def reaches_packages(policy: Policy, runner: Runner) -> bool:
    return bool(policy.mirrors or policy.network or not runner.isolates)


def describe_reach(policy: Policy, project: Project, manifests: Iterable[str]) -> str:
    """What a command that needs packages can reach, with the lines that would let it reach more."""
    if policy.network or policy.backend == "none":
        return ""
    if policy.mirrors:
        return f"It can reach only {', '.join(policy.mirrors)} (`mirrors` under [sandbox] in config.toml)."
    lines = (
        suggested_mirrors(project.checkout, manifests, os.environ) or '  [sandbox]\n  mirrors = ["https://…"]'
    )
    return (
        f"It has no network. To let it fetch packages, the user must list mirrors in config.toml:\n{lines}\n"
    )


@asynccontextmanager
async def _relay(
    project: Project, runner: Runner, mirrors: Sequence[str], ports: Sequence[int]
) -> AsyncIterator[Additions]:
    project.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="gate-", dir=project.scratch) as name:
        folder = Path(name, "relay")
        disk.make_folder(folder)
        create_file(folder / "relay.py", Path(relay.__file__).read_bytes())
        create_file(folder / "routes.json", json.dumps({"mirrors": mirrors, "ports": ports}).encode())
        async with runner.gate(folder) as gate:
            bridge = f"{shlex.quote(gate.python)} -IS {_RELAY}/relay.py bridge {GATE} {_RELAY}"
            yield Additions(
                [*gate.mounts, Mount(str(folder), _RELAY)], opening=f"{bridge} >/dev/null || exit\n"
            )
