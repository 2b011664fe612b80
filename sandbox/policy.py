"""The `[sandbox]` table of the user's configuration. A repository can set none of it."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import psutil
from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, model_validator

MIB = 1024**2


def _absolute(path: Path) -> Path:
    expanded = os.path.expanduser(path)
    if not os.path.isabs(expanded) or "\0" in expanded:
        raise ValueError("give an absolute path, or one that starts with ~/")
    return Path(os.path.normpath(expanded))


def _mirror(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give a URL that starts with https:// or http://")
    if parts.username is not None:
        raise ValueError("setup never gets credentials, so leave the user and password out")
    return url


def _with_unit(size: object) -> object:
    if isinstance(size, bool) or (isinstance(size, int | float) and not MIB <= size < 2**60):
        raise ValueError('give a size with its unit, such as "2GiB"')
    return size


def _usable_cpus() -> int:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1


def _default_memory(settings: dict[str, Any]) -> ByteSize:
    """A cluster reserves it for each command, so there it stays small."""
    if settings.get("backend") == "ray":
        return ByteSize(2048 * MIB)
    return ByteSize(max(2048, psutil.virtual_memory().total // MIB // 2) * MIB)


def _default_cpus(settings: dict[str, Any]) -> float:
    return 2 if settings.get("backend") == "ray" else _usable_cpus()


Size = Annotated[ByteSize, BeforeValidator(_with_unit), Field(ge=MIB, lt=2**60)]
Seconds = Annotated[float, Field(gt=0, le=10**7, strict=True)]
Port = Annotated[int, Field(ge=1024, le=65535, strict=True)]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Name = Annotated[str, Field(pattern=r"^[^\x00\s]+$")]
Variables = dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Text]


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    backend: Literal["auto", "bubblewrap", "docker", "ray", "none"] = "auto"
    address: Name | None = None  # of the Ray cluster, or of the Docker engine
    node_backend: Literal["bubblewrap", "docker"] = "bubblewrap"  # what isolates commands on a Ray node

    timeout: Seconds = 300
    commands: Annotated[int, Field(ge=1, le=100_000, strict=True)] | None = None  # None: one for each CPU
    memory: Size = Field(default_factory=_default_memory)
    cpus: Annotated[float, Field(ge=0.01, le=4096, strict=True)] = Field(default_factory=_default_cpus)
    processes: Annotated[int, Field(ge=8, le=4_000_000, strict=True)] = 2048
    tmp_size: Size = ByteSize(2048 * MIB)
    capture_size: Size = ByteSize(256 * MIB)  # of the files that one command may change
    cache_size: Size = ByteSize(4096 * MIB)  # of one project's build caches

    image: Name | None = None  # None: build the bundled definition on `base_image`
    base_image: Name = "debian:trixie-slim"
    mounts: tuple[Annotated[Path, AfterValidator(_absolute)], ...] = ()  # read-only, at their own paths
    env: Variables = Field(default_factory=dict)
    network: Annotated[bool, Field(strict=True)] = False
    ports: tuple[Port, ...] = ()  # of this machine's loopback

    mirrors: tuple[Annotated[Name, AfterValidator(_mirror)], ...] = ()  # all that installs can reach
    setup_timeout: Seconds = 1800

    @model_validator(mode="after")
    def _ports_are_here(self) -> "Policy":
        if self.ports and self.backend == "ray":
            raise ValueError(
                "a cluster's nodes cannot reach this machine's `ports`; use [[services]] instead"
            )
        return self

    @property
    def concurrency(self) -> int:
        """Commands that share a server must not meet in its data."""
        return 1 if self.ports else self.commands or _usable_cpus()
