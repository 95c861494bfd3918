"""Finding Worker templates, and fetching a package from outside the store."""

import asyncio

from hiclaw.domain.errors import Invalid, Refusal
from hiclaw.domain.records import Json
from hiclaw.files.unzip import MAX_ARCHIVE_BYTES, write_archive
from hiclaw.operations.library import templates
from hiclaw.registries.download import download
from hiclaw.registries.nacos import Nacos
from hiclaw.settings import Settings

MAX_WORDS = 5


async def search(settings: Settings, query: str) -> Json:
    """The ready Teams are listed even when the registry fails; `message` then says why."""
    found, message = templates.ready_teams(query), ""
    try:
        if settings.nacos_registry_uri:
            nacos = Nacos(settings, settings.nacos_registry_uri)
            words = query.lower().split()[:MAX_WORDS] or [""]
            listed = {hit.name: hit for word in words for hit in await nacos.find_templates(word)}
            origin = {"kind": "Worker", "source": nacos.registry}
            found += [{"name": n, **origin, "description": listed[n].description} for n in listed]
    except Refusal as refusal:
        message = str(refusal)
    return {"templates": found, "total": len(found), "message": message}


async def fetch(settings: Settings, uri: str) -> bytes:
    """A ZIP archive. Without a scheme, `uri` is a name in the configured registry."""
    scheme = uri.partition("://")[0].lower() if "://" in uri else None
    if scheme in ("http", "https"):
        return await download(uri, MAX_ARCHIVE_BYTES)
    if scheme == "nacos":
        entries = await Nacos(settings, uri).fetch_template()
    elif scheme is None and settings.nacos_registry_uri:
        name, _, version = uri.partition("/")
        entries = await Nacos(settings, settings.nacos_registry_uri).fetch_template(name, version)
    elif scheme is None:
        raise Invalid("A bare name needs a registry. Set HICLAW_NACOS_REGISTRY_URI, or give a URI.")
    elif scheme == "file":
        raise Invalid("The server reads none of its own files. `hiclaw apply` uploads yours.")
    else:
        raise Invalid("A package's URI starts with file://, http(s)://, oss:// or nacos://.")
    return await asyncio.to_thread(write_archive, entries)
