"""Plants small mistakes in refactors of real packages, and counts how many are found."""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.slips import peer
from benchmarks.slips.accounts import accounted
from benchmarks.slips.checking import Player, check_all, tally
from benchmarks.slips.corpus import Refactor, cases_of, load_refactors
from benchmarks.slips.witnesses import faults_of
from benchmarks.slips.workshop import StepFailed, Workshop


def verify(workshop: Workshop, refactors: list[Refactor], arguments: argparse.Namespace) -> None:
    """Show that every slip passes the tests and has a witness."""
    faults = [fault for refactor in refactors for fault in faults_of(workshop, refactor)]
    if faults:
        raise SystemExit("\n".join(faults))
    print(
        f"All {sum(len(refactor.slips) for refactor in refactors)} slips pass the tests and change behaviour."
    )


def account(workshop: Workshop, refactors: list[Refactor], arguments: argparse.Namespace) -> None:
    """Count the slips that the account singles out, with no model."""
    print(
        "| Refactor | Definitions | Proved the same | To examine | Slips singled out |\n" + "|---" * 5 + "|"
    )
    found = []
    for refactor in refactors:
        right, *slipped = [accounted(workshop, case) for case in cases_of(refactor)]
        found += [one.singles_out for one in slipped]
        counts = len(right.account.entries), len(right.account.of_kind("same")), len(right.account.to_examine)
        score = f"{sum(one.singles_out for one in slipped)} of {len(slipped)}"
        print(f"| {refactor.name} | {' | '.join(map(str, counts))} | {score} |", flush=True)
    print(f"\nThe account singles out {sum(found)} of {len(found)} slips.")


def sites(workshop: Workshop, refactors: list[Refactor], arguments: argparse.Namespace) -> None:
    """List the functions that each refactor touches, in the seeded order. Those with a slip are starred."""
    for refactor in refactors:
        used = {slip.site for slip in refactor.slips}
        print(refactor.name)
        for site in workshop.sites(refactor):
            print(f"  {'*' if site in used else ' '} {site}")


def check(workshop: Workshop, refactors: list[Refactor], arguments: argparse.Namespace) -> None:
    """Run `oxherd check` on every case, with the model at --base-url as the examiner."""
    if not arguments.base_url or not arguments.oxherd:
        raise SystemExit("check needs --base-url, and `oxherd` on the PATH or in --oxherd.")
    players = []
    for number, base_url in enumerate(arguments.base_url):
        players.append(Player(workshop, arguments.oxherd, workshop.folder / "settings" / str(number)))
        players[-1].configure(base_url, arguments.model)
    file = workshop.folder / arguments.results
    print("\n".join(tally(check_all(refactors, players, arguments.jobs, file))))
    print(f"The results are in {file}.")


def selfsame(workshop: Workshop, refactors: list[Refactor], arguments: argparse.Namespace) -> None:
    """Run selfsame on the Python cases."""
    peer.install(workshop)
    found: dict[str, list[bool]] = {"slips": [], "right results": []}
    for case in (case for one in refactors if one.language == "python" for case in cases_of(one)):
        diverged, said = peer.verdict(workshop, case)
        found["slips" if case.slip else "right results"].append(diverged)
        print(f"{case.name}: {said}", flush=True)
    for name, verdicts in found.items():
        print(f"selfsame reports a divergence in {sum(verdicts)} of {len(verdicts)} {name}.")


def main() -> None:
    tasks = {task.__name__: task for task in (account, check, selfsame, sites, verify)}
    listing = "\n".join(f"  {name:9} {task.__doc__}" for name, task in tasks.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.slips",
        description=f"{__doc__}\n\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("task", choices=tasks)
    parser.add_argument("names", nargs="*", metavar="REFACTOR", help="default: all")
    parser.add_argument("--folder", type=Path, help="where to set the refactors up; they are used again")
    parser.add_argument("--oxherd", default=shutil.which("oxherd"), help="the command to measure")
    parser.add_argument(
        "--base-url",
        action="append",
        help="an OpenAI chat endpoint that needs no key; give four, and none sees one refactor twice",
    )
    parser.add_argument("--model", default="examiner", help="the model's id at that endpoint")
    parser.add_argument("--jobs", type=int, default=2, help="cases at once for each endpoint")
    parser.add_argument(
        "--results", default="results.jsonl", help="a file in the folder; a stopped run goes on from it"
    )
    arguments = parser.parse_args()
    refactors = [one for one in load_refactors() if one.name in arguments.names or not arguments.names]
    if len(refactors) < len(set(arguments.names)):
        parser.error(f"the refactors are {', '.join(one.name for one in load_refactors())}")
    workshop = Workshop((arguments.folder or Path(tempfile.mkdtemp(prefix="oxherd-slips-"))).resolve())
    try:
        workshop.install_tools()
        for refactor in refactors:
            workshop.set_up(refactor)
        tasks[arguments.task](workshop, refactors, arguments)
    except StepFailed as error:
        raise SystemExit(str(error)) from None


main()
