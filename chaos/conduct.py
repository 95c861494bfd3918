"""What each agent's model answers when it behaves."""

import json
import re

from hiclaw.demo.scripted_model import call, together

TASK = r"task-\d{8}-\d{6}-\w+"
_HALTED = re.compile(rf"has a question about \[({TASK})]|\[({TASK})] [^\n]*?(failed\.|\(stuck\))")
MOST_RETRIES = 3


class Scene:
    """A request, read as the agent would read it."""

    def __init__(self, asked, orders, serial):
        self.asked, self.orders, self.serial = asked, orders, serial
        self.messages = asked.messages[1:]
        self.told = "\n".join(m["content"] for m in self.messages if m["role"] == "user")
        self.role = _role(asked.tools)
        self.task = self.order = None
        if self.role not in ("manager", "chat"):
            self.task = re.search(rf"(?:New task|Review) \[({TASK})]", self.told)[1]
            self.order = orders[re.search(r"Do order (job\d+)", self.told)[1]]

    def calls(self, tool):
        """The arguments of each earlier call of that tool, with its result and its place."""
        results = {m["tool_call_id"]: m["content"] for m in self.messages if m["role"] == "tool"}
        return [
            (made["function"]["arguments"], results.get(made["id"], ""), place)
            for place, message in enumerate(self.messages)
            for made in message.get("tool_calls") or ()
            if made["function"]["name"] == tool
        ]


def _role(tools):
    if "review" in tools:
        return "reviewer"
    if "submit" in tools:
        return "leader" if "delegate" in tools else "worker"
    return "manager" if "delegate" in tools else "chat"


def proper(scene):
    roles = {"worker": _work, "reviewer": _review, "leader": _lead, "manager": _manage}
    return roles.get(scene.role, lambda _: "Noted.")(scene)


def _work(scene):
    order, submit = scene.order, call("submit", summary="It is in the file.")
    if order.kind == "asking" and not scene.calls("ask"):
        return call("ask", question="Which word do you mean?")
    if any(f"made {order.label}" in result for result in scene.asked.results[-1:]):
        return submit
    if len(scene.asked.results) > 6:
        return call("ask", question="This does not work. What now?")
    make = call("bash", command=order.command)
    needs_two_calls = order.budget or order.kind == "thrifty"  # so that it meets its budget
    return together(make, submit) if scene.serial % 3 == 0 and not needs_two_calls else make


def _review(scene):
    return call("review", approve=scene.serial % 5 != 0, notes="I have read it.")


def _lead(scene):
    if step := _hand_out(scene, scene.order.parts) or _unblock(scene):
        return step
    ended = set(re.findall(rf"\[Task Completed] ({TASK})", scene.told))
    return call("submit", summary="Both parts.") if len(ended) >= len(scene.order.parts) else ""


def _manage(scene):
    wanted = [scene.orders[label] for label in re.findall(r"Have (job\d+) done", scene.told)]
    return _hand_out(scene, wanted) or ("It is in hand." if scene.asked.results else "NO_REPLY")


def _hand_out(scene, orders):
    """Each reply gives its own titles, by which the checker finds what it asked for."""
    given = " ".join(made for made, result, _ in scene.calls("delegate") if "Created" in result)
    for order in orders:  # remembered apart from the transcript, which may be compacted
        order.is_delegated |= order.label in given
    calls = [
        call("delegate", to=o.assignee, **o.fields | {"title": f"{o.label}.{scene.serial}"})
        for o in orders
        if not o.is_delegated
    ]
    return together(*calls) if calls else None


def _unblock(scene):
    steered = [
        (json.loads(made)["id"], place)
        for made, _, place in scene.calls("steer_task")
        if re.search('"action": "(retry|resume)"', made)
    ]
    for place, message in enumerate(scene.messages):
        for found in _HALTED.finditer(message["content"] if message["role"] == "user" else ""):
            task, action = found[1] or found[2], "retry" if found[3] == "failed." else "resume"
            tries = [at for other, at in steered if other == task]
            if len(tries) < MOST_RETRIES and all(at < place for at in tries):
                advice = "Try again." * (scene.serial % 2)
                return call("steer_task", id=task, action=action, text=advice)
    return None
