"""Compares the package's public functions with the README's rules."""

import sys
from calendar import monthrange
from datetime import date, timedelta

from billing.refunds import current_period, refund
from billing.subscriptions import Subscription, renewals, total_charged


def charge_days(started, months):
    for count in range(0, 73, months):
        year, month = divmod(started.year * 12 + started.month - 1 + count, 12)
        yield date(year, month + 1, min(started.day, monthrange(year, month + 1)[1]))


STARTS = [(2025, 1, 31), (2023, 12, 30), (2024, 2, 29), (2025, 2, 28), (2025, 4, 30), (2025, 6, 1)]
for started in (date(*parts) for parts in STARTS):
    for months in (1, 3, 12):
        plan, days = Subscription(started, 2999, months), list(charge_days(started, months))
        for today in (started + timedelta(offset) for offset in range(0, 1600, 3)):
            past = [day for day in days if day <= today]
            start, end = past[-1], days[len(past)]
            for function, wanted in (
                (renewals, past[1:]),
                (total_charged, 2999 * len(past)),
                (current_period, (start, end)),
                (refund, 2999 * (end - today).days // (end - start).days),
            ):
                if (got := function(plan, today)) != wanted:
                    sys.exit(f"{function.__name__}({plan}, {today}) is {got}, not {wanted}")
