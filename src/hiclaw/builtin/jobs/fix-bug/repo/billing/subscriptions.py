from dataclasses import dataclass
from datetime import date

from .dates import add_months


@dataclass(frozen=True)
class Subscription:
    started: date
    cents: int
    months: int = 1


def renewals(subscription: Subscription, until: date) -> list[date]:
    """The days on which it is charged again, up to and including `until`."""
    found = []
    day = add_months(subscription.started, subscription.months)
    while day <= until:
        found.append(day)
        day = add_months(day, subscription.months)
    return found


def total_charged(subscription: Subscription, until: date) -> int:
    if until < subscription.started:
        return 0
    return subscription.cents * (1 + len(renewals(subscription, until)))
