"""Commands that put a result live."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from core.codec import Json
from core.errors import UsageError
from supervisor.cli.output import emit_json, one_line, say, table, warn
from supervisor.cli.parameters import AsJson, RunName, actor, example, find_run
from supervisor.home import Home

if TYPE_CHECKING:
    from supervisor.config import UserConfig
    from supervisor.deploy.requests import Request
    from supervisor.journal.writer import Journal

commands = typer.Typer()
TargetName = Annotated[
    str | None,
    typer.Option(
        "--target",
        metavar="NAME",
        help="A target of config.toml, or `local`. Default: the only one, or `test`.",
    ),
]
EXIT_CODES = {"live": 0, "failed": 1, "refused": 2, "propagating": 3, "busy": 3}


@commands.command(epilog=example("oxherd deploy last"))
def deploy(run: RunName, target: TargetName = None, as_json: AsJson = False) -> None:
    """Build a verified result and put it live on a test target. If it is unhealthy, switch back."""
    from supervisor.config import user_config
    from supervisor.deploy import actions
    from supervisor.deploy.targets import named_target
    from supervisor.journal.writer import Journal

    reader, run_id = find_run(run)
    finished = reader.run(run_id)
    actions.require_done(finished)
    config = user_config(reader.home)
    chosen = named_target(reader.home, config, target, finished.tenant)
    with Journal.open(reader.home, run_id) as journal:
        _finish(actions.deploy(journal, config, chosen, actor(), _progress), as_json)


@commands.command(epilog=example("oxherd rollback", "oxherd rollback 3fa9c1d2-07be41aa"))
def rollback(
    version: Annotated[
        str,
        typer.Argument(
            help="A release, or the start of its name. Default: the previous one.", show_default=False
        ),
    ] = "",
    target: TargetName = None,
    as_json: AsJson = False,
) -> None:
    """Put an earlier release live again on a test target, without a rebuild."""
    from supervisor.config import user_config
    from supervisor.deploy import actions
    from supervisor.deploy.targets import deployed_target

    home = Home.find()
    chosen = deployed_target(home, user_config(home), target)
    _finish(actions.rollback(home, chosen, version, actor(), _progress), as_json)


@commands.command(epilog=example("oxherd releases"))
def releases(as_json: AsJson = False) -> None:
    """List each target's releases, and the requests for production."""
    from supervisor.views.releases import releases_json
    from supervisor.views.transcript import timestamp

    known = releases_json(Home.find())
    if as_json:
        emit_json(known)
        return
    if not known["targets"]:
        say("Nothing has been deployed. Start with: oxherd deploy RUN")
    for target in known["targets"]:
        say(
            f"{target['name']} ({target['kind']}): {target['url'] or 'serve it with oxherd preview'}",
            bold=True,
        )
        rows = [
            (r["version"], r["state"], timestamp(r["created"]), one_line(r["reason"], 70))
            for r in target["releases"]
        ]
        table(("Version", "State", "Created", ""), rows)
        say()
    requests = known["requests"]
    if requests:
        table(
            ("Request", "State", "What"),
            [(r["version"], r["state"], one_line(r["summary"], 70)) for r in requests],
        )


@commands.command(epilog=example("oxherd preview", "oxherd preview --stop"))
def preview(
    target: TargetName = None,
    stop: Annotated[bool, typer.Option("--stop", help="Stop serving it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Serve a directory target's live release on loopback, in the background, and print the link."""
    from supervisor.config import user_config
    from supervisor.deploy.targets import deployed_target
    from supervisor.releases.preview import start_preview, stop_preview
    from supervisor.releases.records import target_folder

    home = Home.find()
    name, chosen = deployed_target(home, user_config(home), target)
    home.make_private()
    folder, url = target_folder(home, chosen.place).absolute(), None
    if stop:
        stop_preview(folder)
    elif chosen.kind != "directory":
        raise UsageError(f"Target {name} is not a directory. See it at {chosen.url}")
    elif not Path(chosen.place, "current").exists():
        raise UsageError(f"Nothing is live on {name}. Start with: oxherd deploy RUN")
    else:
        url = f"{start_preview(folder, Path(chosen.place))}/"
    if as_json:
        emit_json({"target": name, "url": url})
    else:
        say(url or f"The preview of {name} is stopped.")


@commands.command(
    epilog=example(
        "oxherd release --config production.toml", "oxherd release --config production.toml --rollback"
    )
)
def release(
    config: Annotated[
        Path,
        typer.Option(metavar="FILE", envvar="OXHERD_RELEASE_CONFIG", help="Holds the [production] table."),
    ],
    version: Annotated[
        str | None,
        typer.Argument(help="A request's version, or the path of its folder. Default: the pending one."),
    ] = None,
    confirm: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="The artifact hash that was approved, in place of the question."),
    ] = None,
    back: Annotated[
        bool, typer.Option("--rollback", help="Go back to VERSION, or the previous release.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Promote a tested release to production, with production's own configuration and credentials."""
    from supervisor.deploy import production
    from supervisor.deploy.requests import find_request

    home, chosen = Home.find(), production.production_target(config)
    if back:
        _finish(production.roll_back(home, chosen, version or "", actor(), _progress), as_json)
    request, folder = find_request(home, version)
    _show_request(home, request, f"{chosen.target.place}, served at {chosen.target.url}", as_json)
    if confirm is None:
        with suppress(typer.Abort):
            question = f"\nTo release it, type the first {production.CONFIRM_CHARS} characters of the hash"
            confirm = typer.prompt(question, default="", show_default=False, err=True)
    if not confirm:
        reason = "Nothing was released. Confirm at the question, or with --confirm HASH."
        warn(f"\n{reason}")
        if as_json:
            emit_json({"status": "unconfirmed", "reason": reason, "request": request.model_dump(mode="json")})
        raise typer.Exit(3)
    if not production.confirms(request, confirm.strip()):
        raise UsageError(
            f"Nothing was released: that is not the first {production.CONFIRM_CHARS} or more characters of the hash."
        )
    _finish(production.promote(home, chosen, request, folder, actor(), _progress), as_json)


def require_deployable(home: Home, config: "UserConfig", folder: Path) -> None:
    """For `run --deploy`, before anything is spent."""
    from supervisor.deploy.targets import checkout_settings, named_target, require_usable
    from supervisor.git.checkout import find_root

    checkout_settings(find_root(folder))
    require_usable(named_target(home, config))


def deploy_result(journal: "Journal", config: "UserConfig") -> Json:
    """The end of a run that was started with --deploy. Recorded replies never reach a target of the user's."""
    from supervisor.deploy import actions
    from supervisor.deploy.targets import embedded_target, named_target

    home, run = journal.home, journal.run
    try:
        tenant = run.tenant
        chosen = (
            embedded_target(home, tenant) if run.options.replay else named_target(home, config, tenant=tenant)
        )
        return actions.deploy(journal, config, chosen, actor(), _progress)
    except UsageError as error:
        return {"status": "refused", "reason": str(error), "error": str(error)}


def show_result(result: Json, *, err: bool) -> None:
    from supervisor.releases.preview import IDLE_MINUTES

    status, tell = result["status"], partial(say, err=err)
    if status == "refused":
        warn(f"oxherd: {result['reason']}")
    elif status == "live":
        if result.get("request"):
            tell(f"\nFor production: oxherd release {result['version']} --config FILE")
        if result["preview"]:
            again = f"oxherd preview --target {result['target']}"
            tell(f"The preview stops after {IDLE_MINUTES} idle minutes. Start it again with: {again}")
        tell(
            f"Release {result['version']} is live on {result['target']}: {result['url']}",
            colour="green",
            bold=True,
        )
    elif status == "failed":
        tell(f"\nNot deployed. {result['reason']}", colour="red")
        tell(f"Live on {result['target']}: {result['live'] or 'nothing'}")
    else:
        mine = result.get("run") and result["target"] != "production"
        again = (
            f"Go on with: oxherd deploy {result['run']} --target {result['target']}"
            if mine
            else "Give the command again to go on."
        )
        switched = f"Switched to {result['version']}, still propagating. " if status == "propagating" else ""
        tell(f"\n{switched}{result['reason']} {again}", colour="yellow")


def _finish(result: Json, as_json: bool) -> NoReturn:
    show_result(result, err=as_json)
    if as_json:
        emit_json(result)
    raise typer.Exit(EXIT_CODES[result["status"]])


def _progress(line: str) -> None:
    # Whoever was reading may have gone, and that must not stop a deploy half way.
    with suppress(OSError):
        warn(line)


def _show_request(home: Home, request: "Request", destination: str, err: bool) -> None:
    from supervisor.releases.records import ledgers
    from supervisor.views.releases import request_state

    facts = {
        "State": [request_state(request.version, [ledger for _, ledger in ledgers(home)])],
        "Change": [request.summary],
        "Files": [f"{len(request.changed):,} changed: {', '.join(request.changed)}"],
        "Commit": [request.commit],
        "Evidence": request.evidence,
        "Not checked": request.unchecked,
        "Hash": [request.artifact_hash],
        "Goes to": [destination],
    }
    say(f"Release request {request.version}", bold=True, err=err)
    for label, lines in facts.items():
        for index, line in enumerate(lines):
            say(f"  {'' if index else label:<12}{one_line(line, 400)}", err=err)
