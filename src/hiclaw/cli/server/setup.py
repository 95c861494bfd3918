"""`hiclaw setup`."""

import os
import sys
from typing import Annotated

import typer

from hiclaw.cli import inputs, output
from hiclaw.cli.failures import Failure
from hiclaw.cli.server import saving, serving
from hiclaw.cli.server.saving import is_running

Text = str | None


def setup(
    data_dir: serving.DataDir = None,
    provider: Annotated[Text, typer.Option(help="A preset's name, `other` or `later`.")] = None,
    url: Annotated[Text, typer.Option(help="The provider's address.")] = None,
    model: Annotated[Text, typer.Option(help="The default model.")] = None,
    key_file: Annotated[Text, typer.Option(metavar="FILE", help="The key's file, or -.")] = None,
    port: serving.Port = None,
    admin: Annotated[Text, typer.Option(help="The admin's name.")] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing [HICLAW_NON_INTERACTIVE].")
    ] = False,
) -> None:
    """Choose the provider, the port and the admin, and save them for `hiclaw up`."""
    asks = not (yes or os.environ.get("HICLAW_NON_INTERACTIVE") == "1")
    if asks and not sys.stdin.isatty():
        raise Failure("There is no terminal to ask in. Add --yes to use flags and variables.")
    from hiclaw.cli.server.interview import Interview  # slow to import, so --help does without

    folder, shell = saving.data_folder(data_dir), dict(os.environ)
    key = inputs.read_text(key_file) if key_file else None
    settings = serving.settings_from(folder)
    interview = Interview(settings, asks)
    try:
        answers = interview.provider(provider, url, model, key)
        answers |= interview.port(port) | interview.admin(admin)
    except typer.Abort:
        output.remark("")  # the cursor is still behind the question
        raise Failure("Stopped. Nothing was saved.") from None
    saving.save(folder, answers)
    for name, value in answers.items():
        if shell.get(name, "") not in ("", value):
            output.warn(f"{name} is set in this shell, and wins over your answer. Unset it.")
    start = "hiclaw up" + (f" --data-dir {folder}" if data_dir else "")
    then = "Restart the server to use it." if is_running(folder) else f"Start with `{start}`."
    output.say(f"Saved in {folder}. {then}")
