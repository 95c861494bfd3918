"""Mailing the link for a forgotten password."""

from hiclaw.control import mail
from hiclaw.domain.words import phrase
from hiclaw.ledger.database import Ledger
from hiclaw.operations.authority import credentials
from hiclaw.operations.personal import resets


async def send(ledger: Ledger, name: str) -> None:
    reset = await ledger.write(resets.ask, name)
    if reset is None:
        return
    words = phrase(
        "Hello {display_name},\n\nChoose a new password for {handle} with this "
        "link, which works once and for an hour:\n\n{link}\n\nIf you did not ask for "
        "this, ignore it. Your password stays as it is.\n",
        display_name=reset.person.display_name,
        handle=reset.person.handle,
        link=reset.link,
    )
    try:
        await mail.send_to(
            ledger.settings,
            reset.person,
            reset.address,
            phrase("Reset your HiClaw password"),
            words,
        )
    except (OSError, ValueError) as error:
        await ledger.write(credentials.withdraw_link, reset.link)
        why = phrase(
            "The mail to them was not sent: {error}. Check the HICLAW_SMTP_ settings.", error=error
        )
        await ledger.write(resets.pass_to_admin, reset.person.name, why)
