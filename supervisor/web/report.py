"""A run as one HTML file, with no script and nothing to fetch."""

import base64
import hashlib

from markupsafe import Markup

from supervisor.actions import results
from supervisor.config import user_config
from supervisor.journal.reader import Reader
from supervisor.views.outcomes import delivery_in_words, subtask_outcomes
from supervisor.web import contents
from supervisor.web.form_state import Forms
from supervisor.web.patches import files_of
from supervisor.web.rendering import STATIC, FileLinks, render


def report_html(reader: Reader, run: str, reason: str | None = None) -> bytes:
    """`reason` replaces the run's own."""
    state = reader.state(run)
    outcomes = subtask_outcomes(state)
    style = "".join(path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("*.css")))
    return render(
        "report.html",
        run=state.run,
        reason=contents.reason_of(reader, state.run) if reason is None else reason,
        repository=state.run.repo.rpartition("/")[2],
        links=FileLinks(run),
        form=Forms(frozenset()),
        delivery=delivery_in_words(state),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        view=contents.overview(reader, state, user_config(reader.home).limits),
        costs=contents.costs(reader, [run]),
        files=files_of(results.diff(reader, run)),
        subtasks=(contents.subtask_view(reader, state, subtask, outcomes) for subtask in state.ordered()),
        roles=[contents.role_view(reader, run, role) for role in contents.ROLES],
    )
