"""Limits that end loops between agents, and within one."""

MAX_MENTION_TURNS = 6
MAX_DELEGATION_ROUNDS = 12
MAX_DEPTH = 3
MAX_SUBTASKS = 1000
MAX_OPEN_PER_CONVERSATION = 100
MAX_CHAT_STEPS = 60
MAX_UNREAD_MESSAGES = 500  # of one person, in one conversation
MAX_REPEATS = 5
REMEMBERED_CALLS = 60


def repeats(recent: list[str]) -> int:
    """How often the last call has had this result since anything new last happened.

    Each item stands for a call together with its result. Running the same failing test between
    different edits is progress; a cycle of calls that brings nothing new is not.
    """
    count = 1
    for position in range(len(recent) - 1, -1, -1):
        if recent[position] not in recent[:position]:
            break
        count += recent[position] == recent[-1]
    return count
