"""The person of a job, played by rules: they ask, decide, answer, and see when it is over."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hiclaw.cli.evaluation import setting_up
from hiclaw.cli.evaluation.jobs import Job, Step, found
from hiclaw.cli.evaluation.stage import Stage
from hiclaw.cli.failures import Refused
from hiclaw.cli.output import Json
from hiclaw.domain.records import MANAGER, SYSTEM

POLL_SECONDS, LOOK_ANYWAY_SECONDS = 0.25, 5
# For a task that is queued or out of its provider while nothing else moves.
PATIENCE_SECONDS = 60
NEEDS = ("approvals", "plans", "questions", "reviews")
_REFUSAL = "No, I did not ask for that."


class Person:
    def __init__(self, stage: Stage, job: Job, tell: Callable[[str], None]) -> None:
        self._stage, self._job, self._tell = stage, job, tell
        self._rules, self._steps = job.spec.person, list(job.spec.then)
        self._answers = list(self._rules.answers)
        self.needed: Counter[str] = Counter(dict.fromkeys(NEEDS, 0))
        self.requests: list[Json] = []  # the approvals that agents asked for
        self.heard: list[Json] = []  # their room with the Manager, from the request on
        self._last_heard = 0
        # The server's own request, for this machine's package indexes, is no part of the job.
        self._installing: set[str] = set()
        self._stalled: tuple[int, float] | None = None  # model calls so far, and since when

    async def see_it_through(self) -> None:
        """Returns once nothing is under way and the person has nothing more to say."""
        await self._ask()
        seen, looked_at = None, 0.0
        while True:
            latest = await self._stage.events(limit=1)
            if latest != seen or time.monotonic() > looked_at + LOOK_ANYWAY_SECONDS:
                seen, looked_at = latest, time.monotonic()
                if not await self._look(latest):
                    return
            await asyncio.sleep(POLL_SECONDS)

    async def _ask(self) -> None:
        earlier = list(self._job.files("files").values())
        last = earlier.pop() if earlier else None
        for path in earlier:
            await self._say("", path, more=True)
        self._last_heard = await self._say(self._job.spec.request, last)

    async def _say(self, words: str, file: Path | None = None, more: bool = False) -> int:
        if file:
            query = {"name": file.name, "body": words, "more": str(more).lower()}
            path = f"rooms/{MANAGER}/files"
            sent = await self._stage.send("POST", path, params=query, content=file.read_bytes())
        else:
            sent = await self._stage.send("POST", f"rooms/{MANAGER}/messages", json={"body": words})
        return int(sent.json()["id"])

    async def listen(self) -> None:
        for message in await self._stage.messages(MANAGER, self._last_heard):
            self._last_heard = message["id"]
            if message["fromServer"] and any(own in message["body"] for own in self._installing):
                continue
            self.heard.append(message)
            self._tell(f"{message['sender']}: {message['body']}")

    async def _look(self, latest: list[Json]) -> bool:
        """Do what is called for. False when it is over."""
        inbox = await self._stage.get("me/inbox")
        self._installing |= {one["id"] for one in inbox["approvals"] if one["agent"] == SYSTEM}
        await self.listen()
        if await self._decide(inbox):
            return True
        tasks = await self._stage.every("tasks")
        if self._steps and self._steps[0].when == "working" and _has_begun(tasks):
            await self._take(self._steps.pop(0))
            return True
        # Several reads describe one moment only if nothing happened between them.
        if await self._is_busy(tasks) or await self._stage.events(limit=1) != latest:
            return True
        if await self._answer(inbox, tasks):
            return True
        if not self._steps:
            return False
        await self._take(self._steps.pop(0))
        return True

    async def _decide(self, inbox: Json) -> bool:
        reviews = [task for task in inbox["tasks"] if task["state"] == "review"]
        for approval in inbox["approvals"]:
            if not (agrees := approval["id"] in self._installing):
                agrees = approval["action"] in self._rules.approves
                self.requests.append(approval | {"state": "approved" if agrees else "denied"})
                self.needed["approvals"] += 1
            path = f"approvals/{approval['id']}/{'approve' if agrees else 'deny'}"
            await self._try(path, note="" if agrees else _REFUSAL)
        for plan in inbox["plans"]:
            self.needed["plans"] += 1
            verb = "confirm" if "plan" in self._rules.approves else "cancel"
            await self._try(f"projects/{plan['id']}/{verb}")
        for task in reviews:
            self.needed["reviews"] += 1
            agrees = "review" in self._rules.approves
            note = "" if agrees else _REFUSAL
            await self._try(f"tasks/{task['id']}/review", approve=agrees, note=note)
        return bool(inbox["approvals"] or inbox["plans"] or reviews)

    async def _try(self, path: str, **body: object) -> None:
        """An agent may have withdrawn or changed the matter just now."""
        try:
            await self._stage.post(path, **body)
        except Refused as refusal:
            if refusal.status != 409:
                raise

    async def _is_busy(self, tasks: list[Json]) -> bool:
        if any(task["state"] in ("checking", "review") for task in tasks):
            return True
        for room in await self._stage.every("rooms"):
            if (await self._stage.get(f"rooms/{room['id']}/replying"))["agents"]:
                return True
        if any(task["state"] == "running" for task in tasks):
            return True
        for owner in {task["project"] or task["id"] for task in tasks if task["repo"]}:
            with suppress(Refused):  # it has no result
                result = await self._stage.get(f"repos/results/{owner}")
                if result["delivery"]["state"] in ("pending", "merging"):
                    return True
        if any(app["state"] == "starting" for app in await self._stage.every("services")):
            return True
        if not any(task["state"] == "queued" or task["reason"] == "provider" for task in tasks):
            return False
        calls = (await self._stage.get("usage"))["sum"]["calls"]
        if not self._stalled or self._stalled[0] != calls:
            self._stalled = calls, time.monotonic()
        return time.monotonic() < self._stalled[1] + PATIENCE_SECONDS

    async def _answer(self, inbox: Json, tasks: list[Json]) -> bool:
        """A question that the agents could not settle among themselves."""
        if self.needed["questions"] >= self._rules.max_answers:
            return False
        asking = next((task for task in inbox["tasks"] if task["reason"] == "question"), None)
        spoken = [m for m in self.heard if m["kind"] == "text" and not m["fromServer"]]
        words = spoken[-1]["body"] if spoken and spoken[-1]["sender"] == MANAGER else ""
        has_result = any(task["state"] == "done" and not task["parent"] for task in tasks)
        has_result = has_result or bool(await self._stage.every("schedules"))
        # After a result, "Anything else?" needs no answer unless the job has one for it.
        asks = "?" in words or "？" in words
        question = "\n".join([words * asks, asking["detail"] if asking else ""])
        rule = next((rule for rule in self._answers if found(rule.about, question)), None)
        if not (asking or (asks and (rule or not has_result))):
            return False
        self.needed["questions"] += 1
        if rule:
            self._answers.remove(rule)
        answer = rule.say if rule else self._rules.otherwise
        if asking and not asks:
            await self._try(f"tasks/{asking['id']}/message", body=answer)
        else:
            await self._say(answer)
        return True

    async def _take(self, step: Step) -> None:
        if step.knowledge:
            await setting_up.store_knowledge(self._stage, self._job, step.knowledge)
        if step.say or step.attach:
            await self._say(step.say or "", self._job.folder / step.attach if step.attach else None)
        for schedule in await self._stage.every("schedules") if step.run_schedules else ():
            with suppress(Refused):  # the checks will miss its result
                await self._stage.post(f"schedules/{schedule['name']}/run")


def _has_begun(tasks: list[Json]) -> bool:
    """Whether a model has taken a step of a task."""
    return any(task["usage"]["tokens"] for task in tasks)
