"""What a throwaway server takes from the person's installation: its models, and no more."""

import os

from hiclaw import saved_settings
from hiclaw.cli.failures import Failure
from hiclaw.cli.output import Json
from hiclaw.settings import Settings

# Any other setting could lead to their database, bucket, homeserver, mail or cluster.
_BORROWED = (
    *saved_settings.PROVIDER,
    *("HICLAW_MODEL_", "HICLAW_SANDBOX", "HICLAW_COMMAND_TIMEOUT", "HICLAW_CHECK_TIMEOUT"),
    *("HICLAW_MATRIX_CONTAINER", "HICLAW_CONDA_CHANNEL"),
)
_NOT_BORROWED = ("HICLAW_", "OTEL_", "SKILLS_API_URL")
_DEFAULTS = {
    "HICLAW_MODEL_TIMEOUT": "1800",  # a small local model may think for minutes before a word
    "HICLAW_PROVIDER_RETRY_SECONDS": "15",
    "HICLAW_SHUTDOWN_SECONDS": "0",
    "HICLAW_TIMEZONE": "UTC",
    # Results would otherwise depend on what strangers have published that day.
    "HICLAW_SKILLS_API_URL": "off",
}
_PROVIDER_SETTINGS = ("provider", "provider-key-given")


def environment() -> dict[str, str]:
    return _DEFAULTS | {
        name: value
        for name, value in os.environ.items()
        if (value and name.upper().startswith(_BORROWED))
        or not name.upper().startswith(_NOT_BORROWED)
    }


def catalogue(settings: Settings) -> Json:
    """The stored providers with their keys in clear. The installation is only read."""
    if not (settings.shares_ledger or (settings.data_dir / "ledger.db").exists()):
        return {}
    import sqlalchemy as sa

    from hiclaw.domain.gateway_records import ModelAlias, ProviderEntry
    from hiclaw.domain.records import Setting
    from hiclaw.ledger.backups.places import engine_of
    from hiclaw.ledger.engines import begin_read
    from hiclaw.ledger.schema import TABLES

    providers, aliases, switches = (TABLES[kind] for kind in (ProviderEntry, ModelAlias, Setting))
    with engine_of(settings) as engine, engine.connect() as connection:
        begin_read(connection)
        if not sa.inspect(connection).has_table(providers.name):
            return {}
        chosen = sa.select(switches).where(switches.c.name.in_(_PROVIDER_SETTINGS))
        return {
            "providers": [
                (row.name, row.config, _unsealed(settings, row.sealed_key))
                for row in connection.execute(sa.select(providers))
            ],
            "aliases": [(row.name, row.config) for row in connection.execute(sa.select(aliases))],
            "settings": [(row.name, row.value) for row in connection.execute(chosen)],
        }


def _unsealed(settings: Settings, sealed: str) -> str:
    from cryptography.fernet import Fernet, InvalidToken

    from hiclaw.files.vault import KEY_FILE, key_from

    # Not `Vault`, which would make a key file where there is none.
    path, given = settings.data_dir / KEY_FILE, settings.secret_key
    secret = given.get_secret_value() if given else path.read_text()
    try:
        return Fernet(key_from(secret)).decrypt(sealed).decode()
    except InvalidToken:
        where = "HICLAW_SECRET_KEY" if given else path
        raise Failure(f"{where} does not open the providers' keys. Try `hiclaw doctor`.") from None
