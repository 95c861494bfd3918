"""What an agent remembers without asking, and what is forgotten when an account goes."""

from datetime import timedelta

from hiclaw.domain import keys, memory
from hiclaw.domain.access import Actor
from hiclaw.domain.memory import View
from hiclaw.domain.mounts import Mount
from hiclaw.domain.records import MANAGER, Account, Conversation, File
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations.messaging import rooms
from hiclaw.operations.remembering import memory_index, memory_views
from hiclaw.operations.staff import prompt_files
from hiclaw.operations.storage import files

MAX_OPENING_BYTES = 6000
MAX_OUTCOMES = 8
_OUTCOMES_READ = 24
_PREFACE = "[server] From your memory. It is background, not a request; `recall` searches the rest."


def opening(tx: Tx, actor: Actor, conversation: Conversation) -> list[str]:
    """What an agent is told when a conversation starts, and again after compaction."""
    view = memory_views.of_conversation(tx, conversation)
    today = memory_views.local_time(tx, tx.now).date()
    yesterday = today - timedelta(1)
    wanted = [folder + memory.LASTING for folder in view.folders]
    wanted += [memory.daily_key(f, day) for day in (yesterday, today) for f in view.daily_folders]
    notes = files.texts_of(tx, wanted, memory.MAX_NOTE_FILE_BYTES)
    parts = {key: note or "" for key, note in zip(wanted, notes, strict=True)}
    parts["Tasks that ended"] = _outcomes(tx, view, memory_views.midnight(tx, today, -1))
    parts = {title: body for title, body in parts.items() if body.strip()}
    quoted = memory.fitted(list(parts.values()), MAX_OPENING_BYTES)
    sections = [f"{title}:\n{body}" for title, body in zip(parts, quoted, strict=True)]
    told = ["\n\n".join([_PREFACE, *sections])] if sections else []
    if _is_first_meeting(tx, view, conversation):
        told.append(prompt_files.builtin("onboarding.md").strip())
    return told


def _outcomes(tx: Tx, view: View, since: float) -> str:
    ended = memory_views.ended_since(tx, view.agent, since, MAX_OUTCOMES)[-MAX_OUTCOMES:]
    if not all(map(view.shows, ended)):
        ended = memory_views.ended_since(tx, view.agent, since, _OUTCOMES_READ)
    shown = list(filter(view.shows, ended))
    if view.confidant and len(shown) < MAX_OUTCOMES and len(ended) >= _OUTCOMES_READ:
        # Other people's tasks have crowded out this person's.
        person = view.confidant.name
        own = memory_views.ended_since(tx, view.agent, since, MAX_OUTCOMES, person=person)
        shown = [task for task in own if task not in shown and view.shows(task)] + shown
    return "\n".join(memory_views.outcome_line(tx, task) for task in shown[-MAX_OUTCOMES:])


def _is_first_meeting(tx: Tx, view: View, conversation: Conversation) -> bool:
    """It lasts until the Manager has an identity, or knows anything lasting about the admin."""
    is_admins = view.confidant is not None and conversation.room == view.confidant.room == MANAGER
    if view.agent.name != MANAGER or conversation.kind != "room" or not is_admins:
        return False
    answers = (view.folder + memory.LASTING, f"{keys.home(view.agent)}IDENTITY.md")
    return not any((file := files.latest(tx, key)) and file.size for key in answers)


def mounts(tx: Tx, conversation: Conversation) -> list[Mount]:
    """Shared notes are in the agent's home, which every sandbox holds anyway."""
    if memory_views.confidant(tx, conversation) is None:
        return []
    view = memory_views.of_conversation(tx, conversation)
    return [Mount(view.folder, True)] if view.folder in view.folders else []


def forget_account(tx: Tx, account: Account) -> None:
    if account.is_agent:
        prefixes = [memory.private_folder(person, account) for person in rooms.people(tx)]
    elif account.is_person:
        # The second holds the working folders of the person's private rooms.
        prefixes = [f"private/{account.room}/", f"private/{account.room}."]
    else:
        return
    for prefix in prefixes:
        files.empty(tx, prefix)
        tx.remove(File, current=False, key=under(prefix))
    memory_index.discard(tx, account)
