from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account, Conversation, Task
from hiclaw.ledger.transaction import Tx


def opening(tx: Tx, actor: Actor, conversation: Conversation) -> list[str]:
    """What an agent is told when a conversation starts, and again after compaction."""
    return []


def note_outcome(tx: Tx, task: Task) -> None:
    pass


def forget_account(tx: Tx, account: Account) -> None:
    pass
