"""Prints a digest of the dates and names of every country and subdivision, year by year."""

import datetime
import hashlib

import holidays

# Twenty-eight years in a row hold every kind of calendar, and the others reach older rules.
YEARS = [*range(1870, 1997, 7), *range(1997, 2025)]


def outcome(calendar, subdivision, observed, year):
    try:
        return sorted(calendar(years=year, subdiv=subdivision, observed=observed, expand=False).items())
    except Exception as error:
        return type(error).__name__


def grown(calendar, subdivision):
    """Rules that read the days already there can go wrong only when later years are added."""
    try:
        days = calendar(years=2020, subdiv=subdivision)
        days[datetime.date(2020, 6, 7)] = "A Sunday of the user's"
        for year in (2022, 2021, 2017):
            days.get(datetime.date(year, 1, 1))
        return sorted(days.items())
    except Exception as error:
        return type(error).__name__


for name, calendar in sorted(vars(holidays).items()):
    if isinstance(calendar, type) and holidays.HolidayBase in calendar.__bases__:
        for subdivision in [None, *calendar.subdivisions]:
            outcomes = [
                outcome(calendar, subdivision, observed, year) for observed in (True, False) for year in YEARS
            ]
            outcomes.append(grown(calendar, subdivision))
            days = sum(len(one) for one in outcomes if isinstance(one, list))
            print(name, subdivision, days, hashlib.sha256(repr(outcomes).encode()).hexdigest())
