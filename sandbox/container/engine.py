"""The Docker engine: reaching it, the image, and containers whose supervisor has died."""

import hashlib
import io
import os
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import docker
import psutil
from docker.errors import DockerException, ImageNotFound

from sandbox.api import SandboxUnavailable
from sandbox.policy import Policy

LABEL = "oxherd.owner"
ENGINE_ERRORS = (DockerException, OSError)  # The SDK's connection errors are OSErrors.

_DOCKERFILE = Path(__file__).parent.parent / "image" / "Dockerfile"


class Engine:
    """Every method blocks."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        address = policy.address if policy.backend != "ray" else None
        if not (address or os.environ.get("DOCKER_HOST") or "unix://").startswith(("unix://", "tcp://")):
            raise SandboxUnavailable("Docker must be on this machine, at a unix:// or tcp:// address.")
        try:
            self._client = docker.DockerClient(address) if address else docker.from_env()
            self.api = self._client.api
            self.info = self.api.info()
        except ENGINE_ERRORS as error:
            where = address or os.environ.get("DOCKER_HOST") or "its usual socket"
            raise SandboxUnavailable(
                f"The Docker engine does not answer at {where} ({error}).\n"
                "Start Docker, check that `docker info` works for this user, or set DOCKER_HOST."
            ) from error
        self.abandoned = False  # Set from another thread, it ends a build.
        self.labels = {LABEL: _owner(os.getpid())}

    @property
    def rootless(self) -> bool:
        return any("rootless" in option for option in self.info.get("SecurityOptions") or ())

    @property
    def unheld_limits(self) -> list[str]:
        needs = {"memory": "MemoryLimit", "processes": "PidsLimit", "cpus": "CpuCfsQuota"}
        return [limit for limit, feature in needs.items() if not self.info.get(feature, True)]

    @property
    def image_name(self) -> str:
        recipe = _DOCKERFILE.read_bytes() + self._policy.base_image.encode()
        return self._policy.image or f"oxherd-sandbox:{hashlib.sha256(recipe).hexdigest()[:12]}"

    def find_image(self) -> tuple[str, dict[str, str]] | None:
        """Its id and environment."""
        try:
            found = self._client.images.get(self.image_name).attrs
        except ImageNotFound:
            return None
        pairs = (line.partition("=") for line in found["Config"].get("Env") or ())
        return found["Id"], {name: value for name, _, value in pairs}

    def image(self, progress: Callable[[str], None]) -> tuple[str, dict[str, str]]:
        try:
            if not self._policy.image and not self.find_image():
                self._build(progress)
            found = self.find_image()
        except ENGINE_ERRORS as error:
            raise SandboxUnavailable(f"Docker cannot provide the image {self.image_name}: {error}") from error
        if not found:
            raise SandboxUnavailable(
                f"Docker has no image {self.image_name} (sandbox.image). Pull or build it, "
                "or remove the setting to have Oxherd build its own."
            )
        return found

    def orphans(self) -> list[str]:
        containers = self.api.containers(all=True, filters={"label": LABEL})
        return [container["Id"] for container in containers if _is_dead(container["Labels"][LABEL])]

    def remove_orphans(self) -> int:
        orphans = self.orphans()
        for container in orphans:
            self.remove(container)
        for volume in self.api.volumes(filters={"label": LABEL})["Volumes"] or ():
            if _is_dead(volume["Labels"][LABEL]):
                with suppress(*ENGINE_ERRORS):
                    self.api.remove_volume(volume["Name"])
        return len(orphans)

    def remove(self, container: str) -> None:
        with suppress(*ENGINE_ERRORS):  # It may be removing itself already.
            self.api.remove_container(container, force=True, v=True)
        with suppress(*ENGINE_ERRORS):
            self.api.wait(container, timeout=10, condition="removed")

    def _build(self, progress: Callable[[str], None]) -> None:
        base = self._policy.base_image
        progress(f"Building the sandbox image on {base}. This happens once and takes a few minutes.")
        recent: deque[str] = deque(maxlen=15)
        for event in self.api.build(
            fileobj=io.BytesIO(_DOCKERFILE.read_bytes()),
            tag=self.image_name,
            buildargs={"BASE_IMAGE": base},
            network_mode="default" if self.api.networks(names=["bridge"]) else "host",
            rm=True,
            forcerm=True,
            decode=True,
        ):
            if self.abandoned:
                return
            for line in filter(None, map(str.strip, event.get("stream", "").splitlines())):
                recent.append(line)
                if line.startswith(("Step ", "Need to get ", "Fetched ", "Successfully ")):
                    progress(f"Image: {line[:80]}")
            if "error" in event:
                raise SandboxUnavailable(
                    "\n".join([f"Building the sandbox image failed: {event['error']}", *recent])
                    + "\nSet sandbox.base_image to a Debian image that Docker can get, or sandbox.image."
                )


def _owner(pid: int) -> str:
    return f"{socket.gethostname()} {pid} {psutil.Process(pid).create_time():.0f}"


def _is_dead(owner: str) -> bool:
    """The start time tells a live owner from a later process with its id."""
    try:
        host, pid, began = owner.rsplit(" ", 2)
        if host != socket.gethostname():
            return False
        process = psutil.Process(int(pid))
        return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - float(began)) > 60
    except psutil.NoSuchProcess:
        return True
    except (psutil.AccessDenied, ValueError):
        return False
