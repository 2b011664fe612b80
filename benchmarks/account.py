"""Times the account of 1,000 changed files: `python -m benchmarks.account`."""

import sys
import tempfile
import time
from pathlib import Path

from agents.verifier.account.build import build_account
from supervisor.cli.app import collect_seldom
from tests.support.accounts import Accounts, edited, rename
from tests.support.shops import PYTHON, TYPESCRIPT

FILES = 1_000
HELPERS = 8  # functions in each file, besides the one that calls what is renamed
TARGET = 5  # seconds

_LANGUAGES = {
    "Python": (
        PYTHON,
        "shop/part{}/use{}.py",
        "import math\n\nfrom shop.fees import tax\nfrom shop.rates import LIMIT, RATE\n\n\ndef due():\n    return tax(7)\n",
    ),
    "TypeScript": (
        TYPESCRIPT,
        "src/part{}/use{}.ts",
        "import { tax } from '../fees'\nimport { LIMIT, RATE } from '../rates'\n\nexport const due = () => tax(7)\n",
    ),
}


def project(shop, path, head):
    files = dict(shop.files)
    for number in range(FILES):
        helpers = (shop.shipping.replace("shipping", f"step_{number}_{index}") for index in range(HELPERS))
        files[path.format(number // 50, number)] = "\n\n".join([head, *helpers])
    return files


def changes():
    """Each with its files, its edit, and how many definitions it should leave to examine."""
    for language, recipe in _LANGUAGES.items():
        files = project(*recipe)
        yield f"{language}: rename a function that every file calls", files, rename("tax", "duty"), 0
        yield f"{language}: move every file", files, _move_parts, 0
        yield f"{language}: edit a function in every file", files, _edit_calls, FILES


def _move_parts(files):
    return {path.replace("/part", "/area"): text for path, text in files.items()}


def _edit_calls(files):
    return {path: text.replace("tax(7)", "tax(7) + 1") for path, text in files.items()}


def main():
    collect_seldom()
    print(f"| Change to {FILES:,} files | Lines in each | Entries | CPU seconds |\n|---|---|---|---|")
    slowest = 0
    for title, files, edit, to_examine in changes():
        with tempfile.TemporaryDirectory() as folder:
            accounts = Accounts(Path(folder))
            old, new = accounts.tree(files), accounts.tree(edited(files, edit))
            started = time.process_time()
            account = build_account(accounts.trees, old, new)
            seconds = time.process_time() - started
        if len(account.to_examine) != to_examine:
            sys.exit(f"{title} left {len(account.to_examine)} definitions to examine, and not {to_examine}")
        lines = sum(text.count("\n") for text in files.values()) // FILES
        print(f"| {title} | {lines} | {len(account.entries):,} | {seconds:.1f} |", flush=True)
        slowest = max(slowest, seconds)
    print(f"\nThe target of {TARGET} s is {'met' if slowest < TARGET else 'missed'}.")


if __name__ == "__main__":
    main()
