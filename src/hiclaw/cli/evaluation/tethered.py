"""A server that takes its providers from standard input, and ends when that closes.

So it cannot outlive `hiclaw eval`, even one that is killed, and go on spending.
"""

import json
import os
import shutil
import signal
import sys
import threading
from pathlib import Path

from hiclaw import app, settings
from hiclaw.domain.errors import CannotStart
from hiclaw.domain.gateway_records import ModelAlias, ProviderEntry
from hiclaw.domain.records import Json, Setting
from hiclaw.files.vault import Vault
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx


def _seed(tx: Tx, catalogue: Json) -> None:
    vault = Vault(tx.settings.data_dir)
    for name, config, key in catalogue["providers"]:
        tx.add(ProviderEntry(name, config, vault.seal(key)))
    for name, config in catalogue["aliases"]:
        tx.add(ModelAlias(name, config))
    for name, value in catalogue["settings"]:
        tx.add(Setting(name, value))


async def _serve(own: settings.Settings, catalogue: Json) -> None:
    if catalogue:
        own.data_dir.mkdir()
        ledger = Ledger(own)
        try:
            await ledger.write(_seed, catalogue)
        finally:
            await ledger.close()
    await app.serve(own, lambda _: None)


def _end_with_input() -> None:
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGINT)


def main(folder: Path, port: int) -> None:
    import uvloop

    os.umask(0o077)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits none
    data = folder / "data"
    try:
        catalogue = json.loads(sys.stdin.readline())
        threading.Thread(target=_end_with_input, daemon=True).start()
        own = settings.load(saved=False, data_dir=data, port_gateway=port)
        uvloop.run(_serve(own, catalogue))
    except CannotStart as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
    finally:
        shutil.rmtree(data, ignore_errors=True)  # it holds the providers' keys


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
