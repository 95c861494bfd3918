"""Comparing installations, without the code that copies them."""

import io

import sqlalchemy as sa

from hiclaw.ledger.backups import making, restoring
from hiclaw.ledger.engines import open_engine
from hiclaw.ledger.migrate import migrate
from hiclaw.settings import Settings
from tests.support import released


def settings_for(folder, **more):
    return Settings(data_dir=folder, **{"database_url": "", "timezone": "UTC"} | more)


def rich_folder(folder, upgraded=True, version="0001"):
    released.unpack(version, folder)
    settings = settings_for(folder)
    if upgraded:
        engine = open_engine(settings)
        migrate(engine)
        engine.dispose()
    return settings


def rows_of(settings, without=("servers", "jobs", "commits", "body_claims")):
    """Every row of every table, but for what ties a ledger to its servers."""
    engine, stored = open_engine(settings), sa.MetaData()
    stored.reflect(engine, only=lambda name, _: not name.startswith(("passage_words", *without)))
    with engine.connect() as connection:
        found = {
            name: sorted(
                (row._asdict() for row in connection.execute(table.select())),
                key=lambda row: [row[key.name] for key in table.primary_key],
            )
            for name, table in stored.tables.items()
        }
    engine.dispose()
    found["settings"] = [r for r in found["settings"] if r["name"] not in ("shared", "admin-files")]
    return found


def files_of(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != "lock"
    }


def backed_up(settings, passphrase=""):
    output = io.BytesIO()
    assert making.write(settings, output, passphrase).lacking == []
    return output.getvalue()


def restore(settings, content, passphrase="", **options):
    return restoring.restore(
        settings, io.BytesIO(content), passphrase, restoring.Options(**options)
    )
