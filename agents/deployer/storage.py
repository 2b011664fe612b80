"""What a kind of target must offer."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from agents.deployer.settings import DirectoryTarget, KodoTarget
from agents.deployer.site import Files


class Storage(Protocol):
    refresh: Callable[[], str] | None  # asks the CDN, if there is one, to forget the pointer

    def admit(self, files: Files) -> None:
        """Raises UsageError if the site cannot work here, or the credentials must not be used."""

    def claim(self) -> AbstractContextManager[bool]:
        """Keeps other deploys off the target. False when one of them has it."""

    def fingerprint(self, content: bytes) -> str: ...

    def listing(self, version: str) -> dict[str, str]:
        """The fingerprint of each stored file of a release."""

    def put(self, version: str, name: str, content: bytes) -> None:
        """All of the file or none of it."""

    def live(self) -> str | None:
        """Where the pointer is."""

    def switch(self, version: str | None) -> None:
        """Move the pointer in one step. None removes it."""


def open_storage(target: DirectoryTarget | KodoTarget, records: Path) -> Storage:
    if target.kind == "directory":
        from agents.deployer.directory import Directory

        return Directory(target)
    from agents.deployer.kodo import Kodo

    return Kodo(target, records)
