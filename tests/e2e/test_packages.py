"""Packages from each source, exports and templates, on the real server."""

import base64
import hashlib

import pytest
from aiohttp import web

from hiclaw.demo.scripted_model import call, together
from hiclaw.domain.errors import TooLarge
from hiclaw.registries.download import download
from tests.support.packages import FILES, archive, by_explorer, by_finder
from tests.support.registries import PASSWORD, USER, Registry
from tests.support.server import Gate, Server, eventually, in_background, in_turn

SUBMIT = call("submit", summary="Done.")
SOUL = FILES["config/SOUL.md"]


def template(soul):
    encoded = {"content": base64.b64encode(soul.encode()).decode()}
    resource = {"type": "config", "name": "SOUL.md", "metadata": {"encoding": "base64"}} | encoded
    return {"content": "{}", "resource": {"soul": resource}}


@pytest.fixture(scope="module")
def registry():
    with Registry() as registry:
        registry.needs_login = True
        registry.templates["poet"] = {"1": template("Rhyme."), "2": template("Do not rhyme.")}
        yield registry


@pytest.fixture(scope="module")
def server(model, registry, tmp_path_factory):
    env = {"HICLAW_NACOS_REGISTRY_URI": registry.nacos, "no_proxy": "127.0.0.1"}
    env |= {"HICLAW_NACOS_USERNAME": USER, "HICLAW_NACOS_PASSWORD": PASSWORD}
    with Server(tmp_path_factory.mktemp("server"), model, env) as server:
        yield server
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture(scope="module")
def site():
    """Serves a package to those who log in, once its gate is open."""
    gate = Gate()

    async def serve(request):
        if request.headers.get("Authorization") != "Basic " + base64.b64encode(b"me:hush").decode():
            raise web.HTTPUnauthorized
        await gate.wait()
        return web.Response(body=archive(FILES))

    async def start():
        app = web.Application()
        app.router.add_get("/scribe.zip", serve)
        await (runner := web.AppRunner(app)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    runner = in_background(start())
    gate.address = f"127.0.0.1:{runner.addresses[0][1]}"
    yield gate
    gate.open()
    in_background(runner.cleanup())


def settled(api, name):
    eventually(lambda: api.get(f"/workers/{name}/package")["state"] != "fetching")
    return api.get(f"/workers/{name}")


def test_a_zip_from_finder_is_imported_exported_and_imported_again(server, api, model, tmp_path):
    (tmp_path / "我的 包.zip").write_bytes(by_finder(FILES))
    arguments = ("apply", "worker", "--zip", "我的 包.zip")
    assert server.cli(*arguments, cwd=tmp_path).stdout == "worker/scribe created\n"
    assert server.cli(*arguments, cwd=tmp_path).stdout == "worker/scribe unchanged\n"
    server.cli("export", "worker", "scribe", cwd=tmp_path)
    server.cli("create", "worker", "twin", "--package", "file://scribe.zip", cwd=tmp_path)
    script = "echo one two | /root/hiclaw-fs/agents/twin/skills/minutes/scripts/count.sh"
    model.scripts["twin"] = in_turn(call("bash", command=script), SUBMIT)
    api.wait_task(api.post("/schedules/twin-daily-digest/run")["id"], "done")
    last = model.requests_of("twin")[-1]
    assert SOUL.strip() in last.messages[0]["content"]
    assert last.results[0].strip() == "2"


def test_a_manifests_files_are_read_beside_it(server, api, tmp_path):
    (tmp_path / "p.zip").write_bytes(by_explorer(FILES))
    (tmp_path / "team.yaml").write_text(
        "kind: Team\nmetadata: {name: desk}\nspec:\n  leader: {name: chief}\n  workers:\n"
        "    - name: one\n      package: &p file://./p.zip # ours\n    - {name: two, package: *p}\n"
    )
    server.cli("apply", "-f", tmp_path / "team.yaml", "--dry-run")
    assert not api.get("/files", prefix="hiclaw-config/packages/p-")["files"]
    server.cli("apply", "-f", tmp_path / "team.yaml")
    for name in ("one", "two"):
        assert settled(api, name)["phase"] == "Running"
        assert api.file(f"agents/{name}/SOUL.md") == SOUL


def test_an_upload_is_named_as_upstream_names_it_or_refused(server, api):
    content, form = archive(FILES), {"name": "kit"}
    uri = api.post("/packages", data=form, files={"file": content})["packageUri"]
    name = f"packages/kit-{hashlib.sha256(content).hexdigest()[:16]}.zip"
    assert uri == f"oss://hiclaw-config/{name}"
    server.hire("kit", package=name)
    assert settled(api, "kit")["phase"] == "Running"
    escaping = {"file": archive({"../SOUL.md": ""})}
    assert "outside its folder" in api.refused("POST", "/packages", data=form, files=escaping)[1]
    assert api.refused("POST", "/packages", form)[0] == 400
    person = server.add_person("pat", 1)
    assert person.refused("POST", "/packages", data=form, files={"file": content})[0] == 403
    assert person.refused("POST", "/templates/apply", {"template": "content"})[0] == 403


def test_a_task_waits_for_a_slow_download_whose_login_is_never_shown(server, api, model, site):
    uri = f"http://me:hush@{site.address}/scribe.zip"
    assert server.hire("slow", in_turn(SUBMIT), package=uri)["phase"] == "Pending"
    task = api.new_task("slow")
    server.hire("locked", package=uri.replace("hush", "hush-wrong"))
    assert "answered HTTP 401" in settled(api, "locked")["message"]
    assert api.task(task)["state"] == "queued"
    site.open()
    api.wait_task(task, "done")
    assert SOUL.strip() in model.requests_of("slow")[0].messages[0]["content"]
    shown = [api.get(path) for path in ("/workers", "/manifests/workers", "/audit")]
    assert "hush" not in f"{shown} {api.messages('manager')} {server.log.read_text()}"
    with pytest.raises(TooLarge):
        in_background(download(uri, 100))


def test_a_package_that_cannot_be_had_fails_with_its_cause(server, api):
    server.hire("local", package="file:///nowhere/p.zip")
    assert "`hiclaw apply` uploads" in settled(api, "local")["message"]
    result = server.cli("create", "worker", "lost", "--package", "packages/no.zip", check=False)
    assert result.returncode == 1
    assert "no file hiclaw-config/packages/no.zip" in result.stderr


def test_templates_come_from_nacos(server, api, registry):
    listed = server.cli("template", "list").stdout.splitlines()[1:]
    assert [row.split()[0] for row in listed] == ["content", "research", "software", "poet"]
    server.cli("template", "apply", "poet", "--name", "modern")
    assert api.file("agents/modern/SOUL.md") == "Do not rhyme."
    server.hire("classic", package=f"nacos://{USER}:{PASSWORD}@{registry.address}/public/poet/1")
    assert PASSWORD not in str(settled(api, "classic"))
    assert api.file("agents/classic/SOUL.md") == "Rhyme."
    assert api.refused("POST", "/templates/apply", {"template": f"{registry.url}/a"})[0] == 400


def test_the_manager_finds_a_template_and_hires_from_it_with_approval(api, model):
    model.scripts["manager"] = in_turn(
        call("load_skill", name="hiclaw-find-worker"),
        call("find_templates", query="a poet"),
        call("hire_from_template", template="poet", name="bard"),
        "NO_REPLY",
    )
    api.say("manager", "I need a poet")
    api.wait_message("manager", "create Worker bard")
    assert "- poet (Worker): About poet." in model.requests_of("manager")[2].results[-1]
    assert api.refused("GET", "/workers/bard")[0] == 404
    api.say("manager", "/approve")
    assert settled(api, "bard")["phase"] == "Running"
    assert api.file("agents/bard/SOUL.md") == "Do not rhyme."


@pytest.mark.parametrize("team", ["software", "research", "content"])
def test_a_ready_team_is_one_command_away_and_takes_a_task(server, api, model, team):
    result = server.cli("template", "apply", team)
    assert (result.stdout, result.stderr) == (f"team/{team} created\n", "")
    workers = api.get(f"/teams/{team}")["workerNames"]
    plan = together(*(call("delegate", to=name, title="Part", spec="s") for name in workers))
    model.scripts[f"{team}-lead"] = in_turn(plan, "Planned.", SUBMIT)
    model.scripts |= dict.fromkeys(workers, in_turn(SUBMIT))
    assert len(api.wait_task(api.new_task(team), "done")["subtasks"]) == 3
    for name in workers:
        soul = api.get(f"/workers/{name}")["soul"].strip()
        assert soul in model.requests_of(name)[0].messages[0]["content"]
