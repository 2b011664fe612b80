"""Commands that only read."""

import json
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer

from core.codec import encode
from core.errors import UsageError
from supervisor.cli.output import emit_json, harmless, one_line, say, table, warn
from supervisor.cli.parameters import AnySubtask, AsJson, RunName, RunNames, example, find_run
from supervisor.home import Home
from supervisor.journal.events import PlanProposed
from supervisor.journal.reader import Reader
from supervisor.journal.state import ACTIVE, FINISHED
from supervisor.views.cost import By, cost_json, money_in_words, money_of, spending
from supervisor.views.status import run_json, status_json

commands = typer.Typer()
_FOLLOW_SECONDS = 0.2
RoleName = StrEnum("RoleName", ["planner", "coder", "verifier", "examiner", "deployer"])
Grouping = StrEnum("Grouping", ["role", "subtask", "model"])


@commands.command(epilog=example("oxherd runs"))
def runs(
    limit: Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="How many, newest first.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List runs."""
    reader = Reader(Home.find())
    found = reader.runs(limit)
    if as_json:
        emit_json([run_json(run) for run in found])
        return
    if not found:
        say('No runs yet. Try: oxherd demo, or oxherd run "GOAL"')
        return
    rows = []
    for run in found:
        counts = reader.progress(run.id)
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created))
        landed = f"{sum(counts.get(status, 0) for status in FINISHED)}/{sum(counts.values())}"
        spend, _ = spending(reader, run)
        cost = money_in_words(money_of(spend))
        rows.append(
            (run.id, started, run.status, landed, cost, run.repo.rpartition("/")[2], one_line(run.goal, 60))
        )
    table(("Run", "Started", "Status", "Landed", "Cost", "Repository", "Goal"), rows, numbers=(3, 4))


@commands.command(epilog=example("oxherd status", "oxherd status 3fa9 --json"))
def status(
    run: RunName = "last",
    plan: Annotated[bool, typer.Option("--plan", help="Print its latest plan in full, as TOML.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a run's subtasks, what it is waiting for, and what to do next."""
    from supervisor.cli.summary import show_status

    reader, run_id = find_run(run)
    if plan:
        _show_plan(reader, run_id, as_json)
    elif as_json:
        emit_json(status_json(reader.state(run_id)))
    else:
        show_status(reader, reader.state(run_id))


def _show_plan(reader: Reader, run_id: str, as_json: bool) -> None:
    from supervisor.plans.writing import plan_toml

    proposed = reader.latest(run_id, PlanProposed)
    if proposed is None:
        raise UsageError(f"Run {run_id} has no plan.")
    if as_json:
        emit_json(encode(proposed.plan, defaults=False))
    else:
        say(plan_toml(proposed.plan).rstrip("\n"))


@commands.command(epilog=example("oxherd transcript last callers-2", "oxherd transcript last --role planner"))
def transcript(
    run: RunName,
    subtask: AnySubtask = None,
    role: Annotated[RoleName | None, typer.Option(help="Only this role's steps.")] = None,
    attempt: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only this attempt.")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing until the run stops.")
    ] = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="Fold nothing: prompts, tools and output as they were sent.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what each agent was told, said and ran, with long output folded."""
    from supervisor.cli.transcript import TranscriptPrinter
    from supervisor.views.transcript import Transcript, line_json

    reader, run_id = find_run(run)
    source = Transcript(reader, run_id, subtask, role and role.value, attempt)
    printer, gathered = TranscriptPrinter(exact=exact), []
    while True:
        going = follow and reader.run(run_id).status in ACTIVE
        for line in source.read():
            if as_json:
                gathered.append(line_json(line))
            else:
                printer.show(line)
        if not going:
            break
        time.sleep(_FOLLOW_SECONDS)
    if as_json:
        emit_json(gathered)
    elif not printer.shown:
        say(f"No step matches. See what the run has done with: oxherd status {run_id}", err=True)


@commands.command(
    epilog=example("oxherd diff last", "oxherd diff last --grouped", "oxherd diff last callers-2 --stat")
)
def diff(
    run: RunName,
    subtask: AnySubtask = None,
    stat: Annotated[bool, typer.Option("--stat", help="List the files, with their counts of lines.")] = False,
    in_groups: Annotated[
        bool, typer.Option("--grouped", help="Show like edits once, and what deserves a reader first.")
    ] = False,
) -> None:
    """Show a run's changes, or one subtask's, as a patch."""
    from supervisor.actions import results
    from supervisor.cli import diffs
    from supervisor.views.review.patch import parse_patch

    reader, run_id = find_run(run)
    state = reader.state(run_id)
    if subtask:
        patch = results.subtask_patch(reader, state, subtask)
    else:
        extent = results.extent(reader, state.run, for_decision=True)
        patch = extent.patch()
        if extent.held:
            warn(extent.held)
        if state.run.revision:
            warn(f"The {state.run.revision.kind} has not ended, so this is only what has landed so far.")
    if not stat and not in_groups:
        diffs.show_patch(patch)
        return
    files = parse_patch(patch)
    if stat:
        diffs.show_stat(files)
    if in_groups:
        # The account counts lines on the whole result, so it says nothing of a part.
        is_whole = not subtask and not extent.withholds
        diffs.show_groups(*results.in_groups(reader, state.run, files, is_whole=is_whole))


@commands.command(epilog=example("oxherd cost last", "oxherd cost 3fa9 last --by model --csv"))
def cost(
    run: RunNames = None,
    by: Annotated[Grouping, typer.Option(help="What to group by.")] = Grouping.role,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show calls, tokens and money, for one run or several side by side."""
    from supervisor.cli.costs import show_costs, write_csv

    if as_json and as_csv:
        raise UsageError("Choose --json or --csv, not both.")
    reader = Reader(Home.find())
    reports = [cost_json(reader, reader.resolve(name), cast(By, by.value)) for name in run or ["last"]]
    if as_json:
        emit_json(reports if len(reports) > 1 else reports[0])
    elif as_csv:
        write_csv(reports)
    else:
        show_costs(reports)


@commands.command(
    epilog=example("oxherd report last > pull-request.md", "oxherd report last --html -o run.html")
)
def report(
    run: RunName,
    html: Annotated[
        bool, typer.Option("--html", help="One file with the run's pages: transcripts, diffs and all.")
    ] = False,
    as_json: AsJson = False,
    sarif: Annotated[bool, typer.Option("--sarif", help="The findings as SARIF, for code scanning.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it here, not to stdout.")
    ] = None,
) -> None:
    """Print Markdown for a pull request: the goal, evidence, changes to tests and cost."""
    if html + as_json + sarif > 1:
        raise UsageError("Choose only one of --json, --html and --sarif.")
    if sarif:
        from supervisor.views.review.sarif import sarif_of

        text = json.dumps(sarif_of(*find_run(run)))
    elif as_json:
        from supervisor.views.report import report_json

        text = json.dumps(report_json(*find_run(run)))
    elif html:
        from supervisor.web.report import report_html

        text = report_html(*find_run(run)).decode()
    else:
        from supervisor.views.report import report_markdown

        text = report_markdown(*find_run(run))
    if not output:
        say(text.rstrip())
        return
    try:
        output.write_text(harmless(text), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}.") from None


@commands.command(epilog=example("oxherd audit last > audit.jsonl"))
def audit(run: RunName) -> None:
    """Print one JSON line for each tool call, check and act of a person."""
    from supervisor.views.audit import audit_lines

    for line in audit_lines(*find_run(run)):
        emit_json(line)
