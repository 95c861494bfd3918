"""Testing a provider, with calls too small to meter."""

from dataclasses import replace

import aiohttp
import orjson
from yarl import URL

from hiclaw.domain.errors import Invalid, choices
from hiclaw.gateway.dialects.anthropic import MESSAGES
from hiclaw.gateway.dialects.base import Dialect
from hiclaw.gateway.dialects.openai import CHAT, EMBEDDINGS
from hiclaw.gateway.provider import Provider, ProviderError, read_some
from hiclaw.gateway.replies import MAX_LINE_BYTES

MAX_OFFERED = 1000
_LISTING_TIMEOUT = aiohttp.ClientTimeout(total=3)
_TRIAL_TIMEOUT = aiohttp.ClientTimeout(total=100)


async def tested(session: aiohttp.ClientSession, provider: Provider) -> Provider:
    """The provider with its models, once one of them has answered."""
    listed, warning = await offered(session, provider)
    model = provider.model or next(iter(provider.profile.models), "")
    if not model and len(listed) != 1:
        hint = f" This provider has: {choices('', listed)}." if listed else ""
        raise Invalid(warning or f"Name the model to use.{hint}")
    given = provider.given | {"model": model or listed[0]}
    provider = replace(provider, given=given, offered=listed)
    await _ask(session, provider)
    return provider


async def offered(
    session: aiohttp.ClientSession, provider: Provider
) -> tuple[list[str], str | None]:
    """Its models, or a warning. Listing them is free, and shows a wrong key or address early."""
    options = provider.options(provider.profile.apis[0])
    try:
        async with session.get(
            f"{provider.base_url}/models", timeout=_LISTING_TIMEOUT, **options
        ) as response:
            if response.status == 401:
                return [], str(await provider.error_from(response))
            items = orjson.loads(await read_some(response, MAX_LINE_BYTES))["data"]
            names = [str(item["id"])[:200] for item in items[:MAX_OFFERED]]
            return [name for name in names if name.isprintable()], None
    except (aiohttp.ClientError, TimeoutError) as error:
        return [], f"{provider.unreachable(error)} Check that address."
    except (ValueError, LookupError, TypeError):
        return [], None  # not every provider lists its models


async def _ask(session: aiohttp.ClientSession, provider: Provider) -> None:
    profile = provider.profile
    dialect: Dialect
    dialect, proof = (CHAT, b'"choices"') if profile.apis[0] == "openai" else (MESSAGES, b'"role"')
    said = {"messages": [{"role": "user", "content": "Say OK."}], **profile.extra_body}
    if "embed" in provider.model:
        dialect, proof, said = EMBEDDINGS, b'"embedding"', {"input": "OK"}
    request = dialect.parse(orjson.dumps(said | {"model": provider.model}))
    body = orjson.dumps(dialect.outgoing(request, profile, 16))
    url = provider.base_url + dialect.path
    try:
        async with session.post(
            url, data=body, timeout=_TRIAL_TIMEOUT, **provider.options(dialect.api)
        ) as response:
            if response.status == 404 and URL(provider.base_url).path == "/":
                raise Invalid(f"{await provider.error_from(response)} (is `/v1` missing?)")
            if response.status != 200:
                raise await provider.error_from(response)
            if proof not in await read_some(response, MAX_LINE_BYTES):
                raise Invalid(f"{url} did not answer like a model. Is `/v1` missing?")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Invalid(str(provider.unreachable(error))) from None
    except ProviderError as error:
        raise Invalid(str(error)) from None
