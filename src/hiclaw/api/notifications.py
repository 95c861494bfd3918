"""A person's mail and webhook notifications."""

from fastapi import APIRouter

from hiclaw.api.context import Books, Who
from hiclaw.control.notifier import Notifier
from hiclaw.domain.errors import Conflict
from hiclaw.domain.notification_records import ChannelKind
from hiclaw.domain.records import Json
from hiclaw.domain.words import phrase
from hiclaw.files.vault import Vault
from hiclaw.operations.notifying import channels, sending
from hiclaw.operations.notifying.channels import ChannelRequest

router = APIRouter(prefix="/me/notifications", tags=["notifications"])


@router.get("")
async def listing(actor: Who, ledger: Books) -> Json:
    """`{channels: [{kind, to, topics, queued, sentAt, problem}], sendsMail, email}`."""
    return await ledger.read(channels.listing, actor)


@router.put("/{kind}")
async def put(kind: ChannelKind, body: ChannelRequest, actor: Who, ledger: Books) -> Json:
    """Sets a channel. What is left out stays."""
    return await ledger.write(channels.put, actor, Vault(ledger.settings.data_dir), kind, body)


@router.delete("/{kind}", status_code=204)
async def remove(kind: ChannelKind, actor: Who, ledger: Books) -> None:
    """Removes the channel."""
    await ledger.write(channels.remove, actor, kind)


@router.post("/{kind}/test")
async def test(kind: ChannelKind, actor: Who, ledger: Books) -> Json:
    """Sends at once, at most every 5 seconds. The answer's `problem` is null if the service took
    it."""
    parcel = await ledger.write(sending.pack_test, actor, kind)
    if outcome := await Notifier(ledger).send(parcel):
        return outcome
    raise Conflict(phrase("It was changed during the test. Test it again."))
