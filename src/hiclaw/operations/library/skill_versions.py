"""The versions of an installed skill. Each holds all of its files, so any can be put back."""

import orjson

from hiclaw.domain import text
from hiclaw.domain.library_records import SkillVersion
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import HandedIn, Json
from hiclaw.files.store import digest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.storage import files

EDITED, REMOVED = "edited in place", "removed"


def content_hash(contents: list[HandedIn]) -> str:
    """Of every path, body and mode."""
    return digest(orjson.dumps(sorted((f["path"], f["hash"], f["executable"]) for f in contents)))


def present(tx: Tx, prefix: str) -> list[HandedIn]:
    return [files.as_handed_in(file, prefix) | {"version": 0} for file in files.live(tx, prefix)]


def history(tx: Tx, folder: str, name: str) -> list[SkillVersion]:
    return tx.find(SkillVersion, folder=folder, name=name, order="seq")


def newest(tx: Tx, folder: str, name: str) -> SkillVersion | None:
    return tx.first(SkillVersion, folder=folder, name=name, order="-seq")


def keep_edits(tx: Tx, author: str, folder: str, name: str, scope: str) -> SkillVersion | None:
    """The version that holds the files as they are now, made if they were edited since."""
    last, now = newest(tx, folder, name), present(tx, f"{folder}{name}/")
    if content_hash(now) == content_hash(last.files if last else []):
        return last
    config = {"scope": scope, "origin": {"source": EDITED}, "before": last and last.seq}
    return tx.add(SkillVersion(folder, name, now, config, author, tx.now))


def replace(
    tx: Tx, author: str, folder: str, name: str, contents: list[HandedIn], config: Json
) -> SkillVersion:
    """`config["before"]` is where a rollback leads: unless given, to what this replaces."""
    last = keep_edits(tx, author, folder, name, config["scope"])
    set_files(tx, author, f"{folder}{name}/", contents)
    config = {"before": last and last.seq, **config}
    return tx.add(SkillVersion(folder, name, contents, config, author, tx.now))


def remove(tx: Tx, author: str, folder: str, name: str, scope: str) -> SkillVersion:
    return replace(tx, author, folder, name, [], {"scope": scope, "origin": {"source": REMOVED}})


def set_files(tx: Tx, author: str, prefix: str, contents: list[HandedIn]) -> None:
    kept = {prefix + file["path"] for file in contents}
    for file in files.live(tx, prefix):
        if file.key not in kept:
            files.write(tx, author, Change(file.key, 0))
    files.copy_into(tx, author, prefix, contents)


def view(version: SkillVersion) -> Json:
    origin = version.config["origin"]
    return {
        "id": version.seq,
        "name": version.name,
        "scope": version.config["scope"],
        "source": origin["source"],
        "version": origin.get("version", ""),
        "commit": origin.get("commit", ""),
        "sha256": content_hash(version.files),
        "files": len(version.files),
        "risk": version.config.get("risk"),
        "reasons": version.config.get("reasons", []),
        "by": version.author,
        "at": text.timestamp(version.at),
    }
