"""What a server's complaints have taught us about the requests that it takes."""

import re
from dataclasses import dataclass, replace
from typing import Self

from agents.gateway.failures import Failure
from agents.gateway.protocols.registry import WIRES
from agents.gateway.spec import ModelSpec

_BLAMES_THE_CAP = r"max_(completion_|output_)?tokens|in the (completion|output)|output tokens"
_CONTEXT_SIZE = (
    r"(?:context length (?:is|of)(?: only)? |max_model_len=\D*|context limit: \d+ \+ \d+ > )(\d{3,9})"
)
_WANTS_RESPONSES = r"use (the )?(/?v1/responses|responses api)|only supported in v1/responses"


@dataclass(frozen=True)
class Dialect:
    quirks: frozenset[str] = frozenset()  # fields of the protocol that the server refuses or demands
    context: int | None = None  # the server's own figure, where it is smaller than the table's
    wants_responses: bool = False

    def applied_to(self, spec: ModelSpec) -> ModelSpec:
        if self.context:
            spec = spec.model_copy(update={"context": self.context})
        if self.wants_responses:
            spec = spec.model_copy(update={"protocol": "openai-responses"})
        return spec

    def after(self, failure: Failure, spec: ModelSpec) -> Self:
        """Unchanged, unless `failure` names something that a request can do differently."""
        said = str(failure).lower()
        if failure.kind == "overflow":
            size = re.search(_CONTEXT_SIZE, said)
            if size and re.search(_BLAMES_THE_CAP, said) and 0 < int(size[1]) < spec.context:
                return replace(self, context=int(size[1]))
        if spec.protocol == "openai" and re.search(_WANTS_RESPONSES, said):
            return replace(self, wants_responses=True)
        if failure.kind != "rejected":
            return self
        named = {quirk for quirk in WIRES[spec.protocol].quirks if quirk in said}
        return replace(self, quirks=self.quirks | named)
