"""The login in a package's URI, which is kept sealed and apart from the spec."""

from contextlib import suppress
from dataclasses import replace

from hiclaw.domain import access, package_uris, specs
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import CannotStart, Invalid
from hiclaw.domain.manifests import Document
from hiclaw.domain.records import Setting
from hiclaw.files.vault import Vault
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory

MAX_URI_CHARS = 2000


def set_aside(tx: Tx, actor: Actor, document: Document) -> Document:
    """The document without its logins. A URI that comes again without its login keeps it."""
    own = {directory.account_name(document.kind, document.name): document.spec}
    for agent, spec in (own | specs.inline_members(document.spec)).items():
        uri = spec.get("package", "").strip()
        if len(uri) > MAX_URI_CHARS:
            raise Invalid(f"The package URI of {agent} has at most {MAX_URI_CHARS:,} characters.")
        if (bare := package_uris.without_login(uri)) == uri:
            continue
        if not access.is_admin(actor):  # it would be shown in the approval
            raise Invalid(
                f"Only the admin can give a login in the package URI of {agent}. For Nacos, the "
                "server can have HICLAW_NACOS_USERNAME and HICLAW_NACOS_PASSWORD instead."
            )
        forget(tx, agent)
        tx.add(Setting(_key(agent), {"uri": bare, "sealed": Vault(tx.settings.data_dir).seal(uri)}))
    return replace(document, spec=package_uris.without_logins(document.spec))


def restored(tx: Tx, agent: str, uri: str) -> str:
    """With the login that was given for exactly this URI. A lost key leaves it without."""
    kept = tx.first(Setting, name=_key(agent))
    if kept and kept.value["uri"] == uri:
        with suppress(CannotStart):
            return Vault(tx.settings.data_dir).open(kept.value["sealed"])
    return uri


def forget(tx: Tx, agent: str, unless_for: str = "") -> None:
    kept = tx.first(Setting, name=_key(agent))
    if kept and kept.value["uri"] != unless_for:
        tx.remove(Setting, name=kept.name)


def _key(agent: str) -> str:
    return f"package-login/{agent}"
