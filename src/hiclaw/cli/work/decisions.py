"""What waits for a person: approvals, plans, reviews and questions."""

from typing import Annotated

import typer

from hiclaw.cli import output, rest, views
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Note, TaskId

Id = Annotated[str, typer.Argument(metavar="ID", help="An ap-, proj- or task- id.")]
Words = Annotated[list[str] | None, typer.Argument(metavar="NOTE...")]


def approvals(form: Format = None) -> None:
    """List the approvals, plans, reviews and questions that wait for you."""
    me = rest.get("me")

    def is_mine(*names: str | None) -> bool:
        return me["role"] == "admin" or me["name"] in names

    pending = rest.get("approvals")
    projects = rest.get("projects")["projects"]
    tasks = rest.get("tasks", state=["review", "blocked"], limit=10_000)["tasks"][::-1]
    plans = [p for p in projects if p["status"] == "planning" and is_mine(p["person"])]
    reviews = [t for t in tasks if t["state"] == "review" and is_mine(t["reviewer"], t["person"])]
    questions = [t for t in tasks if t["reason"] == "question" and is_mine(t["person"])]
    if output.as_data(form, pending | {"plans": plans, "reviews": reviews, "questions": questions}):
        return
    entries = [
        *(
            (a["id"], f"{a['agent']}, for {a['person']}, asks to {a['summary']}")
            for a in pending["approvals"]
        ),
        *((p["id"], f"a plan to confirm: {p['title']}") for p in plans),
        *((t["id"], f"for {t['reviewer']} to review: {t['title']}") for t in reviews),
        *((t["id"], f"{t['heldBy']} asks: {t['detail']}") for t in questions),
    ]
    for entry_id, text in entries:
        output.say(output.labelled(f"{entry_id}  ", text))
    how = "Use `hiclaw approve ID`, `hiclaw deny ID` or `hiclaw answer TASK TEXT`."
    output.remark(how if entries else "Nothing waits for you.")


def approve(
    decision_id: Id,
    words: Words = None,
    note: Note = "",
    project: Annotated[
        bool, typer.Option("--project", help="Allow a host for the task's whole project.")
    ] = False,
    always: Annotated[
        bool, typer.Option("--always", help="Allow a host for everyone, from now on.")
    ] = False,
) -> None:
    """Grant an approval, confirm a plan, or pass a task in review."""
    said = [*(words or ()), note]
    if project and always:
        raise Failure("Give --project or --always, not both.")
    if project or always:
        actions = {found["id"]: found["action"] for found in rest.get("approvals")["approvals"]}
        if actions.get(decision_id) != "egress":
            raise Failure(f"{decision_id} is not a waiting request for a host. Leave out the flag.")
        said.insert(0, ("always" if always else "project") + ":" * any(said))
    _decide(decision_id, True, said)


def deny(decision_id: Id, words: Words = None, note: Note = "") -> None:
    """Refuse an approval, drop a proposed plan, or send a task in review back."""
    _decide(decision_id, False, [*(words or ()), note])


def _decide(decision_id: str, approved: bool, words: list[str]) -> None:
    note = " ".join(words).strip()
    if decision_id.startswith("ap-"):
        verb = "approve" if approved else "deny"
        output.say(rest.post("approvals", decision_id, verb, body={"note": note})["outcome"])
    elif decision_id.startswith("task-"):
        body = {"approve": approved, "note": note}
        views.show_task_state(rest.post("tasks", decision_id, "review", body=body))
    elif decision_id.startswith("proj-"):
        if not approved and rest.get("projects", decision_id)["status"] != "planning":
            raise Failure(f"{decision_id} is past its confirmation. Use `hiclaw project cancel`.")
        action = "confirm" if approved else "cancel"
        views.show_project_state(rest.post("projects", decision_id, action))
        if note:
            output.warn("a decision on a plan keeps no note; say it with `hiclaw chat`")
    else:
        raise Failure(
            f"{decision_id!r} is not an ap-, proj- or task- id. `hiclaw approvals` lists them."
        )


def answer(task_id: TaskId, text: list[str]) -> None:
    """Answer the question that a task is blocked on."""
    task = rest.get("tasks", task_id)
    if task["reason"] not in ("question", "stuck"):
        raise Failure(
            f"{task_id} is {task['state']} and asks nothing. Use `hiclaw task message` to steer it."
        )
    views.show_task_state(rest.post("tasks", task_id, "message", body={"body": " ".join(text)}))
