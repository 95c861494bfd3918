"""The store a page at a time, at a cost that follows the page and not the store."""

import heapq
from collections.abc import Iterator
from itertools import groupby, islice

import sqlalchemy as sa

from hiclaw.domain import keys
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import File, Json, Project, Task
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.overview import task_search
from hiclaw.operations.storage import file_access, file_rights

_END = "\U0010ffff"
_BATCH = 200
_files = TABLES[File]
_STORED = (
    sa.select(_files)
    .where(
        _files.c.current == sa.true(),
        _files.c.key > sa.bindparam("after"),
        _files.c.key < sa.bindparam("end"),
    )
    .order_by(_files.c.key)
    .limit(sa.bindparam("most"))
)
_OWNERS = {keys.PROJECTS: TABLES[Project], keys.TASKS: TABLES[Task]}
_PARENTS = (*keys.OWNED, keys.ROOM_FILES)
# Folders of the layout that hold other people's folders, or that everyone reads.
_FIXED = ("shared/", keys.KNOWLEDGE, keys.PROJECTS, keys.TASKS)


def files_page(tx: Tx, actor: Actor, prefix: str, deleted: bool, after: str, limit: int) -> Json:
    """Every key under the prefix, in order. `next` is the `after` of the following page."""
    visible = file_access.sieve(tx, actor)

    def stored(within: str, skipped: tuple[str, ...] = ()) -> Iterator[Json]:
        for file in _stored(tx, within, after, skipped):
            if (deleted or file.hash) and visible(file.key):
                yield file_access.view(file)

    def owned() -> Iterator[Json]:
        for folder in filter(visible, _owned_folders(tx, actor, prefix, after)):
            documents = file_access.documents_in(tx, folder)
            due = (d for d in documents if d["key"] > after and d["key"].startswith(prefix))
            yield from heapq.merge(stored(max(folder, prefix)), due, key=_key)

    found, following = _page(heapq.merge(stored(prefix, (*_OWNERS,)), owned(), key=_key), limit)
    return {"files": found, "total": len(found), "next": following}


def entries(tx: Tx, actor: Actor, folder: str, after: str, limit: int) -> Json:
    """What lies directly in a folder. A subfolder's key ends in a slash."""
    if folder and not folder.endswith("/"):
        raise Invalid("A folder's name ends in a slash, as in shared/knowledge/.")
    if folder:
        keys.checked(folder[:-1])
    visible = file_access.sieve(tx, actor)
    fixed = [name for name in _FIXED if name != folder and _child(folder, name) == name]
    owned = _owned_folders(tx, actor, folder, after) if folder in _OWNERS else ()
    is_sifted = folder == keys.TASKS and actor.account.is_person
    sources: list[Iterator[Json]] = [
        ({"key": name} for name in sorted(fixed) if name.startswith(folder)),
        ({"key": name} for name in owned if is_sifted or visible(name)),
        iter(()) if folder in _OWNERS else _stored_children(tx, actor, folder, after),
        iter(file_access.documents_in(tx, folder) if visible(folder) else ()),
    ]
    merged = groupby(heapq.merge(*sources, key=_key), _key)
    found, following = _page((next(same) for key, same in merged if key > after), limit)
    writable = file_rights.right_to(tx, actor, f"{folder}new") == "write"
    return {"entries": found, "next": following, "writable": writable}


def _stored_children(tx: Tx, actor: Actor, folder: str, after: str) -> Iterator[Json]:
    """Steps over a subfolder as soon as one file shows that the caller may see into it."""
    visible = file_access.sieve(tx, actor)
    position = max(after + _END if after.endswith("/") else after, folder)
    while rows := tx.rows(_STORED, {"after": position, "end": folder + _END, "most": 1}):
        file = File(*rows[0])
        child, position = _child(folder, file.key), file.key
        if child in _FIXED:
            position = child + _END
        elif file.hash and visible(file.key):
            yield file_access.view(file) if child == file.key else {"key": child}
            position = child if child == file.key else child + _END
        elif file.hash and _is_closed(tx, actor, own := keys.folder_of(file.key)):
            position = own + _END


def _is_closed(tx: Tx, actor: Actor, folder: str) -> bool:
    """Whether nothing in somebody's own folder is open to the caller."""
    is_own_folder = folder.startswith(_PARENTS) and folder not in _PARENTS
    has_grants = actor.account.is_agent
    return is_own_folder and not has_grants and not file_rights.may_list(tx, actor, folder)


def _child(folder: str, key: str) -> str:
    name, slash, _ = key.removeprefix(folder).partition("/")
    return folder + name + slash


def _stored(tx: Tx, prefix: str, after: str, skipped: tuple[str, ...]) -> Iterator[File]:
    named = tx.first(File, current=True, key=prefix) if prefix > after else None
    if named and not prefix.startswith(skipped):
        yield named
    position = max(prefix, after)
    while rows := tx.rows(_STORED, {"after": position, "end": prefix + _END, "most": _BATCH}):
        for file in (File(*row) for row in rows):
            if root := next(filter(file.key.startswith, skipped), None):
                position = root + _END
                break
            yield file
            position = file.key


def _owned_folders(tx: Tx, actor: Actor, prefix: str, after: str) -> Iterator[str]:
    """The folders of projects and tasks that reach into the prefix, from that of `after` on."""
    for root, table in _OWNERS.items():
        start = max(prefix, after, root)
        if not start.startswith(root):
            continue
        owners = sa.select(table.c.id).order_by(table.c.id).limit(_BATCH)
        # An agent also reads the folders of tasks that its own builds on.
        if root == keys.TASKS and actor.account.is_person:
            owners = owners.where(*task_search.conditions(tx, actor, task_search.Filter()))
        onward = table.c.id >= start.removeprefix(root).partition("/")[0]
        while ids := tx.connection.scalars(owners.where(onward)).all():
            for folder in (f"{root}{name}/" for name in ids):
                if not (folder.startswith(prefix) or prefix.startswith(folder)):
                    return
                yield folder
            onward = table.c.id > ids[-1]


def _key(entry: Json) -> str:
    return str(entry["key"])


def _page(found: Iterator[Json], limit: int) -> tuple[list[Json], str | None]:
    page = list(islice(found, limit + 1))
    return page[:limit], _key(page[limit - 1]) if len(page) > limit else None
