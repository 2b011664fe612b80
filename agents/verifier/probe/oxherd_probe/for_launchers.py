"""tox and nox build a new environment for each command. The probe must stay in it."""

from __future__ import annotations

import subprocess
from typing import Any

from .recording import add_to_path


def watch(module: Any) -> None:
    popen: Any = subprocess.Popen
    original = popen.__init__

    def init(self: Any, *args: Any, **options: Any) -> None:
        if options.get("env") is not None:
            options["env"] = dict(options["env"])
            add_to_path(options["env"])
        original(self, *args, **options)

    popen.__init__ = init
