"""One run of one job, from an empty server to a verdict."""

import asyncio
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

from hiclaw.cli import output
from hiclaw.cli.evaluation import judging, outcome, setting_up, transcripts
from hiclaw.cli.evaluation.jobs import Job
from hiclaw.cli.evaluation.person import NEEDS, Person
from hiclaw.cli.evaluation.setting_up import Caps
from hiclaw.cli.evaluation.stage import Stage, last_words, opened
from hiclaw.cli.failures import Refused
from hiclaw.cli.output import Json
from hiclaw.domain.budgets import NANO
from hiclaw.sandbox.stream import GuestError, SandboxLost
from hiclaw.settings import Settings

SPEND_SECONDS = 10
FIGURES = ("calls", "inputTokens", "outputTokens", "tokens", "usd")
# Unlike the API's report, this has the calls that are still open, at what they reserved.
_SPENT = """SELECT count(*), total(input_tokens), total(output_tokens), total(money)
FROM model_calls WHERE input_tokens + output_tokens > 0"""


@dataclass(frozen=True, slots=True)
class Plan:
    """What all runs share."""

    settings: Settings
    catalogue: Json
    model: str | None
    caps: Caps
    tell: Callable[[str], None]


class Run:
    def __init__(self, plan: Plan, job: Job, number: int, keep: Path | None) -> None:
        self._plan, self._job, self._keep = plan, job, keep
        self._is_priced, self._dollars = False, 0.0
        # `error` says that the job had no fair chance, so it is no verdict on the model.
        self.result: Json = {"job": job.name, "run": number, "status": "error", "reasons": []}
        self.result |= {"model": None, "checks": [], "seconds": 0, **dict.fromkeys(FIGURES, 0)}
        self.result |= {"personNeeded": 0, "needed": dict.fromkeys(NEEDS, 0)}
        self.result["transcripts"] = keep and str(keep)

    async def carry_out(self) -> Json:
        with tempfile.TemporaryDirectory(prefix="hiclaw-eval-") as place:
            folder = Path(place)
            async with opened(folder, self._plan.catalogue, self._job.spec.language) as stage:
                try:
                    await self._on(stage)
                except httpx2.TransportError:
                    self.result["reasons"] = [f"The server stopped answering. {last_words(folder)}"]
                except (Refused, SandboxLost, GuestError) as error:
                    self.result["reasons"] = [f"The evaluation could not go on: {error}"]
                except (asyncio.CancelledError, KeyboardInterrupt):
                    self.result["reasons"] = ["It was interrupted."]
                    raise
                finally:
                    self._count(stage)
                    if self._keep:
                        self._keep.mkdir(parents=True, exist_ok=True)
                        transcripts.keep_json(self.result, self._keep / "result.json")
                        # The server may have gone, and its ledger with it.
                        with suppress(httpx2.TransportError, OSError, sqlite3.Error):
                            await transcripts.keep_talk(stage, self._keep)
        return self.result

    def _count(self, stage: Stage) -> None:
        with suppress(sqlite3.Error):  # a server that ends takes its ledger; the last count stands
            [(calls, read, written, money)] = stage.rows(_SPENT)
            self._dollars = money / NANO
            usd = self._dollars if self._is_priced else None
            figures = calls, int(read), int(written), int(read + written), usd
            self.result |= dict(zip(FIGURES, figures, strict=True))

    async def _on(self, stage: Stage) -> None:
        plan, job = self._plan, self._job
        self.result["model"], self._is_priced = await setting_up.choose_model(
            stage, plan.model, plan.caps
        )
        await setting_up.furnish(stage, job)
        person, began = Person(stage, job, plan.tell), time.monotonic()
        try:
            cut_off = await self._play(stage, person)
        finally:
            self.result["seconds"] = round(time.monotonic() - began, 1)
            self.result |= {"personNeeded": person.needed.total(), "needed": dict(person.needed)}
        await person.listen()
        got = await outcome.gather(stage, person)
        if cut_off:
            await stage.post("system/pause")
        if self._keep:
            self._keep.mkdir(parents=True, exist_ok=True)
            transcripts.keep_outcome(got, self._keep)
        if cut_off:
            self.result |= {"status": "failed", "reasons": [cut_off]}
        elif outage := _provider_trouble(got.facts):
            self.result["reasons"] = [outage]
        else:
            await self._judge(stage, got)

    async def _play(self, stage: Stage, person: Person) -> str:
        """Returns the cap that cut it off, if one did."""
        caps = self._plan.caps
        playing = asyncio.create_task(person.see_it_through())
        try:
            async with asyncio.timeout(caps.seconds):
                # The budget is the wall, but a day's: this holds a run that passes midnight.
                while not (await asyncio.wait([playing], timeout=SPEND_SECONDS))[0]:
                    self._count(stage)
                    if self.result["tokens"] > caps.tokens or self._dollars > caps.usd:
                        return self._out_of_budget
        except TimeoutError:
            return f"It was not over after {caps.seconds:g} s. --timeout allows more."
        finally:
            playing.cancel()
            await asyncio.wait([playing])
        playing.result()
        tasks = await stage.every("tasks")
        is_short = any(task["budgetScope"] == "system" for task in tasks)
        return self._out_of_budget * (is_short or "budget set system" in _notice(person.heard))

    @property
    def _out_of_budget(self) -> str:
        caps = self._plan.caps
        return (
            f"Its next call could have passed the cap of {caps.tokens:,} tokens or ${caps.usd:g}. "
            "--max-tokens and --max-usd allow more."
        )

    async def _judge(self, stage: Stage, got: outcome.Outcome) -> None:
        spec = self._job.spec
        async with judging.own_sandboxes(self._plan.settings, stage.folder / "judge") as sandboxes:
            judge = judging.Judge(sandboxes, stage, self._job, got)
            checks = [await judge.verdict(check) for check in spec.checks]
        reasons = [] if spec.may_stay_unfinished else _unfinished(got.facts["tasks"])
        failed = [f"{check['name']}: {check['why']}" for check in checks if not check["passed"]]
        if failed and not reasons and not got.results:
            last = output.one_line(got.facts["text"]["final"])[-300:]
            reasons.append(f"No task was finished. The last words were: {last or 'none'}")
        reasons += failed
        self.result |= {"status": "failed" if reasons else "passed", "reasons": reasons}
        self.result["checks"] = checks


def _notice(messages: list[Json]) -> str:
    """The server's last word, if nobody has spoken since."""
    return str(messages[-1]["body"]) if messages and messages[-1]["fromServer"] else ""


def _provider_trouble(facts: Json) -> str:
    blocked = (task["detail"] for task in facts["tasks"] if task["reason"] == "provider")
    notice = _notice(facts["messages"])
    return output.one_line(next(blocked, notice if "`/model <" in notice else ""))


def _unfinished(tasks: list[Json]) -> list[str]:
    """A failed task is no fault in itself, as another may have made up for it."""
    ends = ("done", "cancelled", *["failed"] * any(task["state"] == "done" for task in tasks))
    return [
        output.one_line(f"The task {task['title']!r} was left {task['state']}. {task['detail']}")
        for task in tasks
        if task["state"] not in ends and not task["parent"]
    ]
