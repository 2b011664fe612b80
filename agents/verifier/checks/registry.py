"""Every built-in check, in the order in which they run. Each folder lists its own."""

from agents.verifier.checks.environment.registry import RULES as ENVIRONMENT
from agents.verifier.checks.files.registry import RULES as FILES
from agents.verifier.checks.plan.registry import RULES as PLAN
from agents.verifier.checks.source.registry import RULES as SOURCE
from agents.verifier.checks.suite.registry import RULES as SUITE

RULES = [*PLAN, *FILES, *SOURCE, *ENVIRONMENT, *SUITE]
