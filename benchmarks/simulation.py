"""One simulated model for every tool: the same judgement, the same speed and the same meter."""

import json
import re
import time
from dataclasses import dataclass
from os.path import commonprefix

from benchmarks.shop import PATTERN
from tests.support.cli import UNITTEST, finish
from tests.support.model_server import Reply, call

FIRST_TOKEN_SECONDS, TOKENS_PER_SECOND, CHARS_PER_TOKEN = 1, 60, 4
# CNY per million tokens, in and out. Cached input costs a tenth.
TIERS = {"daily": (1, 2), "reasoning": (8, 28)}
INSTRUCTION = "Replace each raise of errors.AppError with NotFound, Invalid or Conflict, whichever fits."
ABSENT = {"absent": PATTERN}
_SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
_SEARCH = f"for f in {{names}}; do echo $f; grep -B2 -A1 '{PATTERN}' $f; done"
_PROBE = """import importlib
for name in {modules!r}.split():
    module = importlib.import_module("shop." + name)
    for verb in ("find", "check", "reserve"):
        for key in ("a", "b", 1):
            try:
                value = getattr(module, verb)({{"a": {{}}}}, key)
            except Exception as error:
                value = [kind.__name__ for kind in type(error).__mro__], str(error)
            print(f"{{verb}} {{name}} {{key}}: {{value!r}}")
"""
_SUMMARY = "Raise specific errors."


@dataclass(frozen=True)
class Usage:
    role: str  # blank for a peer
    tier: str
    sent: int  # with the cached tokens
    cached: int
    written: int

    def cost(self, tier=None):
        price_in, price_out = TIERS[tier or self.tier]
        return ((self.sent - 0.9 * self.cached) * price_in + self.written * price_out) / 1e6


class Meter:
    """A provider around a script: it takes its time, caches prefixes and keeps the bill."""

    def __init__(self, script):
        self.bill = []
        self._script, self._cache = script, []

    def __call__(self, request):
        reply, now = self._script(request), time.monotonic()
        prompt = json.dumps(request.body.get("tools", [])) + request.text
        known = [text for model, ready, text in self._cache if model == request.model and ready <= now]
        shared = max((len(commonprefix([prompt, text])) for text in known), default=0)  # noqa: RUF071
        said = "\n".join(filter(None, [reply.text, *(one.arguments for one in reply.calls)]))
        self._cache.append((request.model, now + FIRST_TOKEN_SECONDS, f"{prompt}\n{said}"))
        lengths = (len(prompt), shared, len(said) + sum(len(one.name) for one in reply.calls))
        usage = Usage(
            request.role, request.model.removesuffix("-model"), *(size // CHARS_PER_TOKEN for size in lengths)
        )
        self.bill.append(usage)
        reply.delay = FIRST_TOKEN_SECONDS + usage.written / TOKENS_PER_SECOND
        reply.usage = {
            "prompt_tokens": usage.sent,
            "completion_tokens": usage.written,
            "total_tokens": usage.sent + usage.written,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
        }
        return reply

    def cost(self, tier=None):
        """With a tier, as if every call had gone to that one."""
        return sum(usage.cost(tier) for usage in self.bill)


class Model:
    """It knows the right edits, but gives them only where the whole function is in its context."""

    def __init__(self, shop):
        self._shop = shop

    def __call__(self, request):
        if request.role == "planner":
            return self._plan(request)
        if request.role == "examiner":
            return _examine(request)
        shell = "run_command" if request.role else "bash"
        assigned = request.text.partition("\nFiles: ")[2].partition("\n")[0]
        own = assigned.split(", ") if assigned else list(self._shop.edits)
        unseen = [
            path for path in own if not all(text in request.text for text in self._shop.functions[path])
        ]
        if unseen:
            # The least context that shows each function whole, with each file's name only once.
            names = " ".join(unseen) if assigned else "shop/*.py"
            return Reply(call(shell, command=_SEARCH.format(names=names)))
        command = "\n".join(map(self._sed, own))
        # Whoever handed out the files also runs the tests, so the work can be handed in at once.
        if assigned:
            return Reply(call(shell, command=command), finish(_SUMMARY) if request.role else _submit())
        if "Ran 1 test" not in request.last:
            return Reply(call(shell, command=f"{command}\n{UNITTEST}"))
        assert "\nOK" in request.last, request.last
        return Reply(_submit()) if _SUBMIT in request.text else Reply(text=_SUMMARY)

    def _plan(self, request):
        if not any(path in request.text for path in self._shop.edits):
            return Reply(call("search", pattern=PATTERN))
        each = {"glob": "shop/*.py", "contains": PATTERN, "batch": 5}
        subtask = {"id": "errors", "instruction": INSTRUCTION, "each": each, "verify": [ABSENT]}
        return Reply(call("submit_plan", done=[ABSENT], subtasks=[subtask]))

    def _sed(self, path):
        script = ";".join(f"s/{old}/{new}/" for old, new in self._shop.edits[path])
        return f"sed -i '{script}' {path}"


def _examine(request):
    """It probes the modules that it is shown, and foresees the classes that it read in their edits."""
    modules = sorted(set(re.findall(r"^## changed: \w+ in shop/(\w+)\.py", request.text, re.MULTILINE)))
    chosen = re.findall(r"^ def (\w+)\(.*\n.*\n-.*\n\+ +raise errors\.(\w+)", request.text, re.MULTILINE)
    findings = [{"label": f"{verb} *", "kind": "intended", "expected": kind} for verb, kind in chosen]
    files = [{"path": "probe.py", "content": _PROBE.format(modules=" ".join(modules))}]
    probe = call("run_probe", files=files, command="python probe.py")
    return Reply(probe, call("submit_findings", findings=findings, if_clean=True))


def _submit():
    return call("bash", command=_SUBMIT)
