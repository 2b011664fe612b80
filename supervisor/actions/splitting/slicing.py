"""Finding out, by trying, which pieces pass alone, which must be stacked, and which must be joined."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field

from core.errors import UsageError
from core.listing import in_a_row
from supervisor.actions.splitting.pieces import Piece, Versions

# Given a tree and a name for what is being tried, lists what is wrong with it.
Faults = Callable[[str, str], Awaitable[list[str]]]
_SHOWN_FAULTS = 1
_MOST_SEEDS = 7


@dataclass(frozen=True, eq=False)
class Slice:
    pieces: list[Piece]
    below: list["Slice"]  # all that it is stacked on, directly or not, in order
    reasons: list[str] = field(default_factory=list)  # why it is stacked or joined

    @property
    def name(self) -> str:
        return name_of(self.pieces)

    @property
    def after(self) -> list["Slice"]:
        return [one for one in self.below if not any(one in other.below for other in self.below)]

    @property
    def with_all_below(self) -> list[Piece]:
        return _pieces_in([*self.below, self])


def name_of(pieces: list[Piece]) -> str:
    return " + ".join(piece.name for piece in pieces)


class Slicer:
    """Each slice passes on its own base, and so does the result of merging the slices so far."""

    def __init__(self, versions: Versions, faults: Faults) -> None:
        self._versions, self._faults = versions, faults
        self._slices: list[Slice] = []
        self._waiting: list[Piece] = []

    async def slices(self, pieces: list[Piece]) -> list[Slice]:
        self._waiting = list(pieces)
        while self._waiting:
            if not await self._take_whole_pieces() and not await self._take_a_first_stage():
                await self._join()
        return self._slices

    async def _take_whole_pieces(self) -> bool:
        before = len(self._slices)
        for piece in list(self._waiting):
            if self._is_ready([piece]) and not await self._try([piece], self._slices):
                await self._accept([piece], [])
        return len(self._slices) > before

    async def _take_a_first_stage(self) -> bool:
        merged = self._tree([], self._slices)
        for index, piece in enumerate(self._waiting):
            for early, late in self._versions.stages_of(piece) if self._is_ready([piece]) else ():
                is_news = self._tree([early], self._slices) != merged
                if is_news and not await self._try([early], self._slices):
                    self._waiting[index : index + 1] = [early, late]
                    await self._accept([early], [])
                    return True
        return False

    async def _join(self) -> None:
        """All that waits makes the whole result, which passes. As much is left out as can be."""
        joined = list(self._waiting)
        faults = await self._try(joined, self._slices)
        if faults:
            raise UsageError(
                f"The whole result no longer passes here, so it cannot be split: {_said(faults)}"
            )
        while True:
            fewer = await self._without_one(joined) or await self._part_of(joined)
            if not fewer:
                break
            joined = fewer
        reasons = []
        for piece in joined:
            rest = [other for other in joined if other is not piece]
            if rest and self._is_ready(rest):
                why = _said(await self._try(rest, self._slices))
                reasons.append(f"It includes {piece.name}, because the rest does not pass without it: {why}")
        await self._accept(joined, reasons)

    async def _without_one(self, joined: list[Piece]) -> list[Piece]:
        for piece in reversed(joined):
            rest = [other for other in joined if other is not piece]
            if rest and self._is_ready(rest) and not await self._try(rest, self._slices):
                return rest
        return []

    async def _part_of(self, joined: list[Piece]) -> list[Piece]:
        """Two pairs that each need their other half pass apart, although no single piece can be left out."""
        # Of three or fewer, each part has been tried already.
        seeds = [piece for piece in joined if self._is_ready([piece])] if len(joined) > 3 else []
        for seed in seeds[:_MOST_SEEDS]:
            part = [seed]
            while part and await self._try(part, self._slices):
                part = await self._with_one_that_helps(part, joined)
            if 0 < len(part) < len(joined):
                return part
        return []

    async def _with_one_that_helps(self, part: list[Piece], joined: list[Piece]) -> list[Piece]:
        faults = set(await self._try(part, self._slices))
        for piece in joined:
            more = [other for other in joined if other in part or other is piece]
            if (
                piece not in part
                and self._is_ready(more)
                and faults - set(await self._try(more, self._slices))
            ):
                return more
        return []

    async def _accept(self, pieces: list[Piece], reasons: list[str]) -> None:
        paths = {path for piece in pieces for path in piece.files}
        sharing = [one for one in self._slices if any(paths & piece.files.keys() for piece in one.pieces)]
        required = self._with_those_below(sharing)
        faults = await self._try(pieces, required)
        below = await self._fewest_below(pieces, required) if faults else required
        if faults:
            reasons = [*reasons, f"It is stacked, because it does not pass alone: {_said(faults)}"]
        elif sharing:
            reasons = [*reasons, "It is stacked, because an earlier slice changes the same files."]
        self._slices.append(Slice(pieces, below, reasons))
        self._waiting = [piece for piece in self._waiting if piece not in pieces]

    async def _fewest_below(self, pieces: list[Piece], required: list[Slice]) -> list[Slice]:
        below = list(self._slices)
        # Callers of one new name all need the same, so the last slice's needs are a good guess.
        guess = self._with_those_below([*required, *below[-1].below])
        if not await self._try(pieces, guess):
            below = guess
        for one in reversed(list(below)):
            rest = [other for other in below if other is not one]
            is_on_top = one not in required and not any(one in other.below for other in rest)
            if is_on_top and not await self._try(pieces, rest):
                below = rest
        return below

    def _is_ready(self, pieces: list[Piece]) -> bool:
        """False while a piece that is left waiting has an earlier change to one of their files."""
        others = [other for other in self._waiting if other not in pieces]
        return not any(
            other.files.get(path, version) < version
            for piece in pieces
            for path, version in piece.files.items()
            for other in others
        )

    def _with_those_below(self, slices: Collection[Slice]) -> list[Slice]:
        wanted = {*slices, *(lower for one in slices for lower in one.below)}
        return [one for one in self._slices if one in wanted]

    async def _try(self, pieces: list[Piece], below: list[Slice]) -> list[str]:
        place = f"on top of {' and '.join(one.name for one in below)}" if below else "alone"
        return await self._faults(self._tree(pieces, below), f"{name_of(pieces)}, {place}")

    def _tree(self, pieces: list[Piece], below: list[Slice]) -> str:
        return self._versions.tree_with([*_pieces_in(below), *pieces])


def _pieces_in(slices: list[Slice]) -> list[Piece]:
    return [piece for one in slices for piece in one.pieces]


def _said(faults: list[str]) -> str:
    return in_a_row(faults, _SHOWN_FAULTS)
