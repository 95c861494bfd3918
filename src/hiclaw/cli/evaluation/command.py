"""`hiclaw eval`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hiclaw.cli import inputs, output
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Model
from hiclaw.cli.output import Json
from hiclaw.cli.server.backups import local_settings

if TYPE_CHECKING:
    from hiclaw.cli.evaluation.jobs import Job
    from hiclaw.cli.evaluation.running import Plan

SOME_FAILED, NO_VERDICT = 4, 3
_HEADINGS = ("JOB", "PASSED", "CALLS", "TOKENS", "COST", "PERSON", "TIME")


def eval(
    folder: Annotated[
        Path | None, typer.Argument(help="A job, or a folder of jobs (default: the built-in ones).")
    ] = None,
    names: Annotated[
        list[str] | None, typer.Option("--job", metavar="NAME", help="Only this job; repeatable.")
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=100, help="How often to run each job.")] = 1,
    model: Model = None,
    max_usd: Annotated[float, typer.Option(min=0.01, max=10_000, help="For each run.")] = 5,
    max_tokens: Annotated[int, typer.Option(min=1, max=10**9, help="For each run.")] = 2_000_000,
    timeout: Annotated[str, typer.Option(help="For each run.")] = "2h",
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep transcripts and results there.")
    ] = None,
    only_list: Annotated[
        bool, typer.Option("--list", help="Vet and list the jobs, and run none.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show the chat with the Manager.")
    ] = False,
    form: Format = None,
) -> None:
    """Give jobs to your model on a throwaway server, and check what comes of them."""
    from hiclaw.cli.evaluation import jobs

    chosen = jobs.load(folder or jobs.BUILTIN, inputs.split(names) or [])
    if only_list:
        _list(chosen, form)
        return
    from hiclaw.cli.evaluation import borrowing, running, setting_up

    caps = setting_up.Caps(max_tokens, max_usd, inputs.duration(timeout))
    tell = (lambda said: output.remark(output.labelled("  ", said))) if verbose else lambda _: None
    results: list[Json] = []
    with local_settings(None) as settings:
        _require_hidden(chosen, settings.sandbox)
        plan = running.Plan(settings, borrowing.catalogue(settings), model, caps, tell)
        count = len(chosen) * runs
        output.remark(
            f"{count} run{'s' * (count > 1)}, each of at most {max_tokens:,} tokens, {timeout} "
            f"and, if the model has a price, ${max_usd:g}."
        )
        try:
            _run_all(plan, chosen, runs, keep and _new_folder(keep), results)
        finally:
            if results:  # what was paid for is reported, also after Ctrl-C
                _report(results, form)
    if statuses := {result["status"] for result in results} - {"passed"}:
        raise typer.Exit(NO_VERDICT if "error" in statuses else SOME_FAILED)


def _list(chosen: list["Job"], form: str | None) -> None:
    listed = [{"name": job.name, "folder": str(job.folder), **job.spec.given()} for job in chosen]
    if not output.as_data(form, {"jobs": listed, "total": len(listed)}):
        rows = [(job.name, len(job.spec.checks), job.spec.request) for job in chosen]
        output.table(("JOB", "CHECKS", "REQUEST"), rows)


def _require_hidden(chosen: list["Job"], backend: str) -> None:
    from hiclaw.sandbox import bubblewrap

    for job in chosen if backend in ("auto", "bubblewrap") else ():
        if bubblewrap.shows(job.folder.resolve()):
            raise Failure(f"Sandboxes can read {job.folder}, checks included. Move it elsewhere.")


def _new_folder(parent: Path) -> Path:
    import tempfile

    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))


def _run_all(
    plan: "Plan", chosen: list["Job"], runs: int, keep: Path | None, results: list[Json]
) -> None:
    import asyncio

    from hiclaw.cli.evaluation.running import Run

    if keep:
        output.remark(f"Transcripts go to {keep}.")
    for job in chosen:
        for number in range(1, runs + 1):
            label = job.name + f", run {number}" * (runs > 1)
            output.remark(f"{label}: started")
            run = Run(plan, job, number, keep and keep / f"{job.name}-{number}")
            try:
                results.append(result := asyncio.run(run.carry_out()))
            except BaseException:
                results += [run.result] * bool(run.result["calls"])
                raise
            output.remark(f"{label}: {result['status']}")
            if result["status"] == "error" and not any(other["calls"] for other in results):
                if left := len(chosen) * runs - len(results):
                    output.remark(f"The model has never answered. Runs left out: {left}.")
                return


def _summed(results: list[Json]) -> Json:
    costs = [result["usd"] for result in results]
    return {
        "runs": len(results),
        "passed": sum(result["status"] == "passed" for result in results),
        "errors": sum(result["status"] == "error" for result in results),
        "usd": None if None in costs else round(sum(costs), 6),
        **{
            name: round(sum(result[name] for result in results), 1)
            for name in ("calls", "tokens", "personNeeded", "seconds")
        },
    }


def _report(results: list[Json], form: str | None) -> None:
    model = results[0]["model"]
    if output.as_data(form, {"model": model, "results": results, "sum": _summed(results)}):
        return
    by_job: dict[str, list[Json]] = {}
    for result in results:
        by_job.setdefault(result["job"], []).append(result)
    rows = [_row(name, _summed(its), len(its)) for name, its in by_job.items()]
    output.table(_HEADINGS, rows + [_row("(total)", _summed(results), 1)] * (len(results) > 1))
    output.say(f"\nModel: {model}." + " A job's figures are means." * (len(results) > len(by_job)))
    for result in results:
        if result["reasons"]:
            verdict = "failed" if result["status"] == "failed" else "has no verdict"
            output.say(f"\n{result['job']}, run {result['run']}, {verdict}:")
            output.say("\n".join(f"  - {output.one_line(why)}" for why in result["reasons"]))


def _row(name: str, total: Json, runs: int) -> list[str]:
    return [
        name,
        f"{total['passed']}/{total['runs']}",
        f"{round(total['calls'] / runs, 1):g}",
        f"{total['tokens'] / runs:,.0f}",
        "unpriced" if total["usd"] is None else f"${total['usd'] / runs:.3f}",
        f"{round(total['personNeeded'] / runs, 1):g}",
        f"{total['seconds'] / runs:.0f} s",
    ]
