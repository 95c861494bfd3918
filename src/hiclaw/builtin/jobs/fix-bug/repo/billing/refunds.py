from datetime import date

from .dates import add_months
from .subscriptions import Subscription, renewals


def current_period(subscription: Subscription, today: date) -> tuple[date, date]:
    """Its first day, and the first day of the next."""
    if today < subscription.started:
        raise ValueError("the subscription has not started")
    start = max(renewals(subscription, today), default=subscription.started)
    return start, add_months(start, subscription.months)


def refund(subscription: Subscription, cancelled: date) -> int:
    start, end = current_period(subscription, cancelled)
    return subscription.cents * (end - cancelled).days // (end - start).days
