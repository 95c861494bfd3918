"""Whether a server would start. The data folder is only read, as one may be using it after all."""

import asyncio
import importlib.util
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import sqlalchemy as sa

from hiclaw.control import process
from hiclaw.control.checkup import machine, models
from hiclaw.control.checkup.findings import Finding, failed, fine, gathered
from hiclaw.domain.extras import install_hint
from hiclaw.domain.records import AGENT_ROLES, Account, Json
from hiclaw.files.bucket_access import access_for
from hiclaw.files.opening import open_store
from hiclaw.files.store import BodyStore
from hiclaw.files.vault import KEY_FILE, Vault, key_from
from hiclaw.gateway.provider import Provider, checked_address, checked_key, preset_at
from hiclaw.gateway.providers import UPSTREAM_PROVIDER
from hiclaw.ledger import joining
from hiclaw.ledger.backups.places import engine_of
from hiclaw.ledger.engines import begin_read
from hiclaw.ledger.migrate import known_versions
from hiclaw.ledger.transaction import Tx
from hiclaw.matrix import homeserver
from hiclaw.operations.spending import providers
from hiclaw.operations.spending.provider_profiles import PRESET_URLS, PRESETS
from hiclaw.sandbox.choice import open_sandboxes
from hiclaw.settings import Settings

_RESTORE = "Restore it from a backup."


@dataclass(slots=True)
class _Stored:
    agents: list[Account] = field(default_factory=list)
    catalogue: providers.Catalogue | None = None


async def examine(settings: Settings) -> list[Json]:
    stored = _Stored()
    first = await gathered({"database": asyncio.to_thread(_database, settings, stored)})
    # Opening a backend removes what its folder's last server left, so it gets another folder.
    with tempfile.TemporaryDirectory(prefix="hiclaw-doctor-") as scratch:
        apart = settings.model_copy(update={"data_dir": Path(scratch)})
        async with aiohttp.ClientSession() as session:
            return first + await gathered(
                {
                    **machine.checks(settings),
                    "port": asyncio.to_thread(_port, settings),
                    "sandbox": _sandbox(apart),
                    "store": asyncio.to_thread(_store, settings, apart.data_dir),
                    "homeserver": _homeserver(settings, session),
                    "provider": _providers(settings, stored, session, apart.data_dir),
                    "runtimes": asyncio.to_thread(machine.runtimes, settings, stored.agents),
                }
            )


def _port(settings: Settings) -> Finding:
    process.listen(settings).close()
    return fine(f"{settings.port_gateway} is free.")


async def _sandbox(settings: Settings) -> list[Finding]:
    if settings.in_cluster:
        return [fine("Only a running server can try its Pods.")]
    sandboxes = await open_sandboxes(settings)
    await sandboxes.close()
    return machine.sandbox(sandboxes.backend.name)


def _database(settings: Settings, stored: _Stored) -> Finding:
    joining.require_same_database(settings)
    path = settings.data_dir / "ledger.db"
    if not (settings.shares_ledger or path.exists()):
        return fine("SQLite, made at the first start.")
    try:
        with engine_of(settings) as engine, engine.connect() as connection:
            begin_read(connection)
            return _contents(connection, settings, stored)
    except sa.exc.DatabaseError as error:
        if settings.shares_ledger:
            raise
        return failed(f"{path} cannot be read ({error.orig}).", _RESTORE)


def _contents(connection: sa.Connection, settings: Settings, stored: _Stored) -> Finding:
    kind = "PostgreSQL" if settings.shares_ledger else "SQLite"
    if kind == "SQLite" and connection.scalar(sa.text("PRAGMA quick_check(1)")) != "ok":
        return failed("ledger.db is damaged.", _RESTORE)
    if not sa.inspect(connection).has_table("alembic_version"):
        return fine(f"{kind}, filled at the first start.")
    version = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if version not in known_versions():
        return failed(f"Its format {version} is from a newer HiClaw.", "Upgrade HiClaw.")
    if version != known_versions()[-1]:
        return fine(f"{kind} in format {version}, which the next start upgrades.")
    tx = Tx(connection, settings, BodyStore(settings.data_dir / "files"), 0)
    stored.agents = tx.find(Account, role=AGENT_ROLES, order="name")
    stored.catalogue = providers.catalogue(tx)
    return fine(f"{kind} in format {version}.")


def _store(settings: Settings, scratch: Path) -> Finding:
    if not (access := access_for(settings)):
        if not (settings.data_dir / "files").exists():
            return fine("In the data folder.")
        return machine.store(settings, open_store(settings))
    if not importlib.util.find_spec("obstore"):
        return failed("A bucket needs the extra s3.", install_hint("s3"))
    from hiclaw.files.bucket import BucketStore
    from hiclaw.files.cache import Cache

    cache = Cache(scratch / "cache", settings.fs_cache_bytes)
    return machine.store(settings, BucketStore(scratch / "files", access, cache))


async def _homeserver(settings: Settings, session: aiohttp.ClientSession) -> Finding:
    await homeserver.check(settings)
    if settings.matrix_url:
        if await homeserver.Remote(settings, session).answers():
            return fine("It answers, and knows our token.")
        return failed("It does not answer.", "Start it, or correct HICLAW_MATRIX_URL.")
    if settings.matrix_container:
        return fine("Synapse starts in a container.")
    if not importlib.util.find_spec("synapse"):
        return failed("Synapse is not installed.", "Run `pip install matrix-synapse`.")
    return fine("Synapse is installed.")


async def _providers(
    settings: Settings, stored: _Stored, session: aiohttp.ClientSession, scratch: Path
) -> list[Finding]:
    known = {}
    if stored.catalogue and stored.catalogue.providers:
        own = settings.data_dir / KEY_FILE
        if not (settings.secret_key or own.exists()):
            return [failed(f"{own} is missing, and it opens the stored keys.", _RESTORE)]
        if settings.secret_key:
            (scratch / KEY_FILE).write_text(key_from(settings.secret_key.get_secret_value()))
        vault = Vault(scratch if settings.secret_key else settings.data_dir)
        for entry in stored.catalogue.providers:
            provider = Provider(entry.name, entry.config["profile"], vault.open(entry.sealed_key))
            known[provider.base_url] = provider
    key, preset = settings.llm_api_key.get_secret_value(), settings.llm_provider.lower()
    if key and not (preset or known):
        preset = UPSTREAM_PROVIDER
    if named := settings.openai_base_url or PRESET_URLS.get(preset):
        address = checked_address(named)
        is_own = settings.llm_provider and preset in PRESETS
        preset = preset if is_own else preset_at(address)
        given = {"baseUrl": address, "preset": preset, "model": settings.default_model}
        key = checked_key(key) or (known[address].key if address in known else "")
        known[address] = Provider(preset or "default", given, key)
    elif preset:
        fix = f"Set it to one of {', '.join(PRESET_URLS)}, or set HICLAW_OPENAI_BASE_URL."
        return [failed("HICLAW_LLM_PROVIDER names no known provider.", fix)]
    return await models.providers(session, list(known.values()))
