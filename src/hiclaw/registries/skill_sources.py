"""Getting one skill's files from the registry, Nacos, a repository or an archive."""

import asyncio
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid, NotFound, TooLarge, choices
from hiclaw.domain.records import Json
from hiclaw.domain.skills import MAX_SKILL_BYTES, SKILL_FILE, parse_skill
from hiclaw.files.unzip import read_archive
from hiclaw.ledger.database import Ledger
from hiclaw.registries import git, skill_search, web
from hiclaw.registries.nacos import Nacos
from hiclaw.registries.web import Login

MAX_FILES = 1000
MAX_BYTES = 10 << 20
_MOST_SKILLS_READ = 500

Files = dict[str, tuple[bytes, bool]]


@dataclass(frozen=True, slots=True)
class Fetched:
    """`origin` has what it takes to fetch the skill again, except a login."""

    files: Files
    origin: Json


def is_address(source: str) -> bool:
    """Whether it names a host, as opposed to an entry of the configured registry."""
    return ":" in source


async def fetch(
    ledger: Ledger, source: str, skill: str = "", version: str = "", login: Login | None = None
) -> Fetched:
    settings = ledger.settings
    if source.startswith("nacos://"):
        return await from_nacos(Nacos(settings, source, login), skill, version)
    if source.startswith(("https://", "http://")):
        return await _from_git(ledger, source, skill, version, login)
    if is_address(source):
        raise Invalid("A source is a name in the registry, an https:// git URL or a nacos:// URI.")
    listed = await skill_search.look_up(settings, source)
    if skill_search.is_nacos(settings):
        found = await from_nacos(Nacos(settings, settings.skills_api_url), listed.name, version)
    else:
        found = await _from_git(ledger, listed.repository, listed.name, version, None)
    return replace(found, origin=found.origin | {"source": listed.reference})


async def from_nacos(nacos: Nacos, skill: str, version: str) -> Fetched:
    skill, version = skill or nacos.name, version or nacos.version
    files = await from_archive(await nacos.fetch_skill(skill, version))
    return Fetched(files, {"source": nacos.registry, "skill": skill, "version": version})


async def from_archive(content: bytes, skill: str = "") -> Files:
    files = await asyncio.to_thread(read_archive, content)
    manifests = {path: files[path][0] for path in _manifests(files)}
    folder = await asyncio.to_thread(_folder_of, manifests, skill)
    return {path.removeprefix(folder): files[path] for path in _inside(files, folder)}


async def _from_git(
    ledger: Ledger, uri: str, skill: str, version: str, login: Login | None
) -> Fetched:
    parts, own_login = web.split_login(uri)
    if parts.query or parts.fragment:
        raise Invalid("A git URL has no ? or # part. Give the version and the skill separately.")
    url = parts.geturl()
    async with git.fetched(url, version, login or own_login, ledger.bodies.scratch) as repository:
        blobs = repository.files
        paths = [path for path in _manifests(blobs) if blobs[path].size <= MAX_SKILL_BYTES]
        named = [path for path in paths if skill and _folder_name(path) == skill]
        paths = (named or paths)[:_MOST_SKILLS_READ]
        manifests = dict(zip(paths, await repository.read(paths), strict=True))
        folder = await asyncio.to_thread(_folder_of, manifests, skill)
        paths = _inside(blobs, folder)
        require_modest([blobs[path].size for path in paths])
        files = {
            path.removeprefix(folder): (content, blobs[path].executable)
            for path, content in zip(paths, await repository.read(paths), strict=True)
        }
    origin = {"source": url, "skill": skill, "version": version, "commit": repository.commit}
    return Fetched(files, origin)


def require_modest(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        raise TooLarge(f"A skill has at most {MAX_FILES} files and {MAX_BYTES >> 20} MiB.")


def _manifests(paths: Iterable[str]) -> list[str]:
    """Nearest to the top first."""
    found = (path for path in paths if posixpath.basename(path) == SKILL_FILE)
    return sorted(found, key=lambda path: (path.count("/"), path))


def _folder_name(manifest: str) -> str:
    return posixpath.basename(posixpath.dirname(manifest))


def _folder_of(manifests: dict[str, bytes], skill: str) -> str:
    """The folder of the named skill, or of the only one. It is empty or ends in a slash."""
    if not manifests:
        raise Invalid(f"The source has no {SKILL_FILE} of up to {MAX_SKILL_BYTES:,} bytes.")
    first = next(iter(manifests)).removesuffix(SKILL_FILE)
    if not skill and all(path.startswith(first) for path in manifests):
        return first
    names = []
    for path in list(manifests)[:_MOST_SKILLS_READ]:
        name = _folder_name(path)
        with suppress(Invalid):
            name = parse_skill(manifests[path]).name
        if skill and skill in (name, _folder_name(path)):
            return path.removesuffix(SKILL_FILE)
        names.append(name)
    if skill:
        raise NotFound(f"The source has no skill {skill!r}. It has {choices(skill, names)}.")
    raise Invalid(f"The source has several skills. Name one of {choices('', names)}.")


def _inside(paths: Iterable[str], folder: str) -> list[str]:
    return [
        path
        for path in paths
        if path.startswith(folder)
        and keys.LOCAL_FOLDERS.isdisjoint(path.removeprefix(folder).split("/"))
    ]
