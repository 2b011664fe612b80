"""Where Oxherd keeps things. `OXHERD_HOME` moves all of it into one folder."""

import errno
import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from core.errors import UsageError


@dataclass(frozen=True)
class Home:
    data: Path
    config: Path

    @classmethod
    def find(cls) -> "Home":
        chosen = os.environ.get("OXHERD_HOME")
        if chosen:
            folder = Path(os.path.realpath(os.path.expanduser(chosen)))
            return cls(folder, folder / "config.toml")
        import platformdirs

        return cls(
            platformdirs.user_data_path("oxherd"), platformdirs.user_config_path("oxherd") / "config.toml"
        )

    def environment(self) -> dict[str, str]:
        """For a child process that must find this same home from any folder."""
        moved = {"OXHERD_HOME": str(self.data)} if self.config.parent == self.data else {}
        return dict(os.environ) | moved

    def make_private(self) -> None:
        try:
            if any("\ud800" <= char <= "\udfff" for char in str(self.data)):
                raise OSError(errno.EILSEQ, "its path is not UTF-8")
            self.data.mkdir(parents=True, exist_ok=True, mode=0o700)
            mode = self.data.stat().st_mode
            # As root, making a folder such as /tmp private would succeed, and lock everyone else out.
            # A volume that was mounted just for us starts out with the same mode.
            own_volume = self.data.is_mount() and self.data.name not in ("tmp", "shm", "lock")
            if (mode & stat.S_ISVTX and not own_volume) or self.data == self.data.parent:
                raise OSError(errno.EPERM, "other users share that folder")
            if mode & 0o077:
                self.data.chmod(0o700)
        except OSError as error:
            raise UsageError(
                f"Cannot keep data in {self.data}: {error.strerror}. Set OXHERD_HOME to a folder of your own."
            ) from None

    @property
    def journal(self) -> Path:
        return self.data / "journal.db"

    def folder(self, *names: str) -> Path:
        path = self.data.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def project(self, checkout: str) -> Path:
        digest = hashlib.sha256(os.fsencode(checkout)).hexdigest()[:12]
        return self.data / "projects" / digest

    def store(self, checkout: str) -> Path:
        return self.project(checkout) / "store.git"
