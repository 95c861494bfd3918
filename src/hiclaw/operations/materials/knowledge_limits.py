"""Knowledge folders that are only for some Teams, agents or people."""

from hiclaw.domain import access, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid, NotFound
from hiclaw.domain.material_records import KnowledgeLimit
from hiclaw.domain.records import Json
from hiclaw.domain.shares import Audience
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import audiences
from hiclaw.operations.storage import files


def folder_key(written: str) -> str:
    name = f"{written.strip('/')}/".removeprefix(keys.KNOWLEDGE).rstrip("/")
    return f"{keys.KNOWLEDGE}{keys.checked(name)}/" if name else keys.KNOWLEDGE


def limit(tx: Tx, actor: Actor, folder: str, audience: Audience) -> Json:
    """The folder need not exist yet, so it can be closed before anything is put in."""
    access.require_admin(actor, "limit a knowledge folder")
    key = folder_key(folder)
    if (file := files.latest(tx, key.rstrip("/"))) and file.hash:
        raise Invalid(f"{file.key} is a file. Limit a folder.")
    agents, teams, people = audiences.checked(tx, audience)
    tx.remove(KnowledgeLimit, folder=key)
    found = tx.add(KnowledgeLimit(key, agents, teams, people, tx.now))
    tx.log(actor, "knowledge.limited", key, agents=agents, teams=teams, people=people)
    tx.signal("files", key)
    return _view(tx, found)


def lift(tx: Tx, actor: Actor, folder: str) -> None:
    access.require_admin(actor, "open a knowledge folder")
    if not tx.remove(KnowledgeLimit, folder=(key := folder_key(folder))):
        raise NotFound(f"{key} has no limit of its own.")
    tx.log(actor, "knowledge.opened", key)
    tx.signal("files", key)


def listing(tx: Tx, actor: Actor) -> list[Json]:
    access.require_admin(actor, "list the limits on knowledge")
    return [_view(tx, found) for found in tx.find(KnowledgeLimit, order="folder")]


def _view(tx: Tx, found: KnowledgeLimit) -> Json:
    return {
        "folder": found.folder,
        "agents": found.agents,
        "teams": found.teams,
        "people": found.people,
        "empty": not files.live(tx, found.folder, limit=1),
        "at": text.timestamp(found.at),
    }
