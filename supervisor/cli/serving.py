"""Commands for the pages and the team server."""

import re
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from core.errors import UsageError
from supervisor.cli.output import say, table, warn
from supervisor.cli.parameters import actor, example
from supervisor.home import Home
from supervisor.journal.notices import Notices
from supervisor.journal.reader import Reader
from supervisor.journal.schema import transaction
from supervisor.journal.state import ACTIVE, ENDED, Run
from supervisor.journal.team import DEFAULT_RATE, Team, Tenant
from supervisor.money import ANY_CURRENCY, parse_money, show_amounts

commands = typer.Typer()
tenants, tokens, webhooks = (typer.Typer(no_args_is_help=True) for _ in range(3))
commands.add_typer(tenants, name="tenant", help="Set up the teams that share a server.")
commands.add_typer(tokens, name="token", help="Give people personal tokens for the server, or revoke them.")
commands.add_typer(webhooks, name="webhook", help="Be told when a run ends or needs a person.")
Whose = Annotated[
    str,
    typer.Option(
        "--tenant", metavar="NAME", help="For this tenant's runs, not your own.", show_default=False
    ),
]


@commands.command(epilog=example("oxherd serve", "oxherd serve --url https://oxherd.example.com"))
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 7420,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Where people reach it, if through a proxy.")
    ] = None,
) -> None:
    """Watch, review and steer runs in the browser, and serve the JSON API."""
    from supervisor.web import server
    from supervisor.web.site import Site

    def announce(site: Site) -> None:
        say(f"{site.url}/?token={site.owner_token}")
        warn("That link shows every run, so keep it to yourself. Ctrl-C stops the server, and runs go on.")
        if host not in ("127.0.0.1", "::1", "localhost") and site.url.startswith("http:"):
            warn("Tokens will cross the network unencrypted. Put a TLS proxy in front, and give its --url.")

    server.serve(Home.find(), host, port, url, actor(), announce)


@tenants.command("set", epilog=example("oxherd tenant set payments --repo /srv/git/billing --cap 200CNY"))
def set_tenant(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    repo: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]PATH", help="Register a checkout. Repeatable.")
    ] = None,
    drop_repo: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Unregister one.")] = None,
    cap: Annotated[
        str | None, typer.Option(metavar="MONEY", help="The most that all its runs may ever cost, or `none`.")
    ] = None,
    rate: Annotated[
        int | None,
        typer.Option(min=1, max=10**6, metavar="N", help=f"Requests a minute. Default: {DEFAULT_RATE}."),
    ] = None,
) -> None:
    """Make a tenant, or change one."""
    reader, added = Reader(Home.find()), dict(map(_checkout, repo or ()))
    team, runs = Team(reader.db), reader.runs()
    with transaction(reader.db):
        others = {other.name: other for other in team.tenants()}
        tenant = others.pop(name, Tenant(_name(name, "A tenant's name")))
        for path in added.values():
            _require_unshared(path, name, others.values(), runs)
        unknown = set(drop_repo or ()) - tenant.repositories.keys()
        if unknown:
            raise UsageError(f"{name} has no repository {unknown.pop()!r}. See: oxherd tenant list")
        kept = {key: path for key, path in tenant.repositories.items() if key not in (drop_repo or ())}
        money = tenant.cap if cap is None else _cap(cap)
        team.save(replace(tenant, repositories=kept | added, cap=money, rate=rate or tenant.rate))
    lost = set(tenant.repositories.values()) - set((kept | added).values())
    for run in runs:
        if run.tenant == name and run.repo in lost and run.status not in ENDED:
            warn(
                f"{name} can no longer act on its unfinished run {run.id}. End it with: oxherd cancel {run.id}"
            )
    list_tenants()


@tenants.command("list", epilog=example("oxherd tenant list"))
def list_tenants() -> None:
    """Show each tenant's repositories, limits and spending."""
    team = Team(Reader(Home.find()).db)
    rows = [
        (
            tenant.name,
            show_amounts(team.spent(tenant.name)),
            show_amounts(tenant.cap) if tenant.cap else "none",
            f"{tenant.rate}/min",
            ", ".join(f"{name}={path}" for name, path in tenant.repositories.items()),
        )
        for tenant in team.tenants()
    ]
    table(("Tenant", "Spent", "Cap", "Rate", "Repositories"), rows)


@tokens.command("create", epilog=example("oxherd token create payments ci"))
def create_token(
    tenant: Annotated[str, typer.Argument(metavar="TENANT")],
    person: Annotated[str, typer.Argument(metavar="PERSON", help="Who the audit log will name.")],
) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again."""
    name, secret = Team(Reader(Home.find()).db).issue(tenant, _name(person, "A person's name"))
    say(secret)
    warn(f"It is shown only this once. Revoke it with: oxherd token revoke {name}")


@tokens.command("list", epilog=example("oxherd token list"))
def list_tokens() -> None:
    """Show who has a token."""
    rows = [
        (token.id, token.tenant, token.person, _day(token.created), _day(token.revoked))
        for token in Team(Reader(Home.find()).db).tokens()
    ]
    table(("Id", "Tenant", "Person", "Created", "Revoked"), rows)


@tokens.command("revoke", epilog=example("oxherd token revoke 3fa9c2d1"))
def revoke_token(name: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End a token, from its next request on."""
    Team(Reader(Home.find()).db).revoke(name)
    say(f"Token {name} is revoked.")


@webhooks.command("set", epilog=example("oxherd webhook set https://ci.example.com/oxherd --tenant payments"))
def set_webhook(url: Annotated[str, typer.Argument(metavar="URL")], tenant: Whose = "") -> None:
    """Send notices to this address, and print a new secret that signs them."""
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", url):
        raise UsageError("The webhook must be an http:// or https:// address.")
    reader = Reader(Home.find())
    say(Notices(reader).set_webhook(tenant and Team(reader.db).tenant(tenant).name, url))
    warn(
        "Give that secret to the receiver. Notices are sent while `oxherd serve` runs, and kept while it does not."
    )


@webhooks.command("list", epilog=example("oxherd webhook list"))
def list_webhooks() -> None:
    """Show each webhook, and how many notices wait for it."""
    rows = [
        (hook.tenant or "(you)", hook.url, hook.waiting, hook.error or "")
        for hook in Notices(Reader(Home.find())).webhooks()
    ]
    table(("Tenant", "Address", "Waiting", "Error"), rows, numbers=(2,))


@webhooks.command("remove", epilog=example("oxherd webhook remove --tenant payments"))
def remove_webhook(tenant: Whose = "") -> None:
    """Stop sending, and drop the notices that wait."""
    if not Notices(Reader(Home.find())).remove_webhook(tenant):
        raise UsageError("There is no such webhook. See: oxherd webhook list")
    say("The webhook is removed.")


def _name(text: str, what: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", text):
        raise UsageError(f"{what} is at most 64 letters, digits and . @ _ -, which {text!r} is not.")
    return text


def _checkout(given: str) -> tuple[str, str]:
    from supervisor.git.checkout import inspect

    name, _, path = given.partition("=") if re.match(r"[^/=]+=", given) else ("", "", given)
    root = inspect(Path(path).expanduser()).root
    return _name(name or root.name, "A repository's name"), str(root)


def _require_unshared(path: str, name: str, others: Iterable[Tenant], runs: list[Run]) -> None:
    """A sandbox can read its repository's whole history, results included, and worktrees share one."""
    history = _history_of(path)
    for other in others:
        if history in map(_history_of, other.repositories.values()):
            raise UsageError(f"{path} belongs to {other.name}. Give {name} a clone of its own.")
    for run in runs:
        if run.tenant not in ("", name) and run.status in ACTIVE and _history_of(run.repo) == history:
            raise UsageError(
                f"{run.tenant} still has a run at work in {path}. End it with: oxherd cancel {run.id}"
            )


def _history_of(checkout: str) -> Path:
    from supervisor.git.process import git_text

    if not (Path(checkout) / ".git").exists():
        return Path(checkout)
    return Path(git_text(Path(checkout), "rev-parse", "--path-format=absolute", "--git-common-dir"))


def _cap(text: str) -> dict[str, float]:
    try:
        cap = {} if text == "none" else parse_money(text)
    except ValueError as error:
        raise UsageError(f"--cap: {error}.") from None
    if ANY_CURRENCY in cap:
        raise UsageError("--cap needs the currency that the models are priced in, as in 200CNY or 30USD.")
    return cap


def _day(ts: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(ts)) if ts else ""
