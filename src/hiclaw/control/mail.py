"""Welcome mails. They carry a one-time link, never a password."""

import asyncio
import smtplib
import ssl
from contextlib import suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from hiclaw.domain.access import SERVER
from hiclaw.domain.records import Account, Resource
from hiclaw.domain.words import Words, phrase, render
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import credentials
from hiclaw.operations.messaging import messages
from hiclaw.operations.personal import readers
from hiclaw.settings import Settings

RETRY_SECONDS = 600


async def send_welcomes(ledger: Ledger) -> None:
    reported: set[str] = set()
    with ledger.signals.flag("people") as changed:
        while True:
            changed.clear()
            for name, address in await ledger.read(_unwelcomed):
                problem = await _welcome(ledger, name, address)
                if problem and address not in reported:
                    reported.add(address)
                    await ledger.write(_report, name, problem)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), RETRY_SECONDS)


async def _welcome(ledger: Ledger, name: str, address: str) -> str | None:
    """Returns what went wrong, if anything did."""
    invited = await ledger.write(_invite, name, address)
    if invited is None:
        return None
    person, link = invited
    try:
        words = _greeting(ledger.settings, person, link)
        await send_to(ledger.settings, person, address, phrase("Your HiClaw account"), words)
    except (OSError, ValueError) as error:
        await ledger.write(credentials.withdraw_link, link)
        return str(error) or type(error).__name__
    await ledger.write(_mark_sent, name, address)
    return None


def _unwelcomed(tx: Tx) -> list[tuple[str, str]]:
    waiting = {person.name for person in tx.find(Account, role="person", email_sent=False)}
    humans = tx.find(Resource, kind="Human")
    return [(h.name, h.spec["email"]) for h in humans if h.name in waiting and h.spec.get("email")]


def _person_at(tx: Tx, name: str, address: str) -> Account | None:
    """None if the Human was deleted, or given another address, while mails were being sent."""
    human = tx.first(Resource, kind="Human", name=name)
    return tx.one(Account, name=name) if human and human.spec.get("email") == address else None


def _invite(tx: Tx, name: str, address: str) -> tuple[Account, str] | None:
    person = _person_at(tx, name, address)
    return (person, credentials.invitation_link(tx, name)) if person else None


async def send_to(
    settings: Settings, person: Account, address: str, subject: Words, words: Words
) -> None:
    reader = readers.of(person, settings)
    await send(settings, address, render(subject, reader), render(words, reader))


async def send(settings: Settings, address: str, subject: str, words: str) -> None:
    mail = EmailMessage()
    mail["Subject"] = subject
    mail["From"] = settings.smtp_from or settings.smtp_user or "hiclaw@localhost"
    mail["To"] = address
    mail["Date"], mail["Message-ID"] = formatdate(), make_msgid(domain="hiclaw.invalid")
    mail["Auto-Submitted"] = "auto-generated"  # so that no out-of-office reply comes back
    # Not every relay takes 8-bit text.
    mail.set_content(words, cte=None if words.isascii() else "base64")
    await asyncio.to_thread(_send, settings, mail)


def _greeting(settings: Settings, person: Account, link: str) -> Words:
    return phrase(
        "Hello {display_name},\n\nYou have an account on HiClaw. Choose your "
        "password with this link, which works once and for seven "
        "days:\n\n{link}\n\nThen log in as {handle} at {url}, in a browser or any "
        "Matrix client.\n",
        display_name=person.display_name,
        link=link,
        handle=person.handle,
        url=settings.url,
    )


def _send(settings: Settings, mail: EmailMessage) -> None:
    security, context = settings.smtp_security, ssl.create_default_context()
    if security == "auto":
        security = "tls" if settings.smtp_port == 465 else "starttls"
    address = (settings.smtp_host, settings.smtp_port)
    with (
        smtplib.SMTP_SSL(*address, timeout=20, context=context)
        if security == "tls"
        else smtplib.SMTP(*address, timeout=20)
    ) as server:
        if security == "starttls":
            server.ehlo()
            if not server.has_extn("starttls"):
                raise smtplib.SMTPNotSupportedError(
                    "The server offers no STARTTLS; HICLAW_SMTP_SECURITY=none sends unencrypted"
                )
            server.starttls(context=context)
        if password := settings.smtp_pass.get_secret_value():
            server.login(settings.smtp_user, password)
        server.send_message(mail)


def _mark_sent(tx: Tx, name: str, address: str) -> None:
    if person := _person_at(tx, name, address):
        tx.change(person, email_sent=True)
        tx.log(SERVER, "person.welcomed", name)


def _report(tx: Tx, name: str, problem: str) -> None:
    body = phrase(
        "The welcome mail to {name} was not sent: {problem}. Check the HICLAW_SMTP_ settings.",
        name=name,
        problem=problem,
    )
    messages.notice(tx, directory.admin(tx).room, body)
