"""Prints a digest of the dates and names of every country and subdivision, year by year."""

import hashlib

import holidays

# Twenty-eight years in a row hold every kind of calendar, and the others reach older rules.
YEARS = [*range(1870, 1997, 7), *range(1997, 2025)]


def outcome(calendar, subdivision, observed, year):
    try:
        return sorted(calendar(years=year, subdiv=subdivision, observed=observed, expand=False).items())
    except Exception as error:
        return type(error).__name__


for name, calendar in sorted(vars(holidays).items()):
    if isinstance(calendar, type) and holidays.HolidayBase in calendar.__bases__:
        for subdivision in [None, *calendar.subdivisions]:
            outcomes = [
                outcome(calendar, subdivision, observed, year) for observed in (True, False) for year in YEARS
            ]
            days = sum(len(one) for one in outcomes if isinstance(one, list))
            print(name, subdivision, days, hashlib.sha256(repr(outcomes).encode()).hexdigest())
