"""The admin's token and password, as files in the data folder."""

from hiclaw.api.context import Services
from hiclaw.domain.access import SERVER
from hiclaw.domain.records import Account
from hiclaw.files import private
from hiclaw.operations.authority import credentials
from hiclaw.operations.upkeep import system


async def settle(services: Services, admin: Account) -> tuple[str | None, bool]:
    """Write the token and password files. Deleting either one renews it at the next start."""
    ledger, folder = services.ledger, services.ledger.settings.data_dir
    stored = private.read_or_create(folder / "cli-token", str)
    token = await ledger.write(system.admin_token, stored)
    if token != stored:
        private.write(folder / "cli-token", token + "\n")
    path, chosen = folder / "admin-password", ledger.settings.admin_password
    is_new = not admin.password_hash or not path.exists()
    generated = private.read_or_create(path, credentials.new_password)
    password = chosen.get_secret_value() if chosen else generated
    matches = await services.logins.matches(admin, password)
    if not matches and (chosen or is_new):
        password_hash = await services.logins.hash(password)
        await ledger.write(credentials.set_password, SERVER, admin, password_hash)
    in_use = not chosen and (matches or is_new)
    if not in_use:
        private.write(path, "")
    return generated if in_use else None, is_new
