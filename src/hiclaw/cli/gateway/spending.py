"""`hiclaw usage` and `hiclaw budget`."""

from typing import Annotated, Literal

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, given
from hiclaw.cli.output import Json

budget = typer.Typer(help="Limit what agents, Teams, people and the whole system use in a day.")

Scope = Annotated[
    str, typer.Argument(help="system, agent:NAME, team:NAME or person:NAME. 'agent:*' is each one.")
]
Only = Annotated[str | None, typer.Option(metavar="NAME", help="Only its calls.")]
Day = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="That day included.")]


def usage(
    by: Annotated[
        Literal["task", "agent", "model", "day", "team", "person"],
        typer.Option(help="What each row stands for."),
    ] = "day",
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="Only it and its subtasks.")
    ] = None,
    agent: Only = None,
    team: Only = None,
    person: Only = None,
    model: Only = None,
    since: Day = None,
    until: Day = None,
    limit: Annotated[int, typer.Option(help="The most rows to show.")] = 100,
    form: Format = None,
) -> None:
    """Show the tokens and dollars that model calls have used."""
    filters = given(task=task, agent=agent, team=team, person=person, model=model)
    report = rest.get("usage", by=by, since=since, until=until, limit=limit, **filters)
    if output.as_data(form, report):
        return
    if not report["usage"]:
        output.say("No model calls match.")
        return
    titled = ["title"] if by == "task" else []
    counts = {"CALLS": "calls", "INPUT": "inputTokens", "OUTPUT": "outputTokens"}
    output.table(
        [by.upper(), *counts, "COST", *map(str.upper, titled)],
        (
            [row[by], *(f"{row[n]:,}" for n in counts.values()), _cost(row), *map(row.get, titled)]
            for row in [*report["usage"], {by: "total"} | report["sum"]]
        ),
    )
    if left_off := report["total"] - len(report["usage"]):
        output.remark(f"The total includes {left_off:,} more rows; --limit shows them.")
    if estimated := report["sum"]["estimatedTokens"]:
        output.remark(f"{estimated:,} tokens are upper bounds, for calls that reported no usage.")


def _cost(row: Json) -> str:
    if row["usd"] is None and row.get("pricedUsd"):
        return f"{_dollars(row['pricedUsd'])} + unpriced"
    return "unpriced" if row["usd"] is None else _dollars(row["usd"])


def _dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:,.2f}" if amount >= 1 or amount == round(amount, 2) else f"${amount:.4f}"


@budget.command("list")
def list_budgets(form: Format = None) -> None:
    """List the daily budgets, with what is used of them today."""
    listed = rest.get("budgets")
    if not output.as_data(form, listed):
        _table(listed["budgets"])
        output.remark(f"For {listed['day']} ({listed['timezone']}).")


@budget.command("set")
def set_budget(
    scope: Scope,
    tokens: Annotated[int | None, typer.Option(help="Tokens a day.")] = None,
    usd: Annotated[float | None, typer.Option(help="Dollars a day.")] = None,
    form: Format = None,
) -> None:
    """Set a daily budget, and resume the tasks that it had blocked."""
    if tokens is None and usd is None:
        raise Failure("A budget needs --tokens, --usd or both.")
    _show_change(rest.put("budgets", scope, body=given(tokens=tokens, usd=usd)), form)
    if usd is not None:
        output.remark("Models with no known price are refused while a budget in dollars is set.")


@budget.command()
def unset(
    scope: Scope,
    tokens: Annotated[bool, typer.Option("--tokens", help="Only the tokens.")] = False,
    usd: Annotated[bool, typer.Option("--usd", help="Only the dollars.")] = False,
    form: Format = None,
) -> None:
    """Return a daily budget to its default."""
    only = None if tokens == usd else "tokens" if tokens else "usd"
    _show_change(rest.call("DELETE", ("budgets", scope), query={"only": only}), form)


def _show_change(changed: Json, form: str | None) -> None:
    if not output.as_data(form, changed):
        _table([changed])
        output.details({"resumed": changed["resumed"]})


def _table(budgets: list[Json]) -> None:
    def cells(row: Json) -> list[str]:
        limit, used = row["budget"], row["usage"]
        marks = {name: " (default)" * is_default for name, is_default in row["isDefault"].items()}
        return [
            row["scope"],
            f"{limit['tokens']:,}{marks['tokens']}",
            _dollars(limit["usd"]) + marks["usd"],
            f"{used['tokens']:,}" if used else "",
            _cost(used) if used else "",
        ]

    output.table(["SCOPE", "TOKENS A DAY", "DOLLARS A DAY", "USED", "COST"], map(cells, budgets))
