"""A run's progress on a terminal: each subtask's state, step and cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from core.steps import Checked, Replied, ToolRan
from supervisor.cli.output import COLOURS, harmless, one_line
from supervisor.cli.progress import progress_line
from supervisor.journal.events import AttemptStarted, Finished
from supervisor.journal.reader import Entry
from supervisor.journal.state import FINISHED, SubtaskState
from supervisor.journal.writer import Journal
from supervisor.money import show_amounts
from supervisor.views.testing import progress_in_words

_URGENCY = {"failed": 0, "waiting": 0, "coding": 1, "verifying": 1, "merging": 1, "pending": 2}


@contextmanager
def live_view(journal: Journal) -> Iterator[None]:
    console = Console(stderr=True)
    board = _Board(journal, console)
    journal.listeners.append(board.notice)
    try:
        with Live(console=console, get_renderable=board.render, refresh_per_second=6):
            yield
            board.stopped = True
    finally:
        journal.listeners.remove(board.notice)


class _Board:
    def __init__(self, journal: Journal, console: Console) -> None:
        self._journal, self._console = journal, console
        self._spinner = Spinner("dots")
        self._steps: Counter[str] = Counter()
        self._doing: dict[str, str] = {}
        self._costs: dict[str | None, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._unpriced: set[str | None] = set()
        self.stopped = False
        for row in journal.reader.spend(journal.run.id):
            if row.calls:
                self._charge(row.subtask, row.cost, row.currency)

    def notice(self, entry: Entry) -> None:
        event = entry.event
        if isinstance(event, Replied):
            self._steps[entry.subtask] += 1
            self._charge(entry.subtask, event.cost, event.currency)
        elif isinstance(event, ToolRan):
            subject = next(iter(event.arguments.values()), "")
            self._doing[entry.subtask] = one_line(
                f"{event.tool} {subject if isinstance(subject, str) else ''}", 70
            )
        elif isinstance(event, Checked):
            self._doing[entry.subtask] = one_line(f"{event.purpose}: {event.command}", 70)
        elif isinstance(event, AttemptStarted):
            self._steps[entry.subtask] = 0
        elif not isinstance(event, Finished):
            line = progress_line(entry)
            if line:
                self._console.print(Text(harmless(line)))

    def render(self) -> RenderableType:
        """Runs on rich's own thread, so it reads copies."""
        run = self._journal.run
        subtasks = [
            s for s in list(self._journal.state.subtasks.values()) if s.status not in ("expanded", "dropped")
        ]
        finished = sum(subtask.status in FINISHED for subtask in subtasks)
        if subtasks and not run.planning:
            stage = f"{finished}/{len(subtasks)} subtasks"
        elif run.planning:
            stage = f"planning, step {self._steps[''] + 1}"
        else:
            stage = "checking" if run.options.check_only else "baseline"
        footer = Table.grid(padding=(0, 1))
        summary = Text(f"{stage}  {run.working_seconds():.0f} s  {self._cost(None)}")
        if not self.stopped:
            bar = ProgressBar(total=len(subtasks) or None, completed=finished, width=24)
            footer.add_row(
                self._spinner,
                bar,
                summary,
                Text(self._doing.get("", "") if run.planning else "", "dim", no_wrap=True),
            )
        testing = [
            Text(harmless(progress_in_words(each)), "dim") for each in list(self._journal.testing.values())
        ]
        return Group(*([self._rows(subtasks)] if subtasks else []), *testing, footer)

    def _rows(self, subtasks: list[SubtaskState]) -> Table:
        room = max(3, self._console.height - 6)
        by_urgency = sorted(subtasks, key=lambda subtask: (_URGENCY.get(subtask.status, 3), subtask.position))
        rows = Table("Subtask", "State", "Step", "Cost", "", box=None, pad_edge=False)
        for subtask in sorted(by_urgency[:room], key=lambda subtask: subtask.position):
            doing = subtask.summary if subtask.status in FINISHED else self._doing.get(subtask.id, "")
            detail = Text(one_line(doing, max(10, self._console.width - 62)), "dim", no_wrap=True)
            state = Text(subtask.status, COLOURS.get(subtask.status, "dim"))
            rows.add_row(
                Text(subtask.id), state, str(self._steps[subtask.id] or ""), self._cost(subtask.id), detail
            )
        if len(subtasks) > room:
            rows.add_row(Text(f"and {len(subtasks) - room} more", "dim"))
        return rows

    def _charge(self, subtask: str, cost: float | None, currency: str | None) -> None:
        for account in (subtask, None):
            if cost is None:
                self._unpriced.add(account)
            else:
                self._costs[account][currency or ""] += cost

    def _cost(self, account: str | None) -> str:
        costs, unpriced = dict(self._costs.get(account, {})), account in self._unpriced
        return show_amounts(costs, unpriced) if costs or unpriced else ""
