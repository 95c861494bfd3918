"""System-wide switches, which take effect without a restart."""

from typing import Literal

from hiclaw.domain.records import Json, Setting
from hiclaw.ledger.transaction import Tx

Switch = Literal["paused", "yolo"]


def is_on(tx: Tx, switch: Switch) -> bool:
    setting = tx.first(Setting, name=switch)
    return bool(setting and setting.value["on"])


def store(tx: Tx, name: str, value: Json) -> None:
    if existing := tx.first(Setting, name=name):
        tx.ensure(existing, value=value)
    else:
        tx.add(Setting(name, value))
