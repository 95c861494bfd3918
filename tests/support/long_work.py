"""A Worker that works for many steps, on a model that refuses what its window cannot hold."""

import itertools
import json

from hiclaw.demo.scripted_model import Answer, call

WINDOW = 16_000
RULE = "Never touch the folder legacy/, 绝对不要."


def is_summary(asked):
    return "summarising your own conversation" in asked.messages[0]["content"]


def said(asked):
    return "\n".join(str(message["content"]) for message in asked.messages)


def extends(later, earlier):
    """Byte for byte, apart from the output limit, which is no part of a prompt."""
    shortened = later.body | {"messages": later.messages[: len(earlier.messages)]}
    first, second = (json.dumps(body | {"max_tokens": 0}) for body in (shortened, earlier.body))
    return first == second


class Labourer:
    """Its summaries are useless, so whatever survives compaction was kept by code."""

    def __init__(self, steps, summary="Work goes on.", window=WINDOW, output=1500):
        self.steps, self.summary, self.window, self.output = steps, summary, window, output
        self.asked, self.summaries, self.refused = [], [], 0

    def __call__(self, asked):
        if asked.size // 4 + asked.body["max_tokens"] > self.window:
            self.refused += 1
            return Answer(f"This model's maximum context length is {self.window}", status=400)
        if is_summary(asked):
            self.summaries.append(asked)
            return self.summary(asked) if callable(self.summary) else self.summary
        calls = [c["id"] for m in asked.messages for c in m.get("tool_calls", ())]
        assert calls == [m["tool_call_id"] for m in asked.messages if m["role"] == "tool"]
        self.asked.append(asked)
        return self.step(len(self.asked))

    def step(self, number):
        if number > self.steps:
            return call("submit", summary="Done.")
        return call("bash", command=f"echo {number} >> log; printf '{number} %0{self.output}d' 0")

    @property
    def breaks(self):
        """How many requests did not extend the one before."""
        return sum(not extends(later, earlier) for earlier, later in itertools.pairwise(self.asked))
