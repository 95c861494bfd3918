"""When a recurring task is next due."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from hiclaw.domain.errors import Invalid
from hiclaw.domain.words import phrase

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(
            phrase("{name} is not a time zone such as UTC or Asia/Shanghai.", name=repr(name))
        ) from None


def next_run(cron: str, timezone: str, after: float) -> float:
    """As in Debian's cron, a fixed time that a clock change skips or repeats runs once."""
    expression = _SHORTHANDS.get(cron.lower(), cron)
    if len(expression.split()) != 5:
        raise Invalid(
            phrase(
                "{cron} needs five fields: minute, hour, day, month and weekday.", cron=repr(cron)
            )
        )
    try:
        # Rounded down, or the last instant before a run would count as its second.
        for moment in CronSim(expression, datetime.fromtimestamp(after // 1, zone(timezone))):
            # In a repeated hour, the next time on the clock face may already have passed.
            if moment.timestamp() > after:
                return moment.timestamp()
    except CronSimError as error:
        raise Invalid(
            phrase(
                "{cron} is not a cron expression: {problem}.",
                cron=repr(cron),
                problem=str(error).lower(),
            )
        ) from None
    raise Invalid(phrase("{cron} never comes round.", cron=repr(cron)))
