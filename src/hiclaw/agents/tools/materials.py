"""The tools for host folders and knowledge. An agent has them only where there are some."""

from typing import Annotated

from pydantic import Field

from hiclaw.agents import host_copies, knowledge
from hiclaw.agents.tools.tool import Arguments, LedgerTool, RemoteTool, Tool
from hiclaw.agents.workspace import Surroundings
from hiclaw.domain import keys
from hiclaw.domain.access import Actor
from hiclaw.domain.fields import Line, Text, Title
from hiclaw.domain.material_records import Share
from hiclaw.domain.records import Account, Conversation, Task
from hiclaw.domain.requests import Path
from hiclaw.domain.shares import WriteBack
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import audiences, share_copies, shares
from hiclaw.operations.materials import write_back as writing
from hiclaw.operations.materials.knowledge_search import Search
from hiclaw.operations.storage import files


class Take(Arguments):
    path: Annotated[Path, Field(description="A host folder's name, or name/sub/path")]


class Propose(Arguments):
    name: Line
    delete: list[Text] = []


class Query(Arguments):
    query: Title


@LedgerTool
def host_folders(tx: Tx, actor: Actor, args: Arguments) -> str:
    """List the folders of the person's machine that tasks can get copies of."""
    found = shares.visible(tx, actor)
    return "\n".join(f"{s.name}: for {', '.join(s.agents + s.teams)}" for s in found) or "None."


@RemoteTool
async def take_copy(surroundings: Surroundings, caller: Caller, args: Take) -> str:
    """Copy a host folder, as it is now, to base/<name>/."""
    ledger, (name, _, part) = surroundings.ledger, args.path.partition("/")
    share = await ledger.read(share_copies.open_to, caller.actor, name)
    copied = await host_copies.take(ledger.bodies, share, part)
    assert caller.lease
    return await ledger.write(share_copies.deliver_in_turn, caller.lease, name, part, copied)


@LedgerTool
def write_back(tx: Tx, actor: Actor, args: Propose) -> str:
    """Ask to change the host folder that base/<name>/ is a copy of. First put changed and new
    files at <name>/<path> in your task's folder. A person approves the diff."""
    request = WriteBack.parse({"task": actor.task, "delete": args.delete})
    return f"Wrote {len(writing.write(tx, actor, args.name, request)['changes'])} files."


@RemoteTool
async def search_knowledge(surroundings: Surroundings, caller: Caller, args: Query) -> str:
    """Search the shared knowledge, PDF and Office files too, by keywords."""
    found = await knowledge.search(surroundings.ledger, caller.actor, Search(query=args.query))
    lines = [f"{hit['key']} {hit['place']}: {hit['text']}" for hit in found["results"]]
    lines = lines or ["Nothing found."]
    lines += [f"[{found['pending']} files are still being read.]"] * bool(found["pending"])
    lines += [f"[Not searched in full: {f['key']}: {f['problem']}.]" for f in found["unread"][:5]]
    return "\n".join(lines)


def tools_for(tx: Tx, agent: Account, conversation: Conversation) -> list[Tool]:
    tools: list[Tool] = [search_knowledge] if files.live(tx, keys.KNOWLEDGE, limit=1) else []
    if conversation.kind == "review" or not (shared := tx.find(Share)):
        return tools
    if agent.role != "worker":
        return [*tools, host_folders]
    if conversation.task and any(audiences.names(share, agent) for share in shared):
        return [*tools, host_folders, take_copy, write_back]
    if conversation.task and share_copies.copies_for(tx, tx.one(Task, id=conversation.task)):
        return [*tools, write_back]
    return tools
