"""What a test runner's module provides, and what it is given."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from agents.languages.files import Files
from core.baseline import Selection
from core.results import Report, Result
from core.shell import Command
from core.trees import Trees

_PROBE_FOLDER = Path(__file__).parents[1] / "probe"


@dataclass(frozen=True)
class Probe:
    """What goes into the sandbox, so that the runner leaves a report however the project starts it."""

    files: Mapping[str, bytes] = field(default_factory=dict)  # for the folder $OXHERD_PROBE
    set_up: str = ""  # shell that runs before the check; see probe/prelude.sh
    rewrite: Callable[[str], str] = str  # changes the check's own text


class Sources:
    """The tree that a check runs on. Its files are listed only if a runner asks."""

    def __init__(self, trees: Trees, tree: str) -> None:
        self._trees, self._tree = trees, tree

    @cached_property
    def files(self) -> Files:
        return Files.of_tree(self._trees, self._tree)


@dataclass(frozen=True)
class Remains:
    """What a check left behind."""

    outputs: Mapping[str, bytes]  # the files in the exchange folder
    found: Mapping[str, bytes]  # JUnit XML that it wrote among the project's files, by path
    printed: str  # both streams, without colour codes
    root: str  # where the repository was mounted
    sources: Sources

    def reports_of(self, runner: str) -> list[str]:
        """A probe names each report after its runner."""
        named = (content for name, content in self.outputs.items() if re.fullmatch(rf"{runner}-\w+", name))
        return [content.decode(errors="replace") for content in named]

    def from_root(self, text: str) -> str:
        return "" if text == self.root else text.replace(f"{self.root}/", "")


class TestRunner(Protocol):
    """A runner subclasses this. If the probe's file `lenient` exists, it must exit 0 despite failing tests."""

    name: str
    # A failing test or module keeps others from running, unless the runner is lenient.
    stops_at_red: bool = False
    can_shard: bool = False

    def is_started_by(self, command: Command) -> bool:
        return command.program == self.name

    def instrument(self) -> Probe: ...

    def parse(self, remains: Remains) -> list[Report]:
        """One report for each time that this runner was started."""

    def select(self, selection: Selection, known: Sequence[Result], sources: Sources) -> Mapping[str, bytes]:
        """Files for the probe's folder that make it run at least these tests. `known` is the whole baseline."""


def probe_files(*patterns: str) -> dict[str, bytes]:
    paths = (path for pattern in patterns for path in sorted(_PROBE_FOLDER.glob(pattern)))
    return {str(path.relative_to(_PROBE_FOLDER)): path.read_bytes() for path in paths}
