"""The user's config.toml, which is trusted, and a repository's oxherd.toml, which is not."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agents.deployer.settings import DeploySettings, Target
from agents.gateway.spec import ModelSpec
from agents.runtime.tools.mcp import McpServer
from core.plan_format import CheckList
from core.validation import GlobList, Strict, Text, TextList
from sandbox.policy import Policy, Variables
from supervisor.home import Home
from supervisor.money import parse_money
from supervisor.toml_files import read_toml

REPOSITORY_FILE = "oxherd.toml"
MAX_JOBS = 256
Count = Annotated[int, Field(ge=1, strict=True)]
Tries = Annotated[int, Field(ge=0, strict=True)]
Seconds = Annotated[float, Field(gt=0, le=10**8, strict=True)]


def _file_and_function(value: str) -> str:
    file, _, function = value.rpartition(":")
    if not file or not function.isidentifier():
        raise ValueError('give FILE:FUNCTION, such as "/srv/agents/house_coder.py:make"')
    return value


class Limits(Strict):
    jobs: Annotated[Count, Field(le=MAX_JOBS)] = 8
    steps: Count = 30
    patience: Count = 3
    retries: Tries = 2
    replans: Tries = 2
    repairs: Tries = 2
    context_tokens: Count = 80_000
    tokens: Count = 50_000_000
    money: Annotated[dict[str, float], BeforeValidator(lambda text: parse_money(str(text)))] = {}
    seconds: Seconds = 4 * 3600
    wait_seconds: Seconds | None = None
    on_timeout: Literal["deny", "cancel"] = "deny"


class UserConfig(Strict):
    models: dict[str, ModelSpec] = {}
    coder: Annotated[str, AfterValidator(_file_and_function)] | None = None
    routing: Literal["roles", "rules"] = "roles"
    sandbox: Policy = Field(default_factory=Policy)
    limits: Limits = Field(default_factory=Limits)
    deny: GlobList = []
    redact_personal_data: Annotated[bool, Field(strict=True)] = False
    mcp: dict[str, McpServer] = {}
    targets: dict[str, Target] = {}

    def target_variables(self) -> set[str]:
        """The names of the environment variables that hold the targets' credentials."""
        return {name for target in self.targets.values() for name in target.variables}


class ServiceSettings(Strict):
    start: Text
    ready: Text = ""


class RepositorySettings(Strict):
    verify: CheckList = []
    known_failures: TextList = []
    format: Text | None = None
    setup: TextList = []
    env: Variables = {}
    services: list[ServiceSettings] = []
    lock: Text | None = None
    include: GlobList = []
    deny: GlobList = []
    deploy: DeploySettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _holds_nothing_trusted(cls, values: Any) -> Any:
        for key in values:
            if key in ("ports", "mirrors", "network"):
                raise ValueError(
                    f"{key}: a repository cannot set this; it belongs under [sandbox] in your config.toml"
                )
            if key in UserConfig.model_fields and key not in cls.model_fields:
                raise ValueError(f"{key}: a repository cannot set this; it belongs in your own config.toml")
        return values


def user_config(home: Home) -> UserConfig:
    return read_toml(home.config, UserConfig) if home.config.exists() else UserConfig()


def repository_settings(root: Path) -> RepositorySettings:
    path = root / REPOSITORY_FILE
    return read_toml(path, RepositorySettings) if path.exists() else RepositorySettings()
