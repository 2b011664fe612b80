"""Driving a run until it stops, for whatever reason, and leaving it in a truthful state."""

import asyncio
import ctypes
import gc
import signal
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from core.errors import NeedsPerson, Paused, RunFailed, UsageError
from sandbox.api import SandboxLost, SandboxUnavailable
from supervisor.config import UserConfig
from supervisor.engine.assembly import assemble
from supervisor.engine.disk import full_disk
from supervisor.engine.ending import Stop, settle
from supervisor.engine.inbox import POLL_SECONDS, take_messages
from supervisor.engine.models.metered import Models
from supervisor.engine.models.routing import route
from supervisor.engine.planning.approval import PlanDenied
from supervisor.journal.events import Resumed, StatusChanged
from supervisor.journal.state import Run, RunStatus
from supervisor.journal.writer import Journal

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # of glibc's mallopt
_LARGE_BLOCK = 512 * 1024
_NEEDED_LATER = ("agents.coder.coder", "agents.verifier.checks.registry", "pyflakes.checker")


def drive(journal: Journal, config: UserConfig, *, stays: bool = True) -> Stop:
    """`stays`: when a wait has a time limit, sit it out here, so that its default is applied on time."""
    _keep_the_heap_small()
    try:
        stop = asyncio.run(_supervise(journal, config, stays))
        return settle(journal, stop)
    except Exception as error:
        full = full_disk(journal.home, error)
        reason = full or f"Oxherd failed: {error!r}"
        # Should this fail too, the dropped lock shows the run as paused.
        with suppress(sqlite3.Error):
            journal.append(StatusChanged("paused", reason))
        if not full:
            raise
        journal.run.status, journal.run.reason = "paused", reason
        return Stop("paused", reason)


def _keep_the_heap_small() -> None:
    with suppress(AttributeError):
        mallopt = ctypes.CDLL(None).mallopt
        # Glibc gives each thread a heap that no other can reuse, although only one runs Python at a time.
        mallopt(_M_ARENA_MAX, 1)
        # Once it has freed one large block, it would take the next from the heap and never give it back.
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)


async def _supervise(journal: Journal, config: UserConfig, stays: bool) -> Stop:
    """Watches the inbox, the clock and the signals while the work goes on."""
    loop, limits = asyncio.get_running_loop(), config.limits
    interrupted = asyncio.Event()
    for number in _SIGNALS:
        loop.add_signal_handler(number, interrupted.set)
    journal.append(Resumed())
    take_messages(journal, limits)
    if journal.run.cancelling:
        return Stop("cancelled")
    leaving = asyncio.Event()
    work = asyncio.create_task(_work(journal, config, stays, leaving))
    stop = None
    try:
        while not stop and not (await asyncio.wait([work], timeout=POLL_SECONDS))[0]:
            # An answer taken now would never be acted on. Left in the inbox, its sender goes on with it.
            if not leaving.is_set():
                take_messages(journal, limits)
            if journal.run.cancelling:
                stop = Stop("cancelled")
            elif interrupted.is_set():
                stop = Stop("paused", "It was interrupted.")
            elif journal.run.working_seconds() > limits.seconds:
                stop = _paused(Paused(f"Its time budget of {limits.seconds:g} s is used up.", "time"))
    finally:
        work.cancel()
        await asyncio.wait([work])
    return stop or work.result()


async def _work(journal: Journal, config: UserConfig, stays: bool, leaving: asyncio.Event) -> Stop:
    models = Models(journal, config)
    _load_meanwhile(journal, config, models)
    try:
        async with assemble(journal, config, models) as phases:
            while True:
                try:
                    await phases.advance()
                    return Stop("done")
                except NeedsPerson:
                    if not await _answered(journal, config, stays):
                        leaving.set()
                        return Stop("cancelled" if journal.run.cancelling else "waiting_human")
    except PlanDenied:
        return Stop("cancelled", "The plan was denied.")
    except RunFailed as error:
        return Stop("failed", str(error))
    except Paused as error:
        return _paused(error)
    except SandboxLost as error:
        return Stop("paused", full_disk(journal.home, error) or str(error))
    except (UsageError, SandboxUnavailable) as error:
        reason = full_disk(journal.home, error)
        if reason:
            return Stop("paused", reason)
        return Stop(_status_after_a_mistake(journal.run), str(error), bad_usage=True)


def _paused(pause: Paused) -> Stop:
    return Stop("paused", str(pause), shortage=pause.shortage)


def _status_after_a_mistake(run: Run) -> RunStatus:
    """Only a run that has nothing to lose ends over a mistake that can be put right."""
    if run.revision or run.options.check_only:
        return "failed"
    if run.asks:
        return "waiting_human"
    proposed_by_person = 1 if run.options.plan_file else 0
    planner_has_worked = run.proposals > proposed_by_person
    return "paused" if run.terms or planner_has_worked else "failed"


async def _answered(journal: Journal, config: UserConfig, stays: bool) -> bool:
    open_asks = len(journal.run.asks)
    take_messages(journal, config.limits)
    if journal.run.cancelling:
        return False
    if len(journal.run.asks) == open_asks > 0:
        if not (stays and config.limits.wait_seconds):
            return False
        journal.append(StatusChanged("waiting_human"))
        while len(journal.run.asks) == open_asks or journal.run.cancelling:
            await asyncio.sleep(POLL_SECONDS)
    return True


def _load_meanwhile(journal: Journal, config: UserConfig, models: Models) -> None:
    run = journal.run
    spec = models.spec(route(run, "coder" if run.proposals else "planner", config.routing).model)

    def load() -> None:
        with _importing_quickly():
            # A missing key is reported by the call that needs it.
            with suppress(UsageError):
                if spec:
                    models.gateway.warm(spec)
            if not run.options.check_only:
                for name in _NEEDED_LATER:
                    import_module(name)

    threading.Thread(target=load, daemon=True).start()


@contextmanager
def _importing_quickly() -> Iterator[None]:
    # Each system call of the run would otherwise wait 5 ms for the importing thread to let go.
    usual = sys.getswitchinterval()
    sys.setswitchinterval(usual / 10)
    gc.disable()  # Imports make many objects, and free none.
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(5_000, 200, 20)  # Each file that pyflakes reads leaves garbage in cycles.
        gc.enable()
        sys.setswitchinterval(usual)
