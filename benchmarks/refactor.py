"""Time and money on a 40-file refactor, beside the peers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.peers.running import AUTOGEN, MINI, time_alone, time_copies
from benchmarks.rig import Row, new_rig
from benchmarks.shop import GOAL, Shop
from benchmarks.simulation import ABSENT, INSTRUCTION, TIERS, Meter, Model
from tests.support.cli import UNITTEST

COPIES = 8


@dataclass(frozen=True)
class Result:
    name: str
    seconds: float
    meter: Meter


def refactor():
    shop = Shop()
    paths, task = list(shop.edits), f"{GOAL}\nTest with: {UNITTEST}"
    split = [paths[number::COPIES] for number in range(COPIES)]
    subtasks = [
        {"id": f"part{number}", "instruction": INSTRUCTION, "files": files, "verify": [ABSENT]}
        for number, files in enumerate(split)
    ]
    tasks = [f"{GOAL}\nFiles: {', '.join(files)}\n" for files in split]

    def measure(name, work):
        meter = Meter(Model(shop))
        with new_rig(shop.before, meter) as rig:
            return Result(name, work(rig), meter)

    def oxherd(rig, *arguments):
        return rig.time_run(*arguments, expected=shop.after).seconds

    def alone(peer):
        return measure(f"one {peer.name}", lambda rig: time_alone(peer, rig, task, shop.after))

    planned = measure(
        "Oxherd, planning included", lambda rig: oxherd(rig, GOAL, "--verify", UNITTEST, "--yes")
    )
    unexamined = measure(
        "Oxherd, planning included, with `--no-examine`",
        lambda rig: oxherd(rig, GOAL, "--verify", UNITTEST, "--yes", "--no-examine"),
    )
    given = measure(
        "Oxherd, given the split",
        lambda rig: oxherd(rig, "--plan", rig.plan(*subtasks, goal=GOAL, done=[ABSENT])),
    )
    given_unexamined = measure(
        "Oxherd, given the split, with `--no-examine`",
        lambda rig: oxherd(rig, "--plan", rig.plan(*subtasks, goal=GOAL, done=[ABSENT]), "--no-examine"),
    )
    copies = measure(f"{COPIES} copies of {MINI.name}", lambda rig: time_copies(MINI, rig, tasks, shop.after))
    # These two mostly wait for the model, so they can share the cores.
    with ThreadPoolExecutor() as pool:
        singles = list(pool.map(alone, (MINI, AUTOGEN)))
    pairings = [*((planned, single, 4) for single in singles), (given, copies, 2)]
    pairings.append((unexamined, min(singles, key=lambda single: single.seconds), 4))
    pairings.append((given_unexamined, copies, 2))
    yield from (_speed(*pairing) for pairing in pairings)
    to_coders = sum(usage.sent for usage in planned.meter.bill if usage.role == "coder")
    yield Row("40 files, tokens sent to coders", "at most 20,000", f"{to_coders:,}", to_coders <= 20_000)
    yield _whole_bill(planned.meter)
    yield from (_money(own, peer, tier) for tier in TIERS for own, peer, _ in pairings)
    yield from map(_usage, (planned, given, *singles, copies))


def _whole_bill(meter):
    roles = ("planner", "coder", "examiner")
    shares = [
        f"{role} {sum(usage.cost() for usage in meter.bill if usage.role == role):.3f}" for role in roles
    ]
    measured = f"{meter.cost():.3f} CNY ({', '.join(shares)})"
    return Row(
        "40 files, the whole bill with the examiner", "at most 0.122 CNY", measured, meter.cost() <= 0.122
    )


def _speed(own, peer, times):
    ratio = peer.seconds / own.seconds
    measured = f"{ratio:.2f}x ({own.seconds:.1f} s, {peer.seconds:.1f} s)"
    return Row(
        f"40 files, speed: {own.name}, against {peer.name}", f"at least {times}x", measured, ratio >= times
    )


def _money(own, peer, tier):
    ours, theirs = own.meter.cost(), peer.meter.cost(tier)
    measure = f"40 files, money: {own.name}, against {peer.name} on `{tier}`"
    measured = f"{ours / theirs:.2f}x ({ours:.3f}, {theirs:.3f} CNY)"
    if tier == "daily":
        return Row(measure, "", measured, None)
    return Row(measure, "at most 0.5x", measured, ours <= theirs / 2)


def _usage(result):
    bill = result.meter.bill
    sent, cached, written = (
        sum(getattr(usage, key) for usage in bill) for key in ("sent", "cached", "written")
    )
    measured = f"{len(bill)} calls; {sent:,} in, of which {cached:,} cached; {written:,} out"
    return Row(f"40 files, tokens: {result.name}", "", measured, None)
