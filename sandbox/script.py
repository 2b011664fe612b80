"""The script that a runner starts: a command with its variables and its project's services."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from core.new_file import create_file
from sandbox.api import Service

SERVICE_FAILED = "service-failed"  # services.sh leaves it in the exchange folder

# Each variable that is set here is listed in docs/projects.md.
DEFAULTS = {
    "LANG": "C.UTF-8",
    "USER": "oxherd",
    "LOGNAME": "oxherd",
    "npm_config_update_notifier": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
READ_ONLY_DEPENDENCIES = {"UV_NO_SYNC": "1", "pnpm_config_verify_deps_before_run": "false"}
OFFLINE = {
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "PIP_RETRIES": "0",
    "npm_config_fetch_retries": "0",
}


class Script:
    def __init__(self, folder: Path, inside: str) -> None:
        """`inside` is where commands see `folder`."""
        self._folder = folder
        self._inside = shlex.quote(inside)
        self._opening = ""

    def export(self, env: Mapping[str, str]) -> None:
        self._opening += f"export {shlex.join(f'{name}={value}' for name, value in env.items())}\n"

    def first(self, text: str) -> None:
        self._opening += text

    def update_index(self, paths: Sequence[str]) -> None:
        """Only git inside the sandbox may touch an index that commands have had."""
        if paths:
            self._write("paths", "\0".join(paths))
            self.first(
                f"git update-index --add --remove --replace -z --stdin <{self._inside}/paths >/dev/null 2>&1\n"
            )

    def with_services(
        self, command: str, services: Sequence[Service], places: Sequence[str], shared: bool
    ) -> str:
        """`places` are the command's /tmp, home and folder of sockets; `shared` is about its loopback."""
        self._write("command", command)
        self._write("services", Path(__file__).with_name("services.sh").read_text())
        pairs = [part for service in services for part in (service.start, service.ready)]
        arguments = shlex.join([*places, "shared" if shared else "own", *pairs])
        return f'"${{BASH:-sh}}" {self._inside}/services {self._inside}/command {arguments}'

    def write(self, command: str) -> None:
        self._write("opening", f"{self._opening}:")
        # The command starts on the first line, so that the shell's messages give its own line numbers.
        self._write("script", f". {self._inside}/opening; {command}")

    def _write(self, name: str, text: str) -> None:
        (self._folder / name).unlink(missing_ok=True)
        create_file(self._folder / name, os.fsencode(text))
