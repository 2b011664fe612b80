"""The `[sandbox]` table of the user's configuration. A repository can set none of it."""

import os
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, ConfigDict, Field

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


Size = Annotated[ByteSize, BeforeValidator(_with_unit), Field(ge=MIB, lt=2**60)]
Seconds = Annotated[float, Field(gt=0, le=10**7, strict=True)]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Name = Annotated[str, Field(pattern=r"^[^\x00\s]+$")]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    backend: Literal["auto", "bubblewrap", "docker", "ray", "none"] = "auto"
    address: Name | None = None  # of the Ray cluster, or of the Docker engine
    node_backend: Literal["bubblewrap", "docker"] = "bubblewrap"  # what isolates commands on a Ray node

    timeout: Seconds = 300
    commands: Annotated[int, Field(ge=1, le=100_000, strict=True)] | None = None  # None: one for each CPU
    memory: Size = ByteSize(2048 * MIB)
    cpus: Annotated[float, Field(ge=0.01, le=4096, strict=True)] = 2
    processes: Annotated[int, Field(ge=8, le=4_000_000, strict=True)] = 256
    tmp_size: Size = ByteSize(512 * MIB)
    capture_size: Size = ByteSize(256 * MIB)  # of the files that one command may change
    cache_size: Size = ByteSize(4096 * MIB)  # of one project's build caches

    image: Name | None = None  # None: build the bundled definition on `base_image`
    base_image: Name = "debian:trixie-slim"
    mounts: tuple[Annotated[Path, AfterValidator(_absolute)], ...] = ()  # read-only, at their own paths
    env: dict[Variable, Text] = Field(default_factory=dict)
    network: Annotated[bool, Field(strict=True)] = False

    mirrors: tuple[Annotated[Name, AfterValidator(_mirror)], ...] = ()  # all that `setup` can reach
    setup_timeout: Seconds = 1800

    @property
    def concurrency(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.commands or usable or 1
