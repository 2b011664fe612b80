"""The secrets to keep out of all that is said about a run."""

import os

from agents.gateway.presets import credentials
from agents.guard.committed import redactor_of
from agents.guard.secrets import Redactor
from core.globs import Globs
from supervisor.config import UserConfig
from supervisor.git.store import Store


def redactor_for(store: Store, head: str, denied: Globs, config: UserConfig) -> Redactor:
    """`head` is the person's own commit: only what they have committed excuses a secret."""
    variables = {name for server in config.mcp.values() for name in server.variables}
    variables |= config.target_variables()
    keys = credentials(config.models, os.environ) | {os.environ.get(name, "").strip() for name in variables}
    return redactor_of(store, head, denied, keys, config.redact_personal_data)
