"""Starts a project's Go cache from the user's own, so that the first run need not compile Go's library.

The user's cache holds their other projects too. Only this one command sees it, and it runs none of the project's code.
"""

import os
import shlex
from dataclasses import replace
from pathlib import Path

import platformdirs

from sandbox.api import Command
from sandbox.caches.tools import C_FILES
from sandbox.layout import Additions, Mount
from sandbox.session import Host, LocalSession, Surroundings
from sandbox.user_settings import go_settings
from sandbox.workspace.extras import Extras
from sandbox.workspace.pool import Pool

_USERS_CACHE = "/oxherd/users-go-cache"
_SECONDS = 120


async def seed_go_cache(host: Host, pool: Pool, extras: Extras) -> None:
    """If it fails, the first check compiles what is missing."""
    project, runner = host.project, host.runner
    top = host.objects.listing(host.objects.tree_of(project.base))
    if not ("go.mod" in top or "go.work" in top) or not runner.uses_host_dependencies:
        return
    users = Path(go_settings(os.environ).get("GOCACHE") or platformdirs.user_cache_dir("go-build"))
    if not users.is_absolute() or not users.is_dir() or not host.caches.is_empty():
        return
    arguments = [runner.path_inside(users, _USERS_CACHE), *(f"*{ending}" for ending in C_FILES)]
    script = f"set -- {shlex.join(arguments)}\n{Path(__file__).with_suffix('.sh').read_text()}"
    # The repository's variables and programs could make Go start its code.
    bare = Host(host.policy, replace(project, env={}, services=()), runner, host.objects)
    around = Surroundings(extras.without_dependencies(), Additions([Mount(str(users), _USERS_CACHE)]))
    session = LocalSession(bare, pool, sees_denied=True)
    try:
        await session.run_in(around, project.base, Command(script, _SECONDS))
    finally:
        await session.close()
