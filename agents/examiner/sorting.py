"""Giving each difference its kind. Only a label that differed can have one, and none escapes by silence."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agents.codemap.sources import window
from agents.examiner.trial import NOT_PRINTED, Trial
from core.examination import Difference, DifferenceKind, KeptProbe
from core.validation import Strict

UNSORTED = "The examiner did not explain this difference."
_VALUE_CHARS = 300
_REASON_CHARS = 500
_AS_ASKED = "The goal asks for {}."
_WORD = re.compile(r"\w+")


class Judgement(Strict):
    label: str
    kind: DifferenceKind
    reason: str = ""
    expected: str = ""


def unsorted(trial: Trial) -> list[Difference]:
    differences = []
    for label, new in trial.new.items():
        old = trial.old[label]
        # Long values are cut around the place where they part.
        start = 0
        if max(len(old), len(new)) > _VALUE_CHARS:
            start = max(_shared_length(old, new) - _VALUE_CHARS // 3, 0)
        before, after = window(old, start, _VALUE_CHARS), window(new, start, _VALUE_CHARS)
        differences.append(Difference(label, before, after, "regression", UNSORTED))
    return differences


def _shared_length(old: str, new: str) -> int:
    shorter = min(len(old), len(new))
    return next((index for index in range(shorter) if old[index] != new[index]), shorter)


def judged(difference: Difference, judgements: Sequence[Judgement]) -> Difference:
    judgement = _judgement_of(difference.label, judgements)
    if judgement is None:
        return difference
    kind, expected = judgement.kind, judgement.expected[:_VALUE_CHARS]
    reason = judgement.reason[:_REASON_CHARS]
    if kind == "intended" and expected:
        kind = "intended" if expected in difference.new else "regression"
    # To expect a part of the old value is to ask for the old value, and only all of that mends it.
    if kind == "regression" and expected not in difference.old:
        reason = f"It should show {expected}. {reason}".rstrip()
        return replace(difference, kind=kind, reason=reason, expected=expected)
    if kind == "intended" and expected and not reason:
        reason = _AS_ASKED.format(expected)
    return replace(difference, kind=kind, reason=reason)


def is_waved_through(difference: Difference, judgements: Sequence[Judgement]) -> bool:
    """Whether it passes on the examiner's word alone, with no expected text to hold it to."""
    judgement = _judgement_of(difference.label, judgements)
    if judgement is None or judgement.kind == "regression":
        return False
    return judgement.kind == "minor" or not judgement.expected


def is_foreseen(trial: Trial, judgements: Sequence[Judgement]) -> bool:
    """Whether the examiner said of each difference, before it saw any, exactly which words would be new."""
    for label, new in trial.new.items():
        judgement = _judgement_of(label, judgements)
        if judgement is None or judgement.kind != "intended" or not judgement.expected:
            return False
        if not _differs_only_by(trial.old[label], new, judgement.expected):
            return False
    return True


def _differs_only_by(old: str, new: str, expected: str) -> bool:
    """Whether `expected` came in at one place, either beside the old words or for as many of them."""
    words = len(_WORD.findall(expected))
    before, found, after = new.partition(expected)
    if not found:
        return False
    if old.startswith(before) and old.endswith(after) and len(before) + len(after) <= len(old):
        return len(_WORD.findall(old[len(before) : len(old) - len(after)])) <= words
    # What parts it from its neighbour came with it, like the comma of a list.
    return old in (before + re.sub(r"^[\s,'\"]+", "", after), re.sub(r"[\s,'\"]+$", "", before) + after)


def _judgement_of(label: str, judgements: Sequence[Judgement]) -> Judgement | None:
    exact = [one for one in judgements if one.label.strip() == label]
    by_prefix = [one for one in judgements if one.label.endswith("*") and label.startswith(one.label[:-1])]
    return min(exact or by_prefix, key=lambda one: one.kind != "regression", default=None)


def sorted_probes(trials: Sequence[Trial], judgements: Sequence[Judgement]) -> list[KeptProbe]:
    """The probes worth keeping. A corrected probe takes back what an earlier one showed under the same label."""
    kept = []
    for index, trial in enumerate(trials):
        later = trials[index + 1 :]
        differences = []
        for difference in unsorted(trial):
            label, sorted_one = difference.label, judged(difference, judgements)
            repeated = any(label in other.new for other in later)
            corrected = sorted_one is difference and any(label in other.same for other in later)
            if not repeated and not corrected:
                differences.append(sorted_one)
        taken_back = len(differences) < len(trial.new)
        if differences or not (trial.fault or taken_back):
            kept.append(KeptProbe(trial.probe, tuple(differences)))
    return kept


def carried_over(kept: KeptProbe, trial: Trial, *, same_base: bool) -> KeptProbe:
    """What a kept probe shows now. A regression stands until its label is seen to have the right value."""
    earlier = {difference.label: difference for difference in kept.differences}
    differences = []
    for now in unsorted(trial):
        was = earlier.get(now.label)
        if was and was.expected and was.new != now.new and was.expected in now.new:
            now = replace(now, kind="intended", reason=_AS_ASKED.format(was.expected))
        elif was and (was.kind == "regression" or was.new == now.new):
            now = replace(now, kind=was.kind, reason=was.reason, expected=was.expected)
        differences.append(now)
    for was in kept.regressions:
        settled = was.label in trial.new or was.label in trial.same or _is_gone(was, trial)
        if not settled and (same_base or was.label in trial.old):
            differences.append(replace(was, new=f"(unknown: {trial.fault or 'its value is not stable'})"))
    return replace(kept, differences=tuple(differences))


def _is_gone(difference: Difference, trial: Trial) -> bool:
    """Whether a line that only the new code printed is now printed by neither."""
    return difference.old == NOT_PRINTED and not trial.fault and difference.label not in trial.old
