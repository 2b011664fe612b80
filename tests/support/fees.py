"""A project whose tests miss a boundary, and a scripted examiner who tries it."""

from tests.support.cli import in_turn
from tests.support.model_server import Reply, call

FEES = {
    "fees.py": "def fee(total):\n    if total >= 100:\n        return 0\n    return 10\n",
    "test_fees.py": (
        "import unittest\n\nimport fees\n\n\nclass FeesTest(unittest.TestCase):\n"
        "    def test_small(self):\n        self.assertEqual(fees.fee(5), 10)\n\n"
        "    def test_large(self):\n        self.assertEqual(fees.fee(500), 0)\n"
    ),
}
RIGHT = "def fee(total):\n    return 0 if total >= 100 else 10\n"
SLIPPED = RIGHT.replace(">=", ">")
PROBE = "import fees\n\nfor total in (99, 100):\n    print(f'fee of {total}: {fees.fee(total)}')\n"
REASON = "An order of exactly 100 is no longer free."
DIFFERENCE = {
    "label": "fee of 100",
    "old": "0",
    "new": "10",
    "kind": "regression",
    "reason": REASON,
    "expected": "",
}


def with_examiner(examiner, **coders):
    """Like `in_turn`, with the same replies for every part of an examination."""

    def script(request):
        replies = {request.subtask: examiner} if request.role == "examiner" else coders
        return in_turn(**replies)(request)

    return script


def examining(kind="regression"):
    probe = call("run_probe", files=[{"path": "probe.py", "content": PROBE}], command="python probe.py")
    finding = {"label": "fee of 100", "kind": kind, "reason": REASON}
    submit = call("submit_findings", findings=[finding])
    # A difference has to be seen before it can be passed.
    return [Reply(probe, submit)] if kind == "regression" else [Reply(probe), Reply(submit)]
