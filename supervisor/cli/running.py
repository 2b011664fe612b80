"""Commands that start work."""

import os
from pathlib import Path
from typing import Annotated

import typer

from core.errors import UsageError
from supervisor.cli.deploying import require_deployable
from supervisor.cli.output import say
from supervisor.cli.parameters import (
    AsJson,
    Budget,
    Detach,
    ModelName,
    RunName,
    SubtaskName,
    actor,
    example,
    find_run,
)
from supervisor.home import Home

commands = typer.Typer()
Verify = Annotated[
    list[str] | None, typer.Option(metavar="CMD", help="A command that must keep passing. Repeatable.")
]
Done = Annotated[
    list[str] | None,
    typer.Option(metavar="CMD", help="A command that fails now and must pass after. Repeatable."),
]
NoExamine = Annotated[
    bool, typer.Option("--no-examine", help="Do not have a model probe the changed code for differences.")
]


@commands.command(
    epilog=example(
        'oxherd run "Rename get_user to fetch_user" --verify "pytest -q"', "oxherd run --plan plan.toml"
    )
)
def run(
    goal: Annotated[str, typer.Argument(help="The refactor, in words.", show_default=False)] = "",
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Run this plan, with no planner.")] = None,
    verify: Verify = None,
    done: Done = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Model calls at once. Default: 8.")] = None,
    model: ModelName = None,
    budget: Budget = None,
    follows: Annotated[
        str | None, typer.Option("--from", metavar="RUN", help="Start from this run's result.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve the planner's plan unseen.")] = False,
    deploy: Annotated[
        bool, typer.Option("--deploy", help="When it is done, put it live on the test target.")
    ] = False,
    no_examine: NoExamine = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Carry out a refactor, and deliver it as a verified branch."""
    if not goal.strip() and not plan:
        raise UsageError(
            'The goal is empty. Give it in words, as in oxherd run "Rename a to b", or give --plan FILE.'
        )
    from core.plan_format import WrittenPlan
    from supervisor.actions.submit import Submission, submit
    from supervisor.cli.foreground import carry_on
    from supervisor.config import user_config
    from supervisor.toml_files import read_toml

    home, earlier = Home.find(), find_run(follows) if follows else None
    submission = Submission(
        Path.cwd(),
        actor(),
        goal,
        plan=read_toml(plan, WrittenPlan).as_plan() if plan else None,
        plan_file=plan,
        verify=verify or (),
        done=done or (),
        jobs=jobs,
        model=model,
        budget=budget,
        yes=yes,
        deploy=deploy,
        examine=not no_examine,
        follows=earlier[0].run(earlier[1]) if earlier else None,
    )
    config = user_config(home)
    if deploy:
        require_deployable(home, config, Path(submission.follows.repo) if submission.follows else Path.cwd())
    carry_on(submit(home, config, submission), config, detached=detach, as_json=as_json)


@commands.command(epilog=example('oxherd plan "Drop Python 2 support" -o plan.toml'))
def plan(
    goal: Annotated[str, typer.Argument(help="The refactor, in words.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the plan.")],
    verify: Verify = None,
    done: Done = None,
    model: ModelName = None,
    budget: Budget = None,
) -> None:
    """Write the planner's plan to a file, to read or edit before anything is coded."""
    from supervisor.actions.submit import Submission, submit
    from supervisor.cli.foreground import exit_code, watch
    from supervisor.cli.summary import show_outcome
    from supervisor.config import user_config
    from supervisor.journal.events import PlanProposed
    from supervisor.plans.writing import plan_toml

    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise UsageError(f"Cannot write {output}: choose a file in a folder that you can write to.")
    home = Home.find()
    config = user_config(home)
    given = Submission(
        Path.cwd(),
        actor(),
        goal,
        plan_file=output,
        verify=verify or (),
        done=done or (),
        model=model,
        budget=budget,
    )
    with submit(home, config, given) as journal:
        stop, run_id = watch(journal, config, stays=False), journal.run.id
        ask = next((ask for ask in journal.run.asks if ask.kind == "plan"), None)
        if not ask:
            show_outcome(journal.reader, journal.state, stop)
            raise typer.Exit(exit_code(stop))
        output.write_text(plan_toml(next(journal.reader.every(run_id, PlanProposed)).plan), encoding="utf-8")
    say(f"{ask.text}\n\nWrote {output}. Run it, edited or not, with: oxherd approve {run_id} --plan {output}")


@commands.command(epilog=example('oxherd rerun last callers-2 --hint "Keep the keyword arguments"'))
def rerun(
    run: RunName,
    subtask: SubtaskName,
    hint: Annotated[str, typer.Option(metavar="TEXT", help="Advice for the coder.", show_default=False)] = "",
    model: ModelName = None,
    from_step: Annotated[
        int | None,
        typer.Option(metavar="N", help="Keep the latest attempt's steps 1 to N, and go on from there."),
    ] = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Do one subtask again, and replay what depends on it. If that fails, the earlier result stands."""
    from supervisor.actions import revise
    from supervisor.cli.foreground import carry_on
    from supervisor.config import user_config

    reader, run_id = find_run(run)
    config = user_config(reader.home)
    journal = revise.rerun(reader, config, run_id, actor(), subtask, hint, model or "", from_step)
    carry_on(journal, config, detached=detach, as_json=as_json)


@commands.command(epilog=example("oxherd update last --onto main"))
def update(
    run: RunName,
    onto: Annotated[
        str, typer.Option(metavar="REF", help="The branch, tag or commit to move the result onto.")
    ],
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Carry a result to a branch that has moved on, and verify it again."""
    from supervisor.actions import revise
    from supervisor.cli.foreground import carry_on
    from supervisor.config import user_config

    reader, run_id = find_run(run)
    config = user_config(reader.home)
    carry_on(revise.update(reader, run_id, actor(), onto), config, detached=detach, as_json=as_json)


@commands.command(epilog=example("oxherd replay last"))
def replay(run: RunName, as_json: AsJson = False) -> None:
    """Play a run's recorded model replies through the live system, as a new run. It needs no key."""
    from supervisor.actions import replays
    from supervisor.cli.foreground import carry_on
    from supervisor.config import user_config

    reader, run_id = find_run(run)
    config = user_config(reader.home)
    carry_on(replays.replay(reader, run_id, actor()), config, as_json=as_json)


@commands.command(epilog=example("oxherd demo", "oxherd demo --deploy"))
def demo(
    deploy: Annotated[
        bool, typer.Option("--deploy", help="End in a link to the project's site, on loopback.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Refactor a small bundled project, with recorded model replies. It needs no key."""
    from supervisor.cli.foreground import carry_on
    from supervisor.config import user_config
    from supervisor.demo.demo import start_demo

    home = Home.find()
    config = user_config(home)
    carry_on(start_demo(home, config, actor(), deploy), config, as_json=as_json)


@commands.command(hidden=True)
def drive(run: str, lock: Annotated[int, typer.Option()]) -> None:
    """The background process of a detached run."""
    from supervisor.cli.foreground import carry_on
    from supervisor.config import user_config
    from supervisor.journal.writer import Journal

    home = Home.find()
    os.set_inheritable(lock, False)
    carry_on(Journal.open(home, run, lock), user_config(home))
