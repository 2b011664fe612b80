"""Commands that put a result on other branches."""

from enum import StrEnum
from typing import Annotated, Literal, cast

import typer

from core.listing import counted
from supervisor.cli.output import emit_json, say, warn
from supervisor.cli.parameters import AsJson, RunName, example, find_run

commands = typer.Typer()
Cut = StrEnum("Cut", ["owner", "folder", "subtask"])


@commands.command(epilog=example("oxherd split last", "oxherd split last --by folder --max-files 40"))
def split(
    run: RunName,
    by: Annotated[
        Cut | None, typer.Option(help="What to cut by. Default: owner, or folder with no CODEOWNERS.")
    ] = None,
    max_files: Annotated[int, typer.Option(min=1, metavar="N", help="The most files in one slice.")] = 300,
    as_json: AsJson = False,
) -> None:
    """Cut a result into branches that each pass alone. It pushes nothing."""
    from supervisor.actions.splitting import split as splitting
    from supervisor.config import user_config
    from supervisor.journal.writer import Journal

    reader, run_id = find_run(run)
    chosen = cast(Literal["owner", "folder", "subtask"], by.value) if by else None
    with Journal.open(reader.home, run_id) as journal:
        result = splitting.split(journal, user_config(reader.home), chosen, max_files, warn)
    if as_json:
        fields = ("branch", "after", "owners", "files", "title", "reasons")
        slices = [
            {name: getattr(each.slice, name) for name in fields}
            | {"text": each.text, "commands": each.commands}
            for each in result.proposals
        ]
        emit_json({"slices": slices, "notes": result.notes})
        return
    for number, proposal in enumerate(result.proposals, 1):
        one = proposal.slice
        say(f"{number}. {one.branch}", bold=True)
        say(f"   {', '.join([counted(len(one.files), 'file'), *one.owners])}")
        say(f"   after {', '.join(one.after)}" if one.after else "   independent")
        for reason in one.reasons:
            say(f"   {reason}")
    for note in result.notes:
        say(f"note: {note}", colour="yellow")
    say("\nEach branch passes its checks. Nothing was pushed. To open the requests, run in the repository:")
    for proposal in result.proposals:
        for command in proposal.commands:
            say(f"  {command}")


@commands.command(epilog=example("oxherd draft last"))
def draft(run: RunName, as_json: AsJson = False) -> None:
    """Put a held result on a draft branch, for others to look at. It approves nothing."""
    from supervisor.actions.drafts import write_draft

    written = write_draft(*find_run(run))
    if as_json:
        emit_json({"branch": written.branch, "holds": written.holds, "notes": written.notes})
        return
    say(f"{written.branch} has the result, with these changes that nobody has accepted:")
    for hold in written.holds:
        say(f"- {hold}")
    for note in written.notes:
        say(f"note: {note}", colour="yellow")
    say(f"Nothing was pushed. To share it:\n  {written.push}")
