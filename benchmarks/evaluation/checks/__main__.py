"""Runs one case's check, in the case's repository and with its Python."""

import sys

from benchmarks.evaluation.checks import hard, mechanical

sys.path.insert(0, ".")
checks = vars(mechanical) | vars(hard)
checks[sys.argv[1].replace("-", "_")]()
