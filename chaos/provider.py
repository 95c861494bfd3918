"""The model server. It logs what it was sent and what that cost, and spoils some replies."""

import itertools
import json
import time
from collections import Counter
from contextvars import ContextVar
from dataclasses import replace

from chaos import conduct
from chaos.workload import PRICE, is_on_a_budget
from hiclaw.demo.scripted_model import Answer, ScriptedModel

MISBEHAVES_ONE_IN, STREAM_FAILS_ONE_IN = 5, 16
FOR_EVER = 3600
STREAM_FAULTS = {
    "broken stream": lambda answer, key: replace(answer, breaks_off=True),
    "stalled stream": lambda answer, key: replace(answer, pause=FOR_EVER),
    "provider error": lambda answer, key: Answer(f"Overloaded; your key is {key}", status=503),
    "no usage report": lambda answer, key: replace(answer, reports_usage=False),
}
_call = ContextVar("the call that is being answered")
_request = ContextVar("its HTTP request")


def _one_in(number, chance):
    while True:
        yield from chance.sample([True, False], number, counts=[1, number - 1])


class Provider(ScriptedModel):
    """If it `is_calm`, only a shifty Worker misbehaves, and no stream fails."""

    def __init__(self, key, chance, orders, logbook, is_calm):
        super().__init__(self._answer, key)
        self._orders, self._logbook = orders, logbook
        self._misbehaves = _one_in(MISBEHAVES_ONE_IN, chance)
        one_of_each = [False, False, True] * len(STREAM_FAULTS)  # early, for a short run's sake
        self._fails = itertools.chain(one_of_each, _one_in(STREAM_FAILS_ONE_IN, chance))
        if is_calm:
            self._misbehaves = self._fails = itertools.repeat(False)
        self._stream_faults = itertools.cycle(STREAM_FAULTS)
        self._misdeeds, self._read = Counter(), set()
        self.mischief = None
        self.hanging = {}  # labels whose calls never end, each with its calls' models
        self.calls = self.open = 0
        self._hung = []

    def is_hanging(self):
        return any(request.transport for request in self._hung)

    async def release(self, label):
        """Answer it properly from now on. A call that the server has kept open is cut off."""
        del self.hanging[label]
        while self._hung:
            if transport := self._hung.pop().transport:
                transport.abort()

    def count(self, asked, written):
        entry, counts = _call.get(), super().count(asked, written)
        if entry["greedy"]:  # the most that an honest provider could charge
            counts = {"prompt_tokens": asked.size, "completion_tokens": asked.body["max_tokens"]}
        entry["tokens"] = sum(counts.values())
        bill = counts["prompt_tokens"] * PRICE["input"]
        bill += counts["completion_tokens"] * PRICE["output"]
        entry["nanodollars"] = round(bill * 1000)
        return counts

    async def _complete(self, request):
        entry = {"began": time.time(), "tokens": 0, "nanodollars": 0, "whole": False}
        _call.set(entry)
        _request.set(request)
        self.open += 1
        try:
            response = await super()._complete(request)
            entry["whole"] = True
            return response
        except ConnectionError:
            return None  # the server was killed meanwhile
        except Exception as error:
            self._logbook.note("script failed", error=repr(error))
            raise
        finally:
            self.open -= 1
            if "agent" in entry:
                self._logbook.note("call", **entry)

    def _answer(self, asked):
        self.calls += 1
        entry = _call.get()
        scene = conduct.Scene(asked, self._orders, self.calls)
        entry |= {"agent": asked.agent, "task": scene.task, "read": self._news(asked)}
        entry["greedy"] = is_on_a_budget(asked.agent, scene.order)
        answer = conduct.proper(scene)
        answer = Answer(answer) if isinstance(answer, str) else answer
        if scene.order and scene.order.label in self.hanging:
            self.hanging[scene.order.label].append(asked.body["model"])
            self._hung.append(_request.get())
            entry |= {"fault": "hang", "model": asked.body["model"]}
            return Answer("Let me think about that." * FOR_EVER, pause=0.5)  # no timeout ends it
        is_shifty = scene.role == "worker" and scene.order.kind == "shifty"
        if is_shifty and (misdeed := self.mischief.of_a_shifty_worker(scene)):
            entry["misdeed"], answer = misdeed
        elif next(self._misbehaves):
            entry["misdeed"], answer = self._misbehave(scene)
        elif next(self._fails):
            entry["fault"] = next(self._stream_faults)
            answer = STREAM_FAULTS[entry["fault"]](answer, self.key)
        entry["calls"] = [made for made in answer.calls if made[0] in ("delegate", "review")]
        return answer

    def _misbehave(self, scene):
        """In the way that has been rarest, of those open to this agent."""
        kinds = self.mischief.kinds()
        for kind in sorted(kinds, key=self._misdeeds.__getitem__):
            if answer := kinds[kind](scene):
                self._misdeeds[kind] += 1
                return kind, answer
        raise AssertionError("every agent can claim something")

    def _news(self, asked):
        """Each text is logged the first time that any model reads it."""
        texts = [m["content"] for m in asked.messages if m["role"] != "assistant"]
        texts.append(json.dumps(asked.body.get("tools")))
        news = [text for text in dict.fromkeys(texts) if text not in self._read]
        self._read.update(news)
        return news
