"""`hiclaw provider` and `hiclaw model`."""

import json
import sys
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Name, NameFlag, Repeated, given
from hiclaw.cli.output import Json

provider = typer.Typer(help="Add, test and remove model providers.")
model = typer.Typer(help="List models, and set aliases, prices and the default.")

Dollars = Annotated[float | None, typer.Option(help="Dollars per million tokens.")]
_COLUMNS = ("name", "ADDRESS=baseUrl", "apis", "model", "KEY=hasKey", "default")


@provider.command("update", help="Change a provider, and test it. Other fields stay as they are.")
@provider.command("add", help="Test a provider, and add it. NAME may be a preset, such as openai.")
def _save(
    ctx: typer.Context,
    name: Name = None,
    flag: NameFlag = None,
    preset: Annotated[str | None, typer.Option(help="Whose address and habits it has.")] = None,
    url: Annotated[str | None, typer.Option(help="Such as https://host/v1.")] = None,
    model: Annotated[str | None, typer.Option(help="The model to test it with.")] = None,
    models: Annotated[Repeated, inputs.names("Other models that it serves.")] = None,
    apis: Annotated[list[str] | None, typer.Option(help="openai, anthropic or both.")] = None,
    context_window: Annotated[int | None, typer.Option(help="In tokens; 0 for no check.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=JSON", help="Any other field.")
    ] = None,
    key_file: Annotated[str | None, typer.Option(help="A file with its key; - for stdin.")] = None,
    ask_key: Annotated[bool, typer.Option("--ask-key", help="Type its key, unseen.")] = False,
    form: Format = None,
) -> None:
    name, adding = inputs.required_name(name, flag), ctx.info_name == "add"
    body = dict(map(_setting, settings or ())) | given(
        preset=preset,
        baseUrl=url,
        model=model,
        models=inputs.split(models),
        apis=inputs.split(apis),
        contextWindow=context_window,
    )
    if key_file is not None:
        body["apiKey"] = inputs.read_text(key_file)
    elif ask_key or (adding and sys.stdin.isatty()):
        body["apiKey"] = typer.prompt(
            "API key (empty for none)", "", hide_input=True, show_default=False, err=True
        )
    if adding:
        _show(rest.post("providers", body=body | {"name": name}), "created", form)
    else:
        _show(rest.patch("providers", name, body=inputs.changes(body)), "configured", form)


def _setting(pair: str) -> tuple[str, object]:
    name, equals, value = pair.partition("=")
    if not equals:
        raise Failure("--set takes FIELD=VALUE, such as --set shortCallIds=true.")
    if name in ("apiKey", "api_key"):
        raise Failure("Others can read a command line. Give the key with --ask-key or --key-file.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _show(saved: Json, action: str, form: str | None) -> None:
    if not output.as_data(form, saved):
        output.say(f"provider/{saved['name']} {action} ({saved['model']} answered)")


@provider.command()
def test(name: Name = None, flag: NameFlag = None, form: Format = None) -> None:
    """Make one small call, and read its list of models again."""
    _show(rest.patch("providers", inputs.required_name(name, flag), body={}), "works", form)


@provider.command("list")
def list_providers(form: Format = None) -> None:
    """List providers."""
    output.show_list(form, rest.get("providers"), "providers", _COLUMNS)


@provider.command()
def get(name: Name = None, flag: NameFlag = None, form: Format = None) -> None:
    """Show a provider, without its key."""
    output.show_details(form, rest.get("providers", inputs.required_name(name, flag)))


@provider.command()
def remove(name: Name = None, flag: NameFlag = None) -> None:
    """Remove a provider and its key."""
    name = inputs.required_name(name, flag)
    rest.delete("providers", name)
    output.say(f"provider/{name} deleted")


@model.command("list")
def list_models(form: Format = None) -> None:
    """List models and aliases, the default first, with dollars per million tokens."""
    found = rest.get("models")
    if not output.as_data(form, found):
        rows = (
            [entry["name"], to["provider"], to["model"], to["weight"], to["price"] or "unpriced"]
            for entry in found["models"]
            for to in entry["targets"]
        )
        output.table(("NAME", "PROVIDER", "MODEL", "WEIGHT", "PRICE"), rows)


@model.command()
def default(name: Name = None, flag: NameFlag = None) -> None:
    """Set the model of agents that name none. Its provider becomes the default provider."""
    chosen = rest.put("models", "default", body={"model": inputs.required_name(name, flag)})
    output.say(f"The default model is {chosen['model']}, at {chosen['provider']}.")


@model.command()
def alias(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    targets: Annotated[list[str], typer.Argument(metavar="PROVIDER/MODEL[=WEIGHT]...")],
) -> None:
    """Name a model, or a pool of them. One of weight 0 is used only when the others fail."""
    members = [
        _target(target) | given(weight=weight or None)
        for target, _, weight in (text.partition("=") for text in targets)
    ]
    rest.put("models", "aliases", body={"name": name, "targets": members})
    output.say(f"alias/{name} configured")


@model.command()
def unalias(name: Name = None, flag: NameFlag = None) -> None:
    """Remove an alias."""
    name = inputs.required_name(name, flag)
    rest.call("DELETE", ["models", "aliases"], query={"name": name})
    output.say(f"alias/{name} deleted")


@model.command()
def price(
    target: Annotated[str, typer.Argument(metavar="PROVIDER/MODEL")],
    input_price: Annotated[
        float | None, typer.Option("--input", help="Dollars per million tokens read.")
    ] = None,
    output_price: Annotated[
        float | None, typer.Option("--output", help="Dollars per million tokens written.")
    ] = None,
    cache_read: Dollars = None,
    cache_write: Dollars = None,
    free: Annotated[bool, typer.Option("--free", help="It costs nothing.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Use the published price.")] = False,
) -> None:
    """Set a model's price in dollars. 'PROVIDER/*' covers all of a provider's models."""
    rates = given(
        input=input_price, output=output_price, cacheRead=cache_read, cacheWrite=cache_write
    )
    if bool(rates) + free + clear != 1:
        raise Failure("Give either --input and --output, or --free, or --clear.")
    chosen = {"input": 0, "output": 0} if free else rates or None
    rest.put("models", "prices", body=_target(target) | {"price": chosen})
    output.say(f"price/{target} {'cleared' if clear else 'configured'}")


def _target(text: str) -> Json:
    provider_name, _, model_name = text.partition("/")
    if not model_name:
        raise Failure(f"{text!r} must be PROVIDER/MODEL. `hiclaw model list` shows them.")
    return {"provider": provider_name, "model": model_name}
