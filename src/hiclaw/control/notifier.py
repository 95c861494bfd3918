"""Sending notifications. A slow or failing channel holds up no other."""

import asyncio
import re
from contextlib import suppress
from urllib.parse import urlsplit

import h11
import structlog

from hiclaw.control import mail
from hiclaw.domain import letters, text
from hiclaw.domain.errors import CannotStart, Forbidden, Refusal
from hiclaw.domain.letters import Letter, Post
from hiclaw.domain.notification_records import Channel
from hiclaw.domain.records import Json
from hiclaw.domain.words import Words, phrase, verbatim
from hiclaw.files.vault import Vault
from hiclaw.gateway.egress import relaying
from hiclaw.gateway.egress.dialling import Dialler
from hiclaw.gateway.egress.host_network import HostNetwork
from hiclaw.gateway.egress.mirrors import Endpoint
from hiclaw.gateway.egress.relaying import Wanted
from hiclaw.ledger.database import Ledger
from hiclaw.operations.notifying import channels, sending
from hiclaw.operations.notifying.sending import Parcel

log = structlog.get_logger()
ANSWER_SECONDS = 20
MAX_ANSWER_BYTES = 16_384
MAX_AT_ONCE = 16
# A longer wait means that the clock was set back.
_LONGEST_WAIT = max(sending.RETRY_SECONDS)


class Notifier:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._network: HostNetwork | None = None
        self._vault = Vault(ledger.settings.data_dir)

    async def run(self) -> None:
        """What was sent is struck off afterwards, so a crash may repeat it but never loses it."""
        busy: set[tuple[str, str]] = set()

        async def serve(channel: Channel) -> None:
            try:
                if parcel := await self._ledger.read(sending.pack, channel):
                    await self.send(parcel)
            except Exception:
                log.exception("could not send notifications", kind=channel.kind)
                await asyncio.sleep(sending.RETRY_SECONDS[1])
            busy.discard((channel.person, channel.kind))
            changed.set()

        with self._ledger.signals.flag("notify") as changed:
            async with asyncio.TaskGroup() as group:
                while True:
                    changed.clear()
                    # One that ends during the read would be seen as it was before its pause.
                    skipped, waits = set(busy), []
                    for channel in await self._ledger.read(sending.queued):
                        if (key := (channel.person, channel.kind)) in skipped:
                            continue
                        if 0 < (wait := channel.free_at - self._ledger.clock()) <= _LONGEST_WAIT:
                            waits.append(wait)
                        elif len(busy) < MAX_AT_ONCE:
                            busy.add(key)
                            group.create_task(serve(channel))
                    with suppress(TimeoutError):
                        await asyncio.wait_for(changed.wait(), min(waits, default=None))

    async def send(self, parcel: Parcel) -> Json | None:
        problem = None
        if parcel.letter:
            by = self._mail if parcel.channel.kind == "email" else self._call
            problem = await by(parcel, parcel.letter)
        return await self._ledger.write(sending.settle, parcel, problem)

    async def _mail(self, parcel: Parcel, letter: Letter) -> Words | None:
        settings = self._ledger.settings
        if not settings.smtp_host:
            return phrase("This server sends no mail. The admin can set HICLAW_SMTP_HOST.")
        if not parcel.mail_to:
            return phrase("Mail goes to the address of your account, which the admin sets.")
        subject = text.one_line(f"{letter.title} · {letter.items[0].text}", 120)
        try:
            await mail.send(settings, parcel.mail_to, subject, letter.text + "\n")
        except (OSError, ValueError) as error:
            why = _quoted(str(error) or type(error).__name__)
            return phrase("The mail was not sent: {why}.", why=why)
        return None

    async def _call(self, parcel: Parcel, letter: Letter) -> Words | None:
        kind, host = parcel.channel.kind, parcel.channel.shown
        try:
            url, secret = channels.opened(self._vault, parcel.channel)
            post = letters.post_for(kind, url, secret, letter, self._ledger.clock())
            async with asyncio.timeout(ANSWER_SECONDS):
                status, answer = await self._exchange(post, parcel.may_be_private)
        except CannotStart:
            return phrase("The server's key no longer opens this address. Enter it again.")
        except Forbidden:
            return phrase(
                "{host} leads to a private address, which only the admin may use.", host=host
            )
        except Refusal as unreachable:
            return verbatim(unreachable)
        except (OSError, h11.ProtocolError):  # a timeout too
            return phrase("{host} gave no complete answer.", host=host)
        if (refused := letters.refusal(kind, status, answer)) is None:
            return None
        # An error page may repeat the address that it was asked for.
        for token in re.findall(r"[^/?&=:@]{8,}", f"{url.replace(host, '', 1)}/{secret}"):
            refused = refused.replace(token, "***")
        return phrase("{host} answered {why}.", host=host, why=_quoted(refused))

    async def _exchange(self, post: Post, may_be_private: bool) -> tuple[int, bytes]:
        """Through the sandboxes' dialler, which connects to the address that it judged."""
        place, parts = Endpoint.parse(post.url), urlsplit(post.url)
        assert place, "it was checked when it was stored"
        path = (parts.path or "/") + f"?{parts.query}" * bool(parts.query)
        name = place.target.in_url(place.tls)
        request = h11.Request(method="POST", target=path, headers=[("Host", name)])
        wanted = Wanted(request, place.target, name, path, place.tls, place.login)
        headers = post.headers | {
            "User-Agent": "HiClaw",
            "Content-Type": "application/json; charset=utf-8",
            "Content-Length": str(len(post.body)),
        }
        own = [(key.encode(), value.encode()) for key, value in headers.items()]
        self._network = self._network or await HostNetwork.read()
        link, proxy = await Dialler(self._network, own=[]).open(wanted, may_be_private)
        try:
            head = relaying.onward(wanted, proxy, own)
            for event in (head, h11.Data(data=post.body), h11.EndOfMessage()):
                await link.send(event)
            status, body = (await relaying.read_answer(link)).status_code, b""
            while len(body) < MAX_ANSWER_BYTES and isinstance(
                part := await link.receive(), h11.Data
            ):
                body += part.data
            return status, body
        finally:
            link.abort()


def _quoted(theirs: str) -> str:
    return text.code(text.one_line(text.storable(theirs), 200))
