"""The configured skill registry: skills.sh, a server with its API, or Nacos."""

import re
from contextlib import suppress

from hiclaw.domain import text
from hiclaw.domain.errors import Invalid, NotFound, choices
from hiclaw.domain.records import Json
from hiclaw.registries import web
from hiclaw.registries.nacos import Nacos
from hiclaw.registries.web import Listed, Unavailable
from hiclaw.settings import Settings

MAX_RESULTS = 100
# Anyone can get a skill listed there, so a listing must not choose what the server connects to.
_PUBLIC_HOSTS = ("skills.sh", "www.skills.sh")
_GITHUB_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def is_nacos(settings: Settings) -> bool:
    return settings.skills_api_url.startswith("nacos://")


async def search(settings: Settings, words: str) -> list[Listed]:
    if is_nacos(settings):
        return await Nacos(settings, settings.skills_api_url).find_skills(words)
    if not settings.skills_api_url.startswith(("https://", "http://")):
        raise Invalid("No skill registry is set. SKILLS_API_URL takes an https:// or nacos:// URL.")
    base, login = web.split_login(settings.skills_api_url)
    answer = await web.request(
        f"{base.geturl().rstrip('/')}/api/search",
        web.MAX_LISTING_BYTES,
        query={"q": words},
        headers={"Authorization": login.basic} if login else None,
    )
    items = answer.document().get("skills")
    if answer.status != 200 or not isinstance(items, list):
        raise Unavailable(f"{base.netloc} answered HTTP {answer.status} without a list of skills.")
    found = (_listed(item, base.hostname or "") for item in web.objects_in(items))
    return list(filter(None, found))[:MAX_RESULTS]


async def look_up(settings: Settings, wanted: str) -> Listed:
    """The one skill that the registry lists under this reference or name."""
    found = await search(settings, re.split("[@/]", wanted)[-1])
    exact = [listed for listed in found if listed.reference == wanted]
    matches = exact[:1] or [listed for listed in found if listed.name == wanted]
    if len(matches) == 1:
        return matches[0]
    similar = choices(wanted, (listed.reference for listed in matches or found))
    if matches:
        raise Invalid(f"Several skills have that name. Choose one of {similar}.")
    raise NotFound("The registry lists no such skill." + f" It has {similar}." * bool(found))


def _listed(item: Json, registry: str) -> Listed | None:
    name, source = text.one_line(str(item.get("name") or ""), 200), str(item.get("source") or "")
    reference, repository = text.one_line(str(item.get("id") or name), 200), ""
    # The name is for display; the id ends in the name of the skill's folder.
    name = reference.rpartition("/")[2]
    if _GITHUB_REPOSITORY.fullmatch(source):
        reference, repository = f"{source}@{name}", f"https://github.com/{source}.git"
    elif source.startswith(("https://", "http://")) and registry not in _PUBLIC_HOSTS:
        with suppress(Invalid):
            web.split_login(source)
            repository = source
    installs = item.get("installs")
    description = text.one_line(str(item.get("description") or ""))
    count = installs if isinstance(installs, int) else None
    return Listed(reference, name, description, count, repository) if name and repository else None
