"""Which forms a page offers, and the one that came back with a message and the text that it held."""

from dataclasses import dataclass

from supervisor.journal.state import ACTIVE, ENDED, Run

_TYPED_BY_HAND = ("text", "feedback", "hint", "budget", "plan")


@dataclass(frozen=True)
class Returned:
    """A form that was sent and not acted on."""

    form: str  # its name among those offered
    action: str
    typed: dict[str, str]
    message: str
    status: int
    confirmation: str = ""  # the label of a button that goes ahead after all

    @property
    def texts(self) -> list[str]:
        return [self.typed[name] for name in _TYPED_BY_HAND if name in self.typed]


@dataclass(frozen=True)
class Forms:
    offered: frozenset[str]
    seen: int = 0  # how far the run had come, which tells a second click from a second request
    returned: Returned | None = None

    def problem(self, form: str) -> Returned | None:
        return self.returned if self.returned and self.returned.form == form else None

    def value(self, form: str, field: str, default: str = "") -> str:
        returned = self.problem(form)
        return returned.typed.get(field, default) if returned else default

    @property
    def homeless(self) -> Returned | None:
        """One whose place on the page has gone, as when someone else answered first."""
        return self.returned if self.returned and self.returned.form not in self.offered else None


def forms_for(run: Run) -> frozenset[str]:
    stopped = run.status in ("paused", "failed", "cancelled")
    has_coders = not run.options.check_only
    applies = {
        # A check that did not pass has given its answer.
        "resume": stopped and (has_coders or run.status != "failed"),
        "again": stopped and has_coders and not run.options.follows,
        "cancel": run.status not in ENDED,
        "tell": has_coders and run.status != "done",
        "rerun": has_coders and run.status not in ACTIVE and run.terms is not None and not run.revision,
    }
    asks = [f"ask-{ask.key}" for ask in run.asks]
    return frozenset([*asks, *(name for name, does in applies.items() if does)])
