"""A Manager, a Leader and three Workers finish a diamond-shaped project with one revision."""

import json

from hiclaw.demo.scripted_model import call, together
from tests.support.server import Gate, eventually, in_turn


def planned(label, to, *needs, **fields):
    work = {"id": label, "to": to, "title": label, "spec": f"Make the {label}."}
    return work | {"depends_on": list(needs), "deliverables": [f"{label}.txt"]} | fields


PLAN = [
    planned("design", "ann", phase="Design"),
    planned("page", "web", "design", phase="Build", checks=["grep -q green page.txt"]),
    planned("prices", "ann", "design", phase="Build", checks=["grep -q 9 prices.txt"]),
    planned("report", "cy", "page", "prices", phase="Verify", return_to="prices"),
]


def manager(asked):
    if asked.results:
        return asked.results[-1]
    if "Build the shop" in asked.heard:
        return call("create_project", title="Shop", tasks=PLAN)
    if "a banner" in asked.heard:
        return call("delegate", to="web", title="Banner", spec="Add a banner.")
    return "The shop is ready." if "[Project Completed]" in asked.heard else "NO_REPLY"


def hand_in(command):
    return together(call("bash", command=command), call("submit", summary="Done."))


def test_a_diamond_project_with_a_revision_and_two_people(server, model, api, matrix):
    building = Gate()

    async def ann(asked):
        if "asks for a revision" in asked.heard:
            return hand_in("sed -i 's/$/ EUR/' prices.txt")
        if "Make the prices" in asked.heard:
            await building.wait()
            return hand_in("echo 9 > prices.txt")
        return hand_in("echo plain > design.txt")

    async def dev(asked):
        if asked.step == 0:
            await building.wait()
            return call("bash", command="cat ../*/design.txt > page.txt")
        return hand_in("echo green >> page.txt" if "make it green" in asked.heard else "true")

    def cy(asked):
        if asked.step == 0:
            return call("request_revision", notes="The prices have no currency.")
        return hand_in("cat ../*/page.txt ../*/prices.txt > report.txt")

    lea = in_turn(
        call("delegate", to="dev", title="markup", spec="Write page.txt."),
        "NO_REPLY",
        call("submit", summary="The page is ready."),
    )
    model.scripts = {"manager": manager, "lea": lea, "dev": dev}
    server.hire("ann", ann)
    server.hire("cy", cy)
    api.post("/teams", {"name": "web", "leader": {"name": "lea"}, "workers": [{"name": "dev"}]})
    tara = server.add_person("tara", 2, accessibleTeams=["web"])
    pat = server.add_person("pat", 3, accessibleWorkers=["cy"])

    desk = matrix.room("Manager: default")
    matrix.send(desk, "Build the shop")
    matrix.wait_event(desk, "Write `confirm`")
    (project,) = api.get("/projects")["projects"]
    route, plan = f"/projects/{project['id']}", project["plan"]
    assert {task["state"] for task in api.get(route)["tasks"]} == {"waiting"}
    edited = api.file(plan).replace("— report", "— final report")
    api.put(f"/files/{plan}", content=edited.encode())
    stale = api.refused("PUT", f"/files/{plan}", content=edited.encode())
    assert stale[0] == 409
    matrix.send(desk, "confirm")

    eventually(lambda: building.reached == 2)  # both branches are in hand at once
    assert api.file(plan).count("- [x]") == 1
    tara.say("worker-dev", "Please make it green")
    refusal = "pat has permission level 3, without access to lea"
    status, why = pat.refused("POST", "/tasks", {"title": "B", "spec": "B", "assignee": "web"})
    assert (status, refusal in why) == (403, True)
    pat.say("manager", "Have the web Team add a banner")
    pat.wait_message("manager", refusal)
    assert pat.refused("POST", f"{route}/cancel")[0] == 404
    assert pat.refused("GET", f"/files/{plan}")[0] == 403
    building.open()

    api.wait_message("manager", "The shop is ready.")
    finished = api.get(route)
    titles = ["design", "final report", "markup", "page", "prices", "prices"]
    assert sorted(task["title"] for task in finished["tasks"]) == titles
    assert {task["state"] for task in finished["tasks"]} == {"done"}
    assert api.file(plan).count("- [x]") == 5
    assert json.loads(api.file(plan.replace("plan.md", "meta.json")))["status"] == "completed"
    assert matrix.wait_file(desk, "report.txt") == b"plain\ngreen\n9 EUR\n"
    assert matrix.wait_event(matrix.room("Project: Shop"), "[Project Task Completed]")
    # The plan, pat's request and their two replies, and the closing summary.
    assert len(model.requests_of("manager")) == 5
    assert len(model.requests_of("lea")) == 3
