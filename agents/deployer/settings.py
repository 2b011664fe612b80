"""A `[targets.NAME]` table of the user's configuration, and a repository's `[deploy]` table."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, model_validator

from agents.gateway.spec import Table, VariableName, WebAddress
from core.validation import Glob, GlobList, Strict, Text


def _absolute(path: Path) -> Path:
    expanded = os.path.expanduser(path)
    if not os.path.isabs(expanded) or "\0" in expanded:
        raise ValueError("must be an absolute path, or one that starts with ~/")
    return Path(expanded)


def _encrypted(url: str) -> str:
    parts = urlsplit(url)
    if parts.path or (parts.scheme == "http" and parts.hostname not in ("127.0.0.1", "::1", "localhost")):
        raise ValueError("must be https://HOST with no path; plain http is for loopback only")
    return url


def _page(path: str) -> str:
    if re.search(r"://|^//|[#\x00-\x1f]", path) or ".." in unquote(path).split("/"):
        raise ValueError('must be a path on the site, such as "/index.html"')
    return "/" + path.removeprefix("/")


Wait = Annotated[float, Field(ge=0, le=86_400, strict=True)]
Bucket = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$")]
RegionId = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,30}$")]
ApiAddress = Annotated[WebAddress, AfterValidator(_encrypted)]


class DirectoryTarget(Table):
    kind: Literal["directory"]
    path: Annotated[Path, AfterValidator(_absolute)]
    url: WebAddress | None = None  # None: a loopback preview serves it
    wait_seconds: Wait = 20  # for the new version to show at `url`

    @property
    def place(self) -> str:
        return os.path.realpath(self.path)

    @property
    def variables(self) -> tuple[str, ...]:
        return ()


class Endpoints(Table):
    up: ApiAddress
    rs: ApiAddress
    rsf: ApiAddress
    cdn: ApiAddress


class KodoTarget(Table):
    kind: Literal["kodo"]
    bucket: Bucket
    url: WebAddress
    region: RegionId | None = None
    endpoints: Endpoints | None = None
    access_key_env: VariableName = "QINIU_ACCESS_KEY"
    secret_key_env: VariableName = "QINIU_SECRET_KEY"
    production_bucket: Bucket | None = None  # which these keys must not reach
    production_region: RegionId | None = None
    refresh: Annotated[bool, Field(strict=True)] = True
    wait_seconds: Wait = 600

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if bool(self.region) == bool(self.endpoints):
            raise ValueError('give either `region`, such as "z0", or `endpoints`')
        if self.endpoints and self.production_region:
            raise ValueError("`production_region` goes with `region`, not with `endpoints`")
        return self

    @property
    def place(self) -> str:
        return f"kodo://{self.bucket}"

    @property
    def variables(self) -> tuple[str, ...]:
        return self.access_key_env, self.secret_key_env


Target = Annotated[DirectoryTarget | KodoTarget, Field(discriminator="kind")]


class Health(Strict):
    path: Annotated[str, AfterValidator(_page)] = "/"
    contains: str = ""


class DeploySettings(Strict):
    build: Text | None = None  # None: the artifacts are committed files
    artifacts: Glob
    health: Health | None = None
    public_keys: GlobList = []  # artifacts that may hold keys which are committed to the repository
