"""Work that every run of the command would repeat, done once before it is forked."""

import gc
import importlib
from functools import cache

import typer.main

_PRELOADED = (
    "supervisor.cli.app",
    "supervisor.cli.foreground",
    "supervisor.engine.driver",
    "agents.coder.coder",
    "agents.coder.outsider",
    "agents.verifier.checks.registry",
    "supervisor.actions.revise",
    "supervisor.actions.steer",
    "supervisor.web.report",
    "supervisor.web.server",
    "agents.gateway.connection",
    "sandbox.bubblewrap",
    "sandbox.local",
    "openai.resources",
    "anthropic",
    "httpcore2",
    "anyio._backends._asyncio",
    "pyflakes.checker",
    "concurrent.futures.thread",
)


def warm_up():
    for name in _PRELOADED:
        importlib.import_module(name)
    _build_models()
    _compile_globs()
    _compile_templates()
    _build_commands()
    gc.freeze()


def _build_models():
    from core.validation import Strict

    for model in Strict.__subclasses__():
        for each in (model, *model.__subclasses__()):
            each.model_rebuild()


def _compile_globs():
    """`re` keeps what it has compiled, so this also serves a later `Globs` of the same patterns."""
    from agents.guard.secrets import denied_globs
    from core.globs import Globs

    constants = [each for each in gc.get_objects() if type(each) is Globs]
    for globs in (*constants, denied_globs(())):
        globs.select([".env"])


def _compile_templates():
    from agents.runtime import prompts
    from supervisor.web import rendering

    for environment, extension in ((prompts._TEMPLATES, "md"), (rendering._environment(), "html")):
        for name in environment.list_templates([extension]):
            environment.get_template(name)


def _build_commands():
    from supervisor.cli.app import app

    typer.main.get_command = cache(typer.main.get_command)
    typer.main.get_command(app)
