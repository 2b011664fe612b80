"""The refactors and their slips, as the files beside this one describe them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Slip:
    site: str  # `path::name` of a definition that the refactor touched
    old: str  # occurs once in that definition, after the refactor
    new: str
    witness: str  # code that prints one thing before and after the refactor, and another with the slip

    @property
    def path(self) -> str:
        return self.site.partition("::")[0]


@dataclass(frozen=True)
class Refactor:
    name: str
    language: str
    source: str  # pypi:NAME==VERSION, npm:NAME@VERSION, go:MODULE@VERSION or crate:NAME@VERSION
    goal: str
    edit: str  # the bash script that does it
    test: str
    slips: tuple[Slip, ...] = ()
    setup: str = ""  # run before the first commit


@dataclass(frozen=True)
class Case:
    refactor: Refactor
    slip: Slip | None  # None for the right result

    @property
    def name(self) -> str:
        return f"{self.refactor.name}: {self.slip.site if self.slip else 'right result'}"


def load_refactors() -> list[Refactor]:
    refactors = []
    for file in sorted(HERE.glob("*.toml")):
        for name, table in tomllib.loads(file.read_text(encoding="utf-8")).items():
            slips = tuple(Slip(**slip) for slip in table.pop("slips", []))
            refactors.append(Refactor(name, file.stem, slips=slips, **table))
    return refactors


def cases_of(refactor: Refactor) -> list[Case]:
    return [Case(refactor, slip) for slip in (None, *refactor.slips)]
