"""Prints a digest of what each module makes of the numbers in its examples, and of slips in them."""

import hashlib
import random
import re
from pathlib import Path

from stdnum.exceptions import ValidationError
from stdnum.util import get_number_modules

FUNCTIONS = r"validate|checksum|calc_\w+|get_birth_date"


def examples(module):
    text = module.__doc__
    tests = Path("tests", f"test_{module.__name__.removeprefix('stdnum.').replace('.', '_')}.doctest")
    if tests.exists():
        text += tests.read_text(encoding="utf-8")
    quoted = re.findall(r"\('([^'\n]+)'", text)
    listed = re.findall(r"(?m)^\.\.\. (\w[\w ./-]+)$", text)
    return quoted[:25] + listed[:15]


def slips(number, chance):
    number = re.sub(r"[ .-]", "", number) or "0"
    yield from (number, number[:-1], number[:-2], number + "7")
    for _ in range(25):
        place = chance.randrange(len(number))
        yield number[:place] + chance.choice("01234567890123456789ABKX") + number[place + 1 :]


def outcome(function, number):
    try:
        return repr(function(number))
    except Exception as error:
        return type(error).__name__, str(error) if isinstance(error, ValidationError) else ""


for module in sorted(get_number_modules(), key=lambda module: module.__name__):
    chance = random.Random(1)
    numbers = [slip for example in examples(module) for slip in (example, *slips(example, chance))]
    for name in sorted(vars(module)):
        if re.fullmatch(FUNCTIONS, name):
            outcomes = [outcome(getattr(module, name), number) for number in numbers]
            print(module.__name__, name, len(numbers), hashlib.sha256(repr(outcomes).encode()).hexdigest())
