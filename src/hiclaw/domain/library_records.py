"""What the ledger holds about skills, packages, memory and the store."""

from dataclasses import dataclass

from hiclaw.domain.records import HandedIn, Json


@dataclass(frozen=True, slots=True)
class SkillVersion:
    """One install of a skill into a folder of skills."""

    folder: str
    name: str
    files: list[HandedIn]
    config: Json
    author: str
    at: float
    seq: int = 0


@dataclass(frozen=True, slots=True)
class PackageUse:
    """How far an agent's package has got."""

    agent: str
    uri: str
    state: str
    config: Json
    at: float


@dataclass(frozen=True, slots=True)
class FileLease:
    prefix: str
    holder: str
    expires_at: float
    config: Json


@dataclass(frozen=True, slots=True)
class FolderUse:
    """The size of what a folder holds now, for its quota."""

    folder: str
    size: int
    files: int
