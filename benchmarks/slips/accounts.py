"""Whether the account, with no model, points at the definition that holds a slip."""

from dataclasses import dataclass

from agents.examiner.subjects import Subjects
from agents.verifier.account.build import build_account
from benchmarks.slips.corpus import Case
from benchmarks.slips.workshop import Workshop
from core.account import Account
from core.globs import Globs
from supervisor.git.trees import GitTrees


@dataclass(frozen=True)
class Accounted:
    account: Account
    singles_out: bool  # the slip is an added line of a definition that goes to the examiner


def accounted(workshop: Workshop, case: Case) -> Accounted:
    repo = workshop.repo(case.refactor)
    base, tree = workshop.shell(
        f"git rev-parse main^{{tree}} {workshop.commit_of(case)}^{{tree}}", repo
    ).split()
    trees = GitTrees(repo / ".git")
    account = build_account(trees, base, tree)
    if case.slip is None:
        return Accounted(account, False)
    patch = workshop.shell(f"git diff -U0 refactored {tree}", repo).split("\n")
    planted = {line.rstrip() for line in patch if line.startswith("+") and not line.startswith("+++")}
    for subject in Subjects(trees, base, tree, account, Globs()).all():
        shown = {line.rstrip() for line in "\n".join(subject.sections).split("\n")}
        if subject.entry.path == case.slip.path and planted & shown:
            return Accounted(account, True)
    return Accounted(account, False)
