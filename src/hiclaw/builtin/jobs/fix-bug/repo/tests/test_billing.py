from datetime import date

import pytest
from billing.dates import add_months
from billing.refunds import current_period, refund
from billing.subscriptions import Subscription, renewals, total_charged

MONTHLY = Subscription(date(2025, 1, 15), 3000)


def test_a_short_month_ends_early():
    assert add_months(date(2025, 1, 31), 1) == date(2025, 2, 28)


def test_months_carry_into_the_next_year():
    assert add_months(date(2025, 11, 5), 3) == date(2026, 2, 5)


def test_renewals_include_the_last_day():
    assert renewals(MONTHLY, date(2025, 3, 15)) == [date(2025, 2, 15), date(2025, 3, 15)]


def test_the_first_charge_counts():
    assert total_charged(MONTHLY, date(2025, 2, 14)) == 3000


def test_unused_days_are_refunded():
    assert refund(MONTHLY, date(2025, 5, 5)) == 1000


def test_there_is_no_period_before_the_start():
    with pytest.raises(ValueError):
        current_period(MONTHLY, date(2025, 1, 1))
