"""Odds and ends."""

import re
import sys

VERBOSE = False


def log(level, message):
    """Level is 0 for detail, 1 for news and 2 for trouble."""
    if VERBOSE or level > 1:
        print(message, file=sys.stderr)


def format_price(cents):
    return f"${cents // 100}.{cents % 100:02}"


def parse_price(text):
    dollars, _, cents = text.lstrip("$").partition(".")
    return int(dollars) * 100 + int(cents.ljust(2, "0"))


def slugify(title):
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))


def shorten(text, width):
    return text if len(text) <= width else text[: width - 3] + "..."
