"""The tools with which an agent keeps notes and changes itself."""

from hiclaw.agents.tools.tool import Arguments, LedgerTool, RemoteTool, Tool
from hiclaw.agents.workspace import Surroundings
from hiclaw.domain.access import Actor
from hiclaw.domain.fields import Prose, Text, Title
from hiclaw.domain.records import Account
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.remembering import memory_edits, memory_search


class Remember(Arguments):
    note: Prose
    lasting: bool = False


class Recall(Arguments):
    query: Title


class EditSelf(Arguments):
    path: Prose
    new: Text
    old: Text = ""
    shared: bool = False


@LedgerTool
def remember(tx: Tx, actor: Actor, args: Remember) -> str:
    """Add to today's notes, or if `lasting` to MEMORY.md."""
    return f"Noted in {memory_edits.remember(tx, actor, args.note, args.lasting).key}."


# A search may have an index to build, which must not hold up the ledger's one writer.
@RemoteTool
async def recall(surroundings: Surroundings, caller: Caller, args: Recall) -> str:
    """Search your notes and past tasks by keywords."""
    actor, request = caller.actor, memory_search.Search(query=args.query)
    found = await surroundings.ledger.read(memory_search.search, actor, actor.name, request)
    return "\n".join(f"{hit['key']}: {hit['text']}" for hit in found["results"]) or "Nothing found."


@LedgerTool
def edit_self(tx: Tx, actor: Actor, args: EditSelf) -> str:
    """Replace `old` with `new`, or else append, in your SOUL.md, IDENTITY.md, AGENTS.md,
    MEMORY.md or skills/<name>/SKILL.md. In private, MEMORY.md is that person's unless `shared`."""
    file = memory_edits.edit_own(tx, actor, args.path, args.old, args.new, args.shared)
    return f"Saved {file.key} as version {file.version}."


TOOLS: list[Tool] = [remember, recall, edit_self]


def tools_for(agent: Account) -> list[Tool]:
    """A Worker edits its own files in its sandbox."""
    return [remember, recall] if agent.role == "worker" else TOOLS
