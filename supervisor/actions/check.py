"""Starting a run that judges a change which someone has already made."""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agents.gateway.presets import credentials
from agents.guard.secrets import denied_globs
from agents.languages.files import Files
from agents.verifier.runners.detection import usual_command
from core.errors import UsageError
from core.plan import Check, Terms
from core.plan_format import checks_of
from core.trees import read
from core.verdict import Finding
from supervisor.actions.submit import checked_text, checked_words, require_models
from supervisor.config import REPOSITORY_FILE, RepositorySettings, UserConfig, repository_settings
from supervisor.git.checkout import Checkout, inspect, resolve_commit
from supervisor.git.merge_base import start_of_change
from supervisor.git.process import git, paths
from supervisor.git.snapshot import Snapshot, take_snapshot
from supervisor.git.store import Store
from supervisor.home import Home
from supervisor.journal.events import Event, PlanAdopted, Weakened
from supervisor.journal.state import Options, Run
from supervisor.journal.writer import Journal
from supervisor.toml_files import parse_toml

USUAL_GOAL = "Refactor, with no change in behaviour."


@dataclass(frozen=True)
class CheckRequest:
    folder: Path
    actor: str
    ref: str | None = None  # None: the working tree
    base: str | None = None  # None: the default branch
    goal: str | None = None
    verify: Sequence[str] = ()
    done: Sequence[str] = ()
    examine: bool = True


def start_check(home: Home, config: UserConfig, given: CheckRequest) -> Journal:
    goal = USUAL_GOAL if given.goal is None else checked_words(home, given.goal, "--goal")
    options = Options(
        verify=[_command(home, text, "--verify") for text in given.verify],
        done=[_command(home, text, "--done") for text in given.done],
        examine=given.examine,
        check_only=True,
    )
    checkout = inspect(given.folder)
    settings = repository_settings(checkout.root)
    commit = checkout.head if given.ref is None else resolve_commit(checkout.root, given.ref)
    base, warning = start_of_change(checkout.root, commit, given.base)
    home.make_private()
    store = Store(home.store(str(checkout.root)))
    store.fetch(checkout.root, base, shallow=checkout.partial)
    if given.ref is None:
        change = _working_tree(home, config, checkout, store, settings)
    else:
        store.fetch(checkout.root, commit, shallow=checkout.partial)
        change = Snapshot(commit, [])
    old, new = store.tree_of(base), store.tree_of(change.commit)
    verify, doubt = list[Check](options.verify), ""
    if not verify:
        verify, doubt = _suite(store, old, new, settings)
    emptiness = ""
    if old == new:
        emptiness = f"Nothing differs from {base[:10]}. To judge commits, name their base with --base."
    notes = [note for note in (warning, doubt, emptiness, *change.notes) if note]
    run = Run(
        id=secrets.token_hex(4),
        goal=goal,
        repo=str(checkout.root),
        head=base,
        base=base,
        # One commit, whatever merges the change is made of.
        tip=store.commit(new, base, "The change that was checked\n", checkout.author),
        options=options,
        settings=settings.model_dump(mode="json", exclude_defaults=True),
        author=checkout.author,
        trace_id=secrets.token_hex(16),
        reasoning_currency=_currency(config),
    )
    terms = Terms(goal, verify, list(options.done), known_failures=list(settings.known_failures))
    events: list[Event] = [PlanAdopted(terms, [], [])]
    if notes:
        events.append(Weakened([Finding("compared", note, "note", note, weakens=True) for note in notes]))
    return Journal.create(home, run, *events, actor=given.actor)


def _command(home: Home, text: str, option: str) -> str:
    command = checked_text(text, option)
    if checked_words(home, command, option) != command:
        raise UsageError(
            f"{option} holds the value of a model's key, which no command is given. Take it out."
        )
    return command


def _working_tree(
    home: Home, config: UserConfig, checkout: Checkout, store: Store, settings: RepositorySettings
) -> Snapshot:
    denied = denied_globs([*config.deny, *settings.deny])
    snapshot = take_snapshot(checkout, store, denied, [home.data], credentials(config.models, os.environ))
    if not snapshot.notes:
        return snapshot
    # Without a part of the change, a pass would mean nothing.
    for path in paths(git(checkout.root, "diff", "--name-only", "-z", "HEAD")):
        for note in snapshot.notes:
            if f" {path} " in note:
                raise UsageError(f"The whole change cannot be checked. {note}")
    return snapshot


def _suite(store: Store, old: str, new: str, settings: RepositorySettings) -> tuple[list[Check], str]:
    """The checks, and any doubt about them. A change does not get to choose what it is judged by."""
    verify = checks_of(settings.verify)
    before, after = (read(store, tree, REPOSITORY_FILE) for tree in (old, new))
    if before != after:
        place = f"{REPOSITORY_FILE}, before the change"
        earlier = checks_of(parse_toml(before or b"", RepositorySettings, place).verify)
        if earlier and earlier != verify:
            doubt = f"The change edits `verify` in {REPOSITORY_FILE}, and is judged by what it was before."
            return earlier, doubt
        if verify and not earlier:
            doubt = f"The test command comes from the change itself, which adds it to {REPOSITORY_FILE}."
            return verify, doubt
    if verify:
        return verify, ""
    command = usual_command(Files.of_tree(store, old))
    if command is None:
        raise UsageError(
            'Cannot tell how this project is tested. Give the command, as in: --verify "make test"'
        )
    return [command], ""


def _currency(config: UserConfig) -> str | None:
    """With no model or no key, only the examiner is skipped."""
    with suppress(UsageError):
        return require_models(config, ["reasoning"], {})
    return None
