"""`hiclaw notify`: your own mail and webhooks, language and time zone."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format

notify = typer.Typer(help="Be told by mail or webhook what waits on you, finishes or fails.")


class Kind(StrEnum):
    email = "email"
    slack = "slack"
    dingtalk = "dingtalk"
    feishu = "feishu"
    webhook = "webhook"


@notify.command("list")
def list_channels(form: Format = None) -> None:
    """List your channels, and what is wrong with any."""
    columns = ("kind", "to", "topics", "queued", "LAST SENT=sentAt", "problem")
    output.show_list(form, rest.get("me", "notifications"), "channels", columns)


@notify.command("set")
def set_channel(
    kind: Kind,
    address: Annotated[
        str | None,
        typer.Argument(help="Or '-': it is asked for or read from stdin, then any signing secret."),
    ] = None,
    secret: Annotated[
        str | None, typer.Option(envvar="HICLAW_WEBHOOK_SECRET", help="For signing; '' removes it.")
    ] = None,
    topics: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Of waiting, done and failed [all].")
    ] = None,
) -> None:
    """Set up or change a channel. What you leave out stays as it is."""
    if address == "-":
        address, typed = _asked_for(kind)
        secret = typed or secret
    body = inputs.given(address=address, secret=secret, topics=inputs.split(topics))
    saved = rest.put("me", "notifications", kind.value, body=body)
    output.say(f"{kind} notifications go to {saved['to']}. Try `hiclaw notify test {kind}`.")


def _asked_for(kind: Kind) -> tuple[str, str]:
    if not sys.stdin.isatty():
        address, _, secret = inputs.read_text("-").strip().partition("\n")
        return address.strip(), secret.strip()
    address = typer.prompt("Address", hide_input=kind != Kind.email, err=True)
    if kind in (Kind.email, Kind.slack):
        return address, ""
    label = "Signing secret, if any"
    return address, typer.prompt(label, "", hide_input=True, show_default=False, err=True)


@notify.command()
def test(kind: Kind) -> None:
    """Send a test message now."""
    outcome = rest.post("me", "notifications", kind.value, "test")
    if outcome["problem"]:
        raise Failure(outcome["problem"])
    output.say(f"{outcome['to']} took the test message.")


@notify.command()
def remove(kind: Kind) -> None:
    """Remove a channel, with what is queued for it."""
    rest.delete("me", "notifications", kind.value)
    output.say(f"{kind} notifications are off.")


def me(
    language: Annotated[str | None, typer.Option(help="en or zh; '' for the host's.")] = None,
    timezone: Annotated[
        str | None, typer.Option(help="Such as Asia/Shanghai; '' for the host's.")
    ] = None,
    form: Format = None,
) -> None:
    """Show who you are, or set your language and time zone."""
    chosen = inputs.given(language=language, timezone=timezone)
    found = rest.patch("me", body=chosen) if chosen else rest.get("me")
    if not output.as_data(form, found):
        output.details({name: found[name] for name in ("name", "role", "language", "timezone")})
