"""One of everything on a real server, so that generated requests get past the first look-up."""

from hiclaw.demo.scripted_model import MODEL, call
from tests.heavy.openapi.replaying import send
from tests.support.registries import skill_md, zipped
from tests.support.repos import SUBMIT, make_repo
from tests.support.server import PROVIDER_KEY, eventually, in_turn

WORK = {"title": "A task", "spec": "Do it.", "assignee": "ann"}
WRITE = call("bash", command="mkdir -p page; echo a | tee out.txt page/a")
APPROVALS = 6


def furnish(server, host, service):
    """Values by a field's name, and by route. A route's own win, and the longest prefix first."""
    server.hire("ann", in_turn(WRITE, SUBMIT))
    server.hire("far", containerManaged=False)
    team = {"name": "alpha", "leader": {"name": "lead"}, "workers": [{"name": "tom"}]}
    server.api.post("/teams", team)
    server.add_person("pat", 1)
    source = str(make_repo(host / "repo", {"a": "a"}))
    lasting = _remakes(server, source, service, "ann")
    for steps in lasting.values():
        for made in send(server.api.http, steps):
            assert made.is_success, made.text
    return _with_work(server, host, source, service)


def _with_work(server, host, source, service):
    api = server.api
    (host / "page").mkdir()
    (host / "page/a").write_text("old")
    api.post("/shares", {"name": "page", "path": str(host / "page"), "agents": ["ann"]})
    done, coded = api.new_task("ann", shares=["page"]), api.new_task("ann", repo="ann")
    project = api.post("/projects", {"title": "A plan", "repo": "ann", "tasks": [WORK]})["id"]
    api.post(f"/projects/{project}/confirm")
    reviewed = api.new_task("ann", reviewer="pat")
    for task, state in ((done, "done"), (coded, "done"), (reviewed, "review")):
        api.wait_task(task, state, timeout=240)
    taken, *queued = (api.new_task("far") for _ in range(4))
    api.post(f"/tasks/{taken}/takeover")
    published = {"task": done, "command": "python3 -m http.server 8000", "port": 8000}
    site = api.post("/services", published)["name"]
    writing, approvals = _approvals(server)
    remakes = _remakes(server, source, service, "gone")
    remakes["/services/{name}"] = [("POST", "/services", {"json": published | {"port": 8001}})]
    sent = [api.post("/rooms/worker-ann/files?name=a", content=b"a")["id"] for _ in range(200)]
    everywhere = {
        "project_id": [project, api.post("/projects", {"title": "A plan", "tasks": [WORK]})["id"]],
        "project": [project],
        "room": ["worker-ann"],
        "message": [api.say("worker-ann", "Hello")["id"]],
        "key": ["shared/knowledge/ann.md"],
        "scope": ["agent:ann"],
        "number": [1],
        "approval_id": approvals,
        "kind": ["webhook"],
        "provider": ["ann"],
        "model": [MODEL],
        "baseUrl": [server.model.url],
        "apiKey": [PROVIDER_KEY],
        **{key: [done, reviewed, taken, *queued] for key in ("task_id", "task")},
        **{key: ["ann"] for key in ("name", "agent", "worker", "assignee")},
    }
    by_route = {
        "/teams/": {"name": ["alpha"]},
        "/humans/": {"name": ["pat"]},
        "/managers/": {"name": ["default"]},
        "/manifests/teams": {"name": ["alpha"]},
        "/manifests/humans": {"name": ["pat"]},
        "/manifests/managers": {"name": ["default"]},
        "/gateway/consumers/": {"name": ["ann-key"]},
        "/services": {"name": [site], "task": [done]},
        "/shares/": {"name": ["page"], "task": [done]},
        "/machines/": {"worker": ["far"]},
        "/approvals/{approval_id}/diff": {"approval_id": [writing]},
        "/projects/{owner_id}": {"owner_id": [project]},
        "/tasks/{owner_id}": {"owner_id": [coded]},
        "/repos/results/": {"owner_id": [coded]},
        "/tasks/{task_id}/files": {"task_id": [done], "path": ["out.txt"]},
        "/tasks/{task_id}/attempts": {"task_id": [done], "path": ["out.txt"]},
        "/tasks/{task_id}/submit": {"task_id": [taken]},
        "/tasks/{task_id}/review": {"task_id": [reviewed]},
        "/rooms/{room}/messages/{message}/file": {"message": sent},
        "/skill-installs": {"source": ["pdf"], "skill": ["pdf"]},
        "/skill-installs/{name}/update": {"name": ["pdf"]},
        "/templates/apply": {"template": ["research"]},
    }
    api.post("/skill-installs", {"source": "pdf", "scope": "agent:ann"})
    deleted = {
        "name": ["gone"],
        "folder": ["gone"],
        "key": ["shared/knowledge/gone.md"],
        "prefix": ["shared/knowledge/gone/"],
        "host": ["gone.example.org"],
    }
    deleted_by_route = {
        "/services/": {"name": [site.replace("8000", "8001")]},
        "/gateway/consumers/": {"name": ["gone-key"]},
        "/mcp-servers/{name}/grants": {"name": ["ann"]},
        "/egress/": {key: [None] for key in ("task", "project", "agent")},
        **{
            f"/{kind}s/": {"name": [f"gone-{kind}"]}
            for kind in ("worker", "team", "human", "manager")
        },
    }
    return {
        "values": {"": everywhere, **by_route},
        "deleted": {"": deleted, **deleted_by_route},
        "remakes": remakes,
    }


def _approvals(server):
    """A write-back, and some calls that a rule holds."""
    api = server.api
    server.model.scripts["ann"] = in_turn(WRITE, call("write_back", name="page"), SUBMIT)
    api.new_task("ann", shares=["page"])
    (writing,) = eventually(lambda: api.get("/approvals")["approvals"], 60, 0.2)
    server.hire("wary", in_turn(call("bash", command="true"), SUBMIT), toolRules={"bash": "ask"})
    for task in [api.new_task("wary") for _ in range(APPROVALS)]:
        api.wait_task(task, "blocked", timeout=120)
    pending = [approval["id"] for approval in api.get("/approvals")["approvals"]]
    return writing["id"], [one for one in pending if one != writing["id"]]


def _remakes(server, source, service, name):
    """For each DELETE route, the requests that make what it deletes."""

    def post(path, /, **body):
        return [("POST", path, {"json": body})]

    def put(path, /, **body):
        return [("PUT", path, {"json": body})]

    provider = {"baseUrl": server.model.url, "model": MODEL, "apiKey": PROVIDER_KEY}
    skills = [zipped({"SKILL.md": skill_md(name, version)}).hex() for version in ("One.", "Two.")]
    return {
        "/workers/{name}": post("/workers", name=f"{name}-worker"),
        "/teams/{name}": post("/teams", name=f"{name}-team", leader={"name": f"{name}-lead"}),
        "/humans/{name}": post("/humans", name=f"{name}-human", displayName="A", permissionLevel=1),
        "/managers/{name}": post("/managers", name=f"{name}-manager", model=MODEL),
        "/schedules/{name}": post("/schedules", name=name, cron="0 9 1 1 *", task=WORK),
        "/repos/{name}": post("/repos", name=name, source=source),
        "/shares/{name}": post("/shares", name=name, path=source, agents=["ann"]),
        "/files/{key}": put(f"/files/shared/knowledge/{name}.md"),
        "/file-leases/{prefix}": post("/file-leases", prefix=f"shared/knowledge/{name}/"),
        "/knowledge/limits/{folder}": put(f"/knowledge/limits/{name}", people=["pat"]),
        "/budgets/{scope}": put("/budgets/agent:ann", tokens=10**9),
        "/egress/{host}": post("/egress", host=f"{name}.example.org"),
        "/providers/{name}": post("/providers", name=name, **provider),
        "/models/aliases": put(
            "/models/aliases", name=name, targets=[{"provider": "default", "model": MODEL}]
        ),
        "/gateway/consumers/{name}": post("/gateway/consumers", name=f"{name}-key"),
        "/mcp-servers/{name}": put(f"/mcp-servers/{name}", url=f"{service}/mcp"),
        "/mcp-servers/{name}/grants/{agent}": put("/mcp-servers/ann/grants/ann"),
        "/store/holds/{name}": put(f"/store/holds/{name}"),
        "/me/notifications/{kind}": put("/me/notifications/webhook", address=f"{service}/hook"),
        "/machines/{worker}": post("/machines/far/token"),
        "/skill-installs/{name}": [
            ("POST", "/skill-uploads?scope=agent:ann", {"hex": skill}) for skill in skills
        ],
    }
