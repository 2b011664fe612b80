"""What every backend offers: a command is a function of a git tree, giving output and a new tree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from core.globs import Globs

# Inside every sandbox this variable names an empty, writable folder outside the workspace.
EXCHANGE_VARIABLE = "OXHERD_EXCHANGE"

Limit = Literal["time", "memory", "processes", "tmp"]


class SandboxUnavailable(Exception):
    """This machine or its set-up cannot run commands. The message holds the fix."""


class SandboxLost(Exception):
    """A command could not be run, even after retries, through no fault of its own."""


@dataclass(frozen=True)
class Service:
    """A server that the tests need. Each command gets its own."""

    start: str
    ready: str = ""  # passes once it can be used; with none, `start` must return


@dataclass(frozen=True)
class Project:
    checkout: Path  # the user's working tree: only ever read, and the path that workspaces are mounted at
    store: Path  # Oxherd's private bare repository, which holds every tree and commit named here
    scratch: Path  # a private folder for pooled workspaces and caches, shared by concurrent runs
    base: str  # the commit that the run started from; its history and tags are in the store
    denied: Globs = field(default_factory=Globs)
    include: Globs = field(default_factory=Globs)  # ignored files that the tests need
    setup: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    services: tuple[Service, ...] = ()
    lock: str | None = None  # brings the lock files up to date, where the usual command is not right


@dataclass(frozen=True)
class Command:
    script: str
    timeout: float | None = None  # None: the policy's limit
    env: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, bytes] = field(default_factory=dict)  # files placed in the exchange folder
    keep_bytes: int = 1_000_000  # of each stream; past it, the head, a count of what was cut, and the tail
    capture: bool = False  # store the workspace's files afterwards as `Outcome.tree`
    keep: Globs = field(default_factory=Globs)  # new files that are captured although git ignores them
    services: bool = True  # False spares their start, for a command that runs none of the project's code
    online: bool = False  # it may reach the package mirrors, to bring a lock file up to date
    # Told, while it runs, how many bytes the files named progress-* in the exchange folder hold. Not on a cluster.
    progress: Callable[[int], None] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    stdout: str
    stderr: str
    seconds: float  # running time, without the wait for a free slot
    tree: str  # the tree that was given, unless the command captured changes
    limit: Limit | None = None  # the limit that ended it
    outputs: Mapping[str, bytes] = field(default_factory=dict)  # new regular files in the exchange folder
    node: str = ""  # the cluster node that ran it
    why_stopped: str = ""  # the limit in words, with the setting that raises it
    reach: str = ""  # of an `online` command: what it could reach, and how the user can widen that
    stale_builds: Mapping[str, str] = field(default_factory=dict)  # see `Sandbox.stale_builds`


class Session(Protocol):
    """One workspace, taken at the first command and kept, with its /tmp and scratch .git, until closed."""

    async def run(self, tree: str, command: Command) -> Outcome:
        """Bring the workspace's files to `tree`, then run. Cancelling ends every process of the command."""

    async def close(self) -> None: ...


class Sandbox(Protocol):
    @property
    def capacity(self) -> int:
        """How many commands run at once; others wait their turn inside `Session.run`."""

    def session(self, *, sees_denied: bool = False) -> Session:
        """A clean workspace. Git's HEAD in it holds the first tree given, on top of the project's history.

        Without `sees_denied`, denied files are absent from the files and the history, and a captured tree
        keeps them as they were.
        """

    def stale_builds(self, tree: str) -> Mapping[str, str]:
        """The ignored builds that the verifier's commands got for `tree` and that nothing could make again.

        Each comes with a source of it that has changed since the run's start.
        """

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str
